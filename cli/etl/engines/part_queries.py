"""A query's work on each stored part, in a form that another process can be sent."""

import uuid
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from etl.compiler.names import quoted
from etl.compiler.queries import STORED_SCHEMA
from etl.compiler.row_order import PLACE
from etl.compiler.stream_plans import PART_TABLE, TIE_BREAK
from etl.display import excerpt
from etl.engines.connection import Connection, scan_sql, storable
from etl.engines.connections import Connections
from etl.engines.disk_sort import Run, Sorter
from etl.engines.engine import Task
from etl.engines.lookup_slices import Slices
from etl.engines.udfs.part_memory import PartMemory, Recall
from etl.engines.write_plan import PIECE_BYTES
from etl.errors import EtlError
from etl.formats.parts import cut_by_bytes
from etl.store.parts import store_tables
from etl.store.records import Column, Part

_BATCH_ROWS, _TRIED_ROWS = 2048, 32
_IDENTIFYING = ("doc_id", "id", "file", "record")


@dataclass(frozen=True)
class PartQueries:
    """Each public method takes the engine of the process where it runs, and an index into `tasks`."""

    tasks: Sequence[Task]
    columns: Sequence[Column]
    udfs: Sequence[str]
    # By the key of a task.
    slices: Mapping[str, Slices] = field(default_factory=dict)
    recall: Recall | None = None

    def store(self, relation: str, engine: Connections, number: int) -> list[Part]:
        task, store = self.tasks[number], engine.store
        with closing(self._tables(engine, task, _in_order(task))) as tables:
            return store_tables(store.parts_folder(relation), tables, store.compression)

    def add_to_sort(self, sorter: Sorter, is_placed: bool, engine: Connections, number: int) -> list[Run]:
        task = self.tasks[number]
        place = f"struct_pack(task := {number}, place := {quoted(PLACE)}) as {quoted(TIE_BREAK)}"
        placed = f"select * exclude ({quoted(PLACE)}), {place} from ({task.stream.placed_sql})"
        with closing(self._tables(engine, task, placed if is_placed else task.stream.sql)) as tables:
            return [sorter.add((number, piece), table) for piece, table in enumerate(tables)]

    def copy(self, folder: Path, aside: str, engine: Connections, number: int) -> tuple[Path, int]:
        task, path = self.tasks[number], folder / uuid.uuid4().hex
        with self._worker(engine, task) as connection:
            self._show_part(engine, connection, task)
            return path, connection.copy(_in_order(task), self.columns, path, "jsonl", aside)

    def count(self, engine: Connections, number: int) -> int:
        task = self.tasks[number]
        with self._worker(engine, task) as connection:
            self._show_part(engine, connection, task)
            return connection.duckdb.execute(f"select count(*) from ({task.stream.sql})").fetchall()[0][0]

    def try_out(self, engine: Connections, number: int) -> None:
        """Run a task on a few of its rows, and discard the result."""
        self._fails_on(engine, self.tasks[number], range(_TRIED_ROWS))

    def _tables(self, engine: Connections, task: Task, sql: str) -> Generator[pa.Table, None, None]:
        try:
            with self._worker(engine, task) as connection:
                self._show_part(engine, connection, task)
                with self._remembering(connection, task):
                    yield from cut_by_bytes(batches_of(connection, sql, self.columns), PIECE_BYTES)
        except EtlError as error:
            if "Interrupt" not in error.cause and "Out of Memory" not in error.cause:
                error.cause += self._name_failing_document(engine, task)
            raise

    @contextmanager
    def _remembering(self, connection: Connection, task: Task) -> Iterator[None]:
        memory = self.recall and PartMemory(self.recall, task.part.key)
        connection.callers = memory.calls if memory else {}
        try:
            yield
        finally:
            connection.callers = {}
        if memory:
            memory.save(task.part.rows)

    def _name_failing_document(self, engine: Connections, task: Task) -> str:
        names = [name for name in _IDENTIFYING if name in task.stream.driver.column_names]
        rows = range(task.part.rows)
        while names and len(rows) > 1:
            halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
            rows = next((half for half in halves if self._fails_on(engine, task, half)), range(0))
        if not names or not rows or self._fails_on(engine, task, range(0)):
            return ""
        with engine.worker({}, []) as connection:
            self._show_part(engine, connection, task, rows)
            sql = f"select {', '.join(map(quoted, names))} from {STORED_SCHEMA}.{quoted(PART_TABLE)}"
            values = connection.duckdb.execute(sql).fetchall()[0]
        return "\nDocument: " + ", ".join(
            f"{name} {excerpt(one)}" for name, one in zip(names, values, strict=True)
        )

    def _fails_on(self, engine: Connections, task: Task, rows: range) -> bool:
        try:
            with self._worker(engine, task) as connection:
                self._show_part(engine, connection, task, rows)
                for _ in batches_of(connection, task.stream.sql, self.columns):
                    pass
        except EtlError:
            return True
        return False

    def _worker(self, engine: Connections, task: Task) -> AbstractContextManager[Connection]:
        return engine.worker(task.stream.lookups, self.udfs, joins_as_written=task.stream.only_drops)

    def _show_part(
        self, engine: Connections, connection: Connection, task: Task, rows: range | None = None
    ) -> None:
        driver = task.stream.driver
        if slices := self.slices.get(task.key):
            slices.show(connection)
        paths = engine.store.paths(driver.relation, [task.part] if task.part.rows else [])
        connection.define(PART_TABLE, scan_sql(driver.columns, paths, rows))


def batches_of(connection: Connection, sql: str, columns: Sequence[Column]) -> pa.RecordBatchReader:
    return connection.duckdb.sql(storable(sql, columns)).to_arrow_reader(_BATCH_ROWS)


def _in_order(task: Task) -> str:
    if (placed := task.stream.placed_sql) and not task.stream.only_drops:
        return f"select * exclude ({quoted(PLACE)}) from ({placed}) order by {quoted(PLACE)}"
    return task.stream.sql
