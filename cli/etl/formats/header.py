"""Find the delimiter and the header of a CSV file, below whatever a spreadsheet put above it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from etl.display import excerpt

DELIMITERS = ",;\t|"

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_SAMPLE_ROWS = 50
_TITLE_ROWS = 8


class Header(NamedTuple):
    delimiter: str
    lines_above: int
    title: str | None = None
    # As typed by hand: `source, weight`.
    is_spaced: bool = False

    @property
    def remark(self) -> str | None:
        return self.title and f"{excerpt(self.title)} is taken for a title above the header"

    def reader(self, lines: Iterable[str], strict: bool = True) -> Any:
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.is_spaced, strict=strict)


class _Row(NamedTuple):
    lines_above: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def has_number(self) -> bool:
        return any(cell[:1].isdigit() for cell in self.cells)


def find_header(
    start: str, delimiter: str | None = None, known_names: Collection[str] = (), preferred: str = ","
) -> Header:
    """Find the header in a file's start, with plain newlines. A row with one of `known_names` is no title.

    `known_names` must be in lower case.
    """
    if stated := _SEPARATOR_LINE.match(start):
        header = find_header(start[stated.end() :], delimiter or stated[1], known_names)
        return header._replace(lines_above=header.lines_above + 1)
    readings = []
    for candidate in delimiter or dict.fromkeys(preferred + DELIMITERS):
        if rows := _sample(start, candidate):
            at = _header_row(rows, known_names)
            width = len(rows[at].cells)
            is_known = any(cell.lower() in known_names for cell in rows[at].cells)
            agreeing = sum(len(row.cells) == width for row in rows[at:]) / len(rows[at:])
            # Every line is one cell to a delimiter that is not used, and a list of patterns has many `|`.
            is_doubtful = width == 1 or (at and candidate == "|")
            if is_doubtful and not is_known and candidate not in (delimiter, preferred):
                continue
            line = start.split("\n", rows[at].lines_above + 1)[rows[at].lines_above]
            is_spaced = width > 1 and line.count(f"{candidate} ") == width - 1
            header = Header(candidate, rows[at].lines_above, rows[0].cells[0] if at else None, is_spaced)
            readings.append(((is_known, width > 1, agreeing, not at, width), header))
    return max(readings, key=lambda one: one[0])[1] if readings else Header(delimiter or preferred, 0)


def _sample(start: str, delimiter: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(start), delimiter=delimiter)
    rows, lines_above = [], 0
    with suppress(csv.Error):
        for cells in islice(reader, _SAMPLE_ROWS):
            rows.append(_Row(lines_above, [cell.strip() for cell in cells]))
            lines_above = reader.line_num
    return [row for row in rows if row.filled]


def _header_row(rows: list[_Row], known_names: Collection[str]) -> int:
    for at, row in enumerate(rows[:_TITLE_ROWS]):
        if any(cell.lower() in known_names for cell in row.cells):
            # Below a row that could name the columns, it is a value.
            could_name = (one.filled >= max(2, row.filled) and not one.has_number for one in rows[:at])
            return 0 if any(could_name) else at
    usual = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    for at, row in enumerate(rows[: min(_TITLE_ROWS, len(rows) - 1)]):
        following = rows[at + 1]
        stands_apart = following.lines_above > row.lines_above + 1
        is_phrase = " " in row.cells[0]
        is_one_cell = row.filled == 1 and row.cells[0]
        is_narrow = len(row.cells) < usual or (is_one_cell and any(one.filled > 1 for one in rows[at + 1 :]))
        if usual > 1:
            is_title = is_narrow and (stands_apart or (is_one_cell and (is_phrase or len(row.cells) > 1)))
        else:
            is_title = is_phrase and stands_apart and not at
        if not is_title:
            return at
    return min(_TITLE_ROWS, len(rows) - 1)
