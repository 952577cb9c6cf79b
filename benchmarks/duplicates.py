"""Near dedup: how right it is, and how it grows."""

import argparse
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, triu

from benchmarks.commands import HERE, build, fresh_build, query

_THRESHOLD = 0.8
_UNSPACED = "\u3400-\u9fff\uf900-\ufaff\u3041-\u30ff\u0e01-\u109f\u1780-\u17ff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_FILE_DOCUMENTS = 250_000
_SHORT_WORDS = 60


def accuracy(options: argparse.Namespace, work: Path) -> None:
    """The standard pipeline's clusters, against the Jaccard similarity of every pair in plain Python."""
    build(
        HERE.parent, work, {"corpus": options.corpus, "near_threshold": _THRESHOLD}, "--select", "duplicates"
    )
    columns = "text, coalesce(kept_doc_id, doc_id), kept_doc_id is not null"
    rows = query(work, f"select {columns} from filtered left join duplicates using (doc_id)")
    texts, clusters, removed = zip(*rows, strict=True)
    alike = together = 0
    has_mate = set()
    for one, other, similarity in _similar_pairs(texts, _THRESHOLD - 0.1):
        if similarity >= _THRESHOLD + 0.1:
            alike += 1
            together += clusters[one] == clusters[other]
        if clusters[one] == clusters[other]:
            has_mate |= {one, other}
    justified = sum(removed[at] for at in has_mate)
    print(f"{together:,} of {alike:,} pairs at {_THRESHOLD + 0.1:.1f} or above share a cluster")
    print(
        f"{justified:,} of {sum(removed):,} removed documents have a mate at {_THRESHOLD - 0.1:.1f} or above"
    )


def shingles_of(text: str) -> set[int]:
    words = _WORD.findall(text.lower())
    return {hash(tuple(words[at : at + 5])) for at in range(max(len(words) - 4, 1))}


def _similar_pairs(texts: tuple[str, ...], least: float) -> Iterator[tuple[int, int, float]]:
    sets = [np.fromiter(shingles_of(text), np.int64) for text in texts]
    sizes = np.array([len(one) for one in sets])
    columns = np.unique(np.concatenate(sets), return_inverse=True)[1]
    holds = csr_array((np.ones(len(columns), np.int32), columns, np.concatenate([[0], np.cumsum(sizes)])))
    held_by = holds.T.tocsr()
    for start in range(0, len(texts), 1000):
        shared = triu(holds[start : start + 1000] @ held_by, start + 1)
        ones, others = shared.row + start, shared.col
        similarities = shared.data / (sizes[ones] + sizes[others] - shared.data)
        close = similarities >= least
        yield from zip(ones[close], others[close], similarities[close], strict=True)


def many(options: argparse.Namespace, work: Path) -> None:
    """Short documents, a third of them near copies, with a 2 GB limit. The corpus lends its words."""
    words = _common_words(options.corpus)
    costs = []
    for count in (options.documents // 10, options.documents):
        corpus, target = work / "many", work / "target"
        write_short_documents(corpus, count, words)
        flags = "--memory-limit", "2GB", "--select"
        before = fresh_build(HERE.parent, target, {"corpus": corpus}, *flags, "filtered")
        costs.append(build(HERE.parent, target, {"corpus": corpus}, *flags, "dedup"))
        sql = "select count(*), count(distinct split_part(id, '-', 1)) from "
        (_, originals), (kept, covered) = query(target, sql + "filtered") + query(target, sql + "deduped")
        print(f"{count:>11,} up to filtered {before}")
        print(f"{'':11} dedup          {costs[-1]}")
        print(f"{'':11} kept {kept:,}, which are {covered:,} of the {originals:,} originals")
        shutil.rmtree(corpus)
    print(f"ten times the documents take {costs[1].wall_seconds / costs[0].wall_seconds:.1f} times as long")


def write_short_documents(folder: Path, count: int, words: Any) -> None:
    """A copy has another last word, and is in another file than its original."""
    folder.mkdir()

    def originals(number: int, size: int) -> Any:
        chosen = np.random.default_rng(number).integers(len(words), size=(size, _SHORT_WORDS))
        chosen[:, [0, 7]] = 0, 1  # stop words, for the filters
        return chosen

    files = max(2, count // _FILE_DOCUMENTS)
    size = count // files
    fresh = size - size // 3
    for number in range(files):
        source = (number + 1) % files
        copies = originals(source, fresh)[: size // 3]
        copies[:, -1] = (copies[:, -1] + 1) % len(words)
        with (folder / f"{number:03}.jsonl").open("w") as file:
            for first, suffix, rows in ((number, "", originals(number, fresh)), (source, "-copy", copies)):
                for at, row in enumerate(words[rows].tolist(), first * fresh):
                    file.write(f'{{"id": "{at}{suffix}", "text": "{" ".join(row)}"}}\n')


def _common_words(corpus: Path) -> Any:
    lines = min(corpus.glob("*.jsonl")).read_bytes().splitlines()
    found = [word for line in lines for word in re.findall(r"\b[a-z]{3,8}\b", json.loads(line)["text"])]
    distinct, counts = np.unique(found, return_counts=True)
    return np.array(["the", "and", *distinct[np.argsort(-counts, kind="stable")[:5000]].tolist()], object)
