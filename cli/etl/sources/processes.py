"""Read units on several cores. Parsing holds Python's lock, so threads would not do.

multiprocessing's pools start by importing the whole command, outlive a parent that is killed, and
cannot say which file crashed a parser.
"""

import json
import signal
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any

from etl._process import prepare_process
from etl.errors import EtlError, file_error
from etl.sources.notes import Note
from etl.sources.reading import Job, Step, read_unit
from etl.sources.units import Unit

_START = (
    "import json, os, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from etl.sources.processes import serve; serve(int(sys.argv[2])); os._exit(0)"
)


class _Worker:
    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-P", "-c", _START, json.dumps(sys.path), str(theirs.fileno())]
            # In a group of its own, Ctrl-C reaches only the parent, which then ends it.
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], process_group=0
            )
        self.place = ""

    def fileno(self) -> int:
        return self.pipe.fileno()

    def receive(self) -> Any:
        try:
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            code = self.process.wait()
            ending = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            fix = "build again; if it repeats, lower --threads or leave the file out with `exclude`"
            raise EtlError(f"the process that read it ended: {ending}", file=self.place, fix=fix) from None


def read_in_processes(
    job: Job, units: Iterator[Unit], count: int, report: Callable[[Step], None]
) -> Generator[Note, None, None]:
    """In the order in which they finish."""
    workers: list[_Worker] = []
    busy: list[Any] = []
    try:
        unit = next(units, None)
        while unit or busy:
            if unit and len(busy) < count:
                if len(busy) == len(workers):
                    workers.append(_Worker())
                worker = next(one for one in workers if one not in busy)
                worker.place = unit.files[0].place
                busy.append(worker)
                with suppress(ConnectionError):  # its end is noticed below
                    worker.pipe.send((job, unit))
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
            worker.process.wait()
            worker.pipe.close()


def serve(descriptor: int) -> None:
    prepare_process()
    pipe = Connection(descriptor)
    with suppress(EOFError, ConnectionError):  # the parent is gone
        while True:
            job, unit = pipe.recv()
            try:
                pipe.send(read_unit(job, unit, pipe.send))
            except (EtlError, OSError) as error:
                pipe.send(error if isinstance(error, EtlError) else file_error(error))
