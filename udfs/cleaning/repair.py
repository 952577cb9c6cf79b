"""Repair mojibake, invisible characters and uncomposed accents."""

import re
import unicodedata
from functools import cache
from typing import Any

import numpy as np
import pyarrow.compute as pc

from etl import Batch, udf

from ..arrays import Array, offsets_and_bytes, text_array, with_rows_replaced
from ..characters import decode
from ..kernels import kernel
from ..markdown import CODE, line_kinds
from ..scans import ZERO, plain_end
from .mojibake import byte_roles, may_be_misread, mended, state_buffer

_MISREAD, _INVISIBLE, _UNCOMPOSED = 1, 2, 4
# The joiners U+200C and U+200D stay: Persian, Indic scripts and emoji need them.
_INVISIBLES = [
    *range(0x09),
    *range(0x0E, 0x20),
    *range(0x7F, 0x85),
    *range(0x86, 0xA0),
    0xAD,
    0x200B,
    0x2060,
    0xFEFF,
]
# Thai, Lao, Myanmar and Khmer part their words with a zero-width space.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"
_UNWANTED = re.compile(
    f"\x1b\\[[0-9;?]*[A-Za-z]|[{''.join(map(chr, _INVISIBLES))}](?!(?<={_UNSPACED}\u200b){_UNSPACED})"
)


@udf
def repair_unicode(text: Batch[str]) -> Batch[str]:
    """Undo mojibake, drop what cannot be seen, and compose to NFC.

    Control characters, terminal escapes, soft hyphens and zero-width spaces go. What may be correct
    [stays](pipeline.md#cleaning), and so does fenced code. For all of ftfy's fixes, see `fix_text`.

    Example: repair_unicode('cafÃ©') => 'café'
    """
    offsets, data = offsets_and_bytes(text)
    faults = np.zeros(len(text), np.uint8)
    _find_faults(offsets, data, (_fault_table(), byte_roles(), state_buffer()), faults)
    repaired: dict[int, str] = {}
    for row in np.flatnonzero(faults):
        original = str(data[offsets[row] : offsets[row + 1]].data, "utf-8")
        if (new := _repair(original, faults[row])) != original:
            repaired[int(row)] = new
    if not repaired:
        return text
    return with_rows_replaced(text, list(repaired), text_array(list(repaired.values())))


@udf
def repair_source(text: Batch[str]) -> Batch[str]:
    """Remove NULs and an opening byte order mark from a source file. Other repairs could change the program.

    Example: repair_source(chr(65279) || 'x = "Ã©"') => 'x = "Ã©"'
    """
    return pc.utf8_ltrim(pc.replace_substring(text, "\0", ""), "\ufeff")


def _repair(text: str, faults: int) -> str:
    has_fence = "```" in text or "~~~" in text
    if not has_fence and not faults & _MISREAD:
        return _composed(text, faults)
    lines = text.split("\n")
    is_code = [kind == CODE for kind in line_kinds(text)] if has_fence else [False] * len(lines)
    if faults & _MISREAD:
        lines = mended(lines, is_code)
    return "\n".join(
        line.replace("\0", "") if is_spared else _composed(line, faults)
        for line, is_spared in zip(lines, is_code, strict=True)
    )


def _composed(text: str, faults: int) -> str:
    return unicodedata.normalize("NFC", _UNWANTED.sub("", text) if faults & (_MISREAD | _INVISIBLE) else text)


@cache
def _fault_table() -> Array:
    table = np.full(0x110000, _UNCOMPOSED, np.uint8)
    # Latin, Cyrillic, punctuation and Han are in NFC whatever surrounds them.
    for first, last in ((0, 0x2FF), (0x400, 0x482), (0x2002, 0x206F), (0x4E00, 0x9FFF)):
        table[first : last + 1] = 0
    table[_INVISIBLES] |= _INVISIBLE
    return table


@kernel
def _find_faults(offsets: Array, data: Array, tables: Any, faults: Array) -> None:
    table, roles, state = tables
    for row in range(len(faults)):
        text = data[offsets[row] : offsets[row + 1]]
        found = seen = 0
        at = plain_end(text, ZERO)
        while at < len(text):
            point, at = decode(text, at)
            found |= table[np.uint64(point)]
            seen |= point
            at = plain_end(text, at) if point < 0x80 else at
        faults[row] = found | _MISREAD * (seen >= 0x80 and may_be_misread(text, roles, state))
