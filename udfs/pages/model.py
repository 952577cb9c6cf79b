"""Predict the chance that each block is main content.

`benchmarks/extraction/training.py` fits the weights.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels import kernel
from ..loaded_models import once
from .blocks import Layout
from .features import Surroundings, context_features, own_features, word_scores

WEIGHTS = Path(__file__).with_name("weights.npz")
# A UDF's fingerprint covers its code, so the code names the weights that it was made for.
WEIGHTS_SHA256 = "9dd80002e4d3c71b90772406ceba2c199a2e3ffa74def1ebb8f035bca439f88c"
TREE_DEPTH = 6
_HOPELESS = 0.02


class Forest(NamedTuple):
    """Holds boosted trees, each filled out to the same depth, so that walking one takes no branch."""

    features: Array
    limits: Array
    leaves: Array

    def chances(self, features: Array) -> Array:
        sums, nodes = np.zeros(features.shape[1], np.float32), np.empty(features.shape[1], np.int64)
        _walk(self.features, self.limits, self.leaves, np.ascontiguousarray(features.T), nodes, sums)
        return 1 / (1 + np.exp(-sums.astype(float)))


class Model(NamedTuple):
    words: Array
    first: Forest
    # This forest also sees the first one's predictions for the blocks around.
    second: Forest

    def chances(self, layout: Layout, around: Surroundings) -> Array:
        own = own_features(layout, around, word_scores(layout, self.words))
        chances = self.first.chances(own)
        context = context_features(layout, around, chances)
        # Most blocks are plainly menus, and need no second look.
        unsure = np.flatnonzero(chances > _HOPELESS)
        chances[unsure] = self.second.chances(np.concatenate([own.T[unsure], context.T[unsure]], axis=1).T)
        return chances

    def save(self, path: Path) -> None:
        arrays = [self.words.astype(np.float16), *self.first, *self.second]
        np.savez_compressed(path, *arrays)


@once
def load_model(path: Path = WEIGHTS) -> Model:
    with np.load(path) as saved:
        words, *trees = saved.values()
    return Model(words.astype(np.float32), Forest(*trees[:3]), Forest(*trees[3:]))


@kernel
def _walk(features: Array, limits: Array, leaves: Array, rows: Array, nodes: Array, sums: Array) -> None:
    for start in range(0, len(rows), 64):  # so that the rows stay in the processor's cache
        stop = min(start + 64, len(rows))
        for tree in range(len(leaves)):
            for row in range(start, stop):
                nodes[row] = 1
            for _ in range(TREE_DEPTH):
                for row in range(start, stop):
                    node = np.uint64(nodes[row])
                    nodes[row] = 2 * nodes[row] + (rows[row, features[tree, node]] > limits[tree, node])
            for row in range(start, stop):
                sums[row] += leaves[tree, nodes[row] - (1 << TREE_DEPTH)]
