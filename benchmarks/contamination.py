"""Decontamination: what it finds, what it spares, and what it costs."""

import argparse
import gzip
import json
import re
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from benchmarks.commands import HERE, Vars, build, fresh_build, plain_copy, query
from benchmarks.measure import middle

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
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for number, record in enumerate(map(json.loads, data.splitlines()), 1):
            yield record.get("task_id", f"{path.name}:{number}"), record.get("question") or record["prompt"]


def planted(pages: list[str], test_sets: Path) -> Iterator[dict[str, str]]:
    random = Random(0)
    for how, disguise in DISGUISES.items():
        for item, question in questions(test_sets):
            words = random.choice(pages).split(" ")
            words.insert(random.randrange(len(words) + 1), disguise(question))
            yield {"id": item, "source": how, "text": " ".join(words)}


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
    fresh_build(project, target, variables, "--select", "decontaminate")
    runs = [
        (
            plain_copy(options.corpus, work),
            build(project, target, variables, "-s", "decontaminate", "--full-refresh"),
        )
        for _ in range(options.runs)
    ]
    floor, cost = (middle(costs) for costs in zip(*runs, strict=True))
    print(f"plain copy       {floor}")
    print(f"decontamination  {cost}   {cost.cpu_seconds / floor.cpu_seconds:.1f} times the copy's CPU")
    ((flagged, total),) = query(
        target, "select count(item), count(*) from curated left join contamination using (doc_id)"
    )
    print(f"{flagged:,} of {total:,} untouched documents are flagged")

    pages = [text for (text,) in query(target, "select text from curated order by doc_id limit 5000")]
    records = list(planted(pages, options.test_sets))
    (work / "planted.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    build(project, target, variables | {"corpus": work / "planted.jsonl"}, "--select", "contamination")
    right = "contamination join curated using (doc_id) where item = curated.id"
    found = dict(query(target, f"select source, count(*) from {right} group by source"))
    for how, count in Counter(record["source"] for record in records).items():
        print(f"{how}: {found.get(how, 0):,} of {count:,} are found, under the right item")


def _without_earlier_stages(project: Path) -> None:
    shutil.copytree(HERE.parent / "models" / "decontaminate", project / "models" / "decontaminate")
    shutil.copy(HERE.parent / "models" / "ingest" / "sources.yml", project / "models")
    (project / "project.yml").write_text(
        "name: leaks\npackages: [standard]\nmodels: {filter: {+enabled: false}}\n"
    )
    (project / "models" / "curated.sql").write_text("select * from {{ source('raw', 'corpus') }}")
