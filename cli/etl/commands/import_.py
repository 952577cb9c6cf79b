"""The `etl import` command."""

from pathlib import Path

import click

from etl.commands.support import flags


@click.command("import")
@click.argument("recipe", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--skip-unsupported", is_flag=True, help="Go on past what cannot be carried over, and mark it in the SQL."
)
@flags.log_flags
def import_(recipe: Path, folder: Path, skip_unsupported: bool) -> None:
    """Turn RECIPE, a YAML file for Data-Juicer or Dataverse, into a project in FOLDER."""
    from etl.importers.importer import import_recipe

    for level, message in import_recipe(recipe, folder, skip_unsupported):
        flags.console().log(level, message)
