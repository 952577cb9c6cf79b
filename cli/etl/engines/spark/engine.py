"""Run resolved queries on Spark."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from etl.compiler.context import Rows
from etl.compiler.names import quoted
from etl.compiler.parser import called, parse_query
from etl.compiler.queries import Query
from etl.compiler.spark.binder import ROW_PLACE
from etl.compiler.spark.queries import Translation
from etl.compiler.spark.state import NotPortableError, is_sparks_own, listed, restored
from etl.engines.connection import SqlError
from etl.engines.duckdb_engine import DuckDBEngine
from etl.engines.engine import Engine, Output, WritePlan, Written
from etl.engines.spark.cluster import BROADCAST_BYTES, Cluster, to_spark
from etl.engines.spark.part_writer import Writer
from etl.engines.workers import Item, NoProgress, Result
from etl.engines.write_plan import plan_writing
from etl.project.settings import Settings
from etl.store.files import Place
from etl.store.parts import share_of_columns
from etl.store.records import Column

# DuckDB is through so many stored bytes before Spark has planned a job.
_DRIVER_BYTES = 64 << 20
# The share of some columns in a table is a guess, so the whole must not be much larger.
_MOST_TABLE_RATIO = 32
# UDFs are slower than plain SQL, so the driver runs them only on this many times less input.
_UDF_SLOWDOWN = 16


class SparkEngine(Engine):
    name = "spark"
    row_position = f"{quoted(ROW_PLACE)}()"

    def __init__(self, duckdb: DuckDBEngine, settings: Settings, announce: Callable[[str], None]) -> None:
        self.store, self.udfs, self.root, self.loader = duckdb.store, duckdb.udfs, duckdb.root, duckdb.loader
        self.duckdb = duckdb
        self._cluster = Cluster(duckdb, settings, announce)
        self._is_build_large = False

    def close(self) -> None:
        self._cluster.close()

    def spread(self, function: Callable[[Any, Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        return self._cluster.spread(function, items)

    def describe(self, query: Query) -> list[Column]:
        return self.duckdb.describe(query)

    def fetch(self, query: Query, around: str = "{}") -> Rows:
        if self._suits_the_driver(query, around, is_model=False):
            return self.duckdb.fetch(query, around.replace(self.row_position, self.duckdb.row_position))
        with self._collected(query, around) as relation:
            return relation.columns, relation.fetchall()

    def arrow(self, query: Query, around: str = "{}") -> Any:
        if self._spends(query):
            return self.duckdb.arrow(query, around.replace(self.row_position, self.duckdb.row_position))
        with self._collected(query, around) as relation:
            return relation.to_arrow_table()

    def write(self, planned: WritePlan, output: Output) -> Written:
        if self._suits_the_driver(planned.query):
            return self.duckdb.write(planned, output)
        return Writer(self._cluster, output).write(planned)

    def count_by_parts(self, query: Query) -> int | None:
        if not query.udfs or self._suits_the_driver(query, is_model=False):
            return None
        output = Output("", [], NoProgress(), None)
        return Writer(self._cluster, output).count(plan_writing(query, output, self.udfs))

    def _suits_the_driver(self, query: Query, around: str = "{}", is_model: bool = True) -> bool:
        """Tell whether the driver should run a query, because it is quick and has little input.

        The models of a small build stay on Spark, since its purpose is to try the cluster.
        """
        if self._spends(query):
            return True
        stored = query.stored_bytes
        self._is_build_large = self._is_build_large or max(stored, self._largest_source()) >= _DRIVER_BYTES
        if (is_model and not self._is_build_large) or stored > _MOST_TABLE_RATIO * _DRIVER_BYTES:
            return False
        whole = self._within(query, around)
        if any(map(is_sparks_own, whole.tree.walk())):
            return False
        if whole.udfs:
            definitions = self.duckdb.registry.definitions(*whole.udfs)
            are_quick = all(one.tree.is_library and not one.gpu for one in definitions)
            return self._is_build_large and are_quick and _UDF_SLOWDOWN * stored < _DRIVER_BYTES
        with suppress(NotPortableError):  # Spark's own attempt will say so
            return stored < _DRIVER_BYTES or self._bytes_read(to_spark(self.duckdb, whole)) < _DRIVER_BYTES
        return False

    def _largest_source(self) -> int:
        sources = (self.store.published(name) for name in list(self.store.manifest.published) if "." in name)
        return max((one.stored_bytes for one in sources if one), default=0)

    def _spends(self, query: Query) -> bool:
        """Tell whether a query calls a paid UDF. Those run on the driver, so that one limit covers them."""
        paid = [one.name for one in self.duckdb.registry.definitions(*query.udfs) if one.cost]
        if paid and any(map(is_sparks_own, query.tree.walk())):
            cause = f"`{paid[0]}` is called on the driver alone, which cannot run Spark's own functions"
            raise SqlError(cause, fix="move them into a model before or after this one")
        return bool(paid)

    def _within(self, query: Query, around: str) -> Query:
        if around == "{}":
            return query
        tree = parse_query(around.replace("{}", query.sql, 1), self.udfs.functions)
        return replace(query, tree=tree, udfs=called(tree, self.udfs.functions))

    def _bytes_read(self, translation: Translation) -> float:
        """Estimate the bytes that a query reads, from its columns' share of each table's largest part."""
        total, needed = 0.0, translation.state.needed
        for scan in translation.state.scans:
            version = scan.version
            names = {
                column.name
                for one, column in zip(scan.fields, version.columns, strict=True)
                if one.id in needed
            }
            if version.stored_bytes < BROADCAST_BYTES:
                total += version.stored_bytes
            else:
                path = self.store.part_path(
                    version.relation, max(version.parts, key=lambda part: part.bytes).key
                )
                total += version.stored_bytes * share_of_columns(path, names)
        return total

    def unseen(self, places: Sequence[Place]) -> set[Place]:
        paths = [place for place in places if isinstance(place, Path)]
        if not paths or self._cluster.session.context.master.partition("[")[0] == "local":
            return set()
        return set().union(*self.spread(_missing, [paths] * self._cluster.session.slots))

    @contextmanager
    def _collected(self, query: Query, around: str) -> Iterator[Any]:
        """Collect a query's rows in DuckDB's types and order. Callers ask only for a bounded number."""
        sql, query = around.replace("{}", query.sql, 1), self._within(query, around)
        names = []
        if not any(map(is_sparks_own, query.tree.walk())):
            with self.duckdb.whole(query.tables, query.udfs) as connection:
                names = connection.duckdb.sql(
                    sql.replace(self.row_position, self.duckdb.row_position)
                ).columns
        try:
            frame = self._cluster.frame(query)
        except NotPortableError as error:
            raise SqlError(error.cause, fix=error.fix) from error
        table, relation = self._cluster.session.result(frame.rows.toArrow), frame.translation.relation
        names = names or [field.name for field in relation.fields]
        columns = (
            f"{restored(one)} as {quoted(name)}" for one, name in zip(relation.fields, names, strict=True)
        )
        order = f"order by {listed(relation.order)}" if relation.order else ""
        with self.duckdb.worker({}, []) as connection:
            yield connection.over_batch(table, f"select {listed(columns)} from batch {order}")


def _missing(engine: DuckDBEngine, paths: list[Path]) -> set[Place]:
    return {path for path in paths if not os.path.exists(path)}
