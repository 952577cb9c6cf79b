"""Index the word n-grams of benchmark items."""

import json
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from etl import Artifact, trainer

from ..arrays import Array, text_array
from ..characters import WORD_WEIGHT
from ..cleaning.repair import repair_unicode
from ..kernels import kernel
from ..words import fold_words, word_buffer, word_places
from .edit_index import write_edit_index
from .items import Item, fields_of, items_in, quotations_in, without_formulas
from .ngrams import Letters, hash_ending, hash_words, read_letters
from .sets import bits_for, first_of_each, is_rare

# A shorter item would match by chance. One between this and the n-gram size must match whole.
_FEWEST_WORDS = 8
# A run of numbers, a formula, or a run of the same few words, is no evidence.
_FEWEST_DISTINCT_WORDS = 5
# The most letters in an n-gram's average word. It bounds the search, and only encoded data has more.
_MOST_LETTERS = 30
_ARRAYS = ("bits", "keys", "pieces", "is_quoted", "piece_items", "piece_sizes")


class Index(NamedTuple):
    """Holds the n-grams of each piece, which is a whole benchmark item or one of its fields."""

    # A Bloom filter of the n-grams and their endings, which rules out nearly every place in a document.
    bits: Array
    # Sorted, with an entry for each piece that has the n-gram.
    keys: Array
    pieces: Array
    is_quoted: Array
    piece_items: Array
    piece_sizes: Array
    ending_length: int
    longest: int
    items: list[tuple[str, str]]


@trainer
def index_ngrams(
    rows: pa.Table, folder: Artifact, words: int = 13, max_items: int = 10, min_overlap: float | None = None
) -> dict[str, int]:
    """Index the runs of `words` words in [benchmarks](pipeline.md#what-counts-as-a-leak).

    It reads the columns `item` and `text`, and if they are there `benchmark` and `meta`, which holds the
    fields. With `min_overlap`, a text also matches if it holds that share of an item's rare words.
    """
    if not isinstance(words, int) or words < 1:
        raise ValueError("an n-gram needs a whole number of words, one or more")
    if min_overlap is not None and not (isinstance(min_overlap, int | float) and 0 < min_overlap <= 1):
        raise ValueError(
            f"the overlap must be a share above 0 and up to 1, like 0.7, and not {min_overlap!r}"
        )
    records = rows.to_pylist()
    listed = items_in(records)
    ending_length = 1 << min(4, words.bit_length())
    found = [np.empty((0, 4), np.uint64)]
    piece_items: list[int] = []
    for item, place, piece in _pieces(listed, words):
        if len(ngrams := _ngrams(piece, words, place, ending_length)):
            found.append(ngrams)
            piece_items.append(item)
    owners = np.repeat(np.arange(len(piece_items), dtype=np.uint64), list(map(len, found[1:])))
    entries = np.column_stack([np.concatenate(found), owners])
    entries = entries[first_of_each(entries[:, 0], entries[:, 4])]
    items = np.array(piece_items, np.int64)
    texts = np.unique([hash(record["text"]) for record in records], return_inverse=True)[1]
    entries = entries[is_rare(entries[:, 0], texts[items[entries[:, 4]]], max_items)]
    keys, endings, lengths, quoted, pieces = entries.T
    # A passage that several questions are about is from elsewhere too.
    is_quoted = (quoted > 0) | ~is_rare(keys, texts[items[pieces]], 1)

    pieces = pieces.astype(np.int64)
    arrays = bits_for(np.concatenate([keys, endings])), keys, pieces, is_quoted, items, np.bincount(pieces)
    for name, values in zip(_ARRAYS, arrays, strict=True):
        np.save(folder / f"{name}.npy", values)
    names = [(str(record.get("benchmark", "")), str(record["item"])) for record in records]
    description = {"ending_length": ending_length, "longest": int(lengths.max(initial=0)), "items": names}
    (folder / "index.json").write_text(json.dumps(description))
    sought = np.unique(items[pieces])
    if min_overlap and listed:
        sought = np.union1d(sought, write_edit_index(listed, folder, max_items, min_overlap))
    return {
        "ngrams": int(np.count_nonzero(np.diff(keys))) + (len(keys) > 0),
        "items_too_short": len(rows) - len(sought),
    }


@cache
def load_index(folder: Artifact) -> Index:
    arrays = {name: np.load(folder / f"{name}.npy") for name in _ARRAYS}
    return Index(**arrays, **json.loads((folder / "index.json").read_text()))


def _pieces(items: list[Item], words: int) -> Iterator[tuple[int, int, str]]:
    """Yield each piece's item number, place and text.

    An item's whole text is at place 0, and its fields follow.
    """
    written = [
        (number, place, piece)
        for number, item in enumerate(items)
        for place, piece in enumerate([item.text, *fields_of(item)])
        if len(piece) >= min(words, _FEWEST_WORDS if place <= 1 else words) * 2 - 1
    ]
    repaired = repair_unicode(text_array([piece for _, _, piece in written])).to_pylist() if written else []
    for (number, place, piece), other in zip(written, repaired, strict=True):
        # Both forms are indexed, since the corpus may or may not have been cleaned.
        yield from ((number, place, form) for form in dict.fromkeys([piece, other]))


def _ngrams(text: str, words: int, place: int, ending_length: int) -> Array:
    """Return a row for each n-gram: its hash, its ending's hash, its length, and whether it is quoted."""
    starts, _, weights = word_places(text)
    if weights[-1] < (words if place > 1 else min(words, _FEWEST_WORDS)) * WORD_WEIGHT:
        return np.empty((0, 4), np.uint64)
    letters, hashes = Letters.room(len(text), ending_length), word_buffer(len(text))
    read_letters(np.frombuffer(text.encode(), np.uint8), letters)

    def runs(size: int, counted: str, distinct: int) -> Array:
        stops = np.searchsorted(weights, weights + min(size * WORD_WEIGHT, weights[-1]))
        stops = stops[stops < len(weights)]
        fold_words(np.frombuffer(counted.encode(), np.uint8), letters.classes, letters.lower, hashes)
        ngrams = np.empty((len(stops), 4), np.uint64)
        ngrams = ngrams[: _list_ngrams(letters, hashes, stops, distinct, ngrams)]
        firsts, ngrams[:, 3] = ngrams[:, 3].astype(np.int64), 0
        for opening, closing in quotations_in(text):
            ngrams[(starts[firsts] >= opening) & (starts[stops[firsts] - 1] < closing), 3] = 1
        return ngrams

    prose = without_formulas(text)
    ngrams = runs(words, prose, _FEWEST_DISTINCT_WORDS)
    # A question that is little more than a formula must match at greater length, with a word of its own.
    if not len(ngrams) and place <= 1 and len(own := runs(3 * words, prose, 1)):
        ngrams = runs(3 * words, text, _FEWEST_DISTINCT_WORDS)
        ngrams = ngrams[np.isin(ngrams[:, 0], own[:, 0])]
    return ngrams


@kernel
def _list_ngrams(letters: Letters, hashes: Array, stops: Array, fewest: int, ngrams: Array) -> int:
    listed = 0
    for start in range(len(ngrams)):
        stop, width, distinct = stops[start], stops[start] - start, 0
        for at in range(start, stop):
            is_new = hashes[at] & np.uint64(1) != 0
            for earlier in range(start, at):
                is_new &= hashes[earlier] != hashes[at]
            distinct += is_new
        length = letters.lengths[stop] - letters.lengths[start]
        is_usual = letters.ending_length <= length <= _MOST_LETTERS * width
        if is_usual and distinct >= min(fewest, width):
            ngrams[listed, 0] = hash_words(letters, start, stop)
            ngrams[listed, 1], ngrams[listed, 2] = hash_ending(letters, stop), length
            ngrams[listed, 3] = start
            listed += 1
    return listed
