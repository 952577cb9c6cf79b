"""Find benchmark items inside documents, by the word n-grams that they share."""

import json
from functools import cache
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl import Artifact, Batch, trainer, udf

from .arrays import Array, longest, number_array, offsets_and_bytes, struct_array, text_array
from .characters import lower_case, script_classes
from .kernels import kernel
from .words import fold_words, hash_window, word_buffer

# A shorter item would match by chance. One between this and the n-gram size must match whole.
_FEWEST_WORDS = 8
# A run of numbers, or of the same few words, is no evidence.
_FEWEST_DISTINCT_WORDS = 5


class BenchmarkOverlap(TypedDict):
    item: str | None
    shared_ngrams: int


@trainer
def index_ngrams(rows: pa.Table, folder: Artifact, words: int = 13) -> dict[str, int]:
    """Takes the columns `item` and `text`."""
    if words < 1:
        raise ValueError("an n-gram needs one word or more")
    shortest = min(words, _FEWEST_WORDS)
    offsets, data = (
        offsets_and_bytes(rows["text"].combine_chunks())
        if len(rows)
        else (np.zeros(1, np.int64), np.empty(0))
    )
    hashes = word_buffer(longest(offsets))
    found: list[Array] = [np.empty((0, 4), np.uint64)]
    for item in range(len(rows)):
        count = fold_words(data[offsets[item] : offsets[item + 1]], script_classes(), lower_case(), hashes)
        if count >= shortest:
            width = min(words, count)
            entries = np.empty((count - width + 1, 4), np.uint64)
            found.append(entries[: _list_ngrams(hashes, width, shortest, item, entries)])
    keys, openings, widths, items = np.concatenate(found).T

    # A bit for each n-gram's first words lets nearly every place in a document pass at one look.
    bits = np.zeros(1 << max(10, (64 * len(keys)).bit_length() - 3), np.uint8)
    places = openings % np.uint64(8 * len(bits))
    np.bitwise_or.at(bits, places >> np.uint64(3), (1 << (places & np.uint64(7))).astype(np.uint8))
    distinct, first = np.unique(keys, return_index=True)
    for name, values in (("keys", distinct), ("items", items[first].astype(np.int64)), ("bits", bits)):
        np.save(folder / f"{name}.npy", values)
    description = {
        "shortest": shortest,
        "widths": np.unique(widths).tolist(),
        "names": rows["item"].to_pylist(),
    }
    (folder / "index.json").write_text(json.dumps(description))
    return {"ngrams": len(distinct), "items_too_short": len(rows) - len(np.unique(items))}


@udf
def benchmark_overlap(text: Batch[str], index: Artifact) -> Batch[BenchmarkOverlap]:
    """The first item that the text shares an n-gram with, or null, and how many n-grams match in all."""
    arrays, shortest, names = _load(index)
    offsets, data = offsets_and_bytes(text)
    items, shared = np.zeros(len(text), np.int64), np.zeros(len(text), np.int64)
    if len(arrays[0]):
        _match_each(
            offsets,
            data,
            script_classes(),
            lower_case(),
            word_buffer(longest(offsets)),
            arrays,
            shortest,
            items,
            shared,
        )
    matched = number_array(shared).cast(pa.bool_())
    chosen = pc.if_else(matched, number_array(items), pa.nulls(len(text), pa.int64()))
    return struct_array({"item": names.take(chosen), "shared_ngrams": shared})


@cache
def _load(index: Artifact) -> tuple[tuple[Array, ...], int, pa.Array]:
    description = json.loads((index / "index.json").read_text())
    arrays = [np.load(index / f"{name}.npy") for name in ("keys", "items", "bits")]
    widths = np.array(description["widths"], np.int64)
    return (*arrays, widths), description["shortest"], text_array(list(map(str, description["names"])))


@kernel
def _list_ngrams(hashes: Array, width: int, shortest: int, item: int, entries: Array) -> int:
    listed = 0
    for start in range(len(entries)):
        distinct = 0
        for at in range(start, start + width):
            is_new = hashes[at] & np.uint64(1) != 0
            for earlier in range(start, at):
                is_new &= hashes[earlier] != hashes[at]
            distinct += is_new
        if distinct >= min(_FEWEST_DISTINCT_WORDS, width):
            entries[listed, 0] = hash_window(hashes, start, width)
            entries[listed, 1] = hash_window(hashes, start, shortest)
            entries[listed, 2] = width
            entries[listed, 3] = item
            listed += 1
    return listed


@kernel
def _match_each(
    offsets: Array,
    data: Array,
    classes: Array,
    lower: Array,
    hashes: Array,
    index: Any,
    shortest: int,
    found: Array,
    shared: Array,
) -> None:
    keys, items, bits, widths = index
    mask = np.uint64(8 * len(bits) - 1)
    for row in range(len(found)):
        count = fold_words(data[offsets[row] : offsets[row + 1]], classes, lower, hashes)
        for start in range(count - shortest + 1):
            place = hash_window(hashes, start, shortest) & mask
            if not bits[place >> np.uint64(3)] >> (place & np.uint64(7)) & np.uint64(1):
                continue
            for width in widths:
                at = _position(keys, hash_window(hashes, start, width)) if start + width <= count else -1
                if at >= 0:
                    found[row] = found[row] if shared[row] else items[at]
                    shared[row] += 1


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
