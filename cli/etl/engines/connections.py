"""One process's DuckDB instances, with the UDFs that their queries call."""

import ctypes
import queue
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from etl.compiler.queries import Query
from etl.engines.connection import Connection
from etl.engines.udfs.loader import UdfLoader
from etl.engines.udfs.registry import Registry
from etl.engines.workers import AHEAD, Item, Result, map_in_order
from etl.project.python.udf_index import UdfIndex
from etl.store.records import Column, Version
from etl.store.store import Store


class Connections:
    """A whole query runs on one instance with every thread. Parts run on one-thread instances."""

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
        """A `registry` that is passed in is borrowed, and so is not closed with the connections."""
        self.store, self.udfs, self.root, self.loader = store, udfs, root, loader
        self.threads = threads
        self.memory_limit = memory_limit
        self.memory_of_a_thread = memory_limit and memory_limit // threads
        self.registry = registry or Registry(udfs, loader, store, threads)
        self._owns_registry = registry is None
        self._shared = Connection(store, root, threads, memory_limit)
        self._workers: list[Connection] = []
        self._idle: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        self._described: dict[str, list[Column]] = {}

    def interrupt(self) -> None:
        self._shared.duckdb.interrupt()
        self._interrupt_parts()

    def _interrupt_parts(self) -> None:
        for connection in self._workers:
            connection.duckdb.interrupt()
        self.registry.interrupt()

    def close(self) -> None:
        if self._owns_registry:
            self.registry.close()
        for connection in (self._shared, *self._workers):
            connection.duckdb.close()

    def release_memory(self) -> None:
        """Free what idle instances and the allocators hold, which would come on top of the memory limit."""
        import pyarrow as pa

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
