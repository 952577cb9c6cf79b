"""Tell the lines that wrapped at the edge of their column from those that the author ended."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from etl.formats.readers.pdf.hyphens import BREAK
from etl.formats.readers.pdf.lines import Line

_ENDED = re.compile(r"[.!?:。！？：][\"'”’)\]」]*(?:\[\d+\]|\^\d|\^\{\d+\}|[⁰¹²³⁴-⁹]+)?$")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
# In ems. Narrower lines are labels, addresses and the like.
NARROWEST = 10


def is_ended(line: Line) -> bool:
    return bool(_ENDED.search(line.text[-12:]))


def is_split(text: str) -> bool:
    """Return whether a text ends with a hyphen within a word."""
    return text[-1:] in ("-", "‐", "\xad") and text[-2:-1].isalnum()


def goes_on(line: Line) -> bool:
    """Return whether a line begins in lower case, or in a script that has no capitals."""
    first = line.text[:1]
    return first.isalpha() and not first.isupper()


def is_full(line: Line, after: Line) -> bool:
    """Return whether a line had no room for the next line's first word."""
    if line.margin is None:
        return False
    letters = 1 if _UNSPACED.match(after.text) else len(after.text[:80].partition(" ")[0])
    word = (letters + 1) * (after.right - after.left) / len(after.text)
    return line.right + 1.15 * word + 0.5 * line.size > line.margin


def unwrapped(texts: list[str]) -> str:
    pieces = []
    for text, after in pairwise(texts):
        if is_split(text) and after[0].isalnum():
            pieces.append(text[:-1] + {"-": BREAK, "‐": BREAK, "\xad": ""}[text[-1]])
            continue
        word = text.rpartition(" ")[2]
        is_tight = (
            (text[-1] in "—–" and len(word) > 1)
            or (_UNSPACED.match(text[-1]) and _UNSPACED.match(after))
            or (word.endswith(("http:", "https:")) and after.startswith("//"))
            or ("://" in word and word[-1] in "/._" and re.match(r"[a-z\d][\w-]*[/.]\w", after))
        )
        pieces.append(text if is_tight else f"{text} ")
    return "".join(pieces) + texts[-1]


class Spacing:
    """Measures the distance between the lines of a paragraph, for each font size in a document."""

    def __init__(self, lines: list[Line]) -> None:
        steps: defaultdict[int, Counter[float]] = defaultdict(Counter)
        for line, after in pairwise(lines):
            step = line.y - after.y
            is_wide = line.right - line.left > NARROWEST * line.size
            if is_wide and 0.8 < step / line.size < 2.6 and goes_on(after) and not line.is_code:
                steps[round(line.size)][round(step, 1)] += 0 if is_ended(line) else 1
        self._steps = {size: seen.most_common(1)[0][0] for size, seen in steps.items() if seen.total()}

    def is_next(self, line: Line, after: Line) -> bool:
        """Return whether `after` stands right below `line`, as within a paragraph."""
        size = max(line.size, after.size)
        usual = self._steps.get(round(size), 1.25 * size)
        # A formula or a quotation may be set more loosely than the rest.
        reach = max(usual * 1.3, 1.65 * size) if goes_on(after) and not is_ended(line) else usual * 1.14
        return 0.5 * size < line.y - after.y <= reach and is_above(line, after)


def is_above(line: Line, after: Line) -> bool:
    is_alike = line.page == after.page and line.runs[0].turn == after.runs[0].turn
    return is_alike and line.y > after.y and after.left < line.right and line.left < after.right


def set_margins(page: list[Line], width: float, spacing: Spacing) -> None:
    wide = [line for line in page if line.right - line.left > NARROWEST * line.size and not line.is_code]
    edges = Counter(round(line.right) for line in wide)
    # By where lines start: the furthest that two of them reach.
    starts: defaultdict[int, list[float]] = defaultdict(list)
    for line in wide:
        starts[round(line.left / 20)].append(line.right)
    reaches = {start: sorted(rights)[-2:][0] for start, rights in starts.items()}
    for stack in _stacks(page, spacing):
        rights = sorted(line.right for line in stack)
        # One line may stick out of its column.
        right = rights[-2 if len(rights) > 4 and rights[-2] - rights[-3] < 1 else -1]
        left, size = min(line.left for line in stack), stack[0].size
        if right - left < NARROWEST * size:
            continue
        running = sum(map(goes_on, stack[1:]))
        is_verse = len(stack) > 3 and not running
        is_flush = len(stack) > 2 and rights[-1] - rights[1] < 1 and not stack[0].text[-1].isdigit()
        reach = max(reaches.get(round(left / 20), 0), right)
        if is_verse and not (is_flush and right > 0.7 * width):
            continue
        if (running and 4 * running >= len(stack) - 1 and len(stack) > 2) or edges[round(right)] > 2:
            margin = right
        elif running or reach > 0.7 * width:
            margin = reach
        else:
            continue
        for line in stack:
            is_justified = edges[round(line.right)] > 3 and line.right > margin - 8 * size
            line.margin = line.right if is_justified else margin


def _stacks(page: list[Line], spacing: Spacing) -> Iterator[list[Line]]:
    start = 0
    for at in range(1, len(page) + 1):
        if at == len(page) or not spacing.is_next(page[at - 1], page[at]):
            yield page[start:at]
            start = at
