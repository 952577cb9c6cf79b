"""Run resolved queries on DuckDB."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etl.compiler.names import qualified
from etl.compiler.queries import Query
from etl.engines.connection import Connection, SqlError, create_sql, scan_sql, version_sql
from etl.engines.connections import Connections
from etl.engines.engine import Engine, Output, WritePlan, Written
from etl.engines.workers import Item, NoProgress, Result
from etl.store.records import Version

if TYPE_CHECKING:
    from etl.engines.part_workers import PartWorkers
    from etl.engines.part_writer import Writer

# On less input, a single query finishes sooner than the work could be split.
_LEAST_STORED_BYTES = 4 << 20


class DuckDBEngine(Connections, Engine):
    name = "duckdb"
    row_position = "row_number() over ()"
    _part_workers: "PartWorkers | None" = None

    def _interrupt_parts(self) -> None:
        super()._interrupt_parts()
        if self._part_workers:
            self._part_workers.interrupt()

    def close(self) -> None:
        if self._part_workers:
            self._part_workers.close()
        super().close()

    def _writer(self, planned: WritePlan, output: Output) -> "Writer":
        from etl.engines.part_workers import PartWorkers  # both import Arrow
        from etl.engines.part_writer import Writer

        self._part_workers = self._part_workers or PartWorkers(self)
        return Writer(self, self._part_workers, planned, output)

    def sibling(self, memory_limit: int | None) -> "DuckDBEngine":
        """Return an engine for building another model at the same time. It shares the loaded UDFs."""
        return DuckDBEngine(
            self.store, self.udfs, self.root, self.loader, self.threads, memory_limit, self.registry
        )

    def fetch(self, query: Query, around: str = "{}") -> tuple[list[str], list[tuple[Any, ...]]]:
        with self.whole(query.tables, query.udfs) as connection:
            result = connection.duckdb.execute(around.replace("{}", query.sql, 1))
            return [column[0] for column in result.description], result.fetchall()

    def arrow(self, query: Query, around: str = "{}") -> Any:
        with self.whole(query.tables, query.udfs) as connection:
            return connection.duckdb.sql(around.replace("{}", query.sql, 1)).to_arrow_table()

    def refusal(self, text: str, inputs: Mapping[str, Version], udfs: Sequence[str]) -> SqlError | None:
        """Return DuckDB's error for the SQL as it was rendered, so that its line number fits that text."""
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
        """Write stored parts as one JSONL or Parquet file. Any thread may call this."""
        with self.worker({}, []) as connection:
            sql = f"select * from ({version_sql(version, self.store)}) {clauses}"
            connection.copy(sql, version.columns, destination, format)

    def select(self, version: Version, expressions: str) -> list[tuple[Any, ...]]:
        """Evaluate expressions on each stored row, aliased `exported`, in order. Any thread may call this."""
        with self.worker({}, []) as connection:
            sql = f"select {expressions} from ({version_sql(version, self.store)}) as exported"
            return connection.duckdb.execute(sql).fetchall()

    def copy_in_passing(
        self, query: Query, output: Output, folder: Path, most_files: int, aside: str
    ) -> list[tuple[Path, int]] | None:
        """Stream a query into a JSONL file for each part. Return None if it has no parts, or too many."""
        from etl.engines.write_plan import plan_writing

        planned = plan_writing(query, output, self.udfs)
        if planned.keys or not planned.tasks or len(planned.tasks) > most_files:
            return None
        with self._writer(planned, output) as writer:
            return writer.copy(folder, aside)

    def count_by_parts(self, query: Query) -> int | None:
        # The UDFs of one query would all wait for this process's lock.
        if query.udfs and query.stored_bytes >= _LEAST_STORED_BYTES:
            from etl.engines.write_plan import plan_writing

            output = Output("", [], NoProgress(), None)
            if (planned := plan_writing(query, output, self.udfs)).tasks:
                with self._writer(planned, output) as writer:
                    return writer.count()
        return None

    def write(self, planned: WritePlan, output: Output) -> Written:
        with self._writer(planned, output) as writer:
            return writer.write()

    def spread(self, function: Callable[[Any, Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        return self.map(partial(function, self), items)
