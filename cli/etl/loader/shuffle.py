"""Compute a seeded shuffle at any position, without storing it."""

import hashlib

import numpy as np

from etl.loader.files import Array

_ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)


def shuffled(places: Array, count: int, seed: int, epoch: int) -> Array:
    """Return the samples at these places of a permutation of `count`. Saved states depend on every detail.

    A Feistel network permutes a power of two. What falls outside goes through it again.
    """
    keys = np.frombuffer(hashlib.sha512(f"{seed}:{epoch}".encode()).digest(), "<u8")
    bits = max((count - 1).bit_length(), 6)
    left_bits, right_bits = bits // 2, bits - bits // 2
    samples, outside = places.astype(np.uint64), np.arange(len(places))
    while len(outside):
        left, right = np.divmod(samples[outside], 1 << right_bits)
        for key in keys:
            mixed = (right ^ key) * _ODD[0]
            left, right = right, left ^ (mixed ^ mixed >> 32) * _ODD[1] >> 64 - left_bits
            left_bits, right_bits = right_bits, left_bits
        samples[outside] = left << right_bits | right
        outside = outside[samples[outside] >= count]
    return samples.astype(np.int64)
