"""The labelled pages, split by site, and the score of an extracted text."""

import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

SETS = {
    "wcxb": "wcxb-html-dev.jsonl.gz",
    "zyte": "articles-html.jsonl.gz",
    "chinese": "magic-html-zh.jsonl.gz",
    "german": "trafilatura-eval.jsonl.gz",
}
FOLDS = 5
# No training sees the sites of this fold.
HELD_OUT = 0
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")


class Labelled(NamedTuple):
    set: str
    kind: str
    site: str
    html: str
    # Its main text, or else snippets that this has and lacks.
    text: str | None
    must_have: list[str]
    must_not_have: list[str]

    @property
    def fold(self) -> int:
        return zlib.crc32(self.site.encode()) % FOLDS


def labelled_pages(folder: Path) -> Iterator[Labelled]:
    for name, file in SETS.items():
        with gzip.open(folder / file) as lines:
            for row in map(json.loads, lines):
                text = row.get("main_text") or row.get("article")
                if text or name == "german":
                    site = _site(row.get("url") or "") or str(row["id"])
                    snippets = row.get("must_have") or [], row.get("must_not_have") or []
                    yield Labelled(name, row.get("page_type", "article"), site, row["html"], text, *snippets)


def _site(url: str) -> str:
    """Subdomains share their templates, so they count as one site."""
    labels = (urlsplit(re.sub(r".*/web/\d+\w*/", "", url)).hostname or "").split(".")
    return ".".join(labels[-3 if len(labels) > 2 and len(labels[-2]) <= 3 and len(labels[-1]) == 2 else -2 :])


def words_of(text: str) -> list[str]:
    """Each character of Chinese or Japanese is a word."""
    return _WORD.findall(text.lower())


def f1_of(page: Labelled, text: str) -> float:
    """Over words, or over the snippets of a page that has only those."""
    if page.text:
        found, wanted = Counter(words_of(text)), Counter(words_of(page.text))
        return 2 * (found & wanted).total() / max(found.total() + wanted.total(), 1)
    joined = " ".join(words_of(text))
    right, wrong = (
        sum(" ".join(words_of(one)) in joined for one in side)
        for side in (page.must_have, page.must_not_have)
    )
    return 2 * right / max(right + wrong + len(page.must_have), 1)
