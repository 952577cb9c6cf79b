"""Run tasks on threads, and give their results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

from etl._interrupts import stop_if_interrupted

Item = TypeVar("Item")
Result = TypeVar("Result")

# Tasks in line for each thread, so that one slow task leaves the others work.
AHEAD = 16


class Progress(Protocol):
    def expect(self, total_bytes: int) -> None: ...
    def advance(self, rows: int, done_bytes: int) -> None: ...


class NoProgress:
    def expect(self, total_bytes: int) -> None: ...
    def advance(self, rows: int, done_bytes: int) -> None: ...


def map_in_order(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    on_abort: Callable[[], None] = lambda: None,
    ahead: int = AHEAD,
) -> Iterator[Result]:
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        try:
            for item in items:
                stop_if_interrupted()
                running.append(pool.submit(function, item))
                if len(running) > ahead * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BaseException:
            for future in running:
                future.cancel()
            on_abort()
            raise
