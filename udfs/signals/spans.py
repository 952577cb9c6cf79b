"""Locate the lines and words that a signal counts, for showing a reader why a document failed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypedDict

import regex

from etl import Artifact, udf

from ..arrays import text_array
from ..terms.lists import PAGE_WORDS, Source, terms_in
from ..terms.matcher import match_terms
from ..words import word_places

Place = tuple[int, int]

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}]+")
_LINE, _PARAGRAPH = re.compile(r"\S(?:[^\n]*\S)?"), re.compile(r"\S(?:[^\n]|\n(?![^\S\n]*\n))*(?<=\S)")
_NO_PROSE = re.compile(r"(?ms)^ *(```|~~~).*?^ *\1[^\n]*|^\|[^\n]*")
_LINES_BY_SIGNAL = {"bullet_line_share": r"^[-*•‣⁃●○◦▪■·]", "ellipsis_line_share": r"(\.\.\.|…)$"}
_WORDS_BY_SIGNAL = {"symbol_word_share": r"[#…]", "alphabetic_word_share": r"^\P{L}+$"}
_LABELS_BY_SIGNAL = {"adult_share": ("explicit", "naming", "suggestive"), "junk_score": ("error", "luring")}


class Span(TypedDict):
    """Locates a part of a text, as `substr(text, start, length)` does."""

    start: int
    length: int


@udf
def signal_spans(text: str, signal: str, language: str = "en") -> list[Span]:
    r"""List the `start` and `length` of what counts toward a signal of `gopher_signals` or `junk_signals`.

    A signal of the whole text, such as `word_count`, has none. `etl browse` marks these.

    Example: signal_spans(e'Buy\nnow\nBuy', 'repeated_line_share') => [{'start': 9, 'length': 3}]
    """
    # As in `prose_of`, code and tables do not count unless little else is there.
    prose = _NO_PROSE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)
    return _spans(_places(prose if len(_WORD.findall(prose)) >= 50 else text, signal, language))


@udf
def term_spans(text: str, terms: Artifact, language: str | None = None) -> list[Span]:
    """List the `start` and `length` of each match that `term_share` counts."""
    return _spans(_term_places(text, terms, language, None))


def _spans(places: Iterable[Place]) -> list[Span]:
    return [{"start": start + 1, "length": stop - start} for start, stop in sorted(places)]


def _places(text: str, signal: str, language: str) -> Iterator[Place]:
    for unit, patterns in ((_LINE, _LINES_BY_SIGNAL), (_WORD, _WORDS_BY_SIGNAL)):
        if signal in patterns:
            yield from (one.span() for one in unit.finditer(text) if regex.search(patterns[signal], one[0]))
    if signal in _LABELS_BY_SIGNAL:
        yield from _term_places(text, PAGE_WORDS, language, _LABELS_BY_SIGNAL[signal])
    if signal.startswith(("repeated_line_", "repeated_paragraph_")):
        found = (_LINE if "line" in signal else _PARAGRAPH).finditer(text)
        yield from _later_copies((one[0], one.span()) for one in found)
    if ngram := re.fullmatch(r"(top|repeated)_(\d+)gram_char_share", signal):
        size, words = int(ngram[2]), list(_WORD.finditer(text))
        runs = [
            (tuple(one[0] for one in words[at : at + size]), (words[at].start(), words[at + size - 1].end()))
            for at in range(len(words) - size + 1)
        ]
        if ngram[1] == "repeated":
            yield from _later_copies(runs)
        else:
            for top, copies in Counter(run for run, _ in runs).most_common(1):
                yield from (place for run, place in runs if run == top and copies > 1)


def _later_copies(items: Iterable[tuple[object, Place]]) -> Iterator[Place]:
    seen = set()
    for item, place in items:
        if item in seen:
            yield place
        seen.add(item)


def _term_places(
    text: str, source: Source, language: str | None, labels: tuple[str, ...] | None
) -> list[Place]:
    listed, (starts, stops, _) = terms_in(source, language), word_places(text)
    return [
        (int(starts[first]), int(stops[first + length - 1]))
        for _, term, first, length in match_terms(text_array([text]), [0], source, language)[2].tolist()
        if labels is None or listed[term].label in labels
    ]
