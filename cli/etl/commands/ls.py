"""The `etl ls` command."""

import json
from pathlib import Path
from typing import Any

import click

from etl.commands.support import flags
from etl.display import printable
from etl.project.config import KEYS


@click.command(cls=flags.ListingCommand)
@flags.selection_flags
@click.option(
    "--resource-type", "kinds", multiple=True, type=click.Choice(list(KEYS)), help="Only these kinds."
)
@flags.output_flag("selector", "name", "path", "json", help="What to print of each.")
@flags.project_flags
def ls(kinds: tuple[str, ...], output: str, state: Path | None, **selection: Any) -> None:
    """List the selected models, seeds, sources and checks."""
    from etl.inspection.previews import selected_nodes
    from etl.runner.manifest import describe_node
    from etl.workspace.workspace import reading

    with reading(flags.options(), flags.console(results_on_stdout=True)) as workspace:
        for node in selected_nodes(workspace, earlier=state, **selection):
            if not kinds or node.kind in kinds:
                forms = {
                    "selector": ("source:" if node.kind == "source" else "") + ".".join(node.fqn),
                    "name": node.name,
                    "path": str(node.path),
                    "json": json.dumps(describe_node(workspace, node), default=str),
                }
                click.echo(printable(forms[output]))
