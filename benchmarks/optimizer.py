"""What each of the optimizer's passes gains, and what a second thread does."""

import argparse
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.commands import HERE, TOKENIZER, Vars, build, fresh_build
from benchmarks.measure import Cost, middle

_PROJECT = HERE / "passes"
_CASES = [
    ("reorder", "badly_ordered"),
    ("fuse", "written_twice"),
    ("fuse", "one_split"),
    ("fuse", "kernels"),
    ("cache", "most_varied variety_by_source"),
    ("remember", "rescored"),
    ("offload", "plain_python"),
]


def passes(options: argparse.Namespace, work: Path) -> None:
    """Each run starts with the source read, no model built and no profile."""
    fresh_build(_PROJECT, work / "sample", {})  # compiles
    run = _runner(options.corpus, work)
    for name, models in _CASES:
        on, off = _in_turns(options.runs, partial(run, models), partial(run, models, "--skip-pass", name))
        print(f"{name} on {models}\n  on  {on}\n  off {off}")
        print(f"  {off.wall_seconds / on.wall_seconds:.2f} times as fast", flush=True)
    bad, *by_hand = _in_turns(
        options.runs,
        partial(run, "badly_ordered"),
        partial(run, "well_ordered"),
        partial(run, "well_ordered", "--no-optimize"),
    )
    print(f"badly ordered               {bad}\nwell ordered                {by_hand[0]}")
    print(f"well ordered, not optimized {by_hand[1]}")
    print(f"{bad.wall_seconds / min(one.wall_seconds for one in by_hand):.2f} times the better one's time")


def threads(options: argparse.Namespace, work: Path) -> None:
    variables: Vars = {"corpus": options.corpus, "tokenizer": TOKENIZER}
    fresh_build(HERE.parent, work / "pipeline", {"tokenizer": TOKENIZER})  # compiles and downloads
    jobs: dict[str, Callable[..., Cost]] = {
        "a UDF in plain Python": partial(_runner(options.corpus, work), "plain_python"),
        "the standard pipeline": partial(fresh_build, HERE.parent, work / "pipeline", variables),
    }
    for label, job in jobs.items():
        one, two = _in_turns(options.runs, *(partial(job, "--threads", count) for count in "12"))
        print(f"{label}\n  1 thread  {one}\n  2 threads {two}")
        print(f"  {one.wall_seconds / two.wall_seconds:.2f} times as fast", flush=True)


def _runner(corpus: Path, work: Path) -> Callable[..., Cost]:
    read, target = work / "read", work / "target"
    variables: Vars = {"corpus": corpus}
    build(_PROJECT, read, variables, "--select", "source:raw.corpus")

    def run(models: str, *flags: str) -> Cost:
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(read, target)
        selection = ("--select", *models.split())
        if models == "rescored":
            build(_PROJECT, target, variables | {"ending": " earlier"}, *selection)
        return build(_PROJECT, target, variables, *selection, *flags)

    return run


def _in_turns(runs: int, *jobs: Callable[[], Cost]) -> list[Cost]:
    """So that a change in the machine's speed falls on all alike."""
    rounds = [[job() for job in jobs] for _ in range(runs)]
    return [middle(costs) for costs in zip(*rounds, strict=True)]
