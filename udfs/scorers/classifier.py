"""Learn a yes or no, a grade or a class from labelled texts, and predict it for others."""

import hashlib
import math
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from etl import Artifact, Batch, trainer, udf

from ..arguments import check_columns
from ..arrays import Array, number_array
from . import agreement
from .fasttext_models import Prediction
from .linear import (
    CLASS,
    EMBEDDING,
    NUMBER,
    YES_OR_NO,
    Features,
    Linear,
    load_linear,
    logistic_regression,
    ridge_regression,
)

_FEWEST_EXAMPLES = 5
_MOST_CLASSES = 100


@trainer
def fit_classifier(
    rows: pa.Table, folder: Artifact, features: str = "both", held_out: float = 0.2, seed: int = 1
) -> dict[str, Any]:
    """Fit a [linear model](../guides/scoring.md#train-your-own-classifier) from columns `text` and `label`.

    A label is true or false, a number such as a grade, or a class as text. It learns from `embedding`,
    or else from `features`: `words` (1 or 2 in a row), `characters` (1 to 4) or `both`. Words alone
    are several times faster. It reports its `agreement` with the share `held_out` of the texts, which it
    never trains on.
    """
    if not 0 < held_out < 1:
        raise ValueError("`held_out` is a share, above 0 and below 1")
    check_columns(rows, "text", "label")
    column = EMBEDDING if EMBEDDING in rows.column_names else "text"
    rows = rows.select(list(dict.fromkeys(["text", "label", column]))).drop_null()
    kind, labels = _labels(rows["label"].to_pylist())
    training, testing = _split(rows["text"].to_pylist(), labels, held_out, seed)
    _check_enough(kind, labels, training, testing, held_out)
    inputs = rows[column].combine_chunks()
    made, matrix = Features.learned(EMBEDDING if column == EMBEDDING else features, inputs.take(training))
    known, classes = labels[training], np.unique(labels[training] if kind == CLASS else np.empty(0, str))
    if kind == NUMBER:
        columns = [ridge_regression(matrix, known)]
    else:
        columns = [logistic_regression(matrix, one) for one in ([known == one for one in classes] or [known])]
    solved = np.stack(columns, 1)
    model = Linear(made, solved[1:], solved[0], kind, tuple(classes.tolist()))
    margins, truth = model.margins(inputs.take(testing)), labels[testing]
    if kind == NUMBER:
        # A regression draws toward the mean. Spread out again, its scores are on the scale of the labels.
        middle, factor = margins.mean(), known.std() / max(margins.std(), 1e-9)
        model.weights, model.bias = model.weights * factor, (model.bias - middle) * factor + known.mean()
        measures = agreement.of_numbers((margins[:, 0] - middle) * factor + known.mean(), truth)
    elif kind == CLASS:
        measures = agreement.of_classes(classes[margins.argmax(1)], truth)
    else:
        measures = agreement.of_yes_or_no(_chances(margins[:, 0]), truth)
    model.save(folder)
    return {"held_out_rows": len(testing), **{name: round(float(one), 4) for name, one in measures.items()}}


@udf
def classify(text: Batch[str], classifier: Artifact) -> Batch[float]:
    """Score a text by a model from `fit_classifier`.

    The score is the chance of the label true, from 0 to 1, or else the grade. Keep documents by a threshold,
    or with `pareto_keep`.
    """
    return _scores(text, classifier)


@udf
def classify_embedding(embedding: Batch[list[np.float32]], classifier: Artifact) -> Batch[float]:
    """Score an embedding as `classify` scores a text, by a model that was learned from embeddings."""
    return _scores(embedding, classifier)


@udf
def predict_class(text: Batch[str], classifier: Artifact) -> Batch[Prediction]:
    """Predict a text's `label` and `score`, by a model of classes from `fit_classifier` or `fit_topics`."""
    return _predictions(text, classifier)


@udf
def predict_embedding_class(embedding: Batch[list[np.float32]], classifier: Artifact) -> Batch[Prediction]:
    """Predict a class as `predict_class` does, by a model that was learned from embeddings."""
    return _predictions(embedding, classifier)


def _scores(inputs: pa.Array, folder: Artifact) -> pa.Array:
    if (model := load_linear(folder)).labels == CLASS:
        raise ValueError("this model's labels are classes; use `predict_class`, or make them numbers")
    margins = model.margins(inputs)[:, 0]
    return number_array(np.ascontiguousarray(margins if model.labels == NUMBER else _chances(margins)))


def _predictions(inputs: pa.Array, folder: Artifact) -> pa.Array:
    if (model := load_linear(folder)).labels != CLASS:
        raise ValueError(f"this model's labels are {model.labels}; use `classify`, or cast them to text")
    margins = model.margins(inputs)
    scores = 1 / np.exp(margins - margins.max(1, keepdims=True)).sum(1)
    best = zip(margins.argmax(1).tolist(), scores.tolist(), strict=True)
    return pa.array([{"label": model.classes[at], "score": score} for at, score in best])


def _chances(margins: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(margins / 2)


def _labels(values: list[Any]) -> tuple[str, Array]:
    if values and all(isinstance(one, str) for one in values):
        return CLASS, np.array(values)
    if wrong := [
        one for one in values if not isinstance(one, int | float | Decimal) or not math.isfinite(one)
    ]:
        raise ValueError(f"a label is {wrong[0]!r}; make it true or false, a number, or a class as text")
    # Grades that are all 0 are still grades.
    is_yes_or_no = set(values) == {0, 1} or all(isinstance(one, bool) for one in values)
    return (YES_OR_NO, np.array(values, bool)) if is_yes_or_no else (NUMBER, np.array(values, float))


def _split(texts: list[str], labels: Array, held_out: float, seed: int) -> list[Array]:
    """Split the rows into training and held-out ones by a hash of the text.

    So copies fall on one side, and the order of the rows decides nothing.
    """
    sides: list[list[int]] = [[], []]
    for at in sorted(range(len(texts)), key=lambda at: (texts[at], labels[at])):
        draw = int.from_bytes(hashlib.sha256(f"{seed}:{texts[at]}".encode()).digest()[:4]) / 2**32
        sides[draw < held_out].append(at)
    return [np.array(side, np.int64) for side in sides]


def _check_enough(kind: str, labels: Array, training: Array, testing: Array, held_out: float) -> None:
    needed = round(2 * _FEWEST_EXAMPLES / min(held_out, 1 - held_out))
    fix = "to train on some and test on others; check what chooses or labels them"
    if kind == YES_OR_NO:
        for label in (True, False):
            if min((labels[side] == label).sum() for side in (training, testing)) < _FEWEST_EXAMPLES:
                count, name = (labels == label).sum(), str(label).lower()
                raise ValueError(f"{count} examples have the label {name}, and it takes about {needed} {fix}")
    elif min(len(training), len(testing)) < 2 * _FEWEST_EXAMPLES:
        raise ValueError(f"{len(labels)} examples have a label, and it takes about {2 * needed} {fix}")
    elif (count := len(np.unique(labels[training]))) < 2:
        raise ValueError(f"every example has the label {labels[training][0]}, so there is nothing to learn")
    elif kind == CLASS and count > _MOST_CLASSES:
        raise ValueError(
            f"the labels name {count:,} classes, and {_MOST_CLASSES} is the most; merge the rare ones"
        )
