"""Find benchmark items inside documents, by the n-grams or the rare words that they share."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl import Artifact, Batch, udf

from ..arrays import (
    Array,
    list_array,
    longest,
    number_array,
    offsets_and_bytes,
    offsets_of,
    struct_array,
    text_array,
)
from ..duplicates.passages import Span
from ..kernels import kernel
from ..words import word_places
from .benchmark_index import Index, load_index
from .edit_index import load_edit_index
from .edits import edited_items
from .ngrams import Letters, hash_ending, hash_words, read_letters
from .sets import is_set

SHOWN_CHARACTERS = 2000


class BenchmarkMatch(TypedDict):
    benchmark: str
    item: str
    matched_text: str
    share: float
    ngrams: list[int]
    spans: list[Span]


class BenchmarkOverlap(TypedDict):
    item: str | None
    shared_ngrams: int


class _Stretch(NamedTuple):
    """Says where a text holds an item, counting in words."""

    item: int
    firsts: Array | list[int]
    afters: Array | list[int]
    share: float
    ngrams: Array | list[int]


@udf
def benchmark_matches(text: Batch[str], index: Artifact) -> Batch[list[BenchmarkMatch]]:
    """List the items of an `index_ngrams` that a text shares n-grams with, or holds in edited form.

    Each entry has `benchmark`, `item`, `matched_text`, `share`, `ngrams` and `spans`.
    """
    loaded, edits = load_index(index), load_edit_index(index)
    runs, edited = dict(_hits(text, loaded)), dict(edited_items(text, edits)) if edits else {}
    found: dict[int, list[dict[str, Any]]] = {}
    for row in runs.keys() | edited.keys():
        stretches = chain(
            _of_runs(runs[row], loaded) if row in runs else [],
            (
                _Stretch(item, [first], [after], share, [])
                for _, item, first, after, share in edited.get(row, [])
            ),
        )
        found[row] = list(_matches(text[row].as_py(), stretches, loaded))
    return match_array(len(text), found)


def match_array(rows: int, found: dict[int, list[dict[str, Any]]]) -> pa.Array:
    counts = np.array([len(found.get(row, [])) for row in range(rows)], np.int64)
    matches = [match for row in sorted(found) for match in found[row]]
    columns = {name: [match[name] for match in matches] for name in BenchmarkMatch.__annotations__}
    span_offsets, spans = _flattened(columns["spans"], (0, 2))
    fields = {name: text_array(columns[name]) for name in ("benchmark", "item", "matched_text")} | {
        "share": np.array(columns["share"], float),
        "ngrams": list_array(*_flattened(columns["ngrams"], (0,))),
        "spans": list_array(span_offsets, struct_array({"start": spans[:, 0], "length": spans[:, 1]})),
    }
    return list_array(offsets_of(counts), struct_array(fields))


@udf
def benchmark_overlap(text: Batch[str], index: Artifact) -> Batch[BenchmarkOverlap]:
    """Return the first `item` that a text shares an n-gram with, or null, and its total `shared_ngrams`."""
    loaded = load_index(index)
    items, shared = [""] * len(text), np.zeros(len(text), np.int64)
    for row, hits in _hits(text, loaded):
        _, items[row] = loaded.items[loaded.piece_items[loaded.pieces[hits[0, 2]]]]
        shared[row] = len(hits)
    item = pc.if_else(
        number_array(shared).cast(pa.bool_()), text_array(items), pa.nulls(len(text), pa.large_string())
    )
    return struct_array({"item": item, "shared_ngrams": shared})


def _flattened(arrays: list[Array], empty: tuple[int, ...]) -> tuple[Array, Array]:
    return offsets_of(list(map(len, arrays))), np.concatenate([np.empty(empty, np.int64), *arrays])


def _hits(texts: pa.Array, index: Index) -> Iterator[tuple[int, Array]]:
    """Yield the row of each text that has indexed n-grams, with its hits.

    A hit is an n-gram's first word, the word after it, and its first entry in the index.
    """
    if not len(index.keys):
        return
    offsets, data = offsets_and_bytes(texts)
    letters = Letters.room(longest(offsets), index.ending_length)
    hits = np.empty((1024, 4), np.int64)
    while (count := _find_each(offsets, data, letters, index.bits, index.keys, index.longest, hits)) > len(
        hits
    ):
        hits = np.empty((count, 4), np.int64)
    rows, starts = np.unique(hits[:count, 0], return_index=True)
    yield from zip(rows.tolist(), np.split(hits[:count, 1:], starts[1:]), strict=False)


def _of_runs(hits: Array, index: Index) -> Iterator[_Stretch]:
    # A row for each hit and each piece that has its n-gram.
    owners = np.searchsorted(index.keys, index.keys[hits[:, 2]], "right") - hits[:, 2]
    firsts, afters, entries = np.repeat(hits, owners, axis=0).T
    entries = entries + np.arange(len(entries)) - np.repeat(np.cumsum(owners) - owners, owners)
    items = index.piece_items[index.pieces[entries]]
    order = np.argsort(items)
    for own in np.split(order, np.flatnonzero(np.diff(items[order])) + 1):
        distinct = np.unique(entries[own])
        pieces, counts = np.unique(index.pieces[distinct], return_counts=True)
        share = (counts / index.piece_sizes[pieces]).max()
        # Like a stock phrase, a run that the item quotes counts only towards the share.
        ngrams = np.unique(index.keys[distinct[~index.is_quoted[distinct]]])
        yield _Stretch(items[own[0]], firsts[own], afters[own], share, ngrams)


def _matches(text: str, stretches: Iterable[_Stretch], index: Index) -> Iterator[dict[str, Any]]:
    starts, stops, _ = word_places(text)
    for number, group in groupby(sorted(stretches, key=itemgetter(0)), itemgetter(0)):
        own = list(group)
        firsts, afters = (
            np.concatenate([one.firsts for one in own]),
            np.concatenate([one.afters for one in own]),
        )
        order = np.argsort(firsts)
        firsts, reach = firsts[order], np.maximum.accumulate(afters[order])
        breaks = np.flatnonzero(firsts[1:] > reach[:-1])
        begins, ends = starts[firsts[[0, *breaks + 1]]], stops[reach[[*breaks, -1]] - 1]
        widest = np.argmax(ends - begins)
        benchmark, item = index.items[number]
        yield {
            "benchmark": benchmark,
            "item": item,
            "matched_text": text[begins[widest] : ends[widest]][:SHOWN_CHARACTERS],
            "share": round(max(one.share for one in own), 5),
            "ngrams": np.array(own[0].ngrams, np.uint64).view(np.int64),
            "spans": np.column_stack([begins + 1, ends - begins]),
        }


@kernel
def _find_each(
    offsets: Array, data: Array, letters: Letters, bits: Array, keys: Array, longest: int, hits: Array
) -> int:
    """Write the hits to `hits` and return their count. Those that do not fit are only counted."""
    count = 0
    for row in range(len(offsets) - 1):
        for stop in range(1, read_letters(data[offsets[row] : offsets[row + 1]], letters) + 1):
            if not is_set(bits, hash_ending(letters, stop)):
                continue
            first = stop - 1
            while first >= 0 and letters.lengths[stop] - letters.lengths[first] <= longest:
                key = hash_words(letters, first, stop)
                entry = _position(keys, key) if is_set(bits, key) else -1
                if entry >= 0:
                    if count < len(hits):
                        hits[count, 0], hits[count, 1], hits[count, 2], hits[count, 3] = (
                            row,
                            first,
                            stop,
                            entry,
                        )
                    count += 1
                first -= 1
    return count


@kernel
def _position(keys: Array, key: Any) -> int:
    low, high = 0, len(keys) - 1
    while low < high:
        middle = (low + high) // 2
        if keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low if keys[low] == key else -1
