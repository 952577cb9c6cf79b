"""The share of a build's work that more cores would not speed up. It needs Linux, and py-spy on the path.

Only the work that grows with the data counts, so each figure is the difference between three and six
copies of the corpus, both large enough for worker processes. A stretch in which one thread works alone may
also hold the GIL, so the sum is an upper bound.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.commands import HERE, TOKENIZER, WORKERS, fresh_build
from benchmarks.copies import KEEP_SHUFFLED, write_copies
from benchmarks.measure import children_of

_SAMPLES_A_SECOND, _WINDOW_SECONDS, _ALONE_CORES = 100, 0.1, 1.25
_CORES, _COPIES = 64, (3, 6)


def serial(options: argparse.Namespace, work: Path) -> None:
    corpora = [work / f"{count} copies" for count in _COPIES]
    for corpus, count in zip(corpora, _COPIES, strict=True):
        write_copies(options.corpus, corpus, count)
    fresh_build(HERE.parent, work / "target", {"tokenizer": TOKENIZER})  # compiles and downloads
    small, large = ([*_cpu(_build(one, work)), _gil(_build(one, work), work)] for one in corpora)
    cpu, alone, gil = (more - less for less, more in zip(small, large, strict=True))
    print(
        f"The added text took {cpu:.1f} CPU s: {gil / cpu:.1%} with the GIL, {alone / cpu:.1%} in one thread"
    )
    share = (gil + alone) / cpu
    print(f"With {share:.1%} serial, {_CORES} cores do the work of {1 / (share + (1 - share) / _CORES):.1f}")


def _build(corpus: Path, work: Path) -> list[str]:
    shutil.rmtree(work / "target")
    variables = json.dumps({"corpus": str(corpus), "tokenizer": TOKENIZER, **KEEP_SHUFFLED})
    places = ["--project-dir", str(HERE.parent), "--target-path", str(work / "target"), "--vars", variables]
    return [sys.executable, "-m", "etl", "build", "--quiet", "--threads", str(WORKERS), *places]


def _cpu(command: list[str]) -> tuple[float, float]:
    """In all, and in the windows of time in which about one core was busy."""
    total = alone = 0.0
    with subprocess.Popen(command) as build:
        while build.poll() is None:
            started = time.monotonic()
            time.sleep(_WINDOW_SECONDS)
            spent = max(_seconds_of(build.pid) - total, 0)
            total += spent
            alone += spent * (spent < _ALONE_CORES * (time.monotonic() - started))
    if build.returncode:
        sys.exit("the build failed")
    return total, alone


def _seconds_of(pid: int) -> float:
    """With its children, running or ended."""
    with suppress(OSError):
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(map(_seconds_of, children_of(pid)))
    return 0


def _gil(command: list[str], work: Path) -> float:
    """Of the main process. Each worker has a GIL of its own."""
    flags = ["--gil", "--nonblocking", "--format", "raw", "--rate", str(_SAMPLES_A_SECOND)]
    subprocess.run(
        ["py-spy", "record", *flags, "--output", work / "samples", "--", *command], capture_output=True
    )
    lines = (work / "samples").read_text().splitlines()
    return sum(int(line.rpartition(" ")[2]) for line in lines) / _SAMPLES_A_SECOND
