"""Split a text into sentences or chunks."""

import re
from bisect import bisect_right
from itertools import accumulate

from etl import Artifact, udf

from ..arguments import check_choice

_CLOSERS = "\"')\\]”’»」』）"
_STOP = re.compile(rf"(?<![.!?…])[.!?…]++[{_CLOSERS}]*+(?=\s+(\S))|[。！？।؟።]+[{_CLOSERS}]*|\n[^\S\n]*+\n")
_LAST_WORD = re.compile(r"[\w.]+\Z")
_ABBREVIATION = re.compile(
    "mr|mrs|ms|dr|prof|sr|jr|st|mt|vs|cf|figs?|eq|vol|pp|approx|dept|gen|gov|sen|rep|lt|col|capt|rev"
    "|jan|feb|aug|sept|oct|nov|dec|nr|bzw|ca|mme|mlle|sra"
)
_BREAKS = [re.compile(one) for one in ("\n\n", "\n", r"[.!?]\s|[。！？।]", r"\s")]
_WORD = re.compile(r"\s*+\S+|\s+")


@udf
def split_sentences(text: str) -> list[str]:
    """Split a text into trimmed sentences, for sentence_split_mapper.

    One ends at a blank line, or at a stop that neither follows an initial or a common abbreviation nor
    comes before a word in lower case. These are rules, so they can differ from NLTK's trained splitter.

    Example: split_sentences('Dr. Li paid 3.50. 是的。好') => ['Dr. Li paid 3.50.', '是的。', '好']
    """
    ends = [stop.end() for stop in _STOP.finditer(text) if _ends_sentence(text, stop)]
    pieces = (text[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True))
    return list(filter(None, pieces))


@udf
def chunk_text(
    text: str, size: int, overlap: int = 0, unit: str = "character", separator: str = ""
) -> list[str]:
    r"""Cut a text into pieces of at most `size`, in the unit `character` or `word`.

    A piece ends at the last `separator` in it, which is dropped. Without one it is cut at its size, and
    the next starts `overlap` earlier. The macro `child_rows` makes documents of the pieces. This covers
    text_chunk_mapper and document___split_by_word.

    Example: chunk_text('a b c d e', 3, 1, 'word') => ['a b c', 'c d e']
    Example: chunk_text(e'One.\n\nTwo is longer.', 16, 0, 'character', e'\n\n') => ['One.', 'Two is longer.']
    """
    if check_choice("unit", unit, ("character", "word")) == "character":
        return _chunks(text, range(len(text) + 1), range(len(text) + 1), size, overlap, separator)
    places = [*(word.start() for word in re.finditer(r"\S+", text)), len(text)]
    return [one.strip() for one in _chunks(text, places, range(len(places)), size, overlap, separator)]


@udf
def even_chunks(text: str, size: int) -> list[str]:
    """Cut a text into pieces of at most `size` characters and of about equal length, so that none is a scrap.

    Each ends at a paragraph, a line, a sentence or a word: the first of these that is near the right place.

    Example: even_chunks('One two. Three four. Five six.', 25) => ['One two. Three four.', 'Five six.']
    """
    if size < 1:
        raise ValueError("a chunk's size must be 1 or more")
    chunks, start = [], 0
    while len(text) - start > size:
        even = -(-(len(text) - start) // -(-(len(text) - start) // size))
        low, aim, high = start + even * 2 // 3, start + even, start + min(size, even * 3 // 2)
        ends = ([one.end() for one in pattern.finditer(text, low, high)] for pattern in _BREAKS)
        end = min(next(filter(None, ends), [aim]), key=lambda end: abs(end - aim))
        chunks.append(text[start:end])
        start = end
    return list(filter(None, map(str.strip, [*chunks, text[start:]])))


@udf
def chunk_by_tokens(
    text: str, tokenizer: Artifact, size: int, overlap: int = 0, separator: str = ""
) -> list[str]:
    """Cut a text as `chunk_text` does, into pieces of about `size` tokens of a fitted tokenizer.

    Cuts fall between words, or within a run of over 16 characters without a space.
    """
    from ..tokens.encoding import piece_lengths

    words = [word[at : at + 16] for word in _WORD.findall(text) for at in range(0, len(word), 16)]
    places, totals = [0, *accumulate(map(len, words))], [0, *accumulate(piece_lengths(words, tokenizer))]
    return [one.strip() for one in _chunks(text, places, totals, size, overlap, separator)]


def _ends_sentence(text: str, stop: re.Match[str]) -> bool:
    if stop[1] is None:
        return True
    if stop[1].islower():
        return False
    found = _LAST_WORD.search(text, max(stop.start() - 12, 0), stop.start())
    if stop[0] != "." or not found:
        return True
    word = found[0].lower()
    is_initial = re.fullmatch(r"(?:[^\W\d]\.)*[^\W\d]", word) and found[0] != "I"
    return not (is_initial or _ABBREVIATION.fullmatch(word) or (word == "no" and stop[1].isdigit()))


def _chunks(
    text: str, places: list[int] | range, totals: list[int] | range, size: int, overlap: int, separator: str
) -> list[str]:
    """Cut a text into chunks. It may be cut at `places`, and `totals` has the size of all before each."""
    if not 0 <= overlap < size:
        raise ValueError("a chunk's size must be 1 or more, and above its overlap")
    chunks, start = [], places[0]
    while start < len(text):
        first = bisect_right(places, start) - 1
        last = max(bisect_right(totals, totals[first] + size) - 1, first + 1)
        end = following = places[last]
        if end < len(text):
            if separator and (cut := text.rfind(separator, start, end + len(separator))) >= 0:
                end, following = cut, cut + len(separator)
            elif overlap:
                following = places[max(bisect_right(totals, totals[last] - overlap - 1), first + 1)]
        chunks.append(text[start:end])
        start = following
    return [one for one in chunks if one.strip()]
