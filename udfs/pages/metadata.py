"""Read a page's metadata: its title, author and date, and whether it opts out of AI training."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any, TypedDict

from turbohtml import Document, parse

from etl import udf

_AUTHORS = ("author", "article:author", "dc.creator", "dcterms.creator", "citation_author", "parsely-author")
_DATES: tuple[str, ...] = (
    "article:published_time",
    "datepublished",
    "date",
    "dc.date",
    "dc.date.issued",
    "dcterms.issued",
)
_DATES += (
    "dcterms.date",
    "citation_publication_date",
    "citation_date",
    "pubdate",
    "publish_date",
    "parsely-pub-date",
)
_DAY = re.compile(r"\s*(\d{4})[-/.]?(\d\d?)[-/.]?(\d\d?)(?!\d)")
# Robots directives, also for one crawler by name. `none` and `noindex` are about search.
_NO_AI = re.compile(r"(?i)\b(noai|noml|notrain|disallowaitraining)\b")
_BY = re.compile(r"(?i)\A\s*(?:(?:written |posted )?by:?\s+|no author\s*\Z)")
_LONGEST = 300


class Metadata(TypedDict):
    title: str | None
    author: str | None
    date: str | None
    no_ai_training: bool


@udf
def page_metadata(html: str) -> Metadata:
    """Return a page's `title`, `author` and `date`, and whether it says `no_ai_training`.

    Example: page_metadata('<meta name=robots content=noai>').no_ai_training => true
    """
    return metadata_of(parse(html, positions=False))


def metadata_of(document: Document) -> Metadata:
    named: dict[str, str] = {}
    opts_out = False
    for meta in document.iter_elements("meta"):
        name = (
            meta.attr("name")
            or meta.attr("property")
            or meta.attr("itemprop")
            or meta.attr("http-equiv")
            or ""
        ).lower()
        if name and (content := (meta.attr("content") or "").strip()):
            named.setdefault(name, content)
            opts_out |= ("bot" in name and bool(_NO_AI.search(content))) or (name, content) == (
                "tdm-reservation",
                "1",
            )
    works = [
        one for one in _objects(_linked_data(document), 0) if "datePublished" in one or "headline" in one
    ]
    title = document.select_one("head > title") or document.select_one("body > title")
    authors = [*(_name(one.get("author")) for one in works), *map(named.get, _AUTHORS)]
    author = next((one for one in authors if one and "://" not in one), None)
    if not author and (byline := document.select_one("[rel=author], [itemprop=author] [itemprop=name]")):
        author = byline.text
    days = [*(one.get("datePublished") for one in works), *map(named.get, _DATES)]
    day = next(filter(None, map(_day, days)), None)
    if not day and (time := document.select_one("time[datetime]")):
        day = _day(time.attr("datetime"))
    return Metadata(
        title=_line((title and title.text) or named.get("og:title")),
        author=_line(_BY.sub("", author or "")),
        date=day,
        no_ai_training=opts_out,
    )


def summaries_of(document: Document) -> tuple[str, str]:
    """Return the title and the description in a page's head, which the main text often repeats."""
    if not (head := document.select_one("head")):
        return "", ""
    title = head.select_one("title")
    description = head.select_one("meta[name=description i], meta[property='og:description']")
    return title.text[:_LONGEST] if title else "", (description.attr("content") or "")[
        :_LONGEST
    ] if description else ""


def _linked_data(document: Document) -> Any:
    with suppress(ValueError, RecursionError):
        return document.json_ld()
    return []


def _objects(value: Any, depth: int) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = value.get("@graph")
    if isinstance(value, list) and depth < 4:
        for item in value:
            yield from _objects(item, depth + 1)


def _name(author: Any) -> str:
    names = (
        one.get("name") if isinstance(one, dict) else one
        for one in (author if isinstance(author, list) else [author])
    )
    return "; ".join(name for name in names if isinstance(name, str))


def _day(written: object) -> str | None:
    with suppress(ValueError):
        if isinstance(written, str) and (found := _DAY.match(written)) and int(found[1]) > 1900:
            return date(*map(int, found.groups())).isoformat()
    return None


def _line(text: str | None) -> str | None:
    return " ".join((text or "").split())[:_LONGEST].encode(errors="replace").decode() or None
