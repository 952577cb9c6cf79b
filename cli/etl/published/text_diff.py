"""What changed between two texts, word by word."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from etl.display import clipped, printable

# A hunk is a list of pieces of text, each "same", "removed" or "added".
Hunk = list[tuple[str, str]]

_CONTEXT, _LONGEST_PIECE = 40, 240
# Matching can take quadratic time. Beyond these sizes, only the common start and end are found.
_MOST_LINES, _MOST_WORDS = 20_000, 5000
# Beyond this many items, the most common ones, such as spaces, start no match (difflib's autojunk).
_FEW = 600
_WORD = re.compile(r"<[A-Z_]+>|[\u3000-\u9fff]|[^\W\u3000-\u9fff]+|.", re.DOTALL)
_MARKS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}


def compared(before: str, after: str) -> Hunk:
    """Return a diff that covers both texts in full."""
    return _merged(_pieces(before, after))


def changes(before: str, after: str) -> list[Hunk]:
    """Return a hunk for each change, with a little of the text around it."""
    hunks: list[Hunk] = []
    is_open, pieces = False, compared(before, after)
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
            hunks[-1].append((kind, text if is_open else clipped(text, _CONTEXT)))
    return hunks


def as_line(hunk: Hunk) -> str:
    return "".join(_MARKS[kind].format(text) for kind, text in spelt(hunk))


def spelt(hunk: Hunk) -> Hunk:
    return [(kind, visible(text, kind != "same")) for kind, text in hunk]


def visible(text: str, is_changed: bool) -> str:
    """Escape a text onto one line. In changed text, also escape odd spaces and zero-width characters."""
    text = printable(text).replace("\n", "\\n").replace("\t", "\\t")
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text) if is_changed else text


def _pieces(before: str, after: str) -> Iterator[tuple[str, str]]:
    # Lines are matched by their words, so that a change to every line leaves them in pairs.
    for is_matched, old, new in _blocks(
        before.splitlines(True), after.splitlines(True), _letters, _MOST_LINES
    ):
        pairs = (
            zip(old, new, strict=True)
            if is_matched or len(old) == len(new)
            else [("".join(old), "".join(new))]
        )
        for left, right in pairs:
            yield from [("same", left)] if left == right else _word_pieces(left, right)


def _word_pieces(before: str, after: str) -> Iterator[tuple[str, str]]:
    for is_same, old, new in _blocks(_WORD.findall(before), _WORD.findall(after), str, _MOST_WORDS):
        yield from (
            [("same", "".join(old))] if is_same else [("removed", "".join(old)), ("added", "".join(new))]
        )


def _letters(line: str) -> str:
    return "".join(line.split())


def _blocks(
    old: list[str], new: list[str], key: Callable[[str], str], most: int
) -> Iterator[tuple[bool, list[str], list[str]]]:
    left, right = list(map(key, old)), list(map(key, new))
    start = _common_start(left, right)
    end = _common_start(left[start:][::-1], right[start:][::-1])
    left, right = left[start : len(left) - end], right[start : len(right) - end]
    steps: Sequence[tuple[str, int, int, int, int]] = [("replace", 0, len(left), 0, len(right))]
    if max(len(left), len(right)) <= most:
        steps = SequenceMatcher(None, left, right, autojunk=len(right) > _FEW).get_opcodes()
    yield True, old[:start], new[:start]
    for tag, a, b, c, d in steps:
        yield tag == "equal", old[start + a : start + b], new[start + c : start + d]
    yield True, old[len(old) - end :], new[len(new) - end :]


def _common_start(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def _merged(pieces: Iterator[tuple[str, str]]) -> Hunk:
    groups = groupby((piece for piece in pieces if piece[1]), key=lambda piece: piece[0])
    return [(kind, "".join(text for _, text in group)) for kind, group in groups]


def _shortened(text: str) -> str:
    half = _LONGEST_PIECE // 2
    return text if len(text) <= _LONGEST_PIECE + 1 else f"{text[:half]}…{text[-half:]}"
