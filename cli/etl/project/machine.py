"""Find the cores and memory that this process can really use, within a container's limits."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ROOT = Path("/")
# cgroup 1 writes about 2**63 for no limit.
_UNLIMITED_BYTES = 1 << 60


def cores(root: Path = _ROOT) -> int:
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _groups(root, "cpu"):
        quota = _numbers(group / "cpu.max")
        quota = quota or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        counts += [math.ceil(quota[0] / quota[1])] if quota else []
    return min(counts)


def container_memory(root: Path = _ROOT) -> int | None:
    names = ("memory.max", "memory.limit_in_bytes")
    limits = (one for group in _groups(root, "memory") for name in names for one in _numbers(group / name))
    return min((limit for limit in limits if limit < _UNLIMITED_BYTES), default=None)


def free_memory(root: Path = _ROOT) -> int | None:
    """Return the bytes of memory that are available on the whole machine."""
    found = re.search(r"MemAvailable: *(\d+) kB", _text(root / "proc/meminfo"))
    return int(found[1]) << 10 if found else None


def own_memory(root: Path = _ROOT) -> int | None:
    """Return the bytes that this process holds, without the mapped files that it shares with others."""
    found = re.search(r"RssAnon:\s*(\d+) kB", _text(root / "proc/self/status"))
    return int(found[1]) << 10 if found else None


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """Yield the process's control group and those above it, since each can set a limit."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount, own = root / "sys/fs/cgroup" / (controllers and controller), Path(path.lstrip("/"))
            yield from (mount / level for level in (own, *own.parents))


def _numbers(*files: Path) -> list[int]:
    """Return the numbers in these files, or none at all if one says `max` or -1."""
    words = [word for file in files for word in _text(file).split()]
    return list(map(int, words)) if all(map(str.isdigit, words)) else []


def _text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text()
    return ""
