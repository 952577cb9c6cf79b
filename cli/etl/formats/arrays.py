"""Build Arrow arrays from buffers, since `pyarrow.array` spends a second on importing pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

_NUMBERS = {pa.int64(): (int, np.int64), pa.float64(): (float, np.float64)}


def integers(values: ArrayLike) -> pa.Array:
    numbers = np.ascontiguousarray(values, np.int64)
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, pa.py_buffer(numbers)])


def strings(values: Sequence[str | bytes | None]) -> pa.Array:
    """Build an array of strings. Values that are bytes must be UTF-8."""
    encoded = [value.encode() if isinstance(value, str) else value or b"" for value in values]
    buffers = [_present(values), _offsets(encoded), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(values), buffers)


def from_values(values: Sequence[Any], kind: pa.DataType) -> pa.Array | None:
    """Build an array, or return None unless each value is null or of the exact Python type for `kind`."""
    types, count = set(map(type, values)) - {type(None)}, len(values)
    if kind == pa.large_string() and types <= {str}:
        return strings(values)
    if kind == pa.bool_() and types <= {bool}:
        return pa.Array.from_buffers(kind, count, [_present(values), _bits(list(map(bool, values)))])
    if kind in _NUMBERS and types <= {_NUMBERS[kind][0]}:
        numbers = np.array([0 if value is None else value for value in values], _NUMBERS[kind][1])
        return pa.Array.from_buffers(kind, count, [_present(values), pa.py_buffer(numbers)])
    if pa.types.is_large_list(kind) and types <= {list}:
        lists = [value or [] for value in values]
        children = [from_values([item for items in lists for item in items], kind.value_type)]
        buffers = [_present(values), _offsets(lists)]
    elif pa.types.is_struct(kind) and types <= {dict}:
        children = [
            from_values([(one or {}).get(field.name) for one in values], field.type) for field in kind
        ]
        buffers = [_present(values)]
    else:
        return None
    is_whole = all(child is not None for child in children)
    return pa.Array.from_buffers(kind, count, buffers, children=children) if is_whole else None


def _present(values: Sequence[object]) -> pa.Buffer:
    return _bits([value is not None for value in values])


def _bits(flags: list[bool]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(np.array(flags, bool), bitorder="little"))


def _offsets(values: Sequence[Sequence[object]]) -> pa.Buffer:
    offsets = np.zeros(len(values) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, values), np.int64, len(values)), out=offsets[1:])
    return pa.py_buffer(offsets)
