"""Compute features that tell lists, menus and keyword spam from prose, without knowing the language."""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import Array, bytes_array, counters, longest, offsets_and_bytes, share
from ..characters import (
    DIGIT,
    LETTER,
    WEIGHT_SHIFT,
    WORD_WEIGHT,
    decode,
    flag_table,
    lower_case,
    script_classes,
)
from ..kernels import kernel
from ..markdown import BLANK, CODE, ITEM, line_buffer, span_end, split_lines
from ..scans import ZERO, codes, copy
from ..words import HASH_START, MULTIPLIER, extend

# An excerpt has a slice from each half of a text, so that it shows what the halves have in common.
_EXCERPTS, _SLICE = 3, 500
# Words that start with the same letters count as one, whatever their endings.
_STEM = 5
_SLOTS = 1 << 13
_SPACE, _DASH, _DOT, _TICK, _DOLLAR = codes(" -.`$")
_CAPITAL, _SMALL, _ENDING, _COMMA, _DIVIDER, _COLON, _BRACKET, _QUOTE, _OPERATOR, _ELLIPSIS, _SYMBOL = (
    1 << bit for bit in range(11)
)
_COUNTS = """row end size words numbers letters capitals capitalized cased_words joined foreign endings commas
    dividers colons brackets quotes operators ellipses symbols loose_marks small_openings in_sentences
    longest_run in_fragments short_words long_words long_again shared top often pairs triples fives"""


def shape_features(texts: pa.Array) -> tuple[Array, pa.Array, dict[str, Array]]:
    """Return each excerpt's row, its text, and its features. A text with next to no prose has no excerpt."""
    offsets, data = offsets_and_bytes(texts)
    counts, size = counters(_EXCERPTS * len(texts), _COUNTS), longest(offsets)
    excerpts = np.empty(min(2 * len(data), 8 * _SLICE * len(counts)) + 4 * len(counts), np.uint8)
    room = np.empty(2 * size + 4, np.uint8), np.empty(4 * _SLICE, np.uint64), np.empty((_SLOTS, 2), np.uint64)
    tables = script_classes(), lower_case(), _marks()
    counts = counts[: _count_each(offsets, data, tables, line_buffer(size), room, counts, excerpts)]
    ends = np.concatenate([[0], counts["end"]])
    words = counts["size"] / WORD_WEIGHT
    each = (
        "numbers joined endings commas dividers colons brackets quotes operators ellipses symbols loose_marks"
    )
    features = {name: share(counts[name], words) for name in each.split()}
    features |= {name: share(counts[name], counts["words"]) for name in ("pairs", "triples", "fives")}
    features |= {
        name: share(counts[name], counts["size"]) for name in ("in_sentences", "in_fragments", "short_words")
    }
    features |= {
        "capitals": share(counts["capitals"], counts["letters"]),
        "capitalized": share(counts["capitalized"], counts["cased_words"] + 10),
        "foreign": share(
            np.minimum(counts["foreign"], counts["letters"] - counts["foreign"]), counts["letters"]
        ),
        "small_openings": share(counts["small_openings"], counts["endings"] + 1),
        "longest_run": counts["longest_run"] / WORD_WEIGHT,
        "long_again": share(counts["long_again"], counts["long_words"]),
        "shared": share(counts["shared"], counts["long_words"]),
        "top": share(counts["top"], counts["long_words"] + 10),
        "often": share(counts["often"], counts["long_words"] + 10),
    }
    return counts["row"], bytes_array(ends, excerpts[: ends[-1]], pa.large_string()), features


@cache
def _marks() -> Array:
    return flag_table(
        {
            _CAPITAL: r"\p{Lu}",
            _SMALL: r"\p{Ll}",
            _ENDING: r"\p{Sentence_Terminal}།",
            _COMMA: ",;，、；،؛",
            _DIVIDER: r"\-–|/·•»›>→←*",
            _COLON: ":：",
            _BRACKET: r"\p{Ps}",
            _QUOTE: r"\"“”„«「",
            _OPERATOR: r"=+_{}<\\^×÷",
            _ELLIPSIS: "…",
            _SYMBOL: r"\p{So}\p{Sc}#@",
        }
    )


@kernel
def _count_each(
    offsets: Array, data: Array, tables: Any, lines: Array, room: Any, counts: Array, out: Array
) -> int:
    (flat, words, slots), made, written = room, 0, ZERO
    for row in range(len(offsets) - 1):
        text = flat[: _flatten(data[offsets[row] : offsets[row + 1]], lines, flat)]
        characters = 0
        for at in range(len(text)):
            characters += text[np.uint64(at)] & 0xC0 != 0x80
        excerpts = min(max(characters // (2 * _SLICE), 1), _EXCERPTS) if characters >= _SLICE // 5 else 0
        for excerpt in range(excerpts):
            own, step, middle = counts[made], len(text) // (2 * excerpts), ZERO
            own["row"] = row
            for half in range(2):
                start, middle = (half * excerpts + excerpt) * step, own["words"]
                while start < len(text) and text[start] & 0xC0 == 0x80:
                    start += 1
                stop = _count_slice(text, start, (half * excerpts + excerpt + 1) * step, tables, words, own)
                written = copy(text, start, stop, out, written)
                # A short text is whole, so its halves are not parted.
                if characters > 2 * _SLICE:
                    out[written] = _SPACE
                    written += 1
            own["end"] = written
            _count_repeats(words[: own["words"]], middle, slots, own)
            made += 1
    return made


@kernel
def _flatten(text: Array, lines: Array, flat: Array) -> int:
    """Write the prose on one line, with a dash before each list item, and without code or formulas."""
    written = ZERO
    for number in range(split_lines(text, lines)):
        line = lines[number]
        if line["kind"] == BLANK or line["kind"] >= CODE:
            continue
        if line["kind"] == ITEM:
            flat[written], flat[written + 1] = _DASH, _SPACE
            written += 2
        done = at = line["body"]
        while at < line["end"]:
            byte = text[np.uint64(at)]
            after = span_end(text, line["body"], at, line["end"]) if byte in (_TICK, _DOLLAR) else 0
            if after:
                written, done = copy(text, done, at, flat, written), after
            at = max(after, at + 1)
        written = copy(text, done, line["end"], flat, written)
        flat[written] = _SPACE
        written += 1
    return int(written)


@kernel
def _count_slice(text: Array, at: int, end: int, tables: Any, words: Array, own: Any) -> int:
    """Count the words and marks of one slice of a text, and return where it ends.

    A word's hash covers its first letters, and has their number in the low byte.
    """
    classes, lower, marks = tables
    state, length, run, before, is_opening, has_letter, last_point = HASH_START, 0, 0, 0, False, False, _SPACE
    for _ in range(_SLICE):
        if at >= end:
            break
        point, at = decode(text, at)
        kind, mark = classes[np.uint64(point)] + ZERO, marks[np.uint64(point)] + ZERO
        weight, size = kind >> WEIGHT_SHIFT, 0
        if kind & LETTER:
            if mark & _CAPITAL:
                own["capitals"] += 1
                own["joined"] += length > 1 and before & _SMALL != 0
            if not length and mark & (_CAPITAL | _SMALL):
                own["cased_words"] += 1
                own["capitalized"] += mark & _CAPITAL != 0 and not is_opening
                own["small_openings"] += mark & _SMALL != 0 and is_opening
            own["letters"] += 1
            own["foreign"] += point < 0x250
            if length < _STEM:
                state = extend(state, lower[np.uint64(point)] if point < len(lower) else point)
            length, has_letter, is_opening = length + 1, True, False
            # In a script without spaces, the last character and this one stand for a word.
            size = weight
            if weight:
                state, length = extend(extend(HASH_START, last_point), point), _STEM
        elif kind & DIGIT:
            length, is_opening = length + 1, False
        elif length:
            size = WORD_WEIGHT
            own["numbers"] += not has_letter
            own["short_words"] += WORD_WEIGHT * (has_letter and length <= 3)
        if size:
            words[own["words"]] = state & ~np.uint64(0xFF) | np.uint64(min(length, _STEM) * has_letter)
            own["words"] += 1
            own["size"] += size
            state, length, has_letter, run = HASH_START, 0, False, run + size
        if mark >= _ENDING:
            run, is_opening = _count_mark(text, at, last_point, point, mark, run, is_opening, own)
        before, last_point = mark, point
    own["longest_run"] = max(own["longest_run"], run)
    return at


@kernel
def _count_mark(
    text: Array, after: int, last: int, point: int, mark: int, run: int, is_opening: Any, own: Any
) -> tuple[int, Any]:
    """Count a punctuation mark, and return the new `run` and `is_opening`.

    `run` is the size of what has come since a sentence or an item ended.
    """
    following = text[after] if after < len(text) else _SPACE
    is_last = following <= _SPACE or following >= 0x80 or following in (0x22, 0x29) or point > 0x7F
    is_ellipsis = mark & _ELLIPSIS != 0 or (point == _DOT and following == _DOT and last != _DOT)
    is_ending = mark & _ENDING != 0 and is_last and last != _DOT
    is_divider = mark & _DIVIDER != 0 and last == _SPACE and following == _SPACE
    own["ellipses"] += is_ellipsis
    own["endings"] += is_ending
    own["dividers"] += is_divider
    own["commas"] += mark & _COMMA != 0 and is_last
    own["loose_marks"] += mark & (_COMMA | _ENDING) != 0 and (
        last == _SPACE or (not is_last and following > 0x40)
    )
    own["colons"] += mark & _COLON != 0
    own["brackets"] += mark & _BRACKET != 0
    own["quotes"] += mark & _QUOTE != 0
    own["operators"] += mark & _OPERATOR != 0
    own["symbols"] += mark & _SYMBOL != 0
    if not (is_ending or is_divider or is_ellipsis):
        return run, is_opening
    own["longest_run"] = max(own["longest_run"], run)
    own["in_sentences"] += run * (is_ending and 6 * WORD_WEIGHT <= run <= 45 * WORD_WEIGHT)
    own["in_fragments"] += run * (run < 6 * WORD_WEIGHT)
    return 0, is_ending


@kernel
def _count_repeats(words: Array, middle: int, slots: Array, own: Any) -> None:
    size = 256
    while size < 6 * len(words):
        size *= 2
    table = slots[:size]
    for slot in range(size):
        table[slot, 0] = table[slot, 1] = 0
    for at in range(len(words)):
        key = words[at]
        if key & np.uint64(0xFF) == _STEM:
            # The high half of a count is of the first slice.
            seen = _add(table, key, (1 << 32) * (at < middle) + 1)
            own["long_words"] += 1
            own["long_again"] += seen != 0
            own["shared"] += at >= middle and seen >> 32 != 0
            own["often"] += 4 * (seen & 0xFFFF == 3) + (seen & 0xFFFF > 3)
            own["top"] = max(own["top"], seen & 0xFFFF)
        for width in range(2, min(at + 2, 6)):
            key = key * MULTIPLIER + words[at + 1 - width]
            if width == 2:
                own["pairs"] += _add(table, key, ZERO + 1) != 0
            elif width == 3:
                own["triples"] += _add(table, key, ZERO + 1) != 0
            elif width == 5:
                own["fives"] += _add(table, key, ZERO + 1) != 0


@kernel
def _add(table: Array, key: Any, amount: int) -> int:
    """Add `amount` to a key's count in the hash table, and return the count before."""
    mask = np.uint64(len(table) - 1)
    slot = key * MULTIPLIER >> np.uint64(40) & mask
    while table[slot, 1] != 0 and table[slot, 0] != key:
        slot = (slot + np.uint64(1)) & mask
    seen = np.int64(table[slot, 1])
    table[slot, 0], table[slot, 1] = key, seen + amount
    return int(seen)
