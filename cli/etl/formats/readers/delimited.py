"""Read CSV and TSV files as records. Every value is text, with plain newlines."""

import csv
import re
from collections import deque
from collections.abc import Collection, Iterator
from typing import IO, NamedTuple

from etl.display import counted, excerpt
from etl.formats.chat import OPENING_FIELDS
from etl.formats.fields import TEXT_NAMES
from etl.formats.header import DELIMITERS, Header, find_header
from etl.formats.layout import OWN_FIELDS, Layout
from etl.formats.limits import RECORD_BYTES
from etl.formats.records import DamagedError, Record, encode
from etl.formats.streams import Stream
from etl.formats.text import as_text, encoding_of, mend, other_encoding, preview

_NAME = re.compile(r"(\S+( \S+){0,2})?")
_QUOTED = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+(?:"(?![^\t\n])|\Z)')
_QUOTE_AS_TEXT = (
    "a quote was read as text, since the lines after it look like rows; if they are one cell, save it as CSV"
)


class _Line(NamedTuple):
    number: int
    text: str
    repair: str | None
    is_retried: bool = False


class _Lines:
    """Remembers the lines of the current row, so that they can be rejected or read again."""

    def __init__(self, file: IO[str], encoding: str | None) -> None:
        """`encoding` applies to the lines that are not UTF-8. Without it, each line's is guessed."""
        self._file = file
        self._encoding = encoding
        self._number = self._size = 0
        self._returned: deque[_Line] = deque()
        self.taken: list[_Line] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if self._returned:
            line = self._returned.popleft()
        elif text := self._file.readline(RECORD_BYTES + 1):
            self._number += 1
            line = _Line(self._number, *mend(text, self._encoding))
        else:
            raise StopIteration
        self.taken.append(line)
        self._size += len(line.text)
        if self._size > RECORD_BYTES:
            cause = f"a row does not end within the limit of {RECORD_BYTES >> 20} MiB"
            raise DamagedError(cause, line=self.taken[0].number)
        return line.text

    def are_rows_of(self, columns: int, cells: list[str]) -> bool:
        """Return whether the lines that a quote has joined are really rows of a TSV without quoting.

        `cells` are the lines parsed as one row, if that worked. Then the other cells of each line decide:
        in rows they look alike, where the lines of a quoted cell have an indent or more words there.
        """
        rows = [_at_tabs(line.text) for line in self.taken]
        if columns < 2 or len(rows[0]) != columns or len(rows[-1]) != columns:
            return False
        if len(cells) != columns:
            return True
        others = [at for at, cell in enumerate(cells) if "\n" not in cell]
        shapes = {
            len(row) == columns and tuple(_shape(row[at]) for at in others) for row in rows if row != [""]
        }
        return len(shapes) == 1

    def end_row(self, is_broken: bool = False) -> list[_Line]:
        """Return the row's lines. Those that an open quote swallowed are retried once, so time is linear."""
        taken, self.taken, self._size = self.taken, [], 0
        if is_broken and not any(line.is_retried for line in taken[1:]):
            self._returned.extendleft(line._replace(is_retried=True) for line in reversed(taken[1:]))
            return taken[:1]
        return taken


class Table(NamedTuple):
    header: Header
    names: list[str]
    # The names that were made up for blank cells of the header.
    unnamed: set[str]
    # Each row's line number, cells, repair and fault. With a fault, its raw lines stand in for its cells.
    rows: Iterator[tuple[int, list[str], str | None, str | None]]


def read_rows(stream: Stream, layout: Layout, format: str) -> Iterator[Record]:
    _, names, unnamed, rows = split_table(stream, layout, format, _known_names(layout))
    nullable = {name for name in names if name.lower() in (layout.id_field.lower(), *OWN_FIELDS)}
    for line, cells, repair, fault in rows:
        if fault:
            yield Record(line, "".join(cells).encode(), fault=fault)
            continue
        row = {
            name: cell if cell or name not in nullable else None
            for name, cell in zip(names, cells, strict=False)
            if cell or name not in unnamed
        }
        yield Record(line, encode(row), repair)


def split_table(stream: Stream, layout: Layout, format: str, known_names: Collection[str]) -> Table:
    csv.field_size_limit(2 * RECORD_BYTES)
    start = preview(stream.head, layout.encoding).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in start.partition("\n")[0]:
        raise DamagedError(f"cannot read the file: it starts with {excerpt(start, 40)}, which is not text")
    preferred = "\t" if format == "tsv" else ","
    header = find_header(start, layout.delimiter, known_names, preferred)
    whole_lines = stream.head.replace(b"\r", b"\n").rpartition(b"\n")[0].decode(errors="surrogateescape")
    other = "UTF-8" if layout.encoding else other_encoding(whole_lines)
    lines = _Lines(as_text(stream, encoding_of(stream.head, layout.encoding)), other)
    for _ in range(header.lines_above):
        next(lines, None)
    written: list[str] = next(header.reader(lines, strict=False), [])
    lines.end_row()
    names = _distinct(written)
    unnamed = {name for name, cell in zip(names, written, strict=True) if not cell.strip()}

    def rows() -> Iterator[tuple[int, list[str], str | None, str | None]]:
        remark = header.remark
        for taken, cells, fault in _split(lines, header, start, len(names)):
            if not fault and (len(cells) < len(names) - len(unnamed) or any(cells[len(names) :])):
                fault = f"the row has {counted(len(cells), 'cell')}, and the header has {len(names)}"
            if fault:
                yield taken[0].number, [line.text for line in taken], None, fault
                continue
            repair = next((line.repair for line in taken if line.repair), None)
            yield taken[0].number, cells, repair or remark, None
            remark = remark if repair else None

    return Table(header, names, unnamed, rows())


def _split(
    lines: _Lines, header: Header, start: str, columns: int
) -> Iterator[tuple[list[_Line], list[str], str | None]]:
    """Yield the lines of each row that is not blank, with its cells or its fault."""
    is_tabbed = header.delimiter == "\t"
    is_quoted = not (is_tabbed and _has_bare_quotes(start.split("\n")[header.lines_above : -1]))
    reader = header.reader(lines) if is_quoted else map(_at_tabs, lines)
    has_quoted_cells = False
    while True:
        try:
            cells, fault = next(reader), None
        except StopIteration:
            return
        except csv.Error as error:
            cells, fault = [], f"not valid CSV: {error}"
        is_doubtful = is_tabbed and (fault or (len(lines.taken) > 1 and not has_quoted_cells))
        if is_doubtful and lines.are_rows_of(columns, cells):
            taken = lines.end_row(is_broken=True)
            if len(cells) == columns:
                taken[0] = taken[0]._replace(repair=_QUOTE_AS_TEXT)
            cells, fault = _at_tabs(taken[0].text), "a quote is not closed" if taken[1:] else None
        else:
            # With one column, any line of a broken cell would pass for a row.
            taken = lines.end_row(is_broken=bool(fault) and columns > 1)
            has_quoted_cells |= is_tabbed and not fault and len(taken) > 1
        if fault or "".join(cells).strip() or taken[0].text == '""\n':
            yield taken, cells, fault


def _at_tabs(line: str) -> list[str]:
    return line.rstrip("\n").split("\t")


def _shape(cell: str) -> tuple[bool, ...]:
    return bool(cell), cell.isdigit(), " " in cell, '"' in cell


def _has_bare_quotes(lines: list[str]) -> bool:
    """Return whether a quote stands outside a quoted cell, so the TSV has no quoting. The end may be cut."""
    widths = {line.count("\t") for line in lines if line}
    return len(widths) == 1 and widths != {0} and '"' in _QUOTED.sub("", "\n".join(lines))


def names_a_text_column(start: str, given: list[str]) -> bool:
    """Return whether a file with no telling name starts with a header that names a text column."""
    first_line = next(iter(start.lower().splitlines()), "")
    rows = (first_line.split(delimiter) for delimiter in DELIMITERS)
    names = {"text", *map(str.lower, given)}
    return any(
        len(cells) > 1
        and not names.isdisjoint(cell.strip('"') for cell in cells)
        and all(map(_NAME.fullmatch, cells))
        for cells in rows
    )


def _known_names(layout: Layout) -> set[str]:
    return set(map(str.lower, layout.text_names or layout.chat_names)) or {*TEXT_NAMES, *OPENING_FIELDS}


def _distinct(cells: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = cell.strip() or f"column_{number}"
        while name in names:
            name += f"_{number}"
        names[name] = None
    return list(names)
