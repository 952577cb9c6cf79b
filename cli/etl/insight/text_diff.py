"""What changed between two texts, word by word."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from etl.runner.console import printable

# Pieces of text, each "same", "removed" or "added".
Hunk = list[tuple[str, str]]

_CONTEXT, _LONGEST_PIECE = 40, 240
# Matching takes the square of this many steps at worst. Beyond it, only the common ends are found.
_MOST_MATCHED = 2000
_WORD = re.compile(r"<[A-Z_]+>|[\u3000-\u9fff]|[^\W\u3000-\u9fff]+|.", re.DOTALL)
_MARKS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}


def changes(before: str, after: str) -> list[Hunk]:
    """Each with a little of the text around it."""
    hunks: list[Hunk] = []
    is_open, pieces = False, _merged(_pieces(before, after))
    for at, (kind, text) in enumerate(pieces):
        is_last = at == len(pieces) - 1
        if kind != "same":
            if not is_open:
                lead = pieces[at - 1][1] if at else ""
                hunks.append([("same", "…" * (len(lead) > _CONTEXT) + lead[-_CONTEXT:])] if lead else [])
            hunks[-1].append((kind, _shortened(text)))
            is_open = True
        elif is_open:
            is_open = len(text) <= 2 * _CONTEXT and not is_last and len(hunks[-1]) < 16
            hunks[-1].append((kind, text if is_open else text[:_CONTEXT] + "…" * (len(text) > _CONTEXT)))
    return hunks


def as_line(hunk: Hunk) -> str:
    return "".join(_MARKS[kind].format(visible(text, kind != "same")) for kind, text in hunk)


def visible(text: str, is_changed: bool) -> str:
    """On one line. Where it changed, odd spaces and marks of no width are spelled out."""
    text = printable(text).replace("\n", "\\n").replace("\t", "\\t")
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text) if is_changed else text


def _pieces(before: str, after: str) -> Iterator[tuple[str, str]]:
    for is_same, old, new in _blocks(before.splitlines(True), after.splitlines(True)):
        for is_equal, left, right in (
            [(True, old, new)] if is_same else _blocks(*map(_WORD.findall, (old, new)))
        ):
            yield from [("same", left)] if is_equal else [("removed", left), ("added", right)]


def _blocks(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[bool, str, str]]:
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    left, right = old[start : len(old) - end], new[start : len(new) - end]
    yield True, "".join(old[:start]), ""
    if max(len(left), len(right)) > _MOST_MATCHED:
        yield False, "".join(left), "".join(right)
    else:
        for tag, a, b, c, d in SequenceMatcher(None, left, right).get_opcodes():
            yield tag == "equal", "".join(left[a:b]), "".join(right[c:d])
    yield True, "".join(old[len(old) - end :]), ""


def _common_start(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def _merged(pieces: Iterator[tuple[str, str]]) -> Hunk:
    merged: Hunk = []
    for kind, text in pieces:
        if merged and merged[-1][0] == kind:
            merged[-1] = kind, merged[-1][1] + text
        elif text:
            merged.append((kind, text))
    return merged


def _shortened(text: str) -> str:
    half = _LONGEST_PIECE // 2
    return text if len(text) <= _LONGEST_PIECE + 1 else f"{text[:half]}…{text[-half:]}"
