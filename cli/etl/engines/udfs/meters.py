"""Measure the time that UDFs take, and the rows and bytes that they are given."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple


class Usage(NamedTuple):
    seconds: float = 0
    bytes: int = 0
    rows: int = 0

    def plus(self, other: "Usage") -> "Usage":
        return Usage(self.seconds + other.seconds, self.bytes + other.bytes, self.rows + other.rows)

    @property
    def seconds_per_byte(self) -> float:
        return self.seconds / max(self.bytes, 1)


class Meters:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._usages: dict[str, Usage] = {}
        self._apart: dict[int, dict[str, Usage]] = {}
        self._warm: set[str] = set()
        self._running: set[int] = set()

    @contextmanager
    def timing(self, udf: str, columns: Sequence[Any]) -> Iterator[None]:
        """Time a call, unless it is the UDF's first, which loads what the UDF needs."""
        is_warm, started, computing = udf in self._warm, time.perf_counter(), time.thread_time()
        self._running.add(threading.get_ident())
        at_once = len(self._running)
        try:
            yield
        finally:
            at_once = max(at_once, len(self._running))
            self._running.discard(threading.get_ident())
        # Waiting for a server counts, and waiting for the GIL should not.
        seconds = max((time.perf_counter() - started) / at_once, time.thread_time() - computing)
        self._warm.add(udf)
        if is_warm:
            self.add({udf: Usage(seconds, sum(column.nbytes for column in columns), len(columns[0]))})

    @contextmanager
    def apart(self) -> Iterator[None]:
        """Count this thread's calls separately, since another model may be calling the same UDFs."""
        self._apart[threading.get_ident()] = {}
        try:
            yield
        finally:
            del self._apart[threading.get_ident()]

    def add(self, usages: Mapping[str, Usage]) -> None:
        with self._lock:
            totals = self._apart.get(threading.get_ident(), self._usages)
            for name, usage in usages.items():
                totals[name] = usage.plus(totals.get(name, Usage()))

    def take(self) -> dict[str, Usage]:
        """Return each UDF's usage since the last call, and reset it."""
        with self._lock:
            totals = self._apart.get(threading.get_ident(), self._usages)
            taken = dict(totals)
            totals.clear()
        return taken
