"""Extract the prose of a Markdown text, which is what quality rules were made to judge."""

from typing import Any

import numpy as np
import pyarrow as pa

from etl import Batch, udf

from ..arrays import Array, bytes_array, longest, offsets_and_bytes
from ..characters import LETTER, SPACE, WEIGHT_SHIFT, WORD_WEIGHT, decode, script_classes
from ..kernels import kernel
from ..markdown import BLANK, CODE, FENCE, FORMULA, ROW, RULE, line_buffer, span_end, split_lines
from ..scans import ZERO, codes, copy, is_alphanumeric, is_digit, run_end, trimmed_end

_NEWLINE, _SPACE, _TICK, _DOLLAR, _PIPE, _OPEN, _CLOSE = codes("\n `$|[]")
# Inline code or a formula stands for one word of usual length.
_SPAN_LETTERS = 8


@udf
def prose_of(text: Batch[str], min_words: int = 50) -> Batch[str]:
    r"""Return the prose that [rules should judge](library.md#markdown).

    It has no Markdown marks, code blocks, tables or formulas. If fewer than `min_words` would be left, only
    the marks go. A text without Markdown stays as it is.

    Example: prose_of(e'# Tea\n\n- Boil it.\n\n```\nboil()\n```', 3) => e'Tea\n\nBoil it.'
    """
    offsets, data = offsets_and_bytes(text)
    ends, prose = np.zeros(len(offsets), np.int64), np.empty(offsets[-1] - offsets[0] + 1, np.uint8)
    _strip_each(offsets, data, script_classes(), min_words, line_buffer(longest(offsets)), ends, prose)
    return bytes_array(ends, prose[: ends[-1]], pa.large_string())


@kernel
def _strip_each(
    offsets: Array, data: Array, classes: Array, min_words: int, lines: Array, ends: Array, prose: Array
) -> None:
    for row in range(len(offsets) - 1):
        text, out = data[offsets[row] : offsets[row + 1]], prose[ends[row] :]
        count = split_lines(text, lines)
        if not _has_markdown(text, lines, count):
            written = copy(text, ZERO, len(text), out, ZERO)
        else:
            for is_whole in range(2):
                written = _strip(text, lines, count, is_whole == 1, out)
                if _has_words(out, written, classes, min_words):
                    break
        ends[row + 1] = ends[row] + written


@kernel
def _has_markdown(text: Array, lines: Array, count: int) -> bool:
    for number in range(count):
        line = lines[number]
        if line["kind"] >= CODE or trimmed_end(text, line["start"], line["body"]) > line["start"]:
            return True
        if _has_signs(text, line):
            for at in range(line["body"], line["end"]):
                if span_end(text, line["body"], at, line["end"]):
                    return True
    return False


@kernel
def _has_signs(text: Array, line: Any) -> bool:
    """Check quickly whether a line has a byte that may open inline code, a formula, a cell or a footnote."""
    start, found = line["body"], False
    for offset in range(line["end"] - start):
        found |= _is_sign(text[np.uint64(start + offset)])
    return found


@kernel
def _is_sign(byte: int) -> bool:
    return (byte == _TICK) | (byte == _DOLLAR) | (byte == _PIPE) | (byte == _OPEN)


@kernel
def _strip(text: Array, lines: Array, count: int, is_whole: bool, out: Array) -> int:
    written = breaks = ZERO
    for number in range(count):
        line = lines[number]
        kind = line["kind"]
        if kind in (FENCE, RULE) or (kind >= CODE and not is_whole):
            continue
        if kind == BLANK or line["body"] == line["end"]:
            breaks = 2
            continue
        for _ in range(breaks * (written > 0)):
            out[written] = _NEWLINE
            written += 1
        breaks = 1
        if kind == CODE or not _has_signs(text, line):
            written = copy(text, line["body"], line["end"], out, written)
        else:
            written = _strip_line(text, line, is_whole, out, written)
    return written


@kernel
def _strip_line(text: Array, line: Any, is_whole: bool, out: Array, written: int) -> int:
    at, end, first = line["body"], line["end"], written
    while at < end:
        byte = text[np.uint64(at)]
        if _is_sign(byte):
            if (byte == _PIPE and line["kind"] == ROW) or (byte == _DOLLAR and line["kind"] == FORMULA):
                at += 1
                if written == first or out[written - 1] == _SPACE:
                    at = run_end(text, at, end, _SPACE)
                elif at < end:
                    out[written] = _SPACE
                    written += 1
                continue
            after = span_end(text, line["body"], at, end)
            if after:
                written = _write_span(text, at, after, is_whole, out, written)
                at = after
                continue
            after = _footnote_end(text, at, end) if byte == _OPEN else 0
            if after:
                at = after
                continue
        out[np.uint64(written)] = byte
        written += 1
        at += 1
    while written > first and out[written - 1] == _SPACE:
        written -= 1
    return written


@kernel
def _write_span(text: Array, start: int, end: int, is_whole: bool, out: Array, written: int) -> int:
    marks = run_end(text, start, end, text[start] + ZERO) - start
    if is_whole:
        return copy(text, start + marks, end - marks, out, written)
    limit = written + _SPAN_LETTERS
    for at in range(start, end):
        if written < limit and is_alphanumeric(text[at]):
            out[written] = text[at]
            written += 1
    return written


@kernel
def _footnote_end(text: Array, start: int, end: int) -> int:
    at = start + 1
    while at < end and is_digit(text[at]):
        at += 1
    return at + 1 if start + 1 < at < end and text[at] == _CLOSE else 0


@kernel
def _has_words(text: Array, end: int, classes: Array, wanted: int) -> bool:
    """Return whether a text has `wanted` words with a letter, split as in `gopher_signals`."""
    words = at = seen = weight = ZERO
    while at < end and words < wanted:
        point, at = decode(text, at)
        kind = classes[point]
        seen |= kind
        weight += kind >> WEIGHT_SHIFT
        if kind & SPACE or weight >= WORD_WEIGHT or at == end:
            words += seen & LETTER != 0
            seen = weight = 0
    return words >= wanted
