"""The `etl clean` command."""

import click

from etl.commands.support import flags


@click.command()
@click.option(
    "--all", "everything", is_flag=True, help="Also remove the store, the warehouse and the exports."
)
@click.option("--force", is_flag=True, help="With --all, even pins, and documents whose files are gone.")
@flags.project_flags
def clean(everything: bool, force: bool) -> None:
    """Remove a target's compiled SQL, run records and pages."""
    from etl.upkeep.clean import clean_target

    clean_target(flags.options(), flags.console(), everything, force)
