"""The `etl init` command."""

from pathlib import Path

import click

from etl.commands.support import flags
from etl.starters import STARTERS


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--recipe",
    "starter",
    type=click.Choice(STARTERS),
    help="Fit the pipeline and the sample to such a corpus.",
)
@flags.log_flags
def init(folder: Path, starter: str | None) -> None:
    """Start a project in FOLDER, with the standard pipeline and a sample."""
    from etl.starters import new_project

    new_project.init(folder, starter, flags.console())
