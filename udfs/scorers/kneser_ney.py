"""Apply interpolated Kneser-Ney smoothing (Chen and Goodman, 1998) to a stream of hashed tokens."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..kernels import kernel
from ..lookup import look_up, slots_for
from ..words import MULTIPLIER

_DISCOUNT = 0.75
# For each size: its n-grams and their contexts, each as keys, slots and values.
Levels = list[tuple[Any, Any]]


def estimate(stream: Array, places: Array, order: int) -> dict[str, Array]:
    """Return the tables of an n-gram model that is trained on the tokens at `places` in the stream."""
    tables, keys = {}, list(keys_by_size(stream, order))
    for size in range(order, 0, -1):
        ngrams, examples, counts = _distinct(keys[size][places])
        # The next size counts each of these once: in how many settings a run occurs, not how often.
        places = places[examples]
        contexts, owners, kinds = np.unique(
            keys[size - 1][places - 1], return_inverse=True, return_counts=True
        )
        totals = np.bincount(owners, counts)
        tables[f"ngrams{size}"], tables[f"own{size}"] = ngrams, (counts - _DISCOUNT) / totals[owners]
        tables[f"contexts{size}"], tables[f"spare{size}"] = contexts, _DISCOUNT * kinds / totals
    return tables


def _distinct(keys: Array) -> tuple[Array, Array, Array]:
    """Return each distinct key, one of its indexes and its count.

    `np.unique` would need a slow, stable sort.
    """
    places = keys.argsort()
    ordered = keys[places]
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    return ordered[starts], places[starts], np.diff(starts, append=len(keys))


def levels_of(tables: Mapping[str, Array]) -> Levels:
    def table(keys: str, values: str) -> tuple[Array, Array, Array]:
        return tables[keys], slots_for(tables[keys]), tables[values]

    sizes = range(1, len(tables) // 4 + 1)
    return [(table(f"ngrams{n}", f"own{n}"), table(f"contexts{n}", f"spare{n}")) for n in sizes]


def chances_at(stream: Array, places: Array, levels: Levels, vocabulary: int) -> Array:
    chances = np.full(len(places), 1 / vocabulary)
    keys = keys_by_size(stream, len(levels))
    shorter = next(keys)
    for (ngrams, contexts), longer in zip(levels, keys, strict=True):
        _interpolate(ngrams, contexts, longer[places], shorter[places - 1], chances)
        shorter = longer
    return chances


def keys_by_size(stream: Array, order: int) -> Iterator[Array]:
    """Yield, for each size from 0 to `order`, the hash of the n-gram that ends at each position."""
    keys = np.zeros(len(stream), np.uint64)
    for _ in range(order + 1):
        yield keys
        keys = np.roll(keys, 1) * MULTIPLIER + stream


@kernel
def _interpolate(ngrams: Any, contexts: Any, ngram_keys: Array, context_keys: Array, chances: Array) -> None:
    for at in range(len(chances)):
        context = look_up(contexts[0], contexts[1], context_keys[at])
        if context >= 0:
            ngram = look_up(ngrams[0], ngrams[1], ngram_keys[at])
            chances[at] = chances[at] * contexts[2][context] + (ngrams[2][ngram] if ngram >= 0 else 0.0)
