"""Format text, numbers and tables for a reader."""

import re
from collections.abc import Iterable, Sequence
from unicodedata import category, east_asian_width

# Escapes would be obeyed by a terminal, and the direction marks would reorder the line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def in_units(size: float) -> str:
    """Format a number of bytes in the decimal units that `--memory-limit` takes."""
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale * 0.99995:
            return f"{size / scale:,.1f} {unit}"
    return f"{size:.0f} B"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Sequence[str], most: int = 5) -> str:
    return ", ".join([*names[:most], *["..."] * (len(names) > most)])


def clipped(text: str, width: int, mark: str = "…") -> str:
    """Keep the first `width` characters, and add the mark if any were cut."""
    return text[:width] + mark * (len(text) > width)


def one_line(text: str, width: int, mark: str = "…") -> str:
    """Escape a text so that it stays on one line of at most `width` characters, the mark included."""
    shown = printable(text[: width + 1]).replace("\n", "\\n").replace("\t", "\\t")
    return shown if len(shown) <= width else clipped(shown, width - len(mark), mark)


def excerpt(value: object, width: int = 80) -> str:
    """Show a user's value briefly in a message, in quotes if it is text."""
    if isinstance(value, str):
        return repr(value[:width]) + "..." * (len(value) > width)
    return clipped(str(value), width, "...")


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """Line up the columns with spaces. `sides` has < or > for each column."""
    return ["  ".join(row).rstrip() for row in _padded(rows, sides)]


def markdown_table(names: Sequence[str], rows: Iterable[Sequence[str]], rule: str = "") -> str:
    """Join cells that are already escaped. `rule` replaces the line below the header."""
    return "\n".join([_row(names), rule or "|---" * len(names) + "|", *map(_row, rows)])


def format_table(names: Sequence[str], rows: Sequence[Sequence[object]], width: int = 60) -> str:
    """Format any values as a table for the terminal, with cells of at most `width` characters."""
    cells = [
        [one_line("null" if one is None else str(one), width, "...") for one in row] for row in (names, *rows)
    ]
    header, *body = _padded(cells, "<" * len(names))
    return markdown_table(header, body, _row("-" * _columns(name) for name in header))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _padded(rows: Sequence[Sequence[str]], sides: str) -> list[list[str]]:
    def pad(text: str, width: int, side: str) -> str:
        room = " " * (width - _columns(text))
        return text + room if side == "<" else room + text

    widths = [max(map(_columns, column)) for column in zip(*rows, strict=True)]
    return [list(map(pad, row, widths, sides)) for row in rows]


def _columns(text: str) -> int:
    """Count the terminal's columns: two for a wide character, and none for a combining mark."""
    return sum(
        0 if category(one) in ("Mn", "Me", "Cf") else 1 + (east_asian_width(one) in "WF") for one in text
    )
