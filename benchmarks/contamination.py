"""Decontamination: what it finds, what it spares, and what it costs."""

import argparse
import json
import re
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import Any

from benchmarks import labelled
from benchmarks.commands import HERE, Vars, build, fresh_build, plain_copy, query
from benchmarks.measure import middle

_EMBEDDER, _REPHRASED_STEP = "Xenova/all-MiniLM-L6-v2", 5
_PUNCTUATION = re.compile(r"[^\w\s]|_")
DISGUISES: dict[str, Callable[[str], str]] = {
    "upper case, marks deleted": lambda text: _PUNCTUATION.sub("", text).upper(),
    "title case, marks as spaces": lambda text: _PUNCTUATION.sub(" ", text).title(),
    "a word on each line, other marks": lambda text: _PUNCTUATION.sub("·", "\n".join(text.split())),
}


def files_in(folder: Path) -> list[Path]:
    """GSM8K's and HumanEval's, among whatever else is there."""
    return [
        path for path in sorted(folder.glob("*.jsonl*")) if re.match("(?i)test|gsm8k|humaneval", path.name)
    ]


def questions(folder: Path) -> Iterator[tuple[str, str]]:
    """The name that `contamination` gives each item, and its question without the answer."""
    for path in files_in(folder):
        for number, record in enumerate(labelled.records(path), 1):
            yield record.get("task_id", f"{path.name}:{number}"), record.get("question") or record["prompt"]


def planted(pages: list[str], test_sets: Path) -> Iterator[dict[str, str]]:
    random = Random(0)
    for how, disguise in DISGUISES.items():
        for item, question in questions(test_sets):
            words = random.choice(pages).split(" ")
            words.insert(random.randrange(len(words) + 1), disguise(question))
            yield {"id": item, "source": how, "text": " ".join(words)}


def lettered(item: dict[str, Any]) -> str:
    return "\n".join([item["question"], *map("{}. {}".format, "ABCD", item["choices"])])


def with_words_changed(text: str, step: int) -> str:
    return " ".join("thing" if at % step == step - 1 else word for at, word in enumerate(text.split()))


EDITS: dict[str, Callable[[dict[str, Any]], str]] = {
    "lettered choices": lettered,
    "choices in reverse": lambda item: lettered(item | {"choices": item["choices"][::-1]}),
    "every eighth word changed": lambda item: with_words_changed(lettered(item), 8),
    "every fifth word changed": lambda item: with_words_changed(lettered(item), 5),
}


def inside(page: str, text: str, random: Random) -> str:
    lines = page.split("\n")
    lines.insert(random.randrange(len(lines) + 1), text)
    return "\n".join(lines)


def contamination(options: argparse.Namespace, work: Path) -> None:
    """The standard models read every document here, with no filter or dedup before them."""
    if not options.test_sets:
        sys.exit("Pass --test-sets: a folder with GSM8K's test.jsonl and HumanEval.jsonl.gz.")
    project, target = work / "project", work / "target"
    _without_earlier_stages(project)
    (test_sets := work / "test_sets").mkdir()
    for path in files_in(options.test_sets):
        shutil.copy(path, test_sets)
    variables: Vars = {"corpus": options.corpus, "benchmarks": test_sets}
    _cost(project, target, variables, options)
    pages = [text for (text,) in query(target, "select text from curated order by doc_id limit 5000")]
    _recall(project, variables, list(planted(pages, options.test_sets)), "item = curated.id")

    random, pages = Random(0), [page[:300] for page in pages]
    for path in options.test_sets.glob("rephrased*"):
        records = [
            {
                "source": f"{one['benchmark']} {one['kind']}",
                "text": inside(random.choice(pages), one["text"], random),
            }
            for one in labelled.records(path)[::_REPHRASED_STEP]
        ]
        for model in (None, _EMBEDDER) if options.embeddings else (None,):
            print(f"Rewritten items, with the model {model}")
            _recall(project, variables | {"contamination_model": model}, records, "true")
    for path in options.test_sets.glob("mmlu*"):
        print("MMLU")
        _cost(project, target, variables | {"benchmarks": path}, options)
        records = [
            {"id": item["id"], "source": how, "text": inside(random.choice(pages), edit(item), random)}
            for how, edit in EDITS.items()
            for item in labelled.records(path)
        ]
        is_right = "curated.id in (select item from benchmark_matches where doc_id = curated.doc_id)"
        _recall(project, variables | {"benchmarks": path}, records, is_right)


def _cost(project: Path, target: Path, variables: Vars, options: argparse.Namespace) -> None:
    fresh_build(project, target, variables, "--select", "decontaminate")
    runs = [
        (
            plain_copy(options.corpus, project.parent),
            build(project, target, variables, "-s", "decontaminate", "--full-refresh"),
        )
        for _ in range(options.runs)
    ]
    floor, cost = (middle(costs) for costs in zip(*runs, strict=True))
    print(f"plain copy       {floor}")
    print(f"decontamination  {cost}   {cost.cpu_seconds / floor.cpu_seconds:.1f} times the copy's CPU")
    flagged = query(target, "select id, item, share, matched_text[:100] from contamination order by id")
    print(f"{len(flagged):,} untouched documents are flagged", *flagged, sep="\n  ")


def _recall(project: Path, variables: Vars, records: list[dict[str, str]], is_right: str) -> None:
    corpus, target = project.parent / "planted.jsonl", project.parent / "planted"
    corpus.write_text("".join(json.dumps(record) + "\n" for record in records))
    build(project, target, variables | {"corpus": corpus}, "--select", "contamination")
    right = f"contamination join curated using (doc_id) where {is_right}"
    found = dict(query(target, f"select source, count(*) from {right} group by source"))
    for how, count in Counter(record["source"] for record in records).items():
        print(f"{how}: {found.get(how, 0):,} of {count:,} are found")


def _without_earlier_stages(project: Path) -> None:
    shutil.copytree(HERE.parent / "models" / "decontaminate", project / "models" / "decontaminate")
    shutil.copy(HERE.parent / "models" / "ingest" / "sources.yml", project / "models")
    (project / "project.yml").write_text(
        "name: leaks\npackages: [standard]\nmodels: {filter: {+enabled: false}}\n"
    )
    (project / "models" / "curated.sql").write_text("select * from {{ source('raw', 'corpus') }}")
