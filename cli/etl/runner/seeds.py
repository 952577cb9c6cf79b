"""A seed's cells and types."""

from collections.abc import Callable
from pathlib import Path

from etl.errors import EtlError, suggest
from etl.formats.header import find_header
from etl.formats.seeds import infer_type, parse_csv, with_decimal_points
from etl.formats.text import read_text
from etl.project.nodes import Node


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
        cells[name] = with_decimal_points(column, header.delimiter, declared.get(name))
    for name in declared.keys() - cells.keys():
        raise EtlError(f"`column_types` names `{name}`, which is no column", fix=suggest(name, cells))
    return cells, {name: declared.get(name) or infer_type(cells[name]) for name in cells}
