"""Compute SimHashes, and keys that bring together the hashes within a Hamming distance."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np

from etl import Batch, udf

from ..arrays import Array, list_array, number_array
from ..kernels import kernel
from ..words import MULTIPLIER
from .shingles import Shingler, hash_shingles

# Longer keys make smaller buckets, but there must be more of them.
_ENOUGH_KEY_BITS = 24
_MOST_KEYS = 64


@udf
def simhash(text: Batch[str], shingle_size: int = 6, unit: str = "word") -> Batch[int]:
    """Return a text's SimHash: 64 bits, each the majority of that bit among its shingles, repeats too."""
    hashes = np.zeros(len(text), np.uint64)
    _vote_each(Shingler.of(text, shingle_size, unit), np.empty(64, np.uint64), hashes)
    return number_array(hashes.view(np.int64))


@udf
def simhash_bands(simhash: Batch[int], distance: int) -> Batch[list[int]]:
    """Return keys for a SimHash. Two hashes share a key if they differ in `distance` bits or fewer."""
    masks = _masks(distance)
    hashes = np.from_dlpack(simhash).view(np.uint64)
    keys = (hashes[:, None] & masks) + masks * MULTIPLIER
    return list_array(np.arange(len(hashes) + 1) * len(masks), keys.view(np.int64).ravel())


@cache
def _masks(distance: int) -> Array:
    """Return masks, each of some blocks of the 64 bits, under one of which any two near hashes are equal.

    The differing bits spoil `distance` of the blocks at most (Manku et al., 2007).
    """
    if not 0 <= distance <= 16:
        raise ValueError("the distance must be from 0 to 16 bits")
    count = distance + 1
    while 64 * (count - distance) < _ENOUGH_KEY_BITS * count and comb(count + 1, distance) <= _MOST_KEYS:
        count += 1
    blocks = [(1 << 64 * (at + 1) // count) - (1 << 64 * at // count) for at in range(count)]
    return np.array([sum(whole) for whole in combinations(blocks, count - distance)], np.uint64)


@kernel
def _vote_each(shingler: Shingler, votes: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        shingles = shingler.hashes[: hash_shingles(shingler, row)]
        votes[:] = 0
        for shingle in shingles:
            for bit in range(len(votes)):
                votes[bit] += shingle >> np.uint64(bit) & np.uint64(1)
        for bit in range(len(votes)):
            hashes[row] |= np.uint64(2 * np.int64(votes[bit]) > len(shingles)) << np.uint64(bit)
