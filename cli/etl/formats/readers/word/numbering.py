"""Compute the numbers of list items and headings, which Word counts and does not store."""

import re
from collections import defaultdict

from etl.formats.readers.word.elements import Element, attribute, child, members, number, value

_ROMAN = "1000 m 900 cm 500 d 400 cd 100 c 90 xc 50 l 40 xl 10 x 9 ix 5 v 4 iv 1 i"


class Numbering:
    def __init__(self, numbering: Element) -> None:
        kinds = {attribute(kind, "abstractNumId"): kind for kind in members(numbering, "abstractNum")}
        linked = {value(kind, "styleLink"): name for name, kind in kinds.items()}
        self._lists: dict[str | None, tuple[str | None, dict[str | None, Element]]] = {}
        self._restarts: dict[tuple[str | None, str | None], int] = {}
        # Lists of one kind share their counters, unless they say where to start.
        self._counts: defaultdict[str | None, dict[int, int]] = defaultdict(dict)
        for one in members(numbering, "num"):
            list_id, kind = attribute(one, "numId"), value(one, "abstractNumId")
            if link := value(kinds.get(kind), "numStyleLink"):
                kind = linked.get(link, kind)
            levels = (*members(kinds.get(kind), "lvl"), *members(one, "lvl"))
            self._lists[list_id] = kind, {attribute(level, "ilvl"): level for level in levels}
            for change in members(one, "lvlOverride"):
                if (start := number(change, "startOverride", default=-1)) >= 0:
                    self._restarts[list_id, attribute(change, "ilvl")] = start

    def next_mark(self, list_id: str | None, level: int) -> str | None:
        """Return a marker like `-`, `3.` or `(b)`: empty for an item's later paragraphs, None if no list."""
        kind, levels = self._lists.get(list_id, (None, {}))
        if list_id is None or (own := levels.get(str(level))) is None:
            return None
        counts = self._counts[kind]
        following = counts[level] + 1 if level in counts else number(own, "start")
        counts[level] = self._restarts.pop((list_id, str(level)), following)
        for deeper in [deeper for deeper in counts if deeper > level]:
            if level < number(levels.get(str(deeper)), "lvlRestart", default=deeper):
                del counts[deeper]
        pattern = value(own, "lvlText")
        if value(own, "numFmt") == "bullet":
            return "" if pattern is not None and not pattern.strip() else "-"

        def counted(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            style = "decimal" if child(own, "isLgl") is not None else value(levels.get(str(at)), "numFmt")
            return numeral(counts.setdefault(at, number(levels.get(str(at)), "start")), style)

        return re.sub(r"%([1-9])", counted, (pattern or "")[:100]).strip()


def numeral(count: int, style: str | None) -> str:
    text = str(count)
    if style in ("lowerLetter", "upperLetter") and 0 < count < 800:
        text = chr(ord("a") + (count - 1) % 26) * ((count - 1) // 26 + 1)
    elif style in ("lowerRoman", "upperRoman") and 0 < count < 4000:
        text = ""
        for worth, letters in re.findall(r"(\d+) (\w+)", _ROMAN):
            times, count = divmod(count, int(worth))
            text += letters * times
    elif style in ("decimalZero", "none"):
        text = "" if style == "none" else text.zfill(2)
    return text.upper() if (style or "").startswith("upper") else text
