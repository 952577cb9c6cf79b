"""Parquet and Arrow IPC files as records."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from etl.formats.limits import RECORD_BYTES, ROW_GROUP_BYTES
from etl.formats.records import DamagedError, Record, encode, too_large
from etl.formats.streams import CHUNK_BYTES, Stream
from etl.formats.text import NOT_UTF8

_BATCH_ROWS = 256
_END_MARK = b"\xff\xff\xff\xff\0\0\0\0"
_STRINGS = (pa.string(), pa.large_string(), pa.string_view())
_BINARIES = (pa.binary(), pa.large_binary(), pa.binary_view())


def read_parquet(stream: Stream, scratch: Path) -> Iterator[Record]:
    with stream.seeking(scratch) as file:
        # Without a buffer, a column of a row group is read whole, however large.
        parquet = pq.ParquetFile(
            file,
            buffer_size=CHUNK_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",
        )
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        widest = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=1)
        rows = min(_BATCH_ROWS, max(1, ROW_GROUP_BYTES // max(widest, 1)))
        line = 0
        for record in _records(parquet.iter_batches(rows, use_threads=False)):
            line = record.line
            yield record
        if line != parquet.metadata.num_rows:
            raise DamagedError(f"it gave {line:,} rows, and says that it has {parquet.metadata.num_rows:,}")


def read_arrow(stream: Stream, scratch: Path) -> Iterator[Record]:
    if stream.head.startswith(b"ARROW1"):
        with stream.seeking(scratch) as file:
            reader = pa.ipc.open_file(file)
            yield from _records(map(_validated, map(reader.get_batch, range(reader.num_record_batches))))
        return
    yield from _records(map(_validated, pa.ipc.open_stream(pa.PythonFile(stream, "r"))))
    if stream.read(1) or stream.tail != _END_MARK:
        raise DamagedError("the Arrow stream is cut short, or goes on after its end mark")


def _validated(batch: pa.RecordBatch) -> pa.RecordBatch:
    """IPC buffers are used as they come, so damaged offsets would crash the process."""
    for column in batch.columns:
        _as_bytes(column).validate(full=True)
    return batch


def _records(batches: Iterable[pa.RecordBatch]) -> Iterator[Record]:
    line = 0
    for batch in batches:
        names = batch.schema.names
        if len(set(names)) < batch.num_columns:
            raise DamagedError("two columns have the same name", fix="rename one of them")
        for start in range(0, batch.num_rows, _BATCH_ROWS):
            rows = batch.slice(start, _BATCH_ROWS)
            repaired: dict[int, str] = {}
            columns = [_values(column, repaired) for column in rows.columns]
            for at, values in enumerate(zip(*columns, strict=True)):
                line += 1
                data = encode(dict(zip(names, values, strict=True)))
                yield (
                    too_large(line, data)
                    if len(data) > RECORD_BYTES
                    else Record(line, data, repaired.get(at))
                )


def _as_bytes(column: pa.Array) -> pa.Array:
    """So that a string which is not UTF-8 can be mended."""
    return column.view(_BINARIES[_STRINGS.index(column.type)]) if column.type in _STRINGS else column


def _values(column: pa.Array, repaired: dict[int, str]) -> list[Any]:
    try:
        values: list[Any] = _as_bytes(column).to_pylist()
    except (OverflowError, ValueError):
        if not pa.types.is_temporal(column.type):
            raise
        return column.cast(pa.string()).to_pylist()  # beyond Python's years or microseconds
    if pa.types.is_floating(column.type):
        repaired |= {at: "NaN became null" for at, one in enumerate(values) if one and not math.isfinite(one)}
    is_string = column.type in _STRINGS
    if not is_string and column.type not in _BINARIES:
        return values
    for at, value in enumerate(values):
        # Older writers store text as bytes. Other bytes stay, and are written in Base64.
        with suppress(UnicodeDecodeError):
            values[at] = None if value is None else value.decode()
        if is_string and isinstance(values[at], bytes):
            values[at] = value.decode(errors="replace")
            repaired[at] = NOT_UTF8
    return values
