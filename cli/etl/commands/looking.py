"""ls, compile, show and explain."""

import json
import shutil
import sys
from decimal import Decimal
from typing import Any

import click

from etl.commands import flags
from etl.project.config import KEYS
from etl.runner.console import format_table, printable

Selectors = tuple[str, ...]
_MANY_COLUMNS = 5


@click.command(cls=flags.ListingCommand)
@flags.selection_flags
@click.option(
    "--resource-type", "kinds", multiple=True, type=click.Choice(list(KEYS)), help="Only these kinds."
)
@click.option(
    "--output",
    type=click.Choice(["selector", "name", "path", "json"]),
    default="selector",
    help="What to print of each.",
)
@flags.project_flags
def ls(kinds: Selectors, output: str, **selection: Any) -> None:
    """List the selected models, seeds, sources and checks."""
    from etl.runner.inspection import selected_nodes
    from etl.runner.manifest import describe_node
    from etl.runner.workspace import reading

    with reading(flags.options(), flags.console(results_on_stdout=True)) as workspace:
        for node in selected_nodes(workspace, **selection):
            if not kinds or node.kind in kinds:
                forms = {
                    "selector": ("source:" if node.kind == "source" else "") + ".".join(node.fqn),
                    "name": node.name,
                    "path": str(node.path),
                    "json": json.dumps(describe_node(workspace, node), default=str),
                }
                click.echo(printable(forms[output]))


@click.command("compile", cls=flags.ListingCommand)
@flags.selection_flags
@click.option("--inline", metavar="SQL", help="Render this query instead.")
@flags.project_flags
def compile_sql(inline: str | None, **selection: Any) -> None:
    """Render the selected models into compiled/, and check that the target can run them."""
    from etl.runner import inspection
    from etl.runner.workspace import reading

    with reading(flags.options(), flags.console(results_on_stdout=True)) as workspace:
        if inline:
            click.echo(printable(inspection.compile_inline(workspace, inline)))
            return
        texts = inspection.compile_nodes(workspace, inspection.selected_nodes(workspace, **selection))
        if len(models := [text for node, text in texts.items() if node.kind == "model"]) == 1:
            click.echo(printable(models[0]))
        workspace.console.log(
            "info", f"Compiled {len(texts)} of the selected nodes into {workspace.path / 'compiled'}"
        )


@click.command(cls=flags.ListingCommand)
@click.argument("model", required=False)
@flags.select_flag
@click.option("--inline", metavar="SQL", help="Run this query instead. It may use Jinja and UDFs.")
@click.option("--limit", type=int, default=5, show_default=True, help="-1 shows every row.")
@click.option(
    "--output", type=click.Choice(["text", "json"]), default="text", help="json keeps each value whole."
)
@flags.pin_flag
@flags.project_flags
def show(model: str | None, select: Selectors, inline: str | None, limit: int, output: str) -> None:
    """Preview the rows of a model or a query."""
    from etl.runner import inspection

    select = (*select, model) if model else select
    if bool(select) == bool(inline):
        raise click.UsageError("give either --select MODEL or --inline SQL")
    results = inspection.show(flags.options(), flags.console(results_on_stdout=True), select, inline, limit)
    for name, (columns, rows) in results:
        if output == "json":
            records = [dict(zip(columns, row, strict=True)) for row in rows]
            click.echo(json.dumps({**({} if inline else {"node": name}), "show": records}, default=_plain))
        else:
            click.echo(f"Previewing {'inline query' if inline else name}:")
            click.echo(_table(columns, rows))


def _table(columns: list[str], rows: list[tuple[Any, ...]]) -> str:
    """On a terminal that is too narrow for it, each row goes down the page."""
    table, room = (
        format_table(columns, rows, max(24, 160 // len(columns))),
        shutil.get_terminal_size().columns,
    )
    if not sys.stdout.isatty() or len(table.partition("\n")[0]) <= room or len(columns) < _MANY_COLUMNS:
        return table
    width = max(24, room - max(map(len, columns)) - 7)
    blocks = [
        format_table(["column", f"row {number}"], list(zip(columns, row, strict=True)), width)
        for number, row in enumerate(rows, 1)
    ]
    return "\n\n".join(blocks) or table


@click.command()
@click.argument("model")
@flags.project_flags
def explain(model: str) -> None:
    """Show a model's steps before and after the optimizer, with their costs and its reasons."""
    from etl.runner.explaining import explain_model

    for line in explain_model(flags.options(), flags.console(results_on_stdout=True), model):
        click.echo(printable(line))


def _plain(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else str(value)


COMMANDS = [ls, compile_sql, show, explain]
