"""The `etl init` command."""

from pathlib import Path

import click

from etl.commands.support import flags
from etl.starters import RECIPES


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--recipe", type=click.Choice(RECIPES), help="Fit the pipeline and the sample to such a corpus."
)
@flags.log_flags
def init(folder: Path, recipe: str | None) -> None:
    """Start a project in FOLDER, with the standard pipeline and a sample."""
    from etl.starters import new_project

    new_project.init(folder, recipe, flags.console())
