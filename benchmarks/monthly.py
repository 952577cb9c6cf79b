"""What a tenth more data costs an append-only source, beside a full build. Both stop at `deduped`."""

import argparse
import shutil
import sys
from pathlib import Path

from benchmarks.commands import HERE, Vars, build, fresh_build, query
from benchmarks.copies import KEEP_SHUFFLED, write_copies
from benchmarks.measure import Cost, folder_bytes, middle

_SELECTION = ("--select", "+deduped")
_CONTENT = "select count(*), sum(hash(doc_id, text)) from deduped"


def monthly(options: argparse.Namespace, work: Path) -> None:
    """A build's start costs the same at any size, so it runs on two."""
    for copies in (1, 4):
        write_copies(options.corpus, work / "copies", copies)
        print(f"{folder_bytes(work / 'copies') / 1e6:,.0f} MB")
        _compare(work / "copies", work / "builds", options.runs)
        for folder in ("copies", "builds"):
            shutil.rmtree(work / folder)


def _compare(corpus: Path, work: Path, runs: int) -> None:
    project, earlier, grown, whole = HERE.parent, work / "earlier", work / "grown", work / "whole"
    _split(corpus, work / "all")
    shutil.copytree(work / "all/old", work / "first/old")
    shutil.copytree(work / "all/new", work / "second/new")

    def reading(folder: str) -> Vars:
        return {"corpus": work / folder, "append_only": True, **KEEP_SHUFFLED}

    def add_a_tenth() -> Cost:
        shutil.rmtree(grown, ignore_errors=True)
        shutil.copytree(earlier, grown)
        return build(project, grown, reading("second"), *_SELECTION)

    fresh_build(project, earlier, reading("first"), *_SELECTION)
    shutil.rmtree(work / "first")
    pairs = [(fresh_build(project, whole, reading("all"), *_SELECTION), add_a_tenth()) for _ in range(runs)]
    if query(grown, _CONTENT) != query(whole, _CONTENT):
        sys.exit("the two builds kept different documents")
    full, added = (middle(costs) for costs in zip(*pairs, strict=True))
    cpu, wall = added.cpu_seconds / full.cpu_seconds, added.wall_seconds / full.wall_seconds
    print(f"full build    {full}")
    print(f"a tenth more  {added}   {cpu:.2f} of its CPU, and {wall:.2f} of its time")


def _split(corpus: Path, folder: Path) -> None:
    """Every eleventh record is new, so that the new month has copies of old pages."""
    for month in ("old", "new"):
        (folder / month).mkdir(parents=True)
    with (folder / "new/crawl.jsonl").open("wb") as new:
        for path in sorted(corpus.rglob("*.jsonl")):
            with path.open("rb") as lines, (folder / "old" / path.name).open("wb") as old:
                for number, line in enumerate(lines):
                    (old if number % 11 else new).write(line)
