"""Parse the structure of Markdown: what each line is, and where code and formulas stand within one."""

import numpy as np

from .arrays import Array
from .kernels import kernel
from .scans import ZERO, codes, find, is_alphanumeric, is_digit, is_letter, run_end, trimmed_end

# What a line is. From CODE on, it is not prose. A RULE lies under a table's head.
BLANK, PARAGRAPH, ITEM, HEADING, CODE, FENCE, FORMULA, ROW, RULE = range(9)
# A line's text starts at `body`, after its indentation and marks. `end` is before the line break.
_LINE = np.dtype([(name, np.int64) for name in ("start", "body", "end", "kind")])
_TAB, _NEWLINE, _RETURN, _SPACE, _TICK, _TILDE, _DOLLAR, _HASH, _QUOTE = codes("\t\n\r `~$#>")
_PIPE, _DASH, _COLON, _DOT, _BRACKET = codes("|-:.)")
_BULLETS = codes("-*+")
_MATHS = codes("\\^_=+{<>")
_LONGEST_SPAN = 1000


def line_buffer(longest_text: int) -> Array:
    """Allocate records for the lines of a text of this many bytes. What is not used takes no memory."""
    return np.empty(longest_text + 1, _LINE)


def line_kinds(text: str) -> list[int]:
    r"""Return the kind of each line of `text.split('\n')`."""
    lines = line_buffer(text.count("\n"))
    return lines["kind"][: split_lines(np.frombuffer(text.encode(), np.uint8), lines)].tolist()


@kernel
def split_lines(text: Array, lines: Array) -> int:
    """Fill in a record for each line, and count them. A fence that nothing closes runs to the end."""
    count = at = fence = fence_length = fence_quotes = ZERO
    formula, before = -1, BLANK
    while at <= len(text):
        start = at
        at = find(text, at, len(text), _NEWLINE)
        end = at - (at > start and text[at - 1] == _RETURN)
        at += 1
        last = trimmed_end(text, start, end)
        body, quotes, is_item = _skip_marks(text, start, last)
        opening = 0 if fence or body == last else _fence_at(text, body, last, before == PARAGRAPH, at)
        if fence:
            kind = CODE
            closes = not is_item and quotes == fence_quotes and last - body >= fence_length
            if closes and run_end(text, body, last, fence) == last:
                kind, fence = FENCE, 0
        elif body == last:
            kind, formula = BLANK, -1
        elif opening:
            kind, formula = FENCE, -1
            fence, fence_length, fence_quotes = text[body] + ZERO, opening, quotes
        else:
            kind = ITEM if is_item else PARAGRAPH
            title = _title_at(text, start, body, last)
            if title:
                kind, body = HEADING, title
            elif before in (PARAGRAPH, ITEM) and _is_rule(text, body, last):
                kind, lines[count - 1]["kind"] = RULE, ROW
            elif before in (ROW, RULE) and find(text, body, last, _PIPE) < last:
                kind = ROW
            opens = formula < 0 and _has_dollars(text, body, last)
            formula = count if opens else formula
            if formula >= 0:
                dollars = _find_dollars(text, body + 2 * opens, last)
                if dollars == last - 2:
                    kind = FORMULA
                    for earlier in range(formula, count):
                        lines[earlier]["kind"] = FORMULA
                formula = -1 if dollars < last else formula
        line = lines[count]
        line["start"], line["body"], line["end"], line["kind"] = start, body, end, kind
        count += 1
        before = kind
    return count


@kernel
def span_end(text: Array, start: int, at: int, end: int) -> int:
    """Return the end of the inline code or formula that opens at `at`, or 0.

    Prices and apostrophes open none.
    """
    mark = text[np.uint64(at)] + ZERO
    if mark != _TICK and mark != _DOLLAR:
        return 0
    if at > start and (text[at - 1] == mark or is_alphanumeric(text[at - 1])):
        return 0
    end = min(end, at + _LONGEST_SPAN)
    inside = after = run_end(text, at, end, mark)
    while after < end:
        close = find(text, after, end, mark)
        after = run_end(text, close, end, mark)
        is_match = after - close == inside - at
        if mark == _DOLLAR:
            is_tight = inside - at == 2 or (text[inside] != _SPACE and text[close - 1] != _SPACE)
            is_price = (after < end and is_digit(text[after])) or _follows_price(text, inside, close)
            return after if is_match and is_tight and inside - at <= 2 and not is_price else 0
        if is_match:
            return after
    return 0


@kernel
def _follows_price(text: Array, start: int, end: int) -> bool:
    """Return whether two dollar signs enclose a number and words, without a sign of mathematics."""
    for at in range(start, end):
        if text[at] + ZERO in _MATHS:
            return False
    return start < end and is_digit(text[start]) and find(text, start, end, _SPACE) < end


@kernel
def _skip_marks(text: Array, at: int, end: int) -> tuple[int, int, bool]:
    """Skip a line's quotation and list marks.

    Return where they end, the depth of quotation, and whether a list item starts.
    """
    quotes, is_item = 0, False
    while at < end:
        byte, after = text[at], at + 1
        if byte == _QUOTE and (after == end or text[after] == _SPACE):
            quotes += 1
        elif byte != _SPACE and byte != _TAB:
            after = _marker_end(text, at, end)
            if after == 0:
                break
            is_item = True
        at = after
    return at, quotes, is_item


@kernel
def _marker_end(text: Array, start: int, end: int) -> int:
    at = start
    if np.int64(text[at]) not in _BULLETS:
        is_number = is_digit(text[at])
        while at < min(end, start + 6) and (is_digit(text[at]) if is_number else is_letter(text[at])):
            at += 1
        if not start < at < end or (text[at] != _DOT and text[at] != _BRACKET):
            return 0
        # `A.` is as often an initial, and `1999.` a year, so these count only before a fence.
        if (not is_number or at - start > 3) and run_end(text, at + 2, end, _TICK) < at + 5:
            return 0
    return at + 2 if at + 2 < end and text[at + 1] == _SPACE else 0


@kernel
def _fence_at(text: Array, body: int, end: int, follows_text: bool, next_line: int) -> int:
    """Return the length of the code fence that opens at `body`, or 0."""
    mark = text[body] + ZERO
    if mark != _TICK and mark != _TILDE:
        return 0
    after = run_end(text, body, end, mark)
    if after - body < 3 or find(text, after, end, mark) < end:
        return 0
    # Tildes also part the scenes of a story, and either mark underlines a title in reStructuredText.
    is_underline = after == end and follows_text and (mark == _TILDE or after - body > 4)
    stands_apart = next_line >= len(text) or text[next_line] == _NEWLINE or text[next_line] == _RETURN
    return 0 if is_underline or (mark == _TILDE and (stands_apart or after - body > 4)) else after - body


@kernel
def _title_at(text: Array, start: int, body: int, end: int) -> int:
    """Return where a heading's words start, or 0. An indented `#` opens a comment instead."""
    after = run_end(text, body, end, _HASH)
    is_indented = body - start >= 4 and trimmed_end(text, start, body) == start
    return (
        after + 1
        if 0 < after - body <= 6 and after < end and text[after] == _SPACE and not is_indented
        else 0
    )


@kernel
def _is_rule(text: Array, at: int, end: int) -> bool:
    pipes = dashes = 0
    while at < end and np.int64(text[at]) in (_PIPE, _DASH, _COLON, _SPACE):
        pipes += text[at] == _PIPE
        dashes += text[at] == _DASH
        at += 1
    return at == end and pipes > 0 and dashes > 0


@kernel
def _has_dollars(text: Array, at: int, end: int) -> bool:
    return at + 1 < end and text[at] == _DOLLAR and text[at + 1] == _DOLLAR


@kernel
def _find_dollars(text: Array, at: int, end: int) -> int:
    while at < end and not _has_dollars(text, at, end):
        at += 1
    return at
