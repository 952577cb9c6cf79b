"""Run a function in a child process that is connected by a pipe.

The standard pools outlive a parent that is killed, and cannot say what crashed a worker.
"""

import multiprocessing
import signal
import warnings
from collections.abc import Callable
from typing import Any


class Child:
    def __init__(self, method: str, serve: Callable[..., None], *arguments: object) -> None:
        """Start a process that runs `serve(pipe, *arguments)`. `method` is fork or spawn."""
        context: Any = multiprocessing.get_context(method)
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(
            target=_run, args=(serve, theirs, self.pipe if method == "fork" else None, arguments)
        )
        # The child keeps this mask. Ctrl-C is for the parent, which then ends it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self.process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def fileno(self) -> int:
        return self.pipe.fileno()

    def ending(self) -> str:
        """Wait for the process, whose pipe has closed, and name its exit code or signal."""
        self.process.join()
        code = self.process.exitcode
        return str(signal.strsignal(-code)) if code < 0 else f"exit code {code}"

    def end(self, patience_seconds: float = 0) -> None:
        self.pipe.close()
        self.process.join(patience_seconds)
        self.process.kill()
        self.process.join()


def _run(serve: Callable[..., None], pipe: Any, parents_end: Any, arguments: tuple[object, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if parents_end:
        parents_end.close()
    try:
        serve(pipe, *arguments)
    except (EOFError, ConnectionError):
        return  # the parent is done, or gone
