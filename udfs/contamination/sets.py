"""Sets of hashes, for the indexes of benchmarks."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..kernels import kernel


def first_of_each(keys: Array, owners: Array) -> Array:
    """The place of each distinct pair, by key."""
    order = np.lexsort((owners, keys))
    is_new = np.ones(len(order), bool)
    is_new[1:] = (np.diff(keys[order]) != 0) | (np.diff(owners[order]) != 0)
    return order[is_new]


def is_rare(keys: Array, texts: Array, max_items: int) -> Array:
    """What many different items share is their template."""
    distinct, counts = np.unique(keys[first_of_each(keys, texts)], return_counts=True)
    return ~np.isin(keys, distinct[counts > max_items])


def bits_for(hashes: Array) -> Array:
    """A filter that tells at one look that nearly any other hash is absent."""
    bits = np.zeros(1 << max(10, (32 * len(hashes)).bit_length() - 3), np.uint8)
    places = hashes % np.uint64(8 * len(bits))
    np.bitwise_or.at(bits, places >> np.uint64(3), (1 << (places & np.uint64(7))).astype(np.uint8))
    return bits


@kernel
def is_set(bits: Array, key: Any) -> bool:
    place = key & np.uint64(8 * len(bits) - 1)
    return bits[place >> np.uint64(3)] >> (place & np.uint64(7)) & np.uint64(1) != 0
