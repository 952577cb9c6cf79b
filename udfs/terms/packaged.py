"""Load the word lists that come with the library."""

import re
from collections.abc import Iterator
from functools import cache

from .obscene_words import OBSCENE_WORDS
from .page_phrases import PAGE_PHRASES

_CHOICE = re.compile(r"\{([^{}]*)\}")
# Matching ignores marks, so an entry such as "a$$" would match every "a".
_MARKS = re.compile(r"[!-&(-,./:-@\[-`{-~]")


@cache
def packaged_words(label: str) -> dict[str, list[str]]:
    """Return the library's words with one label, by language. `label` is `stop`, or a key like `explicit`."""
    if label == "stop":
        import stopwordsiso

        lists = {code: sorted(stopwordsiso.stopwords(code)) for code in sorted(stopwordsiso.langs())}
        return {code: [word for word in words if not _MARKS.search(word)] for code, words in lists.items()}
    return {
        code: [form for term in lists[label].split(",") for form in _forms(term.strip())]
        for code, lists in (*OBSCENE_WORDS.items(), *PAGE_PHRASES.items())
        if label in lists
    }


def _forms(term: str) -> Iterator[str]:
    if not (choice := _CHOICE.search(term)):
        yield term
        return
    for ending in choice[1].split("|"):
        yield from _forms(term[: choice.start()] + ending + term[choice.end() :])
