"""Pack the tokens of documents into sequences of a fixed length."""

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
    # The lengths of the sequences that end in this run.
    lengths: NDArray[Any]
    # Once packed, a row for each piece of a document: the document's number in its run, the piece's offset
    # in the document, its place among `ids`, and its size.
    pieces: NDArray[np.int64] | None = None


def concatenated(runs: Iterable[Tokens], length: int, pad_id: int) -> Iterator[Tokens]:
    """Pack documents end to end, so that they run on into the next sequence. Only the last is padded."""
    open_tokens = 0
    for run in runs:
        firsts = np.cumsum(run.lengths, dtype=np.int64) - run.lengths
        places = np.union1d(firsts[run.lengths > 0], np.arange(-open_tokens % length, len(run.ids), length))
        documents = firsts.searchsorted(places, "right") - 1
        sizes = np.diff(places, append=len(run.ids))
        full, open_tokens = divmod(open_tokens + len(run.ids), length)
        pieces = np.column_stack([documents, places - firsts[documents], places, sizes])
        yield Tokens(run.ids, run.flags, np.full(full, length), pieces)
    if open_tokens:
        padding = _padding(length - open_tokens, pad_id)
        padding.flags[0] = FIRST
        yield padding._replace(lengths=np.array([length]))


def best_fit(runs: Iterable[Tokens], length: int, pad_id: int) -> Iterator[Tokens]:
    """Pack each run by best-fit decreasing (Ding et al., 2024). Only an overlong document is cut."""
    for run in runs:
        ends = np.cumsum(run.lengths).tolist()
        pieces = [
            (start, min(length, end - start))
            for first, end in zip([0, *ends], ends, strict=False)
            for start in range(first, end, length)
        ]
        # Back in the order of their first pieces, so that training does not go from long to short.
        sequences = sorted(map(sorted, _into_bins(pieces, length)))
        ids, flags, *_ = _padding(len(sequences) * length, pad_id)
        placed = []
        for number, sequence in enumerate(sequences):
            at = number * length
            for start, size in sequence:
                ids[at : at + size], flags[at : at + size] = run.ids[start:][:size], run.flags[start:][:size]
                flags[at] |= FIRST
                placed.append((start, at, size))
                at += size
            flags[at : at + (at % length > 0)] = FIRST
        starts, places, sizes = np.array(placed, np.int64).reshape(-1, 3).T
        firsts = np.cumsum(run.lengths, dtype=np.int64) - run.lengths
        documents = firsts.searchsorted(starts, "right") - 1
        moved = np.column_stack([documents, starts - firsts[documents], places, sizes])
        yield Tokens(ids, flags, np.full(len(sequences), length), moved)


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
