"""Hash the lines, paragraphs, sentences or spans of a text, and cut pieces out of it."""

import unicodedata
from collections.abc import Iterator
from typing import Any, TypedDict

import numpy as np

from etl import Batch, udf

from ..arrays import Array, list_array, longest, offsets_and_bytes, struct_array
from ..characters import DIGIT, LETTER, SPACE, WORD_WEIGHT, decode, lower_case, python_classes, script_classes
from ..kernels import kernel
from ..words import MULTIPLIER, fold_words, hash_between, place_words, word_buffer

_WORD, _SENTENCE, _LINE, _PARAGRAPH = range(4)
_UNITS = {"word": _WORD, "sentence": _SENTENCE, "line": _LINE, "paragraph": _PARAGRAPH}
_OPENING = ("Ps", "Pi")
_NEWLINE = 10
_STOPS_BEFORE_A_SPACE = tuple(map(ord, ".!?…"))
_STOPS = tuple(map(ord, "。！？।؟።"))
_CLOSERS = tuple(map(ord, "\"')]”’»」』）"))


class Span(TypedDict):
    """Locates a part of a text, as `substr(text, start, length)` does."""

    start: int
    length: int


class Passage(TypedDict):
    hash: int
    start: np.int32
    length: np.int32


@udf
def text_passages(text: Batch[str], unit: str, size: int = 1, min_words: int = 1) -> Batch[list[Passage]]:
    """List the `hash`, `start` and `length` of each run of `size` units that has `min_words` in all.

    `unit` is `word`, `sentence`, `line` or `paragraph`. The hash ignores case and punctuation.
    """
    if unit not in _UNITS or size < 1:
        raise ValueError(f"a passage is one or more of a unit, which is one of: {', '.join(_UNITS)}")
    offsets, data = offsets_and_bytes(text)
    words = word_buffer(longest(offsets)), *(word_buffer(longest(offsets), np.int32) for _ in range(3))
    room = offsets[-1] - offsets[0]
    found = np.empty(room, np.uint64), np.empty(room, np.int32), np.empty(room, np.int32)
    ends = np.zeros(len(offsets), np.int64)
    weights = word_buffer(longest(offsets), np.int64)
    tables = script_classes(), lower_case(), python_classes()
    _list_each(offsets, data, tables, (_UNITS[unit], size, min_words), (*words, weights), found, ends)
    hashes, starts, lengths = (values[: ends[-1]] for values in found)
    return list_array(ends, struct_array({"hash": hashes.view(np.int64), "start": starts, "length": lengths}))


@udf
def cut_spans(text: str, spans: list[Span] | None) -> str:
    """Cut a list of spans out of a text. Each has a `start` and a `length`, and they may overlap.

    The marks that a cut would leave hanging go too. Of the gaps around it, the widest stays.
    """
    if not spans:
        return text
    result: list[str] = []
    gap = ""
    for piece in _between(text, spans):
        if body := piece.strip():
            before, _, after = piece.partition(body)
            gap = max(before, gap, key=_width)
            breaks, indent = gap[: gap.rfind("\n") + 1], before[before.rfind("\n") + 1 :]
            # A line keeps its own indentation.
            own = indent if "\n" in before or (not result and text.startswith(piece)) else ""
            result += [breaks + own if breaks else gap, body] if result else [own, body]
            gap = after
        else:
            gap = max(gap, piece, key=_width)
    return "".join(result)


def _width(gap: str) -> tuple[int, int]:
    return gap.count("\n"), len(gap)


def _between(text: str, spans: list[Span]) -> Iterator[str]:
    """Yield the text between the cuts. A cut takes along dangling marks, such as its quotes and full stop."""
    done = 0
    real = (span for span in spans if span and span["start"] is not None and (span["length"] or 0) > 0)
    for first, length in sorted((max(span["start"], 1) - 1, span["length"]) for span in real):
        start = first = min(first, len(text))
        stop = last = first + length
        while start > done and _is_mark(text[start - 1]):
            start -= 1
        while stop < len(text) and _is_mark(text[stop]) and unicodedata.category(text[stop]) not in _OPENING:
            stop += 1
        if start > done and not text[start - 1].isspace():
            start = first
        if stop < len(text) and not text[stop].isspace() and text[stop - 1].isascii():
            stop = last
        yield text[done:start]
        done = max(done, stop)
    yield text[done:]


def _is_mark(character: str) -> bool:
    return not character.isspace() and not script_classes()[ord(character)] & (LETTER | DIGIT)


@kernel
def _list_each(
    offsets: Array, data: Array, tables: Any, shape: Any, words: Any, found: Any, ends: Array
) -> None:
    classes, lower, plain_classes = tables
    unit, size, min_words = shape
    hashes, starts, stops, last_words, weights = words
    for row in range(len(offsets) - 1):
        text = data[offsets[row] : offsets[row + 1]]
        count = fold_words(text, classes, lower, hashes)
        for at in range(1, count):
            hashes[at] += hashes[at - 1] * MULTIPLIER
        place_words(text, classes, starts, stops, weights)
        if unit == _WORD:
            for at in range(count):
                last_words[at] = at
        else:
            count = _group_words(text, plain_classes, unit, starts[:count], stops, last_words)
        end, last = ends[row], 0
        for first in range(count):
            before = last_words[first - 1] if first else -1
            if unit == _WORD:
                while last < count and weights[last + 1] - weights[first] < size * WORD_WEIGHT:
                    last += 1
            else:
                last = first + size - 1
            if last >= count:
                break
            final = last_words[last]
            if weights[final + 1] - weights[before + 1] >= min_words * WORD_WEIGHT:
                state = hashes[before] if first else np.uint64(0)
                found[0][end] = hash_between(state, hashes[final], np.int64(final - before))
                found[1][end], found[2][end] = starts[first] + 1, stops[last] - starts[first]
                end += 1
        ends[row + 1] = end


@kernel
def _group_words(
    text: Array, classes: Array, unit: int, starts: Array, stops: Array, last_words: Array
) -> int:
    """Overwrite the words' starts and stops with those of the units that have words, and count the units."""
    count, word, at, place = 0, 0, 0, 0
    start, stop = -1, 0
    newlines, has_stopped, may_stop = 0, False, False
    while at <= len(text):
        is_last = at == len(text)
        point, at = (_NEWLINE, at + 1) if is_last else decode(text, at)
        is_space = classes[np.uint64(point)] & SPACE != 0
        newlines = newlines + (point == _NEWLINE) if is_space else 0
        is_closer = point in _CLOSERS or point in _STOPS
        ends_sentence = unit == _SENTENCE and ((may_stop and is_space) or (has_stopped and not is_closer))
        if start >= 0 and (is_last or ends_sentence or newlines > (unit == _PARAGRAPH)):
            first = word
            while word < len(starts) and starts[word] < stop:
                word += 1
            if word > first:
                starts[count], stops[count], last_words[count] = start, stop, word - 1
                count += 1
            start = -1
        may_stop = point in _STOPS_BEFORE_A_SPACE or (may_stop and is_closer)
        has_stopped = point in _STOPS or (has_stopped and is_closer)
        if not is_space:
            start, stop = place if start < 0 else start, place + 1
        place += 1
    return count
