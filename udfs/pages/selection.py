"""Which blocks stay. The model judges each block, and these rules keep together what belongs together."""

import numpy as np

from ..arrays import Array
from . import blocks as of
from .blocks import Layout
from .features import main_box, surroundings_of
from .model import Model
from .tags import HEADINGS, HIDDEN, IN_HEADING, KEEPS_LINES, NUMBERS, REGIONS

_MENUS = 1 << REGIONS.index("nav") | 1 << REGIONS.index("footer")
_FURNITURE = _MENUS | HIDDEN | 1 << REGIONS.index("aside")
_IN_LIST = 1 << REGIONS.index("li")
_WHOLES = [NUMBERS[name] for name in ("table", "ol", "ul", "dl", "blockquote")]
_COLON = 3
_STRICTNESS, _LOWEST_LIMIT = 0.7, 0.35
# A page's title may stand so many blocks before its text.
_TITLE_REACH = 12


def main_blocks(layout: Layout, model: Model) -> Array:
    around = surroundings_of(layout)
    chances = model.chances(layout, around)
    page = _Page(layout, around.words, chances)
    page.keep_the_flow()
    page.keep_listings()
    page.keep_wholes()
    page.settle_headings()
    return page.kept


class _Page:
    def __init__(self, layout: Layout, words: Array, chances: Array) -> None:
        self._elements, self._blocks, self._words, self._chances = (
            layout.elements,
            layout.blocks,
            words,
            chances,
        )
        self._owners = layout.elements[layout.blocks[:, of.OWNER]]
        self._regions = self._owners[:, of.REGION]
        self._is_link = self._blocks[:, of.LINKED] > 0.6 * (
            self._blocks[:, of.FINISH] - self._blocks[:, of.START]
        )
        self._box = layout.elements[main_box(layout, words, chances)]
        self.kept = chances >= _best_limit(chances, words)

    def keep_the_flow(self) -> None:
        """What an author adds stands beside their paragraphs, and lacks the classes of a site's boxes."""
        elements, kept = self._elements, self.kept
        is_prose = kept & (self._words > 12) & (self._owners[:, of.TAG] == NUMBERS["p"]) & ~self._is_link
        is_flow = np.zeros(len(elements), bool)
        is_flow[self._owners[is_prose, of.PARENT]] = True
        is_plain = elements[:, of.WORDS_TO] - elements[:, of.WORDS_FROM] == 1
        in_flow, at = np.zeros(len(kept), bool), self._blocks[:, of.OWNER]
        climbing = self._regions & _FURNITURE == 0
        for _ in range(6):
            climbing &= is_plain[at] & (at > 0)
            at = elements[at, of.PARENT]
            in_flow |= climbing & is_flow[at]
        is_item = self._regions & _IN_LIST > 0
        kept |= in_flow & ~self._is_link & (self._chances > 0.05)
        # A list of links belongs to the sentence that announces it.
        is_announcing = kept & (self._blocks[:, of.ENDS_SENTENCE] == _COLON) & (self._words > 3)
        before = np.maximum.accumulate(np.where(is_item, 0, np.arange(len(kept))))
        kept |= in_flow & is_item & is_announcing[before]

    def keep_listings(self) -> None:
        """The labelled pages have few listings and formulas, so the model knows little of them."""
        is_listing = (self._blocks[:, of.IS_PRE] > 0) | (self._regions & KEEPS_LINES > 0)
        if not is_listing.any():
            return
        box, elements = self._box, self._elements
        # The box of a manual's page may be one of its sections.
        while (wider := elements[box[of.WIDER]])[of.DEPTH] < box[of.DEPTH]:
            span = slice(wider[of.FIRST], wider[of.STOP])
            is_other = (self._regions[span] & _FURNITURE > 0) | (self._is_link[span] & ~self.kept[span])
            if (
                box[of.STOP] - box[of.FIRST] > 2
                and self._words[span] @ is_other > 0.25 * self._words[span].sum()
            ):
                break
            box = wider
        places = np.arange(len(is_listing))
        is_near = (
            (box[of.FIRST] <= places) & (places < box[of.STOP])
            | np.roll(self.kept, 1)
            | np.roll(self.kept, -1)
        )
        # A manual has code in its side notes, and in tabs that are hidden at first.
        listings = is_listing & is_near & (self._regions & _MENUS == 0)
        self.kept |= listings
        # So does the line that leads to one.
        self.kept |= np.roll(listings, -1) & ~self._is_link & (self._blocks[:, of.ENDS_SENTENCE] > 0)

    def keep_wholes(self) -> None:
        """A table or a list that has lost some rows says something else."""
        wholes = self._elements[np.isin(self._elements[:, of.TAG], _WHOLES)]
        first, stop = wholes[:, of.FIRST], wholes[:, of.STOP]
        kept, every, counts = (
            np.concatenate([[0], one.cumsum()]) for one in (self.kept * self._words, self._words, self.kept)
        )
        is_mostly_kept = (kept[stop] - kept[first] > 0.6 * (every[stop] - every[first])) & (
            counts[stop] - counts[first] > 0.6 * (stop - first)
        )
        edges = np.zeros(len(self.kept) + 1, int)
        np.add.at(edges, first[is_mostly_kept], 1)
        np.add.at(edges, stop[is_mostly_kept], -1)
        self.kept |= (edges.cumsum()[:-1] > 0) & (self._regions & _FURNITURE == 0)

    def settle_headings(self) -> None:
        kept, is_heading = self.kept, self._regions & IN_HEADING > 0
        if not (text := np.flatnonzero(kept & ~is_heading)).size:
            return
        kept[text[-1] + 1 :] = False
        is_visible = self._regions & _FURNITURE == 0
        is_titling = np.append(kept[1:] & ~is_heading[1:], False) & is_heading & is_visible & ~self._is_link
        kept |= is_titling & (self._chances > 0.1)
        titles = np.flatnonzero(
            (self._owners[:, of.TAG] == NUMBERS[HEADINGS[0]]) & is_visible & ~self._is_link
        )
        if (titles := titles[(text[0] - _TITLE_REACH <= titles) & (titles < text[0])]).size:
            kept[titles[-1]] = True


def _best_limit(chances: Array, words: Array) -> float:
    """It is lower on a page that the model is unsure of, as the best F1 demands, and leaves no page empty."""
    order = np.argsort(-chances)
    found, taken = (chances * words)[order].cumsum(), words[order].cumsum()
    expected_f1 = 2 * (found / (taken + found[-1])).max()
    return float(min(max(_STRICTNESS * expected_f1**2, _LOWEST_LIMIT), 0.7 * chances.max()))
