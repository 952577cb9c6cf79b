"""Identify a text's language with CLD2, offline."""

from itertools import pairwise
from typing import TypedDict

import numpy as np
import pycld2

from etl import Batch, udf

from .arrays import offsets_and_bytes, struct_array, text_array

# A text is judged by slices from all through it, since its start is often a menu or a licence.
# A glance settles most texts, and the others get a longer look. Each is (slices, bytes in a slice).
_GLANCE, _LONGER_LOOK = (3, 128), (5, 400)
_SURE_PERCENT, _ENGLISH_PERCENT, _KNOWN_PERCENT, _USUAL_SCORE = 95, 70, 50, 500
_ENGLISH = {
    "the",
    "of",
    "and",
    "is",
    "that",
    "with",
    "for",
    "this",
    "are",
    "was",
    "you",
    "from",
    "have",
    "which",
}
_SHORT_BYTES = 256
# Languages without a close neighbour that a glance could take for them.
_DISTINCT = {"en", "de", "fr", "it", "ja", "ko", "el", "th"}
_ISO_CODES = {"un": "und", "xx": "und", "iw": "he", "jw": "jv"}


class Language(TypedDict):
    language: str
    language_score: float


@udf
def detect_language(text: Batch[str]) -> Batch[Language]:
    """Detect a text's `language`, as an ISO 639 code or `und`.

    `language_score` is the share of the text that is in it. CLD2 judges up to 2 kB, sliced from all through
    the text.

    Example: detect_language('Der Hund schläft im Garten hinter dem Haus.').language => 'de'
    """
    offsets, data = offsets_and_bytes(text)
    view = data.data
    codes, percents = zip(
        *(_detect(view[start:end]) for start, end in pairwise(offsets.tolist())), strict=True
    )
    return struct_array({"language": text_array(list(codes)), "language_score": np.array(percents) / 100})


def _detect(text: memoryview) -> tuple[str, int]:
    code, percent, _, score = _guess(_excerpt(text, *_GLANCE), best_effort=False)
    if code not in _DISTINCT or percent < _SURE_PERCENT or (code == "en" and score < _USUAL_SCORE):
        longer = _excerpt(text, *_LONGER_LOOK)
        code, percent, known_percent, _ = _guess(longer, best_effort=False)
        # A language that CLD2 lacks is taken for one whose words it has here and there, most often English.
        if code == "un":
            forced, forced_percent, _, _ = _guess(longer, best_effort=True)
            if len(text) < _SHORT_BYTES * (1 if forced == "en" else 2):
                code, percent = forced, forced_percent
        elif len(text) >= _SHORT_BYTES and not _is_known(code, known_percent, longer):
            code, percent = "un", 0
    code = code.partition("-")[0]
    return _ISO_CODES.get(code, code), percent


def _is_known(code: str, known_percent: int, excerpt: str) -> bool:
    if code != "en":
        return known_percent >= _KNOWN_PERCENT
    return known_percent >= _ENGLISH_PERCENT or len(_ENGLISH.intersection(excerpt.lower().split())) >= 3


def _excerpt(text: memoryview, slices: int, size: int) -> str:
    if len(text) <= slices * size:
        return str(text, "utf-8")
    step = len(text) // slices
    starts = range((step - size) // 2, slices * step, step)
    return b" ".join([text[start : start + size] for start in starts]).decode(errors="ignore")


def _guess(text: str, best_effort: bool) -> tuple[str, int, int, float]:
    """Return the likeliest language, its percent, the percent in any known language, and how well it fits."""
    try:
        _, _, guesses = pycld2.detect(text, isPlainText=True, bestEffort=best_effort)
    except pycld2.error:  # it refuses control characters
        printable = "".join(character if character.isprintable() else " " for character in text)
        _, _, guesses = pycld2.detect(printable, isPlainText=True, bestEffort=best_effort)
    _, code, percent, score = guesses[0]
    return code, percent, sum(one[2] for one in guesses if one[1] != "un"), score
