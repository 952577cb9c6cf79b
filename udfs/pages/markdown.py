"""The blocks that stay, as Markdown: headings, lists, quotations, code and tables. Prose is never escaped."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from turbohtml import Element

from ..arrays import Array
from . import blocks as of
from .blocks import Layout
from .tags import HEADINGS, NAMES

_LANGUAGE = re.compile(
    r"(?:\blanguage-|\blang-|\bhighlight-(?:source-)?|brush: *|\bsourceCode +)([A-Za-z][\w+#]*)"
)
_NO_LANGUAGE = {
    "default",
    "none",
    "text",
    "plain",
    "plaintext",
    "txt",
    "auto",
    "undefined",
    "wrapper",
    "container",
}
_TICKS = re.compile("`{3,}")
# Deeper lists and quotations are not indented further, and larger spans are mistakes.
_DEEPEST, _WIDEST_SPAN = 10, 50
# A table with a longer cell of several paragraphs lays out a page, as a forum's does.
_LONGEST_CELL = 1000


class _Place(NamedTuple):
    """Where an element stands."""

    # The list items and quotations around it, outermost first.
    holders: tuple[int, ...] = ()
    heading: int = 0
    table: int = 0
    # The outermost list, whose items follow each other without a blank line.
    within: int = 0


class _Piece(NamedTuple):
    place: _Place
    text: str
    is_prose: bool = True


def markdown_of(body: Element, layout: Layout, kept: Array) -> str:
    return _Writer(body, layout, kept.tolist()).text()


class _Writer:
    def __init__(self, body: Element, layout: Layout, kept: list[bool]) -> None:
        self._body, self._layout, self._kept = body, layout, kept
        self._tags, self._parents, self._firsts, self._stops, self._ends = layout.elements[:, :5].T.tolist()
        self._owners, self._starts, self._finishes = layout.blocks[:, :3].T.tolist()
        self._is_pre = layout.blocks[:, of.IS_PRE].tolist()
        self._places = {0: _Place()}
        self._markers: dict[int, str] = {}

    def text(self) -> str:
        lines: list[str] = []
        opened, last = set[int](), _Piece(_Place(), "")
        for piece in self._pieces():
            holders = piece.place.holders
            first = rest = between = ""
            for number, holder in enumerate(holders):
                mark = "> " if self._tag(holder) == "blockquote" else self._marker(holder)
                indent = mark if mark == "> " else " " * len(mark)
                between += indent * (last.place.holders[: number + 1] == holders[: number + 1])
                first, rest = first + (indent if holder in opened else mark), rest + indent
            is_next_item = first != rest and piece.place.within == last.place.within and last.is_prose
            if lines and not is_next_item:
                lines.append(between.rstrip())
            opening, *others = piece.text.split("\n") if holders else [piece.text]
            lines += [first + opening, *(rest + line if line else rest.rstrip() for line in others)]
            opened.update(holders)
            last = piece
        return "\n".join(lines)

    def _pieces(self) -> Iterator[_Piece]:
        places = (
            (block, self._place(self._owners[block])) for block, is_kept in enumerate(self._kept) if is_kept
        )
        for (table, heading), run in groupby(places, lambda one: (one[1].table, one[1].heading)):
            members = list(run)
            if table:
                if rows := self._table(table):
                    yield _Piece(members[0][1], rows, False)
            elif heading and not any(self._is_pre[block] for block, _ in members) and len(members) < 4:
                words = " ".join(self._text(block) for block, _ in members).split()
                yield _Piece(members[0][1], f"{'#' * int(self._tag(heading)[1])} {' '.join(words)}", False)
            else:
                for block, place in members:
                    is_pre = self._is_pre[block]
                    yield _Piece(place, self._fenced(block) if is_pre else self._text(block), not is_pre)

    def _tag(self, element: int) -> str:
        return NAMES[self._tags[element]]

    def _text(self, block: int) -> str:
        return self._layout.text[self._starts[block] : self._finishes[block]].decode()

    def _children(self, element: int) -> Iterator[int]:
        child = element + 1
        while child < self._ends[element]:
            yield child
            child = self._ends[child]

    @cached_property
    def _nodes(self) -> list[Element]:
        return list(self._body.iter_elements(include_self=True))

    def _number(self, element: int, name: str, default: int) -> int:
        found = re.match(r"\s*(-?\d{1,9})", self._nodes[element].attr(name) or "")
        return int(found[1]) if found else default

    def _place(self, element: int) -> _Place:
        way = []
        while element not in self._places:
            way.append(element)
            element = self._parents[element]
        place = self._places[element]
        for element in reversed(way):
            tag = self._tag(element)
            if tag == "caption":
                place = place._replace(table=0)
            elif place.table:
                pass
            elif tag in HEADINGS:
                place = place._replace(heading=element)
            elif tag == "table" and self._holds_data(element):
                place = place._replace(table=element)
            elif (
                tag in ("li", "blockquote") and len(place.holders) < _DEEPEST and not self._is_a_box(element)
            ):
                within = place.within or self._parents[element] * (tag == "li")
                place = place._replace(holders=(*place.holders, element), within=within)
            self._places[element] = place
        return place

    def _is_a_box(self, element: int) -> bool:
        """Forums and shops set their posts and cards in lists, and some forums each post in a quotation."""
        if self._stops[element] - self._firsts[element] < 2 and self._tag(element) == "li":
            return False
        node = self._nodes[element]
        names = (
            f"{node.attr('class')} {node.attr('id')}"
            + f" {self._nodes[self._parents[element]].attr('class')}" * (node.tag == "li")
        )
        pattern = (
            r"(?i)post(?!-content|_content)|message|comment|thread|product|card"
            if node.tag == "li"
            else "postcontent|messageText"
        )
        return bool(re.search(pattern, names))

    def _marker(self, item: int) -> str:
        if item not in self._markers:
            parent = self._parents[item]
            if self._tag(parent) != "ol":
                return "- "
            items = [child for child in self._children(parent) if self._tag(child) == "li"]
            step = 1 if self._nodes[parent].attr("reversed") is None else -1
            number = self._number(parent, "start", 1 if step == 1 else len(items))
            kind = self._nodes[parent].attr("type") or ""
            for child in items:
                number = self._number(child, "value", number)
                self._markers[child] = f"{_numeral(number, kind)}. "
                number += step
        return self._markers[item]

    def _fenced(self, block: int) -> str:
        code, pre = re.sub(r"\A(?:[ \t]*\n)+", "", self._text(block)), self._owners[block]
        near = [
            *range(pre, min(pre + 3, self._ends[pre])),
            self._parents[pre],
            self._parents[self._parents[pre]],
        ]
        nodes = [self._nodes[element] for element in near if element >= 0]
        names = (
            name.lower()
            for node in nodes
            for name in _LANGUAGE.findall(
                f"{node.attr('class')} lang-{node.attr('data-lang') or node.attr('data-language') or ''}"
            )
        )
        language = next((name for name in names if name not in _NO_LANGUAGE), "")
        fence = "`" * max([3, *(len(run) + 1 for run in _TICKS.findall(code))])
        return f"{fence}{language}\n{code}\n{fence}"

    def _rows(self, table: int) -> list[list[int]]:
        rows = (
            row for part in self._children(table) for row in self._children(part) if self._tag(row) == "tr"
        )
        return [[cell for cell in self._children(row) if self._tag(cell) in ("td", "th")] for row in rows]

    def _holds_data(self, table: int) -> bool:
        rows = self._rows(table)
        if max(map(len, rows), default=0) < 2 or self._nodes[table].attr("role") == "presentation":
            return False
        is_headed = any(self._tag(cell) == "th" for row in rows[:2] for cell in row)
        filled = 0
        for cell in (cell for row in rows for cell in row if self._stops[cell] > self._firsts[cell]):
            first, stop = self._firsts[cell], self._stops[cell]
            is_long = self._finishes[stop - 1] - self._starts[first] > _LONGEST_CELL * (3 if is_headed else 1)
            if is_long and (stop - first > 1 or not is_headed):
                return False
            for block in range(first, stop):
                if self._is_pre[block] and self._layout.blocks[block, of.LINES]:
                    return False
            filled += any(self._kept[first:stop])
        nested = (inner for inner in range(table + 1, self._ends[table]) if self._tag(inner) == "table")
        return filled > 1 and not any(self._stops[inner] - self._firsts[inner] > 1 for inner in nested)

    def _table(self, table: int) -> str:
        """A cell that spans others stands in the first, so that each value stays under its heading."""
        grid: list[list[str]] = []
        covered: dict[int, int] = {}  # by column, the last row that a cell above reaches
        for number, cells in enumerate(self._rows(table)):
            row: list[str] = []
            for cell in cells:
                while covered.get(len(row), -1) >= number:
                    row.append("")
                blocks = range(self._firsts[cell], self._stops[cell])
                text = " ".join(map(self._text, blocks))
                width = min(max(self._number(cell, "colspan", 1), 1), _WIDEST_SPAN)
                if (height := self._number(cell, "rowspan", 1)) > 1:
                    covered |= dict.fromkeys(range(len(row), len(row) + width), number + height - 1)
                row += [" ".join(text.split()).replace("|", "\\|"), *[""] * (width - 1)]
            while row and not row[-1]:
                row.pop()
            # A row stays or goes whole, and the first names the columns.
            is_kept = not grid or (row and any(self._kept[self._firsts[cells[0]] : self._stops[cells[-1]]]))
            grid += [row] if row and is_kept else []
        width = max(map(len, grid), default=0)
        # One very wide row must not multiply the size of all the others.
        grid = [row + [""] * (min(width, _WIDEST_SPAN) - len(row)) for row in grid]
        grid[1:1] = [["---"] * len(grid[0])] if grid else []
        return "\n".join(f"| {' | '.join(row)} |" for row in grid)


def _numeral(number: int, kind: str) -> str:
    if kind in ("a", "A") and 1 <= number <= 26:
        return chr(ord(kind) + number - 1)
    if kind in ("i", "I") and 1 <= number < 40:
        roman = (
            "x" * (number // 10) + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[number % 10]
        )
        return roman if kind == "i" else roman.upper()
    return str(number)
