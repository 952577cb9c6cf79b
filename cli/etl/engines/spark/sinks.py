"""The executors' side of writing parts."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from etl.engines.connections import Connections
from etl.engines.engine import Output, Task
from etl.engines.part_queries import PartQueries
from etl.engines.spark.executor import Site, working_at
from etl.engines.write_plan import PIECE_BYTES, in_buckets
from etl.errors import EtlError
from etl.formats.parts import cut_by_bytes, cut_by_number, row_sizes
from etl.store.compression import Compression
from etl.store.files import Place, replacing
from etl.store.parts import store_table, store_tables
from etl.store.records import Part

# A streamed row's place is its task's number, and then this many bits for its own.
ROW_BITS = 32

Batches = Iterable[pa.RecordBatch]
Restore = Callable[[pa.RecordBatch], Batches]


class Sink(NamedTuple):
    folder: Place
    staging: Place
    # From Spark's rows, as the table `batch`, to the model's columns.
    sql: str
    compression: Compression


class Staged(NamedTuple):
    order: tuple[int, int]
    name: str
    rows: int
    bytes: int


def consume(
    site: Site, sink: Sink, function: Callable[..., Iterable[Any]], reports: Any, batches: Batches
) -> Iterator[pa.RecordBatch]:
    with working_at(site) as engine, engine.worker({}, []) as connection:

        def restore(batch: pa.RecordBatch) -> Batches:
            return connection.over_batch(pa.table(batch), sink.sql).to_arrow_table().to_batches()

        reports.add(made := list(function(sink, restore, batches)))
    yield pa.record_batch({"reports": [len(made)]})


def write_tasks(
    keys: Any, sink: Sink, restore: Restore, batches: Batches
) -> Iterator[tuple[str, list[Part]]]:
    """Store each task's parts. A killed attempt may leave a short part, but Spark drops its report."""

    def runs() -> Iterator[tuple[int, pa.RecordBatch]]:
        last = -1
        for batch in batches:
            numbers = batch["place"].to_numpy() >> ROW_BITS
            if np.any(np.diff(numbers, prepend=last) < 0):
                raise EtlError("Spark gave a part's rows out of order", fix="report it")
            for last, rows in cut_by_number(batch, numbers):
                yield last, rows

    for number, own in groupby(runs(), key=lambda run: run[0]):
        tables = cut_by_bytes((one for _, batch in own for one in restore(batch)), PIECE_BYTES)
        yield keys.value[number], store_tables(sink.folder, tables, sink.compression)


def write_in_place(
    output: Output, udfs: list[str], engine: Connections, task: Task
) -> tuple[str, list[Part]]:
    return task.key, PartQueries([task], output.columns, udfs).store(output.relation, engine, 0)


def count_in_place(udfs: list[str], engine: Connections, task: Task) -> int:
    return PartQueries([task], [], udfs).count(engine, 0)


def stage(sink: Sink, restore: Restore, batches: Batches) -> Iterator[Staged]:
    from pyspark import TaskContext

    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    for number, table in enumerate(cut_by_bytes(one for batch in batches for one in restore(batch))):
        name = f"{uuid.uuid4().hex}.arrow"
        with (
            replacing(sink.staging / name) as path,
            pa.ipc.new_stream(str(path), table.schema, options=options) as file,
        ):
            file.write_table(table)
        size = sum(int(row_sizes(batch).sum()) for batch in table.to_batches())
        yield Staged((TaskContext.get().partitionId(), number), name, table.num_rows, size)


def assemble(
    sink: Sink, engine: Connections, bucket: tuple[int, list[tuple[Staged, int]]]
) -> tuple[int, list[Part]]:
    wanted, pieces = bucket
    batches = (
        one for piece, _ in pieces for one in pa.ipc.open_stream((sink.staging / piece.name).read_bytes())
    )
    own = (batch for number, batch in in_buckets(batches, pieces[0][1]) if number == wanted)
    return wanted, [store_table(sink.folder, table, sink.compression) for table in cut_by_bytes(own)]
