"""Count equal hashes, and with them the repeated word n-grams of a text."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..kernels import kernel
from ..words import MULTIPLIER

LONGEST_NGRAM = 10


@kernel
def group(keys: Array, count: int, table: Array, first: Array, copies: Array) -> None:
    """Give each key the index of the `first` equal one, and that one the number of `copies`."""
    bits = 4
    while 1 << bits < 4 * count and 2 << bits <= len(table):
        bits += 1
    mask = np.uint64((1 << bits) - 1)
    for slot in range(1 << bits):
        table[slot] = 0
    for index in range(count):
        key = keys[index]
        place = key * MULTIPLIER >> np.uint64(64 - bits)
        while table[place] and keys[table[place] - np.uint32(1)] != key:
            place = (place + np.uint64(1)) & mask
        if not table[place]:
            table[place] = index + 1
        earliest = np.uint32(table[place] - np.uint32(1))
        first[index] = earliest
        copies[index] = 0
        copies[earliest] += 1


@kernel
def count_ngrams(words: Array, ends: Array, count: int, scratch: Any, counts: Any) -> None:
    """Fill in the n-gram fields of `counts`. `ends[i]` is the characters in the words before `i`."""
    keys, starts, table, first, copies, is_remembered = scratch
    live = max(count - 1, 0)
    for index in range(live):
        starts[index] = index
        keys[index] = words[index] * MULTIPLIER + words[index + 1]

    for size in range(2, min(LONGEST_NGRAM, count) + 1):
        group(keys, live, table, first, copies)
        # If nothing repeats, the first n-gram is the most common one.
        top_copies, top_start = 1, 0
        repeated_chars = covered_chars = covered_until = jumped_chars = jumped_until = kept = 0
        previous, previous_key = -2, keys[0]
        for index in range(live):
            equal = copies[first[index]]
            if equal == 1:
                continue
            start, key = int(np.int64(starts[index])), keys[index]
            repeated_chars += ends[start + size] - ends[start]
            if first[index] != index:
                covered_chars += ends[start + size] - ends[max(start, covered_until)]
                covered_until = start + size
            elif equal > top_copies:
                top_copies, top_start = equal, start
            # A scan that jumps over each repeat does not remember the n-grams that start within it.
            if first[index] == index:
                is_remembered[index] = start >= jumped_until
            elif start >= jumped_until:
                if is_remembered[first[index]]:
                    jumped_chars += ends[start + size] - ends[start]
                    jumped_until = start + size
                is_remembered[first[index]] = True
            # A longer n-gram can repeat only where both of the shorter ones in it do.
            if previous == start - 1:
                starts[kept] = previous
                keys[kept] = previous_key * MULTIPLIER + words[previous + size]
                kept += 1
            previous, previous_key = start, key
        live = kept

        counts["top_copies"][size] = top_copies
        counts["top_chars"][size] = top_copies * (ends[top_start + size] - ends[top_start])
        counts["repeated_chars"][size] = repeated_chars
        counts["covered_chars"][size] = covered_chars
        counts["jumped_chars"][size] = jumped_chars
        # Summed over all n-grams, the ends in the middle of the text cancel out.
        for offset in range(size):
            counts["ngram_chars"][size] += ends[count - offset] - ends[offset]


def scratch_for(items: int) -> tuple[Array, ...]:
    slots = 1 << max(4, (2 * items).bit_length())
    indexes = (np.empty(size, np.uint32) for size in (items, slots, items, items))
    return np.empty(items, np.uint64), *indexes, np.empty(items, np.bool_)


def ngram_counters(rows: int, names: str) -> Array:
    """Return zeroed records with the fields in `names`, and with those that `count_ngrams` fills in."""
    by_size = "top_copies top_chars repeated_chars covered_chars jumped_chars ngram_chars"
    fields = [(name, np.int64, ()) for name in names.split()]
    return np.zeros(rows, [*fields, *((name, np.int64, (LONGEST_NGRAM + 1,)) for name in by_size.split())])
