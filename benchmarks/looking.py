"""`etl why` and `etl report`, beside the build that they explain."""

import argparse
import sys
from pathlib import Path

from benchmarks.commands import HERE, TOKENIZER, WORKERS, fresh_build, query
from benchmarks.measure import measure, middle

DOCUMENTS = {
    "why, kept": "select min(id) from mixed",
    "why, filtered": "select min(id) from dropped where model = 'filtered'",
    "why, a duplicate": "select min(id) from duplicates",
}


def looking(options: argparse.Namespace, work: Path) -> None:
    project, target = HERE.parent, work / "target"
    built = fresh_build(project, target, {"corpus": options.corpus, "tokenizer": TOKENIZER})
    print(f"{'full build':<20}{built}")
    commands = {name: ["why", query(target, sql)[0][0]] for name, sql in DOCUMENTS.items()}
    opening = query(target, "select arg_min(left(text, 60), doc_id) from documents")[0][0]
    commands |= {"why --contains": ["why", "--limit", 1, "--contains", opening], "report": ["report"]}
    places = ["--threads", WORKERS, "--project-dir", project, "--target-path", target]
    for name, command in commands.items():
        cost = middle(
            [measure([sys.executable, "-m", "etl", *command, *places]) for _ in range(options.runs)]
        )
        print(f"{name:<20}{cost}   {cost.wall_seconds / built.wall_seconds:.1%} of the build's time")
    print(f"report.html         {(target / 'report.html').stat().st_size / 1e6:.1f} MB")
