"""Find in one fast pass where personal data may be, so that patterns run on little of a text."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import Array, offsets_and_bytes
from ..kernels import kernel

AT_SIGN, NUMBER, COLONS, TOKEN, KEY_BLOCK, PARAMETER, BASE64, PREFIX = range(8)
_DIGIT, _LETTER, _IN_NUMBER, _IN_IPV6, _IN_TOKEN, _TRIGGER, _IN_BASE64, _OPENS = (
    1 << bit for bit in range(8)
)
_AT, _DOT, _COLON, _DASH, _EQUALS, _UNDERSCORE, _A, _I, _K, _S = b"@.:-=_AIKS"
_BEGIN = np.frombuffer(b"-----BEGIN", np.uint8)
# What typesetting puts within a number: dashes, minus signs, and spaces that are thin or do not break.
DASHES, SPACES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\u30fc\ufe63\uff0d", "\xa0\u2007\u2009\u202f"
_MARKS = tuple(int.from_bytes(mark.encode()) for mark in DASHES + SPACES)
_DIGITS, _LETTERS = b"0123456789", bytes([*range(65, 91), *range(97, 123)])
_MEMBERS = {
    _DIGIT: _DIGITS,
    _LETTER: _LETTERS,
    _IN_NUMBER: b" ().-/",
    _IN_IPV6: _DIGITS + b"abcdefABCDEF:",
    _IN_TOKEN: _DIGITS + _LETTERS + b"_-",
    _TRIGGER: _DIGITS + b"@:-=_A",
    _IN_BASE64: _DIGITS + _LETTERS + b"/+",
    _OPENS: b"?&#;",
}
_CLASSES = np.array(
    [sum(flag for flag, held in _MEMBERS.items() if byte in held) for byte in range(256)], np.uint8
)


def find_candidates(texts: pa.Array) -> Array:
    """Return the row, the kind, the first byte and the end of each candidate for personal data.

    A candidate is one of these:
    - an `@`;
    - digits with up to three marks between each, seven in all or four with three dots;
    - hex digits and colons, with a digit and either `::` or six colons;
    - 20 letters, digits, `_` and `-`, with a letter and a digit;
    - 40 characters of Base64 with a digit;
    - the name of a URL's parameter;
    - `-----BEGIN`;
    - what may be a key's prefix, since many keys have no digit.
    """
    offsets, data = offsets_and_bytes(texts)
    found = np.empty((offsets[-1] - offsets[0], 4), np.int64)
    return found[: _scan_each(offsets, data, _CLASSES, _BEGIN, found)]


@kernel
def _scan_each(offsets: Array, data: Array, classes: Array, begin: Array, found: Array) -> int:
    count = 0
    for row in range(len(offsets) - 1):
        text = data[offsets[row] : offsets[row + 1]]
        number_end = colons_end = token_end = base64_end = 0
        for at in range(len(text)):
            byte = text[at]
            if not classes[byte] & _TRIGGER:
                continue
            if byte == _AT:
                count = _note(found, count, (row, AT_SIGN, at, at + 1))
            elif byte == _EQUALS:
                start = at
                while start and at - start < 30 and classes[text[start - 1]] & _IN_TOKEN:
                    start -= 1
                if 0 < start < at and classes[text[start - 1]] & _OPENS:
                    count = _note(found, count, (row, PARAMETER, start, at))
            elif byte == _DASH:
                length = 0
                while length < len(begin) and at + length < len(text) and text[at + length] == begin[length]:
                    length += 1
                if length == len(begin):
                    count = _note(found, count, (row, KEY_BLOCK, at, at + length))
                elif _is_before_a_key(text, at, classes, _DIGIT | _LETTER):
                    count = _note(found, count, (row, PREFIX, at, at + 1))
            elif byte == _UNDERSCORE:
                if _is_before_a_key(text, at, classes, _DIGIT | _LETTER):
                    count = _note(found, count, (row, PREFIX, at, at + 1))
            elif byte == _A:  # as in AKIA, ASIA and AIza
                if _is_before_a_key(text, at, classes, _IN_TOKEN) and text[at + 1] in (_I, _K, _S):
                    count = _note(found, count, (row, PREFIX, at, at + 1))
            elif byte == _COLON:
                if at >= colons_end:
                    start, colons_end, seen = _run_around(text, at, classes, _IN_IPV6)
                    if seen & _DIGIT and _has_ipv6_colons(text, at, colons_end):
                        count = _note(found, count, (row, COLONS, start, colons_end))
            else:
                if at >= number_end:
                    number_end, is_long = _number_from(text, at, classes)
                    if is_long:
                        count = _note(found, count, (row, NUMBER, at, number_end))
                if at >= token_end:
                    start, token_end, seen = _run_around(text, at, classes, _IN_TOKEN)
                    if seen & _LETTER and token_end - start >= 20:
                        count = _note(found, count, (row, TOKEN, start, token_end))
                if at >= base64_end:
                    start, base64_end, seen = _run_around(text, at, classes, _IN_BASE64)
                    if seen & _LETTER and base64_end - start >= 40:
                        count = _note(found, count, (row, BASE64, start, base64_end))
    return count


@kernel
def _note(found: Array, count: int, candidate: Any) -> int:
    found[count, 0], found[count, 1], found[count, 2], found[count, 3] = candidate
    return count + 1


@kernel
def _run_around(text: Array, at: int, classes: Array, flag: int) -> tuple[int, int, int]:
    """Return the start and end of the run of bytes with `flag` around `at`, and all flags of those bytes."""
    while at and classes[text[at - 1]] & flag:
        at -= 1
    start, seen = at, 0
    while at < len(text) and classes[text[at]] & flag:
        seen |= classes[text[at]]
        at += 1
    return start, at, seen


@kernel
def _is_before_a_key(text: Array, at: int, classes: Array, flags: int) -> bool:
    end = at + 1
    while end < min(at + 20, len(text)) and classes[text[end]] & flags:
        end += 1
    return end == at + 20


@kernel
def _has_ipv6_colons(text: Array, start: int, end: int) -> bool:
    colons = 0
    for at in range(start, end):
        if text[at] == _COLON:
            colons += 6 if at > start and text[at - 1] == _COLON else 1
    return colons >= 6


@kernel
def _number_from(text: Array, at: int, classes: Array) -> tuple[int, bool]:
    digits = dots = later_dots = marks = 0
    end = at
    while at < len(text) and marks <= 3:
        if classes[text[at]] & _DIGIT:
            digits, dots, end, marks = digits + 1, later_dots, at + 1, 0
            at += 1
            continue
        width = 1 if classes[text[at]] & _IN_NUMBER else _width_of_mark(text, at)
        if not width:
            break
        later_dots += text[at] == _DOT
        at, marks = at + width, marks + 1
    return end, digits >= 7 or (digits >= 4 and dots >= 3)


@kernel
def _width_of_mark(text: Array, at: int) -> int:
    """Return the length in bytes of the typographic dash or space at `at`, or 0."""
    width = 2 if text[at] < 0xE0 else 3
    if text[at] < 0xC2 or at + width > len(text):
        return 0
    code = 0
    for place in range(at, at + width):
        code = code * 256 + int(text[place])
    return width if code in _MARKS else 0
