"""The `etl why` command."""

import json

import click

from etl.commands.support import flags


@click.command()
@click.argument("document", metavar="[ID]", required=False)
@click.option("--contains", metavar="TEXT", help="Follow the documents that hold this text instead.")
@click.option(
    "--to", metavar="MODEL", help="Where the way ends. By default, the last stage that is exported."
)
@click.option(
    "--limit", type=click.IntRange(1), help="The most documents. By default all, or 5 with --contains."
)
@flags.output_flag("text", "json", help="json prints a line for each.")
@flags.pin_flag
@flags.project_flags
def why(document: str | None, contains: str | None, to: str | None, limit: int | None, output: str) -> None:
    """Follow a document, by its id, doc_id or URL: what each stage changed, and why it was dropped."""
    from etl.inspection.why import journeys
    from etl.inspection.why_output import as_lines, as_record

    if (document is None) == (not contains):
        raise click.UsageError("give either an ID or --contains TEXT")
    console = flags.console(results_on_stdout=True)
    for at, found in enumerate(journeys(flags.options(), console, document, contains, to, limit)):
        if output == "json":
            click.echo(json.dumps(as_record(*found), default=str))
        else:
            click.echo("\n" * bool(at) + "\n".join(as_lines(*found)))
