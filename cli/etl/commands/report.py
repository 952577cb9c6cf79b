"""The `etl report` command."""

from pathlib import Path

import click

from etl.commands.support import flags


@click.command()
@click.option(
    "--file",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="By default, report.html in the target path.",
)
@click.option(
    "--to", metavar="MODEL", help="Where the funnel ends. By default, the last stage that is exported."
)
@click.option("--no-examples", is_flag=True, help="Leave out every document's text, id and address.")
@flags.pin_flag
@flags.project_flags
def report(path: Path | None, to: str | None, no_examples: bool) -> None:
    """Write what the last build did as one HTML file, which works offline."""
    from etl.published.build import published
    from etl.report.page import write_report

    console = flags.console()
    with published(flags.options(), console) as build:
        written = write_report(build, path, to, with_examples=not no_examples)
    console.log("info", f"Wrote {written} ({written.stat().st_size / 1e6:.1f} MB)", path=written)
