"""Read units in several processes. Parsing holds the GIL, so threads would not help."""

import gc
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from etl._processes import Child
from etl.errors import EtlError, file_error
from etl.sources.notes import Note
from etl.sources.reader import Job, Step, read_unit
from etl.sources.units import Unit


class _Worker(Child):
    def __init__(self, job: Job, others: list["_Worker"], is_forked: bool) -> None:
        self.place = ""
        inherited = [worker.pipe for worker in others] if is_forked else []
        super().__init__("fork" if is_forked else "spawn", _serve, job, inherited)

    def receive(self) -> Any:
        try:
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            cause = f"the process that read it ended: {self.ending()}"
            fix = "build again; if it repeats, lower --threads or leave the file out with `exclude`"
            raise EtlError(cause, file=self.place, fix=fix) from None


def read_in_processes(
    job: Job, units: Iterator[Unit], count: int, is_remote: bool, report: Callable[[Step], None]
) -> Generator[Note, None, None]:
    """Read the units in `count` processes, and yield their notes in the order in which they finish."""
    # A fork saves importing Arrow again, but network clients and macOS's libraries do not survive one.
    is_forked = sys.platform == "linux" and not is_remote
    workers: list[_Worker] = []
    busy: list[Any] = []
    try:
        unit = next(units, None)
        while unit or busy:
            if unit and len(busy) < count:
                if len(busy) == len(workers):
                    workers.append(_Worker(job, workers, is_forked))
                worker = next(one for one in workers if one not in busy)
                worker.place = unit.files[0].place
                busy.append(worker)
                with suppress(ConnectionError):  # its end is noticed below
                    worker.pipe.send(unit)
                unit = next(units, None)
                continue
            ready: Any
            for ready in wait(busy):
                message = ready.receive()
                if isinstance(message, EtlError):
                    raise message
                if isinstance(message, Step):
                    ready.place = message.place
                    report(message)
                else:
                    busy.remove(ready)
                    yield message
    finally:
        for worker in workers:
            worker.end()


def _serve(pipe: Connection, job: Job, inherited: list[Connection]) -> None:
    gc.freeze()  # the parent's objects are not ours to finalize
    for parents_end in inherited:
        parents_end.close()
    while True:
        unit = pipe.recv()
        try:
            pipe.send(read_unit(job, unit, pipe.send))
        except (EtlError, OSError) as error:
            pipe.send(error if isinstance(error, EtlError) else file_error(error))
