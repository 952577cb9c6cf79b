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
    # The small runs stand on both sides of the large one, since the machine's speed drifts.
    counts = options.parts // 10, options.parts, options.parts // 10
    before, large, after = (_costs(work / str(turn), count) for turn, count in enumerate(counts))
    for name, cost in large.items():
        small = middle([before[name], after[name]])
        print(f"{name:14} {small}, then {cost}: {cost.cpu_seconds / small.cpu_seconds:.1f} times")


def _costs(project: Path, count: int) -> dict[str, Cost]:
    (project / "models").mkdir(parents=True)
    for name, text in _PROJECT.items():
        (project / name).write_text("{{ config(materialized='external') }} " * name.endswith(".sql") + text)
    with (project / "corpus.jsonl").open("w") as corpus:
        for number in range(count * _ROWS_IN_PART):
            print(json.dumps({"id": f"{number:08}", "text": f"{number:08} " * 18}), file=corpus)
    etl = [sys.executable, "-c", _WITH_TINY_PARTS]
    build = [*etl, "build", "--threads", WORKERS, "--project-dir", project]
    costs = {"build": measure(build), "nothing to do": measure(build)}
    print(f"{len(list(project.glob('target/dev/store/raw.corpus/parts/*'))):,} parts of the source")
    return costs | {"why": measure([*etl, "why", "00000009", "--project-dir", project])}
