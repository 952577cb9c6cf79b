"""Gather documents and rejected rows into parts."""

from typing import Any, NamedTuple

import pyarrow as pa

from etl.formats.arrays import integers, strings
from etl.formats.documents import Row
from etl.formats.limits import PART_BYTES, ROW_BYTES
from etl.store.compression import Compression
from etl.store.files import Place
from etl.store.parts import store_table
from etl.store.records import Part

_FUNCTION = pa.struct([("name", pa.string()), ("arguments", pa.string())])
_TOOL_CALL = pa.struct([("id", pa.string()), ("type", pa.string()), ("function", _FUNCTION)])
_TURN = pa.struct(
    [
        *((name, pa.string()) for name in ("role", "content", "name")),
        ("tool_calls", pa.list_(_TOOL_CALL)),
        *((name, pa.string()) for name in ("tool_call_id", "meta", "reasoning")),
        ("weight", pa.float64()),
    ]
)


class Mark(NamedTuple):
    parts: int
    rows: list[Row]
    row_count: int
    held_bytes: int
    added: int


class Sink:
    def __init__(self, folder: Place, columns: dict[str, str], compression: Compression) -> None:
        self._compression = compression
        self._folder = folder
        self._columns = columns
        self._parts: list[Part] = []
        self._rows: list[Row] = []
        self._held_bytes = 0
        self.count = 0

    def add(self, row: Row, size: int) -> bool:
        """Add a row, and return whether that filled a part."""
        self._rows.append(row)
        self._held_bytes += size + ROW_BYTES
        self.count += 1
        return self._held_bytes >= PART_BYTES and bool(self.flush())

    def flush(self) -> list[Part]:
        """Store the buffered rows as a part, and return every part so far."""
        if self._rows:
            table = table_of(self._rows, self._columns)
            self._parts.append(store_table(self._folder, table, self._compression))
            self._rows, self._held_bytes = [], 0  # a mark may hold the old list
        return self._parts

    def mark(self) -> Mark:
        return Mark(len(self._parts), self._rows, len(self._rows), self._held_bytes, self.count)

    def go_back_to(self, mark: Mark) -> None:
        del self._parts[mark.parts :], mark.rows[mark.row_count :]
        self._rows, self._held_bytes, self.count = mark.rows, mark.held_bytes, mark.added


def table_of(rows: list[Row], columns: dict[str, str]) -> pa.Table:
    typed = zip(columns.values(), zip(*rows, strict=True), strict=True)
    return pa.Table.from_arrays([_array(*column) for column in typed], list(columns))


def _array(kind: str, values: tuple[Any, ...]) -> pa.Array:
    if kind in ("BIGINT", "VARCHAR"):
        return integers(values) if kind == "BIGINT" else strings(values)
    form = pa.bool_() if kind == "BOOLEAN" else pa.list_(_TURN)
    return pa.nulls(len(values), form) if values.count(None) == len(values) else pa.array(values, form)
