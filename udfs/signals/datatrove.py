"""Compute the Gopher and FineWeb signals, by datatrove's definitions."""

from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from etl import Batch, udf

from ..arrays import Array, counters, longest, offsets_and_bytes, share, struct_array
from ..characters import decode_all, python_classes
from ..kernels import kernel
from .english_words import ALPHA, PUNCTUATION, TERMINAL, mark_words, next_word, word_flags
from .lines import NEWLINE, ends_in_dots, hash_piece, later_copies, line_end, trimmed
from .repeats import count_ngrams, ngram_counters, scratch_for
from .text_counts import STOP_WORDS, hash_of

_GOPHER_COUNTS = """chars tokens words word_chars letter_tokens stop_words hash_signs ellipses
    split_lines bullet_lines ellipsis_lines lines later_lines later_line_chars
    paragraphs later_paragraphs later_paragraph_chars"""
_FINEWEB_COUNTS = "chars tokens newlines lines ended_lines short_lines later_line_chars"
_HASH_SIGN, _DOT, _DASH, _BULLET, _ELLIPSIS = map(ord, "#.-•…")


class DatatroveGopherSignals(TypedDict):
    word_count: int
    mean_word_length: float
    hash_ratio: float
    ellipsis_ratio: float
    alphabetic_word_share: float
    stop_word_count: int
    bullet_line_share: float
    ellipsis_line_share: float
    repeated_line_share: float
    repeated_line_char_share: float
    repeated_paragraph_share: float
    repeated_paragraph_char_share: float
    top_2gram_char_share: float
    top_3gram_char_share: float
    top_4gram_char_share: float
    repeated_5gram_char_share: float
    repeated_6gram_char_share: float
    repeated_7gram_char_share: float
    repeated_8gram_char_share: float
    repeated_9gram_char_share: float
    repeated_10gram_char_share: float


class FineWebSignals(TypedDict):
    ended_line_share: float
    short_line_share: float
    repeated_line_char_share: float
    newline_ratio: float


@udf
def datatrove_gopher_signals(text: Batch[str]) -> Batch[DatatroveGopherSignals]:
    """Measure Gopher's [signals](library.md#signals) as datatrove defines them, and as FineWeb used them.

    Example: datatrove_gopher_signals('Well, it isn''t!').alphabetic_word_share => 4 / 6
    """
    counts = ngram_counters(len(text), _GOPHER_COUNTS)
    _count_gopher(*_arguments(text), np.array(list(map(hash_of, STOP_WORDS)), np.uint64), counts)
    chars, tokens = counts["chars"], counts["tokens"]
    signals = {
        "word_count": counts["words"],
        "mean_word_length": share(counts["word_chars"], counts["words"]),
        "hash_ratio": share(counts["hash_signs"], tokens),
        "ellipsis_ratio": share(counts["ellipses"], tokens),
        "alphabetic_word_share": share(counts["letter_tokens"], tokens),
        "stop_word_count": counts["stop_words"],
        "bullet_line_share": share(counts["bullet_lines"], counts["split_lines"]),
        "ellipsis_line_share": share(counts["ellipsis_lines"], counts["split_lines"]),
        "repeated_line_share": share(counts["later_lines"], counts["lines"]),
        "repeated_line_char_share": share(counts["later_line_chars"], chars),
        "repeated_paragraph_share": share(counts["later_paragraphs"], counts["paragraphs"]),
        "repeated_paragraph_char_share": share(counts["later_paragraph_chars"], chars),
    }
    for size in range(2, 5):
        spaces = (size - 1) * counts["top_copies"][:, size]
        signals[f"top_{size}gram_char_share"] = share(counts["top_chars"][:, size] + spaces, chars)
    for size in range(5, 11):
        signals[f"repeated_{size}gram_char_share"] = share(counts["jumped_chars"][:, size], chars)
    return struct_array(signals)


@udf
def fineweb_signals(text: Batch[str], short_line: int = 30) -> Batch[FineWebSignals]:
    r"""Measure the signals that FineWeb's own rules judge.

    Of the lines that are not blank, `ended_line_share` end in a sentence's stop, and `short_line_share`
    have at most `short_line` characters. `repeated_line_char_share` is the characters in later copies of
    a line, and `newline_ratio` is newlines for each word.

    Example: fineweb_signals(e'Home\nIt rained.').ended_line_share => 0.5
    """
    counts = counters(len(text), _FINEWEB_COUNTS)
    _count_fineweb(*_arguments(text), short_line, counts)
    return struct_array(
        {
            "ended_line_share": share(counts["ended_lines"], counts["lines"]),
            "short_line_share": share(counts["short_lines"], counts["lines"]),
            "repeated_line_char_share": share(
                counts["later_line_chars"], counts["chars"] - counts["newlines"]
            ),
            "newline_ratio": share(counts["newlines"], counts["tokens"]),
        }
    )


def _arguments(texts: pa.Array) -> tuple[Any, ...]:
    offsets, data = offsets_and_bytes(texts)
    room = longest(offsets) + 2
    buffers = tuple(np.empty(room, kind) for kind in (np.uint32, np.bool_, np.uint64, np.int64))
    return offsets, data, word_flags(), python_classes(), buffers, scratch_for(room)


@kernel
def _count_gopher(
    offsets: Array,
    data: Array,
    flags: Array,
    classes: Array,
    buffers: Any,
    scratch: Any,
    stops: Array,
    results: Array,
) -> None:
    points, starts, hashes, sizes = buffers
    for row in range(len(results)):
        counts = results[row]
        chars = decode_all(data, offsets[row], offsets[row + 1], points)
        counts["chars"] = chars
        mark_words(points, chars, flags, starts)
        tokens = _list_tokens(points, chars, flags, starts, hashes, sizes, counts)
        for stop in stops:
            for index in range(tokens):
                if hashes[index] == stop:
                    counts["stop_words"] += 1
                    break
        count_ngrams(hashes, sizes, tokens, scratch, counts)
        _count_marks(points, chars, classes, counts)

        counts["lines"] = _list_pieces(points, 0, chars, 1, hashes, sizes)
        later = later_copies(hashes, sizes, counts["lines"], scratch)
        counts["later_lines"], counts["later_line_chars"] = later
        start, end = trimmed(points, 0, chars, classes)
        counts["paragraphs"] = _list_pieces(points, start, end, 2, hashes, sizes)
        later = later_copies(hashes, sizes, counts["paragraphs"], scratch)
        counts["later_paragraphs"], counts["later_paragraph_chars"] = later


@kernel
def _list_tokens(
    points: Array, chars: int, flags: Array, starts: Array, hashes: Array, ends: Array, counts: Any
) -> int:
    tokens = words = word_chars = letter_tokens = total = 0
    ends[0] = 0
    hashes[0], start, at, kind = next_word(points, 0, chars, flags, starts)
    while at > start:
        tokens += 1
        total += at - start
        words += kind & PUNCTUATION == 0
        word_chars += (at - start) * (kind & PUNCTUATION == 0)
        letter_tokens += kind & ALPHA != 0
        ends[np.uint64(tokens)] = total
        hashes[np.uint64(tokens)], start, at, kind = next_word(points, at, chars, flags, starts)
    counts["tokens"], counts["letter_tokens"] = tokens, letter_tokens
    counts["words"], counts["word_chars"] = words, word_chars
    return tokens


@kernel
def _count_marks(points: Array, chars: int, classes: Array, counts: Any) -> None:
    hash_signs = ellipses = dots = 0
    for at in range(chars):
        hash_signs += points[at] == _HASH_SIGN
        dots = (dots % 3 + 1) * (points[at] == _DOT)
        ellipses += (points[at] == _ELLIPSIS) | (dots == 3)
    counts["hash_signs"], counts["ellipses"] = hash_signs, ellipses
    at = 0
    while at < chars:
        end, following = line_end(points, at, chars)
        start, end = trimmed(points, at, end, classes)
        counts["split_lines"] += 1
        if start < end:
            counts["bullet_lines"] += points[start] in (_DASH, _BULLET)
            counts["ellipsis_lines"] += points[end - 1] == _ELLIPSIS or ends_in_dots(points, start, end)
        at = following


@kernel
def _list_pieces(points: Array, at: int, end: int, newlines: int, hashes: Array, sizes: Array) -> int:
    """Split at each run of so many `newlines` or more, hash and measure the pieces, and count them."""
    count = 0
    while True:
        hashes[count], stop = hash_piece(points, at, end, newlines)
        sizes[count] = stop - at
        count += 1
        if stop == end:
            return count
        at = stop
        while at < end and points[at] == NEWLINE:
            at += 1


@kernel
def _count_fineweb(
    offsets: Array,
    data: Array,
    flags: Array,
    classes: Array,
    buffers: Any,
    scratch: Any,
    short_line: int,
    results: Array,
) -> None:
    points, starts, hashes, sizes = buffers
    for row in range(len(results)):
        counts = results[row]
        chars = decode_all(data, offsets[row], offsets[row + 1], points)
        mark_words(points, chars, flags, starts)
        tokens = lines = 0
        _, start, at, _ = next_word(points, 0, chars, flags, starts)
        while at > start:
            tokens += 1
            _, start, at, _ = next_word(points, at, chars, flags, starts)
        at = 0
        while at < chars:
            hashes[lines], stop = hash_piece(points, at, chars, 1)
            if trimmed(points, at, stop, classes)[0] < stop:
                sizes[lines] = stop - at
                lines += 1
                counts["ended_lines"] += flags[points[stop - 1]] & TERMINAL != 0
                counts["short_lines"] += stop - at <= short_line
            counts["newlines"] += stop < chars
            at = stop + 1
        counts["chars"], counts["tokens"], counts["lines"] = chars, tokens, lines
        counts["later_line_chars"] = later_copies(hashes, sizes, lines, scratch)[1]
