"""Sort rows of any size in bounded memory.

DuckDB runs out of memory on sorting long texts. So it ranks the keys alone, the rows are dealt
into buckets of consecutive ranks, and each bucket is put in order by itself.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.compiler.streaming import TIE_BREAK, SortKey
from etl.engines.connection import Connection
from etl.engines.spool import append, deal, read
from etl.engines.write_plan import BUCKET_BYTES
from etl.formats.arrays import integers
from etl.formats.parts import row_sizes

_RANK = "sort rank"


class Sorter:
    def __init__(self, folder: Path, keys: Sequence[SortKey]) -> None:
        self._folder = folder
        self._keys = keys
        self._runs: list[tuple[int, int]] = []
        folder.mkdir(parents=True)

    def add(self, place: tuple[int, int], table: pa.Table) -> None:
        """Take some rows, from any thread. `place` orders the rows whose keys are equal."""
        rows = table.select([name for name in table.column_names if name != TIE_BREAK])
        append(self._run_path(place), rows)
        sizes = np.concatenate([row_sizes(batch) for batch in rows.to_batches()])
        keys = [table[key.column] for key in self._keys]
        names = [*(f"key_{number}" for number in range(len(keys))), "bytes"]
        append(
            self._run_path(place).with_suffix(".keys"), pa.Table.from_arrays([*keys, integers(sizes)], names)
        )
        self._runs.append(place)

    def buckets(self, connection: Connection) -> list[Path]:
        """Deal the rows out. Each bucket is then read with `read_bucket`, from any thread."""
        self._runs.sort()
        if not self._runs:
            return []
        placements = self._placements(connection)
        held = pa.Table.from_batches([], placements.schema)
        used: set[int] = set()
        for place in self._runs:
            table = read(self._run_path(place))
            while held.num_rows < table.num_rows:
                held = pa.concat_tables([held, pa.Table.from_batches([placements.read_next_batch()])])
            own, held = held[: table.num_rows], held[table.num_rows :]
            buckets = np.from_dlpack(own["bucket"].combine_chunks())
            for bucket, rows in deal(table.append_column(_RANK, own["rank"]), buckets):
                append(self._folder / f"bucket-{bucket}", rows)
                used.add(bucket)
            self._run_path(place).unlink()
        placements.read_all()  # an open result would hold the table
        connection.duckdb.execute("drop table sort_keys")
        return [self._folder / f"bucket-{bucket}" for bucket in sorted(used)]

    def _placements(self, connection: Connection) -> pa.RecordBatchReader:
        """The rank and the bucket of each row, in the order of the runs."""
        connection.duckdb.execute("drop table if exists sort_keys")
        start = 0
        for place in self._runs:
            keys = read(self._run_path(place).with_suffix(".keys"))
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

    def _run_path(self, place: tuple[int, int]) -> Path:
        return self._folder / f"run-{place[0]}-{place[1]}"


def read_bucket(path: Path) -> Iterator[pa.RecordBatch]:
    table = read(path)
    path.unlink()
    yield from table.drop_columns([_RANK]).take(pc.sort_indices(table[_RANK])).to_batches()
