"""Count what the Gopher rules look at: words, lines, paragraphs and their repeats."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import Array, longest, offsets_and_bytes
from ..characters import LETTER, SPACE, WEIGHT_SHIFT, WORD_WEIGHT, decode
from ..kernels import kernel
from ..words import HASH_START, extend, finish
from .repeats import count_ngrams, group, ngram_counters, scratch_for

_SCALARS = """words word_chars double_median_length letter_words symbol_words stop_words
    lines line_chars bullet_lines ellipsis_lines later_lines later_line_chars equal_lines equal_line_chars
    paragraphs later_paragraphs later_paragraph_chars"""
STOP_WORDS = ["the", "be", "to", "of", "and", "that", "have", "with"]
_NEWLINE, _HASH_SIGN, _STAR, _DASH, _DOT, _ELLIPSIS = map(ord, "\n#*-.…")
_OTHER_BULLETS = tuple(map(ord, "•‣⁃●○◦▪■·"))


def count_text(texts: pa.Array, classes: Array, stop_words: list[str], raw_lines: bool) -> Array:
    """Return a record of counts for each text.

    Unless `raw_lines`, lines are trimmed and blank ones skipped.
    """
    offsets, data = offsets_and_bytes(texts)
    room = longest(offsets) // 2 + 3
    counts = ngram_counters(len(texts), _SCALARS)
    stops = np.array([hash_of(word) for word in stop_words], np.uint64)
    buffers = (
        np.empty(room, np.uint64),
        np.empty(room, np.int64),
        np.empty(room, np.bool_),
        np.empty(64, np.int64),
    )
    _count_each(offsets, data, classes, stops, raw_lines, buffers, scratch_for(room), counts)
    return counts


def hash_of(word: str) -> Any:
    state = HASH_START
    for character in word:
        state = np.uint64(extend(state, ord(character)))
    return finish(state)


@kernel
def _count_each(
    offsets: Array,
    data: Array,
    classes: Array,
    stops: Array,
    raw_lines: bool,
    buffers: Any,
    scratch: Any,
    results: Array,
) -> None:
    hashes, sizes, opens_paragraph, histogram = buffers
    for row in range(len(results)):
        text, counts = data[offsets[row] : offsets[row + 1]], results[row]
        words = _split_words(text, classes, hashes, sizes, counts)
        for stop in stops:
            found = 0
            for index in range(words):
                found += hashes[index] == stop
            counts["stop_words"] += found
        counts["double_median_length"] = _double_median(sizes, words, histogram)
        count_ngrams(hashes, sizes, words, scratch, counts)
        lines = _split_lines(text, raw_lines, hashes, sizes, opens_paragraph, counts)
        _count_repeated_lines(hashes, sizes, opens_paragraph, lines, scratch, counts)


@kernel
def _split_words(text: Array, classes: Array, hashes: Array, ends: Array, counts: Any) -> int:
    words = chars = letter_words = symbol_words = at = 0
    ends[0] = 0
    while at < len(text):
        state, before = HASH_START, chars
        seen = weight = 0
        has_symbol = False
        while at < len(text) and weight < WORD_WEIGHT:
            point, at = decode(text, at)
            kind = classes[np.uint64(point)]
            if kind & SPACE:
                break
            state = extend(state, point)
            chars += 1
            seen |= kind
            weight += kind >> WEIGHT_SHIFT
            has_symbol |= (point == _HASH_SIGN) | (point == _ELLIPSIS)
        if chars > before:
            hashes[np.uint64(words)] = finish(state)
            words += 1
            ends[np.uint64(words)] = chars
            letter_words += seen & LETTER != 0
            symbol_words += has_symbol
    counts["words"], counts["word_chars"] = words, chars
    counts["letter_words"], counts["symbol_words"] = letter_words, symbol_words
    return words


@kernel
def _double_median(ends: Array, words: int, histogram: Array) -> int:
    """Return the sum of the two middle word lengths. A length beyond the histogram counts as its last."""
    for length in range(len(histogram)):
        histogram[length] = 0
    for index in range(words):
        histogram[np.uint64(min(ends[index + 1] - ends[index], len(histogram) - 1))] += 1
    total = shorter = 0
    for length in range(len(histogram)):
        for middle in ((words - 1) // 2, words // 2):
            total += length * (shorter <= middle < shorter + histogram[length])
        shorter += histogram[length]
    return total


@kernel
def _split_lines(
    text: Array, raw: bool, hashes: Array, sizes: Array, opens_paragraph: Array, counts: Any
) -> int:
    lines = at = 0
    after_blank = True
    while at <= len(text):
        while not raw and at < len(text) and text[at] <= 0x20 and text[at] != _NEWLINE:
            at += 1
        start, state, chars = at, HASH_START, 0
        while at < len(text) and text[np.uint64(at)] != _NEWLINE:
            state = extend(state, text[np.uint64(at)])
            chars += text[np.uint64(at)] & 0xC0 != 0x80
            at += 1
        end = at
        at += 1
        # Splitting on runs of newlines leaves an empty line only at either end of the text.
        if start == end and not (raw and (start == 0 or end == len(text))):
            after_blank = True
            continue
        hashes[lines], sizes[lines], opens_paragraph[lines] = finish(state), chars, after_blank
        lines += 1
        after_blank = False
        counts["line_chars"] += chars
        if start < end:
            opening, _ = decode(text, start)
            counts["bullet_lines"] += opening in (_STAR, _DASH) or (not raw and opening in _OTHER_BULLETS)
        if end - start >= 3:
            one, two, three = text[end - 3], text[end - 2], text[end - 1]
            is_dots = not raw and one == _DOT and two == _DOT and three == _DOT
            counts["ellipsis_lines"] += is_dots or (one == 0xE2 and two == 0x80 and three == 0xA6)
    counts["lines"] = lines
    return lines


@kernel
def _count_repeated_lines(
    hashes: Array, sizes: Array, opens_paragraph: Array, lines: int, scratch: Any, counts: Any
) -> None:
    _, _, table, first, copies, _ = scratch
    group(hashes, lines, table, first, copies)
    paragraphs = 0
    for index in range(lines):
        line, chars = hashes[index], sizes[index]
        if first[index] != index:
            counts["later_lines"] += 1
            counts["later_line_chars"] += chars
        if copies[first[index]] > 1:
            counts["equal_lines"] += 1
            counts["equal_line_chars"] += chars
        # The paragraphs take the place of lines that are already counted.
        if opens_paragraph[index]:
            hashes[paragraphs], sizes[paragraphs] = line, chars
            paragraphs += 1
        else:
            hashes[paragraphs - 1] = extend(finish(hashes[paragraphs - 1]), line)
            sizes[paragraphs - 1] += chars
    counts["paragraphs"] = paragraphs
    group(hashes, paragraphs, table, first, copies)
    for index in range(paragraphs):
        if first[index] != index:
            counts["later_paragraphs"] += 1
            counts["later_paragraph_chars"] += sizes[index]
