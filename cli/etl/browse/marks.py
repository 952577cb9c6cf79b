"""Highlights in a text. The page gets segments, not offsets, since JavaScript counts UTF-16 units."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from etl.browse.scans import phrase_pattern
from etl.published.masks import MASK

# Start, end, and the kind of mark.
Span = tuple[int, int, str]
# Text, and the kinds of its marks with spaces between them.
Segment = tuple[str, str]


def phrase_spans(text: str, phrase: str) -> list[Span]:
    matches = re.finditer(phrase_pattern(phrase), text) if phrase.strip() else ()
    return [(*match.span(), "found") for match in matches]


def mask_spans(text: str, source_text: str) -> list[Span]:
    """Find the masks in a text, such as <EMAIL>, except those that the source text already had."""
    written = set(MASK.findall(source_text))
    return [(*match.span(), "masked") for match in MASK.finditer(text) if match[0] not in written]


def quotation_spans(text: str, quotation: str, kind: str) -> list[Span]:
    """Find a quotation in a text, ignoring case and whatever separates its words."""
    match = (words := re.findall(r"\w+", quotation)) and re.search(r"(?i)" + r"\W*".join(words), text)
    return [(*match.span(), kind)] if match else []


def segments(text: str, spans: Iterable[Span]) -> list[Segment]:
    changes = defaultdict[int, Counter[str]](Counter, {len(text): Counter()})
    for start, end, kind in spans:
        changes[min(max(start, 0), len(text))][kind] += 1
        changes[min(max(end, 0), len(text))][kind] -= 1
    found: list[Segment] = []
    open_marks, start, kinds = Counter[str](), 0, ""
    for place in sorted(changes):
        open_marks.update(changes[place])
        if (now := " ".join(sorted(+open_marks))) != kinds or place == len(text):
            found += [(text[start:place], kinds)] if place > start else []
            start, kinds = place, now
    return found
