"""Find benchmark items in which words were changed, put in or moved.

Seeds that lie close together mark a stretch of a text. An item's word counts if the stretch has it beside
one of its neighbours, or a word away.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..arrays import Array, longest, offsets_and_bytes
from ..characters import lower_case, script_classes
from ..kernels import kernel
from ..lookup import look_up
from ..scans import ZERO
from ..words import MULTIPLIER, fold_words, word_buffer
from .edit_index import LETTER_SHIFT, SEED_WORDS, EditIndex, lone_letters
from .sets import is_set

_FOUND = np.dtype([*((name, np.int64) for name in ("row", "item", "first", "after")), ("share", float)])
_STRETCH = np.dtype([(name, np.int64) for name in ("first", "last", "seeds")])
# A stretch is judged if it has a seed for every so many words of the piece.
_WORDS_A_SEED = 16
_GAP_WORDS = 12


class _Room(NamedTuple):
    classes: Array
    lower: Array
    letters: Array
    # A text's words but lone letters, and where each stands among all.
    words: Array
    places: Array
    # Each piece's current stretch, and the pieces that have one in this text.
    stretches: Array
    opened: Array
    pairs: Array


def edited_items(texts: pa.Array, index: EditIndex) -> Iterator[tuple[int, Array]]:
    """Yield the row of each text that holds edited items, with a record for each match.

    A record has the `item`, the range of words from `first` to `after`, and the `share`.
    """
    offsets, data = offsets_and_bytes(texts)
    size, pieces = longest(offsets), len(index.items)
    room = _Room(
        script_classes(),
        lower_case(),
        lone_letters(),
        word_buffer(size),
        word_buffer(size, np.int32),
        np.zeros(pieces, _STRETCH),
        np.empty(pieces, np.int64),
        np.empty(8 * max(size, longest(index.offsets)) + 64, np.uint64),
    )
    found = np.empty(1024, _FOUND)
    while (count := _find_each(offsets, data, index, room, found)) > len(found):
        found = np.empty(count, _FOUND)
    rows, starts = np.unique(found["row"][:count], return_index=True)
    yield from zip(rows.tolist(), np.split(found[:count], starts[1:]), strict=False)


@kernel
def _find_each(offsets: Array, data: Array, index: EditIndex, room: _Room, found: Array) -> int:
    """Write the matches to `found` and return their count. Those that do not fit are only counted."""
    words, count = room.words, 0
    for row in range(len(offsets) - 1):
        total = opened = 0
        for place in range(
            fold_words(data[offsets[row] : offsets[row + 1]], room.classes, room.lower, words)
        ):
            word = words[np.uint64(place)]
            words[np.uint64(total)], room.places[np.uint64(total)] = word, place
            total += room.letters[word >> LETTER_SHIFT] != word
        for at in range(total - SEED_WORDS + 1):
            key = np.uint64(0)
            for step in range(SEED_WORDS):
                key = (key + words[np.uint64(at + step)]) * MULTIPLIER
            seed = look_up(index.seeds, index.slots, key) if is_set(index.bits, key >> np.uint64(32)) else -1
            if seed < 0:
                continue
            for piece in index.owners[index.owner_offsets[seed] : index.owner_offsets[seed + 1]]:
                stretch = room.stretches[piece]
                if not stretch["seeds"]:
                    room.opened[opened] = piece
                    opened += 1
                elif at - stretch["last"] > _reach(index, np.int64(piece)):
                    count = _judge(index, room, row, total, np.int64(piece), found, count)
                if not stretch["seeds"]:
                    stretch["first"] = at
                stretch["last"] = at
                stretch["seeds"] += 1
        for piece in room.opened[:opened]:
            count = _judge(index, room, row, total, piece, found, count)
    return count


@kernel
def _reach(index: EditIndex, piece: Any) -> int:
    return int(_GAP_WORDS + (index.offsets[piece + 1] - index.offsets[piece]) // 3)


@kernel
def _judge(index: EditIndex, room: _Room, row: int, total: int, piece: Any, found: Array, count: int) -> int:
    """Close a piece's stretch of the text, and add it to `found` if it holds enough of the piece's words."""
    stretch, start = room.stretches[piece], index.offsets[piece]
    own = index.words[start : index.offsets[piece + 1]]
    seeds, stretch["seeds"] = stretch["seeds"], 0
    if seeds < len(own) // _WORDS_A_SEED:
        return count
    first, after, words = stretch["first"], stretch["last"] + SEED_WORDS, room.words[:total]
    near = words[max(first - _reach(index, piece), 0) : after + _reach(index, piece)]
    pairs = room.pairs[: _note_pairs(near, room.pairs, ZERO + 2)]
    share, held, follows = 0.0, 0.0, False
    for at in range(len(own)):
        leads = at + 1 < len(own) and _has_pair(pairs, own[at], own[at + 1])
        if leads or follows:
            share, held = share + index.weights[start + at], held + index.units[start + at]
        follows = leads
    if share < index.min_share[0] - 1e-6 or held < index.fewest[piece] - 0.5:
        return count

    # The match goes on past its seeds, over single changed words.
    pairs = room.pairs[: _note_pairs(own, room.pairs, ZERO + 1)]
    for at in range(first - 1, max(first - _reach(index, piece), 0) - 1, -1):
        if first - at <= 3 and _has_pair(pairs, words[at], words[at + 1]):
            first = at
    for at in range(after, min(after + _reach(index, piece), total)):
        if at - after < 3 and _has_pair(pairs, words[at - 1], words[at]):
            after = at + 1
    if count < len(found):
        one = found[count]
        one["row"], one["item"], one["share"] = row, index.items[piece], min(share, 1.0)
        one["first"], one["after"] = room.places[first], room.places[after - 1] + 1
    return count + 1


@kernel
def _note_pairs(words: Array, room: Array, distance: int) -> int:
    """Make a hash set of the pairs of words that are up to `distance` apart, and return its size."""
    size = 64
    while size < 4 * len(words):
        size *= 2
    pairs = room[:size]
    for slot in range(size):
        pairs[slot] = 0
    for step in range(1, 1 + distance):
        for at in range(len(words) - step):
            key = _pair(words[at], words[at + step])
            pairs[_slot_of(pairs, key)] = key
    return size


@kernel
def _has_pair(pairs: Array, first: Any, second: Any) -> bool:
    return bool(pairs[_slot_of(pairs, _pair(first, second))] != 0)


@kernel
def _pair(first: Any, second: Any) -> Any:
    return (first * MULTIPLIER + second) * MULTIPLIER | np.uint64(1)


@kernel
def _slot_of(pairs: Array, key: Any) -> Any:
    mask = np.uint64(len(pairs) - 1)
    slot = key >> np.uint64(32) & mask
    while pairs[slot] != 0 and pairs[slot] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot
