"""Language identification with CLD2, offline."""

from itertools import pairwise
from typing import TypedDict

import numpy as np
import pycld2

from etl import Batch, udf

from .arrays import offsets_and_bytes, struct_array, text_array

# A text is judged by slices from all through it, since its start is often a menu or a licence.
# A glance settles most texts, and the others get a longer look. Each is (slices, bytes in a slice).
_GLANCE, _LONGER_LOOK = (3, 128), (5, 400)
_SURE_PERCENT = 95
_SHORT_BYTES = 256
# Languages without a close neighbour that a glance could take for them.
_DISTINCT = {"en", "de", "fr", "it", "ja", "ko", "el", "th"}
_ISO_CODES = {"un": "und", "xx": "und", "iw": "he", "jw": "jv"}


class Language(TypedDict):
    language: str
    language_score: float


@udf
def detect_language(text: Batch[str]) -> Batch[Language]:
    """The `language`, as an ISO 639 code or `und`, and `language_score`, the share of the text that is in it.

    CLD2 judges up to 2 kB, sliced from all through the text.

    Example: detect_language('Der Hund schläft im Garten hinter dem Haus.').language => 'de'
    """
    offsets, data = offsets_and_bytes(text)
    view = data.data
    codes, percents = zip(
        *(_detect(view[start:end]) for start, end in pairwise(offsets.tolist())), strict=True
    )
    return struct_array({"language": text_array(list(codes)), "language_score": np.array(percents) / 100})


def _detect(text: memoryview) -> tuple[str, int]:
    code, percent = _guess(_excerpt(text, *_GLANCE), best_effort=False)
    if code not in _DISTINCT or percent < _SURE_PERCENT:
        longer = _excerpt(text, *_LONGER_LOOK)
        code, percent = _guess(longer, best_effort=False)
        # Made to guess, CLD2 calls the languages that it does not know English.
        if code == "un" and (
            (forced := _guess(longer, best_effort=True))[0] != "en" or len(text) < _SHORT_BYTES
        ):
            code, percent = forced
    code = code.partition("-")[0]
    return _ISO_CODES.get(code, code), percent


def _excerpt(text: memoryview, slices: int, size: int) -> str:
    if len(text) <= slices * size:
        return str(text, "utf-8")
    step = len(text) // slices
    starts = range((step - size) // 2, slices * step, step)
    return b" ".join([text[start : start + size] for start in starts]).decode(errors="ignore")


def _guess(text: str, best_effort: bool) -> tuple[str, int]:
    try:
        _, _, guesses = pycld2.detect(text, isPlainText=True, bestEffort=best_effort)
    except pycld2.error:  # it refuses control characters
        printable = "".join(character if character.isprintable() else " " for character in text)
        _, _, guesses = pycld2.detect(printable, isPlainText=True, bestEffort=best_effort)
    return guesses[0][1:3]
