"""Find tables by the gaps that run through several lines."""

from bisect import bisect
from itertools import pairwise

from etl.formats.readers.markup import pipe_table
from etl.formats.readers.pdf.lines import Line
from etl.formats.readers.pdf.wrapping import is_split, unwrapped

_Columns = list[tuple[float, float]]
# So many lines without a gap end a table, which also bounds the search from each line.
_TALLEST_CELL = 12


def table_at(lines: list[Line], start: int) -> tuple[str, int] | None:
    """Return the Markdown of the table that starts at this line and the index after it, or None."""
    columns = sorted((cell.left, cell.right) for cell in lines[start].cells)
    stop, last_row, rows = start + 1, start, 1
    while stop < len(lines) and stop - last_row <= _TALLEST_CELL:
        above, line = lines[stop - 1], lines[stop]
        step = (above.y - line.y) / line.size
        is_row = len(line.cells) > 1
        # The cells of a row may come one after another, each with all of its lines.
        is_beside = step <= 0 and line.left > above.right and line.y <= lines[last_row].y + line.size
        if line.page != above.page or line.is_entry or not (is_beside or 0 < step < (3 if is_row else 1.6)):
            break
        if not (widened := _widened(columns, line)) or (not is_row and len(widened) > len(columns)):
            break
        columns, stop = widened, stop + 1
        if is_row:
            last_row, rows = stop - 1, rows + 1
    while stop - 1 > last_row and lines[stop - 1].left < columns[0][1] and lines[stop - 1].text[-1] in ".:":
        stop -= 1
    if rows < 2 or (rows == 2 and _are_stretched(lines[start], lines[last_row])):
        return None
    return pipe_table(_rows(lines[start:stop], columns)), stop


def _are_stretched(one: Line, other: Line) -> bool:
    """Return whether two lines are justified prose, whose wide gaps may line up by chance."""
    gaps = (after.left - cell.right for line in (one, other) for cell, after in pairwise(line.cells))
    is_long = min(len(one.text), len(other.text)) > 30
    return is_long and abs(one.right - other.right) < 1 and max(gaps) < 3 * one.size


def _widened(columns: _Columns, line: Line) -> _Columns | None:
    """Widen the columns to hold a line's cells, or return None if those close a gap or share a column."""
    merged: _Columns = []
    seen: set[bool] = set()
    spans = [(*column, False) for column in columns] + [(cell.left, cell.right, True) for cell in line.cells]
    for left, right, is_cell in sorted(spans):
        if merged and left < merged[-1][1]:
            if is_cell in seen:
                return None
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        else:
            merged.append((left, right))
            seen = set()
        seen.add(is_cell)
    return merged if len(merged) < len(columns) + len(line.cells) else None


def _rows(lines: list[Line], columns: _Columns) -> list[list[str]]:
    lefts = [left for left, _ in columns]
    rows: list[list[list[str]]] = []
    for at, line in enumerate(lines):
        cells = [(bisect(lefts, cell.left) - 1, cell.text) for cell in line.cells]
        is_beside = at > 0 and line.y >= lines[at - 1].y
        is_rest = at > 0 and all(_is_rest(rows[-1][column], text, column, cells) for column, text in cells)
        if not is_beside and not is_rest:
            rows.append([[] for _ in columns])
        for column, text in cells:
            rows[-1][column].append(text)
    return _aligned([[unwrapped(cell) if cell else "" for cell in row] for row in rows])


def _is_rest(above: list[str], text: str, column: int, cells: list[tuple[int, str]]) -> bool:
    """Return whether a text continues the cell above. In doubt it gets its own row, in the right column."""
    if not above or is_split(above[-1]):
        return bool(above)
    is_prose = above[-1].count(" ") > 1 and any(map(str.isalpha, text))
    return is_prose and cells[0][0] > 0 and (text[0].islower() or len(above[-1]) > 30)


def _aligned(rows: list[list[str]]) -> list[list[str]]:
    """Merge a centred heading that misses its values, and so seems a column of its own, with theirs."""
    head, *body = rows
    at = 0
    while body and at < len(head) - 1:
        kinds = {(bool(head[column]), any(row[column] for row in body)) for column in (at, at + 1)}
        if at and kinds == {(True, False), (False, True)}:
            for row in rows:
                row[at : at + 2] = [row[at] + row[at + 1]]
        at += 1
    return rows
