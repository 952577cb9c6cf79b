"""Join a page's runs into lines, and mark their superscripts and subscripts."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from etl.formats.readers.markup import scripted
from etl.formats.readers.pdf.hyphens import BREAK
from etl.formats.readers.pdf.runs import Run

BULLET = re.compile("[•◦▪▫■□●○‣⁃∙➢►▶\x88\uf0a7\uf0b7\uf0d8] *")
MARKER = re.compile(r"(?:[-–—−*∗·]|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{1,5})[.)]|\[\d{1,3}\])(?= |$)")
_SECTION = re.compile(r"[A-Z\d]\d?(?:\.\d+)*\.?")
_LEADER = re.compile(r" ?[.·](?: ?[.·]){4,}+ ?(?=[^.]{0,30}(?:\.\d+)?$)")
_NOTE = re.compile(r"\d{1,3}")
# An exponent follows a number or a short name. A note's mark follows a word, a year or punctuation.
_BEFORE_NOTE = re.compile(r"(?:[^\W\d]{3}|[.,;:!?”’\"]|[^\W\d]{2}\)|\b\d{4})$")
_ISOTOPE = re.compile(
    r"(?:[BCFHKNOPSU]|Al|Ar|C[aorlsu]|Fe|Li|Mg|N[adei]|P[bu]|R[abn]|S[ir]|T[ch]|Xe|Zn)\b(?!\.)"
)
# In ems. LaTeX leaves about one between the columns of a table.
_GUTTER = 0.95


class Cell(NamedTuple):
    left: float
    right: float
    text: str


@dataclass(slots=True)
class Line:
    text: str
    left: float
    right: float
    y: float
    size: float
    page: int
    # Its parts between wide gaps.
    cells: list[Cell]
    runs: list[Run]
    is_code: bool
    is_bold: bool
    # Whether it is an entry in a table of contents or an index.
    is_entry: bool
    # The right edge of its column, if the lines around it are wrapped.
    margin: float | None = None


def lines_of(runs: list[Run], page: int) -> list[Line]:
    rows = _rows(runs)
    mains = [_main(row) for row in rows]
    notes = {row[0].text for row, main in zip(rows, mains, strict=True) if _opens_note(row, main)}
    return [_line(row, main, page, notes) for row, main in zip(rows, mains, strict=True)]


def _rows(runs: list[Run]) -> list[list[Run]]:
    """Group runs by baseline. PDFium's own line breaks surround exponents, and are missing after a hyphen."""
    if not runs:
        return []
    rows, largest, last = [runs[:1]], runs[0], runs[0]
    for run in runs[1:]:
        size = run.size if run.size > largest.size else largest.size
        goes_back = "\n" in run.lead and run.right < last.left - 2 * size
        if run.turn != last.turn or abs(run.y - largest.y) > 0.62 * size or goes_back:
            rows.append([run])
            largest = run
        else:
            rows[-1].append(run)
            largest = run if run.size > largest.size else largest
        last = run
    return rows


def _main(row: list[Run]) -> Run:
    """Return the run that gives the line its size and baseline."""
    if len(row) == 1:
        return row[0]
    longest = max(row, key=lambda run: len(run.text) * (0.3 if run.is_fixed else 1))
    larger = (run for run in row if run.size > 1.1 * longest.size and _script(longest, run))
    return next(larger, longest) if len(longest.text) < 12 else longest


def _script(run: Run, main: Run) -> str:
    rise = (run.y - main.y) / main.size
    if run.size < 0.92 * main.size:
        return "^" if rise > 0.17 else "_" if rise < -0.08 else ""
    return ("^" if rise > 0 else "_") if abs(rise) > 0.22 and run.text.lstrip("-−").isdigit() else ""


def _opens_note(row: list[Run], main: Run) -> bool:
    if len(row) < 2 or _script(row[0], main) != "^" or not _NOTE.fullmatch(row[0].text):
        return False
    return row[1].left - row[0].right > 0.15 * main.size or not _ISOTOPE.match(row[1].text)


def _line(row: list[Run], main: Run, page: int, notes: set[str]) -> Line:
    text, left, right = main.text, main.left, main.right
    cells = _cells(row, main, notes) if len(row) > 1 else [Cell(left, right, text)]
    if len(cells) == 1:
        left, right, text = cells[0]
    else:
        text = " ".join(cell.text for cell in cells)
        left, right = min(cell.left for cell in cells), max(cell.right for cell in cells)
    is_code = row[0].is_fixed and all(run.is_fixed or not any(map(str.isalnum, run.text)) for run in row)
    is_entry = False
    if not is_code and (". . ." in text or "....." in text or "···" in text or "· · ·" in text):
        text, count = _LEADER.subn(" ", text)
        text, is_entry = text.strip(), count > 0
    is_bold = main.is_bold and row[0].is_bold and row[-1].is_bold
    return Line(text, left, right, main.y, main.size, page, cells, row, is_code, is_bold, is_entry)


def _cells(row: list[Run], main: Run, notes: set[str]) -> list[Cell]:
    cells: list[Cell] = []
    marks: list[str] = []
    texts: list[list[str]] = []
    left, right, size, last = row[0].left, row[0].right, main.size, row[0]
    for run in row:
        gap = max(run.left - right, left - run.right)
        mark = _script(run, main) if run.y != main.y else ""
        if texts and gap > _GUTTER * size and (cells or not _is_label(texts, main)):
            cells.append(Cell(left, right, _marked(marks, texts, notes, not cells)))
            marks, texts, left, right = [], [], run.left, run.right
        is_doubtful = "\n" in run.lead or mark or (marks and marks[-1])
        is_spaced = gap > 0.17 * size if is_doubtful else bool(run.lead) or gap > 0.22 * size
        # A cell of two lines may be centred on its row.
        if texts and not mark and last.y - run.y > 0.8 * size and run.left < last.right:
            is_spaced = not texts[-1][-1].endswith("-")
            if not is_spaced and last.text[-2:-1].isalnum() and run.text[0].isalnum():
                texts[-1][-1] = texts[-1][-1][:-1] + BREAK
        last = run
        if is_spaced and texts:
            texts[-1].append(" ")
        if marks and marks[-1] == mark:
            texts[-1].append(run.text)
        else:
            marks.append(mark)
            texts.append([run.text])
        left, right = left if left < run.left else run.left, right if right > run.right else run.right
    return [*cells, Cell(left, right, _marked(marks, texts, notes, not cells))]


def _is_label(texts: list[list[str]], main: Run) -> bool:
    """Return whether the text so far is a list marker or a section number, which is no column."""
    text = texts[0][0] if len(texts) == len(texts[0]) == 1 else ""
    return bool(
        BULLET.fullmatch(text) or MARKER.fullmatch(text) or (main.is_bold and _SECTION.fullmatch(text))
    )


def _marked(marks: list[str], pieces: list[list[str]], notes: set[str], opens_line: bool) -> str:
    texts = ["".join(piece) for piece in pieces]
    if len(texts) == 1:
        return texts[0]
    for at, mark in enumerate(marks):
        if not mark:
            continue
        before, after = texts[at - 1][-8:] if at else "", texts[at + 1] if at + 1 < len(texts) else ""
        core = texts[at].strip()
        if mark == "^" and core in notes and not at and opens_line:
            texts[at] = f"[{core}] "
        elif mark == "^" and core in notes and _BEFORE_NOTE.search(before.rstrip()):
            texts[at] = texts[at].replace(core, f"[{core}]")
        elif (before[-1:], core, after[:1]) != ("L", "A", "T"):  # the logo of LaTeX
            texts[at] = scripted(mark, texts[at], before, after)
    return "".join(texts)
