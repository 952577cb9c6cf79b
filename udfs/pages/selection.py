"""Choose the blocks that stay. The model judges each, and these rules keep together what belongs together."""

import numpy as np

from ..arrays import Array
from . import blocks as of
from .blocks import Layout
from .features import main_box, surroundings_of
from .model import Model
from .tags import HEADINGS, HIDDEN, IN_HEADING, IN_NOTE, KEEPS_LINES, NAMES, NUMBERS, REGIONS

_MENUS = 1 << REGIONS.index("nav") | 1 << REGIONS.index("footer")
_ASIDE = 1 << REGIONS.index("aside")
_FURNITURE = _MENUS | HIDDEN | _ASIDE
_IS_WHOLE = np.isin(NAMES, ("table", "ol", "ul", "dl", "blockquote"))
_FOOTER, _IN_QUOTE = 1 << REGIONS.index("footer"), 1 << REGIONS.index("blockquote")
_STRUCTURES = 1 << REGIONS.index("li") | 1 << REGIONS.index("table") | _IN_QUOTE | IN_HEADING
_TEXT_TAGS = "p ul ol li dl dt dd table caption thead tbody tfoot tr th td blockquote details summary"
_IS_TEXT_TAG = np.isin(NAMES, (*_TEXT_TAGS.split(), *HEADINGS))
_RANKS = np.array([HEADINGS.index(name) + 1 if name in HEADINGS else 0 for name in NAMES])
# The words of a site's boxes, such as `share` and `related`, weigh less than this.
_BOX_WEIGHT = -0.2
_STRICTNESS, _LOWEST_LIMIT = 0.7, 0.35
# A page's title may stand so many blocks before its text.
_TITLE_REACH = 12


def main_blocks(layout: Layout, model: Model) -> Array:
    around = surroundings_of(layout)
    chances = model.chances(layout, around)
    page = _Page(layout, around.words, chances)
    page.keep_the_flow(_are_plain(layout, model))
    page.keep_listings()
    page.keep_wholes()
    page.keep_terms()
    page.keep_notes()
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
        self._layout = layout
        self._text = np.frombuffer(layout.text, np.uint8)
        self._owners = layout.elements[layout.blocks[:, of.OWNER]]
        regions = self._owners[:, of.REGION]
        # A quotation's footer names its source.
        self._regions = np.where(regions & _IN_QUOTE, regions & ~_FOOTER, regions)
        self._is_link = self._blocks[:, of.LINKED] > 0.6 * (
            self._blocks[:, of.FINISH] - self._blocks[:, of.START]
        )
        self._box = layout.elements[main_box(layout, words, chances)]
        self.kept = chances >= _best_limit(chances, words)

    def keep_the_flow(self, is_plain: Array) -> None:
        """Keep what an author added beside their paragraphs, unless it has the classes of a site's boxes."""
        elements, kept = self._elements, self.kept
        is_prose = kept & (self._owners[:, of.TAG] == NUMBERS["p"]) & ~self._is_link
        # A short page may have no long paragraph.
        is_prose &= self._words >= min(12, self._words[is_prose].max(initial=0))
        is_flow = np.zeros(len(elements), bool)
        is_flow[self._owners[is_prose, of.PARENT]] = True
        in_flow, at = np.zeros(len(kept), bool), self._blocks[:, of.OWNER]
        climbing = self._regions & _FURNITURE == 0
        for _ in range(6):
            climbing &= is_plain[at] & (at > 0)
            at = elements[at, of.PARENT]
            in_flow |= climbing & is_flow[at]
        kept |= in_flow & ~self._is_link & (self._chances > 0.05)
        # The model takes a few words or a link for a menu, wherever they stand.
        kept |= in_flow & (self._regions & _STRUCTURES > 0)

    def keep_listings(self) -> None:
        """Keep code listings and formulas near the text. The model's labelled pages had few of them."""
        # Some site builders style every paragraph as a listing is styled.
        is_set = (self._blocks[:, of.LINES] > 0) | (self._text[self._blocks[:, of.START]] == ord("$"))
        is_listing = (self._blocks[:, of.IS_PRE] > 0) | (self._regions & KEEPS_LINES > 0) & is_set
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
        # A sidebar comes before or after the text, and a side note within it or next to it.
        is_beside = self.kept | np.roll(self.kept, 1)
        is_within = (is_beside.cumsum() > 0) & (is_beside[::-1].cumsum()[::-1] > 0)
        listings &= is_within | (self._regions & _ASIDE == 0)
        self.kept |= listings
        # The line that introduces a listing stays too.
        self.kept |= np.roll(listings, -1) & ~self._is_link & (self._blocks[:, of.ENDS_SENTENCE] > 0)

    def keep_wholes(self) -> None:
        """Keep all of a table or list that is mostly kept, since without some rows it says something else."""
        wholes = self._elements[_IS_WHOLE[self._elements[:, of.TAG]]]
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

    def keep_terms(self) -> None:
        """Keep a definition and its term together, such as a function's signature.

        Without its term, a definition reads as more of the one before.
        """
        tags = self._elements[:, of.TAG]
        if not (is_term := self._owners[:, of.TAG] == NUMBERS["dt"]).any():
            return
        definitions = self._elements[tags == NUMBERS["dd"]]
        counts = np.concatenate([[0], self.kept.cumsum()])
        is_defining = np.zeros(len(self.kept) + 1, bool)
        is_defining[
            definitions[counts[definitions[:, of.STOP]] > counts[definitions[:, of.FIRST]], of.FIRST]
        ] = True
        # A definition may open with a term of its own, and several terms may share one.
        places = np.arange(len(is_defining))
        ends = np.where(np.append(is_term, False) & ~is_defining, len(is_term), places)
        following = np.minimum.accumulate(ends[::-1])[::-1][1:]
        self.kept |= is_term & is_defining[following] & (self._regions & _FURNITURE == 0)
        # A term says nothing alone, as "See also" without its links.
        is_first = self._owners[1:, of.TAG] == NUMBERS["dd"]
        self.kept[1:] |= is_first & (is_term & self.kept)[:-1] & (self._regions[1:] & _FURNITURE == 0)

    def keep_notes(self) -> None:
        """Keep footnotes that follow the text, though they often look like a sidebar, or are mostly links."""
        is_note = self._regions & (IN_NOTE | _MENUS | HIDDEN) == IN_NOTE
        if is_note.any():
            before = np.maximum.accumulate(np.where(is_note, 0, np.arange(len(is_note))))
            self.kept |= is_note & self.kept[before]

    def settle_headings(self) -> None:
        kept, is_heading = self.kept, self._regions & IN_HEADING > 0
        if not (text := np.flatnonzero(kept & ~is_heading)).size:
            return
        kept[text[-1] + 1 :] = False
        is_visible = self._regions & _FURNITURE == 0
        is_titling = np.append(kept[1:] & ~is_heading[1:], False) & is_heading & is_visible & ~self._is_link
        kept |= is_titling & (self._chances > 0.1)
        titles = np.flatnonzero((self._owners[:, of.TAG] == NUMBERS[HEADINGS[0]]) & is_visible)
        # A link there is the site's logo, unless it is most of the page's title.
        titles = titles[[not self._is_link[one] or self._is_the_title(one) for one in titles.tolist()]]
        if (titles := titles[(text[0] - _TITLE_REACH <= titles) & (titles < text[0])]).size:
            kept[titles[-1]] = True
        self._drop_idle_headings()
        self._keep_fellow_headings(is_heading, is_visible)

    def _keep_fellow_headings(self, is_heading: Array, is_visible: Array) -> None:
        """Keep a heading that is styled like the kept ones, or its text would stand under the one before."""
        is_lost = (~self.kept & is_heading & is_visible)[:-1] & (self.kept & ~is_heading)[1:]
        if is_lost.any():
            shapes, hashes = self._owners[:, of.SHAPE], self._blocks[:, of.HASH]
            known, said = (set(column[self.kept & is_heading].tolist()) for column in (shapes, hashes))
            for block in np.flatnonzero(is_lost).tolist():
                self.kept[block] = shapes[block] in known and hashes[block] not in said

    def _is_the_title(self, block: int) -> bool:
        terms = self._layout.terms[self._blocks[block, of.TERMS_FROM] : self._blocks[block, of.TERMS_TO]]
        title = set(self._layout.cues[0].tolist())
        return 2 * len(title.intersection(terms.tolist())) > max(len(title), 4)

    def _drop_idle_headings(self) -> None:
        """Drop headings that are repeated for screens of two sizes, and the labels of boxes that are gone."""
        ranks, places = _RANKS[self._owners[:, of.TAG]], np.flatnonzero(self.kept)
        own, following = places[:-1], places[1:]
        is_pair = (self._regions[own] & self._regions[following] & IN_HEADING) > 0
        is_twice = self._blocks[own, of.HASH] == self._blocks[following, of.HASH]
        is_emptied = (ranks[own] > 1) & (ranks[own] >= ranks[following]) & (ranks[following] > 0)
        is_emptied &= (following > own + 1) & (self._words[own] < 4)
        self.kept[following[is_pair & is_twice]] = False
        self.kept[own[is_emptied & ~is_twice]] = False


def _are_plain(layout: Layout, model: Model) -> Array:
    """Return, for each element, whether its attributes leave it a part of the text around it."""
    elements = layout.elements
    tags, starts, stops = elements[:, of.TAG], elements[:, of.WORDS_FROM] + 1, elements[:, of.WORDS_TO]
    running = np.concatenate([[0], model.words[0, layout.words].cumsum()])
    is_text = _IS_TEXT_TAG[tags]
    # A box around a table lets it scroll.
    is_text[:-1] |= (tags[1:] == NUMBERS["table"]) & (elements[1:, of.PARENT] == np.arange(len(tags) - 1))
    return (starts == stops) | is_text & (running[stops] - running[starts] > _BOX_WEIGHT)


def _best_limit(chances: Array, words: Array) -> float:
    """Return the least chance at which a block is kept.

    It is lower on a page that the model is unsure of, as the best F1 demands, and leaves no page empty.
    """
    order = np.argsort(-chances)
    found, taken = (chances * words)[order].cumsum(), words[order].cumsum()
    expected_f1 = 2 * (found / (taken + found[-1])).max()
    return float(min(max(_STRICTNESS * expected_f1**2, _LOWEST_LIMIT), 0.7 * chances.max()))
