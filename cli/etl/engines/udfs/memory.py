"""Keep a UDF's results by the hash of their arguments, in a SQLite file."""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import pyarrow as pa

from etl.engines.udfs.calls import one_array
from etl.engines.udfs.types import Function
from etl.errors import EtlError
from etl.formats.arrays import integers

_TABLES = """
    create table if not exists blocks (id integer primary key, results blob);
    create table if not exists arguments (
        hash blob primary key, block integer, place integer, checksum integer
    ) without rowid;
"""
# Results are stored as Arrow, which keeps their types. A whole block is read for any one of them.
_BLOCK_ROWS = 32
_ASKED_AT_ONCE = 500


class Remembering:
    def __init__(self, function: Function, path: Path, salt: str) -> None:
        self.signature = function.signature
        self._function = function
        self._path = path
        self._salt = salt
        self._schema = pa.schema([("result", self.signature.result.arrow_type)])

    def __call__(self, *chunked: pa.ChunkedArray) -> pa.Array:
        columns = list(map(one_array, chunked))
        hashes = _row_hashes(columns, self._salt)
        results, places = self._recall(list(set(hashes)))
        if new := {one: row for row, one in enumerate(hashes) if one not in places}:
            computed = self._function(*(column.take(integers(list(new.values()))) for column in columns))
            self._store(list(new), computed)
            places |= {one: place for place, one in enumerate(new, len(results))}
            results = pa.concat_arrays([results, computed])
        return results.take(integers([places[one] for one in hashes]))

    def _recall(self, hashes: Sequence[bytes]) -> tuple[pa.Array, dict[bytes, int]]:
        """Return the cached results, and the index among them of each hash that was found."""
        blocks = [pa.nulls(0, self._schema.types[0])]
        starts: dict[int, int] = {}
        sums: dict[int, int] = {}
        contents: dict[int, bytes] = {}
        places, count = {}, 0
        with self._database() as database:
            for at in range(0, len(hashes), _ASKED_AT_ONCE):
                asked = hashes[at : at + _ASKED_AT_ONCE]
                sql = f"select * from arguments where hash in ({','.join('?' * len(asked))})"
                for found, block, place, checksum in database.execute(sql, asked).fetchall():
                    if block not in sums:
                        sql = "select cast(max(results) as blob) from blocks where id = ?"
                        contents[block] = database.execute(sql, [block]).fetchone()[0] or b""
                        sums[block] = zlib.crc32(contents[block])
                    if checksum != _checksum(found, place, sums[block]):
                        continue  # damaged, and so computed again
                    if block not in starts:
                        blocks.append(pa.ipc.read_record_batch(contents[block], self._schema)[0])
                        starts[block], count = count, count + len(blocks[-1])
                    places[found] = starts[block] + place
        return pa.concat_arrays(blocks), places

    def _store(self, hashes: Sequence[bytes], results: pa.Array) -> None:
        with self._database() as database:
            for at in range(0, len(hashes), _BLOCK_ROWS):
                data = pa.record_batch([results.slice(at, _BLOCK_ROWS)], schema=self._schema).serialize()
                block = database.execute(
                    "insert into blocks (results) values (?)", [data.to_pybytes()]
                ).lastrowid
                of_block, own = zlib.crc32(data), enumerate(hashes[at : at + _BLOCK_ROWS])
                rows = [(one, block, place, _checksum(one, place, of_block)) for place, one in own]
                database.executemany("insert or replace into arguments values (?, ?, ?, ?)", rows)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, timeout=600)) as database, database:
                database.executescript(_TABLES)
                yield database
        except (sqlite3.Error, pa.ArrowInvalid) as error:
            fix = (
                "check the free space; if the file is damaged, delete it, and its results are computed again"
            )
            cause = f"remembered results cannot be used: {error}"
            raise EtlError(cause, file=self._path, fix=fix) from error


def _checksum(arguments: bytes, place: object, of_block: int) -> int:
    return zlib.crc32(repr((arguments, place)).encode(), of_block)


def _row_hashes(columns: Sequence[pa.Array], salt: str) -> list[bytes]:
    hashes = []
    for values in zip(*map(_as_bytes, columns), strict=True):
        hasher = hashlib.sha256(salt.encode())
        for value in values:
            hasher.update(b"null" if value is None else b"%d:" % len(value))
            hasher.update(value or b"")
        hashes.append(hasher.digest()[:16])
    return hashes


def _as_bytes(column: pa.Array) -> list[bytes | None]:
    if pa.types.is_large_string(column.type):
        return column.cast(pa.large_binary()).to_pylist()
    return [repr(value).encode() for value in column.to_pylist()]
