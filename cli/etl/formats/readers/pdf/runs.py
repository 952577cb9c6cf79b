"""Read a page's characters from PDFium as runs: text of one font on one baseline, without a wide gap."""

import ctypes
import math
import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

_FIXED = re.compile(
    rb"(?i)mono(?!type)|courier|consol|typewriter|menlo|monaco|nimbusmon|cursor|code(?!2)|lettergothic"
    rb"|(?:cm|sf|ec|tx|t1x)(?:sl|i)?tt|sf[si]t\d"
)
_BOLD = re.compile(rb"(?i)bold|black|demi|-medi|(?:cm|sf|ec)(?:ss)?bx|cmb\d")
# In ems: more than one space of any font, and less than two of a typewriter's.
_WIDE_GAP = 0.85
# What PDFium puts for a hyphen at a line's end.
_HYPHENS = (0x2, 0xFFFE)


@dataclass(slots=True)
class Run:
    text: str
    left: float
    right: float
    y: float
    size: float
    is_fixed: bool
    is_bold: bool
    # The rotation in quarter turns. Positions refer to the page turned so that this text is upright.
    turn: int
    # What PDFium has between it and the run before: nothing, spaces or a line break.
    lead: str


@cache
def _call(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """Wrap a PDFium function to take plain addresses, so that `map` calls it with no Python in between."""
    address = ctypes.cast(getattr(pdfium, name), ctypes.c_void_p).value or 0
    return ctypes.PYFUNCTYPE(result, *arguments)(address)


def _each(name: str, result: Any, handle: int, places: list[int] | range) -> list[Any]:
    return list(map(_call(name, result, ctypes.c_void_p, ctypes.c_int), repeat(handle), places))


def _filled(name: str, width: int, handle: int, places: list[int]) -> NDArray[np.float32]:
    """Call a function that fills a struct of floats for each character index, and return a row for each."""
    rows = np.zeros((len(places), width), np.float32)
    call = _call(name, ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
    start = rows.ctypes.data
    list(map(call, repeat(handle), places, range(start, start + rows.nbytes, 4 * width)))
    return np.nan_to_num(rows, copy=False, posinf=0, neginf=0)


def _origins(handle: int, places: list[int]) -> NDArray[np.float64]:
    rows, address = np.zeros((len(places), 2)), ctypes.c_void_p
    call = _call("FPDFText_GetCharOrigin", ctypes.c_int, address, ctypes.c_int, address, address)
    start, stop = rows.ctypes.data, rows.ctypes.data + rows.nbytes
    list(map(call, repeat(handle), places, range(start, stop, 16), range(start + 8, stop, 16)))
    return np.nan_to_num(rows, copy=False, posinf=0, neginf=0)


def _codes(characters: Any, handle: int, count: int) -> NDArray[np.uint32]:
    units = (ctypes.c_ushort * (2 * count + 1))()
    if pdfium.FPDFText_GetText(characters, 0, count, units) == count + 1:
        codes = np.frombuffer(memoryview(units), np.uint16, count).astype(np.uint32)
    else:
        # PDFium's text has left out or added something, so its places are not those of the characters.
        codes = np.array(_each("FPDFText_GetUnicode", ctypes.c_uint, handle, range(count)), np.uint32)
    codes[(codes == _HYPHENS[0]) | (codes == _HYPHENS[1])] = ord("-")
    codes[(codes == 0) | (codes > 0x10FFFF)] = ord(" ")
    return codes


def _styles(objects: list[int]) -> list[tuple[bool, bool]]:
    """Return for each text object whether its font is monospaced, and whether it is bold."""
    address = ctypes.c_void_p
    fonts = list(map(_call("FPDFTextObj_GetFont", address, address), objects))
    name_of = _call("FPDFFont_GetBaseFontName", ctypes.c_size_t, address, address, ctypes.c_size_t)
    styles = {}
    for font in set(fonts):
        buffer = ctypes.create_string_buffer(256)
        name_of(font, buffer, len(buffer))
        name = buffer.value.rpartition(b"+")[2]
        flags = max(_call("FPDFFont_GetFlags", ctypes.c_int, address)(font), 0)
        styles[font] = bool(flags & 1 or _FIXED.search(name)), bool(_BOLD.search(name))
    return [styles[font] for font in fonts]


def runs_of(page: Any) -> list[Run]:
    with closing(page.get_textpage()) as characters:
        count = characters.count_chars()
        return _runs(characters, count, page.get_bbox()) if count > 0 else []


def _runs(characters: Any, count: int, bounds: tuple[float, ...]) -> list[Run]:
    handle = ctypes.cast(characters.raw, ctypes.c_void_p).value or 0
    codes = _codes(characters, handle, count)
    inked = np.flatnonzero((codes != 32) & (codes != 10) & (codes != 13) & (codes != 9))
    if not len(inked):
        return []
    owners = np.array(_each("FPDFText_GetTextObject", ctypes.c_size_t, handle, inked.tolist()), np.uint64)
    # Only the two ends of each word are measured, which takes a third of the calls.
    begins = np.flatnonzero(np.append(True, (np.diff(inked) > 1) | (owners[1:] != owners[:-1])))
    firsts, lasts, owners = inked[begins], inked[np.append(begins[1:], 0) - 1], owners[begins]
    ends = [_filled("FPDFText_GetLooseCharBox", 4, handle, one.tolist()) for one in (firsts, lasts)]
    corners = np.hstack(ends).reshape(-1, 4, 2)
    low, high = corners.min(axis=1), corners.max(axis=1)

    is_new = np.append(True, owners[1:] != owners[:-1])
    places, objects = firsts[is_new].tolist(), np.cumsum(is_new) - 1
    matrices = _filled("FPDFText_GetMatrix", 6, handle, places)
    sizes = np.abs(np.nan_to_num(_each("FPDFText_GetFontSize", ctypes.c_double, handle, places)))
    sizes *= np.hypot(matrices[:, 2], matrices[:, 3])
    turns = np.rint(np.arctan2(matrices[:, 1], matrices[:, 0]) / (math.pi / 2)).astype(int) % 4
    # A bitmap font has no size of its own.
    heights = np.maximum.reduceat((high - low)[:, 1], np.flatnonzero(is_new))
    sizes = np.where(sizes < 1.5, np.maximum(heights, 1), sizes).round(1)
    styles = _styles(owners[is_new].tolist())

    is_new[1:] |= np.maximum(low[1:] - high[:-1], low[:-1] - high[1:]).max(axis=1) > (
        _WIDE_GAP * sizes[objects[1:]]
    )
    starts = np.flatnonzero(is_new)
    low, high = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
    firsts, stops, objects = firsts[starts], lasts[np.append(starts[1:], 0) - 1] + 1, objects[starts]
    is_shown = ((high >= bounds[:2]) & (low <= bounds[2:])).all(axis=1)
    turns, (x, y) = turns[objects], _origins(handle, firsts.tolist()).T
    low, high = low - bounds[:2], high - bounds[:2]
    x, y, width, height = x - bounds[0], y - bounds[1], bounds[2] - bounds[0], bounds[3] - bounds[1]
    columns = (
        firsts,
        stops,
        np.append(0, stops[:-1]),
        np.choose(turns, (low[:, 0], low[:, 1], width - high[:, 0], height - high[:, 1])),
        np.choose(turns, (high[:, 0], high[:, 1], width - low[:, 0], height - low[:, 1])),
        np.choose(turns, (y, width - x, height - y, x)),
        sizes[objects],
        objects,
        turns,
    )
    text = codes.tobytes().decode("utf-32-le", "surrogatepass")
    return [
        Run(
            text[first:stop],
            left,
            right,
            baseline,
            size,
            styles[owner][0],
            styles[owner][1],
            turn,
            text[before:first],
        )
        for first, stop, before, left, right, baseline, size, owner, turn in zip(
            *(column[is_shown].tolist() for column in columns), strict=True
        )
    ]
