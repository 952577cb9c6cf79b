"""Decide which samples a rank gets at each step, and keep track of how far it has come."""

import os
import weakref
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from typing import Any, Literal

import numpy as np

from etl.loader.shuffle import shuffled
from etl.loader.windows import Batch, Order, Windows, whole_number
from etl.loader.workers import Workers

# Shuffling costs about as much for this many samples as for one.
_PLANNED_SAMPLES = 8192


class Loader:
    """Each loop over a loader gives the rest of an epoch, in batches. See docs/guides/train.md.

    All ranks walk one order together, a batch each at every step. So a state is only a place in that order.
    """

    def __init__(
        self,
        windows: Windows,
        batch_size: int,
        *,
        shuffle: bool = True,
        seed: int = 1,
        rank: int | None = None,
        world_size: int | None = None,
        transform: Callable[[Batch], Any] | None = None,
        workers: int | Literal["auto"] = 0,
        max_workers: int = 32,
        processes: bool = False,
    ) -> None:
        self._windows = windows
        self._batch_size = whole_number("batch_size", batch_size, 1)
        self._seed = whole_number("seed", seed, 0) if shuffle else None
        self._ranks = whole_number("world_size", _from_launcher("WORLD_SIZE", world_size, 1), 1)
        self._rank = whole_number("rank", _from_launcher("RANK", rank, 0), 0)
        if self._rank >= self._ranks:
            raise ValueError(
                f"`rank` is {self._rank}, and must be below `world_size`, which is {self._ranks}"
            )
        count = None if workers == "auto" else whole_number("workers", workers, 0)
        if processes and count == 0:
            raise ValueError('`processes` needs `workers`: give a number of 1 or more, or "auto"')
        most = whole_number("max_workers", max_workers, 1)
        self._workers = Workers(windows._batch, transform, count, most, processes)
        self._epoch = self._place = 0
        # Weak, so that leaving a loop ends its workers.
        self._running: weakref.ref[Generator[Any, None, None]] | None = None

    @property
    def epoch(self) -> int:
        """The epoch of the next batch, counted from 0."""
        return self._epoch

    @property
    def workers(self) -> int:
        return self._workers.count

    def __len__(self) -> int:
        """Return the number of batches in a whole epoch, which is the same for every rank."""
        return -(-len(self._windows) // (self._batch_size * self._ranks))

    def __iter__(self) -> Iterator[Any]:
        self._stop()
        running = self._rest_of_epoch()
        self._running = weakref.ref(running)
        return running

    def state_dict(self) -> dict[str, Any]:
        """Return the loader's position as plain values, which are the same on every rank."""
        return {"epoch": self._epoch, "place": self._place, **self._order()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resume from a saved state. The batch size, the ranks and the workers may have changed."""
        for name, value in self._order().items():
            if state.get(name) != value:
                raise ValueError(
                    f"the state has the {name} {state.get(name)!r}, and this loader {value!r}, so its "
                    "place means nothing here; use the same files and settings, or start afresh"
                )
        epoch, place = (whole_number(name, state.get(name), 0) for name in ("epoch", "place"))
        if place >= len(self._windows):
            raise ValueError(f"the state's place is {place:,}, and there are {len(self._windows):,} samples")
        self._stop()
        self._epoch, self._place = epoch, place

    def _order(self) -> dict[str, Any]:
        data = self._windows
        return {"data": data._identity, "length": data.length, "stride": data.stride, "seed": self._seed}

    def _stop(self) -> None:
        """Close any earlier loop, which would go on from a position that no longer holds."""
        if running := self._running and self._running():
            running.close()

    def _rest_of_epoch(self) -> Generator[Any, None, None]:
        count = len(self._windows)
        with closing(self._workers.results(self._orders(self._epoch, self._place))) as batches:
            for batch in batches:
                self._place += self._batch_size * self._ranks
                if self._place >= count:
                    self._epoch, self._place = self._epoch + 1, 0
                yield batch

    def _orders(self, epoch: int, place: int) -> Iterator[Order]:
        count, step = len(self._windows), self._batch_size * self._ranks
        # Dealt out one by one, so that the last step is as even as it can be.
        own = np.arange(self._rank, step, self._ranks)
        planned = step * max(_PLANNED_SAMPLES // self._batch_size, 1)
        for first in range(place, count, planned):
            places = np.add.outer(np.arange(first, min(first + planned, count), step), own)
            samples, real = np.full(places.shape, -1), places < count
            chosen = places[real]
            samples[real] = chosen if self._seed is None else shuffled(chosen, count, self._seed, epoch)
            yield from self._windows._orders(samples)


def _from_launcher(name: str, given: int | None, default: int) -> int:
    """Return the given value, or else the environment variable that torchrun and similar launchers set."""
    return int(os.environ.get(name) or default) if given is None else given
