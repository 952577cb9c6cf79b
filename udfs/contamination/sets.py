"""Build and search the sets of hashes in the indexes of benchmarks."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..kernels import kernel


def first_of_each(keys: Array, owners: Array) -> Array:
    """Return the index of each distinct pair of a key and an owner, sorted by key."""
    order = np.lexsort((owners, keys))
    is_new = np.ones(len(order), bool)
    is_new[1:] = (np.diff(keys[order]) != 0) | (np.diff(owners[order]) != 0)
    return order[is_new]


def is_rare(keys: Array, texts: Array, max_items: int) -> Array:
    """Mark the keys that at most `max_items` texts have. What more items share is their template."""
    distinct, counts = np.unique(keys[first_of_each(keys, texts)], return_counts=True)
    return ~np.isin(keys, distinct[counts > max_items])


def bits_for(hashes: Array) -> Array:
    """Return a Bloom filter of the hashes, which rules out nearly any other hash with one lookup."""
    bits = np.zeros(1 << max(10, (32 * len(hashes)).bit_length() - 3), np.uint8)
    places = hashes % np.uint64(8 * len(bits))
    np.bitwise_or.at(bits, places >> np.uint64(3), (1 << (places & np.uint64(7))).astype(np.uint8))
    return bits


@kernel
def is_set(bits: Array, key: Any) -> bool:
    place = key & np.uint64(8 * len(bits) - 1)
    return bits[place >> np.uint64(3)] >> (place & np.uint64(7)) & np.uint64(1) != 0
