"""Compute MinHash signatures and their LSH bands.

Tests check that the permutations and the choice of bands equal datasketch's. Importing it would cost each
process half a second.
"""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from etl import Batch, udf

from ..arrays import Array, bytes_array, list_array, longest, number_array, offsets_and_bytes
from ..kernels import kernel
from ..words import MULTIPLIER
from .shingles import Shingler, hash_shingles

# Pairs are verified, so a false candidate costs little and a missed one is lost for good.
_FALSE_POSITIVE_WEIGHT = 0.05


@udf
def minhash_signature(
    text: Batch[str], shingle_size: int = 5, permutations: int = 128, seed: int = 1, unit: str = "word"
) -> Batch[bytes]:
    """Return a MinHash signature, with four bytes for each of datasketch's permutations.

    `unit` is `word` or `character`, here as in `shingle_sample` and `simhash`, and case and punctuation do
    not count. They do with `raw_word` and `raw_character`, as in Data-Juicer, where only a space ends a word.
    """
    signatures = signature_matrix(text, shingle_size, permutations, seed, unit)
    return bytes_array(np.arange(len(text) + 1) * 4 * permutations, signatures, pa.large_binary())


def signature_matrix(
    texts: pa.Array, size: int, permutations: int, seed: int = 1, unit: str = "word"
) -> Array:
    signatures = np.full((len(texts), permutations), 0xFFFFFFFF, np.uint32)
    _sign_each(Shingler.of(texts, size, unit), *permutations_of(permutations, seed), signatures)
    return signatures


@udf
def lsh_bands(signature: Batch[bytes], threshold: float, bands: int = 0) -> Batch[list[int]]:
    """Return a key for each LSH band of a signature.

    Texts that are about `threshold` alike, or more, very likely share one. With 0 `bands`, their number is
    chosen for the threshold, as datasketch would.
    """
    values = _matrix(signature)
    if not 0 <= bands <= values.shape[1]:
        raise ValueError(f"{values.shape[1]} permutations cannot make {bands} bands")
    bands, rows = (bands, values.shape[1] // bands) if bands else _band_shape(threshold, values.shape[1])
    keys = np.tile(np.arange(1, bands + 1, dtype=np.uint64) * MULTIPLIER, (len(values), 1))
    for row in range(rows):
        keys = (keys ^ keys >> np.uint64(32) ^ values[:, row : bands * rows : rows]) * MULTIPLIER
    return list_array(np.arange(len(values) + 1) * bands, keys.view(np.int64).ravel())


@udf
def minhash_similarity(first: Batch[bytes], second: Batch[bytes]) -> Batch[float]:
    """Estimate the Jaccard similarity of two texts from their MinHash signatures."""
    return number_array((_matrix(first) == _matrix(second)).mean(axis=1))


def _matrix(signatures: pa.Array) -> Array:
    offsets, data = offsets_and_bytes(signatures)
    return data[offsets[0] : offsets[-1]].view(np.uint32).reshape(len(signatures), longest(offsets) // 4)


@cache
def permutations_of(count: int, seed: int) -> tuple[Array, Array]:
    """Return the odd factors `a` and the terms `b` of the permutations `a * h + b`."""
    random = np.random.RandomState(seed % 2**32)
    halves, terms = (random.randint(0, 2**bits, count, np.uint32) for bits in (31, 32))
    return halves << 1 | 1, terms


@cache
def _band_shape(threshold: float, permutations: int) -> tuple[int, int]:
    """Return the numbers of bands and rows that err least, taking all similarities as equally likely."""
    if threshold >= 0.99:
        return 1, permutations
    steps = (np.arange(1000) + 0.5) / 1000
    below, above = threshold * steps, threshold + (1 - threshold) * steps

    def error(shape: tuple[int, int]) -> float:
        bands, rows = shape
        false = threshold * (1 - (1 - below**rows) ** bands).mean()
        missed = (1 - threshold) * ((1 - above**rows) ** bands).mean()
        return _FALSE_POSITIVE_WEIGHT * false + (1 - _FALSE_POSITIVE_WEIGHT) * missed

    shapes = (
        (bands, rows) for bands in range(1, permutations + 1) for rows in range(1, permutations // bands + 1)
    )
    return min(shapes, key=error)


@kernel
def _sign_each(shingler: Shingler, factors: Array, terms: Array, signatures: Array) -> None:
    for row in range(len(signatures)):
        shingles = shingler.hashes[: hash_shingles(shingler, row)]
        _lower_signature(shingles, factors, terms, signatures[row])


@kernel
def _lower_signature(shingles: Array, factors: Array, terms: Array, signature: Array) -> None:
    """Lower each value of the signature to the least permuted hash of the shingles.

    This is datasketch's `affine32` scheme: Murmur3's finalizer, then `a * h + b` in 32 bits.
    """
    last = len(shingles) - 1
    # Four at a time, which saves passes over the signature. A shingle that is repeated changes nothing.
    for index in range(0, len(shingles), 4):
        first, second = mixed(shingles[index]), mixed(shingles[min(index + 1, last)])
        third, fourth = mixed(shingles[min(index + 2, last)]), mixed(shingles[min(index + 3, last)])
        for at in range(len(signature)):
            factor, term = factors[at], terms[at]
            signature[at] = min(
                signature[at],
                np.uint32(factor * first + term),
                np.uint32(factor * second + term),
                np.uint32(factor * third + term),
                np.uint32(factor * fourth + term),
            )


@kernel
def mixed(shingle: Any) -> Any:
    value = np.uint32(shingle >> np.uint64(32))
    value = np.uint32((value ^ value >> np.uint32(16)) * np.uint32(0x85EBCA6B))
    value = np.uint32((value ^ value >> np.uint32(13)) * np.uint32(0xC2B2AE35))
    return np.uint32(value ^ value >> np.uint32(16))
