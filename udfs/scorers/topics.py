"""Find topics without labels, by clustering texts and naming each cluster by its words."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import regex
import stopwordsiso

from etl import Artifact, trainer

from ..arguments import check_columns
from ..arrays import Array
from .linear import CLASS, EMBEDDING, Features, Linear

_WORD = regex.compile(r"[\p{Han}\p{Katakana}]{2}|[\p{L}\p{M}]{3,}")
_ROUNDS, _TRIES, _MOST_TOPICS, _NAMING_WORDS = 20, 3, 200, 3
# Their stop words name no topic.
_NAMING_LANGUAGES = ["de", "en", "es", "fr", "pt", "ru", "zh"]
# Words in more of the texts than this, or in fewer, tell no topic.
_COMMONEST_SHARE, _FEWEST_HOLDERS = 0.3, 3
# Similarities lie close together. This spreads the scores of `predict_class`.
_SHARPNESS = 20


@trainer
def fit_topics(rows: pa.Table, folder: Artifact, count: int = 10, seed: int = 1) -> dict[str, Any]:
    """Find topics for `predict_class`, by k-means on the words of `text` or on a column `embedding`.

    A topic is named by three words that set it apart, like `recipe butter oven`.
    """
    check_columns(rows, "text")
    column = EMBEDDING if EMBEDDING in rows.column_names else "text"
    rows = rows.drop_null().sort_by("text")
    if not 2 <= count <= min(len(rows), _MOST_TOPICS):
        raise ValueError(
            f"{len(rows):,} texts allow from 2 to {min(len(rows), _MOST_TOPICS)} topics, not {count}"
        )
    inputs = rows[column].combine_chunks()
    features, matrix = Features.learned(EMBEDDING if column == EMBEDDING else "words", inputs)
    if column != EMBEDDING:
        features, matrix = _telling(features, inputs, len(rows))
    random = np.random.default_rng(seed % 2**32)
    tries = (_centres(matrix, count, random) for _ in range(_TRIES))
    centres = max(tries, key=lambda centres: (matrix @ centres).max(1).sum())
    names = _names(rows["text"].to_pylist(), (matrix @ centres).argmax(1), count)
    Linear(features, centres * _SHARPNESS, np.zeros(count), CLASS, names).save(folder)
    return {"topics": ", ".join(names)}


def _telling(features: Features, texts: pa.Array, total: int) -> tuple[Features, Any]:
    holders = np.rint((1 + total) / np.exp(features.rarity - 1) - 1)
    rarity = features.rarity * ((holders >= _FEWEST_HOLDERS) & (holders <= _COMMONEST_SHARE * total))
    narrowed = Features(features.kind, rarity) if rarity.any() else features
    return narrowed, narrowed.matrix(texts)


def _centres(matrix: Any, count: int, random: np.random.Generator) -> Array:
    """Return the centroids of k-means, as columns of length 1.

    They start from random groups, since single texts share too few words.
    """
    from scipy import sparse

    rows = np.arange(matrix.shape[0])
    nearest = random.permutation(rows) % count
    for _ in range(_ROUNDS):
        sums = sparse.csr_array((np.ones(len(rows)), (nearest, rows)), (count, len(rows))) @ matrix
        sums = sums.toarray().T if sparse.issparse(sums) else sums.T
        lengths = np.linalg.norm(sums, axis=0)
        centres = sums / np.maximum(lengths, 1e-12)
        products = matrix @ sums
        # A text's own share of its centre would hold it there.
        own, length = products[rows, nearest], lengths[nearest]
        similarities = products / np.maximum(lengths, 1e-12)
        similarities[rows, nearest] = (own - 1) / np.sqrt(np.maximum(length**2 - 2 * own + 1, 1e-6))
        if ((moved := similarities.argmax(1)) == nearest).all():
            break
        nearest = moved
        for empty in np.setdiff1d(np.arange(count), nearest):
            nearest[random.choice(np.flatnonzero(nearest == np.bincount(nearest).argmax()))] = empty
    return centres


def _names(texts: list[str], topics: Array, count: int) -> tuple[str, ...]:
    holders = [Counter[str]() for _ in range(count)]
    for text, topic in zip(texts, topics, strict=True):
        holders[topic].update(set(_WORD.findall(text.lower())))
    for own in holders:
        for word in stopwordsiso.stopwords(_NAMING_LANGUAGES) & own.keys():
            del own[word]
    everywhere, names = sum(holders, Counter[str]()), list[str]()
    for topic, own in enumerate(holders):
        size = (topics == topic).sum()
        # The F1 of the word as a test for the topic.
        best = sorted(own, key=lambda word: (-own[word] / (everywhere[word] + size), word))
        name = " ".join(
            [word for word in best if everywhere[word] <= max(len(texts) / 2, size)][:_NAMING_WORDS]
        )
        names.append(name if name and name not in names else f"{name} {topic + 1}".strip())
    return tuple(names)
