"""Make C4's cuts in the prose of a Markdown text."""

from typing import Any

import numpy as np
import pyarrow as pa

from etl import Batch, udf

from ..arrays import Array, bytes_array, longest, offsets_and_bytes
from ..characters import decode_all, python_classes
from ..kernels import kernel
from ..markdown import BLANK, CODE, HEADING, ITEM, PARAGRAPH, line_buffer, span_end, split_lines
from ..scans import ZERO, codes, copy, is_alphanumeric, run_end, trimmed_end
from .c4 import (
    LINE_ENDINGS,
    LONGEST_WORD,
    NOTES,
    POLICY,
    SCRIPT,
    citation_length,
    count_words,
    find_phrases,
    phrase_table,
)
from .lines import NEWLINE, ends_in_dots, trimmed

_TAB, _SPACE, _COLON, _OPEN, _CLOSE, _NOUGHT, _UNDERSCORE, _PROMPT, _ROUND = codes("\t :[]0_>(")


@udf
def c4_cut_markdown(text: Batch[str], end_punctuation: bool = True, min_line_words: int = 3) -> Batch[str]:
    r"""Cut the lines and citation marks that `c4_clean` cuts, but only in [prose](library.md#markdown).

    Code, formulas, tables and headings stay. So does a list's item, or a line that introduces a block with a
    colon, however short. Unlike in C4, a blank line stays between paragraphs.

    Example: c4_cut_markdown(e'# Dams\n\nMenu\n\nIt holds `a[1]`.[3]') => e'# Dams\n\nIt holds `a[1]`.'
    """
    offsets, data = offsets_and_bytes(text)
    kept, ends = np.empty(offsets[-1] - offsets[0] + 1, np.uint8), np.zeros(len(offsets), np.int64)
    tables = python_classes(), *phrase_table(), NOTES
    buffers = line_buffer(longest(offsets)), np.empty(longest(offsets) + 1, np.uint32)
    _cut_each(offsets, data, tables, (end_punctuation, min_line_words), buffers, kept, ends)
    return bytes_array(ends, kept[: ends[-1]], pa.large_string())


@kernel
def _cut_each(
    offsets: Array, data: Array, tables: Any, limits: Any, buffers: Any, kept: Array, ends: Array
) -> None:
    lines, points = buffers
    for row in range(len(offsets) - 1):
        text, out = data[offsets[row] : offsets[row + 1]], kept[ends[row] :]
        count = split_lines(text, lines)
        _mark_unfenced_code(text, lines, count)
        written, gap = ZERO, -1
        for number in range(count):
            line, at = lines[number], written
            if line["kind"] == BLANK:
                # The gap with the fewest marks also ends a quotation whose last line was cut.
                is_plainer = gap < 0 or line["end"] - line["start"] < lines[gap]["end"] - lines[gap]["start"]
                gap = number if is_plainer else gap
                continue
            if written:
                out[at] = NEWLINE
                at += 1
                if gap >= 0:
                    at = copy(text, lines[gap]["start"], lines[gap]["end"], out, at)
                    out[at] = NEWLINE
                    at += 1
            if line["kind"] >= CODE:
                at = copy(text, line["start"], line["end"], out, at)
            else:
                body = copy(text, line["start"], line["body"], out, at)
                at = _copy_without_citations(text, line["body"], line["end"], tables[3], out, body)
                may_be_short = line["kind"] == ITEM or _introduces(text, lines, number, count)
                if line["kind"] != HEADING and _is_cut(out, body, at, may_be_short, tables, limits, points):
                    continue
            written, gap = at, -1
        ends[row + 1] = ends[row] + written


@kernel
def _mark_unfenced_code(text: Array, lines: Array, count: int) -> None:
    """Mark as code the doctests, and what is indented by a tab or four spaces outside a list."""
    is_in_list = is_in_doctest = False
    for number in range(count):
        line = lines[number]
        start, body = line["start"], line["body"]
        is_in_doctest &= line["kind"] != BLANK
        if line["kind"] == BLANK or line["kind"] >= CODE:
            continue
        indentation = 4 if text[start] == _TAB else run_end(text, start, body, _SPACE) - start
        is_in_doctest |= run_end(text, body, line["end"], _PROMPT) == body + 3
        if is_in_doctest or (indentation >= 4 and not is_in_list):
            line["kind"] = CODE
        else:
            is_in_list = line["kind"] == ITEM or (is_in_list and body > start)


@kernel
def _introduces(text: Array, lines: Array, number: int, count: int) -> bool:
    if text[trimmed_end(text, lines[number]["start"], lines[number]["end"]) - 1] != _COLON:
        return False
    number += 1
    while number < count and lines[number]["kind"] == BLANK:
        number += 1
    return number < count and lines[number]["kind"] not in (PARAGRAPH, HEADING)


@kernel
def _copy_without_citations(text: Array, start: int, end: int, notes: Array, out: Array, written: int) -> int:
    at, first = start, written
    while at < end:
        after = span_end(text, start, at, end)
        length = citation_length(text, at, end, notes) if text[at] == _OPEN else 0
        if after:
            written = copy(text, at, after, out, written)
        elif length:
            after = at + length
            is_link = after < end and text[after] == _ROUND
            if (
                is_link
                or text[at + 1] == _CLOSE
                or text[at + 1] == _NOUGHT
                or _takes_index(out, first, written)
            ):
                written = copy(text, at, after, out, written)
        else:
            out[written] = text[at]
            written, after = written + 1, at + 1
        at = after
    return written


@kernel
def _takes_index(out: Array, first: int, end: int) -> bool:
    """Return whether the output ends in an index or a name like `b` or `my_list`, making `[1]` an index."""
    at = end
    while at > max(first, end - 40) and is_alphanumeric(out[at - 1]):
        at -= 1
    before = out[at - 1] + ZERO if at > first else _SPACE
    is_one_letter = end - at == 1 and out[at] >= 0x41 and before in (_SPACE, _ROUND)
    return is_one_letter or before == _UNDERSCORE or (at == end and before == _CLOSE)


@kernel
def _is_cut(
    out: Array, body: int, stop: int, may_be_short: bool, tables: Any, limits: Any, points: Array
) -> bool:
    classes, phrases, openings, _ = tables
    end_punctuation, min_words = limits
    start, end = trimmed(points, ZERO, decode_all(out, body, stop, points), classes)
    words, longest_word = count_words(points, start, end, classes)
    if not words or longest_word > LONGEST_WORD:
        return True
    if find_phrases(points, start, end, phrases, openings) & (SCRIPT | POLICY):
        return True
    is_ended = points[end - 1] in LINE_ENDINGS and not ends_in_dots(points, start, end)
    return not may_be_short and (words < min_words or (end_punctuation and not is_ended))
