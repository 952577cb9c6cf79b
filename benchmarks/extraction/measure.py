"""The quality and the speed of `extract_page`, beside trafilatura's, which must be installed.

python -m benchmarks.extraction.measure FOLDER_OF_PAGES [FOLDER_OF_MANUALS]
"""

import gzip
import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean

import trafilatura

from benchmarks.extraction.manuals import check_manuals
from benchmarks.extraction.pages import HELD_OUT, f1_of, labelled_pages
from udfs.pages.extraction import extract_page

_EXTRACTORS: dict[str, Callable[[str], str]] = {
    "etl": lambda html: extract_page(html)["text"],
    "trafilatura": lambda html: trafilatura.extract(html) or "",
}
_UNSLIMMED = ("articles-html.jsonl.gz", "random-crawl-html.jsonl.gz")
_GROWING = {
    "paragraphs": "<p>Some words that make up a plain sentence of this page.</p>",
    "rows": "<tr><td>Heron<td>4<td><td>9",
    "nested boxes": "<div class='box'>Some words of a box.",
    "nested lists": "<ul><li>Some words of an item.",
    "nested tables": "<table><tr><td>A cell<td>and another",
    "nested scripts": "x<sup>2<span class='math'>\\(y\\)</span><code>z",
}


def quality(folder: Path) -> None:
    scores: dict[str, list[list[float]]] = defaultdict(list)
    for page in (page for page in labelled_pages(folder) if page.fold == HELD_OUT):
        own = [f1_of(page, extract(page.html)) for extract in _EXTRACTORS.values()]
        for name in (page.set, *[f"{page.set}, {page.kind}"] * (page.set in ("wcxb", "chinese"))):
            scores[name].append(own)
    print(f"| Unseen sites | Pages | {' | '.join(_EXTRACTORS)} |")
    for name, rows in sorted(scores.items()):
        print(
            f"| {name} | {len(rows)} | {' | '.join(f'{mean(one):.3f}' for one in zip(*rows, strict=True))} |"
        )


def speed(folder: Path) -> None:
    for name in _UNSLIMMED:
        with gzip.open(folder / name) as lines:
            pages = [json.loads(line)["html"] for line in lines]
        ours, theirs = (1000 * _seconds(extract, pages) / len(pages) for extract in _EXTRACTORS.values())
        print(f"{name}: {ours:.1f} ms a page against {theirs:.1f}, {theirs / ours:.1f} times as fast")
    for name, piece in _GROWING.items():
        start = "<table>" * (name == "rows")
        small, large = (_seconds(_EXTRACTORS["etl"], [start + piece * count]) for count in (2_000, 20_000))
        print(f"Ten times the {name} take {large / small:.1f} times as long")


def _seconds(extract: Callable[[str], str], pages: Sequence[str]) -> float:
    """Of CPU, in the best of three runs."""
    taken = []
    for _ in range(3):
        started = time.process_time()
        for page in pages:
            extract(page)
        taken.append(time.process_time() - started)
    return min(taken)


if __name__ == "__main__":
    quality(Path(sys.argv[1]))
    speed(Path(sys.argv[1]))
    for manuals in sys.argv[2:]:
        print(dict(check_manuals(Path(manuals))))
