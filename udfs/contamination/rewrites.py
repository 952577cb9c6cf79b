"""Find benchmark items that were put in other words, by their embeddings."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from etl import Artifact, Batch, trainer, udf

from ..arrays import Array
from ..networks.embedders import fetch_embedding_model, load_embedder
from .items import items_in, labels_in
from .matches import SHOWN_CHARACTERS, BenchmarkMatch, match_array

# Short sentences on one topic are too alike to tell apart.
_FEWEST_CHARACTERS = 70
_WINDOW_CHARACTERS, _MOST_CHARACTERS = 250, 1200
# A window seldom starts and ends with an item, so one that comes this near to the limit gets a closer look.
_MARGIN = 0.3
_SENTENCE = re.compile(r"\S.{0,400}?(?:[.?!](?=\s)|[。？！]|$)|\S.{0,400}", re.MULTILINE)


@trainer
def index_embeddings(rows: pa.Table, folder: Artifact, name: str, max_items: int = 10) -> dict[str, int]:
    """Embed benchmark items and their long fields, for `rewritten_items`.

    The rows are as for `index_ngrams`, and `name` is as for `fetch_embedder`.
    """
    fetch_embedding_model(name, None, folder)
    records, model = rows.to_pylist(), load_embedder(folder)
    items = items_in(records)
    labels = labels_in(items, max_items)
    pieces = [
        (text, (str(record.get("benchmark", "")), str(record["item"])))
        for record, item in zip(records, items, strict=True)
        for text in dict.fromkeys(
            one[:_MOST_CHARACTERS] for one in [item.text, *item.single] if one not in labels
        )
        if len(text) >= _FEWEST_CHARACTERS
    ]
    np.save(folder / "vectors.npy", model.embed([text for text, _ in pieces]) if pieces else np.empty(0))
    (folder / "items.json").write_text(json.dumps([item for _, item in pieces]))
    return {"embeddings": len(pieces)}


@udf(gpu=True)
def rewritten_items(text: Batch[str], index: Artifact, threshold: float) -> Batch[list[BenchmarkMatch]]:
    """List the items of an `index_embeddings` that a text has in other words.

    The entries are as for `benchmark_matches`. `share` is the cosine similarity, which is `threshold` or
    more.
    """
    if not 0 < threshold <= 1:
        raise ValueError(f"the similarity must be above 0 and up to 1, like 0.85, and not {threshold}")
    found = {row: _matches(one, index, threshold) for row, one in enumerate(text.to_pylist())}
    return match_array(len(text), found)


def _matches(text: str, index: Artifact, threshold: float) -> list[dict[str, Any]]:
    (vectors, items), model = _load(index), load_embedder(index)
    sentences = [one.span() for one in _SENTENCE.finditer(text)]

    known: dict[tuple[int, int], tuple[float, int]] = {}

    def nearest(*choices: tuple[int, int]) -> list[tuple[float, int]]:
        """Return, for each run of sentences, its similarity to the nearest item, and that item."""
        passages = {
            (first, after): passage
            for first, after in choices
            if items and (first, after) not in known and 0 <= first < after <= len(sentences)
            if _FEWEST_CHARACTERS
            <= len(passage := text[sentences[first][0] : sentences[after - 1][1]])
            <= _MOST_CHARACTERS
        }
        for bounds, vector in zip(
            passages, model.embed([*passages.values()]) if passages else [], strict=True
        ):
            similarities = vectors @ vector
            known[bounds] = float(similarities.max()), int(similarities.argmax())
        return [known.get(bounds, (0, 0)) for bounds in choices]

    found: dict[tuple[str, str], list[tuple[float, int, int]]] = {}
    done = 0
    windows = list(_windows(sentences))
    for window, (closeness, _) in zip(windows, nearest(*windows), strict=True):
        if window[1] > done and closeness >= threshold - _MARGIN:
            first, after = _best_near(window, nearest)
            ((similarity, piece),) = nearest((first, after))
            if similarity >= threshold:
                span = sentences[max(first, done) if after > done else first][0], sentences[after - 1][1]
                found.setdefault(items[piece], []).append((similarity, *span))
                done = max(done, after)
    return [
        {
            "benchmark": benchmark,
            "item": item,
            "matched_text": text[max(own)[1] : max(own)[2]][:SHOWN_CHARACTERS],
            "share": min(round(max(own)[0], 4), 1),
            "ngrams": np.empty(0, np.int64),
            "spans": np.array([(start + 1, end - start) for _, start, end in own]),
        }
        for (benchmark, item), own in found.items()
    ]


def _windows(sentences: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    cuts = [0]
    for at, (_, end) in enumerate(sentences):
        is_full = end - sentences[cuts[-1]][0] >= _WINDOW_CHARACTERS
        if at + 1 == len(sentences) or (is_full and sentences[-1][1] - end > _FEWEST_CHARACTERS):
            cuts.append(at + 1)
    return pairwise(cuts)


def _best_near(bounds: tuple[int, int], nearest: Callable[..., list[tuple[float, int]]]) -> tuple[int, int]:
    """Move either end of a window by a few sentences, for as long as that raises its similarity."""
    while True:
        first, after = bounds
        moves = [one for step in (-3, -1, 1, 3) for one in ((first + step, after), (first, after + step))]
        similarities = [similarity for similarity, _ in nearest(bounds, *moves)]
        if (best := [bounds, *moves][np.argmax(similarities)]) == bounds:
            return bounds
        bounds = best


@cache
def _load(folder: Artifact) -> tuple[Array, list[tuple[str, str]]]:
    return np.load(folder / "vectors.npy"), list(map(tuple, json.loads((folder / "items.json").read_text())))
