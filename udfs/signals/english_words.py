"""Split words nearly as spaCy's English tokenizer does: punctuation and contractions stand alone.

This module has the tokenizer's rules for prefixes, suffixes and infixes, but not its list of exceptions.
"""

from functools import cache
from typing import Any

import numpy as np

from ..arrays import Array
from ..characters import flag_table
from ..kernels import kernel
from ..words import HASH_START, extend, finish

GAP, ALPHA, PUNCTUATION, TERMINAL = 1, 2, 4, 8
_LOWER, _UPPER, _DIGIT, _OPENS, _CLOSES, _ICON, _DASH, _QUOTE = (16 << bit for bit in range(8))
_QUOTES = "'\"”“`‘´’‚,„»«「」『』（）〔〕【】《》〈〉⟦⟧"
_MARKS = _QUOTES + r"…:;!?¿؟¡()\[\]{}<>_#*&。？！，、；：～·।،۔؛٪—–\p{So}"
_DOT, _PLUS, _COMMA, _COLON, _SLASH, _HYPHEN = map(ord, ".+,:/-")
_APOSTROPHES = tuple(map(ord, "'’"))
_JOINERS, _OPERATORS = tuple(map(ord, ":<>=/")), tuple(map(ord, "+-*^"))
_UNITS = tuple(map(ord, "%+$£€¥"))
_AFTER_ONE = tuple(map(ord, "sSdm"))
_AFTER_TWO = tuple(ord(first) << 8 | ord(second) for first, second in ("ll", "re", "ve"))
_N, _T = map(ord, "nt")


@cache
def word_flags() -> Array:
    return flag_table(
        {
            GAP: r"\s\x1c-\x1f",
            ALPHA: r"\pL",
            PUNCTUATION: r"!-/:-@\[-`{-~\p{Cc}\p{Sentence_Terminal}"
            "—”％１〈、━【「」，】；“《„’∶´（–：～«〉》）…►»",
            TERMINAL: r"\p{Sentence_Terminal}",
            _LOWER: r"\p{Ll}\p{Lo}",
            _UPPER: r"\p{Lu}\p{Lo}",
            _DIGIT: "0-9",
            _OPENS: _MARKS + r"§%=\p{Sc}",
            _CLOSES: _MARKS,
            _ICON: r"\p{So}…",
            _DASH: r"\-–—~",
            _QUOTE: _QUOTES,
        }
    )


@kernel
def mark_words(points: Array, count: int, flags: Array, starts: Array) -> None:
    """Set `starts` wherever a word starts without a space before it."""
    at = 0
    while at < count:
        start, all_flags = at, ALPHA
        while at < count and not flags[points[np.uint64(at)]] & GAP:
            all_flags &= flags[points[np.uint64(at)]]
            starts[np.uint64(at)] = False
            at += 1
        if not all_flags and at - start > 1:
            _mark_chunk(points, start, at, flags, starts)
        at += 1


@kernel
def next_word(points: Array, at: int, count: int, flags: Array, starts: Array) -> tuple[int, int, int, int]:
    """Return the next word's hash, start, end and flags.

    It has ALPHA if any of its characters has, and PUNCTUATION if all have.
    """
    while at < count and flags[points[np.uint64(at)]] & GAP:
        at += 1
    start, state, some, every = at, HASH_START, 0, PUNCTUATION
    while at < count:
        point = points[np.uint64(at)]
        kind: Any = np.int64(flags[point])
        if kind & GAP or (starts[np.uint64(at)] and at > start):
            break
        state, some, every = extend(state, point), some | kind, every & kind
        at += 1
    return finish(state), start, at, some & ALPHA | every


@kernel
def _mark_chunk(points: Array, start: int, end: int, flags: Array, starts: Array) -> None:
    length = _prefix(points, start, end, flags)
    while length:
        start += length
        starts[start] = True
        length = _prefix(points, start, end, flags)
    length = _suffix(points, start, end, flags)
    while length:
        end -= length
        starts[end] = True
        length = _suffix(points, start, end, flags)
    for at in range(start, end - 2):
        if points[at] == _COLON and points[at + 1] == _SLASH and points[at + 2] == _SLASH:
            return
    at = start + 1
    while at < end - 1:
        length = _infix(points, at, end, flags)
        if length:
            starts[at] = starts[at + length] = True
        at += max(length, 1)


@kernel
def _prefix(points: Array, start: int, end: int, flags: Array) -> int:
    if start == end:
        return 0
    before_digit = start + 1 < end and flags[points[start + 1]] & _DIGIT != 0
    if flags[points[start]] & _OPENS or (points[start] == _PLUS and not before_digit):
        return 1
    return _dots(points, start, end, 1)


@kernel
def _suffix(points: Array, start: int, end: int, flags: Array) -> int:
    if end - start < 2:
        return 0
    last, before = points[end - 1], points[end - 2]
    third = points[end - 3] if end - start > 2 else np.uint32(0)
    if flags[last] & _CLOSES or (flags[before] & _DIGIT and last in _UNITS):
        return 1
    if last == _DOT:
        # An initial keeps its dot, as do the letters of "e.g."
        if flags[before] & ALPHA and (third == _DOT or not third):
            return 0
        if flags[before] & (_LOWER | _DIGIT | _CLOSES) or flags[before] & flags[third] & _UPPER:
            return 1
        return _dots(points, end - 1, start - 1, -1)
    if before in _APOSTROPHES:
        return 3 if third == _N and last == _T else 2 if last in _AFTER_ONE else 0
    return 3 if third in _APOSTROPHES and last < 0x80 and before << 8 | last in _AFTER_TWO else 0


@kernel
def _infix(points: Array, at: int, end: int, flags: Array) -> int:
    point, before, after = points[at], flags[points[at - 1]], flags[points[at + 1]]
    if flags[point] & _ICON:
        return 1
    if point == _DOT:
        return 1 if before & (_LOWER | _QUOTE) and after & (_UPPER | _QUOTE) else _dots(points, at, end, 1)
    if point == _COMMA:
        return 1 if before & after & ALPHA else 0
    if before & after & _DIGIT and point in _OPERATORS:
        return 1
    if before & (ALPHA | _DIGIT):
        length = 2 if point == _HYPHEN and points[at + 1] == _HYPHEN and at + 2 < end else 1
        if (flags[point] & _DASH or point in _JOINERS) and flags[points[at + length]] & ALPHA:
            return length
    return 0


@kernel
def _dots(points: Array, at: int, stop: int, step: int) -> int:
    """Return the length of the run of dots at `at`, or 0 if it has fewer than two."""
    length = 0
    while at != stop and points[at] == _DOT:
        at += step
        length += 1
    return length if length > 1 else 0
