"""Run a UDF that holds Python's lock in worker processes."""

import math
import queue
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import pyarrow as pa

from etl._processes import Child
from etl.engines.udfs.calls import one_array
from etl.engines.udfs.loader import UdfLoader
from etl.engines.udfs.meters import Meters, Usage
from etl.engines.udfs.registry import Function, Registry
from etl.engines.udfs.variants import Variant, offloading_pays
from etl.errors import CrashError, EtlError
from etl.project.udf_index import UdfIndex
from etl.store.files import Place
from etl.store.store import Store

# Less than this is mostly noise.
_TELLING = Usage(seconds=0.1, rows=3)
# So that a piece with long texts leaves no worker idle for long.
_PIECES_PER_WORKER = 4


class Pool:
    """Workers start when they are first needed."""

    def __init__(self, size: int, udfs: UdfIndex, store: Store, meters: Meters, notes_reads: bool) -> None:
        self._size = size
        self._udfs = udfs
        self._setting = udfs.folders, store.root, store.scratch, notes_reads
        self._meters = meters
        self._threads = ThreadPoolExecutor(size)
        self._idle: queue.SimpleQueue[Child] = queue.SimpleQueue()
        self._busy: set[Child] = set()
        self._interruptions = 0

    def call(self, variant: Variant, columns: list[pa.Array]) -> list[pa.Array]:
        """Each batch is shared among the workers, so that a model of one part uses them all."""
        rows = pa.record_batch(columns, names=list(map(str, range(len(columns)))))
        size, interruptions = math.ceil(len(rows) / (_PIECES_PER_WORKER * self._size)), self._interruptions
        pieces = (rows.slice(start, size) for start in range(0, len(rows), size))
        return list(self._threads.map(lambda piece: self._ask(variant, piece, interruptions), pieces))

    def interrupt(self) -> None:
        self._interruptions += 1
        for worker in list(self._busy):
            worker.process.kill()

    def close(self) -> None:
        self.interrupt()
        self._threads.shutdown()
        workers = [self._idle.get() for _ in range(self._idle.qsize())]
        for worker in workers:
            worker.pipe.close()
        for worker in workers:
            worker.end(patience_seconds=2)  # for what the UDF printed, or left open

    def _ask(self, variant: Variant, rows: pa.RecordBatch, interruptions: int) -> pa.Array:
        if interruptions != self._interruptions:
            raise EtlError("Interrupted")
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            worker = Child("spawn", _serve, *self._setting)
        self._busy.add(worker)
        try:
            worker.pipe.send((variant.name, _packed(rows)))
            answer, usages = worker.pipe.recv()
        except (EOFError, ConnectionError):
            ending = worker.ending()
            worker.end()
            was_ended = interruptions != self._interruptions
            raise EtlError("Interrupted") if was_ended else self._crash(variant, ending) from None
        finally:
            self._busy.discard(worker)
        self._idle.put(worker)
        self._meters.add(usages)
        if isinstance(answer, EtlError):
            raise answer
        return _unpacked(answer)[0]

    def _crash(self, variant: Variant, ending: str) -> CrashError:
        first, names = self._udfs.functions[variant.udfs[0]], " and ".join(f"`{one}`" for one in variant.udfs)
        fix = "correct the function or leave the document out; if memory ran out, lower --threads"
        return CrashError(
            f"the process that ran {names} ended: {ending}", file=first.path, line=first.line, fix=fix
        )


class Offloading:
    """It runs here until its cost shows that the workers pay."""

    def __init__(self, function: Function, variant: Variant, pool: Pool) -> None:
        self.signature = function.signature
        self._function = function
        self._variant = variant
        self._pool = pool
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
            results += self._pool.call(Variant(self._variant.udfs, self._variant.places), columns)
        return pa.concat_arrays(results)


def _serve(
    pipe: Connection, folders: tuple[Path, Path], root: Place, scratch: Path, notes_reads: bool
) -> None:
    store = Store(root, scratch)
    registry = Registry(
        UdfIndex(*folders), UdfLoader(lambda message: None, store if notes_reads else None), store, 1
    )
    while True:
        name, data = pipe.recv()
        answer: Any
        try:
            answer = _packed(
                pa.record_batch([registry.get(name)(*_unpacked(data).columns)], names=["result"])
            )
        except EtlError as error:
            answer = error
        pipe.send((answer, registry.meters.take()))


def _packed(rows: pa.RecordBatch) -> tuple[pa.Schema, bytes]:
    return rows.schema, rows.serialize().to_pybytes()


def _unpacked(packed: tuple[pa.Schema, bytes]) -> pa.RecordBatch:
    return pa.ipc.read_record_batch(packed[1], packed[0])
