"""Find, trim and hash the lines of a text that is decoded to code points."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..characters import SPACE
from ..kernels import kernel
from ..words import HASH_START, extend, finish
from .repeats import group

NEWLINE, _RETURN = 10, 13


@kernel
def line_end(points: Array, at: int, count: int) -> tuple[int, int]:
    """Return where the line at `at` ends and where the next starts, as `str.splitlines` has them."""
    while at < count:
        point = points[np.uint64(at)]
        if (point < 0x1F or point > 0x84) and (
            NEWLINE <= point <= _RETURN or 0x1C <= point <= 0x1E or point in (0x85, 0x2028, 0x2029)
        ):
            return at, at + 1 + (point == _RETURN and at + 1 < count and points[at + 1] == NEWLINE)
        at += 1
    return at, at


@kernel
def trimmed(points: Array, start: int, end: int, classes: Array) -> tuple[int, int]:
    while start < end and classes[points[start]] & SPACE:
        start += 1
    while start < end and classes[points[end - 1]] & SPACE:
        end -= 1
    return start, end


@kernel
def hash_piece(points: Array, at: int, end: int, newlines: int) -> tuple[Any, int]:
    """Hash the text from `at` up to the next one or two newlines in a row, and also return where it stops."""
    state = HASH_START
    while at < end:
        point = points[np.uint64(at)]
        if point == NEWLINE and (newlines == 1 or (at + 1 < end and points[at + 1] == NEWLINE)):
            break
        state = extend(state, point)
        at += 1
    return finish(state), at


@kernel
def later_copies(hashes: Array, sizes: Array, count: int, scratch: Any) -> tuple[int, int]:
    """Count the pieces that copy an earlier one, and their characters."""
    _, _, table, first, copies, _ = scratch
    group(hashes, count, table, first, copies)
    pieces = chars = 0
    for index in range(count):
        if first[index] != index:
            pieces += 1
            chars += sizes[index]
    return pieces, chars


@kernel
def ends_in_dots(points: Array, start: int, end: int) -> bool:
    return end - start >= 3 and points[end - 1] == points[end - 2] == points[end - 3] == 0x2E
