"""Gather lines into paragraphs, list items, code listings and tables, across columns and pages."""

import re
from dataclasses import dataclass
from itertools import pairwise

from etl.formats.readers.pdf.lines import BULLET, MARKER, Line
from etl.formats.readers.pdf.tables import table_at
from etl.formats.readers.pdf.wrapping import (
    NARROWEST,
    Spacing,
    goes_on,
    is_above,
    is_ended,
    is_full,
    is_split,
)

_CAPTION = re.compile(
    r"(?:Fig(?:ure|\.)|Table|Listing|Abbildung|Tabelle) [A-Z\d][\d.]*[.:]|\[\d+\] |[⁰¹²³⁴-⁹]"
)
# How many footnotes, captions and labels of a figure may interrupt a paragraph.
_MOST_ASIDES = 40


@dataclass(slots=True)
class Block:
    lines: list[Line]
    is_code: bool = False
    is_item: bool = False
    table: str = ""


def blocks_of(lines: list[Line], spacing: Spacing, body_size: float) -> list[Block]:
    blocks: list[Block] = []
    at = 0
    while at < len(lines):
        line, last = lines[at], blocks[-1] if blocks else None
        may_be_row = len(line.cells) > 1 and not line.is_code and not line.is_entry
        if last and last.is_code and _continues_listing(last, line):
            last.lines.append(line)
        elif may_be_row and (found := table_at(lines, at)):
            blocks.append(Block(lines[at : found[1]], table=found[0]))
            at = found[1] - 1
        elif last and _continues(last, line, spacing, body_size):
            last.lines.append(line)
        elif interrupted := _interrupted(blocks, line):
            # The asides move before it, so that the next lines find it at the end.
            blocks.append(blocks.pop(interrupted))
            blocks[-1].lines.append(line)
        else:
            is_item = bool(BULLET.match(line.text) or MARKER.match(line.text))
            blocks.append(Block([line], line.is_code, is_item))
        at += 1
    order = {id(line): at for at, line in enumerate(lines)}
    return sorted(blocks, key=lambda block: order[id(block.lines[0])])


def is_new_column(line: Line, after: Line) -> bool:
    return after.page != line.page or (after.y > line.y and after.left > line.right - line.size)


def _continues_listing(block: Block, line: Line) -> bool:
    last = block.lines[-1]
    if is_new_column(last, line):
        return line.is_code
    step = (last.y - line.y) / last.size
    if line.is_code:
        return 0 < step < 4
    # A comment in another font.
    is_within = line.runs[0].is_fixed and line.left > block.lines[0].left - 1
    return is_within and 0 < step < 1.4 and bool(re.search(r"(?:^| )(?:#|//|/\*|;|--|%)", line.text))


def _is_alike(block: Block, line: Line) -> bool:
    last = block.lines[-1]
    if block.is_code or block.table or last.is_entry or line.is_entry or BULLET.match(line.text):
        return False
    slack = 0.2 if line.runs[0].is_fixed or last.runs[-1].is_fixed else 0.085
    return abs(last.size - line.size) <= slack * last.size and not _has_columns(line)


def _has_columns(line: Line) -> bool:
    """Return whether a line has column gaps. Justified text may have a wide gap after a full stop."""
    return len(line.cells) > 1 and any(
        after.left - cell.right > (5 if cell.text.endswith(".") else 2.5) * line.size
        for cell, after in pairwise(line.cells)
    )


def _continues(block: Block, line: Line, spacing: Spacing, body_size: float) -> bool:
    last = block.lines[-1]
    if len(block.lines) == 1 and BULLET.fullmatch(last.text):
        return line.page == last.page and abs(line.y - last.y) < 2 * line.size
    if not _is_alike(block, line):
        return False
    if is_new_column(last, line):
        return _resumes(block, line)
    if last.size > 1.15 * body_size and last.right - last.left > NARROWEST * last.size:
        is_numbered = line.text[0].isdigit()
        if is_above(last, line) and last.y - line.y < 1.4 * last.size and not (is_numbered or is_ended(last)):
            return True
    if not spacing.is_next(last, line):
        return False
    shift, is_open, is_first = (line.left - last.left) / line.size, not is_ended(last), len(block.lines) == 1
    if MARKER.match(line.text) and (
        not is_open or shift < -0.6 or (block.is_item and is_first and shift < 0.6)
    ):
        return False
    if _has_columns(last) and abs(line.left - last.cells[-1].left) > line.size:
        return False
    if is_split(last.text) and line.text[0].isalnum() and (last.margin or goes_on(line)):
        return True
    if line.is_code and (not is_open or (shift > 0.6 and not block.is_item)):
        return False
    runs_on = is_open and goes_on(line) and not line.is_code
    if not is_full(last, line):
        # Lines may be balanced, or make room for a figure.
        return (
            runs_on and last.margin is not None and last.right - last.left > 0.8 * (last.margin - last.left)
        )
    if last.is_bold != line.is_bold and is_first and not runs_on:
        return False
    if shift > 0.6:
        return is_first and (is_open or block.is_item or len(last.cells) > 1)
    if shift < -0.6:
        return (is_first and not block.is_item and shift > -5) or runs_on
    return True


def _resumes(block: Block, line: Line) -> bool:
    """Return whether a column's first line continues this paragraph. After a full stop, assume not."""
    last = block.lines[-1]
    if is_ended(last) or line.is_code or MARKER.match(line.text) or _CAPTION.match(line.text):
        return False
    if goes_on(line):
        return is_split(last.text) or is_full(last, line) or (len(last.text) > 50 and len(block.lines) == 1)
    return is_full(last, line) and not line.is_bold and (line.margin is not None or is_ended(line))


def _interrupted(blocks: list[Block], line: Line) -> int:
    """Return the negative index of the paragraph that a line resumes after footnotes or a figure, or 0."""
    after, has_turned = line, False
    for back in range(1, min(len(blocks), _MOST_ASIDES) + 1):
        block = blocks[-back]
        first, last = block.lines[0], block.lines[-1]
        has_turned = has_turned or is_new_column(last, after)
        if last.page < line.page - 1 or (block.is_code and back == 1 and not has_turned):
            break
        is_aside = block.table or last.size < 0.94 * line.size or _CAPTION.match(first.text)
        if not is_aside:
            is_sure = back > 1 and has_turned and _is_alike(block, line) and _resumes(block, line)
            return -back if is_sure else 0
        after = first
    return 0
