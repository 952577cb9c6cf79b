"""Remove running headers, footers and page numbers: lines that stand apart at a page's edge, and recur."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from etl.formats.readers.pdf.lines import Line

_NUMBER = re.compile(r"(?<![\w.\[^{])(?:\d{1,5}|[ivxl]{1,7})(?![\w\]]|\.\d)")
_FOLIO = re.compile(r"(?i)[-–—\s]*(?:page )?(?:\d{1,5}|[ivxl]{1,7})(?: ?(?:/|of) ?\d+)?[-–—\s]*")
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50}
# Left and right pages have different heads, and a chapter's first page has none.
_NEAR = (-4, -3, -2, -1, 1, 2, 3, 4)
_MOST_ROWS = 3


class _Band(NamedTuple):
    """A band holds the lines at one height of a page."""

    page: int
    y: int
    lines: list[Line]
    is_folio: bool
    is_alone: bool
    # Its text, and how far each of its numbers is ahead of the page's place in the file.
    keys: set[str | int]


def without_margins(pages: list[list[Line]], heights: list[float], body_size: float) -> list[list[Line]]:
    bands = [
        band
        for lines, height in zip(pages, heights, strict=True)
        for band in _edges(lines, height, body_size)
    ]
    by_page: defaultdict[int, list[_Band]] = defaultdict(list)
    for band in bands:
        by_page[band.page].append(band)
    recurring = [
        band
        for band in bands
        if (band.is_folio and 1 in band.keys and (len(pages) > 1 or not band.is_alone))
        or any(_recurs(band, other) for step in _NEAR for other in by_page.get(band.page + step, ()))
    ]
    # A height belongs to the margin if most of what stands there recurs. Then the rest there goes too,
    # like the head of a chapter of one page.
    used = Counter(y for lines in pages for y in {round(line.y) for line in lines})
    found = Counter(band.y for band in recurring)

    def is_margin(y: int) -> bool:
        return sum(found[y + step] for step in (-1, 0, 1)) > 0.6 * sum(used[y + step] for step in (-1, 0, 1))

    gone = [band for band in bands if is_margin(band.y)] + [band for band in recurring if band.is_folio]
    ids = {id(line) for band in gone for line in band.lines}
    return [[line for line in lines if id(line) not in ids] for lines in pages]


def _recurs(band: _Band, other: _Band) -> bool:
    shared = band.keys & other.keys
    if band.is_folio:
        return any(isinstance(key, int) for key in shared)
    return bool(shared) and abs(band.y - other.y) <= 1 and not (band.is_alone and other.is_alone)


def _edges(lines: list[Line], height: float, body_size: float) -> Iterator[_Band]:
    rows: list[list[Line]] = []
    for line in sorted((line for line in lines if not line.runs[0].turn), key=lambda line: line.y):
        if rows and line.y - rows[-1][0].y < 2:
            rows[-1].append(line)
        else:
            rows.append([line])
    for is_top, inward in ((False, rows), (True, rows[::-1])):
        waiting = []
        for at, row in enumerate(inward[:_MOST_ROWS]):
            text, line = " ".join(one.text for one in row), row[0]
            is_folio = bool(_FOLIO.fullmatch(text))
            depth = height - line.y if is_top else line.y
            if depth > height * (0.25 if is_folio else 0.15) or line.size > 1.25 * body_size:
                break
            numbers = _NUMBER.findall(text)
            keys: set[str | int] = {text}
            # A heading like "Exercise 3" may count with the pages too, but it stands within the text.
            if is_folio or len(row) > 1 or len(line.cells) > 1 or depth < 0.085 * height:
                keys |= {_value(number) - line.page for number in numbers[:2] + numbers[-2:]}
            waiting.append(_Band(line.page, round(line.y), row, is_folio, len(rows) == 1, keys))
            if at + 1 == len(inward) or abs(inward[at + 1][0].y - line.y) > 1.6 * line.size:
                yield from waiting
                waiting = []
                if depth > 0.06 * height:
                    break


def _value(number: str) -> int:
    if number.isdigit():
        return int(number)
    values = [_ROMAN[letter] for letter in number]
    return sum(-one if one < after else one for one, after in zip(values, [*values[1:], 0], strict=True))
