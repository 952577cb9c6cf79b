"""Turn queries into Spark's data frames, and run functions on its executors."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any

import pyarrow as pa

from etl.compiler.names import quoted
from etl.compiler.queries import Query
from etl.compiler.spark.queries import Translation, translate
from etl.compiler.spark.state import Call, Scan, listed
from etl.compiler.spark.types import carrier, spark_type
from etl.compiler.stream_plans import PART_TABLE
from etl.engines.duckdb_engine import DuckDBEngine
from etl.engines.spark import executor
from etl.engines.spark.session import Session
from etl.engines.workers import Item, Result
from etl.errors import EtlError
from etl.project.settings import Settings
from etl.store.records import Part

_PARTS_PER_TASK = 8
# Stored bytes, which are about a third of the text's.
_SHUFFLED_PER_TASK = 16 << 20
BROADCAST_BYTES = 1 << 20
_MAX_TASKS = 100_000
_PARTITIONS = "spark.sql.shuffle.partitions"


@dataclass
class Frame:
    """A translated query, as one of Spark's data frames."""

    rows: Any
    translation: Translation
    partitions: int


def to_spark(duckdb: DuckDBEngine, query: Query) -> Translation:
    """Translate a query to Spark SQL. This needs no Spark, since DuckDB supplies the types."""
    return translate(query, partial(_ask, duckdb, tuple(query.udfs)))


# Each query over a view asks about the same constants again.
@lru_cache(maxsize=8192)
def _ask(duckdb: DuckDBEngine, udfs: tuple[str, ...], sql: str, fetch: bool) -> Any:
    with duckdb.whole({}, udfs) as connection:
        relation = connection.duckdb.sql(sql)
        return relation.fetchall()[0] if fetch else relation.types


class Cluster:
    def __init__(self, duckdb: DuckDBEngine, settings: Settings, announce: Callable[[str], None]) -> None:
        self.duckdb = duckdb
        self.store = duckdb.store
        self._settings = settings
        self._announce = announce
        self._session: Session | EtlError | None = None

    @property
    def session(self) -> Session:
        """Start Spark on first use. A start that failed is not tried again."""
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

    def frame(self, query: Query, streamed: Sequence[tuple[Part, int]] | None = None) -> Frame:
        """`streamed` has the parts that PART_TABLE stands for, each with the position of its first row."""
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

    def _define_scan(self, scan: Scan, needed: set[str], parts: Sequence[tuple[Part, int]] | None) -> None:
        """Define a view whose parts Python reads, so rows keep their order and S3 needs no connector."""
        session, version = self.session, scan.version
        is_small = parts is None and version.stored_bytes < BROADCAST_BYTES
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

    def resources_for(self, udfs: Sequence[str]) -> Any:
        """Return the resources for tasks that call these UDFs, or None for Spark's default."""
        return (
            self.session.with_a_gpu
            if any(one.gpu for one in self.duckdb.registry.definitions(*udfs))
            else None
        )


def _bytes_shuffled(scan: Scan, needed: set[str]) -> float:
    """Estimate a scan's bytes generously, since narrow columns take far more in Spark than in Parquet."""
    names = [one.name for one in scan.fields if one.id in needed]
    return scan.version.stored_bytes * (1 if "text" in names else len(names) / len(scan.fields))
