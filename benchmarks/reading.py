"""Benchmarks of reading: its cost, how a build grows with the corpus, and the extraction of pages."""

import argparse
import json
import re
import shutil
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random
from statistics import mean

from benchmarks.commands import HERE, TOKENIZER, Vars, build, fresh_build, plain_copy, query
from benchmarks.measure import Cost, middle

PROJECT = HERE.parent
SMALL_FILES = 50_000
COPIES = 10


def ingest(options: argparse.Namespace, work: Path) -> None:
    """The corpus as it is, as one file and as many, beside DuckDB's plain copy."""
    target, one, small, same = (work / name for name in ("target", "one", "small", "same"))
    for folder in (one, small, same):
        folder.mkdir()
    for folder, count in ((one, None), (same, SMALL_FILES)):
        with (folder / "all.jsonl").open("wb") as file:
            file.writelines(islice(_lines(options.corpus), count))
    for number, line in enumerate(_lines(same)):
        (small / f"{number:05}.jsonl").write_bytes(line)

    def read(corpus: Path, selection: str = "source:raw.corpus") -> Cost:
        return fresh_build(PROJECT, target, {"corpus": corpus}, "--select", selection)

    runs = [
        (plain_copy(options.corpus, work), read(options.corpus), read(one), read(options.corpus, "documents"))
        for _ in range(options.runs)
    ]
    floor, *costs = (middle(costs) for costs in zip(*runs, strict=True))
    print(f"plain copy            {floor}")
    for name, cost in zip(("ingest", "ingest of one file", "with documents, gated"), costs, strict=True):
        ratio, cores = cost.cpu_seconds / floor.cpu_seconds, cost.cpu_seconds / cost.wall_seconds
        print(f"{name:21} {cost}   {ratio:.2f} times the copy's CPU, {cores:.2f} cores busy")

    fresh_build(PROJECT, target, {"tokenizer": TOKENIZER})  # compiles and downloads
    joined = fresh_build(PROJECT, target, {"corpus": same, "tokenizer": TOKENIZER})
    variables: Vars = {"corpus": small, "tokenizer": TOKENIZER}
    apart = fresh_build(PROJECT, target, variables)
    parts = len(list((target / "store" / "raw.corpus" / "parts").iterdir()))
    print(f"full build, one file  {joined}")
    print(
        f"the same, small files {apart}   {apart.cpu_seconds / joined.cpu_seconds:.2f} times, {parts} parts"
    )
    print(f"  nothing to do       {build(PROJECT, target, variables)}")


def scale(options: argparse.Namespace, work: Path) -> None:
    """The standard pipeline under a limit of 1 GB, on the corpus and on ten times as much."""
    target, large = work / "target", work / "large"
    write_copies(options.corpus, large, COPIES)

    def run(corpus: Path) -> tuple[Cost, int]:
        cost = fresh_build(
            PROJECT, target, {"corpus": corpus, "tokenizer": TOKENIZER}, "--memory-limit", "1GB"
        )
        return cost, query(target, "select count(*) from mixed")[0][0]

    fresh_build(PROJECT, target, {"tokenizer": TOKENIZER})  # compiles and downloads
    # The small runs stand on both sides of the large one, since the machine's speed drifts.
    before = [run(options.corpus) for _ in range((options.runs + 1) // 2)]
    cost, kept = run(large)
    small = [*before, *(run(options.corpus) for _ in range(options.runs // 2))]
    base = middle([cost for cost, _ in small])
    print(f"once       {base}   kept {small[0][1]:,}")
    print(f"ten times  {cost}   kept {kept:,}")
    print(
        f"{cost.wall_seconds / base.wall_seconds:.1f} times as long, "
        f"and {cost.cpu_seconds / base.cpu_seconds:.1f} times the CPU"
    )


def write_copies(corpus: Path, folder: Path, copies: int) -> None:
    """Each copy shuffles the words of each line in its own way, so no text is like one of another copy."""

    def shuffled(line: str, copy: int) -> str:
        indent, words = line[: len(line) - len(line.lstrip())], line.split()
        is_spaced = len(line) < 20 * len(words) or line.isascii()
        pieces = words if is_spaced else list(line.lstrip())
        # Seeded by the line, so that duplicates within a copy remain.
        Random(zlib.crc32(line.encode(), copy)).shuffle(pieces)
        return indent + (" " if is_spaced else "").join(pieces)

    shutil.copytree(corpus, folder / "0")
    for copy in range(1, copies):
        for path in sorted(corpus.glob("*.jsonl")):
            with (
                path.open("rb") as lines,
                (folder / f"{copy}-{path.name}").open("w", encoding="utf-8") as out,
            ):
                for record in map(json.loads, lines):
                    record["id"] = f"{copy}/{record['id']}"
                    record["text"] = "\n".join(shuffled(line, copy) for line in record["text"].split("\n"))
                    print(json.dumps(record, ensure_ascii=False), file=out)


def extraction(options: argparse.Namespace, work: Path) -> None:
    """Records with a page in `html` and its true text in `article`."""
    cost = fresh_build(
        PROJECT, work, {"corpus": options.corpus, "text_field": "html"}, "--select", "documents"
    )
    pairs = query(work, "select text, meta ->> 'article' from documents")
    print(f"{len(pairs)} pages  {cost}")
    print("precision {:.3f}, recall {:.3f}, F1 {:.3f}".format(*overlap_scores(pairs)))


def overlap_scores(pairs: list[tuple[str, str]]) -> tuple[float, float, float]:
    """Precision and recall of word 4-grams, each averaged over the pages, and their F1."""

    def shingles(text: str) -> Counter[tuple[str, ...]]:
        words = re.findall(r"\w+", text)
        return Counter(tuple(words[at : at + 4]) for at in range(max(1, len(words) - 3)))

    counted = [(shingles(found), shingles(true)) for found, true in pairs]
    precision = mean((found & true).total() / found.total() for found, true in counted)
    recall = mean((found & true).total() / true.total() for found, true in counted)
    return precision, recall, 2 * precision * recall / (precision + recall)


def _lines(corpus: Path) -> Iterator[bytes]:
    for path in sorted(corpus.glob("*.jsonl")):
        with path.open("rb") as file:
            yield from file
