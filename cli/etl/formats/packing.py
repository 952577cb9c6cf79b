"""Documents as sequences of tokens: one each, or packed to a fixed length."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A token's flags: it is to be learned; it starts a document, a piece of one, or the padding.
LEARNED, FIRST = 1, 2


class Tokens(NamedTuple):
    ids: NDArray[Any]
    flags: NDArray[np.uint8]
    # Of the sequences that end here.
    lengths: NDArray[Any]


def concatenated(runs: Iterable[Tokens], length: int, pad_id: int) -> Iterator[Tokens]:
    """Documents run on from one sequence into the next, and only the last is padded."""
    open_tokens = 0
    for run in runs:
        full, open_tokens = divmod(open_tokens + len(run.ids), length)
        yield run._replace(lengths=np.full(full, length))
    if open_tokens:
        padding = _padding(length - open_tokens, pad_id)
        padding.flags[0] = FIRST
        yield padding._replace(lengths=np.array([length]))


def best_fit(runs: Iterable[Tokens], length: int, pad_id: int) -> Iterator[Tokens]:
    """Best-fit decreasing within each run (Ding et al., 2024). Only an overlong document is cut."""
    for run in runs:
        ends = np.cumsum(run.lengths).tolist()
        pieces = [
            (start, min(length, end - start))
            for first, end in zip([0, *ends], ends, strict=False)
            for start in range(first, end, length)
        ]
        # Back in the order of their first pieces, so that training does not go from long to short.
        sequences = sorted(map(sorted, _into_bins(pieces, length)))
        ids, flags, _ = _padding(len(sequences) * length, pad_id)
        for number, sequence in enumerate(sequences):
            at = number * length
            for start, size in sequence:
                ids[at : at + size], flags[at : at + size] = run.ids[start:][:size], run.flags[start:][:size]
                flags[at] |= FIRST
                at += size
            flags[at : at + (at % length > 0)] = FIRST
        yield Tokens(ids, flags, np.full(len(sequences), length))


def _into_bins(pieces: list[tuple[int, int]], length: int) -> list[list[tuple[int, int]]]:
    bins: list[list[tuple[int, int]]] = []
    by_room: list[tuple[int, int]] = []
    for start, size in sorted(pieces, key=lambda piece: -piece[1]):
        if (at := bisect_left(by_room, (size, 0))) == len(by_room):
            by_room.append((length, len(bins)))
            bins.append([])
        room, number = by_room.pop(at)
        bins[number].append((start, size))
        if room > size:
            insort(by_room, (room - size, number))
    return bins


def _padding(count: int, pad_id: int) -> Tokens:
    return Tokens(np.full(count, pad_id, np.int32), np.zeros(count, np.uint8), np.zeros(0, np.int64))
