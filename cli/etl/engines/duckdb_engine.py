"""Run resolved queries on DuckDB."""

import queue
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sqlglot import exp

from etl.compiler.names import literal, qualified
from etl.compiler.parsing import parse_query
from etl.compiler.resolving import Query, resolve
from etl.engines.connection import Connection, SqlError, create_sql, scan_sql
from etl.engines.udf_loader import UdfLoader
from etl.engines.workers import map_in_order
from etl.project.discovery import Project
from etl.store.records import Column, Version
from etl.store.store import Store

Item = TypeVar("Item")
Result = TypeVar("Result")


class DuckDBEngine:
    """A whole query runs on one instance with every thread. Parts run on one-thread instances."""

    def __init__(self, project: Project, store: Store, announce: Callable[[str], None]) -> None:
        self.project = project
        self.store = store
        self.loader = UdfLoader(announce)
        target = project.settings.target
        self._memory_limit = target.memory_limit
        self.threads = target.workers
        self._shared = Connection(store, project.settings.root, self.threads, target.memory_limit)
        self._workers: list[Connection] = []
        self._idle: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        self._udfs: dict[str, Any] = {}
        self._udf_lock = threading.Lock()

    def close(self) -> None:
        for connection in (self._shared, *self._workers):
            connection.duckdb.close()

    def prepare(self, sql: str | exp.Query, inputs: Mapping[str, Version]) -> Query:
        udfs = self.project.udfs.functions
        return resolve(parse_query(sql, udfs) if isinstance(sql, str) else sql, inputs, self.store, udfs)

    def whole_of(self, version: Version) -> Query:
        return self.prepare(f"select * from {qualified(version.relation)}", {version.relation: version})

    def describe(self, query: Query) -> list[Column]:
        with self.whole(query.tables, query.udfs) as connection:
            relation = connection.duckdb.sql(query.sql)
            names, types = relation.columns, [str(kind) for kind in relation.types]
        return [
            Column(name, "INTEGER" if kind == '"NULL"' else kind)
            for name, kind in zip(names, types, strict=True)
        ]

    def fetch(self, query: Query, around: str = "{}") -> tuple[list[str], list[tuple[Any, ...]]]:
        """`around` is SQL in which the first `{}` stands for the query."""
        with self.whole(query.tables, query.udfs) as connection:
            result = connection.duckdb.execute(around.replace("{}", query.sql, 1))
            return [column[0] for column in result.description], result.fetchall()

    def arrow(self, query: Query, around: str = "{}") -> Any:
        with self.whole(query.tables, query.udfs) as connection:
            return connection.duckdb.sql(around.replace("{}", query.sql, 1)).to_arrow_table()

    def refusal(self, text: str, inputs: Mapping[str, Version], udfs: Sequence[str]) -> SqlError | None:
        """Why DuckDB refuses SQL as it was rendered, with the line in that text."""
        connection = Connection(self.store, self.project.settings.root, 1, None)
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

    def copy(self, version: Version, paths: Sequence[Path], destination: Path, format: str) -> None:
        """Write stored parts as one JSONL or Parquet file. Callable from any thread."""
        sql = scan_sql(version.columns, paths)
        options = "format parquet, compression zstd, compression_level 1, row_group_size 8192"
        if format == "jsonl":
            options = "format json"
            if Column("meta", "VARCHAR") in version.columns:
                nested = "case when json_valid(meta) then cast(meta as json) else to_json(meta) end"
                sql = f"select * replace ({nested} as meta) from ({sql})"
        with self.worker({}, []) as connection:
            connection.duckdb.execute(f"copy ({sql}) to {literal(str(destination))} ({options})")

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        def interrupt() -> None:
            for connection in self._workers:
                connection.duckdb.interrupt()

        return map_in_order(function, items, self.threads, interrupt)

    @contextmanager
    def whole(self, tables: Mapping[str, Version], udfs: Sequence[str]) -> Iterator[Connection]:
        with self._shared.explaining_errors():
            self._shared.bind(tables)
            self._register(self._shared, udfs)
            yield self._shared

    @contextmanager
    def worker(self, tables: Mapping[str, Version], udfs: Sequence[str]) -> Iterator[Connection]:
        try:
            connection = self._idle.get_nowait()
        except queue.Empty:
            share = self._memory_limit and self._memory_limit // self.threads
            connection = Connection(self.store, self.project.settings.root, 1, share)
            self._workers.append(connection)
        try:
            with connection.explaining_errors():
                connection.bind(tables)
                self._register(connection, udfs)
                yield connection
        finally:
            self._idle.put(connection)

    def _register(self, connection: Connection, names: Sequence[str]) -> None:
        for name in names:
            from etl.engines.udf_calls import Udf  # Arrow is slow to import, and most checks need none

            with self._udf_lock:
                if name not in self._udfs:
                    self._udfs[name] = Udf(self.project.udfs.functions[name], self.loader, self.store.root)
            connection.register(name, self._udfs[name])
