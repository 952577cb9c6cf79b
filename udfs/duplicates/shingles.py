"""Turn texts into sets of shingles, which are runs of a few words or characters, and compare the sets."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from etl import Batch, udf

from ..arrays import Array, bytes_array, longest, number_array, offsets_and_bytes
from ..characters import character_classes, lower_case, raw_classes, script_classes
from ..kernels import kernel
from ..words import HASH_START, extend, finish, fold_words, hash_window, word_buffer

# Bounds the room that a text takes in a join. The standard error is then 0.009 at 0.8.
_SAMPLE_SIZE = 2048
_CLASSES = {"word": script_classes, "character": character_classes}
_RAW_UNITS = ("raw_word", "raw_character")


class Shingler(NamedTuple):
    """Holds a batch of texts, with the tables and the buffer that `hash_shingles` needs."""

    offsets: Array
    data: Array
    classes: Array
    lower: Array
    size: int
    hashes: Array

    @staticmethod
    def of(texts: pa.Array, size: int, unit: str) -> "Shingler":
        if unit in _RAW_UNITS:
            classes, lower = raw_classes(unit == "raw_word"), lower_case()[:0]
        elif unit in _CLASSES:
            classes, lower = _CLASSES[unit](), lower_case()
        else:
            raise ValueError(
                f"a shingle's unit is `word` or `character`, with or without `raw_`, not `{unit}`"
            )
        if size < 1:
            raise ValueError(f"a shingle needs one {unit} or more")
        offsets, data = offsets_and_bytes(texts)
        return Shingler(offsets, data, classes, lower, size, word_buffer(longest(offsets)))


@udf
def shingle_sample(text: Batch[str], shingle_size: int = 5, unit: str = "word") -> Batch[bytes]:
    """Return a text's distinct shingles as sorted four-byte hashes. A long text keeps the 2,048 smallest."""
    shingler = Shingler.of(text, shingle_size, unit)
    keyed = np.empty(shingler.offsets[-1] - shingler.offsets[0] + len(text), np.uint64)
    keyed = keyed[: _list_by_row(shingler, keyed)]
    keyed.sort()  # numpy's sort is many times faster than a kernel's
    samples, offsets = np.empty(len(keyed), np.uint32), np.zeros(len(text) + 1, np.int64)
    _take_smallest(keyed, samples, offsets)
    return bytes_array(4 * offsets, samples[: offsets[-1]], pa.large_binary())


@udf
def jaccard_similarity(first: Batch[bytes], second: Batch[bytes]) -> Batch[float]:
    """Return the Jaccard similarity of two texts, from their `shingle_sample`s.

    It is exact unless one has 2,048 shingles or more.

    Example: jaccard_similarity(shingle_sample('a b c', 1), shingle_sample('b c d', 1)) => 0.5
    """
    similarities = np.empty(len(first))
    _compare_each(*_as_hashes(first), *_as_hashes(second), similarities)
    return number_array(similarities)


def _as_hashes(samples: pa.Array) -> tuple[Array, Array]:
    offsets, data = offsets_and_bytes(samples)
    sizes = np.diff(offsets)
    if (sizes % 4).any() or not sizes.all():
        raise ValueError("its arguments must come from shingle_sample")
    return (offsets - offsets[0]) // 4, data[offsets[0] : offsets[-1]].view(np.uint32)


@kernel
def hash_shingles(shingler: Shingler, row: int) -> int:
    """Write a row's shingles to `shingler.hashes`, and count them. A text shorter than a shingle is one."""
    text, hashes = shingler.data[shingler.offsets[row] : shingler.offsets[row + 1]], shingler.hashes
    count = fold_words(text, shingler.classes, shingler.lower, hashes)
    if not count:  # a text without words is like itself only
        state = HASH_START
        for byte in text:
            state = extend(state, byte)
        hashes[0], count = finish(state), 1
    width = min(shingler.size, count)
    for start in range(count - width + 1):
        hashes[start] = hash_window(hashes, start, width)
    return count - width + 1


@kernel
def _list_by_row(shingler: Shingler, keyed: Array) -> int:
    """List each shingle as its row and the low half of its hash, and return the count.

    A MinHash signature uses the high half, so the two err independently.
    """
    count = 0
    for row in range(len(shingler.offsets) - 1):
        for shingle in shingler.hashes[: hash_shingles(shingler, row)]:
            keyed[count] = np.uint64(row) << np.uint64(32) | shingle & np.uint64(0xFFFFFFFF)
            count += 1
    return count


@kernel
def _take_smallest(keyed: Array, samples: Array, offsets: Array) -> None:
    count = 0
    for at in range(len(keyed)):
        row = np.int64(keyed[at] >> np.uint64(32))
        if (at == 0 or keyed[at] != keyed[at - 1]) and count - offsets[row] < _SAMPLE_SIZE:
            samples[count] = np.uint32(keyed[at])
            count += 1
            offsets[row + 1] = count


@kernel
def _compare_each(offsets: Array, hashes: Array, other_offsets: Array, others: Array, results: Array) -> None:
    for row in range(len(results)):
        one, other = (
            hashes[offsets[row] : offsets[row + 1]],
            others[other_offsets[row] : other_offsets[row + 1]],
        )
        at, other_at, steps = 0, 0, 0
        while at < len(one) and other_at < len(other):
            value, other_value = one[np.uint64(at)], other[np.uint64(other_at)]
            at += value <= other_value
            other_at += value >= other_value
            steps += 1
        # Beyond the end of a full sample, nothing is known of its text.
        rest = 0 if _SAMPLE_SIZE in (at, other_at) else len(one) - at + len(other) - other_at
        results[row] = (at + other_at - steps) / (steps + rest)
