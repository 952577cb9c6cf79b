"""The `etl show` command."""

import json
import shutil
import sys
from decimal import Decimal
from typing import Any

import click

from etl.commands.support import flags
from etl.display import format_table

_MANY_COLUMNS = 5


@click.command(cls=flags.ListingCommand)
@click.argument("model", required=False)
@flags.select_flag
@click.option("--inline", metavar="SQL", help="Run this query instead. It may use Jinja and UDFs.")
@click.option("--limit", type=int, default=5, show_default=True, help="-1 shows every row.")
@flags.output_flag("text", "json", help="json keeps each value whole.")
@flags.pin_flag
@flags.project_flags
def show(model: str | None, select: tuple[str, ...], inline: str | None, limit: int, output: str) -> None:
    """Preview the rows of a model or a query."""
    from etl.inspection import previews

    select = (*select, model) if model else select
    if bool(select) == bool(inline):
        raise click.UsageError("give either --select MODEL or --inline SQL")
    results = previews.show(flags.options(), flags.console(results_on_stdout=True), select, inline, limit)
    for name, (columns, rows) in results:
        if output == "json":
            records = [dict(zip(columns, row, strict=True)) for row in rows]
            click.echo(json.dumps({**({} if inline else {"node": name}), "show": records}, default=_plain))
        else:
            click.echo(f"Previewing {'inline query' if inline else name}:")
            click.echo(_table(columns, rows))


def _table(columns: list[str], rows: list[tuple[Any, ...]]) -> str:
    """Format rows as a table, or each row down the page if the terminal is too narrow."""
    table = format_table(columns, rows, max(24, 160 // len(columns)))
    room = shutil.get_terminal_size().columns
    if not sys.stdout.isatty() or len(table.partition("\n")[0]) <= room or len(columns) < _MANY_COLUMNS:
        return table
    width = max(24, room - max(map(len, columns)) - 7)
    blocks = [
        format_table(["column", f"row {number}"], list(zip(columns, row, strict=True)), width)
        for number, row in enumerate(rows, 1)
    ]
    return "\n\n".join(blocks) or table


def _plain(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else str(value)
