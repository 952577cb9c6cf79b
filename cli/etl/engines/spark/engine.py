"""Run resolved queries on Spark."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa

from etl.compiler.context import Rows
from etl.compiler.names import quoted
from etl.compiler.parser import called, parse_query
from etl.compiler.queries import Query
from etl.compiler.spark.binder import ROW_PLACE
from etl.compiler.spark.queries import Translation, translate
from etl.compiler.spark.state import Call, NotPortableError, Scan, is_sparks_own, listed, restored
from etl.compiler.spark.types import carrier, spark_type
from etl.compiler.stream_plans import PART_TABLE
from etl.engines.connection import SqlError
from etl.engines.duckdb_engine import DuckDBEngine
from etl.engines.engine import Engine, Item, Output, Result, Written
from etl.engines.spark import executor
from etl.engines.spark.session import Session
from etl.engines.write_plan import WritePlan
from etl.errors import EtlError
from etl.project.python.udf_index import Definition
from etl.project.settings import Settings
from etl.store.files import Place
from etl.store.parts import share_of_columns
from etl.store.records import Column, Part

_PARTS_PER_TASK = 8
# Stored bytes, which are about a third of the text's.
_SHUFFLED_PER_TASK = 16 << 20
_BROADCAST_BYTES = 1 << 20
# DuckDB is through so many stored bytes before Spark has planned a job.
_DRIVER_BYTES = 64 << 20
# The share of some columns in a table is a guess, so the whole must not be much larger.
_MOST_TABLE_RATIO = 32
_MAX_TASKS = 100_000
_PARTITIONS = "spark.sql.shuffle.partitions"


@dataclass
class Frame:
    """A translated query, as one of Spark's data frames."""

    rows: Any
    translation: Translation
    partitions: int


def to_spark(duckdb: DuckDBEngine, query: Query) -> Translation:
    """It needs no Spark: DuckDB gives the types."""

    def ask(sql: str, fetch: bool) -> Any:
        with duckdb.whole({}, query.udfs) as connection:
            relation = connection.duckdb.sql(sql)
            return relation.fetchall()[0] if fetch else relation.types

    return translate(query, ask)


class SparkEngine(Engine):
    name = "spark"
    row_position = f"{quoted(ROW_PLACE)}()"

    def __init__(self, duckdb: DuckDBEngine, settings: Settings, announce: Callable[[str], None]) -> None:
        super().__init__(duckdb.store, duckdb.udfs, duckdb.root, duckdb.loader)
        self.duckdb = duckdb
        self._settings = settings
        self._announce = announce
        self._session: Session | EtlError | None = None
        self._is_build_large = False

    @property
    def session(self) -> Session:
        """It starts on first use, and is not tried twice."""
        if self._session is None:
            self._announce("Starting Spark")
            try:
                self._session = Session(self._settings, self.store)
            except EtlError as error:
                self._session = error
        if isinstance(self._session, EtlError):
            raise EtlError(f"Spark did not start. {self._session.cause}", fix=self._session.fix)
        return self._session

    def close(self) -> None:
        if isinstance(self._session, Session):
            self._session.close()

    def describe(self, query: Query) -> list[Column]:
        return self.duckdb.describe(query)

    def fetch(self, query: Query, around: str = "{}") -> Rows:
        if self._suits_the_driver(query, around):
            return self.duckdb.fetch(query, around.replace(self.row_position, self.duckdb.row_position))
        with self._collected(query, around) as relation:
            return relation.columns, relation.fetchall()

    def arrow(self, query: Query, around: str = "{}") -> Any:
        if self._spends(query):
            return self.duckdb.arrow(query, around.replace(self.row_position, self.duckdb.row_position))
        with self._collected(query, around) as relation:
            return relation.to_arrow_table()

    def write(self, planned: WritePlan, output: Output) -> Written:
        from etl.engines.spark.part_writer import Writer

        if self._suits_the_driver(planned.query):
            return self.duckdb.write(planned, output)
        return Writer(self, output).write(planned)

    def _suits_the_driver(self, query: Query, around: str = "{}") -> bool:
        """Plain SQL on little input. A small build stays on Spark, since it is there to try the cluster."""
        if self._spends(query):
            return True
        stored = query.stored_bytes
        is_small = stored < _DRIVER_BYTES
        self._is_build_large |= not is_small
        if not self._is_build_large or query.udfs or stored > _MOST_TABLE_RATIO * _DRIVER_BYTES:
            return False
        whole = self._within(query, around)
        if whole.udfs or any(map(is_sparks_own, whole.tree.walk())):
            return False
        with suppress(NotPortableError):  # Spark's own attempt will say so
            return is_small or self._bytes_read(to_spark(self.duckdb, whole)) < _DRIVER_BYTES
        return False

    def _spends(self, query: Query) -> bool:
        """Such calls stay in one process, where a limit on them holds for the whole build."""
        paid = [one.name for one in self._definitions(query.udfs) if one.cost]
        if paid and any(map(is_sparks_own, query.tree.walk())):
            cause = f"`{paid[0]}` is called on the driver alone, which cannot run Spark's own functions"
            raise SqlError(cause, fix="move them into a model before or after this one")
        return bool(paid)

    def _definitions(self, udfs: Sequence[str]) -> list[Definition]:
        return [one for name in udfs for one in self.duckdb.registry.definitions(name)]

    def resources_for(self, udfs: Sequence[str]) -> Any:
        """The resource profile of the tasks that call these UDFs, or None for Spark's default."""
        return self.session.with_a_gpu if any(one.gpu for one in self._definitions(udfs)) else None

    def _within(self, query: Query, around: str) -> Query:
        if around == "{}":
            return query
        tree = parse_query(around.replace("{}", query.sql, 1), self.udfs.functions)
        return replace(query, tree=tree, udfs=called(tree, self.udfs.functions))

    def _bytes_read(self, translation: Translation) -> float:
        """A guess, by the share that its columns have of each table's largest part."""
        total, needed = 0.0, translation.state.needed
        for scan in translation.state.scans:
            version = scan.version
            names = {
                column.name
                for one, column in zip(scan.fields, version.columns, strict=True)
                if one.id in needed
            }
            if version.stored_bytes < _BROADCAST_BYTES:
                total += version.stored_bytes
            else:
                path = self.store.part_path(
                    version.relation, max(version.parts, key=lambda part: part.bytes).key
                )
                total += version.stored_bytes * share_of_columns(path, names)
        return total

    def spread(
        self, function: Callable[[Any, Item], Result], items: Sequence[Item], resources: Any = None
    ) -> Iterator[Result]:
        if not items:
            return iter(())
        session = self.session
        tasks = session.context.parallelize(items, min(len(items), _MAX_TASKS))
        tasks = tasks.withResources(resources) if resources else tasks
        run = partial(executor.run_items, session.site, function)

        def job(reports: Any) -> int:
            tasks.foreachPartition(partial(run, reports))
            return len(items)

        return session.run(job)

    def unseen(self, places: Sequence[Place]) -> set[Place]:
        paths = [place for place in places if isinstance(place, Path)]
        if not paths or self.session.context.master.partition("[")[0] == "local":
            return set()
        return set().union(*self.spread(_missing, [paths] * self.session.slots))

    def frame(self, query: Query, streamed: Sequence[tuple[Part, int]] | None = None) -> Frame:
        """`streamed` are the parts that PART_TABLE stands for, each with the place of its first row."""
        translation = to_spark(self.duckdb, query)
        state, session = translation.state, self.session
        stored = sum(_bytes_shuffled(scan, state.needed) for scan in state.scans)
        partitions = min(math.ceil(stored / _SHUFFLED_PER_TASK) or 1, _MAX_TASKS)
        with session.explaining_errors():
            if _PARTITIONS not in self._settings.target.conf:
                session.spark.conf.set(_PARTITIONS, max(partitions, session.slots))
            for scan in state.scans:
                self._define_scan(scan, state.needed, streamed if scan.table == PART_TABLE else None)
            for call in state.calls:
                self._define_call(call)
            return Frame(session.spark.sql(translation.relation.sql), translation, partitions)

    @contextmanager
    def _collected(self, query: Query, around: str) -> Iterator[Any]:
        """The rows in DuckDB's types and order. Callers ask only for a bounded number."""
        sql, query = around.replace("{}", query.sql, 1), self._within(query, around)
        names = []
        if not any(map(is_sparks_own, query.tree.walk())):
            with self.duckdb.whole(query.tables, query.udfs) as connection:
                names = connection.duckdb.sql(
                    sql.replace(self.row_position, self.duckdb.row_position)
                ).columns
        try:
            frame = self.frame(query)
        except NotPortableError as error:
            raise SqlError(error.cause, fix=error.fix) from error
        table, relation = self.session.result(frame.rows.toArrow), frame.translation.relation
        names = names or [field.name for field in relation.fields]
        columns = (
            f"{restored(one)} as {quoted(name)}" for one, name in zip(relation.fields, names, strict=True)
        )
        order = f"order by {listed(relation.order)}" if relation.order else ""
        with self.duckdb.worker({}, []) as connection:
            yield connection.over_batch(table, f"select {listed(columns)} from batch {order}")

    def _define_scan(self, scan: Scan, needed: set[str], parts: Sequence[tuple[Part, int]] | None) -> None:
        """Python reads the parts, so Spark needs no connector for S3, and the rows keep their places."""
        session, version = self.session, scan.version
        is_small = parts is None and version.stored_bytes < _BROADCAST_BYTES
        if parts is None:
            starts = accumulate((part.rows for part in version.parts), initial=0)
            parts = list(zip(version.parts, starts, strict=False))
        parts = [(part, start) for part, start in parts if part.rows]
        read = [
            (one, column)
            for one, column in zip(scan.fields, version.columns, strict=True)
            if one.id in needed
        ]
        carried = listed(f"cast({quoted(column.name)} as {carrier(one.type)})" for one, column in read)
        size = len(parts) if is_small else min(_PARTS_PER_TASK, math.ceil(len(parts) / (2 * session.slots)))
        readings = [
            executor.Reading(
                version.relation, [column for _, column in read], carried, list(parts[at : at + size])
            )
            for at in range(0, len(parts), size or 1)
        ]
        rows, present = session.spark.range(0, len(readings), 1, len(readings) or 1), []
        if readings:
            present = [*(one for one, _ in read), scan.place]
            schema, arrow_schema = self._schemas({one.id: spark_type(one.type) for one in present})
            shared = session.context.broadcast(readings)
            rows = rows.mapInArrow(partial(executor.read_parts, session.site, shared, arrow_schema), schema)
        rows = rows.selectExpr(
            *(
                one.id if one in present else f"cast(null as {spark_type(one.type)}) as {one.id}"
                for one in [*scan.fields, scan.place]
            )
        )
        (rows.hint("broadcast") if is_small else rows).createOrReplaceTempView(scan.view)

    def _define_call(self, call: Call) -> None:
        from pyspark.sql.functions import arrow_udf

        site = self.session.site
        schema, arrow_schema = self._schemas({"result": call.spark_type})
        kind = arrow_schema.types[0]

        def compute(*arrays: pa.Array) -> pa.Array:
            return executor.compute(site, call, kind, arrays)

        function = arrow_udf(compute, schema[0].dataType)
        self.session.spark.udf.register(
            call.name, function.asNondeterministic() if call.runs_once else function
        )

    def _schemas(self, types: Mapping[str, str]) -> tuple[Any, pa.Schema]:
        from pyspark.sql.pandas.types import to_arrow_schema
        from pyspark.sql.types import DataType

        schema = DataType.fromDDL(listed(f"{name} {type}" for name, type in types.items()))
        return schema, to_arrow_schema(schema)


def _bytes_shuffled(scan: Scan, needed: set[str]) -> float:
    """A high guess, since narrow columns take far more in Spark than in Parquet."""
    names = [one.name for one in scan.fields if one.id in needed]
    return scan.version.stored_bytes * (1 if "text" in names else len(names) / len(scan.fields))


def _missing(engine: DuckDBEngine, paths: list[Path]) -> set[Place]:
    return {path for path in paths if not os.path.exists(path)}
