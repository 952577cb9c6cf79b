"""Read units on several cores. Parsing holds Python's lock, so threads would not do.

The standard pools outlive a parent that is killed, and cannot say which file crashed a parser.
"""

import gc
import multiprocessing
import signal
import sys
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from etl.errors import EtlError, file_error
from etl.sources.notes import Note
from etl.sources.reading import Job, Step, read_unit
from etl.sources.units import Unit


class _Worker:
    def __init__(self, job: Job, others: list["_Worker"], is_forked: bool) -> None:
        context: Any = multiprocessing.get_context("fork" if is_forked else "spawn")
        self.place = ""
        self.pipe, theirs = context.Pipe()
        inherited = [worker.pipe for worker in (self, *others)] if is_forked else []
        self.process = context.Process(target=_serve, args=(job, theirs, inherited), daemon=True)
        # The worker keeps this mask. Ctrl-C is for the parent, which then ends it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self.process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def fileno(self) -> int:
        return self.pipe.fileno()

    def receive(self) -> Any:
        try:
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            self.process.join()
            code = self.process.exitcode
            ending = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            fix = "build again; if it repeats, lower --threads or leave the file out with `exclude`"
            raise EtlError(f"the process that read it ended: {ending}", file=self.place, fix=fix) from None


def read_in_processes(
    job: Job, units: Iterator[Unit], count: int, is_remote: bool, report: Callable[[Step], None]
) -> Generator[Note, None, None]:
    """In the order in which they finish."""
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
            worker.process.kill()
            worker.process.join()
            worker.pipe.close()


def _serve(job: Job, pipe: Connection, inherited: list[Connection]) -> None:
    gc.freeze()  # the parent's objects are not ours to finalize
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for parents_end in inherited:
        parents_end.close()
    with suppress(EOFError, ConnectionError):  # the parent is gone
        while True:
            unit = pipe.recv()
            try:
                pipe.send(read_unit(job, unit, pipe.send))
            except (EtlError, OSError) as error:
                pipe.send(error if isinstance(error, EtlError) else file_error(error))
