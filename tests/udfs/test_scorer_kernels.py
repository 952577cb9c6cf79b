"""The kernels of word lists, personal data and learned scores, against plain Python."""

import math
import re
from collections import Counter
from tempfile import mkdtemp

import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from etl import Artifact
from udf_calls import apply, library, share, texts_from, udf

WORDS = ["a ", "A", "b ", "b, ", "c-", "É", "é ", "7", "語", "\n", " "]


def words_of(text):
    """Runs of letters and digits in lower case, or single characters in scripts without spaces."""
    tables = library("characters")
    classes, lower, spaced = tables.script_classes(), tables.lower_case(), ""
    for point in map(ord, text):
        letter = chr(lower[point] if point < len(lower) else point)
        stands_alone = classes[point] >> tables.WEIGHT_SHIFT
        is_word = classes[point] & (tables.LETTER | tables.DIGIT)
        spaced += " " if not is_word else f" {letter} " if stands_alone else letter
    return tuple(spaced.split())


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    def fitted(trainer, columns, *arguments):
        folder = Artifact(mkdtemp(dir=tmp_path_factory.getbasetemp()))
        udf(trainer)(pa.table(columns), folder, *arguments)
        return folder

    return fitted


@given(
    texts_from(WORDS), st.lists(st.lists(st.sampled_from(WORDS), max_size=3).map("".join).filter(words_of))
)
def test_the_longest_term_wins(fit, texts, terms):
    listed = fit("index_terms", {"term": pa.array(terms, pa.string())})
    spellings = {words_of(term): term.strip() for term in reversed(terms)}
    everywhere = pa.nulls(len(texts))
    results = (apply(name, texts, listed, everywhere) for name in ("find_terms", "term_share"))
    for text, found, found_share in zip(texts, *results, strict=True):
        words, at, matches = words_of(text), 0, []
        while at < len(words):
            longest = max((one for one in spellings if words[at : at + len(one)] == one), key=len, default=())
            matches += [longest] if longest else []
            at += len(longest) or 1
        assert [one["term"] for one in found] == [spellings[one] for one in matches]
        assert found_share == pytest.approx(share(sum(map(len, matches)), len(words)))


@given(texts_from(["1", "234", ".", " ", "-", "(", ":", "::", "fe", "@", "_", "x" * 9, "-----BEGIN", "é"]))
def test_candidates_for_personal_data(texts):
    kernel, expected = library("privacy.candidates"), []

    def is_long(run):
        return len(re.findall(rb"\d", run)) >= (4 if run.count(b".") >= 3 else 7)

    definitions = {
        kernel.AT_SIGN: (rb"@", bool),
        kernel.NUMBER: (rb"\d(?:[ ().\-/]{0,3}\d)*", is_long),
        kernel.COLONS: (rb"[\da-fA-F:]+", re.compile(rb"(?=.*\d)(?:.*::|(?:[^:]*:){6})").match),
        kernel.TOKEN: (rb"[\w-]{20,}", re.compile(rb"(?=.*\d).*[a-zA-Z]").match),
        kernel.KEY_BLOCK: (rb"-----BEGIN", bool),
    }
    for row, text in enumerate(texts):
        for kind, (pattern, counts) in definitions.items():
            expected += [
                [row, kind, *run.span()] for run in re.finditer(pattern, text.encode()) if counts(run[0])
            ]
    assert sorted(kernel.find_candidates(pa.array(["before", *texts])[1:]).tolist()) == sorted(expected)


def runs_up_to(items, size):
    return Counter(items[at : at + n] for n in range(1, size + 1) for at in range(len(items) - n + 1))


@given(texts_from(WORDS, max_pieces=12), st.sampled_from(["words", "characters", "both"]))
def test_a_bag_counts_each_ngram(texts, features):
    bags = library("scorers.features").bags_of(pa.array(["before", *texts])[1:], features)
    buckets_of = {}
    for row, text in enumerate(texts):
        counts = runs_up_to(words_of(text), 2 * (features != "characters"))
        counts += runs_up_to(text, 4 * (features != "words"))
        own = slice(*bags.ends[row : row + 2])
        assume(len(bags.counts[own]) != len(counts) - 1)  # two n-grams may share a bucket
        assert sorted(bags.counts[own]) == sorted(counts.values())
        buckets_of[text] = set(counts), set(bags.buckets[own].tolist())
    ngrams, buckets = (set.intersection(*sets) for sets in zip(*buckets_of.values(), strict=True))
    assert len(buckets) >= len(ngrams)


def runs_in(text, order):
    lines = [(*words, "\n") for words in map(words_of, text.split("\n")) if words]
    stream = ("\n",) * order + sum(lines, ())
    return [stream[end - order : end] for end in range(order + 1, len(stream) + 1)]


def kneser_ney(counts, run):
    """`counts` is of the runs of this length."""
    if not run:
        return None
    shorter = kneser_ney(Counter(one[1:] for one in counts), run[1:]) or 1 / (len(counts) + 1)
    alike = [count for one, count in counts.items() if one[:-1] == run[:-1]]
    return (max(counts[run] - 0.75, 0) + 0.75 * len(alike) * shorter) / sum(alike) if alike else shorter


@given(
    texts_from(WORDS).filter(lambda texts: any(map(words_of, texts))), texts_from(WORDS), st.integers(1, 4)
)
def test_perplexity(fit, training, texts, order):
    model = fit("fit_ngrams", {"text": training}, order)
    counts = Counter(run for text in training for run in runs_in(text, order))
    for text, found in zip(texts, apply("ngram_perplexity", texts, model), strict=True):
        surprises = [-math.log(kneser_ney(counts, run)) for run in runs_in(text, order)]
        assert found == (pytest.approx(math.exp(sum(surprises) / len(surprises))) if surprises else None)
