"""why, report and browse."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from etl.commands import flags
from etl.project.profiles import Options
from etl.runner.console import Console

if TYPE_CHECKING:
    from etl.insight.why import Journey, Tracer

_MOST_FOUND_BY_TEXT = 5


@click.command()
@click.argument("document", metavar="[ID]", required=False)
@click.option("--contains", metavar="TEXT", help="Follow the documents that hold this text instead.")
@click.option(
    "--to", metavar="MODEL", help="Where the way ends. By default, the last stage that is exported."
)
@click.option(
    "--limit", type=click.IntRange(1), help="The most documents. By default all, or 5 with --contains."
)
@click.option(
    "--output", type=click.Choice(["text", "json"]), default="text", help="json prints a line for each."
)
@flags.pin_flag
@flags.project_flags
def why(document: str | None, contains: str | None, to: str | None, limit: int | None, output: str) -> None:
    """Follow a document, by its id, doc_id or URL: what each stage changed, and why it was dropped."""
    from etl.insight.why_output import as_lines, as_record

    if (document is None) == (not contains):
        raise click.UsageError("give either an ID or --contains TEXT")
    console = flags.console(results_on_stdout=True)
    for at, found in enumerate(journeys(flags.options(), console, document, contains, to, limit)):
        if output == "json":
            click.echo(json.dumps(as_record(*found), default=str))
        else:
            click.echo("\n" * bool(at) + "\n".join(as_lines(*found)))


def journeys(
    options: Options,
    console: Console,
    document: str | None,
    contains: str | None,
    to: str | None,
    limit: int | None,
) -> Iterator[tuple["Tracer", "Journey"]]:
    from etl.insight.published import published
    from etl.insight.why import Tracer

    with published(options, console) as build:
        tracer = Tracer(build, to)
        for note in tracer.notes():
            console.log("warn", note)
        limit = limit or (_MOST_FOUND_BY_TEXT if contains else None)
        doc_ids, total = tracer.find(contains or document or "", bool(contains), limit)
        yield from ((tracer, journey) for journey in tracer.follow(doc_ids))
        if total > len(doc_ids):
            console.log("info", f"These are {len(doc_ids):,} of {total:,} documents. --limit shows more.")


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
    from etl.insight.published import published
    from etl.insight.report.page import write_report

    console = flags.console()
    with published(flags.options(), console) as build:
        written = write_report(build, path, to, with_examples=not no_examples)
    console.log("info", f"Wrote {written} ({written.stat().st_size / 1e6:.1f} MB)", path=written)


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
    from etl.insight.browse.server import serve

    try:
        serve(flags.options(), flags.console(), port, browser, is_masked=not unmasked)
    except KeyboardInterrupt:
        click.get_current_context().exit(130)  # without the advice that suits a build


COMMANDS = [why, report, browse]
