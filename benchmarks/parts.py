"""Whether the cost follows the number of parts, with parts so small that a terabyte's count fits here."""

import argparse
import json
import sys
from pathlib import Path

from benchmarks.commands import WORKERS
from benchmarks.measure import Cost, measure, middle

_PART_BYTES, _ROWS_IN_PART = 16 << 10, 64
# The size is a constant, so that parts never depend on the machine.
_WITH_TINY_PARTS = f"""import etl.formats.limits as limits
limits.PART_BYTES = {_PART_BYTES}
from etl.commands.main import main
main()"""
_BUILD = ("build", "--threads", WORKERS)
# Each way in which the standard pipeline writes: part by part, whole, with a large lookup, and sorted.
_PROJECT = {
    "project.yml": "name: parts",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: corpus, path: corpus.jsonl}]}]",
    "models/kept.sql": "select doc_id, id, text from {{ source('raw', 'corpus') }} where record % 10 > 0",
    "models/places.sql": "select doc_id, row_number() over (order by doc_id) as place from {{ ref('kept') }}",
    "models/mixed.sql": "{{ config(export='jsonl') }} select * from {{ ref('kept') }} "
    "join {{ ref('places') }} using (doc_id) order by place",
}


def parts(options: argparse.Namespace, work: Path) -> None:
    counts = {"before": options.parts // 10, "large": options.parts, "after": options.parts // 10}
    before, large, after = (_project(work / name, count) for name, count in counts.items())
    # The small builds stand on both sides of the large one, since the machine's speed drifts.
    first, whole, last = (_cost(project, *_BUILD) for project in (before, large, after))
    for project in before, large:
        print(f"{len(list(project.glob('target/dev/store/raw.corpus/parts/*'))):,} parts of the source")
    _compare("build", middle([first, last]), whole)
    for name, command in {"nothing to do": _BUILD, "why": ("why", "00000009")}.items():
        turns = [(_cost(before, *command), _cost(large, *command)) for _ in range(options.runs)]
        _compare(name, *(middle(costs) for costs in zip(*turns, strict=True)))


def _compare(name: str, small: Cost, large: Cost) -> None:
    print(f"{name:14} {small}, then {large}: {large.cpu_seconds / small.cpu_seconds:.1f} times", flush=True)


def _cost(project: Path, *command: object) -> Cost:
    return measure([sys.executable, "-c", _WITH_TINY_PARTS, *command, "--project-dir", project])


def _project(project: Path, count: int) -> Path:
    (project / "models").mkdir(parents=True)
    for name, text in _PROJECT.items():
        (project / name).write_text("{{ config(materialized='external') }} " * name.endswith(".sql") + text)
    with (project / "corpus.jsonl").open("w") as corpus:
        for number in range(count * _ROWS_IN_PART):
            print(json.dumps({"id": f"{number:08}", "text": f"{number:08} " * 18}), file=corpus)
    return project
