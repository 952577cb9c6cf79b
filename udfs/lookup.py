"""Provide a hash table for kernels, from 64-bit keys to their indexes in an array."""

from typing import Any

import numpy as np

from .arrays import Array
from .kernels import kernel


def slots_for(keys: Array) -> Array:
    """Build the hash table's slots. The `keys` must be distinct, and well mixed in their middle bits."""
    slots = np.full(1 << max(10, (3 * len(keys)).bit_length()), -1, np.int32)
    _fill(keys, slots)
    return slots


@kernel
def look_up(keys: Array, slots: Array, key: Any) -> int:
    """Return the key's index in `keys`, or -1."""
    return int(np.int64(slots[_slot_of(keys, slots, key)]))


@kernel
def _slot_of(keys: Array, slots: Array, key: Any) -> Any:
    mask = np.uint64(len(slots) - 1)
    slot = key >> np.uint64(20) & mask
    while slots[slot] >= 0 and keys[np.uint64(slots[slot])] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _fill(keys: Array, slots: Array) -> None:
    for place in range(len(keys)):
        slots[_slot_of(keys, slots, keys[place])] = place
