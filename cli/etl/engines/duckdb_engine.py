"""Run resolved queries on DuckDB."""

import ctypes
import queue
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etl.compiler.names import qualified
from etl.compiler.queries import Query
from etl.engines.connection import Connection, SqlError, create_sql, scan_sql, version_sql
from etl.engines.engine import Engine, Item, Output, Result, Written
from etl.engines.udfs.loader import UdfLoader
from etl.engines.udfs.registry import Registry
from etl.engines.workers import AHEAD, NoProgress, map_in_order
from etl.project.python.udf_index import UdfIndex
from etl.store.records import Column, Version
from etl.store.store import Store

if TYPE_CHECKING:
    from etl.engines.part_workers import PartWorkers
    from etl.engines.write_plan import WritePlan

# On less, one query is done before it could be split.
_LEAST_STORED_BYTES = 4 << 20


class DuckDBEngine(Engine):
    """A whole query runs on one instance with every thread. Parts run on one-thread instances."""

    name = "duckdb"
    row_position = "row_number() over ()"

    def __init__(
        self,
        store: Store,
        udfs: UdfIndex,
        root: Path,
        loader: UdfLoader,
        threads: int,
        memory_limit: int | None,
        registry: Registry | None = None,
    ) -> None:
        """A `registry` stays that of the engine which lends it."""
        super().__init__(store, udfs, root, loader)
        self._memory_limit = memory_limit
        self.threads = threads
        self._shared = Connection(store, root, threads, memory_limit)
        self._workers: list[Connection] = []
        self._idle: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        self._owns_registry = registry is None
        self.registry = registry or Registry(udfs, loader, store, threads)
        self._described: dict[str, list[Column]] = {}
        self._part_workers: PartWorkers | None = None
        self.memory_of_a_thread = memory_limit and memory_limit // threads

    @property
    def part_workers(self) -> "PartWorkers":
        from etl.engines.part_workers import PartWorkers

        self._part_workers = self._part_workers or PartWorkers(self, self._memory_limit)
        return self._part_workers

    def sibling(self, memory_limit: int | None) -> "DuckDBEngine":
        """For building another model at the same time."""
        return DuckDBEngine(
            self.store, self.udfs, self.root, self.loader, self.threads, memory_limit, self.registry
        )

    def interrupt(self) -> None:
        self._shared.duckdb.interrupt()
        self._interrupt_parts()

    def _interrupt_parts(self) -> None:
        for connection in self._workers:
            connection.duckdb.interrupt()
        self.registry.interrupt()
        if self._part_workers:
            self._part_workers.interrupt()

    def close(self) -> None:
        if self._part_workers:
            self._part_workers.close()
        if self._owns_registry:
            self.registry.close()
        for connection in (self._shared, *self._workers):
            connection.duckdb.close()

    def release_memory(self) -> None:
        """Between models. What the workers and the allocators keep would come on top of the limit."""
        if not self._memory_limit:
            return
        import pyarrow as pa

        if self._part_workers:
            self._part_workers.close()
        while self._workers:
            self._workers.pop().duckdb.close()
        self._idle = queue.SimpleQueue()
        pa.default_memory_pool().release_unused()
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)

    def describe(self, query: Query) -> list[Column]:
        # The SQL names its tables by their content.
        if query.sql not in self._described:
            with self.whole(query.tables, query.udfs) as connection:
                relation = connection.duckdb.sql(query.sql)
                names, types = relation.columns, [str(kind) for kind in relation.types]
            self._described[query.sql] = [
                Column(name, "INTEGER" if kind == '"NULL"' else kind)
                for name, kind in zip(names, types, strict=True)
            ]
        return list(self._described[query.sql])

    def fetch(self, query: Query, around: str = "{}") -> tuple[list[str], list[tuple[Any, ...]]]:
        with self.whole(query.tables, query.udfs) as connection:
            result = connection.duckdb.execute(around.replace("{}", query.sql, 1))
            return [column[0] for column in result.description], result.fetchall()

    def arrow(self, query: Query, around: str = "{}") -> Any:
        with self.whole(query.tables, query.udfs) as connection:
            return connection.duckdb.sql(around.replace("{}", query.sql, 1)).to_arrow_table()

    def refusal(self, text: str, inputs: Mapping[str, Version], udfs: Sequence[str]) -> SqlError | None:
        """Why DuckDB refuses SQL as it was rendered, with the line in that text."""
        connection = Connection(self.store, self.root, 1, None)
        try:
            for name, version in inputs.items():
                connection.duckdb.execute(create_sql("view", name, scan_sql(version.columns, [])))
                if version.materialized == "fitted":
                    text = re.sub(rf"([(,]\s*){re.escape(qualified(name))}(?=\s*[,)])", r"\1''", text)
            with connection.explaining_errors():
                self._register(connection, udfs)
                connection.duckdb.execute(f"describe {text}")
        except SqlError as error:
            return error
        finally:
            connection.duckdb.close()
        return None

    def copy(self, version: Version, destination: Path, format: str, clauses: str) -> None:
        """Write stored parts as one JSONL or Parquet file. Callable from any thread."""
        with self.worker({}, []) as connection:
            sql = f"select * from ({version_sql(version, self.store)}) {clauses}"
            connection.copy(sql, version.columns, destination, format)

    def select(self, version: Version, expressions: str) -> list[tuple[Any, ...]]:
        """For each stored row in order, which is called `exported`. Callable from any thread."""
        with self.worker({}, []) as connection:
            sql = f"select {expressions} from ({version_sql(version, self.store)}) as exported"
            return connection.duckdb.execute(sql).fetchall()

    def copy_in_passing(
        self, query: Query, output: Output, folder: Path, most_files: int, aside: str
    ) -> list[tuple[Path, int]] | None:
        """A JSONL file and its rows for each part that the query streams. None for no parts, or too many."""
        from etl.engines.part_writer import Writer
        from etl.engines.write_plan import plan_writing

        planned = plan_writing(query, output, self.udfs)
        if planned.keys or not planned.tasks or len(planned.tasks) > most_files:
            return None
        with Writer(self, planned, output) as writer:
            return writer.copy(folder, aside)

    def count_by_parts(self, query: Query) -> int | None:
        # The UDFs of one query would all wait for this process's lock.
        if query.udfs and query.stored_bytes >= _LEAST_STORED_BYTES:
            from etl.engines.part_writer import Writer
            from etl.engines.write_plan import plan_writing

            output = Output("", [], NoProgress(), None)
            if (planned := plan_writing(query, output, self.udfs)).tasks:
                with Writer(self, planned, output) as writer:
                    return writer.count()
        return None

    def write(self, planned: "WritePlan", output: Output) -> Written:
        from etl.engines.part_writer import Writer  # imports Arrow

        with Writer(self, planned, output) as writer:
            return writer.write()

    def spread(self, function: Callable[[Any, Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        return self.map(partial(function, self), items)

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], ahead: int = AHEAD
    ) -> Iterator[Result]:
        return map_in_order(function, items, self.threads, self._interrupt_parts, ahead)

    @contextmanager
    def whole(self, tables: Mapping[str, Version], udfs: Sequence[str]) -> Iterator[Connection]:
        with self._shared.explaining_errors():
            self._shared.bind(tables)
            self._register(self._shared, udfs)
            yield self._shared

    @contextmanager
    def worker(
        self, tables: Mapping[str, Version], udfs: Sequence[str], joins_as_written: bool = False
    ) -> Iterator[Connection]:
        try:
            connection = self._idle.get_nowait()
        except queue.Empty:
            connection = Connection(self.store, self.root, 1, self.memory_of_a_thread)
            self._workers.append(connection)
        try:
            with connection.explaining_errors():
                connection.join_as_written(joins_as_written)
                connection.bind(tables)
                self._register(connection, udfs)
                yield connection
        finally:
            self._idle.put(connection)

    def _register(self, connection: Connection, names: Sequence[str]) -> None:
        for name in names:
            connection.register(name, self.registry.get(name))
