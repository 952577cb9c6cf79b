"""The `etl debug` command."""

import click

from etl.commands.support import flags


@click.command()
@flags.project_flags
def debug() -> None:
    """Check the project, the target and the engine."""
    from etl.inspection.debug import check_setup

    check_setup(flags.options(), flags.console())
