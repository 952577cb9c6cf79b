"""Classify code points in lookup tables for kernels, and decode and encode UTF-8."""

import unicodedata
from collections.abc import Mapping
from functools import cache

import numpy as np

from .arrays import Array
from .kernels import kernel

# A table's entry holds these flags, and above them how much of a word the character is.
SPACE, LETTER, DIGIT = 1, 2, 4
WEIGHT_SHIFT = 3
WORD_WEIGHT = 30

# Scripts without spaces, and about how many of their characters make a word.
_UNSPACED = {
    2: [(0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF)],  # Han
    3: [(0x3041, 0x30FF), (0xFF66, 0xFF9F)],  # kana
    5: [(0x0E01, 0x109F), (0x1780, 0x17FF)],  # Thai, Lao, Tibetan, Myanmar, Khmer
}
_WORD_BREAKS = "、。，．：；！？「」『』（）【】《》・፡።"
_LAST_ASSIGNED = 0x3FFFF  # no later plane has letters, digits or spaces


@cache
def python_classes() -> Array:
    """Return the flags of each code point, as `str.split` and `str.isalpha` see it."""
    characters = np.arange(_LAST_ASSIGNED + 1, dtype=np.uint32).view("U1")
    table = np.zeros(0x110000, np.uint8)
    for flag, test in (
        (SPACE, np.strings.isspace),
        (LETTER, np.strings.isalpha),
        (DIGIT, np.strings.isdigit),
    ):
        table[: len(characters)][test(characters)] |= flag
    return table


@cache
def script_classes() -> Array:
    """Return flags by which vowel signs are letters too, and scripts without spaces have words."""
    table = python_classes().copy()
    table[[point for point in range(0x300, 0x2000) if unicodedata.category(chr(point))[0] == "M"]] |= LETTER
    for word_length, ranges in _UNSPACED.items():
        for first, last in ranges:
            table[first : last + 1] |= WORD_WEIGHT // word_length << WEIGHT_SHIFT
    table[[ord(mark) for mark in _WORD_BREAKS]] = SPACE
    return table


@cache
def character_classes() -> Array:
    """Return flags by which every letter and digit is a word of its own."""
    table = script_classes().copy()
    table[table & (LETTER | DIGIT) != 0] |= 1 << WEIGHT_SHIFT
    return table


@cache
def raw_classes(splits_at_spaces: bool) -> Array:
    """Return flags by which all that lies between ASCII spaces is a word, or else every character is one."""
    if not splits_at_spaces:
        return np.full(0x110000, LETTER | 1 << WEIGHT_SHIFT, np.uint8)
    table = np.full(0x110000, LETTER, np.uint8)
    table[ord(" ")] = SPACE
    return table


@cache
def lower_case() -> Array:
    """Return a table that maps code points to lower case, and full-width letters and digits to plain ones."""
    table = np.arange(0x10000, dtype=np.uint16)
    table[:0x2200] = [ord(chr(point).lower()[0]) for point in range(0x2200)]
    table[[ord("ς"), ord("ı")]] = ord("σ"), ord("i")  # each pair has one upper case
    table[0xFF01:0xFF5F] = table[0x21:0x7F]
    return table


@cache
def python_lower_case() -> Array:
    """Return a table that maps each code point to the first character of its `str.lower`."""
    table = np.arange(0x110000, dtype=np.uint32)
    for point in points_in(r"\p{Changes_When_Lowercased}").tolist():
        table[point] = ord(chr(point).lower()[0])
    return table


def flag_table(members: Mapping[int, str]) -> Array:
    """Return a table that sets each flag for the code points of its character class, without brackets."""
    table = np.zeros(0x110000, np.uint16)
    for flag, characters in members.items():
        table[points_in(characters)] |= flag
    return table


def points_in(characters: str) -> Array:
    import regex

    found = regex.findall(f"(?V1)[{characters}]+", _every_character())
    return np.frombuffer("".join(found).encode("utf-32-le", "surrogatepass"), np.uint32)


@cache
def _every_character() -> str:
    return np.arange(_LAST_ASSIGNED + 1, dtype=np.uint32).tobytes().decode("utf-32-le", "surrogatepass")


@kernel
def decode(data: Array, at: int) -> tuple[int, int]:
    """Return the code point that starts at a byte of valid UTF-8, and where the next one starts."""
    lead = np.int64(data[np.uint64(at)])
    if lead < 0x80:
        return lead, at + 1  # type: ignore[return-value]
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0x7F >> size)
    for following in range(at + 1, at + size):
        point = point << 6 | data[np.uint64(following)] & 0x3F
    return point, at + size  # type: ignore[return-value]


@kernel
def encode(point: int, written: Array, at: int) -> int:
    size = 1 if point < 0x80 else 2 if point < 0x800 else 3 if point < 0x10000 else 4
    for following in range(size - 1, 0, -1):
        written[at + following] = 0x80 | point & 0x3F
        point >>= 6
    written[at] = point if size == 1 else 0xFF00 >> size & 0xFF | point
    return at + size


@kernel
def decode_all(data: Array, start: int, end: int, points: Array) -> int:
    """Put a text's code points in `points`, and count them."""
    count = 0
    while start < end:
        points[np.uint64(count)], start = decode(data, start)
        count += 1
    return count
