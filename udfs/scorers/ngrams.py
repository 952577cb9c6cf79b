"""A word n-gram language model, with interpolated Kneser-Ney smoothing (Chen and Goodman, 1998)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from etl import Artifact, Batch, trainer, udf

from ..arguments import check_columns
from ..arrays import Array, longest, offsets_and_bytes
from ..characters import lower_case, script_classes
from ..kernels import kernel
from ..loading import once
from ..lookup import look_up, slots_for
from ..words import MULTIPLIER, fold_words, word_buffer

_DISCOUNT = 0.75
_LINE_END = np.uint64(0x2545F4914F6CDD1D)


@trainer
def fit_ngrams(rows: pa.Table, folder: Artifact, order: int = 3) -> dict[str, int]:
    """A Kneser-Ney model of runs of up to `order` words, from the column `text` of a trusted source.

    Words are as in `term_share`, and the end of a line is one too.
    """
    check_columns(rows, "text")
    if not 1 <= order <= 6:
        raise ValueError("`order` is from 1 to 6")
    stream, places, _ = _word_stream(rows["text"].drop_null().cast(pa.large_string()).combine_chunks(), order)
    if not len(places):
        raise ValueError("the texts have no words to learn from; check the query")
    tables, keys = {}, list(_keys_by_size(stream, order))
    for size in range(order, 0, -1):
        ngrams, firsts, counts = np.unique(keys[size][places], return_index=True, return_counts=True)
        # The next size counts each of these once: in how many settings a run occurs, not how often.
        places = places[firsts]
        contexts, owners, kinds = np.unique(
            keys[size - 1][places - 1], return_inverse=True, return_counts=True
        )
        totals = np.bincount(owners, counts)
        tables[f"ngrams{size}"], tables[f"own{size}"] = ngrams, (counts - _DISCOUNT) / totals[owners]
        tables[f"contexts{size}"], tables[f"spare{size}"] = contexts, _DISCOUNT * kinds / totals
    np.savez(folder / "ngrams.npz", **tables)  # type: ignore[arg-type]
    return {"vocabulary": len(tables["ngrams1"]), "ngrams": len(tables[f"ngrams{order}"])}


@udf
def ngram_perplexity(text: Batch[str], model: Artifact) -> Batch[float | None]:
    """Per word, under a model from `fit_ngrams`, or null without words. Low means like its training texts."""
    levels = _load(model)
    stream, places, counts = _word_stream(text, len(levels))
    # All unknown words share one place in the vocabulary.
    chances = np.full(len(places), 1 / (len(levels[0][0][0]) + 1))
    keys = _keys_by_size(stream, len(levels))
    shorter = next(keys)
    for (ngrams, contexts), longer in zip(levels, keys, strict=True):
        _interpolate(ngrams, contexts, longer[places], shorter[places - 1], chances)
        shorter = longer
    surprise = np.bincount(np.repeat(np.arange(len(text)), counts), -np.log(chances), len(text))
    return pa.array(np.exp(surprise / np.maximum(counts, 1)), mask=counts == 0)


def _word_stream(texts: pa.Array, order: int) -> tuple[Array, Array, Array]:
    """All words, with `order` line ends before each text; the places of the rest; each text's count."""
    offsets, data = offsets_and_bytes(texts)
    room = offsets[-1] - offsets[0] + (order + 1) * len(texts)
    stream, places, counts = (
        np.empty(room, np.uint64),
        np.empty(room, np.int64),
        np.zeros(len(texts), np.int64),
    )
    tables = script_classes(), lower_case()
    end = _list_words(offsets, data, tables, order, word_buffer(longest(offsets)), stream, places, counts)
    return stream[:end], places[: counts.sum()], counts


def _keys_by_size(stream: Array, order: int) -> Iterator[Array]:
    """For each size from 0, a key of the run that ends at each place."""
    keys = np.zeros(len(stream), np.uint64)
    for _ in range(order + 1):
        yield keys
        keys = np.roll(keys, 1) * MULTIPLIER + stream


@once
def _load(folder: Artifact) -> list[tuple[Any, Any]]:
    with np.load(folder / "ngrams.npz") as saved:

        def table(keys: str, values: str) -> tuple[Array, Array, Array]:
            return saved[keys], slots_for(saved[keys]), saved[values]

        sizes = range(1, len(saved.files) // 4 + 1)
        return [(table(f"ngrams{n}", f"own{n}"), table(f"contexts{n}", f"spare{n}")) for n in sizes]


@kernel
def _list_words(
    offsets: Array,
    data: Array,
    tables: Any,
    order: int,
    hashes: Array,
    stream: Array,
    places: Array,
    counts: Array,
) -> int:
    end = listed = 0
    for row in range(len(counts)):
        for _ in range(order):
            stream[end] = _LINE_END
            end += 1
        start = offsets[row]
        for at in range(start, offsets[row + 1] + 1):
            if at == offsets[row + 1] or data[np.uint64(at)] == 10:
                words = fold_words(data[start:at], tables[0], tables[1], hashes)
                hashes[words], start = _LINE_END, at + 1
                for index in range(words + (words > 0)):
                    stream[end], places[listed] = hashes[index], end
                    end, listed = end + 1, listed + 1
                    counts[row] += 1
    return end


@kernel
def _interpolate(ngrams: Any, contexts: Any, ngram_keys: Array, context_keys: Array, chances: Array) -> None:
    for at in range(len(chances)):
        context = look_up(contexts[0], contexts[1], context_keys[at])
        if context >= 0:
            ngram = look_up(ngrams[0], ngrams[1], ngram_keys[at])
            chances[at] = chances[at] * contexts[2][context] + (ngrams[2][ngram] if ngram >= 0 else 0.0)
