"""Partition the rows of large lookup tables by the parts that join to them.

Otherwise each part would read them all, and the time would grow with the square of the corpus.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from etl.compiler.names import quoted
from etl.compiler.queries import Query
from etl.compiler.stream_plans import Slice
from etl.engines.connection import Connection, SqlError, scan_sql
from etl.engines.connections import Connections
from etl.engines.engine import Task
from etl.engines.piles import HAND_BYTES, NUMBER, Piles, rows_in_pile
from etl.formats.parts import cut_by_bytes
from etl.store.records import STORED_AS_TEXT, Column


class _Dealt(NamedTuple):
    name: str
    columns: list[Column]
    schema: pa.Schema
    # For each task of a stream.
    paths: list[Path]


class Slices(NamedTuple):
    """The rows of a stream's lookup tables that one task needs."""

    lookups: list[_Dealt]
    number: int

    def show(self, connection: Connection) -> None:
        for dealt in self.lookups:
            rows = rows_in_pile(dealt.paths[self.number]) or dealt.schema.empty_table()
            connection.define_rows(dealt.name, rows, dealt.columns)


class Slicer:
    def __init__(self, engine: Connections, folder: Path) -> None:
        self._engine = engine
        self._folder = folder

    def slices(self, tasks: Sequence[Task]) -> dict[str, Slices]:
        """Return slices by task key. A task that gets some must run the `sliced` form of its stream."""
        by_stream: dict[int, dict[str, Task]] = {}
        for task in tasks:
            if task.part.rows and task.stream.sliced and len(task.stream.driver.parts) > 1:
                by_stream.setdefault(id(task.stream), {})[task.key] = task
        slices: dict[str, Slices] = {}
        for stream_number, group in enumerate(by_stream.values()):
            own = list(group.values())
            if typed := self._describe(own[0]):
                dealt = [
                    self._deal(one, columns, own, self._folder / f"{stream_number} {one.name}")
                    for one, columns in typed
                ]
                slices |= {task.key: Slices(dealt, number) for number, task in enumerate(own)}
        return slices

    def _describe(self, task: Task) -> list[tuple[Slice, list[Column]]]:
        """Return each lookup with its columns, or nothing unless all of them can be partitioned."""
        stream = task.stream
        try:
            typed = [(one, self._engine.describe(Query(one.rows, stream.lookups))) for one in stream.slices]
        except SqlError:
            return []  # a subquery that reads the row it is joined to
        own_types = dict(stream.driver.columns)
        for one, columns in typed:
            types = {name.lower(): kind for name, kind in columns}
            are_alike = all(types.get(key.lower()) == own_types[column] for column, key in one.keys)
            if not are_alike or any(map(STORED_AS_TEXT.search, types.values())):
                return []
        return typed

    def _deal(self, lookup: Slice, columns: list[Column], tasks: list[Task], folder: Path) -> _Dealt:
        driver = tasks[0].stream.driver
        paths = self._engine.store.paths(driver.relation, [task.part for task in tasks])
        own = [column for column in driver.columns if column.name in dict(lookup.keys)]
        matches = " and ".join(f"parts.{quoted(name)} = looked_up.{quoted(key)}" for name, key in lookup.keys)
        sql = f"""select looked_up.*, cast(parts.file_index as bigint) as {quoted(NUMBER)}
            from (select distinct * from ({scan_sql([*own, Column("file_index", "BIGINT")], paths)})) as parts
            join ({Query(lookup.rows).sql}) as looked_up on {matches}"""
        piles = Piles(folder, len(tasks))
        with self._engine.whole(tasks[0].stream.lookups, []) as connection:
            batches = connection.duckdb.sql(sql).to_arrow_reader(2048)
            for table in cut_by_bytes(batches, HAND_BYTES):
                piles.add(table)
        piles.finish(self._engine.map)
        schema = batches.schema.remove(len(columns))
        return _Dealt(lookup.name, columns, schema, list(map(piles.path, range(piles.count))))
