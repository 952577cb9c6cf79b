"""Tidy the whitespace of prose, and leave that of code, tables, drawings and verse."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from etl import Batch, udf

from ..arrays import Array, bytes_array, longest, offsets_and_bytes
from ..characters import SPACE, decode, python_classes
from ..kernels import kernel
from ..markdown import CODE, line_buffer, split_lines
from ..scans import ZERO, codes, copy, find, is_digit, is_letter, run_end, trimmed_end

_TAB, _NEWLINE, _RETURN, _BLANK, _PROMPT, _PLUS, _BACKSLASH = codes("\t\n\r >+\\")
_LINE_BREAKS = codes("\r\v\f\x85\u2028\u2029")
_STOPS = codes(".!?")
# Signs of code or of a drawing, which prose seldom has.
_SIGNS = codes("\t`=#|{}<>\\_~^")
_FIRST_BOX, _LAST_BOX, _NO_BREAK, _WIDE_BLANK, _GUILLEMET = 0x2500, 0x259F, 0xA0, 0x3000, ord("«")
_AFTER_FIXED_SPACE = codes(";:!?»%‰€$£°")
# A line of this many bytes is a whole paragraph, and no verse.
_LONG_LINE = 200


@udf
def normalize_whitespace(text: Batch[str]) -> Batch[str]:
    r"""Trim prose, and give it `\n` line ends, single spaces and at most one blank line in a row.

    Code, tables, drawings and verse [stay as they are](pipeline.md#cleaning), as do indentation and tabs.

    Example: normalize_whitespace(e' a   b\r\n\n\nc') => e'a b\n\nc'
    """
    offsets, data = offsets_and_bytes(text)
    lines = line_buffer(longest(offsets))
    if _may_have_odd_breaks(data[offsets[0] : offsets[-1]]):
        offsets, data = offsets_and_bytes(_rewritten(_unify_each, offsets, data, lines))
    return _rewritten(_tidy_each, offsets, data, lines, python_classes())


def _rewritten(rewrite: Callable[..., None], offsets: Array, *arguments: Array) -> pa.Array:
    ends, out = np.zeros(len(offsets), np.int64), np.empty(offsets[-1] - offsets[0] + 1, np.uint8)
    rewrite(offsets, *arguments, ends, out)
    return bytes_array(ends, out[: ends[-1]], pa.large_string())


@kernel
def _unify_each(offsets: Array, data: Array, lines: Array, ends: Array, out: Array) -> None:
    for row in range(len(offsets) - 1):
        text = data[offsets[row] : offsets[row + 1]]
        if _may_have_odd_breaks(text):
            ends[row + 1] = ends[row] + _unify_breaks(text, lines, out[ends[row] :])
        else:
            ends[row + 1] = copy(data, offsets[row], offsets[row + 1], out, ends[row])


@kernel
def _tidy_each(offsets: Array, data: Array, lines: Array, classes: Array, ends: Array, out: Array) -> None:
    for row in range(len(offsets) - 1):
        text = data[offsets[row] : offsets[row + 1]]
        ends[row + 1] = ends[row] + _tidy(text, lines, split_lines(text, lines), classes, out[ends[row] :])


@kernel
def _may_have_odd_breaks(text: Array) -> bool:
    found = False
    for at in range(len(text)):
        found |= (text[at] > _NEWLINE) & (text[at] <= _RETURN)
    for at in range(len(text) - 1):
        one, two = text[np.uint64(at)], text[np.uint64(at + 1)]
        found |= (one == 0xC2) & (two == 0x85)
    for at in range(len(text) - 2):
        one, two, three = text[np.uint64(at)], text[np.uint64(at + 1)], text[np.uint64(at + 2)]
        found |= (one == 0xE2) & (two == 0x80) & (three | 1 == 0xA9)
    return found


@kernel
def _unify_breaks(text: Array, lines: Array, out: Array) -> int:
    written = ZERO
    for number in range(split_lines(text, lines)):
        line = lines[number]
        at = line["start"]
        while at < line["end"]:
            point, after = decode(text, at)
            if point in _LINE_BREAKS and line["kind"] != CODE:
                out[written] = _NEWLINE
                written += 1
            else:
                written = copy(text, at, after, out, written)
            at = after
        out[written] = _NEWLINE
        written += 1
    return written - 1


@kernel
def _tidy(text: Array, lines: Array, count: int, classes: Array, out: Array) -> int:
    # From here on `body` is where a line's indentation ends. The text's last line break opens no line.
    count -= count > 1 and lines[count - 1]["start"] == len(text)
    for number in range(count):
        lines[number]["body"] = _gap_end(text, lines[number]["start"], lines[number]["end"], classes)
    written = blanks = ZERO
    is_in_doctest = was_indented = False
    for number in range(count):
        line = lines[number]
        start, body, end = line["start"], line["body"], line["end"]
        is_followed = number + 1 < count and lines[number + 1]["body"] < lines[number + 1]["end"]
        leads_indented = is_followed and text[lines[number + 1]["start"]] <= _BLANK
        is_empty_row = body == end and written > 0 and not blanks and _has_cells(text, lines, number, count)
        is_within_code = start < end and was_indented and not blanks and leads_indented
        if body == end and line["kind"] != CODE and not (is_empty_row or is_within_code):
            blanks, is_in_doctest = blanks + 1, False
            continue
        is_in_doctest |= run_end(text, body, end, _PROMPT) == body + 3
        is_alone = (blanks > 0 or not written) and not is_followed
        if not written and line["kind"] < CODE and not leads_indented and _is_stray(text, line, is_alone):
            start = body
        is_indented = body > start and text[start] <= _BLANK
        if written:
            # Code parts its definitions by two blank lines.
            for _ in range(1 + min(blanks, 2 if was_indented or is_indented or leads_indented else 1)):
                out[written] = _NEWLINE
                written += 1
        blanks, was_indented = 0, is_indented
        if line["kind"] == CODE or is_in_doctest:
            written = copy(text, start, end, out, written)
            continue
        last = _last_visible(text, body, end, classes)
        is_hard_break = is_followed and end - last == 2 and run_end(text, last, end, _BLANK) == end
        if last < end and not (is_indented or is_hard_break or _has_cells(text, lines, number, count)):
            end = last
        if _is_tidy(text, body, end):
            written = copy(text, start, end, out, written)
            continue
        is_paragraph = is_alone or (end - start >= _LONG_LINE and not _has_columns(text, body, last))
        is_prose = is_paragraph and not is_indented and not _has_signs(text, body, last)
        written = _tidy_gaps(text, body, last, is_prose, classes, out, copy(text, start, body, out, written))
        written = copy(text, last, end, out, written)
    return written


@kernel
def _is_stray(text: Array, line: Any, is_alone: bool) -> bool:
    """Return whether the indentation of a text's first line is an accident."""
    start, body = line["start"], line["body"]
    if run_end(text, start, body, _BLANK) < body or _has_signs(text, body, line["end"]):
        return False
    is_sentence = is_alone and np.int64(text[trimmed_end(text, start, line["end"]) - 1]) in _STOPS
    return body - start == 1 or (body - start < 4 and is_sentence)


@kernel
def _has_cells(text: Array, lines: Array, number: int, count: int) -> bool:
    """Return whether a line has tabs, and it or a neighbour has one after a value, as in a table."""
    if find(text, lines[number]["start"], lines[number]["end"], _TAB) == lines[number]["end"]:
        return False
    for near in range(max(number - 1, 0), min(number + 2, count)):
        line = lines[near]
        end = trimmed_end(text, line["body"], line["end"]) if near == number else line["end"]
        if find(text, line["body"], end, _TAB) < end:
            return True
    return False


@kernel
def _is_tidy(text: Array, start: int, end: int) -> bool:
    """Check quickly that a line has neither two spaces in a row nor what may be an unusual space."""
    found = False
    for offset in range(end - start - 1):
        one, two = text[np.uint64(start + offset)], text[np.uint64(start + offset + 1)]
        found |= ((one == _BLANK) & (two == _BLANK)) | ((one == 0xC2) & (two == 0xA0))
    for offset in range(end - start - 2):
        one, two = text[np.uint64(start + offset)], text[np.uint64(start + offset + 1)]
        three = text[np.uint64(start + offset + 2)]
        found |= (one | 1 == 0xE3) & (two == 0x80) & ((three <= 0x8A) | (three == 0xAF))
        found |= ((one == 0xE2) & (two == 0x81) & (three == 0x9F)) | ((one == 0xE1) & (two == 0x9A))
    return not found


@kernel
def _has_signs(text: Array, start: int, end: int) -> bool:
    at = start
    while at < end:
        point, at = decode(text, at)
        if not 0x61 <= point <= 0x7A and (point in _SIGNS or _FIRST_BOX <= point <= _LAST_BOX):
            # Within a word, as in a path, a backslash draws nothing.
            is_in_word = start + 1 < at < end and is_letter(text[at - 2]) and is_letter(text[at])
            if point != _BACKSLASH or not is_in_word:
                return True
    return False


@kernel
def _has_columns(text: Array, start: int, end: int) -> bool:
    gaps = blanks = 0
    for at in range(start, end):
        blanks = (blanks + 1) * (text[np.uint64(at)] == _BLANK)
        gaps += blanks == 3
    return gaps > 1


@kernel
def _tidy_gaps(
    text: Array, start: int, end: int, is_prose: bool, classes: Array, out: Array, written: int
) -> int:
    at, before = start, ZERO
    while at < end:
        byte = text[np.uint64(at)]
        # Most bytes are plain letters, or one space before one.
        if 0x20 < byte < 0x80 or (byte == _BLANK and 0x20 < text[np.uint64(at + 1)] < 0x80):
            out[np.uint64(written)] = byte
            written, at, before = written + 1, at + 1, ZERO
            continue
        point, after = decode(text, at)
        stop = _gap_end(text, at, end, classes)
        if stop == after:
            shrinks = point != _TAB and not _is_typography(text, start, at, after, end, before)
        else:
            shrinks = is_prose and stop > after and point != _WIDE_BLANK
        after = max(after, stop)
        if shrinks:
            out[written] = _BLANK
        written = written + 1 if shrinks else copy(text, at, after, out, written)
        at, before = after, point
    return written


@kernel
def _is_typography(text: Array, start: int, at: int, after: int, end: int, before: int) -> bool:
    """Return whether an unusual space is intended. Others are litter, and can hide a number from masking."""
    space, following = decode(text, at)[0], decode(text, after)[0]
    if before == _GUILLEMET or following in _AFTER_FIXED_SPACE:
        return True
    if is_digit(text[at - 1]) and is_digit(following):
        return _is_in_thousands(text, start, at, end)
    if space in (_NO_BREAK, _WIDE_BLANK):
        return space == _WIDE_BLANK
    # Thin spaces set off dashes and units, and in Mongolian a word's ending.
    return not is_digit(following) and (not is_digit(text[at - 1]) or 0x61 <= following < 0x2000)


@kernel
def _is_in_thousands(text: Array, start: int, at: int, end: int) -> bool:
    """Return whether the digits around `at` make a number like 12 345 678, shorter than a phone number."""
    first = max(start, at - 16)
    while at > first and (is_digit(text[at - 1]) or text[at - 1] >= 0x80):
        at -= 1
    while text[at] >= 0x80:
        at += 1
    if (
        text[at] == 0x30
        or (at > start and text[at - 1] == _PLUS)
        or (at > start + 1 and is_digit(text[at - 2]))
    ):
        return False
    digits = 0
    while digits < 9:
        group = at
        while at < min(end, group + 4) and is_digit(text[at]):
            at += 1
        if at - group > 3 or (digits and at - group < 3):
            return False
        digits += at - group
        following = decode(text, at)[1] if at < end else end
        if following == end or not is_digit(text[following]) or text[at] == 0x2C:
            return digits < 9
        at = following
    return False


@kernel
def _gap_end(text: Array, at: int, end: int, classes: Array) -> int:
    while at < end:
        point, after = decode(text, at)
        if not classes[point] & SPACE:
            break
        at = after
    return at


@kernel
def _last_visible(text: Array, start: int, end: int, classes: Array) -> int:
    while end > start:
        at = end - 1
        while text[at] & 0xC0 == 0x80:
            at -= 1
        if not classes[decode(text, at)[0]] & SPACE:
            break
        end = at
    return end
