"""Turn texts into bags of hashed n-grams."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..arguments import check_choice
from ..arrays import Array, longest, offsets_and_bytes
from ..characters import decode_all, lower_case, script_classes
from ..kernels import kernel
from ..words import HASH_START, extend, finish, fold_words, word_buffer

BUCKETS = 1 << 20
# The longest n-grams of words, and of characters.
_SIZES = {"words": (2, 0), "characters": (0, 4), "both": (2, 4)}


class Bags(NamedTuple):
    """Holds the n-gram counts of a batch. Text `i` has the entries from `ends[i]` to `ends[i + 1]`."""

    ends: Array
    buckets: Array
    counts: Array

    def rows(self) -> Array:
        return np.repeat(np.arange(len(self.ends) - 1), np.diff(self.ends))


def bags_of(texts: pa.Array, features: str) -> Bags:
    sizes = _SIZES[check_choice("kind of features", features, _SIZES)]
    offsets, data = offsets_and_bytes(texts)
    room = np.minimum(np.diff(offsets) * sum(sizes), BUCKETS).sum()
    bags = Bags(np.zeros(len(offsets), np.int64), np.empty(room, np.int32), np.empty(room, np.int32))
    buffers = (
        word_buffer(longest(offsets)),
        np.empty(longest(offsets), np.uint32),
        np.zeros(BUCKETS, np.int32),
    )
    _fill_each(offsets, data, (script_classes(), lower_case()), sizes, buffers, tuple(bags))
    return Bags(bags.ends, bags.buckets[: bags.ends[-1]], bags.counts[: bags.ends[-1]])


@kernel
def _fill_each(offsets: Array, data: Array, tables: Any, sizes: Any, buffers: Any, bags: Any) -> None:
    classes, lower = tables
    hashes, points, tally = buffers
    ends, buckets, counts = bags
    for row in range(len(ends) - 1):
        words = fold_words(data[offsets[row] : offsets[row + 1]], classes, lower, hashes)
        end = _add_ngrams(hashes, words, sizes[0], tally, buckets, ends[row])
        if sizes[1]:
            chars = decode_all(data, offsets[row], offsets[row + 1], points)
            end = _add_ngrams(points, chars, sizes[1], tally, buckets, end)
        for at in range(ends[row], end):
            counts[at], tally[buckets[at]] = tally[buckets[at]], 0
        ends[row + 1] = end


@kernel
def _add_ngrams(values: Array, count: int, size: int, tally: Array, buckets: Array, end: int) -> int:
    for first in range(count):
        state = HASH_START
        for at in range(first, min(first + size, count)):
            state = finish(extend(state, values[np.uint64(at)]))
            bucket = state & np.uint64(BUCKETS - 1)
            if not tally[bucket]:
                buckets[end] = bucket
                end += 1
            tally[bucket] += 1
    return end
