"""Sort rows of any size in bounded memory.

DuckDB runs out of memory on sorting long texts. So it ranks the keys alone, the rows are distributed
into buckets of consecutive ranks, and each bucket is put in order by itself.
"""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from etl.compiler.stream_plans import TIE_BREAK, SortKey
from etl.engines.connection import Connection
from etl.engines.piles import HAND_BYTES, NUMBER, Mapper, Piles, rows_in_pile
from etl.engines.spool import append, read
from etl.engines.write_plan import BUCKET_BYTES
from etl.formats.arrays import integers
from etl.formats.parts import row_sizes

_RANK = "sort rank"


class Run(NamedTuple):
    place: tuple[int, int]
    rows: int
    bytes: int
    # Of its keys and of the sizes of its rows.
    checksum: int


class Sorter:
    def __init__(self, folder: Path, keys: Sequence[SortKey]) -> None:
        self._folder = folder
        self._keys = keys
        folder.mkdir(parents=True)

    def add(self, place: tuple[int, int], table: pa.Table) -> Run:
        """Add rows to the sort, from any process. `place` orders the rows whose keys are equal."""
        rows = table.select([name for name in table.column_names if name != TIE_BREAK])
        sizes = np.concatenate([row_sizes(batch) for batch in rows.to_batches()])
        names = [*(f"key_{number}" for number in range(len(self._keys))), "bytes"]
        keys = pa.Table.from_arrays([*(table[key.column] for key in self._keys), integers(sizes)], names)
        append(self._path(place, "rows"), rows)
        append(path := self._path(place, "keys"), keys)
        return Run(place, rows.num_rows, int(sizes.sum()), zlib.crc32(path.read_bytes()))

    def buckets(self, runs: list[Run], wanted: list[int], connection: Connection, map: Mapper) -> Piles:
        """Distribute the rows of the wanted buckets into files, for `read_bucket`."""
        hands = list(_in_hands(sorted(runs)))
        placements = self._placements(connection, hands)
        held = pa.Table.from_batches([], placements.schema)
        for hand in hands:
            rows = sum(run.rows for run in hand)
            while held.num_rows < rows:
                held = pa.concat_tables([held, pa.Table.from_batches([placements.read_next_batch()])])
            append(self._path(hand[0].place, "places"), held[:rows])
            held = held[rows:]
        placements.read_all()  # an open result would hold the table
        connection.duckdb.execute("drop table sort_keys")

        piles = Piles(self._folder / "buckets", bucket_count(runs))
        list(map(partial(self._deal, piles, np.isin(np.arange(piles.count), wanted)), hands))
        piles.finish(map)
        return piles

    def _deal(self, piles: Piles, is_wanted: NDArray[np.bool_], hand: list[Run]) -> None:
        table, places = self._taken(hand, "rows"), self._taken(hand[:1], "places")
        table = table.append_column(_RANK, places["rank"]).append_column(NUMBER, places["bucket"])
        rows = np.flatnonzero(is_wanted[np.from_dlpack(places["bucket"].combine_chunks()).astype(int)])
        if len(rows):
            piles.add(table if len(rows) == table.num_rows else table.take(integers(rows)))

    def _taken(self, runs: list[Run], what: str) -> pa.Table:
        table = pa.concat_tables(read(self._path(run.place, what)) for run in runs)
        for run in runs:
            self._path(run.place, what).unlink()
        return table

    def _placements(self, connection: Connection, hands: list[list[Run]]) -> pa.RecordBatchReader:
        """Compute the rank and the bucket of each row, in the order of the runs."""
        connection.duckdb.execute("drop table if exists sort_keys")
        start = 0
        for hand in hands:
            keys = self._taken(hand, "keys")
            keys = keys.append_column("arrival", integers(np.arange(start, start + keys.num_rows)))
            rows = connection.duckdb.from_arrow(keys.__arrow_c_stream__())
            rows.insert_into("sort_keys") if start else rows.create("sort_keys")
            start += keys.num_rows
        order = ", ".join(
            f"key_{number} {'desc' if key.descending else 'asc'} "
            f"nulls {'first' if key.nulls_first else 'last'}"
            for number, key in enumerate(self._keys)
        )
        return connection.duckdb.sql(
            f"""select row_number() over sorted as rank,
                cast((sum(bytes) over sorted - bytes) // {BUCKET_BYTES} as bigint) as bucket
            from sort_keys
            window sorted as (order by {order}, arrival rows unbounded preceding)
            order by arrival"""
        ).to_arrow_reader(1 << 16)

    def _path(self, place: tuple[int, int], what: str) -> Path:
        return self._folder / f"{place[0]}-{place[1]}.{what}"


def bucket_count(runs: list[Run]) -> int:
    return sum(run.bytes for run in runs) // BUCKET_BYTES + 1 if runs else 0


def read_bucket(piles: Piles, number: int) -> Iterator[pa.RecordBatch]:
    if table := rows_in_pile(path := piles.path(number)):
        path.unlink()
        yield from table.drop_columns([_RANK]).take(pc.sort_indices(table[_RANK])).to_batches()


def _in_hands(runs: list[Run]) -> Iterator[list[Run]]:
    """Group consecutive runs until each group is large enough to distribute efficiently."""
    hand, size = list[Run](), 0
    for run in runs:
        if hand and size + run.bytes > HAND_BYTES:
            yield hand
            hand, size = [], 0
        hand.append(run)
        size += run.bytes
    if hand:
        yield hand
