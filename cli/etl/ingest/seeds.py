"""Read a seed's cells, and settle their types."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from etl.display import excerpt
from etl.errors import EtlError, suggest
from etl.formats.header import find_header
from etl.formats.seeds import infer_type, parse_csv, rows_by_line, with_decimal_points, without_percent_signs
from etl.formats.text import read_text
from etl.project.nodes import Node

if TYPE_CHECKING:
    from etl.engines.duckdb_engine import DuckDBEngine


def read_seed(
    root: Path, node: Node, warn: Callable[[str], None] = lambda message: None
) -> tuple[dict[str, list[str | None]], dict[str, str]]:
    text = read_text(root / node.path)
    declared = node.config.get("column_types", {})
    spelling = {name.lower(): name for name in declared}
    header = find_header(text, node.config.get("delimiter"), spelling)
    if header.remark:
        warn(f"{node.path}: {header.remark}")
    cells = {}
    for written, column in parse_csv(text, node.path, header).items():
        name = spelling.get(written.lower(), written)
        column = without_percent_signs(column, header.delimiter, declared.get(name))
        cells[name] = with_decimal_points(column, header.delimiter, declared.get(name))
    for name in declared.keys() - cells.keys():
        raise EtlError(f"`column_types` names `{name}`, which is no column", fix=suggest(name, cells))
    return cells, {name: declared.get(name) or infer_type(cells[name]) for name in cells}


def refuse_unfit_cells(root: Path, node: Node, engine: "DuckDBEngine") -> None:
    """Name the first cell that is not of its column's type. The engine's own error has no line."""
    cells, types = read_seed(root, node)
    declared = node.config.get("column_types", {})
    for name, column in cells.items():
        is_unfit = f"cell is not null and try_cast(cell as {types[name]}) is null"
        sql = f"select list_position([{is_unfit} for cell in cast(? as varchar[])], true)"
        with engine.whole({}, []) as connection:
            ((place,),) = connection.duckdb.execute(sql, [column]).fetchall()
        if place:
            text, cell = read_text(root / node.path), column[place - 1] or ""
            header = find_header(text, node.config.get("delimiter"), [one.lower() for one in declared])
            fix = "correct the cell, or the column's type in `column_types`"
            if cell.strip().endswith("%") and types[name].lower() == "double":
                fix = "write every cell of the column with a percent sign, or none"
            raise EtlError(
                f"{excerpt(cell)} is not of the type {types[name].lower()}, which the column `{name}` has",
                file=node.path,
                line=rows_by_line(text, node.path, header)[place][0],
                fix=fix,
            )
