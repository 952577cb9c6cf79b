"""Write a query's result into the store as parts, on Spark."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import duckdb
from sqlglot import exp

from etl.compiler.names import quoted
from etl.compiler.parsing import parse_query
from etl.compiler.resolving import Query
from etl.compiler.spark.state import is_sparks_own, listed
from etl.compiler.spark.types import cast
from etl.compiler.streaming import PART_TABLE, SortKey
from etl.engines.connection import storable
from etl.engines.engine import Output, Written
from etl.engines.spark import sinks
from etl.engines.spark.engine import Frame, SparkEngine
from etl.engines.spark.sinks import ROW_BITS, Sink, Staged
from etl.engines.workers import NoProgress
from etl.engines.write_plan import BUCKET_BYTES, Task, WritePlan
from etl.store.files import move, remove
from etl.store.records import Part

# Fewer small requests are made sooner than a job starts.
_WORTH_A_JOB = 500


class Writer:
    def __init__(self, engine: SparkEngine, output: Output) -> None:
        self._engine = engine
        self._output = output
        self._progress = output.progress
        columns = listed(
            f"cast(column_{at} as {type}) as {quoted(name)}" for at, (name, type) in enumerate(output.columns)
        )
        self._sink = Sink(
            engine.store.parts_folder(output.relation),
            engine.store.staging / uuid.uuid4().hex,
            storable(f"select {columns} from batch", output.columns),
            engine.store.compression,
        )

    def write(self, planned: WritePlan) -> Written:
        query, tasks, keys = planned
        try:
            if keys or tasks is None:
                return Written(self._write_whole(_ordered(query, keys)))
            return self._write_tasks(tasks, query)
        finally:
            remove(self._sink.staging)

    def _write_tasks(self, tasks: list[Task], query: Query) -> Written:
        """One job makes all the parts that are not stored yet."""
        by_key = {task.key: task for task in tasks}
        stored = {key: parts for key, parts in self._for_each(sinks.find, list(by_key)) if parts}
        reused = sum(task.key in stored for task in tasks)
        if stale := [task for key, task in by_key.items() if key not in stored]:
            self._progress.expect(sum(task.part.bytes for task in stale))
            write = self._in_place if _only_feeds_python(query, stale) else self._through_spark
            for key in write(stale, query.udfs):
                self._progress.advance(by_key[key].part.rows, by_key[key].part.bytes)
            stored.update(self._for_each(sinks.find_or_leave_empty, [task.key for task in stale]))
        return Written([part for task in tasks for part in stored[task.key]], reused)

    def _in_place(self, tasks: list[Task], udfs: list[str]) -> Iterator[str]:
        def lean(task: Task) -> Task:
            return replace(task, stream=replace(task.stream, driver=replace(task.stream.driver, parts=[])))

        write = partial(sinks.write_in_place, replace(self._output, progress=NoProgress()), udfs)
        return self._engine.spread(write, list(map(lean, tasks)))

    def _through_spark(self, tasks: list[Task], udfs: list[str]) -> Iterator[str]:
        keys = self._engine.session.context.broadcast([task.key for task in tasks])
        for key, held in self._run(self._stream(tasks, udfs), partial(sinks.write_tasks, keys)):
            if held:
                move(held, self._sink.folder / f"{key}.parquet")
            yield key

    def _stream(self, tasks: list[Task], udfs: list[str]) -> Any:
        """The rows of each task together and in order, with their places in a last column."""
        by_stream = defaultdict(list)
        for number, task in enumerate(tasks):
            by_stream[id(task.stream)].append((task, number << ROW_BITS))
        results = []
        for numbered in by_stream.values():
            stream, parts = numbered[0][0].stream, [(task.part, place) for task, place in numbered]
            tables = {**stream.lookups, PART_TABLE: replace(stream.driver, parts=[part for part, _ in parts])}
            frame = self._engine.frame(Query(parse_query(stream.sql, udfs), tables, udfs), parts)
            rows, places = frame.rows, [key.field.id for key in frame.translation.relation.order]
            with self._engine.session.explaining_errors():
                if frame.translation.state.combines_tables:
                    task_number = rows[places[0]].bitwiseAND(-1 << ROW_BITS)
                    rows = rows.repartition(frame.partitions, task_number).sortWithinPartitions(*places)
                results.append(rows.selectExpr(*self._columns(frame), f"{places[0]} as place"))
        return reduce(lambda one, other: one.union(other), results)

    def _write_whole(self, query: Query) -> list[Part]:
        """Spark cuts its result where it likes. So that is staged, and then cut as DuckDB would cut it."""
        from pyspark import StorageLevel

        frame = self._engine.frame(query)
        rows, staged = frame.rows, []
        try:
            with self._engine.session.explaining_errors():
                order = [
                    getattr(rows[key.field.id], key.direction.replace(" ", "_"))()
                    for key in frame.translation.relation.order
                ]
                if order and frame.partitions == 1:
                    rows = rows.repartition(1).sortWithinPartitions(*order)
                elif order:
                    if frame.translation.state.calls:  # a sort reads its input twice
                        rows.persist(StorageLevel.DISK_ONLY)
                    rows = rows.orderBy(*order)
                rows = rows.selectExpr(*self._columns(frame))
            for piece in self._run(rows, sinks.stage):
                staged.append(piece)
                self._progress.advance(piece.rows, 0)
        finally:
            if frame.rows.is_cached:
                self._engine.session.result(frame.rows.unpersist)
        spread = self._engine.spread if len(staged) > 1 else self._engine.duckdb.spread
        buckets = dict(spread(partial(sinks.assemble, self._sink), _buckets(sorted(staged))))
        return [part for number in sorted(buckets) for part in buckets[number]]

    def _columns(self, frame: Frame) -> list[str]:
        fields = frame.translation.relation.fields
        return [
            f"{cast(field.id, duckdb.sqltype(column.type))} as column_{at}"
            for at, (field, column) in enumerate(zip(fields, self._output.columns, strict=False))
        ]

    def _run(self, rows: Any, function: Callable[..., Iterator[Any]]) -> Iterator[Any]:
        session = self._engine.session
        consume = partial(sinks.consume, session.site, self._sink, function)
        return session.run(
            lambda reports: rows.mapInArrow(partial(consume, reports), "nothing int").collect()
        )

    def _for_each(self, function: Callable[..., Any], keys: Sequence[str]) -> Iterator[Any]:
        engine = self._engine if len(keys) > _WORTH_A_JOB else self._engine.duckdb
        batches = [keys[start : start + 50] for start in range(0, len(keys), 50)]
        return (found for batch in engine.spread(partial(function, self._sink), batches) for found in batch)


def _only_feeds_python(query: Query, tasks: list[Task]) -> bool:
    """Spark would only carry rows between Python workers, which costs more than their work."""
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
    """Each bucket's number, and the pieces that reach into it, with the bytes before them."""
    buckets, before = defaultdict(list), 0
    for piece in staged:
        for number in range(before // BUCKET_BYTES, (before + piece.bytes - 1) // BUCKET_BYTES + 1):
            buckets[number].append((piece, before))
        before += piece.bytes
    return list(buckets.items())
