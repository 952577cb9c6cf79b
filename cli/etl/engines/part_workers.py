"""Make a large model's parts in worker processes, since threads would wait for the GIL."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from etl._process_settings import tune_process
from etl.engines.connections import Connections
from etl.engines.part_queries import PartQueries
from etl.engines.pool import Pool
from etl.engines.udfs.loader import UdfLoader
from etl.engines.udfs.meters import Meters
from etl.engines.workers import Result
from etl.errors import CrashError, EtlError
from etl.project import machine
from etl.project.python.udf_index import UdfIndex
from etl.store.compression import Compression
from etl.store.files import Place, remove
from etl.store.spill import Spill
from etl.store.store import Store

# A worker takes two seconds to start. Threads lose more than that once the bytes of a model's input,
# times the threads, reach this.
_WORTH_PROCESSES_BYTES = 1 << 30
# A worker's libraries; a part at work; and what a loaded tokenizer or list takes for each stored byte.
_IDLE_BYTES, _WORKING_BYTES, _LOADED_RATIO = 256 << 20, 256 << 20, 20
# A query over all rows may need this much memory for each stored byte.
_WHOLE_RATIO = 8


class _Setting(NamedTuple):
    store: Place
    scratch: Path
    spill: Path
    compression: Compression
    project: Path
    udfs: tuple[Path, ...]
    notes_reads: bool
    memory_limit: int | None


class PartWorkers:
    def __init__(self, engine: Connections) -> None:
        store = engine.store
        self._engine = engine
        self._room = engine.memory_limit or (machine.free_memory() or math.inf) / 2
        self._spill = store.spill.new_path()
        places = store.root, store.scratch, self._spill, store.compression, engine.root, engine.udfs.folders
        setting = _Setting(*places, bool(engine.loader.store), engine.memory_of_a_thread)
        self._pool = Pool(partial(_set_up, setting), engine.registry.meters)

    def pay_for(self, queries: PartQueries, sizes: Sequence[int], artifact_bytes: int) -> bool:
        """Decide whether workers are worth starting, given the `sizes` of the parts that the tasks read."""
        engine, threads = self._engine, self._engine.threads
        is_large = len(sizes) >= threads > 1 and sum(sizes) * threads >= _WORTH_PROCESSES_BYTES
        if not is_large or not all(map(engine.registry.may_move, queries.udfs)):
            return False
        needed = _IDLE_BYTES + _LOADED_RATIO * artifact_bytes
        fits = (needed + _WORKING_BYTES) * threads <= self._room
        definitions = engine.registry.definitions(*queries.udfs)
        if fits and not all(one.tree.is_library for one in definitions):
            # Only a trial shows what the project's own code loads.
            with suppress(EtlError):  # the part's own run will say so
                needed = max(needed, self._pool.caller(partial(_memory_after_trial, queries))(0))
            if not (fits := (needed + _WORKING_BYTES) * threads <= self._room):
                self.close()
        return fits

    def caller(self, function: Callable[[Connections, int], Result]) -> Callable[[int], Result]:
        """Wrap a function so that each of the engine's threads runs it in a worker, and waits."""
        there = self._pool.caller(function)

        def call(number: int) -> Result:
            try:
                return there(number)
            except CrashError as crash:  # here, a UDF's own workers can tell which row it was
                self._engine.loader.announce(
                    f"A worker process ended ({crash.cause}), so its part runs again."
                )
            return function(self._engine, number)

        return call

    def make_room(self, stored_bytes: int) -> None:
        """Stop idle workers before a query over so many bytes, since DuckDB does not count their memory."""
        if _WHOLE_RATIO * stored_bytes > self._room:
            self.close()

    def interrupt(self) -> None:
        self._pool.interrupt()

    def close(self) -> None:
        """Stop the workers. They start again when they are needed."""
        self._pool.close()
        remove(self._spill)


def _set_up(setting: _Setting) -> tuple[Connections, Meters]:
    tune_process()
    store = Store(setting.store, setting.scratch)
    store.spill, store.compression = Spill(setting.spill), setting.compression
    loader = UdfLoader(lambda message: None, store if setting.notes_reads else None)
    engine = Connections(store, UdfIndex(*setting.udfs), setting.project, loader, 1, setting.memory_limit)
    return engine, engine.registry.meters


def _memory_after_trial(queries: PartQueries, engine: Connections, number: int) -> int:
    queries.try_out(engine, number)
    return machine.own_memory() or 0
