"""Write a query's result into the store as parts, on Spark."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import duckdb
from sqlglot import exp

from etl.compiler.names import quoted
from etl.compiler.parser import parse_query
from etl.compiler.queries import Query
from etl.compiler.spark.state import is_sparks_own, listed
from etl.compiler.spark.types import cast
from etl.compiler.stream_plans import PART_TABLE, SortKey
from etl.engines.connection import storable
from etl.engines.engine import Output, Task, WritePlan, Written
from etl.engines.spark import sinks
from etl.engines.spark.cluster import Cluster, Frame
from etl.engines.spark.sinks import ROW_BITS, Sink, Staged
from etl.engines.workers import NoProgress
from etl.engines.write_plan import BUCKET_BYTES
from etl.errors import EtlError
from etl.store.files import remove
from etl.store.parts import store_tables
from etl.store.records import Part
from etl.store.task_log import TaskLog


class Writer:
    def __init__(self, cluster: Cluster, output: Output) -> None:
        self._cluster = cluster
        self._output = output
        self._progress = output.progress
        self._resources = None
        columns = listed(
            f"cast(column_{at} as {type}) as {quoted(name)}" for at, (name, type) in enumerate(output.columns)
        )
        self._sink = Sink(
            cluster.store.parts_folder(output.relation),
            cluster.store.staging / uuid.uuid4().hex,
            storable(f"select {columns} from batch", output.columns),
            cluster.store.compression,
        )

    def write(self, planned: WritePlan) -> Written:
        query, tasks, keys, *_ = planned
        self._resources = self._cluster.resources_for(query.udfs)
        try:
            if keys or tasks is None:
                written = Written(self._write_whole(_ordered(query, keys)))
            else:
                written = self._write_tasks(tasks, query)
        finally:
            remove(self._sink.staging)
        if not self._cluster.store.holds(self._output.relation, written.parts):
            fix = "check that every machine sees the same store, and build again"
            raise EtlError("a part that a task has reported is missing", file=self._sink.folder, fix=fix)
        return written

    def count(self, planned: WritePlan) -> int | None:
        """Count a query's rows in the Python workers alone, or return None if it needs Spark SQL."""
        query, tasks, *_ = planned
        if not tasks or not _only_feeds_python(query, tasks):
            return None
        count, resources = partial(sinks.count_in_place, query.udfs), self._cluster.resources_for(query.udfs)
        return sum(self._cluster.spread(count, list(map(_lean, tasks)), resources))

    def _write_tasks(self, tasks: list[Task], query: Query) -> Written:
        """Write all the parts that are not stored yet, in one job."""
        store, relation = self._cluster.store, self._output.relation
        with TaskLog(store, relation).opened() as log:
            if stale := {task.key: task for task in tasks if task.key not in log.finished}:
                self._progress.expect(sum(task.part.bytes for task in stale.values()))
                own = list(stale.values())
                write = self._in_place if _only_feeds_python(query, own) else self._through_spark
                for key, parts in write(own, query.udfs):
                    log.add(key, parts)
                    self._progress.advance(stale[key].part.rows, stale[key].part.bytes)
            # Every report has arrived, so the others are the tasks that gave no rows.
            if silent := stale.keys() - log.finished.keys():
                empty = store_tables(self._sink.folder, [], self._sink.compression)
                for key in silent:
                    log.add(key, empty)
        return Written.of(tasks, log.finished, stale)

    def _in_place(self, tasks: list[Task], udfs: list[str]) -> Iterator[tuple[str, list[Part]]]:
        write = partial(sinks.write_in_place, replace(self._output, progress=NoProgress()), udfs)
        return self._cluster.spread(write, list(map(_lean, tasks)), self._resources)

    def _through_spark(self, tasks: list[Task], udfs: list[str]) -> Iterator[tuple[str, list[Part]]]:
        keys = self._cluster.session.context.broadcast([task.key for task in tasks])
        return self._run(self._stream(tasks, udfs), partial(sinks.write_tasks, keys))

    def _stream(self, tasks: list[Task], udfs: list[str]) -> Any:
        """Return a data frame with each task's rows together and in order, and their positions."""
        by_stream = defaultdict(list)
        for number, task in enumerate(tasks):
            by_stream[id(task.stream)].append((task, number << ROW_BITS))
        results = []
        for numbered in by_stream.values():
            stream, parts = numbered[0][0].stream, [(task.part, place) for task, place in numbered]
            tables = {**stream.lookups, PART_TABLE: replace(stream.driver, parts=[part for part, _ in parts])}
            frame = self._cluster.frame(Query(parse_query(stream.sql, udfs), tables, udfs), parts)
            rows, places = frame.rows, [key.field.id for key in frame.translation.relation.order]
            with self._cluster.session.explaining_errors():
                if frame.translation.state.combines_tables:
                    rows = self._with_resources(rows)
                    task_number = rows[places[0]].bitwiseAND(-1 << ROW_BITS)
                    rows = rows.repartition(frame.partitions, task_number).sortWithinPartitions(*places)
                results.append(rows.selectExpr(*self._columns(frame), f"{places[0]} as place"))
        return reduce(lambda one, other: one.union(other), results)

    def _write_whole(self, query: Query) -> list[Part]:
        """Stage the result in the pieces that Spark gives, and then cut it into parts as DuckDB would."""
        from pyspark import StorageLevel

        frame = self._cluster.frame(query)
        rows, staged, kept = frame.rows, [], None
        try:
            with self._cluster.session.explaining_errors():
                rows = self._with_resources(rows) if frame.translation.relation.order else rows
                order = [
                    getattr(rows[key.field.id], key.direction.replace(" ", "_"))()
                    for key in frame.translation.relation.order
                ]
                if order and frame.partitions == 1:
                    rows = rows.repartition(1).sortWithinPartitions(*order)
                elif order:
                    if frame.translation.state.calls:  # a sort reads its input twice
                        kept = rows.persist(StorageLevel.DISK_ONLY)
                    rows = rows.orderBy(*order)
                rows = rows.selectExpr(*self._columns(frame))
            for piece in self._run(rows, sinks.stage):
                staged.append(piece)
                self._progress.advance(piece.rows, 0)
        finally:
            if kept is not None:
                self._cluster.session.result(kept.unpersist)
        spread = self._cluster.spread if len(staged) > 1 else self._cluster.duckdb.spread
        buckets = dict(spread(partial(sinks.assemble, self._sink), _buckets(sorted(staged))))
        return [part for number in sorted(buckets) for part in buckets[number]]

    def _with_resources(self, rows: Any) -> Any:
        """Request the GPUs before a shuffle, since the stage that ends there calls the UDFs."""
        if not self._resources:
            return rows
        return rows.mapInArrow(lambda batches: batches, rows.schema, profile=self._resources)

    def _columns(self, frame: Frame) -> list[str]:
        fields = frame.translation.relation.fields
        return [
            f"{cast(field.id, duckdb.sqltype(column.type))} as column_{at}"
            for at, (field, column) in enumerate(zip(fields, self._output.columns, strict=False))
        ]

    def _run(self, rows: Any, function: Callable[..., Iterator[Any]]) -> Iterator[Any]:
        session = self._cluster.session
        consume = partial(sinks.consume, session.site, self._sink, function)

        def job(reports: Any) -> int:
            counts = rows.mapInArrow(partial(consume, reports), "reports long", profile=self._resources)
            return sum(row[0] for row in counts.collect())

        return session.run(job)


def _lean(task: Task) -> Task:
    """Drop the list of all parts, which would be sent with each task."""
    return replace(task, stream=replace(task.stream, driver=replace(task.stream.driver, parts=[])))


def _only_feeds_python(query: Query, tasks: list[Task]) -> bool:
    """Tell whether Spark would only carry rows between Python workers, which costs more than their work."""
    has_lookups = any(version.parts for task in tasks for version in task.stream.lookups.values())
    return bool(query.udfs) and not has_lookups and not any(map(is_sparks_own, query.tree.walk()))


def _ordered(query: Query, keys: list[SortKey]) -> Query:
    order = [
        exp.Ordered(
            this=exp.column(key.column, quoted=True), desc=key.descending, nulls_first=key.nulls_first
        )
        for key in keys
    ]
    return (
        replace(query, tree=exp.select("*").from_(query.tree.subquery()).order_by(*order)) if keys else query
    )


def _buckets(staged: list[Staged]) -> list[tuple[int, list[tuple[Staged, int]]]]:
    """List each bucket's number with the pieces that overlap it, and the bytes before each piece."""
    buckets, before = defaultdict(list), 0
    for piece in staged:
        for number in range(before // BUCKET_BYTES, (before + piece.bytes - 1) // BUCKET_BYTES + 1):
            buckets[number].append((piece, before))
        before += piece.bytes
    return list(buckets.items())
