"""Clean a text by its words and sentences, or by the spelling of one language."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from etl import udf

from ..arguments import check_choice, needing_extra
from ..loaded_models import once
from ..signals.datajuicer import raw_words, refined
from .characters import FORMS

_FTFY_MAY_FIX = re.compile(r"[^\t\n -~]|&#?\w{1,24};")
_SENTENCE = re.compile(r"[^.。！!？?]*(?:[.。！!？?]+[’”]*|\Z)")
_STOP_AND_NEXT = [re.compile(f"{stop}[^’”]") for stop in ("[.。！!？?]", "……", "[.。！!？?…][’”]")]
_NOT_COMPARED = re.compile("[^a-zA-Z0-9\u4e00-\u9fa5\t ]")
_CHINESE_MODES = "s2t t2s s2tw tw2s s2hk hk2s s2twp tw2sp t2tw tw2t hk2t t2hk t2jp jp2t"
_INITIALS = "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ"
_VOWELS = "ㅏㅐㅑㅒㅓㅔㅕㅖㅗㅘㅙㅚㅛㅜㅝㅞㅟㅠㅡㅢㅣ"


@udf
def fix_text(text: str, form: str = "NFC") -> str:
    """Apply all of ftfy's fixes, as in fix_unicode_mapper.

    They cover mojibake, entities, curly quotes, ligatures and widths. Lines of plain ASCII cannot need them,
    and are skipped.

    Example: fix_text('“ﬁsh” &amp; cafÃ©') => '"fish" & café'
    """
    import ftfy

    known: Any = check_choice("form", form.upper(), FORMS)
    config = ftfy.TextFixerConfig(normalization=known, explain=False)
    if not _FTFY_MAY_FIX.search(text):
        return text
    lines = re.findall(".*\n|.+", text)
    for number, line in enumerate(lines):
        # From the first tag on, ftfy takes entities to be meant.
        config = config._replace(unescape_html=False) if "<" in line else config
        lines[number] = ftfy.fix_text(line, config) if _FTFY_MAY_FIX.search(line) else line
    return "".join(lines)


@udf
def datajuicer_remove_long_words(text: str, min_length: int, max_length: int) -> str:
    """Keep only the words whose length is in a range, as in remove_long_words_mapper.

    A word may fit with or without its punctuation. Runs of spaces and blank lines are lost. The macro
    `remove_long_words` keeps them.

    Example: datajuicer_remove_long_words('a fine (short) extraordinary day', 2, 5) => 'fine (short) day'
    """
    return _keeping_words(
        text, lambda word: min_length <= len(refined(word) if len(word) > max_length else word) <= max_length
    )


@udf
def datajuicer_remove_words_with(text: str, substrings: list[str] | None = None) -> str:
    """Remove the words that hold one of `substrings`, as in remove_words_with_incorrect_substrings_mapper.

    By default they are http, www, .com, href and //. Runs of spaces and blank lines are lost.

    Example: datajuicer_remove_words_with('see www.example.org  now') => 'see now'
    """
    unwanted = ["http", "www", ".com", "href", "//"] if substrings is None else substrings
    return _keeping_words(text, lambda word: not any(map(refined(word).__contains__, unwanted)))


@udf
def datajuicer_remove_pieces_with(text: str, pieces: str, substrings: list[str]) -> str:
    """Do what `datajuicer_remove_words_with` does under `tokenization: true`.

    `pieces` comes from `sentence_pieces`. A text that loses a piece is made anew from the others, with the
    spaces that they mark.

    Example: datajuicer_remove_pieces_with('see www now', '▁see ▁www ▁no w', ['www']) => 'see now'
    """
    every = pieces.split(" ")
    kept = [one for one in every if not any(map(refined(one.replace("▁", "")).__contains__, substrings))]
    return text if kept == every else "".join(kept).replace("▁", " ").strip(" ")


@udf
def remove_repeated_sentences(
    text: str, ignore_case: bool = False, ignore_marks: bool = True, min_length: int = 2
) -> str:
    """Remove the later copies of each sentence within a text.

    Sentences that are shorter than `min_length` stay. `ignore_marks` compares only ASCII letters, digits,
    blanks and Han, so turn it off for other scripts.

    Example: remove_repeated_sentences('Buy now! It is good. Buy now!') => 'Buy now! It is good.'
    """
    return _without_repeats(text, _SENTENCE.findall, ignore_case, ignore_marks, min_length)


@udf
def datajuicer_remove_repeated_sentences(
    text: str, ignore_case: bool = False, ignore_marks: bool = True, min_length: int = 2
) -> str:
    """Remove repeated sentences as remove_repeat_sentences_mapper does.

    Unlike `remove_repeated_sentences`, it cuts even within a `...`.

    Example: datajuicer_remove_repeated_sentences('Go on... Go on... Stop.') => 'Go on..... Stop.'
    """

    def sentences(line: str) -> list[str]:
        cuts = sorted({stop.end() - 1 for pattern in _STOP_AND_NEXT for stop in pattern.finditer(line)})
        return [line[start:end] for start, end in pairwise([0, *cuts, len(line)])]

    return _without_repeats(text, sentences, ignore_case, ignore_marks, min_length)


@udf
def convert_chinese(text: str, mode: str = "s2t") -> str:
    """Convert between simplified, traditional, Taiwan's, Hong Kong's and Japan's forms of Chinese characters.

    This covers chinese_convert_mapper. `mode` is one of OpenCC's, such as s2t, t2s, s2twp or t2jp. It needs
    the extra `chinese`.

    Example: convert_chinese('汉语') => '漢語'
    """
    # OpenCC takes a NUL for the end of the text.
    return "\0".join(map(_converter(mode).convert, text.split("\0")))


@udf
def reduce_korean_emoticons(text: str, repeats: int = 2) -> str:
    """Shorten each run of one Korean jamo, as in korean___reduce_emoticon.

    A syllable that formed by accident between two runs is split first.

    Example: reduce_korean_emoticons('웃겨ㅋㅋㅋ쿠ㅜㅜㅜ') => '웃겨ㅋㅋㅜㅜ'
    """

    def split(syllable: re.Match[str]) -> str:
        initial, rest = divmod(ord(syllable[0]) - ord("가"), 21 * 28)
        jamo = _INITIALS[initial] + _VOWELS[rest // 28]
        is_accident = rest % 28 == 0 and jamo == text[syllable.start() - 1] + text[syllable.end()]
        return jamo if is_accident else syllable[0]

    apart = re.sub("(?<=[ㄱ-ㅎ])[가-힣](?=[ㅏ-ㅣ])", split, text)
    return re.sub(r"([ㄱ-ㅣ])\1+", lambda run: run[0][: max(repeats, 1)], apart)


def _without_repeats(
    text: str, sentences: Callable[[str], list[str]], ignore_case: bool, ignore_marks: bool, min_length: int
) -> str:
    seen: set[str] = set()

    def is_new(sentence: str) -> bool:
        key = sentence.strip().lower() if ignore_case else sentence.strip()
        key = _NOT_COMPARED.sub("", key) if ignore_marks else key
        is_copy = key in seen and len(key) >= min_length
        seen.add(key)
        return not is_copy

    return "\n".join("".join(filter(is_new, sentences(line))) for line in text.split("\n"))


def _keeping_words(text: str, is_kept: Callable[[str], bool]) -> str:
    def joined(piece: str, gaps: str) -> str:
        if not gaps:
            return " ".join(filter(is_kept, raw_words(piece)))
        return gaps[0].join(filter(None, (joined(part, gaps[1:]) for part in piece.split(gaps[0]))))

    return joined(text, "\n\t")


@once
def _converter(mode: str) -> Any:
    with needing_extra("chinese"):
        import opencc
    return opencc.OpenCC(check_choice("mode", mode, _CHINESE_MODES.split()))
