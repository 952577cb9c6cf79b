"""How a build's time and memory grow with the corpus. It needs Linux, and about 60 GB of disk."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from benchmarks.commands import HERE, TOKENIZER, Vars, fresh_build, query
from benchmarks.copies import KEEP_SHUFFLED, write_copies
from benchmarks.measure import Cost, children_of, folder_bytes, middle

_SMALL_COPIES, _LARGE_COPIES = 4, 40
_LOOK_EVERY_SECONDS = 0.1


def scale(options: argparse.Namespace, work: Path) -> None:
    """The standard pipeline under a limit of 2 GB, on about 1 GB and on ten times as much."""
    target, small, large = (work / name for name in ("target", "small", "large"))
    write_copies(options.corpus, small, _SMALL_COPIES)
    write_copies(options.corpus, large, _LARGE_COPIES)
    fresh_build(HERE.parent, target, {"tokenizer": TOKENIZER})  # compiles and downloads

    # The small runs stand on both sides of the large one, since the machine's speed drifts.
    before = [_build(small, target) for _ in range((options.runs + 1) // 2)]
    cost = _build(large, target)
    base = middle([*before, *(_build(small, target) for _ in range(options.runs // 2))])
    print(
        f"{cost.wall_seconds / base.wall_seconds:.1f} times as long, "
        f"and {cost.cpu_seconds / base.cpu_seconds:.1f} times the CPU"
    )


def _build(corpus: Path, target: Path) -> Cost:
    variables: Vars = {"corpus": corpus, "tokenizer": TOKENIZER, **KEEP_SHUFFLED}
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        build = pool.submit(fresh_build, HERE.parent, target, variables, "--memory-limit", "2GB")
        while not wait([build], _LOOK_EVERY_SECONDS).done:
            peak = max(peak, _memory_below(os.getpid()))
    cost, kept = build.result(), query(target, "select count(*) from mixed")[0][0]
    size = folder_bytes(corpus) / 1e9
    print(f"{size:4.1f} GB {cost}, all processes {peak / 1e6:.0f} MB, kept {kept:,}", flush=True)
    return cost


def _memory_below(pid: int) -> int:
    """Resident bytes. A page that processes share counts for each, so this is an upper bound."""
    total = 0
    with suppress(OSError):
        for child in children_of(pid):
            pages = int(Path(f"/proc/{child}/statm").read_text().split()[1])
            total += pages * os.sysconf("SC_PAGE_SIZE") + _memory_below(child)
    return total
