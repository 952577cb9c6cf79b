"""Words as hashes, for comparing texts whatever their case and punctuation."""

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
    """Multiplying moves information only upward, so the high half is folded back down."""
    state = (state ^ state >> np.uint64(32)) * MULTIPLIER
    return state ^ state >> np.uint64(29)


@kernel
def fold_words(text: Array, classes: Array, lower: Array, hashes: Array) -> int:
    """Hash each run of letters and digits, in lower case, and return how many there are.

    In a script without spaces each character is a word, so that one edit shifts nothing. A hash
    is odd if its word has a letter.
    """
    count, at = 0, 0
    state, seen = HASH_START, 0
    while at < len(text):
        point, at = decode(text, at)
        kind = classes[np.uint64(point)]
        is_word, stands_alone = kind & (LETTER | DIGIT), kind >> WEIGHT_SHIFT
        if seen and (stands_alone or not is_word):
            hashes[count] = _word_hash(state, seen)
            count += 1
            state, seen = HASH_START, 0
        if is_word:
            state = extend(state, lower[np.uint64(point)] if point < len(lower) else point)
            seen |= kind
            if stands_alone or at == len(text):
                hashes[count] = _word_hash(state, seen)
                count += 1
                state, seen = HASH_START, 0
    return count


@kernel
def place_words(text: Array, classes: Array, starts: Array, stops: Array, weights: Array) -> int:
    """Where the words of `fold_words` start and stop, in characters from 0.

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
def _word_hash(state: Any, seen: int) -> Any:
    return finish(state) << np.uint64(1) | np.uint64(seen & LETTER != 0)


@kernel
def hash_window(hashes: Array, start: int, length: int) -> Any:
    state = HASH_START
    for at in range(start, start + length):
        state = state * MULTIPLIER + hashes[np.uint64(at)]
    return finish(state)


@kernel
def hash_between(before: Any, after: Any, length: int) -> Any:
    """Of the `length` values that took a running `state * MULTIPLIER + value` from one state to another."""
    factor = MULTIPLIER
    while length:
        if length & 1:
            before *= factor
        factor *= factor
        length >>= 1
    return finish(after - before)


def word_places(text: str) -> tuple[Array, Array, Array]:
    """The starts, stops and weights of `place_words`."""
    starts, stops = np.empty((2, len(text)), np.int32)
    weights = word_buffer(len(text), np.int64)
    count = place_words(np.frombuffer(text.encode(), np.uint8), script_classes(), starts, stops, weights)
    return starts[:count], stops[:count], weights[: count + 1]


def word_buffer(longest_text: int, dtype: type = np.uint64) -> Array:
    """Room for the words of a text of this many bytes. What is not used takes no memory."""
    return np.empty(longest_text + 2, dtype)
