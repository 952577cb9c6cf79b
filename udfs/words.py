"""Hash the words of a text, for comparing texts whatever their case and punctuation."""

from typing import Any

import numpy as np

from .arrays import Array
from .characters import DIGIT, LETTER, WEIGHT_SHIFT, WORD_WEIGHT, decode, script_classes
from .kernels import kernel

HASH_START = np.uint64(0xCBF29CE484222325)
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def extend(state: Any, value: Any) -> Any:
    return (state ^ np.uint64(value)) * MULTIPLIER


@kernel
def finish(state: Any) -> Any:
    """Finish a hash by folding its high half back down, since multiplying moves information only upward."""
    state = (state ^ state >> np.uint64(32)) * MULTIPLIER
    return state ^ state >> np.uint64(29)


@kernel
def fold_words(text: Array, classes: Array, lower: Array, hashes: Array) -> int:
    """Hash each run of letters and digits, in lower case, and return how many there are.

    In a script without spaces each character is a word, so that one edit shifts nothing. A hash
    is odd if its word has a letter.
    """
    zero, one = np.uint64(0), np.uint64(1)
    at, count, state, kinds, was_open = 0, zero, zero, zero, zero
    # A branch at each word's end would be mispredicted. So masks start a word afresh, and every
    # character writes its word's state so far; what is no word writes where the next word will.
    while at < len(text):
        point, at = decode(text, at)
        kind = np.uint64(classes[np.uint64(point)])
        is_word = np.uint64(kind & np.uint64(LETTER | DIGIT) != zero)
        is_open = is_word & np.uint64(kind < np.uint64(1 << WEIGHT_SHIFT))
        goes_on = zero - (was_open & is_open)
        letter = lower[np.uint64(point)] if point < len(lower) else point
        state, kinds = extend(state & goes_on | HASH_START & ~goes_on, letter), kinds & goes_on | kind
        count += is_word & ~goes_on
        slot = (count - is_word) << one
        hashes[slot], hashes[slot + one] = state, kinds
        was_open = is_open
    for word in range(np.int64(count)):
        has_letter = hashes[2 * word + 1] & np.uint64(LETTER) != zero
        hashes[word] = finish(hashes[2 * word]) << one | np.uint64(has_letter)
    return int(np.int64(count))


@kernel
def place_words(text: Array, classes: Array, starts: Array, stops: Array, weights: Array) -> int:
    """Write where the words of `fold_words` start and stop, in characters from 0, and return their count.

    `weights` has the sum before each and after the last. A character that stands alone is part of a word.
    """
    count, at, place, is_open = 0, 0, 0, False
    weights[0] = 0
    while at < len(text):
        point, at = decode(text, at)
        kind = classes[np.uint64(point)]
        is_word, stands_alone = kind & (LETTER | DIGIT) != 0, kind >> WEIGHT_SHIFT != 0
        if is_word:
            if stands_alone or not is_open:
                starts[count] = place
                weights[count + 1] = weights[count] + (kind >> WEIGHT_SHIFT if stands_alone else WORD_WEIGHT)
                count += 1
            stops[count - 1] = place + 1
        is_open = is_word and not stands_alone
        place += 1
    return count


@kernel
def hash_window(hashes: Array, start: int, length: int) -> Any:
    state = HASH_START
    for at in range(start, start + length):
        state = state * MULTIPLIER + hashes[np.uint64(at)]
    return finish(state)


@kernel
def hash_between(before: Any, after: Any, length: int) -> Any:
    """Hash the `length` values that took a rolling `state * MULTIPLIER + value` from `before` to `after`."""
    factor = MULTIPLIER
    while length:
        if length & 1:
            before *= factor
        factor *= factor
        length >>= 1
    return finish(after - before)


def word_places(text: str) -> tuple[Array, Array, Array]:
    """Return the starts, stops and weights that `place_words` finds in a text."""
    starts, stops = np.empty((2, len(text)), np.int32)
    weights = word_buffer(len(text), np.int64)
    count = place_words(np.frombuffer(text.encode(), np.uint8), script_classes(), starts, stops, weights)
    return starts[:count], stops[:count], weights[: count + 1]


def word_buffer(longest_text: int, dtype: type = np.uint64) -> Array:
    """Allocate two slots for each word of a text of this many bytes. What is not used takes no memory."""
    return np.empty(2 * longest_text + 2, dtype)
