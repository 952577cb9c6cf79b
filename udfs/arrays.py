"""View Arrow arrays as numpy buffers, and the other way round, without a copy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]


def offsets_and_bytes(texts: pa.Array) -> tuple[Array, Array]:
    """Return the array's two buffers, in which text `i` is `data[offsets[i]:offsets[i + 1]]`."""
    wide = texts.cast(pa.large_binary())
    _, offset_buffer, data_buffer = wide.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[wide.offset : wide.offset + len(wide) + 1]
    data = np.frombuffer(data_buffer or b"", np.uint8)
    # A writable array is another type to numba, and would compile every kernel again.
    offsets.flags.writeable = data.flags.writeable = False
    return offsets, data


def longest(offsets: Array) -> int:
    return int(np.diff(offsets).max(initial=0))


# `pyarrow.array` would do for these, but its first call spends a second on importing pandas.
def number_array(values: Array) -> pa.Array:
    packed = np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(packed.dtype), len(packed), [None, pa.py_buffer(packed)])


def bytes_array(offsets: Array, data: Array | bytes, kind: pa.DataType) -> pa.Array:
    return pa.Array.from_buffers(kind, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def text_array(texts: list[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    return bytes_array(offsets_of([len(text) for text in encoded]), b"".join(encoded), pa.large_string())


def list_array(offsets: Array, values: Any) -> pa.Array:
    return pa.LargeListArray.from_arrays(number_array(offsets), _as_arrow(values))


def struct_array(fields: Mapping[str, Any]) -> pa.Array:
    return pa.StructArray.from_arrays(list(map(_as_arrow, fields.values())), list(fields))


def _as_arrow(values: Any) -> pa.Array:
    return values if isinstance(values, pa.Array) else number_array(values)


def with_rows_replaced(texts: pa.Array, rows: list[int], new: pa.Array) -> pa.Array:
    wide, pieces, done = texts.cast(pa.large_string()), [], 0
    # Copying the stretches between them is several times faster than `take`.
    for row, at in sorted(zip(rows, range(len(rows)), strict=True)):
        pieces += [wide.slice(done, row - done), new.slice(at, 1)]
        done = row + 1
    return pa.concat_arrays([*pieces, wide.slice(done)])


def flag_array(flags: Array) -> pa.Array:
    return number_array(flags.astype(np.uint8)).cast(pa.bool_())


def share(part: Array, whole: Array) -> Array:
    return part / np.maximum(whole, 1)


def counters(rows: int, names: str) -> Array:
    """Return a record of zeros for each row, for a kernel to fill in."""
    return np.zeros(rows, [(name, np.int64) for name in names.split()])


def offsets_of(lengths: list[int] | Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
