"""Search and copy the bytes of a text, in small kernels that others call."""

from typing import Any

import numpy as np

from .arrays import Array
from .kernels import kernel

# numba compiles a kernel again for each plain constant that it is called with, but not for one of numpy's.
ZERO: Any = np.int64(0)
# A loop without an exit becomes vector instructions, so a search first skips whole blocks.
_BLOCK = 32


def codes(characters: str) -> tuple[Any, ...]:
    return tuple(np.int64(ord(one)) for one in characters)


@kernel
def find(text: Array, at: int, end: int, byte: int) -> int:
    """Return the first position of a byte from `at` on, or `end`."""
    wanted = np.uint8(byte)
    while at + _BLOCK <= end:
        found = False
        for offset in range(_BLOCK):
            found |= text[np.uint64(at + offset)] == wanted
        if found:
            break
        at += _BLOCK
    while at < end and text[np.uint64(at)] != wanted:
        at += 1
    return at


@kernel
def plain_end(text: Array, at: int) -> int:
    """Return where the run of printable ASCII from `at` ends."""
    while at + _BLOCK <= len(text):
        found = False
        for offset in range(_BLOCK):
            byte = text[np.uint64(at + offset)]
            found |= (byte < 0x20) | (byte > 0x7E)
        if found:
            break
        at += _BLOCK
    while at < len(text) and 0x20 <= text[np.uint64(at)] <= 0x7E:
        at += 1
    return at


@kernel
def run_end(text: Array, at: int, end: int, byte: int) -> int:
    while at < end and text[np.uint64(at)] == byte:
        at += 1
    return at


@kernel
def trimmed_end(text: Array, start: int, end: int) -> int:
    """Return where a line ends without its trailing spaces and tabs."""
    while end > start and (text[end - 1] == 0x20 or text[end - 1] == 0x09):
        end -= 1
    return end


@kernel
def copy(text: Array, start: int, end: int, out: Array, written: int) -> int:
    for offset in range(end - start):
        out[np.uint64(written + offset)] = text[np.uint64(start + offset)]
    return written + end - start


@kernel
def is_digit(byte: int) -> bool:
    return (byte >= 0x30) & (byte <= 0x39)


@kernel
def is_letter(byte: int) -> bool:
    return (byte | 0x20 >= 0x61) & (byte | 0x20 <= 0x7A)


@kernel
def is_alphanumeric(byte: int) -> bool:
    return is_digit(byte) | is_letter(byte)
