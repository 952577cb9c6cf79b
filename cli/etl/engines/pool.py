"""Worker processes that run functions on behalf of this process's threads."""

import pickle
import queue
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from etl._processes import Child
from etl.engines.udfs.meters import Meters
from etl.errors import CrashError, EtlError, file_error


class Pool:
    """There is a worker for each thread that asks at once, and it starts when it is first needed."""

    def __init__(self, set_up: Callable[[], tuple[Any, Meters]], meters: Meters) -> None:
        """`set_up` runs in each worker. What its UDFs take there is added to `meters`."""
        self._set_up = set_up
        self._meters = meters
        self._idle: queue.SimpleQueue[Child] = queue.SimpleQueue()
        self._busy: set[Child] = set()
        self._functions: dict[Child, bytes] = {}
        self._interruptions = 0

    def caller(self, function: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
        """Wrap `function(what set_up made, item)` so that it runs in a worker, which is sent it only once.

        If the worker ends, the cause of the CrashError says how.
        """
        packed, interruptions = pickle.dumps(function), self._interruptions
        return lambda item: self._ask(packed, item, interruptions)

    def interrupt(self) -> None:
        self._interruptions += 1
        for worker in list(self._busy):
            worker.process.kill()

    def close(self) -> None:
        """Stop the idle workers. The pool starts new ones if it is used again."""
        workers = [self._idle.get() for _ in range(self._idle.qsize())]
        self._functions.clear()
        for worker in workers:
            worker.pipe.close()
        for worker in workers:
            worker.end(patience_seconds=2)  # for what a UDF printed, or left open

    def _ask(self, function: bytes, item: Any, interruptions: int) -> Any:
        if interruptions != self._interruptions:
            raise EtlError("Interrupted")
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            worker = Child("spawn", _serve, self._set_up)
        self._busy.add(worker)
        try:
            worker.pipe.send((None if self._functions.get(worker) is function else function, item))
            answer, usages = worker.pipe.recv()
        except (EOFError, ConnectionError):
            was_ended = interruptions != self._interruptions
            error = EtlError("Interrupted") if was_ended else CrashError(worker.ending())
            worker.end()
            raise error from None
        except KeyboardInterrupt:
            worker.end()
            raise
        finally:
            self._busy.discard(worker)
        self._functions[worker] = function
        self._idle.put(worker)
        self._meters.add(usages)
        if isinstance(answer, EtlError):
            raise answer
        return answer


def _serve(pipe: Connection, set_up: Callable[[], tuple[Any, Meters]]) -> None:
    made, meters = set_up()
    while True:
        packed, item = pipe.recv()
        if packed:
            function = pickle.loads(packed)
        try:
            answer = function(made, item)
        except (EtlError, OSError) as error:
            answer = error if isinstance(error, EtlError) else file_error(error)
        pipe.send((answer, meters.take()))
