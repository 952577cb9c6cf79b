"""Run resolved queries on DuckDB."""

import ctypes
import queue
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etl.compiler.names import qualified
from etl.compiler.resolving import Query
from etl.engines.connection import Connection, SqlError, create_sql, scan_sql, version_sql
from etl.engines.engine import Engine, Item, Output, Result, Written
from etl.engines.udfs.loader import UdfLoader
from etl.engines.udfs.registry import Registry
from etl.engines.workers import map_in_order
from etl.project.udf_index import UdfIndex
from etl.store.records import Column, Version
from etl.store.store import Store

if TYPE_CHECKING:
    from etl.engines.write_plan import WritePlan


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

    def sibling(self, memory_limit: int | None) -> "DuckDBEngine":
        """For building another model at the same time."""
        return DuckDBEngine(
            self.store, self.udfs, self.root, self.loader, self.threads, memory_limit, self.registry
        )

    def interrupt(self) -> None:
        for connection in (self._shared, *self._workers):
            connection.duckdb.interrupt()
        self.registry.interrupt()

    def close(self) -> None:
        if self._owns_registry:
            self.registry.close()
        for connection in (self._shared, *self._workers):
            connection.duckdb.close()

    def release_memory(self) -> None:
        """Between models. What the workers and the allocators keep would come on top of the limit."""
        if not self._memory_limit:
            return
        import pyarrow as pa

        while self._workers:
            self._workers.pop().duckdb.close()
        self._idle = queue.SimpleQueue()
        pa.default_memory_pool().release_unused()
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)

    def describe(self, query: Query) -> list[Column]:
        with self.whole(query.tables, query.udfs) as connection:
            relation = connection.duckdb.sql(query.sql)
            names, types = relation.columns, [str(kind) for kind in relation.types]
        return [
            Column(name, "INTEGER" if kind == '"NULL"' else kind)
            for name, kind in zip(names, types, strict=True)
        ]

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
        from etl.engines.writing import Writer

        with Writer(self, output, query.udfs) as writer:
            return writer.copy(query, folder, most_files, aside)

    def write(self, planned: "WritePlan", output: Output) -> Written:
        from etl.engines.writing import Writer  # imports Arrow

        with Writer(self, output, planned.query.udfs) as writer:
            return writer.write(planned)

    def spread(self, function: Callable[[Any, Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        return self.map(lambda item: function(self, item), items)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        def interrupt() -> None:
            for connection in self._workers:
                connection.duckdb.interrupt()
            self.registry.interrupt()

        return map_in_order(function, items, self.threads, interrupt)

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
            share = self._memory_limit and self._memory_limit // self.threads
            connection = Connection(self.store, self.root, 1, share)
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
