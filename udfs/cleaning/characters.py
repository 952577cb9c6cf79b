"""Replace, drop or normalize single characters."""

import unicodedata
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from etl import Batch, udf

from ..arguments import check_choice
from ..arrays import Array, bytes_array, offsets_and_bytes, offsets_of
from ..characters import decode
from ..kernels import kernel

_PUNCTUATION = {
    **dict(zip("，、。∶：？！（）；～％〈〉【】１", ",,.::?!();~%<>[]1", strict=True)),
    **dict.fromkeys("„“”«»「」《》", '"'),
    **dict.fromkeys("´’", "'"),
    **dict.fromkeys("–━►", "-"),
    "—": " - ",
    "．": ". ",
    "…": "...",
}
_SPACES = [*"\t\x84\xa0\u202f\u205f\u2060\u3000\ufffc", *map(chr, range(0x2000, 0x200E))]
FORMS = ("NFC", "NFKC", "NFD", "NFKD")


@udf
def replace_characters(text: Batch[str], replacements: dict[str, str]) -> Batch[str]:
    """Replace each character that is a key of the map with its value, which may be empty or longer.

    Example: replace_characters('Straße ™', map {'ß': 'ss', '™': ''}) => 'Strasse '
    """
    return _replaced(text, dict(replacements))


@udf
def normalize_punctuation(text: Batch[str]) -> Batch[str]:
    """Replace CJK and typographic punctuation with ASCII.

    These are the 34 marks of punctuation_normalization_mapper and unicode___replace_punct, except that a
    full-width 1 becomes a 1, not a quote.

    Example: normalize_punctuation('“好”，wait…') => '"好",wait...'
    """
    return _replaced(text, _PUNCTUATION)


@udf
def remove_typographic_punctuation(text: Batch[str]) -> Batch[str]:
    """Remove the marks that `normalize_punctuation` replaces, as in unicode___remove_punct.

    Example: remove_typographic_punctuation('“Hi”, you') => 'Hi, you'
    """
    return _replaced(text, {mark: "" for mark in _PUNCTUATION if not mark.isdigit()})


@udf
def datajuicer_normalize_whitespace(text: Batch[str]) -> Batch[str]:
    r"""Trim a text and make each space-like character a space, as in whitespace_normalization_mapper.

    Runs of spaces stay, and so do line breaks.

    Example: datajuicer_normalize_whitespace(e' a\t\tb\nc ') => e'a  b\nc'
    """
    return _replaced(pc.utf8_trim_whitespace(text), dict.fromkeys(_SPACES, " "))


@udf
def normalize_unicode(text: str, form: str = "NFC") -> str:
    """Convert a text to the normal form NFC, NFKC, NFD or NFKD, as in unicode___normalize.

    Example: normalize_unicode('ﬁne ①', 'NFKC') => 'fine 1'
    """
    return unicodedata.normalize(cast(Any, check_choice("form", form.upper(), FORMS)), text)


@udf
def remove_accents(text: str, form: str = "NFC") -> str:
    """Remove accents and other nonspacing marks, which in some scripts are vowels.

    The form NFD leaves the rest decomposed, Korean too, as char___remove_accent does.

    Example: remove_accents('Crème brûlée 한글') => 'Creme brulee 한글'
    """
    if text.isascii():
        return text
    return normalize_unicode(regex.sub(r"\p{Mn}+", "", unicodedata.normalize("NFD", text)), form)


def _replaced(texts: pa.Array, replacements: Mapping[str, str]) -> pa.Array:
    if long := [key for key in replacements if len(key) != 1]:
        raise ValueError(f"{long[0]!r} is not one character; for longer texts, use replace()")
    values = [(value or "").encode() for value in replacements.values()]
    numbers = np.zeros(0x110000, np.int32)
    numbers[list(map(ord, replacements))] = np.arange(1, len(values) + 1)
    table = numbers, offsets_of(list(map(len, values))), np.frombuffer(b"".join(values), np.uint8)
    offsets, data = offsets_and_bytes(texts)
    growth = max(
        [1, *(-(-len(new) // len(old.encode())) for old, new in zip(replacements, values, strict=True))]
    )
    written, ends = np.empty(growth * (offsets[-1] - offsets[0]), np.uint8), np.zeros(len(offsets), np.int64)
    _replace_each(offsets, data, table, written, ends)
    return bytes_array(ends, written[: ends[-1]], pa.large_string())


@kernel
def _replace_each(offsets: Array, data: Array, table: Any, written: Array, ends: Array) -> None:
    numbers, value_ends, values = table
    end = 0
    for row in range(len(offsets) - 1):
        at, stop = offsets[row], offsets[row + 1]
        while at < stop:
            point, after = decode(data, at)
            number = numbers[np.uint64(point)]
            if number:
                for index in range(value_ends[number - 1], value_ends[number]):
                    written[end] = values[index]
                    end += 1
                at = after
            while at < after:
                written[np.uint64(end)] = data[np.uint64(at)]
                end += 1
                at += 1
        ends[row + 1] = end
