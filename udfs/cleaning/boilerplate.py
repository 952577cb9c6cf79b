"""Remove the lines that belong to a site and not to its page: buttons and menus."""

from functools import cache
from typing import Any

import numpy as np

from etl import Batch, udf

from ..arrays import Array, longest, offsets_and_bytes, text_array, with_rows_replaced
from ..characters import lower_case, script_classes
from ..kernels import kernel
from ..lookup import look_up, slots_for
from ..markdown import BLANK, HEADING, ITEM, PARAGRAPH, line_buffer, line_kinds, split_lines
from ..scans import ZERO
from ..terms.packaged import packaged_words
from ..words import fold_words, hash_window, word_buffer

_LONGEST_LINE_BYTES, _ENTRY_CHARACTERS, _HAN_ENTRY_CHARACTERS = 90, 30, 10
_FEWEST_ENTRIES, _FEWEST_KNOWN = 5, 3
_ENDINGS, _OPENINGS = tuple(".!?,;:。！？，；："), ('"', "“", "'", "‘", "`", "<", "    ", "\t")


@udf
def remove_boilerplate(text: Batch[str]) -> Batch[str]:
    r"""Remove the [buttons and menus](pipeline.md#boilerplate) of a web page, if they are lines of their own.

    Example: remove_boilerplate(e'Skip to content\nTea is a drink.\nShare on Facebook') => 'Tea is a drink.'
    """
    offsets, data = offsets_and_bytes(text)
    keys, slots, buttons = _known_lines()
    found, tables = np.empty((len(data) // 3 + len(text), 3), np.int64), (script_classes(), lower_case())
    room = line_buffer(longest(offsets)), word_buffer(_LONGEST_LINE_BYTES)
    found = found[: _find_each(offsets, data, tables, keys, slots, room, found)]
    changed = {}
    rows, starts = np.unique(found[:, 0], return_index=True)
    for row, own in zip(rows.tolist(), np.split(found[:, 1:], starts[1:]), strict=False):
        if len(own) >= _FEWEST_KNOWN or own[:, 1].min() < buttons:
            changed[row] = _without(text[row].as_py(), dict(own.tolist()), buttons)
    return with_rows_replaced(text, list(changed), text_array(list(changed.values()))) if changed else text


def _without(text: str, known: dict[int, int], buttons: int) -> str:
    lines, kinds = text.split("\n"), line_kinds(text)
    gone: set[int] = set()
    run: list[int] = []
    before = ""
    for number, line in enumerate([*lines, "."]):
        if not line.strip():
            continue
        if (
            number < len(lines)
            and kinds[number] in (PARAGRAPH, ITEM)
            and (number in known or _is_entry(line))
        ):
            run.append(number)
            continue
        # What a sentence leads up to is the author's own list or example.
        if not before.rstrip().endswith((":", "：")):
            gone.update(_chrome_in(run, known, buttons, lines, kinds))
        run, before = [], line
    kept: list[str] = []
    for number, line in enumerate(lines):
        follows_gone = number - 1 in gone and kinds[number] == BLANK and not (kept and kept[-1].strip())
        if follows_gone:
            gone.add(number)
        elif number not in gone:
            kept.append(line)
    # A page of nothing else is left for the filters, which say why it goes.
    return "\n".join(kept).rstrip("\n") if gone and any(map(str.strip, kept)) else text


def _chrome_in(
    run: list[int], known: dict[int, int], buttons: int, lines: list[str], kinds: list[int]
) -> list[int]:
    """Return the buttons and menu entries in a run of short lines.

    The lines beyond a menu's last known entry stay, since they may be the page's title.
    """
    own = [number for number in run if number in known and _stands_alone(lines, number)]
    if len({known[number] for number in own}) >= _FEWEST_KNOWN and len(run) >= _FEWEST_ENTRIES:
        return [number for number in run if own[0] <= number <= own[-1]]
    return [number for number in own if known[number] < buttons and kinds[number] == PARAGRAPH]


def _stands_alone(lines: list[str], number: int) -> bool:
    """Return whether a line is neither quoted nor the end of a sentence that was wrapped."""
    before = lines[number - 1].rstrip() if number else ""
    goes_on = lines[number].lstrip()[0].islower() and before and not before.endswith(tuple(".!?"))
    return not goes_on and not lines[number].startswith(_OPENINGS)


def _is_entry(line: str) -> bool:
    words = line.strip()
    is_han = "\u3040" <= max(words) <= "\u9fff"
    return len(words) <= (_HAN_ENTRY_CHARACTERS if is_han else _ENTRY_CHARACTERS) and not words.endswith(
        _ENDINGS
    )


@cache
def _known_lines() -> tuple[Array, Array, int]:
    """Return the hashes of the buttons and then the menu entries, their table, and the count of buttons."""
    keys: dict[int, str] = {}
    hashes = word_buffer(_LONGEST_LINE_BYTES * 4)
    for label in ("button", "menu"):
        for phrase in (phrase for phrases in packaged_words(label).values() for phrase in phrases):
            count = fold_words(
                np.frombuffer(phrase.encode(), np.uint8), script_classes(), lower_case(), hashes
            )
            keys.setdefault(hash_window(hashes, 0, count), label)
    array = np.array(list(keys), np.uint64)
    return array, slots_for(array), list(keys.values()).count("button")


@kernel
def _find_each(
    offsets: Array, data: Array, tables: Any, keys: Array, slots: Array, room: Any, found: Array
) -> int:
    """Write each known line's row, line number and place in `keys` to `found`, and return the count."""
    (lines, hashes), count = room, 0
    for row in range(len(offsets) - 1):
        text = data[offsets[row] : offsets[row + 1]]
        for number in range(split_lines(text, lines)):
            line = lines[number]
            if BLANK < line["kind"] < HEADING and line["end"] - line["body"] <= _LONGEST_LINE_BYTES:
                words = fold_words(text[line["body"] : line["end"]], tables[0], tables[1], hashes)
                place = look_up(keys, slots, hash_window(hashes, ZERO, words))
                if place >= 0:
                    found[count, 0], found[count, 1], found[count, 2] = row, number, place
                    count += 1
    return count
