"""Arrow batches as the store's Parquet parts, bounded in bytes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from etl.formats.arrays import integers
from etl.formats.limits import PART_BYTES, ROW_GROUP_BYTES


class Compression(Protocol):
    @property
    def codec(self) -> str: ...
    @property
    def level(self) -> int | None: ...


def write_part(
    table: pa.Table, path: Path | pa.NativeFile, compression: Compression, notes: dict[str, str] | None = None
) -> None:
    """`notes` go in the file's footer."""
    # A dictionary or statistics for whole documents cost time and save nothing.
    narrow = [name for name in table.column_names if table[name].nbytes < 64 * table.num_rows]
    # Token ids leave their high bytes empty. Set apart, those compress in no time.
    ids = [
        f"{field.name}.list.element"
        for field in table.schema
        if field.name not in narrow and field.type in (pa.list_(pa.int32()), pa.large_list(pa.int32()))
    ]
    rows_per_group = max(1, table.num_rows * ROW_GROUP_BYTES // max(table.nbytes, 1))
    with pq.ParquetWriter(
        path,
        table.schema,
        compression=compression.codec,
        compression_level=compression.level,
        use_dictionary=narrow,
        write_statistics=[name for name in narrow if not _holds_nan(table[name])],
        use_byte_stream_split=ids,
        store_schema=False,
    ) as writer:
        writer.write_table(table, rows_per_group)
        if notes:
            writer.add_key_value_metadata(notes)


def _holds_nan(column: pa.ChunkedArray) -> bool:
    """A minimum and maximum leave it out, and DuckDB would settle a condition by them."""
    if not pa.types.is_floating(column.type):
        return False
    import pyarrow.compute as pc

    return bool(pc.any(column.is_nan()).as_py())


def row_sizes(batch: pa.RecordBatch) -> NDArray[np.int64]:
    """About how many bytes each row holds. It depends on the values alone, not on the batch."""
    sizes = np.zeros(batch.num_rows, np.int64)
    for column in batch.columns:
        sizes += _value_sizes(column)
    return sizes


def _value_sizes(values: pa.Array) -> NDArray[np.int64]:
    import pyarrow.compute as pc  # reading a source does without

    kind = values.type
    if kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return _lengths(pc.binary_length(values)) + 8
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        if values.null_count == len(values):  # as the columns of chats mostly are
            return np.full(len(values), 8, np.int64)
        lengths = _lengths(pc.list_value_length(values))
        if pa.types.is_primitive(kind.value_type):
            return lengths * max(1, kind.value_type.bit_width // 8) + 8
        running = np.concatenate([[0], np.cumsum(_value_sizes(values.flatten()))])
        ends = np.cumsum(lengths)
        return running[ends] - running[ends - lengths] + 8
    sizes = np.full(len(values), 8, np.int64)
    if pa.types.is_struct(kind):
        for child in values.flatten():
            sizes += _value_sizes(child)
    return sizes


def _lengths(lengths: pa.Array) -> NDArray[np.int64]:
    if lengths.null_count:
        lengths = lengths.fill_null(integers(np.zeros(1, np.int64)).cast(lengths.type)[0])
    return np.from_dlpack(lengths).astype(np.int64)


def cut_by_number(rows: Any, numbers: NDArray[Any]) -> Iterator[tuple[int, Any]]:
    """The slices of a table or a batch whose rows share a number. The numbers must ascend."""
    for number, start, count in zip(*np.unique(numbers, return_index=True, return_counts=True), strict=True):
        yield int(number), rows.slice(start, count)


def cut_by_bytes(batches: Iterable[pa.RecordBatch], limit: int = PART_BYTES) -> Iterator[pa.Table]:
    """Regroup batches into tables that end at the row which reaches the limit."""
    held: list[pa.RecordBatch] = []
    held_bytes = 0
    for batch in batches:
        sizes = row_sizes(batch)
        while batch.num_rows:
            running = np.cumsum(sizes) + held_bytes
            taken = min(int(np.searchsorted(running, limit)) + 1, batch.num_rows)
            held.append(batch.slice(0, taken))
            held_bytes = int(running[taken - 1])
            batch, sizes = batch.slice(taken), sizes[taken:]
            if held_bytes >= limit:
                yield pa.Table.from_batches(held)
                held, held_bytes = [], 0
    if held:
        yield pa.Table.from_batches(held)
