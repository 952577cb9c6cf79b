"""Give a page's layout as plain Python numbers, for the code that walks its kept parts one by one."""

import re
from collections.abc import Iterator
from functools import cached_property

from turbohtml import Element

from .blocks import Layout
from .tags import NAMES

_STYLES = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_STYLES |= {"lower-roman": "i", "upper-roman": "I"}


class Outline:
    def __init__(self, body: Element, layout: Layout, kept: list[bool]) -> None:
        self._body, self.layout, self.kept = body, layout, kept
        # Views give plain numbers as lists do, and most elements are never looked at.
        columns = [column.data for column in (*layout.elements.T[:5], *layout.blocks.T[:3])]
        (
            self._tags,
            self.parents,
            self.firsts,
            self.stops,
            self.ends,
            self.owners,
            self.starts,
            self.finishes,
        ) = columns
        self._markers: dict[int, str] = {}

    @cached_property
    def nodes(self) -> list[Element]:
        return list(self._body.iter_elements(include_self=True))

    def tag(self, element: int) -> str:
        return NAMES[self._tags[element]]

    def text(self, block: int) -> str:
        return self.layout.text[self.starts[block] : self.finishes[block]].decode()

    def blocks(self, element: int) -> range:
        return range(self.firsts[element], self.stops[element])

    def children(self, element: int) -> Iterator[int]:
        child = element + 1
        while child < self.ends[element]:
            yield child
            child = self.ends[child]

    def number(self, element: int, name: str, default: int) -> int:
        found = re.match(r"\s*(-?\d{1,9})", self.nodes[element].attr(name) or "")
        return int(found[1]) if found else default

    def list_of(self, item: int) -> int:
        """Return an item's list, looking past the box that some pages put around each item."""
        parent = self.parents[item]
        is_boxed = parent > 0 and self.tag(parent) not in ("ol", "ul", "li")
        return self.parents[parent] if is_boxed and self.tag(self.parents[parent]) in ("ol", "ul") else parent

    def marker(self, item: int) -> str:
        if item not in self._markers:
            parent = self.list_of(item)
            if self.tag(parent) != "ol":
                return "- "
            near = (one for child in self.children(parent) for one in (child, *self.children(child)))
            items = [one for one in near if self.tag(one) == "li" and self.list_of(one) == parent]
            node = self.nodes[parent]
            step = 1 if node.attr("reversed") is None else -1
            number = self.number(parent, "start", 1 if step == 1 else len(items))
            style = node.attr("style") or ""
            kind = next((kind for name, kind in _STYLES.items() if name in style), node.attr("type") or "")
            for child in items:
                number = self.number(child, "value", number)
                self._markers[child] = f"{_numeral(number, kind)}. "
                number += step
        return self._markers[item]


def _numeral(number: int, kind: str) -> str:
    if kind in ("a", "A") and 1 <= number <= 26:
        return chr(ord(kind) + number - 1)
    if kind in ("i", "I") and 1 <= number < 40:
        roman = (
            "x" * (number // 10) + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[number % 10]
        )
        return roman if kind == "i" else roman.upper()
    return str(number)
