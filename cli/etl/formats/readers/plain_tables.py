"""Read a file that holds no documents into batches with the file's own columns."""

import re
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from etl.display import excerpt
from etl.formats.arrays import integers, strings
from etl.formats.documents import mending
from etl.formats.fields import Fields, RejectedError, is_null, text_of
from etl.formats.json_repair import repeated_keys
from etl.formats.layout import EVERY_FIELD, Layout
from etl.formats.limits import PART_BYTES, ROW_BYTES
from etl.formats.parts import cut_by_bytes
from etl.formats.readers.delimited import split_table
from etl.formats.readers.file_types import LIST, type_of
from etl.formats.readers.json_files import read_lines, read_values
from etl.formats.readers.tables import arrow_batches, parquet_batches
from etl.formats.readers.wrappers import unwrapped
from etl.formats.records import DamagedError, Record, blaming
from etl.formats.streams import Stream
from etl.formats.text import as_text, encoding_of, mend

# What a table is joined by. These are text whatever they look like, as they are in documents.
KEY_COLUMNS = ("id", "doc_id", "url")
_PARQUET_ROWS = 1 << 16
_LIST_CHARACTERS = 1 << 20
_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?")


class Batch(NamedTuple):
    rows: pa.Table
    # The line of each row, or its number in a format without lines.
    lines: pa.Array
    # The columns that hold cells as they were written, whose type is yet to be found.
    untyped: Collection[str] = ()
    has_decimal_commas: bool = False


def read_table(
    stream: Stream, name: str, format: str, layout: Layout, scratch: Path
) -> Generator[Batch | Record, None, None]:
    """Yield batches, and a `Record` for each row that was rejected, or was repaired and is in a batch."""
    with blaming(stream.place):
        if format == "parquet":
            yield from _typed(parquet_batches(stream, scratch, _PARQUET_ROWS))
        elif format == "arrow":
            yield from _typed(arrow_batches(stream, scratch))
        elif format in ("jsonl", "json"):
            records = (read_lines if format == "jsonl" else read_values)(stream, layout.encoding)
            is_one_value = type_of(name) == "json"
            any_rows = Layout(layout.source, text_field=EVERY_FIELD)
            yield from _of_objects(unwrapped(records, any_rows) if is_one_value else records)
        elif format == LIST:
            yield from _of_lines(stream, layout)
        elif format in ("csv", "tsv", "text"):
            yield from _of_cells(stream, layout, format)
        else:
            fix = "convert it to CSV, TSV, JSONL or Parquet, or leave it out with `exclude`"
            raise DamagedError(f"this is {format}, and not a table", fix=fix)


def _typed(batches: Generator[pa.RecordBatch, None, None]) -> Iterator[Batch]:
    def numbered(rows: pa.Table, first: int) -> Batch:
        rows.validate(full=True)
        # DuckDB has no type for half precision.
        fields = [one.with_type(pa.float32()) if one.type == pa.float16() else one for one in rows.schema]
        return Batch(rows.cast(pa.schema(fields)), integers(range(first, first + len(rows))))

    with closing(batches):
        # The first has no rows, so that the columns are known without reading on.
        yield numbered(pa.Table.from_batches([next(batches)]), 1)
        line = 1
        for rows in cut_by_bytes(batches):
            yield numbered(rows, line)
            line += len(rows)


def _of_lines(stream: Stream, layout: Layout) -> Iterator[Batch]:
    text, first = as_text(stream, encoding_of(stream.head, layout.encoding)), 1
    while lines := text.readlines(_LIST_CHARACTERS):
        entries = {number: mend(line)[0].strip() for number, line in enumerate(lines, first) if line.strip()}
        yield Batch(pa.table({"entry": strings(list(entries.values()))}), integers(list(entries)))
        first += len(lines)


def _of_cells(stream: Stream, layout: Layout, format: str) -> Iterator[Batch | Record]:
    table = split_table(stream, layout, format, KEY_COLUMNS)
    numbers = [name for name in table.names if _NUMBER.fullmatch(name)]
    # A year may name a column.
    if numbers and (len(numbers) == len(table.names) or not all(map(str.isdigit, numbers))):
        cause = f"its first row holds the number {excerpt(numbers[-1])}, so it seems to have no header"
        raise DamagedError(
            cause, line=table.header.lines_above + 1, fix="start it with a row of column names"
        )
    rows: list[list[str]] = []
    lines: list[int] = []

    def batch() -> Batch:
        columns = {
            name: strings([row[at] or None if at < len(row) else None for row in rows])
            for at, name in enumerate(table.names)
        }
        # Spreadsheets add columns that hold nothing at all.
        used = {n: one for n, one in columns.items() if n not in table.unnamed or one.null_count < len(one)}
        return Batch(pa.table(used), integers(lines), list(used), table.header.delimiter == ";")

    size = 0
    for line, cells, repair, fault in table.rows:
        if not fault and cells == table.names:
            cells, fault = [table.header.delimiter.join(cells)], "the header is repeated"
        if fault or repair:
            yield Record(line, "".join(cells).encode(), repair, fault)
        if not fault:
            rows.append(cells)
            lines.append(line)
            size += sum(map(len, cells)) + ROW_BYTES * len(cells)
        if size >= PART_BYTES:
            yield batch()
            rows, lines, size = [], [], 0
    yield batch()


def _of_objects(records: Iterable[Record]) -> Iterator[Batch | Record]:
    rows: list[dict[str, str | None]] = []
    lines: list[int] = []
    # A JSON string is text, even "12".
    texts: set[str] = set()

    def cells(valid: bytes, fields: Fields) -> dict[str, str | None]:
        if repeated := repeated_keys(valid, fields):
            raise RejectedError(f"`{repeated[0]}` is given twice, with different values")
        row = {name: text_of(value) for name, value in fields.items()}
        rest = {n: bytes(one).decode() for n, one in fields.items() if row[n] is None and not is_null(one)}
        texts.update(name for name, text in row.items() if text is not None)
        return row | rest

    def batch() -> Batch:
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {name: strings([row.get(name) for row in rows]) for name in names}
        return Batch(pa.table(columns), integers(lines), names.keys() - texts)

    size = 0
    for record in records:
        if not record.fault:
            try:
                row, mended = mending(record.data, cells)
            except RejectedError as reason:
                record = record._replace(fault=str(reason))
            else:
                record = record._replace(repair=mended) if mended else record
                rows.append(row)
                lines.append(record.line)
                size += len(record.data) + ROW_BYTES * len(row)
        if record.fault or record.repair:
            yield record
        if size >= PART_BYTES:
            yield batch()
            rows, lines, texts, size = [], [], set(), 0
    yield batch()
