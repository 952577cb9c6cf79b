"""Measure Arrow batches, and cut them into tables of the size of a part."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from etl.formats.arrays import integers
from etl.formats.limits import PART_BYTES


def row_sizes(batch: pa.RecordBatch) -> NDArray[np.int64]:
    """Estimate the bytes of each row. The result depends on the row's values alone, not on the batch."""
    sizes = np.zeros(batch.num_rows, np.int64)
    for column in batch.columns:
        sizes += _value_sizes(column)
    return sizes


def _value_sizes(values: pa.Array) -> NDArray[np.int64]:
    import pyarrow.compute as pc  # reading a source does not need it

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
    """Yield each number with the slice of a table or batch whose rows have it. The numbers must ascend."""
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
