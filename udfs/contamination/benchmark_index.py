"""Index the word n-grams of benchmark items."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from etl import Artifact, trainer

from ..arrays import Array, text_array
from ..characters import WORD_WEIGHT
from ..cleaning.repair import repair_unicode
from ..kernels import kernel
from ..words import fold_words, word_buffer, word_places
from .ngrams import Letters, hash_ending, hash_words, read_letters

# A shorter item would match by chance. One between this and the n-gram size must match whole.
_FEWEST_WORDS = 8
# A run of numbers, or of the same few words, is no evidence.
_FEWEST_DISTINCT_WORDS = 5
# Of a word, on average. It bounds the search, and only encoded data has more.
_MOST_LETTERS = 30
_ARRAYS = ("bits", "keys", "pieces", "piece_items", "piece_sizes")


class Index(NamedTuple):
    """A piece is a whole item, or one of its fields."""

    # Set for each n-gram and for its ending, so that nearly every place in a document passes at one look.
    bits: Array
    # Sorted, with an entry for each piece that has the n-gram.
    keys: Array
    pieces: Array
    piece_items: Array
    piece_sizes: Array
    ending_length: int
    longest: int
    items: list[tuple[str, str]]


@trainer
def index_ngrams(rows: pa.Table, folder: Artifact, words: int = 13, max_items: int = 10) -> dict[str, int]:
    """An index of the runs of `words` words in [benchmarks](dedup.md#benchmarks-to-keep-out).

    It reads the columns `item` and `text`, and if they are there `benchmark` and `meta`, which holds the
    fields.
    """
    if not isinstance(words, int) or words < 1:
        raise ValueError("an n-gram needs a whole number of words, one or more")
    records = rows.to_pylist()
    ending_length = 1 << min(4, words.bit_length())
    found = [np.empty((0, 4), np.uint64)]
    piece_items: list[int] = []
    for item, record in enumerate(records):
        for ngrams in _pieces(record["text"] or "", record.get("meta"), words, ending_length):
            found.append(np.column_stack([ngrams, np.full(len(ngrams), len(piece_items), np.uint64)]))
            piece_items.append(item)
    entries = np.concatenate(found)
    entries = entries[_first_of_each(entries[:, 0], entries[:, 3])]
    items = np.array(piece_items, np.int64)
    texts = np.unique([hash(record["text"]) for record in records], return_inverse=True)[1]
    keys, endings, lengths, pieces = entries[_rare(entries[:, 0], texts[items[entries[:, 3]]], max_items)].T

    pieces = pieces.astype(np.int64)
    arrays = _bits(np.concatenate([keys, endings])), keys, pieces, items, np.bincount(pieces)
    for name, values in zip(_ARRAYS, arrays, strict=True):
        np.save(folder / f"{name}.npy", values)
    names = [(str(record.get("benchmark", "")), str(record["item"])) for record in records]
    description = {"ending_length": ending_length, "longest": int(lengths.max(initial=0)), "items": names}
    (folder / "index.json").write_text(json.dumps(description))
    return {"ngrams": len(np.unique(keys)), "items_too_short": len(rows) - len(np.unique(items[pieces]))}


@cache
def load_index(folder: Artifact) -> Index:
    arrays = {name: np.load(folder / f"{name}.npy") for name in _ARRAYS}
    return Index(**arrays, **json.loads((folder / "index.json").read_text()))


def _pieces(text: str, meta: str | None, words: int, ending_length: int) -> Iterator[Array]:
    """Rows of key, ending and length, for the item and then for its fields."""
    fields = [one for one in _strings(json.loads(meta or "{}")) if one != text and one in text]
    # The longest field is the question, which a page may quote without its short answer.
    written = [text, *sorted(fields, key=len, reverse=True)]
    for place, forms in enumerate(zip(written, repair_unicode(text_array(written)).to_pylist(), strict=True)):
        # A corpus is cleaned before it is compared, or else not.
        for piece in dict.fromkeys(forms):
            yield _ngrams(piece, words, words if place > 1 else min(words, _FEWEST_WORDS), ending_length)


def _ngrams(text: str, words: int, fewest_words: int, ending_length: int) -> Array:
    _, _, weights = word_places(text)
    if weights[-1] < fewest_words * WORD_WEIGHT:
        return np.empty((0, 3), np.uint64)
    stops = np.searchsorted(weights, weights + min(words * WORD_WEIGHT, weights[-1]))
    stops = stops[stops < len(weights)]
    data = np.frombuffer(text.encode(), np.uint8)
    letters, hashes = Letters.room(len(text), ending_length), word_buffer(len(text))
    read_letters(data, letters)
    fold_words(data, letters.classes, letters.lower, hashes)
    ngrams = np.empty((len(stops), 3), np.uint64)
    return ngrams[: _list_ngrams(letters, hashes, stops, ngrams)]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _first_of_each(keys: Array, owners: Array) -> Array:
    """The place of each distinct pair, by key."""
    order = np.lexsort((owners, keys))
    is_new = np.ones(len(order), bool)
    is_new[1:] = (np.diff(keys[order]) != 0) | (np.diff(owners[order]) != 0)
    return order[is_new]


def _rare(keys: Array, texts: Array, max_items: int) -> Array:
    """What many different items share is their template."""
    distinct, counts = np.unique(keys[_first_of_each(keys, texts)], return_counts=True)
    return counts[np.searchsorted(distinct, keys)] <= max_items


def _bits(hashes: Array) -> Array:
    bits = np.zeros(1 << max(10, (32 * len(hashes)).bit_length() - 3), np.uint8)
    places = hashes % np.uint64(8 * len(bits))
    np.bitwise_or.at(bits, places >> np.uint64(3), (1 << (places & np.uint64(7))).astype(np.uint8))
    return bits


@kernel
def _list_ngrams(letters: Letters, hashes: Array, stops: Array, ngrams: Array) -> int:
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
        if is_usual and distinct >= min(_FEWEST_DISTINCT_WORDS, width):
            ngrams[listed, 0] = hash_words(letters, start, stop)
            ngrams[listed, 1], ngrams[listed, 2] = hash_ending(letters, stop), length
            listed += 1
    return listed
