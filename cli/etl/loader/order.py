"""A seeded shuffle that is computed for any place, and never stored."""

import hashlib

import numpy as np

from etl.loader.files import Array

_ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)


def shuffled(places: Array, count: int, seed: int, epoch: int) -> Array:
    """The samples at these places of a permutation of `count`. Saved states depend on its every detail.

    A Feistel network permutes a power of four. What falls outside goes through it again.
    """
    keys = np.frombuffer(hashlib.sha512(f"{seed}:{epoch}".encode()).digest(), "<u8")
    half = np.uint64(max(((count - 1).bit_length() + 1) // 2, 3))
    samples, outside = places.astype(np.uint64), np.arange(len(places))
    while len(outside):
        left, right = np.divmod(samples[outside], np.uint64(1) << half)
        for key in keys:
            mixed = (right ^ key) * _ODD[0]
            left, right = right, left ^ (mixed ^ mixed >> np.uint64(32)) * _ODD[1] >> np.uint64(64) - half
        samples[outside] = left << half | right
        outside = outside[samples[outside] >= count]
    return samples.astype(np.int64)
