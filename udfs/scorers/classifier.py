"""A linear classifier of texts, for quality, toxicity or any other yes or no."""

import hashlib
from typing import Any

import numpy as np
import pyarrow as pa

from etl import Artifact, Batch, trainer, udf

from ..arguments import check_columns
from ..arrays import Array, number_array, text_array
from ..loading import once
from .features import BUCKETS, Bags, bags_of

_FEWEST_EXAMPLES = 5


@trainer
def fit_classifier(
    rows: pa.Table, folder: Artifact, features: str = "both", held_out: float = 0.2, seed: int = 1
) -> dict[str, float]:
    """Logistic regression, from the columns `text` and `label`, which is true or false.

    It reports `precision`, `recall` and `f1` for the label true at a score of 0.5, and `auc`, on the share
    `held_out` of the texts, which it never trains on. The two labels weigh the same, however many rows
    each has. `features` is `words` (1 or 2 in a row), `characters` (1 to 4) or `both`. Words alone are
    several times faster.
    """
    if not 0 < held_out < 1:
        raise ValueError("`held_out` is a share, above 0 and below 1")
    training, testing = _split(_examples(rows), held_out, seed)
    bags, labels = bags_of(text_array([text for text, _ in training]), features), _labels(training)
    holders = np.bincount(bags.buckets, minlength=BUCKETS)
    # What only one text has teaches nothing about others.
    rarity = np.where(holders > 1, 1 + np.log((1 + len(labels)) / (1 + holders)), 0).astype(np.float32)
    weights, bias = _regression(bags, rarity, labels)
    np.savez_compressed(
        folder / "classifier.npz", rarity=rarity, weights=weights, bias=bias, features=features
    )
    scores = _scores(text_array([text for text, _ in testing]), dict(np.load(folder / "classifier.npz")))
    return {"held_out_rows": len(testing), **_measures(scores, _labels(testing))}


@udf
def classify(text: Batch[str], classifier: Artifact) -> Batch[float]:
    """From 0 to 1, how likely the label true is, by a model from `fit_classifier`.

    Keep documents by a threshold, or with `pareto_keep`.
    """
    return number_array(_scores(text, _load(classifier)))


def _examples(rows: pa.Table) -> list[tuple[str, bool]]:
    check_columns(rows, "text", "label")
    pairs = zip(rows["text"].to_pylist(), rows["label"].to_pylist(), strict=True)
    examples = [(text, label) for text, label in pairs if text is not None and label is not None]
    if wrong := [label for _, label in examples if label not in (0, 1)]:
        raise ValueError(f"a label is {wrong[0]!r}; make it true or false, as in `class = 'good' as label`")
    return [(text, bool(label)) for text, label in examples]


def _split(examples: list[tuple[str, bool]], held_out: float, seed: int) -> list[list[tuple[str, bool]]]:
    """By a hash of the text, so that copies fall on one side and the order of the rows decides nothing."""
    sides: list[list[tuple[str, bool]]] = [[], []]
    for text, label in sorted(examples):
        draw = int.from_bytes(hashlib.sha256(f"{seed}:{text}".encode()).digest()[:4]) / 2**32
        sides[draw < held_out].append((text, label))
    for label in (True, False):
        if min(sum(one == label for _, one in side) for side in sides) < _FEWEST_EXAMPLES:
            count = sum(one == label for _, one in examples)
            needed = round(2 * _FEWEST_EXAMPLES / min(held_out, 1 - held_out))
            raise ValueError(
                f"{count} examples have the label {str(label).lower()}, and it takes about {needed} to train "
                "on some and test on others; check what chooses them, such as the var `trusted`"
            )
    return sides


def _labels(examples: list[tuple[str, bool]]) -> Array:
    return np.array([label for _, label in examples])


def _unit_values(bags: Bags, rarity: Array) -> Array:
    """TF-IDF."""
    rows, values = bags.rows(), (1 + np.log(bags.counts)) * rarity[bags.buckets]
    return values / np.maximum(np.sqrt(np.bincount(rows, values * values)), 1e-9)[rows]


def _regression(bags: Bags, rarity: Array, labels: Array, penalty: float = 0.1) -> tuple[Array, float]:
    from scipy import optimize, sparse, special

    used = np.flatnonzero(rarity)
    matrix = sparse.csr_array((_unit_values(bags, rarity), bags.buckets, bags.ends), (len(labels), BUCKETS))
    # By column, a product jumps about in the short vector, which fits the processor's cache.
    matrix = matrix.tocsc()[:, used]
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
    start, options = np.zeros(len(used) + 1), {"maxiter": 30, "gtol": 1e-4 * len(labels)}
    best = optimize.minimize(
        loss_and_slope, start, (), "trust-ncg", True, hessp=curvature_along, options=options
    )
    weights = np.zeros(BUCKETS, np.float32)
    weights[used] = best.x[1:]
    return weights, best.x[0]


def _scores(texts: pa.Array, model: dict[str, Any]) -> Array:
    sums = []
    # In slices, since a bag takes many times the room of its text.
    for start in range(0, len(texts), 64):
        bags = bags_of(texts[start : start + 64], str(model["features"]))
        terms = _unit_values(bags, model["rarity"]) * model["weights"][bags.buckets]
        sums.append(np.bincount(bags.rows(), terms, len(bags.ends) - 1))
    return 0.5 + 0.5 * np.tanh((np.concatenate(sums) + model["bias"]) / 2)


def _measures(scores: Array, labels: Array) -> dict[str, float]:
    chosen, others = scores >= 0.5, np.sort(scores[~labels])
    right = (chosen & labels).sum()
    # How many of the others each true example beats, with a tie as half.
    beaten = sum(np.searchsorted(others, scores[labels], side).sum() for side in ("left", "right")) / 2
    measures = {
        "precision": right / max(chosen.sum(), 1),
        "recall": right / labels.sum(),
        "f1": 2 * right / (chosen.sum() + labels.sum()),
        "auc": beaten / (labels.sum() * len(others)),
    }
    return {name: round(float(value), 4) for name, value in measures.items()}


@once
def _load(folder: Artifact) -> dict[str, Any]:
    return dict(np.load(folder / "classifier.npz"))
