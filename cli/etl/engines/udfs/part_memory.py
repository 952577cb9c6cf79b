"""Cache UDF results for each stored part, so that a changed filter on its rows repeats no call."""

import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from xxhash import xxh3_128_digest

from etl._hashes import digest
from etl.engines.udfs.calls import one_array
from etl.engines.udfs.registry import Registry
from etl.engines.udfs.types import Function
from etl.engines.udfs.variants import Variant
from etl.formats.arrays import integers
from etl.formats.limits import PART_BYTES
from etl.store.files import replacing

_HASH_BYTES = 16
# Results are kept if they took this long for each byte of the arguments, and are small beside those.
_LEAST_SECONDS_PER_BYTE, _MOST_SHARE_OF_BYTES = 1e-9, 0.5


class Recall(NamedTuple):
    """Which calls of a model are remembered, and where."""

    folder: Path
    # By a function's name in the query: a name that every build gives it, and all that its results depend on.
    functions: dict[str, tuple[str, str]]


def recall_of(registry: Registry, called: Sequence[str], salt: object, folder: Path) -> Recall:
    functions = {}
    for name in called:
        definitions, variant = registry.definitions(name), registry.variant(name)
        is_pure = all(one.is_pure and not one.remember for one in definitions)
        # Lists and structs take longer to hash than most UDFs take to run.
        if is_pure and not any(
            pa.types.is_nested(one.arrow_type) for one in registry.get(name).signature.parameters
        ):
            code = [one.fingerprint for one in definitions]
            functions[name] = Variant(variant.udfs, variant.places).name, digest(code, salt)
    return Recall(folder, functions)


class PartMemory:
    def __init__(self, recall: Recall, part: str) -> None:
        self.calls = {
            name: _Calls(recall.folder / f"{part}.{zlib.crc32(steady.encode())}.arrow", digest(steady, salt))
            for name, (steady, salt) in recall.functions.items()
        }

    def save(self, rows_of_part: int) -> None:
        for calls in self.calls.values():
            calls.save(rows_of_part)


class _Calls:
    """One UDF's cache for one part: a file with a checksum, the arguments' hashes and the results."""

    def __init__(self, path: Path, salt: str) -> None:
        self._path = path
        self._seed = zlib.crc32(salt.encode())
        self._salt = salt.encode()
        self._known: pa.Array | None = None
        self._hashes: list[bytes] = []
        self._places: dict[bytes, int] = {}
        self._new_hashes: list[bytes] = []
        self._new: list[pa.Array] = []
        self._seconds, self._bytes, self._result_bytes = 0.0, 0, 0
        with suppress(OSError):
            self._load(path.read_bytes())

    def __call__(self, function: Function, chunked: Sequence[pa.ChunkedArray]) -> pa.Array:
        if self._result_bytes > PART_BYTES:  # too much to keep, or to hold until the end
            self._new, self._new_hashes = [], []
            return function(*chunked)
        columns = list(map(one_array, chunked))
        hashes = _row_hashes(columns, self._salt)
        places = np.array([self._places.get(one, -1) for one in hashes], np.int64)
        missing = np.flatnonzero(places < 0)
        if self._known is None or len(missing) == len(hashes):
            return self._computed(function, columns, hashes)
        results = self._known.take(integers(places[places >= 0]))
        if not len(missing):
            return results
        rest = [column.take(integers(missing)) for column in columns]
        computed = self._computed(function, rest, [hashes[row] for row in missing])
        order = np.argsort(np.argsort(places < 0, kind="stable"))
        return pa.concat_arrays([results, computed.cast(results.type)]).take(integers(order))

    def save(self, rows_of_part: int) -> None:
        is_slow = self._seconds > _LEAST_SECONDS_PER_BYTE * self._bytes
        is_small = self._result_bytes < _MOST_SHARE_OF_BYTES * self._bytes
        if not self._new_hashes or (self._known is None and not (is_slow and is_small)):
            return
        # The oldest go, or each edit of the texts would add as many again.
        most = 2 * max(rows_of_part, len(self._new_hashes))
        hashes = [*self._new_hashes, *self._hashes][:most]
        results = pa.concat_arrays([*self._new, *([] if self._known is None else [self._known])])[:most]
        keys = pa.Array.from_buffers(
            pa.binary(_HASH_BYTES), len(hashes), [None, pa.py_buffer(b"".join(hashes))]
        )
        rows, content = pa.record_batch([keys, results], ["hash", "result"]), pa.BufferOutputStream()
        with pa.ipc.new_stream(content, rows.schema) as writer:
            writer.write_batch(rows)
        data = content.getvalue()
        with replacing(self._path) as temporary, temporary.open("wb") as file:
            file.writelines([zlib.crc32(data, self._seed).to_bytes(8), data])

    def _computed(self, function: Function, columns: list[pa.Array], hashes: list[bytes]) -> pa.Array:
        started = time.perf_counter()
        results = one_array(function(*columns))
        self._seconds += time.perf_counter() - started
        self._bytes += sum(column.nbytes for column in columns)
        self._result_bytes += results.nbytes
        self._new.append(results)
        self._new_hashes += hashes
        return results

    def _load(self, content: bytes) -> None:
        """Load a cache file. One that is damaged, or was made by other code, fails its checksum."""
        data = pa.py_buffer(content)[8:]
        if data.size and zlib.crc32(data, self._seed).to_bytes(8) == content[:8]:
            keys, self._known = pa.ipc.open_stream(data).read_next_batch().columns
            self._hashes = keys.to_pylist()
            self._places = {one: place for place, one in enumerate(self._hashes)}
        else:
            self._path.unlink()


def _row_hashes(columns: Sequence[pa.Array], salt: bytes) -> list[bytes]:
    rows = len(columns[0])
    each = [
        _hashes(column[:1]) * rows
        if column[1:].equals(column[:-1]) and _is_exact(column)
        else _hashes(column)
        for column in columns
    ]
    return [xxh3_128_digest(salt + b"".join(own)) for own in zip(*each, strict=True)]


def _is_exact(column: pa.Array) -> bool:
    """Tell whether equal values are identical. Equal floats may differ in the sign of a zero."""
    return pa.types.is_integer(column.type) or pa.types.is_large_string(column.type)


def _hashes(column: pa.Array) -> list[bytes]:
    if not pa.types.is_large_string(column.type) or column.null_count:
        return [
            xxh3_128_digest(one.encode() if isinstance(one, str) else b"\xff%a" % (one,))
            for one in column.to_pylist()
        ]
    _, offsets, data = column.buffers()
    ends, view = np.frombuffer(offsets, np.int64)[column.offset :][: len(column) + 1], memoryview(data or b"")
    return [xxh3_128_digest(view[start:end]) for start, end in pairwise(ends.tolist())]
