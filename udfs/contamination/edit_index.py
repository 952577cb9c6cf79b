"""Build the index that finds edited benchmark items by how many of their rare words a text holds."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from ..arrays import Array, longest, offsets_and_bytes, offsets_of, text_array
from ..characters import WORD_WEIGHT, lower_case, script_classes
from ..cleaning.repair import repair_unicode
from ..kernels import kernel
from ..lookup import slots_for
from ..words import MULTIPLIER, fold_words, place_words, word_buffer
from .items import Item, labels_in, without_formulas
from .sets import bits_for, first_of_each, is_rare

SEED_WORDS = 4
LETTER_SHIFT = np.uint64(50)
# A question with its choices is far less likely to be met by chance than a sentence of that length.
_FEWEST_WORDS, _FEWEST_WITH_CHOICES = 13, 7
# Words that are neither numbers, nor of a formula, nor of a template.
_FEWEST_TELLING_WORDS = 2


class EditIndex(NamedTuple):
    """Holds the words of each piece, and its seeds, which are runs of `SEED_WORDS` words.

    A piece is an item, its question with its choices, or a long field.
    """

    bits: Array
    seeds: Array
    slots: Array
    # Seed `i` is in the pieces `owners[owner_offsets[i]:owner_offsets[i + 1]]`.
    owner_offsets: Array
    owners: Array
    # The pieces' words in a row. The weights of each piece's sum to 1.
    offsets: Array
    words: Array
    weights: Array
    # How much each word counts towards `fewest`.
    units: Array
    # For each piece: its item, and how many of its words a text must hold.
    items: Array
    fewest: Array
    min_share: Array


def write_edit_index(items: list[Item], folder: Path, max_items: int, min_share: float) -> Array:
    """Write the index to `folder`, and return the numbers of the items that it can find."""
    labels = labels_in(items, max_items)
    pieces = [(number, *piece) for number, item in enumerate(items) for piece in _pieces(item, labels)]
    owners = np.array([number for number, _, _ in pieces], np.int64)
    texts = repair_unicode(text_array([text for _, text, _ in pieces])).to_pylist() if pieces else []
    piece_of, words, is_telling, sizes = _words_of(texts)
    counts = np.bincount(piece_of, minlength=len(pieces))
    # Copies of an item count as one.
    text_of = np.unique([hash(item.text) for item in items], return_inverse=True)[1][owners[piece_of]]

    starts = np.flatnonzero(piece_of[: 1 - SEED_WORDS] == piece_of[SEED_WORDS - 1 :])
    seeds = np.zeros(len(starts), np.uint64)
    for step in range(SEED_WORDS):
        seeds = (seeds + words[starts + step]) * MULTIPLIER
    is_seed = is_rare(seeds, text_of[starts], max_items)
    is_template = np.zeros(len(words), bool)
    for step in range(SEED_WORDS):
        is_template[starts[~is_seed] + step] = True

    vocabulary = np.unique(words, return_inverse=True)[1]
    having = np.bincount(vocabulary[first_of_each(vocabulary, text_of)])
    _, own, repeats = np.unique(vocabulary * len(pieces) + piece_of, return_inverse=True, return_counts=True)
    weights = np.log(1 + len(items) / having[vocabulary]) / repeats[own] * ~is_template
    totals, telling = (
        np.bincount(piece_of, values, len(pieces))
        for values in (weights, (is_telling & ~is_template) / repeats[own])
    )
    has_choices = np.array([one for _, _, one in pieces])
    wanted = np.where(has_choices, _FEWEST_WITH_CHOICES, _FEWEST_WORDS)
    # A short program says the same few words again and again, as do many others.
    units = np.where(has_choices[piece_of], 1, 1 / repeats[own])
    # In a script without spaces, several characters make a word.
    fewest = np.ceil(wanted * counts * WORD_WEIGHT / np.bincount(piece_of, sizes, len(pieces)).clip(1))
    is_sought = (np.bincount(piece_of, units, len(pieces)) > fewest - 0.5) & (
        telling > _FEWEST_TELLING_WORDS - 0.5
    )

    is_seed &= is_sought[piece_of[starts]]
    seeds, seed_pieces = seeds[is_seed], piece_of[starts[is_seed]]
    order = first_of_each(seeds, seed_pieces)
    distinct, sharing = np.unique(seeds[order], return_counts=True)
    index = EditIndex(
        bits_for(distinct >> np.uint64(32)),
        distinct,
        slots_for(distinct),
        offsets_of(sharing),
        seed_pieces[order].astype(np.int32),
        offsets_of(counts),
        words,
        (weights / totals[piece_of].clip(1e-9)).astype(np.float32),
        units.astype(np.float32),
        owners,
        fewest.astype(np.int64),
        np.array([min_share]),
    )
    for name, values in index._asdict().items():
        np.save(folder / f"edits_{name}.npy", values)
    return np.unique(owners[seed_pieces])


@cache
def load_edit_index(folder: Path) -> EditIndex | None:
    if not (folder / "edits_seeds.npy").exists():
        return None
    return EditIndex(*(np.load(folder / f"edits_{name}.npy") for name in EditIndex._fields))


@cache
def lone_letters() -> Array:
    """Return the hashes of one-letter words, indexed by their high bits.

    They label choices, so are skipped.
    """
    text, table = " ".join(ascii_lowercase).encode(), np.zeros(1 << 64 - int(LETTER_SHIFT), np.uint64)
    hashes = word_buffer(len(text))
    count = fold_words(np.frombuffer(text, np.uint8), script_classes(), lower_case(), hashes)
    table[hashes[:count] >> LETTER_SHIFT] = hashes[:count]
    return table


def _pieces(item: Item, labels: set[str]) -> Iterator[tuple[str, bool]]:
    """Yield each piece of an item, with whether it has choices."""
    single = [field for field in item.single if field not in labels]
    whole = item.text
    for label in labels.intersection(item.single):
        whole = f"\n{whole}\n".replace(f"\n{label}\n", "\n")
    yield whole, len(single) + len(item.listed) > 2
    if len(single) > 1 and len(item.listed) > 1:
        yield from (("\n".join([field, *item.listed]), True) for field in single[:2] if " " in field)
    yield from ((field, False) for field in single if field != whole.strip())


def _words_of(texts: list[str]) -> tuple[Array, Array, Array, Array]:
    """Return the text number, hash, whether it is prose, and size of each word but lone letters."""
    (owners, words, sizes), (_, masked, _) = _fold(texts), _fold(list(map(without_formulas, texts)))
    is_kept = lone_letters()[words >> LETTER_SHIFT] != words
    return owners[is_kept], words[is_kept], masked[is_kept] & np.uint64(1) != 0, sizes[is_kept]


def _fold(texts: list[str]) -> tuple[Array, Array, Array]:
    offsets, data = offsets_and_bytes(text_array(texts))
    counts, words, sizes = (
        np.zeros(len(texts), np.int64),
        word_buffer(len(data)),
        word_buffer(len(data), np.int64),
    )
    places = word_buffer(longest(offsets), np.int32)
    total = _fold_each(offsets, data, script_classes(), lower_case(), places, counts, words, sizes)
    return np.repeat(np.arange(len(texts)), counts), words[:total], sizes[:total]


@kernel
def _fold_each(
    offsets: Array,
    data: Array,
    classes: Array,
    lower: Array,
    places: Array,
    counts: Array,
    words: Array,
    sizes: Array,
) -> int:
    total = 0
    for row in range(len(counts)):
        text = data[offsets[row] : offsets[row + 1]]
        counts[row] = fold_words(text, classes, lower, words[total:])
        place_words(text, classes, places, places, sizes[total:])
        for at in range(total, total + counts[row]):
            sizes[at] = sizes[at + 1] - sizes[at]
        total += counts[row]
    return total
