"""The `etl du` command."""

import json
from dataclasses import asdict

import click

from etl.commands.support import flags


@click.command()
@flags.output_flag("text", "json", help="json gives exact bytes.")
@flags.project_flags
def du(output: str) -> None:
    """Show the disk space that each model, build and export takes, and what is free."""
    from etl.project.settings import load_settings
    from etl.upkeep.du import as_text, measure

    usage = measure(load_settings(flags.options()).target)
    click.echo(json.dumps(asdict(usage), indent=1) if output == "json" else as_text(usage))
