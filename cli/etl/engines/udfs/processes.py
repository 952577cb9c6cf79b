"""Run a UDF that holds the GIL in worker processes."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from etl.engines.pool import Pool
from etl.engines.udfs.calls import one_array
from etl.engines.udfs.meters import Meters, Usage
from etl.engines.udfs.types import Function
from etl.engines.udfs.variants import Variant, offloading_pays
from etl.errors import CrashError
from etl.project.python.udf_index import UdfIndex

# Less than this is mostly noise.
_TELLING = Usage(seconds=0.1, rows=3)
# So that a piece with long texts leaves no worker idle for long.
_PIECES_PER_WORKER = 4


class UdfWorkers:
    def __init__(self, size: int, udfs: UdfIndex, pool: Pool) -> None:
        """Each worker of the pool is set up with a function that finds a UDF by its name."""
        self._size = size
        self._udfs = udfs
        self._pool = pool
        self._threads = ThreadPoolExecutor(size)

    def call(self, variant: Variant, columns: list[pa.Array]) -> list[pa.Array]:
        """Each batch is shared among the workers, so that a model of one part uses them all."""
        rows = pa.record_batch(columns, names=list(map(str, range(len(columns)))))
        size, ask = math.ceil(len(rows) / (_PIECES_PER_WORKER * self._size)), self._pool.caller(_compute)
        pieces = (rows.slice(start, size) for start in range(0, len(rows), size))
        try:
            answers = self._threads.map(lambda piece: ask((variant.name, _packed(piece))), pieces)
            return [_unpacked(answer)[0] for answer in answers]
        except CrashError as crash:
            raise self._crash(variant, crash.cause) from None

    def interrupt(self) -> None:
        self._pool.interrupt()

    def close(self) -> None:
        self.interrupt()
        self._threads.shutdown()
        self._pool.close()

    def _crash(self, variant: Variant, ending: str) -> CrashError:
        first, names = self._udfs.functions[variant.udfs[0]], " and ".join(f"`{one}`" for one in variant.udfs)
        fix = "correct the function or leave the document out; if memory ran out, lower --threads"
        return CrashError(
            f"the process that ran {names} ended: {ending}", file=first.path, line=first.line, fix=fix
        )


class Offloading:
    """The UDF runs in this process until its measured cost shows that workers would be faster."""

    def __init__(self, function: Function, variant: Variant, workers: UdfWorkers) -> None:
        self.signature = function.signature
        self._function = function
        self._variant = variant
        self._workers = workers
        self._is_offloaded = variant.starts_offloaded
        self._meters = Meters()
        self._usage = Usage()

    def __call__(self, *chunked: pa.ChunkedArray) -> pa.Array:
        columns = list(map(one_array, chunked))
        results = [pa.nulls(0, self.signature.result.arrow_type)]
        while len(columns[0]) and not self._is_offloaded:
            count = self._usage.rows + 1
            first, columns = [one[:count] for one in columns], [one[count:] for one in columns]
            with self._meters.timing("here", first):
                results.append(self._function(*first))
            self._usage = usage = self._usage.plus(self._meters.take().get("here", Usage()))
            if usage.seconds >= _TELLING.seconds and usage.rows >= _TELLING.rows:
                self._is_offloaded |= offloading_pays(usage, self._variant.expected_rows)
        if len(columns[0]):
            results += self._workers.call(Variant(self._variant.udfs, self._variant.places), columns)
        return pa.concat_arrays(results)


def _compute(
    find: Callable[[str], Function], asked: tuple[str, tuple[pa.Schema, bytes]]
) -> tuple[pa.Schema, bytes]:
    name, rows = asked
    return _packed(pa.record_batch([find(name)(*_unpacked(rows).columns)], names=["result"]))


def _packed(rows: pa.RecordBatch) -> tuple[pa.Schema, bytes]:
    return rows.schema, rows.serialize().to_pybytes()


def _unpacked(packed: tuple[pa.Schema, bytes]) -> pa.RecordBatch:
    return pa.ipc.read_record_batch(packed[1], packed[0])
