"""Find the words and phrases of a list in texts, whatever their case and punctuation."""

from random import Random
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl import Artifact, Batch, udf

from ..arrays import (
    Array,
    flag_array,
    list_array,
    longest,
    number_array,
    offsets_and_bytes,
    offsets_of,
    share,
    text_array,
)
from ..characters import lower_case, script_classes
from ..kernels import kernel
from ..loaded_models import once
from ..lookup import look_up, slots_for
from ..signals.datajuicer import raw_words, refined
from ..words import MULTIPLIER, fold_words, word_buffer, word_places
from .lists import Source, Term, terms_in, written_terms


class Match(TypedDict):
    term: str
    label: str | None


class _Index(NamedTuple):
    """Holds a hash of each term, and of each prefix of its words."""

    keys: Array
    slots: Array
    # The term's place in its list, or -1 for a start that is no term.
    places: Array


@udf
def stop_word_share(text: Batch[str], language: Batch[str]) -> Batch[float]:
    """Return the share of the words that are stop words of the language, by the 58 lists of stopwords-iso.

    It is 0 for a language without a list.

    Example: stop_word_share('Der Hund und die Katze', 'de') => 0.6
    """
    return _shares(text, "stop_words", language)


@udf
def flagged_word_share(text: Batch[str], language: Batch[str]) -> Batch[float]:
    """Return the share of the words that are obscene or slurs, as a score of toxicity.

    The library has [lists](../guides/filter.md#drop-documents-with-offensive-words) for 32 languages.
    It is 0 for others.

    Example: flagged_word_share('What a load of bullshit', 'en') => 0.2
    """
    return _shares(text, "flagged_words", language)


@udf
def term_share(text: Batch[str], terms: Artifact, language: Batch[str | None] = None) -> Batch[float]:  # type: ignore[assignment]
    """Return the share of the words that lie in a term of a list from `index_terms`.

    Words are runs of letters and digits in any case, or single characters in scripts without spaces. The
    longest term wins. Without a language, the terms of all count.
    """
    return _shares(text, terms, language)


@udf
def listed_word_count(text: Batch[str], language: Batch[str], lists: str) -> Batch[int | None]:
    """Count a text's words that the JSON `lists` has for its language, or give null if it has no such list.

    Example: listed_word_count('Der Hund und der Ball', 'de', '{"deu": ["der", "und"]}') => 3
    """
    counts, terms = np.full(len(text), -1), written_terms(lists)
    for code, rows in rows_by_language(language).items():
        if terms_in(terms, code):
            counts[rows] = np.bincount(match_terms(text, rows, terms, code)[2][:, 0], minlength=len(text))[
                rows
            ]
    return pc.if_else(flag_array(counts >= 0), number_array(counts), pa.nulls(len(text), pa.int64()))


@udf
def find_terms(text: Batch[str], terms: Artifact, language: Batch[str | None] = None) -> Batch[list[Match]]:  # type: ignore[assignment]
    """List the `term` and `label` of each match, in order. It matches as `term_share` does."""
    found: list[list[Term]] = [[] for _ in range(len(text))]
    for code, rows in rows_by_language(language).items():
        listed = terms_in(terms, code)
        _, _, matches = match_terms(text, rows, terms, code)
        for row, place, _, _ in matches.tolist():
            found[row].append(listed[place])
    flat = [{"term": one.term, "label": one.label} for row_terms in found for one in row_terms]
    kind = pa.struct([("term", pa.large_string()), ("label", pa.large_string())])
    return list_array(offsets_of(list(map(len, found))), pa.array(flat, kind))


@udf
def swap_terms(text: str, terms: Artifact, rate: float = 1.0, seed: int = 1) -> str:
    """Replace about `rate` of the terms in a text with their `replacement`, in the same case.

    It serves for counterfactual copies, synonyms and homophones, and knows no grammar.
    """
    _, _, matches = match_terms(text_array([text]), [0], terms, None)
    if not len(matches):
        return text
    listed, (starts, stops, _), random = terms_in(terms, None), word_places(text), Random(f"{seed}:{text}")
    pieces, done = [], 0
    for _, place, first, length in matches.tolist():
        start, stop = starts[first], stops[first + length - 1]
        if (new := listed[place].replacement) and random.random() < rate:
            old = text[start:stop]
            cased = new.upper() if old.isupper() and len(old) > 1 else new
            pieces += [text[done:start], cased[0].upper() + cased[1:] if old[0].isupper() else cased]
            done = stop
    return "".join([*pieces, text[done:]])


@udf
def datajuicer_term_share(
    text: str, terms: Artifact, language: str | None = None, groups: list[int] | None = None, joiner: str = ""
) -> float:
    """Return what `term_share` does, but split words as stopwords_filter and flagged_words_filter do.

    `groups`, such as `[2]`, also counts each run of so many words, joined, as `use_words_aug` does.
    """
    words = list(filter(None, map(refined, raw_words(text.lower()))))
    runs = [
        joiner.join(words[at : at + size]) for size in groups or [] for at in range(len(words) - size + 1)
    ]
    return sum(map(_spellings(terms, language).__contains__, words + runs)) / max(len(words + runs), 1)


def _shares(texts: pa.Array, source: Source, languages: pa.Array) -> pa.Array:
    shares = np.zeros(len(texts))
    for code, rows in rows_by_language(languages).items():
        words, covered, _ = match_terms(texts, rows, source, code)
        shares[rows] = share(covered, words)
    return number_array(shares)


def rows_by_language(languages: pa.Array) -> dict[str | None, list[int]]:
    rows: dict[str | None, list[int]] = {}
    for row, code in enumerate(languages.to_pylist()):
        rows.setdefault(code, []).append(row)
    return rows


def match_terms(texts: pa.Array, rows: list[int], source: Source, language: str | None) -> tuple[Array, ...]:
    """Return each row's count of words, its count of words in terms, and the matches.

    A match is a row, a term, its first word and its length.
    """
    offsets, data = offsets_and_bytes(texts)
    words, covered = np.zeros((2, len(rows)), np.int64)
    index = _index(source, language)
    matches = np.empty((np.diff(offsets)[rows].sum(), 4), np.int32)
    tables, hashes = (script_classes(), lower_case()), word_buffer(longest(offsets))
    found = words, covered, matches
    count = (
        _match_each(offsets, data, np.array(rows), tables, tuple(index), hashes, found)
        if len(index.keys)
        else 0
    )
    return words, covered, matches[:count]


@once
def _index(source: Source, language: str | None) -> _Index:
    places: dict[int, int] = {}
    for place, one in enumerate(terms_in(source, language)):
        key, hashes = 0, word_buffer(len(one.term))
        count = fold_words(np.frombuffer(one.term.encode(), np.uint8), script_classes(), lower_case(), hashes)
        for word in hashes[:count].tolist():
            key = (key * int(MULTIPLIER) + word) % 2**64
            places.setdefault(key, -1)
        if count and places[key] < 0:
            places[key] = place
    keys = np.array(list(places), np.uint64)
    return _Index(keys, slots_for(keys), np.array(list(places.values()), np.int64))


@once
def _spellings(terms: Artifact, language: str | None) -> frozenset[str]:
    return frozenset(one.term for one in terms_in(terms, language))


@kernel
def _match_each(
    offsets: Array, data: Array, rows: Array, tables: Any, index: Any, hashes: Array, found: Any
) -> int:
    keys, slots, places = index
    words, covered, matches = found
    count = 0
    for number in range(len(rows)):
        row, at = rows[number], 0
        total = fold_words(data[offsets[row] : offsets[row + 1]], tables[0], tables[1], hashes)
        words[number] = total
        while at < total:
            key, length, place = np.uint64(0), 0, -1
            for end in range(at, total):
                key = key * MULTIPLIER + hashes[np.uint64(end)]
                entry = look_up(keys, slots, key)
                if entry < 0:
                    break
                if places[entry] >= 0:
                    length, place = end + 1 - at, places[entry]
            if length:
                matches[count, 0], matches[count, 1] = row, place
                matches[count, 2], matches[count, 3] = at, length
                count += 1
                covered[number] += length
            at += max(length, 1)
    return count
