"""Run a transform in a process of its own, free of the GIL."""

import multiprocessing
import pickle
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any


def pickled(transform: Callable[[Any], Any] | None) -> bytes:
    try:
        return pickle.dumps(transform)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        fix = "define it at the top level of a module, or use threads"
        raise ValueError(f"the transform cannot be sent to a process ({error}); {fix}") from None


class TransformProcess:
    def __init__(self, transform: bytes) -> None:
        # A fork would copy locks that the trainer's threads hold.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, transform), daemon=True)
        self._failure: Exception | None = None
        try:
            with theirs:
                self._process.start()
            self._pipe.recv()  # until it is ready, the other workers take its batches
        except Exception as error:
            self._failure = None if self._process.pid else error

    def __call__(self, batch: Any) -> Any:
        if self._failure:
            raise self._failure
        try:
            self._pipe.send(batch)
            result, failure = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            raise RuntimeError(
                f"a worker's process ended with the code {self._process.exitcode}. Check its output and the "
                "free memory, and that training starts under `if __name__ == '__main__':`"
            ) from None
        if failure:
            raise RuntimeError(f"the transform failed in a worker's process:\n{failure}")
        return result

    def close(self) -> None:
        if self._process.pid:
            self._process.kill()
            self._process.join()
        self._pipe.close()


def _serve(pipe: Connection, sent: bytes) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the trainer decides what Ctrl-C does
    transform = pickle.loads(sent)
    with suppress(EOFError, ConnectionError):
        pipe.send(None)
        while True:
            batch = pipe.recv()
            try:
                pipe.send((transform(batch), None))
            except Exception:
                pipe.send((None, traceback.format_exc()))
