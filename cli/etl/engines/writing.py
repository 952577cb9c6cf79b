"""Write a query's result into the store as parts."""

import itertools
import uuid
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from sqlglot import exp

from etl._hashing import digest
from etl.compiler.fingerprints import udf_fingerprints
from etl.compiler.names import quoted
from etl.compiler.resolving import STORED_SCHEMA, Query
from etl.compiler.streaming import (
    PART_TABLE,
    ROW_HASH,
    SortKey,
    Stream,
    scrambles_order,
    split_into_streams,
    take_order,
    with_row_hash,
)
from etl.engines.connection import Connection, scan_sql, storable
from etl.engines.duckdb_engine import DuckDBEngine
from etl.engines.sorting import Sorter, read_bucket
from etl.engines.workers import Progress
from etl.errors import EtlError, excerpt
from etl.formats.limits import PART_BYTES
from etl.formats.parts import count_rows, cut_by_bytes, unpacked_bytes, write_part
from etl.store.files import remove, replacing
from etl.store.parts import store_table
from etl.store.records import Column, Part

_BATCH_ROWS = 2048
_IDENTIFYING = ("doc_id", "id", "file", "record")


@dataclass(frozen=True)
class _Task:
    stream: Stream
    part: Part
    key: str
    input_bytes: int


class Writer:
    def __init__(
        self, engine: DuckDBEngine, relation: str, columns: Sequence[Column], progress: Progress, salt: object
    ) -> None:
        """`salt` is whatever changes the rows besides the query, its inputs and its UDFs."""
        self._engine = engine
        self._store = engine.store
        self._relation = relation
        self._folder = engine.store.parts_folder(relation)
        self._columns = columns
        self._progress = progress
        self._salt = salt
        self._udfs: list[str] = []
        self.reused_parts = 0

    def write(self, query: Query) -> list[Part]:
        self._udfs = query.udfs
        query, keys = take_order(query, self._columns)
        tasks = self._tasks(query)
        if tasks is None and scrambles_order(query):
            query, keys = with_row_hash(query), [*(keys or self._short_columns()), SortKey(ROW_HASH)]
        if keys:
            return self._write_sorted(query, tasks, keys)
        if tasks is None:
            return [store_table(self._folder, table) for table in self._run_whole(query)]
        return [part for parts in self._engine.map(self._write_task, tasks) for part in parts]

    def _tasks(self, query: Query) -> list[_Task] | None:
        streams = split_into_streams(query)
        if streams is None:
            return None
        udfs = udf_fingerprints(self._engine.project, query.udfs)
        tasks = [
            _Task(
                stream,
                part,
                digest(stream.sql, stream.driver.columns, udfs, self._salt, part.key),
                unpacked_bytes(self._store.part_path(stream.driver.relation, part.key)),
            )
            for stream in streams
            for part in stream.driver.parts
            if part.rows
        ]
        self._progress.expect(sum(task.input_bytes for task in tasks))
        return tasks

    def _short_columns(self) -> list[SortKey]:
        narrow = [
            name
            for name, kind in self._columns
            if name not in ("text", "meta") and not kind.endswith(("]", "BLOB"))
        ]
        return [SortKey(name) for name in narrow]

    def _write_task(self, task: _Task) -> list[Part]:
        """The first file is put in place last: if it exists, so do the ones that follow it."""
        keys = itertools.chain([task.key], (f"{task.key}-{number}" for number in itertools.count(1)))
        if count_rows(self._path(task.key)) is not None:
            self.reused_parts += 1
        else:
            with replacing(self._path(task.key)) as first, closing(self._run_task(task)) as tables:
                write_part(next(tables, None) or pa.Table.from_arrays([pa.nulls(0)], ["empty"]), first)
                for number, table in enumerate(tables, 1):
                    with replacing(self._path(f"{task.key}-{number}")) as path:
                        write_part(table, path)
        parts = []
        for key in keys:
            if (rows := count_rows(self._path(key))) is None:
                break
            parts.append(self._store.part(self._relation, key, rows))
        self._progress.advance(task.part.rows, task.input_bytes)
        return parts

    def _write_sorted(self, query: Query, tasks: list[_Task] | None, keys: list[SortKey]) -> list[Part]:
        folder = self._store.scratch / uuid.uuid4().hex
        sorter = Sorter(folder, keys)

        def add(number: int, tables: Iterable[pa.Table]) -> None:
            for piece, table in enumerate(tables):
                sorter.add((number, piece), table)

        def run(numbered: tuple[int, _Task]) -> None:
            number, task = numbered
            add(number, self._run_task(task))
            self._progress.advance(task.part.rows, task.input_bytes)

        def finish(bucket: Path) -> list[Part]:
            return [store_table(self._folder, table) for table in cut_by_bytes(read_bucket(bucket))]

        try:
            if tasks is None:
                add(0, self._run_whole(query))
            else:
                list(self._engine.map(run, enumerate(tasks)))
            with self._engine.whole({}, []) as connection:
                buckets = sorter.buckets(connection)
            return [part for parts in self._engine.map(finish, buckets) for part in parts]
        finally:
            remove(folder)

    def _run_whole(self, query: Query) -> Iterator[pa.Table]:
        # DuckDB repeats a seeded `using sample` only on one thread.
        connect = self._engine.worker if query.tree.find(exp.TableSample) else self._engine.whole
        with connect(query.tables, query.udfs) as connection:
            for table in cut_by_bytes(self._batches(connection, query.sql)):
                self._progress.advance(table.num_rows, 0)
                yield table

    def _run_task(self, task: _Task) -> Generator[pa.Table, None, None]:
        try:
            with self._engine.worker(task.stream.lookups, self._udfs) as connection:
                self._show_part(connection, task)
                # Twice the usual size, so that a part which grows a little stays one part.
                yield from cut_by_bytes(self._batches(connection, task.stream.sql), 2 * PART_BYTES)
        except EtlError as error:
            if "Interrupt" not in error.cause and "Out of Memory" not in error.cause:
                error.cause += self._name_failing_document(task)
            raise

    def _name_failing_document(self, task: _Task) -> str:
        names = [name for name in _IDENTIFYING if name in task.stream.driver.column_names]
        rows = range(task.part.rows)
        while names and len(rows) > 1:
            halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
            rows = next((half for half in halves if self._fails_on(task, half)), range(0))
        if not names or not rows or self._fails_on(task, range(0)):
            return ""
        with self._engine.worker({}, []) as connection:
            self._show_part(connection, task, rows)
            sql = f"select {', '.join(map(quoted, names))} from {STORED_SCHEMA}.{quoted(PART_TABLE)}"
            values = connection.duckdb.execute(sql).fetchall()[0]
        return "\nDocument: " + ", ".join(
            f"{name} {excerpt(one)}" for name, one in zip(names, values, strict=True)
        )

    def _fails_on(self, task: _Task, rows: range) -> bool:
        try:
            with self._engine.worker(task.stream.lookups, self._udfs) as connection:
                self._show_part(connection, task, rows)
                for _ in self._batches(connection, task.stream.sql):
                    pass
        except EtlError:
            return True
        return False

    def _show_part(self, connection: Connection, task: _Task, rows: range | None = None) -> None:
        driver = task.stream.driver
        connection.define(
            PART_TABLE, scan_sql(driver.columns, self._store.paths(driver.relation, [task.part]), rows)
        )

    def _batches(self, connection: Connection, sql: str) -> pa.RecordBatchReader:
        return connection.duckdb.sql(storable(sql, self._columns)).to_arrow_reader(_BATCH_ROWS)

    def _path(self, key: str) -> Path:
        return self._store.part_path(self._relation, key)
