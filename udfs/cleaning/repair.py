"""Repair Unicode, and tidy whitespace."""

import re
import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa

from etl import Batch, udf

from ..arrays import Array, bytes_array, offsets_and_bytes, text_array, with_rows_replaced
from ..characters import SPACE, decode, python_classes
from ..kernels import kernel

_MISREAD, _INVISIBLE, _UNCOMPOSED, _CONTINUES = 1, 2, 4, 8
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
_UNWANTED = re.compile(f"\x1b\\[[0-9;?]*[A-Za-z]|[{''.join(map(chr, _INVISIBLES))}]")
_TAB, _NEWLINE, _RETURN, _BLANK = map(ord, "\t\n\r ")
_LINE_BREAKS = tuple(map(ord, "\n\r\v\f\x85\u2028\u2029"))


@udf
def repair_unicode(text: Batch[str]) -> Batch[str]:
    """Undo mojibake, drop what cannot be seen, and compose to NFC.

    Control characters, terminal escapes, soft hyphens and zero-width spaces go. Only a text that shows
    signs of mojibake goes through ftfy. For all of ftfy's fixes, see `fix_text`.

    Example: repair_unicode('cafÃ©') => 'café'
    """
    offsets, data = offsets_and_bytes(text)
    faults = np.zeros(len(text), np.uint8)
    _find_faults(offsets, data, _fault_table(), faults)
    repaired: dict[int, str] = {}
    for row in np.flatnonzero(faults):
        original = str(data[offsets[row] : offsets[row + 1]].data, "utf-8")
        if (mended := _repair(original, faults[row])) != original:
            repaired[int(row)] = mended
    if not repaired:
        return text
    return with_rows_replaced(text, list(repaired), text_array(list(repaired.values())))


@udf
def normalize_whitespace(text: Batch[str]) -> Batch[str]:
    r"""Trimmed, with `\n` line ends, single spaces and at most one blank line.

    Indentation stays, and a gap with a tab becomes one tab.

    Example: normalize_whitespace(e' a   b\r\n\n\nc') => e'a b\n\nc'
    """
    offsets, data = offsets_and_bytes(text)
    tidy_offsets, tidy = np.zeros(len(offsets), np.int64), np.empty(offsets[-1] - offsets[0], np.uint8)
    _tidy_each(offsets, data, python_classes(), tidy_offsets, tidy)
    return bytes_array(tidy_offsets, tidy, pa.large_string())


def _repair(text: str, faults: int) -> str:
    if faults & _MISREAD:
        import ftfy

        text = "\n".join(line if line.isascii() else ftfy.fix_encoding(line) for line in text.split("\n"))
    if faults & (_MISREAD | _INVISIBLE):
        text = _UNWANTED.sub("", text)
    return unicodedata.normalize("NFC", text)


@cache
def _fault_table() -> Array:
    table = np.full(0x110000, _UNCOMPOSED, np.uint8)
    # Latin, Cyrillic, punctuation and Han are in NFC whatever surrounds them.
    for first, last in ((0, 0x2FF), (0x400, 0x482), (0x2002, 0x206F), (0x4E00, 0x9FFF)):
        table[first : last + 1] = 0
    table[_INVISIBLES] |= _INVISIBLE
    table[0x80:0xA0] |= _MISREAD
    # What the later bytes of a UTF-8 character look like when they are read as Windows-1252.
    table[[*range(0x80, 0xC0), *map(ord, bytes(range(0x80, 0xA0)).decode("cp1252", "ignore"))]] |= _CONTINUES
    return table


@kernel
def _find_faults(offsets: Array, data: Array, table: Array, faults: Array) -> None:
    """ftfy is slow, so only texts with a run that reads as UTF-8 bytes are sent to it."""
    for row in range(len(faults)):
        found = awaited = 0
        at, end = offsets[row], offsets[row + 1]
        while at < end:
            point, at = decode(data, at)
            kind = table[np.uint64(point)]
            found |= kind
            if point < 0x80:
                awaited = 0
            elif kind & _CONTINUES:
                found |= _MISREAD * (awaited == 1)
                awaited -= 1
            else:
                awaited = 0 if point > 0xF4 else 3 if point >= 0xF0 else 2 if point >= 0xE0 else 1
        faults[row] = found & ~_CONTINUES


@kernel
def _tidy_each(offsets: Array, data: Array, classes: Array, tidy_offsets: Array, tidy: Array) -> None:
    written = 0
    for row in range(len(offsets) - 1):
        at, end = offsets[row], offsets[row + 1]
        while at < end:
            byte = data[np.uint64(at)]
            follows_word = written > tidy_offsets[row] and at + 1 < end
            # Most bytes are plain letters, or one space before one.
            if _is_plain(byte) or (byte == _BLANK and follows_word and _is_plain(data[np.uint64(at + 1)])):
                tidy[np.uint64(written)] = byte
                written += 1
                at += 1
                continue
            point, after = decode(data, at)
            if classes[point] & SPACE:
                at, written = _tidy_gap(data, at, end, classes, tidy, written, follows_word)
            else:
                for source in range(at, after):
                    tidy[written] = data[source]
                    written += 1
                at = after
        tidy_offsets[row + 1] = written


@kernel
def _is_plain(byte: int) -> bool:
    return (byte > 0x20) & (byte < 0x80)


@kernel
def _tidy_gap(
    data: Array, at: int, end: int, classes: Array, tidy: Array, written: int, is_inside: bool
) -> tuple[int, int]:
    """Write what stands for the run of whitespace at `at`. Returns both positions after it."""
    breaks, indentation, has_tab = 0, at, False
    while at < end:
        point, after = decode(data, at)
        if not classes[point] & SPACE:
            break
        if point in _LINE_BREAKS:
            breaks += not (point == _RETURN and after < end and data[after] == _NEWLINE)
            indentation = after
        has_tab |= point == _TAB
        at = after
    if at == end or not is_inside:
        return at, written
    if not breaks:
        tidy[written] = _TAB if has_tab else _BLANK
        return at, written + 1
    for _ in range(min(breaks, 2)):
        tidy[written] = _NEWLINE
        written += 1
    while indentation < at:
        point, indentation = decode(data, indentation)
        tidy[written] = _TAB if point == _TAB else _BLANK
        written += 1
    return at, written
