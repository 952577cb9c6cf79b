"""The kernels of the peers' cleaners and signals, against plain Python that follows their definitions."""

import math
import re
from collections import Counter
from itertools import groupby

import pytest
import regex
from hypothesis import example, given
from hypothesis import strategies as st

from udf_calls import apply, library, share, texts_from

PIECES = [
    *("the ", "of ", "a ", "B ", "a b a b ", "c d e f g ", "7", "42 ", "é", "語", "😀", "İ"),
    *("\n", "\n\n", "\r\n", "\x85", "\t", " ", "\xa0", "#", "…", "...", ".", ". ", "!", "-", "•", ","),
    *("'", "’s", "n't", "'ll", "(", ")", '"', "://", "+", "%", "--", "/", "U.S."),
]
C4_PIECES = [
    *(
        "one two three",
        " four",
        ".",
        ". ",
        "...",
        "?",
        '"',
        "\n",
        "\n",
        "\r\n",
        " ",
        "[",
        "]",
        "[12]",
        "[edit]",
    ),
    *(
        "[citation needed]",
        "{",
        "Lorem Ipsum",
        "JavaScript",
        "terms of use",
        "Use Cookies",
        "x" * 200,
        "x" * 801,
    ),
]


def ngrams(items, size):
    return [tuple(items[start : start + size]) for start in range(len(items) - size + 1)]


def later_copies(pieces):
    return [piece for at, piece in enumerate(pieces) if piece in pieces[:at]]


@given(texts_from(PIECES), st.dictionaries(st.sampled_from("aé語😀\n"), st.text(max_size=3)))
def test_replacing_characters(texts, replacements):
    expected = [text.translate(str.maketrans(replacements)) for text in texts]
    assert apply("replace_characters", texts, list(replacements.items())) == expected


def datajuicer_reference(text, word_ngram, char_ngram):
    special = "".join(library("signals.datajuicer").special_characters() & set(text + text.lower()))
    # `str.lower` on a whole text would also look at what surrounds a letter.
    lower = "".join(character.lower()[0] for character in text)
    words = list(filter(None, (word.strip(special) for word in re.split("[ \n\t]", lower))))
    word_counts = Counter(ngrams(words, word_ngram)).values()
    char_counts = sorted(Counter(ngrams(text, char_ngram)).values(), reverse=True)
    commonest = [count for count in char_counts[: math.isqrt(len(char_counts))] if count > 1]
    return {
        "length": len(text),
        "letter_count": len(regex.findall(r"\pL", text)),
        "alphanumeric_share": share(len(regex.findall(r"[\pL\pN]", text)), len(text)),
        "special_char_share": share(sum(character in special for character in text), len(text)),
        "mean_line_length": share(len(text), len(text.splitlines())),
        "max_line_length": max(map(len, text.splitlines()), default=0),
        "word_count": sum(bool(word.strip(special)) for word in re.split("[ \n\t]", text)),
        "word_repetition": share(sum(count for count in word_counts if count > 1), sum(word_counts)),
        "char_repetition": share(sum(commonest), sum(char_counts)),
    }


@given(texts_from(PIECES), st.integers(1, 4), st.integers(1, 4))
def test_datajuicers_signals(texts, word_ngram, char_ngram):
    for text, found in zip(texts, apply("datajuicer_signals", texts, word_ngram, char_ngram), strict=True):
        assert found == pytest.approx(datajuicer_reference(text, word_ngram, char_ngram))


QUOTE = "'\"”“`‘´’‚,„»«「」『』（）〔〕【】《》〈〉⟦⟧"
MARK = QUOTE + r"…:;!?¿؟¡()\[\]{}<>_#*&。？！，、；：～·।،۔؛٪—–\p{So}"
LOWER, UPPER = r"\p{Ll}\p{Lo}", r"\p{Lu}\p{Lo}"
PUNCTUATION = r"!-/:-@\[-`{-~\p{Cc}\p{Sentence_Terminal}—”％１〈、━【「」，】；“《„’∶´（–：～«〉》）…►»"
PREFIX = regex.compile(rf"[{MARK}§%=\p{{Sc}}]|\+(?![0-9])|\.\.+")
SUFFIX = regex.compile(
    rf"(?r)(?:(?<=.)[{MARK}]|(?<=[0-9])[%+$£€¥]|n['’]t|['’](?:[sSdm]|ll|re|ve)|\.\.+"
    rf"|(?<!(?:^|[.\0])\pL)(?<=[{LOWER}0-9{MARK}]|[{UPPER}]{{2}})\.)\Z"
)
INFIX = regex.compile(
    rf"(?<=.)(?=..)(?:[\p{{So}}…]|(?<=[{LOWER}{QUOTE}])\.(?=[{UPPER}{QUOTE}])|\.\.+|(?<=\pL),(?=\pL)"
    rf"|(?<=[0-9])[-+*^](?=[0-9])|(?<=[\pL0-9])(?:--|[-–—~:<>=/])(?=\pL))"
)


def english_words(text):
    words = []
    for chunk in text.split():
        ending = []
        while found := PREFIX.match(chunk):
            words.append(found[0])
            chunk = chunk[found.end() :]
        while found := SUFFIX.search(chunk):
            ending.insert(0, found[0])
            chunk = chunk[: found.start()]
        words += [chunk] if "://" in chunk else regex.split(f"({INFIX.pattern})", chunk)
        words += ending
    return list(filter(None, words))


def jumped_characters(words, size):
    seen, total, at = set(), 0, 0
    while at + size <= len(words):
        gram = tuple(words[at : at + size])
        total += len("".join(gram)) * (gram in seen)
        at += size if gram in seen else 1
        seen.add(gram)
    return total


def datatrove_reference(text):
    tokens, split_lines = english_words(text), [line.strip() for line in text.splitlines()]
    words = [token for token in tokens if not regex.fullmatch(f"[{PUNCTUATION}]+", token)]
    signals = {
        "word_count": len(words),
        "mean_word_length": share(len("".join(words)), len(words)),
        "hash_ratio": share(text.count("#"), len(tokens)),
        "ellipsis_ratio": share(text.count("...") + text.count("…"), len(tokens)),
        "alphabetic_word_share": share(sum(bool(regex.search(r"\pL", one)) for one in tokens), len(tokens)),
        "stop_word_count": len({"the", "be", "to", "of", "and", "that", "have", "with"} & set(tokens)),
        "bullet_line_share": share(sum(one.startswith(("-", "•")) for one in split_lines), len(split_lines)),
        "ellipsis_line_share": share(
            sum(one.endswith(("...", "…")) for one in split_lines), len(split_lines)
        ),
    }
    for name, pieces in (("line", re.split("\n+", text)), ("paragraph", re.split("\n{2,}", text.strip()))):
        signals[f"repeated_{name}_share"] = share(len(later_copies(pieces)), len(pieces))
        signals[f"repeated_{name}_char_share"] = share(len("".join(later_copies(pieces))), len(text))
    for size in range(2, 5):
        top = sum(len(" ".join(gram)) * count for gram, count in Counter(ngrams(tokens, size)).most_common(1))
        signals[f"top_{size}gram_char_share"] = share(top, len(text))
    for size in range(5, 11):
        signals[f"repeated_{size}gram_char_share"] = share(jumped_characters(tokens, size), len(text))
    return signals


@given(texts_from(PIECES))
@example(["a b c d e " * 9, "“Don't,” said Mr. X-ray (e.g. 3-4%)... at http://a.b/c-d.Then"])
def test_datatroves_gopher_signals(texts):
    for text, found in zip(texts, apply("datatrove_gopher_signals", texts), strict=True):
        assert found == pytest.approx(datatrove_reference(text))


@given(texts_from(PIECES))
def test_finewebs_signals(texts):
    for text, found in zip(texts, apply("fineweb_signals", texts, 8), strict=True):
        lines = [line for line in text.split("\n") if line.strip()]
        ended = [line for line in lines if regex.match(r"\p{Sentence_Terminal}", line[-1])]
        assert found == pytest.approx(
            {
                "ended_line_share": share(len(ended), len(lines)),
                "short_line_share": share(sum(len(line) <= 8 for line in lines), len(lines)),
                "repeated_line_char_share": share(
                    len("".join(later_copies(lines))), len(text.replace("\n", ""))
                ),
                "newline_ratio": share(text.count("\n"), len(english_words(text))),
            }
        )


def sentence_count(line):
    """One, and one more for each gap between words that holds a stop and then a space."""
    runs = groupby(line, lambda one: bool(one.isspace() or regex.match(f"[{PUNCTUATION}]", one)))
    inner = [(is_gap, "".join(run)) for is_gap, run in runs][:-1]
    stop = regex.compile(r"\p{Sentence_Terminal}.*[\s\x1c-\x1f]", regex.DOTALL)
    return 1 + sum(is_gap and bool(stop.search(run)) for is_gap, run in inner)


def c4_reference(text, end_punctuation):
    kept, has_lorem_ipsum, has_curly_bracket = [], False, False
    for line in text.splitlines():
        words = line.split()
        line = re.sub(r"\[[0-9]*]|\[edit]|\[citation needed]", "", line.strip())
        is_ended = line.endswith(tuple(".?!\"'")) and not line.endswith("...")
        if len(words) < 3 or max(map(len, words)) > 1000 or (end_punctuation and not is_ended):
            continue
        has_lorem_ipsum |= "lorem ipsum" in line.lower()
        if "javascript" not in line.lower():
            has_curly_bracket |= "{" in line
            kept += [] if re.search("terms of use|use cookies", line.lower()) else [line]
    return {
        "text": "\n".join(kept).strip(),
        "sentence_count": sum(map(sentence_count, kept)),
        "long_line_count": sum(len(line) >= 200 for line in kept),
        "has_lorem_ipsum": has_lorem_ipsum,
        "has_curly_bracket": has_curly_bracket,
    }


@given(texts_from(C4_PIECES), st.booleans())
def test_c4(texts, end_punctuation):
    assert apply("c4_clean", texts, end_punctuation) == [
        c4_reference(text, end_punctuation) for text in texts
    ]
