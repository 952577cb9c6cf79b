"""Keep a Ctrl-C from being lost, as it is when it lands in a finalizer or in a library that catches it."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_is_pressed = False


def _note(*_: object) -> None:
    global _is_pressed
    _is_pressed = True
    raise KeyboardInterrupt


@contextmanager
def remembering_interrupts() -> Iterator[None]:
    """Note each Ctrl-C for `stop_if_interrupted`, unless the process ignores it or has its own handler."""
    global _is_pressed
    if not _is_main_thread() or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _note)
    try:
        yield
        stop_if_interrupted()
    finally:
        _is_pressed = False
        signal.signal(signal.SIGINT, signal.default_int_handler)


def stop_if_interrupted() -> None:
    """Raise a lost Ctrl-C again. Other threads, and the clean-up after an error, go on to save their work."""
    if _is_pressed and _is_main_thread() and sys.exception() is None:
        raise KeyboardInterrupt


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
