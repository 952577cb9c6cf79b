"""Add seeded noise to texts, for augmentation."""

import re
import string
from collections.abc import Callable
from random import Random

from etl import udf

from ..arguments import check_choice

_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBOURS = {
    key: row[max(at - 1, 0) : at] + row[at + 1 : at + 2] for row in _ROWS for at, key in enumerate(row)
}
_LOOKALIKES = {
    one: group.replace(one, "")
    for group in ("0Oo", "1lI", "5S", "8B", "2Z", "6b", "9g", "ce", "uv")
    for one in group
}
_NUMERALS = {
    one: group.replace(one, "")
    for group in map("".join, zip("0123456789", "〇一二三四五六七八九", "零壹贰叁肆伍陆柒捌玖", strict=True))
    for one in group
}
_MISSPELLINGS = re.compile(r"ie|ei|ph|([a-z])\1|(?<=[a-z]{2})[aei](?=[a-z])")
_RESPELT = {"ie": "ei", "ei": "ie", "ph": "f", "a": "e", "e": "a", "i": "e"}


@udf
def augment_text(text: str, method: str, rate: float = 0.1, seed: int = 1) -> str:
    """Add noise to about `rate` of a text's words or characters, for nlpaug_en_mapper and nlpcda_zh_mapper.

    The methods are delete_word, swap_words, split_word, misspell_word, delete_character, swap_characters,
    insert_character, keyboard, ocr and chinese_numerals. The same text and seed give the same result.
    For synonyms and homophones, see `swap_terms`.

    Example: augment_text('one two three four', 'swap_words', 1) => 'two one four three'
    """
    pattern, change = _METHODS[check_choice("method", method, _METHODS)]
    if not 0 <= rate <= 1:
        raise ValueError("the rate is a share, from 0 to 1")
    random = Random(f"{seed}:{method}:{text}")
    return re.sub(pattern, lambda found: change(found, random) if random.random() < rate else found[0], text)


def _split(found: re.Match[str], random: Random) -> str:
    at = 1 + int(random.random() * (len(found[0]) - 1))
    return f"{found[0][:at]} {found[0][at:]}"


def _misspell(found: re.Match[str], random: Random) -> str:
    return _MISSPELLINGS.sub(lambda letters: letters[1] or _RESPELT[letters[0]], found[0], count=1)


def _pick(choices: str, random: Random) -> str:
    """Pick one of the choices with `random.random`, the only method that Python promises to keep the same."""
    return choices[int(random.random() * len(choices))]


def _by_table(table: dict[str, str]) -> tuple[str, Callable[[re.Match[str], Random], str]]:
    return f"[{''.join(table)}]", lambda found, random: _pick(table[found[0]], random)


_METHODS: dict[str, tuple[str, Callable[[re.Match[str], Random], str]]] = {
    "delete_word": (r"\S+ ?", lambda found, random: ""),
    "swap_words": (r"(?<!\S)(\S++)( +)(\S+)", lambda found, random: found[3] + found[2] + found[1]),
    "split_word": (r"\w{4,}", _split),
    "misspell_word": (r"\w{4,}", _misspell),
    "delete_character": (r"\w", lambda found, random: ""),
    "swap_characters": (r"\w\w", lambda found, random: found[0][::-1]),
    "insert_character": (r"\w", lambda found, random: found[0] + _pick(string.ascii_lowercase, random)),
    "keyboard": _by_table(_NEIGHBOURS),
    "ocr": _by_table(_LOOKALIKES),
    "chinese_numerals": _by_table(_NUMERALS),
}
