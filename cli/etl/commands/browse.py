"""The `etl browse` command."""

import click

from etl.commands.support import flags


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8081, show_default=True, help="0 takes any that is free."
)
@click.option("--browser/--no-browser", default=True, show_default=True, help="Whether to open the page.")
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
