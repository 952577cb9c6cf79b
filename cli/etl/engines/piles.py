"""Partition rows into many numbered files, in time that grows with the rows and not with rows times files.

A batch that went straight to 10,000 files would give each a row or two. So it goes to a few large piles of
consecutive numbers, and each of those is then partitioned again.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from etl.engines.spool import append, pieces, read
from etl.formats.arrays import integers
from etl.formats.limits import PART_BYTES
from etl.formats.parts import cut_by_number

# The column that says which file a row goes to.
NUMBER = "pile number"
# The bytes that are distributed at once, and the most files that they go to.
HAND_BYTES, _MOST_PILES = 2 * PART_BYTES, 128

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


class Piles:
    def __init__(self, folder: Path, count: int) -> None:
        """Prepare for files numbered from 0 to `count` - 1."""
        rounds = max(math.ceil(math.log(count, _MOST_PILES)), 1)
        self.count = count
        self._folder = folder
        self._fan = math.ceil(count ** (1 / rounds))
        # How many numbers share a pile in the first round.
        self._width = self._fan ** (rounds - 1)
        self._locks = [threading.Lock() for _ in range(count // self._width + 1)]
        folder.mkdir(parents=True)

    def add(self, table: pa.Table) -> None:
        """Distribute a table's rows. Any thread may call this."""
        for pile, rows in _dealt(table, self._width):
            with self._locks[pile]:
                append(self._path(self._width, pile), rows)

    def finish(self, map: Mapper) -> None:
        list(map(lambda pile: self._split(self._width, pile), range(len(self._locks))))

    def path(self, number: int) -> Path:
        """Return a finished pile's file, for `rows_in_pile`."""
        return self._path(1, number)

    def _split(self, width: int, pile: int) -> None:
        if width == 1 or not (path := self._path(width, pile)).exists():
            return
        narrower = width // self._fan
        for hand in _hands(pieces(path)):
            for inner, rows in _dealt(hand, narrower):
                append(self._path(narrower, inner), rows)
        path.unlink()
        for inner in range(pile * self._fan, (pile + 1) * self._fan):
            self._split(narrower, inner)

    def _path(self, width: int, pile: int) -> Path:
        return self._folder / f"{width}-{pile}"


def rows_in_pile(path: Path) -> pa.Table | None:
    return read(path).drop_columns([NUMBER]) if path.exists() else None


def _hands(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Concatenate small tables until they are large enough to distribute efficiently."""
    held, size = list[pa.Table](), 0
    for table in tables:
        held.append(table)
        if (size := size + table.get_total_buffer_size()) >= HAND_BYTES:
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)


def _dealt(table: pa.Table, width: int) -> Iterator[tuple[int, pa.Table]]:
    piles = np.from_dlpack(table[NUMBER].combine_chunks()) // width
    order = np.argsort(piles, kind="stable")
    return cut_by_number(table.take(integers(order)), piles[order])
