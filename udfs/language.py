"""Language identification with CLD2, offline."""

from typing import TypedDict

import numpy as np
import pycld2

from etl import Batch, udf

from .arrays import Array, offsets_and_bytes, struct_array, text_array

# A long text is judged by slices from all through it, since its start is often a menu or a licence.
_SLICES, _SLICE_BYTES = 4, 300
_ISO_CODES = {"un": "und", "xx": "und", "iw": "he", "jw": "jv"}


class Language(TypedDict):
    language: str
    language_score: float


@udf
def detect_language(text: Batch[str]) -> Batch[Language]:
    """An ISO 639 code, or `und`, and the share of the text that is in that language."""
    offsets, data = offsets_and_bytes(text)
    bounds = offsets.tolist()
    codes, percents = zip(
        *(_detect(_excerpt(data[start:end])) for start, end in zip(bounds, bounds[1:], strict=False)),
        strict=True,
    )
    return struct_array({"language": text_array(list(codes)), "language_score": np.array(percents) / 100})


def _excerpt(text: Array) -> str:
    if len(text) <= _SLICES * _SLICE_BYTES:
        return str(text.data, "utf-8")
    step = len(text) // _SLICES
    starts = range((step - _SLICE_BYTES) // 2, _SLICES * step, step)
    return " ".join(str(text[start : start + _SLICE_BYTES].data, "utf-8", "ignore") for start in starts)


def _detect(text: str) -> tuple[str, int]:
    try:
        _, _, guesses = pycld2.detect(text, isPlainText=True, bestEffort=True)
    except pycld2.error:  # it refuses control characters
        printable = "".join(character if character.isprintable() else " " for character in text)
        _, _, guesses = pycld2.detect(printable, isPlainText=True, bestEffort=True)
    _, code, percent, _ = guesses[0]
    code = code.partition("-")[0]
    return _ISO_CODES.get(code, code), percent
