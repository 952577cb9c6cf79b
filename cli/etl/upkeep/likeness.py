"""Recognize a text where no doc_id says whose it is: in a rejected row, an excerpt or a cache.

Only letters and digits count, so that escapes, markup and layout hide nothing.
"""

import html
import re
from collections.abc import Iterable
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# Texts are compared by their shingles: runs of this many characters.
_RUN = 24
# A shorter value says too little to be called an excerpt.
LEAST_CHARACTERS = 40
# With more shingles than this, only a sample of them is kept.
_MOST_RUNS = 20_000_000
_BLOCK_BYTES = 1 << 20
_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_NOT_A_CHARACTER = re.compile(r"[\W_]+")


class Likeness:
    def __init__(self, texts: Iterable[str]) -> None:
        self._step = np.uint64(1)
        runs: list[NDArray[np.uint64]] = []
        count = 0
        for text in texts:
            runs.append(self._runs(_characters(text)))
            count += len(runs[-1])
            if count > _MOST_RUNS:
                self._step *= np.uint64(2)
                runs = list(map(self._sampled, runs))
                count = sum(map(len, runs))
        self._sizes = np.array([len(own) for own in runs], np.int64)
        hashes = np.concatenate([np.zeros(0, np.uint64), *runs])
        order = np.argsort(hashes)
        self._hashes, self._owners = hashes[order], np.repeat(np.arange(len(runs)), self._sizes)[order]

    def __bool__(self) -> bool:
        return bool(len(self._hashes))

    def is_in(self, value: str, spares_quotes: bool = False) -> bool:
        """Say whether the value is mostly a piece of the texts, or quotes half of one, unlike a footer."""
        characters = _characters(value)
        if not self or not len(runs := self._runs(characters)):
            return False
        starts, ends = (np.searchsorted(self._hashes, runs, side) for side in ("left", "right"))
        found = ends > starts
        if len(characters) >= LEAST_CHARACTERS and 2 * found.sum() >= len(runs):
            return True
        if spares_quotes:
            return False
        owners = [self._owners[start:end] for start, end in zip(starts[found], ends[found], strict=True)]
        texts, shared = np.unique(np.concatenate([self._owners[:0], *owners]), return_counts=True)
        return bool((2 * shared >= self._sizes[texts]).any())

    def is_in_file(self, path: Path) -> bool:
        with path.open("rb") as file:
            # The blocks overlap, so that a text is whole in one of them.
            blocks = iter(lambda: file.read(_BLOCK_BYTES).decode(errors="ignore"), "")
            return any(self.is_in(first + second) for first, second in pairwise(chain([""], blocks)))

    def _runs(self, characters: str) -> NDArray[np.uint64]:
        points = np.frombuffer(characters.encode("utf-32-le"), np.uint32).astype(np.uint64)
        count = max(0, len(points) - _RUN + 1)
        hashes = np.zeros(count, np.uint64)
        for at in range(_RUN):
            hashes = (hashes + points[at : at + count]) * _FACTOR
        return np.unique(self._sampled(hashes))

    def _sampled(self, hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
        return hashes[(hashes >> np.uint64(32)) % self._step == 0]


def _characters(text: str) -> str:
    plain = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
    return _NOT_A_CHARACTER.sub("", html.unescape(plain)).lower()
