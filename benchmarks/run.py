"""Run a benchmark, and print its figures as ratios to what ran beside it. See docs/benchmarks.md."""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.agreement import agreement
from benchmarks.browsing import browsing
from benchmarks.cluster import cluster
from benchmarks.commands import HERE, TOKENIZER, Vars, build, fresh_build, plain_copy
from benchmarks.contamination import contamination
from benchmarks.duplicates import accuracy, many
from benchmarks.engines import spark
from benchmarks.faults import faults
from benchmarks.growth import growth
from benchmarks.looking import looking
from benchmarks.measure import folder_bytes, middle
from benchmarks.monthly import monthly
from benchmarks.optimizer import passes, threads
from benchmarks.parts import parts
from benchmarks.reading import extraction, ingest
from benchmarks.scale import scale
from benchmarks.serial import serial
from benchmarks.workloads import WORKLOADS, beside_peers


def pipeline(options: argparse.Namespace, work: Path) -> None:
    """The standard pipeline with GPT-2's tokenizer, beside DuckDB's plain copy."""
    project, target = HERE.parent, work / "target"
    variables: Vars = {"corpus": options.corpus, "tokenizer": TOKENIZER}
    no_kernels = {"XDG_CACHE_HOME": str(work / "cache")}
    print(f"first sample build  {build(project, work / 'sample', {}, environment=no_kernels)}")
    fresh_build(project, target, {"tokenizer": variables["tokenizer"]})  # compiles and downloads

    runs = [
        (plain_copy(options.corpus, work), fresh_build(project, target, variables))
        for _ in range(options.runs)
    ]
    floor, full = (middle(costs) for costs in zip(*runs, strict=True))
    print(f"plain copy          {floor}")
    print(f"full build          {full}   {full.cpu_seconds / floor.cpu_seconds:.1f} times the copy's CPU")
    print(
        f"store               {folder_bytes(target / 'store') / folder_bytes(options.corpus):.2f} "
        "times the input"
    )
    print(f"nothing to do       {middle([build(project, target, variables) for _ in range(options.runs)])}")
    changed = build(project, target, variables | {"min_words": 80})
    print(f"min_words changed   {changed}   {changed.cpu_seconds / full.cpu_seconds:.0%} of the full CPU")
    results = json.loads((target / "run_results.json").read_text())["results"]
    print(
        "  which reran:",
        *(one["unique_id"].split(".", 2)[2] for one in results if one["status"] == "success"),
    )


BENCHMARKS: dict[str, Callable[[argparse.Namespace, Path], None]] = {
    "pipeline": pipeline,
    "looking": looking,
    "browsing": browsing,
    "monthly": monthly,
    "peers": beside_peers,
    "agreement": agreement,
    "passes": passes,
    "threads": threads,
    "accuracy": accuracy,
    "contamination": contamination,
    "many": many,
    "parts": parts,
    "growth": growth,
    "faults": faults,
    "ingest": ingest,
    "scale": scale,
    "serial": serial,
    "spark": spark,
    "cluster": cluster,
    "extraction": extraction,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=BENCHMARKS)
    parser.add_argument(
        "corpus",
        type=lambda path: Path(path).resolve(),
        help="a folder of .jsonl files; for extraction, a file of pages",
    )
    parser.add_argument("--only", nargs="*", choices=WORKLOADS, help="for peers: these workloads")
    parser.add_argument(
        "--peers", type=Path, default=Path("target/bench/peers"), help="where the peers are installed"
    )
    parser.add_argument("--operators", nargs="*", help="for agreement: only these")
    parser.add_argument(
        "--models", type=Path, help="for agreement: Data-Juicer's cache, with models/ and assets/"
    )
    parser.add_argument("--test-sets", type=Path, help="for contamination: a folder with GSM8K and HumanEval")
    parser.add_argument("--embeddings", action="store_true", help="for contamination: also with a model")
    parser.add_argument("--documents", type=int, default=10_000_000, help="for many: the largest size")
    parser.add_argument("--parts", type=int, default=60_000, help="for parts: the larger number of them")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is reported")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        BENCHMARKS[options.benchmark](options, Path(work))


if __name__ == "__main__":
    main()
