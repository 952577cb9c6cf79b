"""Make batches ahead of the trainer, in order, on a number of workers that may change."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from itertools import islice
from queue import SimpleQueue
from time import perf_counter
from typing import Any

from etl.loader.processes import TransformProcess, pickled
from etl.loader.windows import Order
from etl.loader.worker_count import Tuner

_AHEAD_PER_WORKER = 2
Task = tuple[Order, Future[tuple[Any, float]]]


class Workers:
    """Makes batches on `count` threads. With a `count` of None, their number is tuned as it runs."""

    def __init__(
        self,
        read: Callable[[Order], Any],
        transform: Callable[[Any], Any] | None,
        count: int | None,
        most: int,
        processes: bool,
    ) -> None:
        self.count = 1 if count is None else count
        self._read = read
        self._transform = transform or (lambda batch: batch)
        self._sent = pickled(transform) if processes and transform else None
        self._tuner = Tuner(most) if count is None else None

    def results(self, orders: Iterator[Order]) -> Generator[Any, None, None]:
        if not self.count:
            for order in orders:
                yield self._transform(self._read(order))
            return
        tasks: SimpleQueue[Task | None] = SimpleQueue()
        buffer: deque[Future[tuple[Any, float]]] = deque()
        running, starting = 0, list[threading.Event]()
        try:
            while True:
                for _ in range(running, self.count):
                    starting.append(threading.Event())
                    threading.Thread(target=self._work, args=(tasks, starting[-1]), daemon=True).start()
                for _ in range(self.count, running):
                    tasks.put(None)
                running = self.count
                for order in islice(orders, max(_AHEAD_PER_WORKER * running + 1 - len(buffer), 0)):
                    buffer.append(Future())
                    tasks.put((order, buffer[-1]))
                if not buffer:
                    return
                asked = perf_counter()
                batch, busy = buffer.popleft().result()
                if self._tuner and starting:
                    starting = [one for one in starting if not one.is_set()]
                    self._tuner.start_period(running)
                elif self._tuner:
                    self.count = self._tuner.count_after_batch(running, asked, perf_counter(), busy)
                yield batch
        finally:
            for unwanted in buffer:
                unwanted.cancel()
            for _ in range(running):
                tasks.put(None)

    def _work(self, tasks: "SimpleQueue[Task | None]", ready: threading.Event) -> None:
        process = TransformProcess(self._sent) if self._sent else None
        ready.set()
        for order, result in iter(tasks.get, None):
            if result.set_running_or_notify_cancel():
                started = perf_counter()
                try:
                    batch = (process or self._transform)(self._read(order))
                    result.set_result((batch, perf_counter() - started))
                except BaseException as error:  # the trainer gets it, at this batch's turn
                    result.set_exception(error)
        if process:
            process.close()
