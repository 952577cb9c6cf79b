"""Run a benchmark, and print its figures as ratios to what ran beside it. See docs/benchmarks.md."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.commands import HERE, TOKENIZER, WORKERS, Vars, build, fresh_build, plain_copy
from benchmarks.engines import spark
from benchmarks.measure import folder_bytes, measure, middle
from benchmarks.reading import extraction, ingest, scale


def ids_in(folder: Path) -> set[str]:
    return {json.loads(line)["id"] for path in folder.glob("*.jsonl") for line in path.open("rb")}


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
    print(f"min_words changed   {build(project, target, variables | {'min_words': 80})}")
    results = json.loads((target / "run_results.json").read_text())["results"]
    print(
        "  which reran:",
        *(one["unique_id"].split(".", 2)[2] for one in results if one["status"] == "success"),
    )


def gopher(options: argparse.Namespace, work: Path) -> None:
    """The Gopher rules, beside dolma."""
    if not options.peer_python:
        sys.exit("Pass --peer-python: a Python that has benchmarks/peers/requirements-dolma.txt installed.")
    project, target = HERE / "gopher", work / "target"
    fresh_build(project, target, {})  # compiles
    peer = measure(
        [
            options.peer_python,
            HERE / "peers" / "run_dolma.py",
            "gopher",
            options.corpus,
            work / "peer",
            "--workers",
            WORKERS,
        ]
    )
    ours = middle([fresh_build(project, target, {"corpus": options.corpus}) for _ in range(options.runs)])
    everything, kept, kept_by_peer = (
        ids_in(options.corpus),
        ids_in(target / "export" / "kept"),
        ids_in(work / "peer"),
    )
    print(f"dolma  {peer}   kept {len(kept_by_peer):,}")
    print(f"etl    {ours}   kept {len(kept):,}")
    print(f"{peer.cpu_seconds / ours.cpu_seconds:.1f} times less CPU")
    differing = len(kept ^ kept_by_peer)
    print(
        f"{1 - differing / len(everything):.3%} of {len(everything):,} verdicts agree ({differing:,} differ)"
    )


BENCHMARKS: dict[str, Callable[[argparse.Namespace, Path], None]] = {
    "pipeline": pipeline,
    "gopher": gopher,
    "ingest": ingest,
    "scale": scale,
    "spark": spark,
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
    parser.add_argument("--peer-python", help="the Python of the peer's environment")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is reported")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        BENCHMARKS[options.benchmark](options, Path(work))


if __name__ == "__main__":
    main()
