"""Apply the rules of C4 (Raffel et al., 2020), which cut lines, by datatrove's definitions."""

from typing import Any, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl import Batch, udf

from ..arrays import Array, bytes_array, counters, flag_array, longest, offsets_and_bytes, struct_array
from ..characters import SPACE, decode_all, encode, python_classes
from ..kernels import kernel
from .english_words import GAP, PUNCTUATION, TERMINAL, word_flags
from .lines import NEWLINE, ends_in_dots, line_end, trimmed

_LOREM, SCRIPT, _BRACE, POLICY = 1, 2, 4, 8
_PHRASES = {
    "lorem ipsum": _LOREM,
    "javascript": SCRIPT,
    "{": _BRACE,
    **dict.fromkeys(["terms of use", "privacy policy", "cookie policy"], POLICY),
    **dict.fromkeys(["uses cookies", "use of cookies", "use cookies"], POLICY),
}
NOTES = np.array([[*map(ord, note.ljust(18, "\0"))] for note in ("[edit]", "[citation needed]")], np.uint32)
LONGEST_WORD, _LONG_LINE = 1000, 200
_OPEN, _CLOSE, _ZERO, _NINE = map(ord, "[]09")
LINE_ENDINGS = tuple(map(ord, ".?!\"'"))


class C4(TypedDict):
    text: str
    sentence_count: int
    long_line_count: int
    has_lorem_ipsum: bool
    has_curly_bracket: bool


@udf
def c4_clean(text: Batch[str], end_punctuation: bool = True, min_line_words: int = 3) -> Batch[C4]:
    r"""Return the `text` without the lines and citation marks that C4 cuts, as datatrove does it.

    A line goes if it has too few words or one of over 1,000 characters, mentions JavaScript or a policy,
    or, with `end_punctuation`, does not end like a sentence. For `c4_rules`, there are also
    `sentence_count`, `long_line_count` (of 200 characters), `has_lorem_ipsum` and `has_curly_bracket`.

    Example: c4_clean(e'Menu\nThe dam holds water.[3]\nWe use cookies here.').text => 'The dam holds water.'
    """
    offsets, data = offsets_and_bytes(text)
    counts = counters(len(text), "sentences long_lines found")
    kept, ends = np.empty(offsets[-1] - offsets[0] + 1, np.uint8), np.zeros(len(offsets), np.int64)
    tables = python_classes(), word_flags(), *phrase_table(), NOTES
    points = np.empty(longest(offsets) + 1, np.uint32)
    _clean_each(offsets, data, tables, end_punctuation, min_line_words, points, kept, ends, counts)
    return struct_array(
        {
            "text": pc.utf8_trim_whitespace(bytes_array(ends, kept[: ends[-1]], pa.large_string())),
            "sentence_count": counts["sentences"],
            "long_line_count": counts["long_lines"],
            "has_lorem_ipsum": flag_array(counts["found"] & _LOREM),
            "has_curly_bracket": flag_array(counts["found"] & _BRACE),
        }
    )


def phrase_table() -> tuple[Array, Array]:
    """Return a row for each phrase (its flag, its characters and a 0), and which two characters start one."""
    rows, openings = np.zeros((len(_PHRASES), 16), np.uint32), np.zeros((128, 128), np.bool_)
    for row, (phrase, flag) in enumerate(_PHRASES.items()):
        rows[row, : len(phrase) + 1] = flag, *map(ord, phrase)
        openings[ord(phrase[0]), ord(phrase[1]) if phrase[1:] else slice(None)] = True
    return rows, openings


@kernel
def _clean_each(
    offsets: Array,
    data: Array,
    tables: Any,
    end_punctuation: bool,
    min_words: int,
    points: Array,
    kept: Array,
    ends: Array,
    results: Array,
) -> None:
    classes, flags, phrases, openings, notes = tables
    written = 0
    for row in range(len(results)):
        counts, at = results[row], 0
        chars = decode_all(data, offsets[row], offsets[row + 1], points)
        while at < chars:
            end, following = line_end(points, at, chars)
            start, end = trimmed(points, at, end, classes)
            at = following
            words, longest_word = count_words(points, start, end, classes)
            if words < min_words or longest_word > LONGEST_WORD:
                continue
            end = _drop_citations(points, start, end, notes)
            is_ended = (
                start < end and points[end - 1] in LINE_ENDINGS and not ends_in_dots(points, start, end)
            )
            if end_punctuation and not is_ended:
                continue
            found = find_phrases(points, start, end, phrases, openings)
            counts["found"] |= found & (_LOREM if found & SCRIPT else _LOREM | _BRACE)
            if found & (SCRIPT | POLICY):
                continue
            counts["sentences"] += _count_sentences(points, start, end, flags)
            counts["long_lines"] += end - start >= _LONG_LINE
            if written > ends[row]:
                written = encode(NEWLINE, kept, written)
            for index in range(start, end):
                written = encode(np.int64(points[np.uint64(index)]), kept, written)
        ends[row + 1] = written


@kernel
def count_words(points: Array, start: int, end: int, classes: Array) -> tuple[int, int]:
    words = length = longest_word = 0
    for at in range(start, end):
        length = (length + 1) * (classes[points[np.uint64(at)]] & SPACE == 0)
        words += length == 1
        longest_word = max(longest_word, length)
    return words, longest_word


@kernel
def _drop_citations(points: Array, at: int, end: int, notes: Array) -> int:
    """Remove a line's citation marks in place, and return its new end."""
    written = at
    while at < end:
        length = citation_length(points, at, end, notes) if points[np.uint64(at)] == _OPEN else 0
        points[np.uint64(written)] = points[np.uint64(at)]
        written += length == 0
        at += max(length, 1)
    return written


@kernel
def citation_length(points: Array, start: int, end: int, notes: Array) -> int:
    at = start + 1
    while at < end and _ZERO <= points[at] <= _NINE:
        at += 1
    if at < end and points[at] == _CLOSE:
        return at + 1 - start
    for note in range(len(notes)):
        length = 0
        while notes[note, length] and start + length < end and points[start + length] == notes[note, length]:
            length += 1
        if not notes[note, length]:
            return length
    return 0


@kernel
def find_phrases(points: Array, start: int, end: int, phrases: Array, openings: Array) -> int:
    found = 0
    for at in range(start, end):
        if openings[_lower(points[np.uint64(at)]), _lower(points[np.uint64(min(at + 1, end - 1))])]:
            for row in range(len(phrases)):
                length = 0
                while at + length < end and _lower(points[at + length]) == phrases[row, length + 1] != 0:
                    length += 1
                found |= np.int64(phrases[row, 0]) * (phrases[row, length + 1] == 0)
    return found


@kernel
def _lower(point: Any) -> Any:
    """Return an ASCII character in lower case, and 0 for any other."""
    return np.uint64(point + 32 * (65 <= point <= 90) if point < 128 else 0)


@kernel
def _count_sentences(points: Array, start: int, end: int, flags: Array) -> int:
    """Count a line's sentences: one, and one more at each word that follows a stop and a space."""
    sentences, has_stop, has_space = 1, False, False
    for at in range(start, end):
        kind = flags[points[np.uint64(at)]]
        is_word = kind & (GAP | PUNCTUATION) == 0
        sentences += is_word & has_space
        has_stop = (has_stop | (kind & TERMINAL != 0)) & (not is_word)
        has_space = has_stop & (has_space | (kind & GAP != 0))
    return sentences
