"""The compiled kernels, against plain Python that follows their definitions."""

import re
import statistics
import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from datasketch import MinHash, MinHashLSH
from hypothesis import example, given
from hypothesis import strategies as st

from projects import prose
from udf_calls import apply, library, share, udf

PIECES = [
    "the ",
    "of ",
    "a ",
    "b ",
    "é ",
    "a b a b ",
    "#",
    "…",
    "-",
    "* ",
    "7 ",
    "\n",
    "\n\n",
    "\t",
    "\xa0",
    "語",
]
REPETITIVE = st.lists(st.sampled_from(PIECES), max_size=80).map("".join)
SPACES = st.text(" \t\n\r\v\x85\xa0\u2028\u3000aé語", max_size=30)


def ngrams(words, size):
    return [tuple(words[start : start + size]) for start in range(len(words) - size + 1)]


def length(items):
    return sum(map(len, items))


def dolma_reference(text):
    words, lines = text.split(), re.split(r"\n+", text)
    repeated = [line for line in lines if lines.count(line) > 1]
    signals = {
        "word_count": len(words),
        "median_word_length": statistics.median(map(len, words)) if words else 0,
        "symbol_word_share": share(sum("#" in word or "…" in word for word in words), len(words)),
        "alphabetic_word_share": share(sum(any(map(str.isalpha, word)) for word in words), len(words)),
        "stop_word_count": sum(word in ("the", "of") for word in words),
        "bullet_line_share": share(sum(line.startswith(("*", "-")) for line in lines), len(lines)),
        "ellipsis_line_share": share(sum(line.endswith("…") for line in lines), len(lines)),
        "repeated_line_share": share(len(repeated), len(lines)),
        "repeated_line_char_share": length(repeated) / max(length(words), 1),
    }
    for size in range(2, 11):
        counts = Counter(ngrams(words, size))
        if size < 5:
            top = sum(length(gram) * count for gram, count in counts.most_common(1))
            signals[f"top_{size}gram_char_share"] = share(top, length(words))
        else:
            chars = [(length(gram) * count, count) for gram, count in counts.items()]
            again = sum(total for total, count in chars if count > 1)
            signals[f"repeated_{size}gram_char_share"] = share(again, sum(total for total, _ in chars))
    return signals


@given(st.lists(REPETITIVE, min_size=1, max_size=3))
@example(["", "\n", "a " * 50])
def test_dolmas_signals(texts):
    for text, found in zip(texts, apply("dolma_gopher_signals", texts), strict=True):
        assert found == pytest.approx(dolma_reference(text))


@given(REPETITIVE.map(lambda text: text.replace("語", "")))
def test_only_later_copies_count_as_repeats(text):
    (found,) = apply("gopher_signals", [text])
    words = text.split()
    lines = [line for line in (line.lstrip(" \t") for line in text.split("\n")) if line]
    assert found["repeated_line_share"] == pytest.approx(share(len(lines) - len(set(lines)), len(lines)))
    for size in range(5, 11):
        grams = ngrams(words, size)
        covered = {
            at
            for start, gram in enumerate(grams)
            if gram in grams[:start]
            for at in range(start, start + size)
        }
        expected = share(length(words[at] for at in covered), length(words))
        assert found[f"repeated_{size}gram_char_share"] == pytest.approx(expected)


def test_blank_lines_are_no_repeats_and_equal_paragraphs_are():
    spaced, doubled = apply(
        "gopher_signals", ["\n\n\n\n".join(f"part {n}" for n in range(8)), "a\nb\n\na\nc\n\na\nb\n\nd"]
    )
    assert spaced["repeated_line_share"] == spaced["repeated_paragraph_share"] == 0
    assert (doubled["repeated_paragraph_share"], doubled["repeated_paragraph_char_share"]) == (1 / 4, 2 / 7)


def test_scripts_without_spaces_have_words():
    found = apply("gopher_signals", ["漢字" * 30, "ひらが" * 30, "ภาษาไ" * 30])
    assert [signals["word_count"] for signals in found] == [30, 30, 30]


@given(st.lists(SPACES, min_size=1, max_size=3))
def test_whitespace(texts):
    for text, tidy in zip(texts, apply("normalize_whitespace", texts), strict=True):
        assert [line.split() for line in tidy.split("\n") if line.strip()] == [
            line.split() for line in text.splitlines() if line.strip()
        ]
        assert not re.search(r"[\r\v\x85\u2028]|\n{4}|\A\n|\n\Z", tidy)


@given(st.lists(st.from_regex(r"[aé語][ \xa0aé語]{0,20}", fullmatch=True), max_size=4), st.integers(2, 5))
def test_paragraphs_get_single_spaces_and_one_blank_line(paragraphs, breaks):
    expected = "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)
    assert apply("normalize_whitespace", [("\r\n" * breaks).join(paragraphs)]) == [expected]


@given(st.text(st.characters(min_codepoint=0x100, exclude_categories=["Cs", "Cf"]), max_size=20))
@example("e\u0301 \u1100\u1161 \u2126 か\u3099")
def test_unicode_is_composed(text):
    assert apply("repair_unicode", [text]) == [unicodedata.normalize("NFC", text)]


def test_mojibake_and_controls_go_and_real_accents_stay():
    cases = {
        "cafÃ© â€” donâ€™t": "café — don’t",
        "Привет".encode().decode("cp1252"): "Привет",
        "a\0b\u200bc\ufeff \x1b[31mred\x1b[0m": "abc red",
        "«\xa0été\xa0» NÃO Größe": "«\xa0été\xa0» NÃO Größe",
        "می\u200cرود 👩\u200d💻": "می\u200cرود 👩\u200d💻",
    }
    assert apply("repair_unicode", list(cases)) == list(cases.values())


def test_language_detection_takes_any_text():
    found = apply("detect_language", ["", "\0\x7f\x85", prose(1, "ru", 24) + "\x7f"])
    assert [one["language"] for one in found] == ["und", "und", "ru"]


@pytest.mark.parametrize(
    ("permutations", "seed", "width", "count"), [(128, 1, 5, 300), (112, 7, 3, 9000), (7, 0, 5, 2)]
)
def test_signatures_equal_datasketchs_for_the_same_shingle_hashes(permutations, seed, width, count):
    text = " ".join(f"word{number}" for number in range(count))
    (signature,) = apply("minhash_signature", [text], width, permutations, seed)

    arrays, characters, words = map(library, ("arrays", "characters", "words"))

    hashes = words.word_buffer(len(text))
    data = arrays.offsets_and_bytes(pa.array([text]))[1]
    assert words.fold_words(data, characters.script_classes(), characters.lower_case(), hashes) == count
    width = min(width, count)
    reference = MinHash(permutations, seed, hashfunc=int)
    for start in range(count - width + 1):
        reference.update(words.hash_window(hashes, start, width) >> 32)
    assert np.frombuffer(signature, np.uint32).tolist() == reference.hashvalues.tolist()


@pytest.mark.parametrize("permutations", [64, 128, 250])
def test_as_many_bands_are_chosen_as_datasketch_would(permutations):
    signature = pa.array(apply("minhash_signature", ["a"], 5, permutations))
    for threshold in (0.3, 0.5, 0.7, 0.8, 0.9, 0.95):
        assert (
            len(udf("lsh_bands")(signature, threshold)[0])
            == MinHashLSH(threshold, permutations, (0.05, 0.95)).b
        )


def test_similarity_estimates_jaccard():
    first, second = (" ".join(f"w{n}" for n in range(start, start + 300)) for start in (0, 100))
    one, other, shouted = (
        pa.array([signature])
        for signature in apply("minhash_signature", [first, second, first.upper() + "!"], 1, 2048)
    )
    assert udf("minhash_similarity")(one, other)[0].as_py() == pytest.approx(0.5, abs=0.04)
    assert one == shouted
