"""Compute the statistics of Data-Juicer's filters, by its definitions of word, line and special character."""

import math
import re
from functools import cache
from typing import Any, TypedDict

import numpy as np

from etl import Batch, udf

from ..arrays import Array, counters, longest, offsets_and_bytes, share, struct_array
from ..characters import decode_all, flag_table, python_lower_case
from ..kernels import kernel
from ..words import HASH_START, MULTIPLIER, extend, finish
from .lines import line_end
from .repeats import group, scratch_for

_ALPHANUMERIC, _LETTER, _SPECIAL, _GAP = 1, 2, 4, 8
# Besides emoji. A few are letters, which published thresholds count as special all the same.
_SPECIAL_POINTS = """
    9-d 20-40 5b-60 7b-7e 81-85 91-93 95-99 9c-9d a1-ab ad-b4 b7-bf d7 f7-f8 131 26a 2ba-2bc 2c8 2cc 2d0 2d8
    2da 2dc 3c0 413 60c 647 66a 66c 6e9 93e 940 947 94d 97d 9be e51 2002-2003 2005 2008-200b 2010-2011
    2013-2016 2018-201a 201c-2020 2022 2024 2026 202f-2030 2032-2033 2039-203a 203f 2043-2044 20a8 20aa 20ac
    2103 2122 2190-2193 21d3 2206 2208 2212 221a 221e-221f 223c 2248 2256 2264-2265 2295 22c5 2550 25a0 25ac
    25b2 25b4 25b7 25ba-25bc 25c6 25cf 25e6 2605-2606 261b 263b 2661 2665 266b 2713 2726 2731 2756 27a4 27a9
    2800 3000-3002 300a-300d 3010-3011 309c 30b7 30c3-30c4 30f3 30fb-30fc 4e00 4e0a 58eb fd3e-fd3f feff ff01
    ff08-ff09 ff0c ff0e ff11 ff1a-ff1b ff1f ff3e ff5e fffc-fffd
"""
_COUNTS = """chars alphanumerics letters specials lines longest_line words
    word_ngrams repeated_word_ngrams char_ngrams top_char_ngrams"""


class DataJuicerSignals(TypedDict):
    length: int
    letter_count: int
    alphanumeric_share: float
    special_char_share: float
    mean_line_length: float
    max_line_length: int
    word_count: int
    word_repetition: float
    char_repetition: float


@udf
def datajuicer_signals(
    text: Batch[str], word_ngram: int = 10, char_ngram: int = 10
) -> Batch[DataJuicerSignals]:
    """Measure a text's lengths, shares and repetition, as Data-Juicer does.

    The fields, and the filters that use them: `length` (text_length_filter), `alphanumeric_share` and
    `letter_count` (alphanumeric_filter), `special_char_share` (special_characters_filter),
    `mean_line_length` (average_line_length_filter), `max_line_length` (maximum_line_length_filter),
    `word_count` (words_num_filter), `word_repetition` (word_repetition_filter) and `char_repetition`
    (character_repetition_filter). An n-gram size of 0 skips that repetition, which is most of the work.

    Example: datajuicer_signals('to be, or not to be 42', 2).word_repetition => 0.4
    """
    if word_ngram < 0 or char_ngram < 0:
        raise ValueError("the size of an n-gram is 0 or more")
    offsets, data = offsets_and_bytes(text)
    room = longest(offsets) + 1
    counts = counters(len(text), _COUNTS)
    buffers = np.empty(room, np.uint32), np.empty(room, np.uint64)
    tables = _flags(), python_lower_case()
    _count_each(offsets, data, tables, word_ngram, char_ngram, buffers, scratch_for(room), counts)
    return struct_array(
        {
            "length": counts["chars"],
            "letter_count": counts["letters"],
            "alphanumeric_share": share(counts["alphanumerics"], counts["chars"]),
            "special_char_share": share(counts["specials"], counts["chars"]),
            "mean_line_length": share(counts["chars"], counts["lines"]),
            "max_line_length": counts["longest_line"],
            "word_count": counts["words"],
            "word_repetition": share(counts["repeated_word_ngrams"], counts["word_ngrams"]),
            "char_repetition": share(counts["top_char_ngrams"], counts["char_ngrams"]),
        }
    )


def raw_words(text: str) -> list[str]:
    return re.findall("[^ \n\t]+", text)


def refined(word: str) -> str:
    """Strip the special characters from both ends of a word."""
    specials, start, end = special_characters(), 0, len(word)
    while start < end and word[start] in specials:
        start += 1
    while start < end and word[end - 1] in specials:
        end -= 1
    return word[start:end]


@cache
def special_characters() -> frozenset[str]:
    return frozenset(map(chr, np.flatnonzero(_flags() & _SPECIAL).tolist()))


@cache
def _flags() -> Array:
    listed = re.sub(r"(\w+)\s*", lambda point: f"\\u{point[1]:0>4}", _SPECIAL_POINTS.strip())
    special = listed + r"[\p{Emoji}--\p{Regional_Indicator}]"
    return flag_table({_ALPHANUMERIC: r"\pL\pN", _LETTER: r"\pL", _SPECIAL: special, _GAP: r" \n\t"})


@kernel
def _count_each(
    offsets: Array,
    data: Array,
    tables: Any,
    word_ngram: int,
    char_ngram: int,
    buffers: Any,
    scratch: Any,
    results: Array,
) -> None:
    flags, lower = tables
    points, hashes = buffers
    keys, frequencies, table, first, copies, _ = scratch
    for row in range(len(results)):
        counts = results[row]
        chars = decode_all(data, offsets[row], offsets[row + 1], points)
        _count_characters(points, chars, flags, counts)
        if word_ngram:
            ngrams = _roll(hashes, _hash_words(points, chars, flags, lower, hashes), word_ngram, keys)
            group(keys, ngrams, table, first, copies)
            counts["word_ngrams"] = ngrams
            for index in range(ngrams):
                counts["repeated_word_ngrams"] += copies[index] * (copies[index] > 1)
        if char_ngram:
            ngrams = _roll(points, chars, char_ngram, keys)
            group(keys, ngrams, table, first, copies)
            counts["char_ngrams"] = ngrams
            counts["top_char_ngrams"] = _sum_of_commonest(copies, ngrams, frequencies)


@kernel
def _count_characters(points: Array, chars: int, flags: Array, counts: Any) -> None:
    alphanumerics = letters = specials = words = is_counted = 0
    for at in range(chars):
        kind: Any = np.int64(flags[points[at]])
        alphanumerics += kind & _ALPHANUMERIC
        letters += kind & _LETTER != 0
        is_plain = kind & _SPECIAL == 0
        specials += not is_plain
        words += is_plain & (is_counted == 0)
        is_counted = (is_counted | is_plain) & (kind & _GAP == 0)
    counts["chars"], counts["words"], counts["letters"] = chars, words, letters
    counts["alphanumerics"], counts["specials"] = alphanumerics, specials
    at = 0
    while at < chars:
        end, following = line_end(points, at, chars)
        counts["lines"] += 1
        counts["longest_line"] = max(counts["longest_line"], end - at)
        at = following


@kernel
def _hash_words(points: Array, chars: int, flags: Array, lower: Array, hashes: Array) -> int:
    """Hash each word in lower case, without the special characters at its ends, and return the count."""
    words = at = 0
    while at < chars:
        state = up_to_last_plain = HASH_START
        has_plain = False
        while at < chars and not flags[points[np.uint64(at)]] & _GAP:
            point = lower[points[np.uint64(at)]]
            is_plain = flags[point] & _SPECIAL == 0
            has_plain |= is_plain
            state = extend(state, point) if has_plain else state
            up_to_last_plain = state if is_plain else up_to_last_plain
            at += 1
        hashes[np.uint64(words)] = finish(up_to_last_plain)
        words += has_plain
        at += 1
    return words


@kernel
def _roll(values: Array, count: int, size: int, keys: Array) -> int:
    """Write a rolling hash of each run of `size` values to `keys`, and return the count."""
    state, leaving = np.uint64(0), np.uint64(1)
    for at in range(min(size - 1, count)):
        state = state * MULTIPLIER + np.uint64(values[at])
        leaving *= MULTIPLIER
    for at in range(count - size + 1):
        state = state * MULTIPLIER + np.uint64(values[np.uint64(at + size - 1)])
        keys[at] = state
        state -= leaving * np.uint64(values[at])
    return max(count - size + 1, 0)


@kernel
def _sum_of_commonest(copies: Array, count: int, frequencies: Array) -> int:
    """Sum the largest counts above 1, taking as many as the square root of the number of distinct n-grams."""
    distinct = repeated = highest = 0
    for index in range(count):
        frequencies[np.uint64(repeated)] = copies[index]
        distinct += copies[index] > 0
        repeated += copies[index] > 1
        highest = max(highest, int(copies[index]))
    wanted = min(int(math.sqrt(distinct)), repeated)
    # Bisect for the count of the last one that is taken.
    low, high = 2, highest
    while low < high:
        middle, reaching = (low + high + 1) // 2, 0
        for index in range(repeated):
            reaching += frequencies[index] >= middle
        low, high = (middle, high) if reaching >= wanted else (low, middle - 1)
    total = wanted * low
    for index in range(repeated):
        total += max(int(frequencies[index]) - low, 0)
    return total
