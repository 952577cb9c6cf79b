"""The `etl why` command."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from etl.commands.support import flags
from etl.console import Console
from etl.project.profiles import Options

if TYPE_CHECKING:
    from etl.inspection.why import Journey, Tracer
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
    from etl.inspection.why_output import as_lines, as_record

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
    from etl.inspection.why import Tracer
    from etl.published.build import published

    with published(options, console) as build:
        tracer = Tracer(build, to)
        for note in tracer.notes():
            console.log("warn", note)
        limit = limit or (_MOST_FOUND_BY_TEXT if contains else None)
        doc_ids, total = tracer.find(contains or document or "", bool(contains), limit)
        yield from ((tracer, journey) for journey in tracer.follow(doc_ids))
        if total > len(doc_ids):
            console.log("info", f"These are {len(doc_ids):,} of {total:,} documents. --limit shows more.")
