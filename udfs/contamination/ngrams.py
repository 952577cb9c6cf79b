"""Hash word n-grams by their letters and digits alone, so that no change of spacing hides one.

`don't`, `dont` and `don t` are then the same, though they are not the same number of words.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..characters import DIGIT, LETTER, WEIGHT_SHIFT, decode, lower_case, script_classes
from ..kernels import kernel
from ..words import MULTIPLIER, finish, hash_between, word_buffer

_SHARP_S, _S = np.uint64(ord("ß")), np.uint64(ord("s"))


class Letters(NamedTuple):
    """Holds a text's rolling hash and letter count at the end of each word. Entry 0 is before the first."""

    classes: Array
    lower: Array
    # How many letters an ending has: 2, 4, 8 or 16.
    ending_length: int
    states: Array
    lengths: Array
    endings: Array

    @staticmethod
    def room(longest_text: int, ending_length: int) -> "Letters":
        buffers = word_buffer(longest_text), word_buffer(longest_text, np.int64), word_buffer(longest_text)
        return Letters(script_classes(), lower_case(), ending_length, *buffers)


@kernel
def read_letters(text: Array, letters: Letters) -> int:
    """Fill in `letters` for a text, and return the number of words, as `fold_words` finds them.

    A character that is a word counts as two letters.
    """
    classes, lower, ending_length, states, lengths, endings = letters
    shift = np.uint64(64 // ending_length)
    state, ending, length = np.uint64(0), np.uint64(0), 0
    states[0], lengths[0] = state, length
    count, at, is_open = 0, 0, False
    while at < len(text):
        point, at = decode(text, at)
        kind = classes[np.uint64(point)]
        is_word, stands_alone = kind & (LETTER | DIGIT) != 0, kind >> WEIGHT_SHIFT != 0
        if is_word:
            letter = np.uint64(lower[np.uint64(point)] if point < len(lower) else point)
            if letter == _SHARP_S:  # whose upper case is SS
                letter, length = _S, length + 1
                state, ending = state * MULTIPLIER + _S, (ending << shift) + _S * MULTIPLIER
            elif stands_alone:
                state, ending, length = state * MULTIPLIER, ending << shift, length + 1
            state, ending = state * MULTIPLIER + letter, (ending << shift) + letter * MULTIPLIER
            length += 1
            count += stands_alone or not is_open
            word = np.uint64(count)
            states[word], lengths[word], endings[word] = state, length, ending
        is_open = is_word and not stands_alone
    return count


@kernel
def hash_words(letters: Letters, first: int, stop: int) -> Any:
    length = letters.lengths[stop] - letters.lengths[first]
    return hash_between(letters.states[first], letters.states[stop], length)


@kernel
def hash_ending(letters: Letters, stop: int) -> Any:
    """Return the hash of the last letters of the words before `stop`."""
    return finish(letters.endings[stop])
