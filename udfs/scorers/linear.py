"""Fit, store and apply linear models over the hashed n-grams or the embeddings of texts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import Array
from ..duplicates.embeddings import matrix_of
from ..loaded_models import once
from .features import BUCKETS, Bags, bags_of

EMBEDDING = "embedding"
YES_OR_NO, NUMBER, CLASS = "true or false", "numbers", "classes"


class Features:
    """Turns texts, or their embeddings, into the rows of a matrix."""

    def __init__(self, kind: str, rarity: Array) -> None:
        self.kind, self.rarity = kind, rarity
        self.used = np.flatnonzero(rarity)
        self._columns = np.maximum(np.cumsum(rarity > 0) - 1, 0).astype(np.int32)

    @classmethod
    def learned(cls, kind: str, inputs: pa.Array) -> tuple["Features", Any]:
        """Learn the features from training inputs, and return them with the matrix of those inputs."""
        if kind == EMBEDDING:
            return cls(kind, np.empty(0, np.float32)), matrix_of(inputs).astype(np.float64)
        holders = np.bincount((bags := bags_of(inputs, kind)).buckets, minlength=BUCKETS)
        # What only one text has teaches nothing about others.
        rarity = np.where(holders > 1, 1 + np.log((1 + len(inputs)) / (1 + holders)), 0).astype(np.float32)
        if not rarity.any():
            raise ValueError("no two of the texts have a word in common, so nothing can be learned")
        # By column, a product jumps about in the short vector, which fits the processor's cache.
        return (made := cls(kind, rarity)), made._tf_idf(bags).tocsc()

    def matrix(self, texts: pa.Array) -> Any:
        return self._tf_idf(bags_of(texts, self.kind))

    def times(self, inputs: pa.Array, weights: Array) -> Array:
        if self.kind == EMBEDDING:
            # Row by row, since the last digits of a matrix product depend on the size of the batch.
            return np.stack([vector @ weights for vector in matrix_of(inputs)])
        # In slices, since a bag takes many times the room of its text.
        slices = (self.matrix(inputs[start : start + 64]) for start in range(0, len(inputs), 64))
        return np.concatenate([matrix.astype(weights.dtype) @ weights for matrix in slices])

    def _tf_idf(self, bags: Bags) -> Any:
        from scipy import sparse

        rows, values = bags.rows(), (1 + np.log(bags.counts)) * self.rarity[bags.buckets]
        values /= np.maximum(np.sqrt(np.bincount(rows, values * values)), 1e-9)[rows]
        shape = len(bags.ends) - 1, len(self.used)
        matrix = sparse.csr_array((values, self._columns[bags.buckets], bags.ends.copy()), shape)
        matrix.eliminate_zeros()
        return matrix


@dataclass
class Linear:
    features: Features
    # A column for each class, or else one.
    weights: Array
    bias: Array
    labels: str = YES_OR_NO
    classes: tuple[str, ...] = ()

    def margins(self, inputs: pa.Array) -> Array:
        if (self.features.kind == EMBEDDING) != pa.types.is_nested(inputs.type):
            learned = "embeddings" if self.features.kind == EMBEDDING else "texts"
            raise ValueError(f"this model was learned from {learned}, and takes those")
        return (
            self.features.times(inputs, self.weights.astype(np.float32, copy=False)).astype(np.float64)
            + self.bias
        )

    def save(self, folder: Path) -> None:
        np.savez_compressed(
            folder / "classifier.npz",
            rarity=self.features.rarity,
            features=self.features.kind,
            weights=self.weights.astype(np.float32),
            bias=self.bias,
            labels=self.labels,
            classes=np.array(self.classes, str),
        )


@once
def load_linear(folder: Path) -> Linear:
    stored = dict(np.load(folder / "classifier.npz"))
    features, weights = Features(str(stored["features"]), stored["rarity"]), stored["weights"]
    if weights.ndim == 1:  # store format 1 has a weight for every bucket, and only true or false
        return Linear(features, weights[features.used, None], stored["bias"])
    return Linear(features, weights, stored["bias"], str(stored["labels"]), tuple(stored["classes"].tolist()))


def logistic_regression(matrix: Any, labels: Array, penalty: float = 0.1) -> Array:
    """Return the bias and then the weights of a logistic regression.

    Both labels weigh the same, however many rows each has.
    """
    from scipy import optimize, special

    signs, balance = np.where(labels, 1, -1), 0.5 / np.where(labels, labels.mean(), 1 - labels.mean())

    def loss_and_slope(guess: Array) -> tuple[float, Array]:
        margins = signs * (matrix @ guess[1:] + guess[0])
        errors = -signs * balance * special.expit(-margins)
        loss = (balance * np.logaddexp(0, -margins)).sum() + penalty / 2 * np.square(guess[1:]).sum()
        return loss, np.r_[errors.sum(), errors @ matrix + penalty * guess[1:]]

    def curvature_along(guess: Array, step: Array) -> Array:
        chances = special.expit(matrix @ guess[1:] + guess[0])
        bends = balance * chances * (1 - chances) * (matrix @ step[1:] + step[0])
        return np.r_[bends.sum(), bends @ matrix + penalty * step[1:]]

    # With this many weights, L-BFGS spends most of its time on its own bookkeeping.
    start, options = np.zeros(matrix.shape[1] + 1), {"maxiter": 30, "gtol": 1e-4 * len(labels)}
    return optimize.minimize(
        loss_and_slope, start, (), "trust-ncg", True, hessp=curvature_along, options=options
    ).x


def ridge_regression(matrix: Any, labels: Array, penalty: float = 1.0) -> Array:
    """Return the bias, which has no penalty, and then the weights of a ridge regression."""
    from scipy.sparse import linalg

    centre = np.asarray(matrix.mean(axis=0)).ravel()
    centred = linalg.LinearOperator(
        matrix.shape,
        lambda weights: matrix @ weights - centre @ weights,
        lambda rows: rows @ matrix - rows.sum() * centre,
    )
    weights = linalg.lsqr(centred, labels - labels.mean(), penalty**0.5, iter_lim=200)[0]
    return np.r_[labels.mean() - centre @ weights, weights]
