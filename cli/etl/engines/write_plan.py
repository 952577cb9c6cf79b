"""How a query's rows become parts. Both engines follow it, and so store the same parts in the same order."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from etl._hashes import digest
from etl.compiler.fingerprints import udf_fingerprints
from etl.compiler.queries import Query
from etl.compiler.row_order import may_lose_order
from etl.compiler.stream_plans import (
    TIE_BREAK,
    SortKey,
    scrambles_order,
    split_into_streams,
    take_order,
    with_row_hash,
)
from etl.engines.engine import Output, Task, WritePlan
from etl.formats.limits import PART_BYTES
from etl.formats.parts import cut_by_number, row_sizes
from etl.project.python.udf_index import UdfIndex
from etl.store.records import KEPT, ORIGINS, Part, Version

# Twice the usual size, so that a part which grows a little stays one part.
PIECE_BYTES = 2 * PART_BYTES
# A whole result is cut into buckets of this size, and each bucket by itself into parts.
BUCKET_BYTES = 4 * PART_BYTES


def plan_writing(query: Query, output: Output, udfs: UdfIndex) -> WritePlan:
    query, keys = take_order(query, output.columns)
    streams = split_into_streams(query)
    if streams is None:
        if scrambles_order(query):
            narrow = [
                SortKey(name)
                for name, kind in output.columns
                if name not in ("text", "meta") and not kind.endswith(("]", "BLOB"))
            ]
            return WritePlan(with_row_hash(query), None, [*(keys or narrow), SortKey(TIE_BREAK)])
        return WritePlan(query, None, keys)
    code = udf_fingerprints(udfs, query.udfs)
    tasks = [
        Task(
            stream,
            part,
            digest(stream.placed_sql or stream.sql, stream.driver.columns, code, output.salt, part.key),
        )
        for stream in streams
        for part in stream.driver.parts
        if part.rows
    ]
    return WritePlan(query, tasks, keys, True, query.artifact_bytes)


def with_query(planned: WritePlan, faster: Query, is_rearranged: bool) -> WritePlan | None:
    """Swap a faster, equivalent query into the plan. Return None if its parts or their keys would differ."""
    if planned.tasks is None:
        return planned._replace(query=faster)
    streams = split_into_streams(faster) or []
    both = ((planned.query, [task.stream for task in planned.tasks]), (faster, streams))
    # Without places, the order is that of the joins' hash tables, and so depends on the query's form.
    is_by_chance = any(
        may_lose_order(query.tree) and not all(stream.placed_sql for stream in its) for query, its in both
    )
    if not streams or (is_rearranged and is_by_chance):
        return None
    found = [(stream, *pair) for stream in streams for pair in _with_origins(stream.driver)]
    if [origin for _, _, origin in found] != [task.part.key for task in planned.tasks]:
        return None
    pairs = zip(planned.tasks, found, strict=True)
    return planned._replace(
        query=faster, tasks=[Task(stream, part, task.key) for task, (stream, part, _) in pairs]
    )


def _with_origins(driver: Version) -> list[tuple[Part, str]]:
    """Pair each part with the key of the stored part that its rows come from."""
    if driver.materialized == KEPT:
        return list(zip(driver.parts, driver.facts[ORIGINS], strict=True))
    return [(part, part.key) for part in driver.parts if part.rows]


def in_buckets(batches: Iterable[pa.RecordBatch], before: int = 0) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Cut the rows into numbered buckets, by the count of the bytes that precede each row."""
    for batch in batches:
        sizes = row_sizes(batch)
        numbers = (np.cumsum(sizes) - sizes + before) // BUCKET_BYTES
        before += int(sizes.sum())
        yield from cut_by_number(batch, numbers)
