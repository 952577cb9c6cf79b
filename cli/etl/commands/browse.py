"""The `etl browse` command."""

import click

from etl.commands.support import flags


@click.command()
@flags.serving_flags(8081, "page")
@click.option("--unmasked", is_flag=True, help="Show personal data as it is stored.")
@flags.pin_flag
@flags.project_flags
def browse(port: int, browser: bool, unmasked: bool) -> None:
    """Find, read and judge the last build's documents in a web browser, until Ctrl-C."""
    from etl.browse.server import serve

    try:
        serve(flags.options(), flags.console(), port, browser, is_masked=not unmasked)
    except KeyboardInterrupt:
        click.get_current_context().exit(130)  # without the advice that suits a build
