"""The kernels of dedup, against plain Python that follows their definitions."""

import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from projects import words
from udf_calls import apply, udf

PIECES = ["a", "A", "b ", "Éc", "7", " ", "\n", "\n \n", ". ", "!", '"', "-", "語", "文", "。", "𠀀", "😀"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
WORD = re.compile(r"[語文𠀀]|[^\W語文𠀀]+")
UNITS = {
    "word": WORD,
    "line": re.compile(r"\S(?:.*\S)?"),
    "paragraph": re.compile(r"\S+(?:[^\S\n]*\n?[^\S\n]*\S+)*"),
    "sentence": re.compile(r'(?=\S).*?(?:。["。]*|[.!]"*(?=\s)|\S(?=[^\S\n]*(?:\n|\Z)))'),
}


def shingles(text, size, unit):
    units = re.findall(WORD if unit == "word" else r"\w", text.lower())
    return {tuple(units[at : at + size]) for at in range(max(len(units) - size, 0) + 1)} if units else {text}


def weight(text, span):
    return sum(0.5 if word in "語文𠀀" else 1 for word in WORD.findall(text, *span))


def similarity(first, second, *arguments):
    one, other = (
        pa.array([b"1234", sample])[1:] for sample in apply("shingle_sample", [first, second], *arguments)
    )
    return udf("jaccard_similarity")(one, other)[0].as_py()


@given(TEXTS, TEXTS, st.integers(1, 4), st.sampled_from(["word", "character"]))
def test_the_similarity_of_short_texts_is_exact(first, second, size, unit):
    one, other = shingles(first, size, unit), shingles(first + second, size, unit)
    assert similarity(first, first + second, size, unit) == len(one & other) / len(one | other)


@pytest.mark.parametrize(("shared", "own", "others"), [(40_000, 5000, 5000), (2000, 0, 500), (100, 0, 9900)])
def test_the_similarity_of_long_texts_is_close(shared, own, others):
    common = words(0, shared)
    found = similarity(" ".join(common + words(1, own)), " ".join(common + words(2, others)), 1)
    assert found == pytest.approx(shared / (shared + own + others), abs=0.02)


@given(TEXTS)
def test_a_simhash_is_the_majority_of_its_shingles_bits(text):
    singles = np.array(apply("simhash", WORD.findall(text) or [text], 1), np.int64)
    majority = [2 * int((singles >> bit & 1).sum()) > len(singles) for bit in range(64)]
    assert [apply("simhash", [text], 1)[0] >> bit & 1 for bit in range(64)] == majority


@given(st.lists(TEXTS, max_size=3))
def test_normalized_text_is_the_words(texts):
    spaced = (" ".join(WORD.findall(text.lower())) for text in texts)
    expected = [
        re.sub(r" ?([語文𠀀]) ?", r"\1", one) or text for one, text in zip(spaced, texts, strict=True)
    ]
    assert apply("normalize_text", texts) == expected


@given(st.lists(TEXTS, max_size=3), st.sampled_from(list(UNITS)), st.integers(1, 3), st.integers(1, 3))
def test_passages_have_their_places_and_equal_hashes_for_equal_words(texts, unit, size, fewest):
    hashes = set()
    for text, passages in zip(texts, apply("text_passages", texts, unit, size, fewest), strict=True):
        units = [found.span() for found in UNITS[unit].finditer(text) if WORD.search(found[0])]
        spans = [(first[0], last[1]) for first, last in zip(units, units[size - 1 :], strict=False)]
        if unit == "word":
            longer = ([(start, stop) for _, stop in units[at:]] for at, (start, _) in enumerate(units))
            spans = [span for own in longer for span in [one for one in own if weight(text, one) >= size][:1]]
        spans = [span for span in spans if weight(text, span) >= fewest]
        assert [(one["start"] - 1, one["start"] - 1 + one["length"]) for one in passages] == spans
        for passage, (start, stop) in zip(passages, spans, strict=True):
            hashes.add((passage["hash"], tuple(WORD.findall(text[start:stop].lower()))))
    assert len(hashes) == len({one for one, _ in hashes}) == len({one for _, one in hashes})


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("one\n[two]\nthree", "one\nthree"),
        ("one\n\n[two]\nthree", "one\n\nthree"),
        ("one\n[two]\n\n  three", "one\n\n  three"),
        ("  one\n    [two]\n[three]", "  one"),
        ("[one]\n\ntwo", "two"),
        ('He said: "[two words]." Then left.', "He said: Then left."),
        ("one\n[two] three", "one\nthree"),
        ("前文。[中间]。后文", "前文。后文"),
        ("一。[二。]「三」四。", "一。「三」四。"),
        ("a-[b]-c", "a--c"),
        ("[all]", ""),
    ],
)
def test_a_cut_leaves_the_rest_in_order_with_its_layout(marked, expected):
    found = enumerate(re.finditer(r"\[.*?\]", marked))
    spans = [{"start": one.start() - 2 * at + 1, "length": len(one[0]) - 2} for at, one in found]
    assert (
        udf("cut_spans")(re.sub(r"[][]", "", marked), [*spans[::-1] * 2, {"start": 3, "length": -2}, None])
        == expected
    )


def test_urls_are_the_same_only_if_they_name_one_page():
    pages = [
        [
            "https://Example.org/a/b",
            "http://www.example.org:80/a//./c/../b/#top",
            "example.org/a/%62/index.html",
        ],
        ["https://example.org/A/b"],
        ["https://example.org/a%2Fb"],
        ["https://example.org:8080/a/b", "example.org:8080/a/b"],
        ["https://example.org/?a=1&b=x+y", "https://example.org?b=x%20y&utm_source=z&a=1&fbclid=3"],
        ["https://example.org/?a=2&b=x+y"],
        ["https://example.org/#!/one"],
        ["https://example.org/#!/other"],
        ["https://bücher.example/", "https://xn--bcher-kva.example"],
        *([odd] for odd in ("mailto:a@example.org", "mailto:b@example.org", "http://[", "no url", "a/b.txt")),
    ]
    forms = [{udf("canonical_url")(url) for url in urls} for urls in pages]
    assert [len(one) for one in forms] == [1] * len(pages) == [1] * len(set.union(*forms))
    assert udf("canonical_url")(" ") is None
