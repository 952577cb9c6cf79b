"""Fit a word n-gram language model, and measure perplexity under it."""

from typing import Any

import numpy as np
import pyarrow as pa

from etl import Artifact, Batch, trainer, udf

from ..arguments import check_columns
from ..arrays import Array, longest, offsets_and_bytes
from ..characters import lower_case, script_classes
from ..kernels import kernel
from ..loaded_models import once
from ..words import fold_words, word_buffer
from .kneser_ney import Levels, chances_at, estimate, levels_of

LINE_END = np.uint64(0x2545F4914F6CDD1D)


@trainer
def fit_ngrams(rows: pa.Table, folder: Artifact, order: int = 3) -> dict[str, int]:
    """Fit a Kneser-Ney model of runs of up to `order` words, from the column `text` of a trusted source.

    Words are as in `term_share`, and the end of a line is one too.
    """
    check_columns(rows, "text")
    if not 1 <= order <= 6:
        raise ValueError("`order` is from 1 to 6")
    stream, places, _ = word_stream(rows["text"].drop_null().cast(pa.large_string()).combine_chunks(), order)
    if not len(places):
        raise ValueError("the texts have no words to learn from; check the query")
    tables = estimate(stream, places, order)
    np.savez(folder / "ngrams.npz", **tables)  # type: ignore[arg-type]
    return {"vocabulary": len(tables["ngrams1"]), "ngrams": len(tables[f"ngrams{order}"])}


@udf
def ngram_perplexity(text: Batch[str], model: Artifact) -> Batch[float | None]:
    """Return a text's perplexity per word under a model from `fit_ngrams`, or null if it has no words.

    A low one means that it is like the training texts.
    """
    levels = _load(model)
    stream, places, counts = word_stream(text, len(levels))
    # All unknown words share one place in the vocabulary.
    chances = chances_at(stream, places, levels, len(levels[0][0][0]) + 1)
    surprise = np.bincount(np.repeat(np.arange(len(text)), counts), -np.log(chances), len(text))
    return pa.array(np.exp(surprise / np.maximum(counts, 1)), mask=counts == 0)


def word_stream(texts: pa.Array, order: int) -> tuple[Array, Array, Array]:
    """Return the hashes of all words as one stream, with `order` line ends as padding before each text.

    Also return the positions of all that is not padding, and each text's count of those.
    """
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


@once
def _load(folder: Artifact) -> Levels:
    with np.load(folder / "ngrams.npz") as saved:
        return levels_of(saved)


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
            stream[end] = LINE_END
            end += 1
        start = offsets[row]
        for at in range(start, offsets[row + 1] + 1):
            if at == offsets[row + 1] or data[np.uint64(at)] == 10:
                words = fold_words(data[start:at], tables[0], tables[1], hashes)
                hashes[words], start = LINE_END, at + 1
                for index in range(words + (words > 0)):
                    stream[end], places[listed] = hashes[index], end
                    end, listed = end + 1, listed + 1
                    counts[row] += 1
    return end
