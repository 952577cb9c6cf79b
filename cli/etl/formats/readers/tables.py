"""Read Parquet and Arrow IPC files as records."""

import math
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from etl.formats.chat import may_be_chat
from etl.formats.fields import TEXT_NAMES
from etl.formats.layout import Layout
from etl.formats.limits import PART_BYTES, RECORD_BYTES, ROW_GROUP_BYTES
from etl.formats.records import DamagedError, Record, encode, too_large
from etl.formats.streams import CHUNK_BYTES, Stream
from etl.formats.text import NOT_UTF8, decode

_BATCH_ROWS = 256
_END_MARK = b"\xff\xff\xff\xff\0\0\0\0"
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")
_OF_TOOLS = ("arguments", "tools", "functions")
_STRINGS = (pa.string(), pa.large_string(), pa.string_view())
_BINARIES = (pa.binary(), pa.large_binary(), pa.binary_view())


class RowGroups(NamedTuple):
    """A span of consecutive row groups in a Parquet file. `record` is the number of their first row."""

    number: int
    groups: range
    record: int
    size: int
    is_last: bool


def cut_into_row_groups(file: IO[bytes]) -> Iterator[RowGroups]:
    """Cut a Parquet file into spans of a few parts each, since the last part of each span is short."""
    metadata = pq.read_metadata(file)
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    if sum(group.num_rows for group in groups) != metadata.num_rows:
        return  # its reader will say so
    number, start, record, size = 0, 0, 1, 0
    for end, group in enumerate(groups, 1):
        size += group.total_byte_size
        if size >= 4 * PART_BYTES or end == len(groups):
            own = groups[start:end]
            stored = sum(one.column(at).total_compressed_size for one in own for at in range(one.num_columns))
            yield RowGroups(number, range(start, end), record, stored, end == len(groups))
            number, start, record, size = number + 1, end, record + sum(one.num_rows for one in own), 0


def read_parquet(
    stream: Stream, layout: Layout, scratch: Path, span: RowGroups | None = None
) -> Generator[Record, None, None]:
    with closing(parquet_batches(stream, scratch, _BATCH_ROWS, span.groups if span else None)) as batches:
        yield from _records(batches, layout, span.record - 1 if span else 0)


def read_arrow(stream: Stream, layout: Layout, scratch: Path) -> Iterator[Record]:
    with closing(arrow_batches(stream, scratch)) as batches:
        yield from _records(batches, layout)


def parquet_batches(
    stream: Stream, scratch: Path, most_rows: int, only: range | None = None
) -> Generator[pa.RecordBatch, None, None]:
    """Yield an empty batch with the schema, and then the rows of a Parquet file."""
    with stream.seeking(scratch) as file:
        # Without a buffer, a column of a row group is read whole, however large.
        parquet = pq.ParquetFile(
            file,
            buffer_size=CHUNK_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",
        )
        groups = list(map(parquet.metadata.row_group, only or range(parquet.num_row_groups)))
        expected = sum(group.num_rows for group in groups) if only else parquet.metadata.num_rows
        widest = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=1)
        rows = min(most_rows, max(1, ROW_GROUP_BYTES // max(widest, 1)))
        line = 0
        yield _without_rows(parquet.schema_arrow)
        for batch in parquet.iter_batches(rows, only and list(only), use_threads=False):
            line += batch.num_rows
            yield batch
        if line != expected:
            raise DamagedError(f"it gave {line:,} rows, and says that it has {expected:,}")


def arrow_batches(stream: Stream, scratch: Path) -> Generator[pa.RecordBatch, None, None]:
    """Yield an empty batch with the schema, and then the rows of an Arrow IPC file or stream."""
    if stream.head.startswith(b"ARROW1"):
        with stream.seeking(scratch) as file:
            reader = pa.ipc.open_file(file)
            yield _without_rows(reader.schema)
            yield from map(_validated, map(reader.get_batch, range(reader.num_record_batches)))
        return
    batches = pa.ipc.open_stream(pa.PythonFile(stream, "r"))
    yield _without_rows(batches.schema)
    yield from map(_validated, batches)
    if stream.read(1) or stream.tail != _END_MARK:
        raise DamagedError("the Arrow stream is cut short, or goes on after its end mark")


def _without_rows(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def _validated(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Validate a batch. IPC buffers are used as they come, so damaged offsets would crash the process."""
    for column in batch.columns:
        _as_bytes(column).validate(full=True)
    return batch


def _records(batches: Iterable[pa.RecordBatch], layout: Layout, line: int = 0) -> Iterator[Record]:
    for batch in batches:
        names = batch.schema.names
        if batch.num_rows and len(set(names)) < batch.num_columns:
            raise DamagedError("two columns have the same name", fix="rename one of them")
        has_chats = not layout.text_field and (layout.chat_fields or may_be_chat(names))
        for start in range(0, batch.num_rows, _BATCH_ROWS):
            rows = batch.slice(start, _BATCH_ROWS)
            cells = _Cells(layout)
            columns = [cells.of(name, column) for name, column in zip(names, rows.columns, strict=True)]
            for at, values in enumerate(zip(*columns, strict=True)):
                line += 1
                row = dict(zip(names, values, strict=True))
                data = encode(_without_padding(row) if has_chats else row)
                record = Record(line, data, cells.repairs.get(at), cells.faults.get(at))
                yield too_large(line, data) if len(data) > RECORD_BYTES else record


def _without_padding(value: Any, is_within: bool = False) -> Any:
    """Drop the nulls in tools and their arguments, which a column's one type pads with all others' keys."""
    if isinstance(value, list):
        return [_without_padding(item, is_within) for item in value]
    if not isinstance(value, dict):
        return value
    holders = (*_OF_TOOLS, "input") if value.get("type") == "tool_use" else _OF_TOOLS
    return {
        name: _without_padding(item, is_within or name in holders)
        for name, item in value.items()
        if item is not None or not is_within
    }


def _as_bytes(column: pa.Array) -> pa.Array:
    """View a string column as bytes, so that a string which is not UTF-8 can be mended."""
    return column.view(_BINARIES[_STRINGS.index(column.type)]) if column.type in _STRINGS else column


class _Cells:
    """Converts columns to Python values, and notes each row's repair or fault."""

    def __init__(self, layout: Layout) -> None:
        self._encoding = layout.encoding
        self._text_names = {name.rpartition(".")[2].lower() for name in layout.text_names} or set(TEXT_NAMES)
        self.repairs: dict[int, str] = {}
        self.faults: dict[int, str] = {}

    def of(self, name: str, column: pa.Array) -> list[Any]:
        column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
        try:
            values: list[Any] = _as_bytes(column).to_pylist()
        except (OverflowError, ValueError):  # beyond Python's years or microseconds
            values = column.cast(_with_times_as_text(column.type)).to_pylist()
        if pa.types.is_floating(column.type):
            self.repairs |= {
                at: "NaN became null" for at, one in enumerate(values) if one and not math.isfinite(one)
            }
        if column.type in _STRINGS:
            return [None if value is None else self._string(value, at) for at, value in enumerate(values)]
        if "binary" not in str(column.type):
            return values
        return [self._with_text(name, value, at) for at, value in enumerate(values)]

    def _string(self, value: bytes, at: int) -> str:
        try:
            return value.decode()
        except UnicodeDecodeError:
            self.repairs[at] = NOT_UTF8
            return value.decode(errors="replace")

    def _with_text(self, name: str, value: Any, at: int) -> Any:
        """Decode bytes that are text, as older writers store it. Other bytes stay, and become Base64."""
        if isinstance(value, dict):
            return {key: self._with_text(key, one, at) for key, one in value.items()}
        if isinstance(value, list | tuple):
            return [self._with_text(name, one, at) for one in value]
        if not isinstance(value, bytes):
            return value
        with suppress(UnicodeDecodeError):
            return value.decode()
        if name.lower() in self._text_names:
            with suppress(UnicodeError):
                text, repair = decode(value, self._encoding)
                if not _CONTROL.search(text):
                    self.repairs |= {at: repair} if repair else {}
                    return text
            self.faults[at] = f"`{name}` holds bytes that are not text; decode or unpack them first"
        return value


def _with_times_as_text(kind: pa.DataType) -> pa.DataType:
    def inner(field: pa.Field) -> pa.Field:
        return field.with_type(_with_times_as_text(field.type))

    if pa.types.is_struct(kind):
        return pa.struct(list(map(inner, kind)))
    if pa.types.is_map(kind):
        return pa.map_(inner(kind.key_field), inner(kind.item_field))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.large_list(inner(kind.value_field))
    return pa.string() if pa.types.is_temporal(kind) else kind
