"""Write a query's result into the store as parts, on DuckDB."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from etl._hashes import digest
from etl.compiler.fingerprints import udf_fingerprints
from etl.compiler.names import quoted
from etl.compiler.queries import STORED_SCHEMA, Query
from etl.compiler.stream_plans import PART_TABLE, TIE_BREAK, SortKey, Stream
from etl.engines.connections import Connections
from etl.engines.disk_sort import Run, Sorter, bucket_count, read_bucket
from etl.engines.engine import Output, Task, WritePlan, Written
from etl.engines.lookup_slices import Slicer
from etl.engines.part_queries import PartQueries, batches_of
from etl.engines.part_workers import PartWorkers
from etl.engines.udfs.part_memory import recall_of
from etl.engines.workers import Result
from etl.engines.write_plan import in_buckets
from etl.formats.parts import cut_by_bytes
from etl.store.files import remove
from etl.store.parts import store_table, unpacked_bytes
from etl.store.records import Part, Version
from etl.store.task_log import TaskLog

# About what the keys of a row would take in the store.
_KEY_BYTES = 32


class Writer:
    def __init__(self, engine: Connections, workers: PartWorkers, planned: WritePlan, output: Output) -> None:
        self._workers = workers
        self._engine = engine
        self._planned = planned
        self._output = output
        self._relation = output.relation
        self._progress = output.progress
        self._input_bytes: list[int] = []
        self._scratch = engine.store.spill.new_path()

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, *_: object) -> None:
        remove(self._scratch)
        if self._engine.memory_limit:
            self._workers.close()
            self._engine.release_memory()

    def write(self) -> Written:
        _, tasks, keys, *_ = self._planned
        if tasks is None and keys:
            return self._sorted_whole()
        if tasks is None:
            return Written(self._each_table(lambda _, table: _stored(self._engine, self._relation, table)))
        with TaskLog(self._engine.store, self._relation).opened() as log:
            if keys and not (self._planned.query.udfs and len(tasks) > 1):
                return self._sorted(tasks, log)
            stale = {task.key: task for task in tasks if task.key not in log.finished}
            queries = self._prepared(list(stale.values()))
            self._each_part(queries, partial(queries.store, self._relation), log.add)
            written = Written.of(tasks, log.finished, stale)
            if not keys:
                return written
            # The UDFs' results are stored before the sort, so that an interruption does not lose them.
            earlier = [part for task in tasks if task.key not in stale for part in log.finished[task.key]]
            self._engine.store.verify_parts(self._relation, earlier)
            return self._sorted(_reading(written.parts, self._output), log)

    def copy(self, folder: Path, aside: str) -> list[tuple[Path, int]]:
        """Write a JSONL file for each task, and return its path and its row count."""
        queries = self._prepared(self._planned.tasks or [])
        return self._each_part(queries, partial(queries.copy, folder, aside))

    def count(self) -> int:
        queries = self._prepared(self._planned.tasks or [])
        return sum(self._each_part(queries, queries.count))

    def _prepared(self, tasks: list[Task]) -> PartQueries:
        engine = self._engine
        paths = (engine.store.part_path(task.stream.driver.relation, task.part.key) for task in tasks)
        self._input_bytes = list(engine.map(unpacked_bytes, paths))
        self._progress.expect(sum(self._input_bytes))
        slices = Slicer(engine, self._scratch).slices(tasks)
        tasks = [
            replace(task, stream=task.stream.sliced) if task.stream.sliced and task.key in slices else task
            for task in tasks
        ]
        udfs, folder, recall = self._planned.query.udfs, engine.store.results_folder(self._relation), None
        if self._planned.remembers_calls and isinstance(folder, Path):
            recall = recall_of(engine.registry, udfs, self._output.salt, folder)
        return PartQueries(tasks, self._output.columns, udfs, slices, recall)

    def _each_part(
        self,
        queries: PartQueries,
        function: Callable[[Connections, int], Result],
        note: Callable[[str, Result], None] = lambda key, result: None,
    ) -> list[Result]:
        planned, workers = self._planned, self._workers
        is_offloaded = planned.may_offload and workers.pay_for(
            queries, self._input_bytes, planned.artifact_bytes
        )
        call = workers.caller(function) if is_offloaded else partial(function, self._engine)

        def run(number: int) -> Result:
            task = queries.tasks[number]
            note(task.key, result := call(number))
            self._progress.advance(task.part.rows, self._input_bytes[number])
            return result

        return list(self._engine.map(run, range(len(queries.tasks))))

    def _each_table(self, function: Callable[[int, pa.Table], Result]) -> list[Result]:
        """Run the whole query, and hand each table of its result to `function` on another thread."""
        query = self._planned.query
        self._workers.make_room(query.stored_bytes)
        with closing(self._run_whole(query)) as tables:
            return list(self._engine.map(lambda one: function(*one), enumerate(tables), ahead=1))

    def _sorted(self, tasks: list[Task], log: TaskLog) -> Written:
        keys = self._planned.keys
        # The place then breaks ties, which spares each part a sort of its own.
        is_placed = bool(tasks) and all(task.stream.placed_sql for task in tasks)
        sorter = Sorter(self._scratch / "sort", [*keys, SortKey(TIE_BREAK)] if is_placed else keys)
        queries = self._prepared(tasks)
        added = self._each_part(queries, partial(queries.add_to_sort, sorter, is_placed))
        runs = [run for own in added for run in own]
        # The runs are in the key, since a sort key such as random() would put other rows into a bucket.
        return self._in_order(sorter, runs, log, digest([task.key for task in tasks], keys, runs))

    def _sorted_whole(self) -> Written:
        query, _, keys, *_ = self._planned
        sorter, hashes = Sorter(self._scratch / "sort", keys), list[int]()

        def add(number: int, table: pa.Table) -> Run:
            if TIE_BREAK in table.column_names:
                hashes.append(pc.sum(table[TIE_BREAK]).as_py())
            return sorter.add((0, number), table)

        runs = self._each_table(add)
        if bucket_count(runs) <= 1:
            return self._in_order(sorter, runs, None, "")
        # Rows that carry their own hash arrive in any order, so the sum of those hashes identifies them.
        rows = [sum(run.rows for run in runs), sum(hashes) % (1 << 64)] if hashes else runs
        code, output = udf_fingerprints(self._engine.udfs, query.udfs), self._output
        with TaskLog(self._engine.store, self._relation).opened() as log:
            return self._in_order(
                sorter, runs, log, digest(query.sql, output.columns, code, output.salt, keys, rows)
            )

    def _in_order(self, sorter: Sorter, runs: list[Run], log: TaskLog | None, key: str) -> Written:
        """Store the sorted buckets, except those that an earlier build logged under the same `key`."""
        finished = log.finished if log else {}
        engine, buckets = self._engine, range(bucket_count(runs))
        found = {
            number: parts for number in buckets if (parts := finished.get(digest(key, number))) is not None
        }
        reused = sum(map(len, found.values()))
        if missing := [number for number in buckets if number not in found]:
            self._workers.make_room(_KEY_BYTES * sum(run.rows for run in runs))
            with engine.whole({}, []) as connection:
                piles = sorter.buckets(runs, missing, connection, engine.map)

            def finish(number: int) -> None:
                tables = cut_by_bytes(read_bucket(piles, number))
                found[number] = [_stored(engine, self._relation, table) for table in tables]
                if log:
                    log.add(digest(key, number), found[number])

            list(engine.map(finish, missing))
        return Written([part for number in buckets for part in found[number]], reused)

    def _run_whole(self, query: Query) -> Generator[pa.Table, None, None]:
        # DuckDB repeats a seeded `using sample` only on one thread.
        connect = self._engine.worker if query.tree.find(exp.TableSample) else self._engine.whole
        with connect(query.tables, query.udfs) as connection:
            batches = batches_of(connection, query.sql, self._output.columns)
            for _, bucket in groupby(in_buckets(batches), key=itemgetter(0)):
                for table in cut_by_bytes(batch for _, batch in bucket):
                    self._progress.advance(table.num_rows, 0)
                    yield table


def _reading(parts: list[Part], output: Output) -> list[Task]:
    """Return tasks that read back the parts which the output has already stored."""
    stored = Version(output.relation, "", "", "external", list(output.columns), None)
    stream = Stream(stored, f"select * from {STORED_SCHEMA}.{quoted(PART_TABLE)}", {}, None)
    return [Task(stream, part, part.key) for part in parts if part.rows]


def _stored(engine: Connections, relation: str, table: pa.Table) -> Part:
    return store_table(engine.store.parts_folder(relation), table, engine.store.compression)
