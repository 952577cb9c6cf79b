"""Compute the quality and repetition signals of Gopher (Rae et al., 2021).

docs/reference/library.md defines each.
"""

from typing import TypedDict

import numpy as np

from etl import Batch, udf

from ..arrays import Array, share, struct_array
from ..characters import python_classes, script_classes
from .text_counts import STOP_WORDS, count_text


class GopherSignals(TypedDict):
    word_count: int
    mean_word_length: float
    symbol_word_share: float
    alphabetic_word_share: float
    stop_word_count: int
    bullet_line_share: float
    ellipsis_line_share: float
    repeated_line_share: float
    repeated_line_char_share: float
    repeated_paragraph_share: float
    repeated_paragraph_char_share: float
    top_2gram_char_share: float
    top_3gram_char_share: float
    top_4gram_char_share: float
    repeated_5gram_char_share: float
    repeated_6gram_char_share: float
    repeated_7gram_char_share: float
    repeated_8gram_char_share: float
    repeated_9gram_char_share: float
    repeated_10gram_char_share: float


class DolmaGopherSignals(TypedDict):
    word_count: int
    median_word_length: float
    symbol_word_share: float
    alphabetic_word_share: float
    stop_word_count: int
    bullet_line_share: float
    ellipsis_line_share: float
    repeated_line_share: float
    repeated_line_char_share: float
    top_2gram_char_share: float
    top_3gram_char_share: float
    top_4gram_char_share: float
    repeated_5gram_char_share: float
    repeated_6gram_char_share: float
    repeated_7gram_char_share: float
    repeated_8gram_char_share: float
    repeated_9gram_char_share: float
    repeated_10gram_char_share: float


@udf
def gopher_signals(text: Batch[str]) -> Batch[GopherSignals]:
    """Measure Gopher's quality and repetition [signals](library.md#signals), for text in any script.

    Only the later copies of a line or a phrase count as repeats.

    Example: gopher_signals('The cat sat on the mat').stop_word_count => 2
    """
    stop_words = [form(word) for word in STOP_WORDS for form in (str.lower, str.title, str.upper)]
    counts = count_text(text, script_classes(), stop_words, raw_lines=False)
    chars = counts["word_chars"]
    signals = {
        "word_count": counts["words"],
        "mean_word_length": share(chars, counts["words"]),
        **_shared_signals(counts),
        "repeated_line_share": share(counts["later_lines"], counts["lines"]),
        "repeated_line_char_share": share(counts["later_line_chars"], counts["line_chars"]),
        "repeated_paragraph_share": share(counts["later_paragraphs"], counts["paragraphs"]),
        "repeated_paragraph_char_share": share(counts["later_paragraph_chars"], counts["line_chars"]),
    }
    for size in range(2, 5):
        repeated = counts["top_chars"][:, size] * (counts["top_copies"][:, size] > 1)
        # Copies can overlap, as in "ha ha ha".
        signals[f"top_{size}gram_char_share"] = np.minimum(share(repeated, chars), 1)
    for size in range(5, 11):
        signals[f"repeated_{size}gram_char_share"] = share(counts["covered_chars"][:, size], chars)
    return struct_array(signals)


@udf
def dolma_gopher_signals(text: Batch[str]) -> Batch[DolmaGopherSignals]:
    """Measure Gopher's [signals](library.md#signals) as dolma's `gopher_v2` tagger defines them.

    Example: dolma_gopher_signals('a bb cccc').median_word_length => 2
    """
    counts = count_text(text, python_classes(), STOP_WORDS, raw_lines=True)
    chars = counts["word_chars"]
    signals = {
        "word_count": counts["words"],
        "median_word_length": counts["double_median_length"] / 2,
        **_shared_signals(counts),
        "repeated_line_share": share(counts["equal_lines"], counts["lines"]),
        "repeated_line_char_share": share(counts["equal_line_chars"], chars),
    }
    for size in range(2, 5):
        signals[f"top_{size}gram_char_share"] = share(counts["top_chars"][:, size], chars)
    for size in range(5, 11):
        repeated, total = counts["repeated_chars"][:, size], counts["ngram_chars"][:, size]
        signals[f"repeated_{size}gram_char_share"] = share(repeated, total)
    return struct_array(signals)


def _shared_signals(counts: Array) -> dict[str, Array]:
    return {
        "symbol_word_share": share(counts["symbol_words"], counts["words"]),
        "alphabetic_word_share": share(counts["letter_words"], counts["words"]),
        "stop_word_count": counts["stop_words"],
        "bullet_line_share": share(counts["bullet_lines"], counts["lines"]),
        "ellipsis_line_share": share(counts["ellipsis_lines"], counts["lines"]),
    }
