"""The `etl diff` command."""

from contextlib import suppress
from typing import Any

import click

from etl.commands.support import flags


def _share(context: click.Context, parameter: click.Parameter, written: str | None) -> float | None:
    if written is None:
        return None
    with suppress(ValueError):
        if 0 <= (share := float(f"{written[:-1].strip()}e-2" if written.endswith("%") else written)) <= 1:
            return share
    raise click.BadParameter("write a share from 0 to 1, like 0.05, or a percentage, like 5%")


@click.command()
@click.argument("models", nargs=-1, metavar="[MODEL]...")
@click.option("--base", metavar="REVISION", help="Build this git revision and the working tree, and compare.")
@click.option("--against", metavar="TARGET", help="Compare with this target, target path or pin:NAME.")
@click.option("--key", multiple=True, metavar="COLUMN", help="What identifies a row. By default, doc_id.")
@flags.count_flag("--limit", default=3, help="The most examples of a kind.")
@click.option(
    "--max-lost",
    metavar="SHARE",
    callback=_share,
    help="Exit 1 if a model lost more than this share of its documents, like 5% or 0.05.",
)
@click.option("--no-examples", is_flag=True, help="Leave out every document's text, id and address.")
@flags.output_flag("text", "markdown", "json", help="markdown is for a pull request.")
@flags.pin_flag
@flags.project_flags
def diff(output: str, limit: int, no_examples: bool, **chosen: Any) -> None:
    """Show what the last build changed, or how this target differs from another or from a git revision."""
    from etl.diff.comparison import Question, compare
    from etl.diff.output import excess, shown

    if chosen["base"] is not None and chosen["against"] is not None:
        raise click.UsageError("give either --base or --against")
    if flags.shared_value("pin") and chosen["against"] is None:
        raise click.UsageError(
            "--pin needs --against; to compare a pin with what is published, give --against pin:NAME"
        )
    question = Question(limit=0 if no_examples else limit, **chosen)
    found = compare(flags.options(), flags.console(results_on_stdout=True), question)
    click.echo(shown(found, output))
    # CI's log must say why it failed, also if the result went to a file.
    if found.lost_too_much:
        click.echo(f"Error: {excess(found)}", err=True)
    raise SystemExit(1 if found.failed or found.lost_too_much else 0)
