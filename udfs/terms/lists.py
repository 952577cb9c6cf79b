"""Store and load lists of words and phrases: the user's own, and those that come with the library."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from etl import Artifact, trainer

from ..arguments import check_choice, check_columns
from ..language_codes import usual_code
from .packaged import packaged_words

_PACKAGED = {"stopwords": "stop_words", "flagged_words": "flagged_words"}
PAGE_WORDS, PAGE_LABELS = "page_words", ("explicit", "naming", "suggestive", "error", "luring", "stop")


class Term(NamedTuple):
    term: str
    language: str | None
    label: str | None = None
    replacement: str | None = None


# A fitted list, the name of a packaged one, or the terms themselves.
Source = Artifact | str | tuple[Term, ...]


@trainer
def index_terms(rows: pa.Table, folder: Artifact, include: str | None = None) -> dict[str, int]:
    """Index a list of words and phrases, from the column `term`.

    A row may also have a `language`, a `label` and a `replacement`. `include` adds the `stop_words` or the
    `flagged_words` of all languages, and a row in which `allowed` is true takes a term out of these.
    """
    check_columns(rows, "term")
    given = [row | {"language": _code(row.get("language"))} for row in rows.to_pylist() if _text(row["term"])]
    terms = [
        Term._make(_text(row.get(name)) for name in Term._fields) for row in given if not row.get("allowed")
    ]
    if wordless := [one.term for one in terms if not any(map(str.isalnum, one.term))]:
        raise ValueError(f"the term {wordless[0]!r} has no letter or digit, and only those are matched")
    allowed = {
        (str(row["term"]).strip().lower(), _text(row.get("language"))) for row in given if row.get("allowed")
    }
    for one in packaged_terms(include) if include else []:
        if allowed.isdisjoint([(one.term.lower(), one.language), (one.term.lower(), None)]):
            terms.append(one)
    (folder / "terms.json").write_text(json.dumps(terms))
    return {"terms": len(terms)}


@trainer
def fetch_word_list(
    rows: pa.Table, folder: Artifact, name: str | None, kind: str, language: str = "all"
) -> dict[str, int]:
    """Fetch one language's words, or those of `all`, from JSON such as `{"en": ["a", "the"]}`.

    `kind` is `stopwords` or `flagged_words`. `name` is a file, or a folder of files that have the kind in
    their names, like Data-Juicer's. Without a name, it is the library's own list.
    """
    packaged = _PACKAGED[check_choice("kind of list", kind, _PACKAGED)]
    terms = _listed_in(Path(name).expanduser(), kind) if name else packaged_terms(packaged)
    if language != "all":
        check_choice("language of this list", language, sorted({one.language or "" for one in terms}))
    chosen = [one for one in terms if language in ("all", one.language)]
    (folder / "terms.json").write_text(json.dumps(chosen))
    return {"terms": len(chosen)}


@cache
def terms_in(source: Source, language: str | None) -> list[Term]:
    """Return the terms of a list that apply to a language, or all of them for None.

    A term without a language applies to each.
    """
    if source == PAGE_WORDS:
        return _page_terms(language)
    return [one for one in _all_terms(source) if language is None or one.language in (language, None)]


@cache
def written_terms(lists: str) -> tuple[Term, ...]:
    return tuple(Term(word, _code(code)) for code, words in json.loads(lists).items() for word in words)


def packaged_terms(name: str) -> list[Term]:
    is_stop = check_choice("list", name, ("stop_words", "flagged_words")) == "stop_words"
    lists = [packaged_words(label) for label in (["stop"] if is_stop else ["explicit", "abusive"])]
    return list(dict.fromkeys(Term(word, code) for one in lists for code in one for word in one[code]))


@cache
def _page_terms(language: str | None) -> list[Term]:
    """Return a language's terms for judging junk, with the English ones, which pages in any language mix in.

    Of two equal terms, the first counts.
    """
    return [
        Term(word, code, label)
        for label in PAGE_LABELS
        for code in dict.fromkeys([language or "en", *["en"] * (label != "stop")])
        for word in packaged_words(label).get(code, [])
    ]


@cache
def _all_terms(source: Source) -> list[Term]:
    if isinstance(source, tuple):
        return list(source)
    if isinstance(source, str):
        return packaged_terms(source)
    return [Term(*one) for one in json.loads((source / "terms.json").read_text())]


def _listed_in(path: Path, kind: str) -> list[Term]:
    terms: list[Term] = []
    for file in sorted(path.glob(f"*{kind}*.json")) if path.is_dir() else [path]:
        lists = json.loads(file.read_bytes())
        if not isinstance(lists, dict) or not all(isinstance(words, list) for words in lists.values()):
            raise ValueError(f"{file} must map each language to a list of words")
        terms += [Term(str(word), code) for code, words in lists.items() for word in words]
    if not terms:
        raise ValueError(f"{path} holds no list of {kind}")
    return terms


def _text(value: object) -> str | None:
    return None if value is None else str(value).strip() or None


def _code(language: object) -> str | None:
    if not (written := _text(language)):
        return None
    if not (code := usual_code(written)):
        raise ValueError(f"{written!r} is no language code; use ISO 639, like en or deu")
    return code
