"""Compute the features by which the model of main content judges each block."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels import kernel
from . import blocks as of
from .blocks import Layout
from .tags import HEADINGS, NUMBERS, REGIONS

_LEVELS = 4
_KINDS = ("p", "li", "td", "div", "dd", "figcaption")
_HEADING_RANKS = np.zeros(len(NUMBERS))
_HEADING_RANKS[[NUMBERS[name] for name in HEADINGS]] = range(6, 0, -1)
_KIND_NUMBERS = np.array([NUMBERS[name] for name in _KINDS])[:, None]
_REGION_BITS = (1 << np.arange(len(REGIONS) + 2))[:, None]
# So many inline elements of a block are read.
MOST_INLINE = 4


class Surroundings(NamedTuple):
    """Holds ranges of blocks around each block: its ancestors' blocks, and those just before and after it."""

    starts: Array
    stops: Array
    # Blocks with the same tags and classes above them have one number.
    groups: Array
    words: Array


def surroundings_of(layout: Layout) -> Surroundings:
    elements, owners = layout.elements, layout.blocks[:, of.OWNER]
    is_alone = elements[owners, of.STOP] - elements[owners, of.FIRST] == 1
    levels = [np.where(is_alone, elements[owners, of.WIDER], owners)]
    while len(levels) < _LEVELS:
        levels.append(elements[levels[-1], of.WIDER])
    places = np.arange(len(owners))
    starts = np.concatenate(
        [elements[levels, of.FIRST], places + np.array([[-1], [1], [-4], [1], [-16], [1]])]
    )
    stops = np.concatenate([elements[levels, of.STOP], places + np.array([[0], [2], [0], [5], [0], [17]])])
    groups = np.unique(elements[owners, of.SHAPE], return_inverse=True)[1]
    words = layout.blocks[:, of.WORDS] + 0.5
    starts, stops = (np.minimum(np.maximum(side, 0), len(owners)) for side in (starts, stops))
    return Surroundings(starts, stops, groups, words)


def word_scores(layout: Layout, weights: Array) -> Array:
    """Score each block by three linear models: of its ancestors' attributes, its own, and its text."""
    scores = np.zeros((5, len(layout.blocks)))
    paths = np.zeros((4, len(layout.elements)))
    _score_words(layout.elements, layout.blocks, layout.words, layout.terms, weights, paths, scores)
    return scores


def own_features(layout: Layout, around: Surroundings, scores: Array) -> Array:
    """Return the features that need no earlier prediction: a row for each, and a column for each block."""
    blocks, owners = layout.blocks.T, layout.elements[layout.blocks[:, of.OWNER]].T
    words, total = around.words, around.words.sum()
    size, letters = blocks[of.FINISH] - blocks[of.START], blocks[of.LETTERS] + 1.0
    shares = (blocks[[of.LINKED, of.BOLDED, of.CODED]] / size).clip(0, 1)
    ranks = _HEADING_RANKS[owners[of.TAG]]
    _, first, same, copies = np.unique(
        blocks[of.HASH], return_index=True, return_inverse=True, return_counts=True
    )
    before, prose = words.cumsum() - words, words * (1 - shares[0]) * (words > 12)
    title = np.argmax(ranks * 1000 + np.minimum(words, 12) * (1 - shares[0]))
    around_words, group_words = _sums(words, around), np.bincount(around.groups, words)[around.groups]
    group_sizes = np.bincount(around.groups)[around.groups]
    rows = [
        words,
        letters / words,
        blocks[of.LINKS],
        blocks[of.LINES],
        blocks[of.ENDS_SENTENCE],
        blocks[of.IS_PRE],
        blocks[of.MARKS] / words,
        blocks[of.INLINE_TO] - blocks[of.INLINE_FROM],
        ranks,
        np.concatenate([ranks[-1:], ranks[:-1]]),
        np.concatenate([ranks[1:], ranks[:1]]),
        owners[of.DEPTH] - (owners[of.DEPTH] * prose).sum() / (prose.sum() + 1),
        copies[same],
        first[same] < np.arange(len(words)),
        before / total,
        (prose.cumsum() - prose) / (prose.sum() + 1),
        before - before[title],
        np.full(len(words), total),
        np.full(len(words), prose.sum() / total),
        group_sizes,
        group_words / total,
        group_words / group_sizes,
        np.bincount(around.groups, shares[0] * words)[around.groups] / group_words,
    ]
    tables = [
        shares,
        scores,
        blocks[[of.DIGITS, of.CAPITALS]] / letters,
        owners[of.TAG] == _KIND_NUMBERS,
        owners[of.REGION] & _REGION_BITS > 0,
        around_words,
        (around.stops - around.starts)[:_LEVELS],
        ((around.starts <= title) & (title < around.stops))[:_LEVELS],
        _sums(shares[0] * words, around) / (around_words + 1),
        _sums(prose, around)[:_LEVELS] / (prose.sum() + 1),
        *(_echoes(layout, around, cue, before, shares[0]) for cue in layout.cues),
    ]
    return np.concatenate([rows, *tables], dtype=np.float32)


def _echoes(layout: Layout, around: Surroundings, cue: Array, before: Array, linked: Array) -> Array:
    """Measure how much of a title or description each block repeats, and its distance to the best match."""
    is_cued = np.zeros(of.BUCKETS, bool)
    is_cued[cue] = True
    running = np.concatenate([[0], is_cued[layout.terms].cumsum()])
    first, stop = layout.blocks[:, of.TERMS_FROM], layout.blocks[:, of.TERMS_TO]
    likeness = 2 * (running[stop] - running[first]) / (stop - first + len(cue) + 1)
    best = np.argmax(likeness * (1 - 0.5 * linked))
    is_found = likeness[best] > 0.5
    rows = [
        likeness,
        (before - before[best]) if is_found else np.full(len(before), -1e6),
        (around.groups == around.groups[best]) * is_found,
    ]
    return np.concatenate([rows, ((around.starts <= best) & (best < around.stops))[:_LEVELS] * is_found])


def context_features(layout: Layout, around: Surroundings, chances: Array) -> Array:
    """Return features of how likely each block's neighbours are to be main content, by the first guess."""
    words, groups = around.words, around.groups
    expected = chances * words
    total = expected.sum() + 1
    near = _sums(expected, around)
    box = layout.elements[main_box(layout, words, chances)]
    places = np.arange(len(words))
    rows = [
        chances,
        np.full(len(words), total),
        (expected.cumsum() - expected) / total,
        np.bincount(groups, expected)[groups] / np.bincount(groups, words)[groups],
        np.bincount(groups, expected)[groups] / total,
        (box[of.FIRST] <= places) & (places < box[of.STOP]),
    ]
    means = _sums(chances, around) / np.maximum(around.stops - around.starts, 1)
    return np.concatenate(
        [rows, near / (_sums(words, around) + 1), near[:_LEVELS] / total, means], dtype=np.float32
    )


def main_box(layout: Layout, words: Array, chances: Array) -> int:
    """Return the innermost element that holds the most main content, less what it holds of the rest."""
    gains = np.concatenate([[0], ((chances - 0.35) * words).cumsum()])
    by_element = gains[layout.elements[:, of.STOP]] - gains[layout.elements[:, of.FIRST]]
    return len(by_element) - 1 - int(by_element[::-1].argmax())


def _sums(values: Array, around: Surroundings) -> Array:
    sums = np.empty(around.starts.shape)
    _sum_ranges(values, around.starts, around.stops, np.zeros(len(values) + 1), sums)
    return sums


@kernel
def _sum_ranges(values: Array, starts: Array, stops: Array, running: Array, sums: Array) -> None:
    for at in range(len(values)):
        running[at + 1] = running[at] + values[at]
    for row in range(len(sums)):
        for at in range(len(values)):
            sums[row, at] = running[stops[row, at]] - running[starts[row, at]]


@kernel
def _score_words(
    elements: Array, blocks: Array, words: Array, terms: Array, weights: Array, paths: Array, scores: Array
) -> None:
    """Fill in `scores`.

    `paths` gets each element's own score, and the sum, least and most on the path to it.
    """
    for element in range(1, len(elements)):
        parent, above = elements[element, of.PARENT], 0.0
        for at in range(elements[element, of.WORDS_FROM], elements[element, of.WORDS_TO]):
            above += weights[0, words[at]]
            paths[0, element] += weights[1, words[at]]
        paths[1, element] = paths[1, parent] + above
        paths[2, element], paths[3, element] = min(paths[2, parent], above), max(paths[3, parent], above)
    for number in range(len(blocks)):
        block = blocks[number]
        for row in range(4):
            scores[row, number] = paths[row, block[of.OWNER]]
        for element in range(
            block[of.INLINE_FROM], min(block[of.INLINE_TO], block[of.INLINE_FROM] + MOST_INLINE)
        ):
            scores[0, number] += paths[0, element] * (element != block[of.OWNER])
        for at in range(block[of.TERMS_FROM], block[of.TERMS_TO]):
            scores[4, number] += weights[2, terms[at]]
