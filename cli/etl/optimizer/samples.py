"""Run a query on a few of its rows, and on more while that costs little."""

import time
from dataclasses import replace
from random import Random
from typing import NamedTuple

import pyarrow as pa
from sqlglot import exp

from etl.compiler.parser import named_tables, to_sql
from etl.compiler.queries import Query
from etl.engines.connection import scan_sql, storable
from etl.engines.duckdb_engine import DuckDBEngine
from etl.engines.udfs.meters import Usage
from etl.formats.arrays import integers
from etl.optimizer.costs import CostHistory
from etl.store.records import Version

# A table with fewer rows is not worth measuring.
LEAST_ROWS = 50
# The first row pays for what a UDF loads, and is not counted.
_SLICES = (4, 16, 64, 256, 1024)
_PARTS = 3
_SAMPLE = "sample rows"
# A sample may be a twentieth of the rows. Once it takes this long, a two-hundredth; and then it stops.
_BRIEF_SECONDS, _LONG_SECONDS = 0.03, 0.5


class Sampled(NamedTuple):
    results: pa.Table
    # The rest is measured on the last and largest slice, in which a call's overhead counts least.
    stored_rows: int
    result_rows: int
    result_bytes: int
    seconds: float
    usages: dict[str, Usage]


def largest_table(query: Query, within: exp.Expr | None = None) -> Version | None:
    names = {table.name for table in named_tables(within or query.tree)}
    versions = [version for name, version in query.tables.items() if name in names]
    return max(versions, key=lambda version: (version.stored_bytes, version.relation), default=None)


class Sampler:
    def __init__(self, engine: DuckDBEngine, history: CostHistory) -> None:
        self._engine = engine
        self._history = history
        self._pools: dict[str, pa.Table] = {}

    def run(self, query: Query, source: Version) -> Sampled | None:
        """Run a query on a sample of `source` and one part of each other table. Its errors are raised."""
        if (total := source.rows or 0) < LEAST_ROWS or not source.parts:
            return None
        tree, tables = query.tree.copy(), {}
        for table in named_tables(tree):
            version = query.tables[table.name]
            name = _SAMPLE if version.id == source.id else f"start of {table.name}"
            if name != _SAMPLE:
                tables[name] = replace(version, parts=[part for part in version.parts if part.rows][:1])
            table.set("this", exp.to_identifier(name, quoted=True))
        sql, pool, meters = to_sql(tree), self._pool(source), self._engine.registry.meters
        self._history.note_usages(meters.take())
        with self._engine.worker(tables, query.udfs) as connection, meters.apart():

            def timed(start: int, count: int) -> tuple[pa.Table, float]:
                meters.take()
                connection.define_rows(_SAMPLE, pool.slice(start, count), source.columns)
                started = time.perf_counter()
                return connection.duckdb.sql(sql).to_arrow_table(), time.perf_counter() - started

            results, spent, fed = [timed(0, 1)[0]], 0.0, 1
            _, overhead = timed(0, 0)
            for count in _SLICES:
                rows, seconds = timed(fed, count := min(count, len(pool) - fed))
                results.append(rows)
                usages = meters.take()
                spent, fed = spent + seconds - overhead, fed + count
                reached = max([sum(map(len, results)), *(one.rows for one in usages.values())])
                most = total / (20 if spent < _BRIEF_SECONDS else 200)
                if fed == len(pool) or 4 * reached > most or spent > _LONG_SECONDS:
                    break
        # A pause while the overhead was timed must not hide what the UDFs took.
        seconds = max(seconds - overhead, sum(usage.seconds for usage in usages.values()))
        self._history.note_usages(usages)
        return Sampled(pa.concat_tables(results), count, len(rows), rows.nbytes, seconds, usages)

    def _pool(self, source: Version) -> pa.Table:
        """Return shuffled rows to sample from, taken from parts spread over the whole version."""
        if source.content_id not in self._pools:
            parts = [part for part in source.parts if part.rows]
            parts = parts[:: -(-len(parts) // _PARTS)]
            wanted = range(2 * sum(_SLICES) // len(parts))
            with self._engine.worker({}, []) as connection:
                paths = self._engine.store.paths(source.relation, parts)
                scans = (storable(scan_sql(source.columns, [path], wanted), source.columns) for path in paths)
                rows = pa.concat_tables([connection.duckdb.sql(scan).to_arrow_table() for scan in scans])
            order = Random(0).sample(range(len(rows)), min(len(rows), 1 + sum(_SLICES)))
            self._pools[source.content_id] = rows.take(integers(order))
        return self._pools[source.content_id]
