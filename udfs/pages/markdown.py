"""Write the kept blocks as Markdown: headings, lists, quotations, code and tables. Prose is never escaped."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from turbohtml import Element

from ..arrays import Array
from . import blocks as of
from .blocks import Layout
from .outline import Outline
from .tables import holds_data, table_of
from .tags import HEADINGS, IN_NOTE

_LANGUAGE = re.compile(
    r"(?:\blanguage-|\blang-|\bhighlight-(?:source-)?|brush: *|\bsourceCode +)([A-Za-z][\w+#]*)"
)
_NO_LANGUAGE = re.compile("default|none|text|plain|plaintext|txt|auto|undefined|wrapper|container")
_TICKS = re.compile("`{3,}")
# Editors keep a paragraph open with one of these.
_BLANK = re.compile(
    r"[\s\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff]*"
)
# Stack Exchange hides these around each post and comment, to keep its macros to itself.
_GROUP = re.compile(r"\A\$\\begingroup\$\s*|\s?\$\\endgroup\$")
_NOTE_LABEL = re.compile(r"\[\w{1,3}\]|\d{1,3}")
# Deeper lists and quotations are not indented further.
_DEEPEST = 10


class _Place(NamedTuple):
    """Says which lists, quotations, heading and table an element stands in."""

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
    return _Writer(Outline(body, layout, kept.tolist())).text()


class _Writer:
    def __init__(self, page: Outline) -> None:
        self._page = page
        self._is_pre = page.layout.blocks[:, of.IS_PRE].tolist()
        self._places = {0: _Place()}

    def text(self) -> str:
        lines: list[str] = []
        opened, last = set[int](), _Piece(_Place(), "")
        for piece in self._pieces():
            holders = piece.place.holders
            first = rest = between = ""
            for number, holder in enumerate(holders):
                mark = "> " if self._page.tag(holder) == "blockquote" else self._page.marker(holder)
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
            (block, self._place(self._page.owners[block]))
            for block, is_kept in enumerate(self._page.kept)
            if is_kept
        )
        for (table, heading), run in groupby(places, lambda one: (one[1].table, one[1].heading)):
            members = list(run)
            if table:
                if rows := table_of(self._page, table, self._fenced):
                    yield _Piece(members[0][1], rows, False)
            elif heading and not any(self._is_pre[block] for block, _ in members) and len(members) < 4:
                words = " ".join(self._page.text(block) for block, _ in members).split()
                if not _BLANK.fullmatch(title := " ".join(words)):
                    yield _Piece(members[0][1], f"{'#' * int(self._page.tag(heading)[1])} {title}", False)
            else:
                label = ""
                for block, place in members:
                    if self._is_pre[block]:
                        yield _Piece(place, self._fenced(block), False)
                    elif len(text := self._prose(block)) < 6 and not label and self._labels_a_note(block):
                        label = f"[{text.strip('[]')}] "
                    elif label or not _BLANK.fullmatch(text):
                        yield _Piece(place, label + text)
                        label = ""

    def _labels_a_note(self, block: int) -> bool:
        """Return whether a block is a footnote's number, in a box of its own just before the note's text."""
        page = self._page
        if not _NOTE_LABEL.fullmatch(page.text(block)) or block + 1 == len(page.kept):
            return False
        own, following = page.owners[block], page.owners[block + 1]
        is_first = page.firsts[own] == block and own < following < page.ends[own]
        is_prose = page.kept[block + 1] and not self._is_pre[block + 1]
        is_note = bool(page.layout.elements[own, of.REGION] & IN_NOTE)
        return is_note and is_first and is_prose and self._place(own) == self._place(following)

    def _prose(self, block: int) -> str:
        text = self._page.text(block)
        is_grouped = text.startswith(("$\\begingroup$", "$\\endgroup$")) or text.endswith("$\\endgroup$")
        return _GROUP.sub("", text).lstrip() if is_grouped else text

    def _place(self, element: int) -> _Place:
        way = []
        while element not in self._places:
            way.append(element)
            element = self._page.parents[element]
        place = self._places[element]
        for element in reversed(way):
            tag = self._page.tag(element)
            if tag == "caption":
                place = place._replace(table=0)
            elif place.table:
                pass
            elif tag in HEADINGS:
                place = place._replace(heading=element)
            elif tag == "table" and holds_data(self._page, element):
                place = place._replace(table=element)
            elif (
                tag in ("li", "blockquote") and len(place.holders) < _DEEPEST and not self._is_a_box(element)
            ):
                within = place.within or self._page.list_of(element) * (tag == "li")
                place = place._replace(holders=(*place.holders, element), within=within)
            elif (
                tag in ("ol", "ul") and len(place.holders) < _DEEPEST and (item := self._item_before(element))
            ):
                within = place.within or self._page.parents[element]
                place = place._replace(holders=(*place.holders, item), within=within)
            self._places[element] = place
        return place

    def _item_before(self, inner: int) -> int:
        """Return the item that a nested list follows, or 0.

        Editors write such a list after its item, not in it.
        """
        outer, before = self._page.parents[inner], inner - 1
        if self._page.tag(outer) not in ("ol", "ul"):
            return 0
        while before > outer and self._page.parents[before] != outer:
            before = self._page.parents[before]
        is_item = before > outer and self._page.tag(before) == "li" and self._page.blocks(before)
        return before if is_item and not self._is_a_box(before) else 0

    def _is_a_box(self, element: int) -> bool:
        """Return whether a list item or quotation is only layout, like a forum's post or a shop's card."""
        if self._page.tag(element) == "li":
            parts = map(self._page.tag, self._page.children(element))
            if len(self._page.blocks(element)) < 2 or {"div", "article", "table", "", "a"}.isdisjoint(parts):
                return False
        node = self._page.nodes[element]
        names = (
            f"{node.attr('class')} {node.attr('id')}"
            + f" {self._page.nodes[self._page.parents[element]].attr('class')}" * (node.tag == "li")
        )
        pattern = (
            r"(?i)post(?!-content|_content)|message|comment|thread|product|card"
            if node.tag == "li"
            else "postcontent|messageText"
        )
        return bool(re.search(pattern, names))

    def _fenced(self, block: int) -> str:
        code, pre = re.sub(r"\A(?:[ \t]*\n)+", "", self._page.text(block)), self._page.owners[block]
        near = [
            *range(pre, min(pre + 3, self._page.ends[pre])),
            self._page.parents[pre],
            self._page.parents[self._page.parents[pre]],
        ]
        nodes = [self._page.nodes[element] for element in near if element >= 0]
        names = (
            name.lower()
            for node in nodes
            for name in _LANGUAGE.findall(
                f"{node.attr('class')} lang-{node.attr('data-lang') or node.attr('data-language') or ''}"
            )
        )
        language = next((name for name in names if not _NO_LANGUAGE.fullmatch(name)), "")
        fence = "`" * max([3, *(len(run) + 1 for run in _TICKS.findall(code))])
        return f"{fence}{language}\n{code}\n{fence}"
