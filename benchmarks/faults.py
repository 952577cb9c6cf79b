"""Random faults in a real store. Each must end in the right export or in a clear error."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from random import Random

ROUNDS = 200
_DOCUMENTS_IN_A_FILE = 100
_FAULTS = ("kill", "flipped bit", "zeroed file", "deleted file")
# What a user does next, and the folder that it exports to.
_NEXT = {
    "nothing new": (["build"], "target/dev/export"),
    "a new file": (["build"], "target/dev/export"),
    "a new threshold": (["build", "--vars", "{min_words: 90}"], "target/dev/export"),
    "a full refresh": (["build", "--full-refresh", "--select", "cleaned+"], "target/dev/export"),
    "the pin's export": (["export", "first", "pinned"], "pinned"),
}


def faults(options: argparse.Namespace, work: Path) -> None:
    """The store has a pin, a take-down and held documents whose input is gone."""
    project, whole = work / "project", work / "whole"
    later = _prepare(project, options.corpus)
    shutil.copytree(project, whole)

    def reset(step: str) -> list[str]:
        shutil.rmtree(project)
        shutil.copytree(whole, project)
        if step == "a new file":
            (project / "data/later.jsonl").write_bytes(later)
        return _NEXT[step][0]

    right, seconds = {}, {}
    for step, (_, folder) in _NEXT.items():
        command, started = reset(step), time.monotonic()
        _etl(project, *command).check_returncode()
        seconds[step], right[step] = time.monotonic() - started, _exports(project / folder)

    ends: Counter[tuple[str, str]] = Counter()
    for seed in range(ROUNDS):
        random = Random(seed)
        fault, step = _FAULTS[seed % len(_FAULTS)], random.choice(list(_NEXT))
        command, where = reset(step), ""
        if fault == "kill":
            _kill_after(project, command, random.uniform(0.1, seconds[step]))
        else:
            where = _damage(project / "target/dev/store", fault, random)
        done, exported = _etl(project, *command), _exports(project / _NEXT[step][1])
        if not done.returncode:
            end = "the right export" if exported == right[step] else "A WRONG EXPORT"
        else:
            is_clear = "Fix: " in done.stdout and "unexpected" not in done.stdout
            known = [files for each in right.values() for files in each.values()]
            is_whole = all(files in known for files in exported.values())
            end = "a clear error" if is_clear and is_whole else "A BAD FAILURE"
        ends[fault, end] += 1
        if end != "the right export":
            print(f"seed {seed}: {fault} {where}, then {step}: {end}", *_error_lines(done.stdout), sep="\n  ")
    for (fault, end), count in sorted(ends.items()):
        print(f"{fault:<14}{count:>4}  {end}")
    sys.exit(any(end.isupper() for _, end in ends))


def _prepare(project: Path, corpus: Path) -> bytes:
    """Returns a file for later."""
    with min(corpus.glob("*.jsonl")).open("rb") as lines:
        gone, first, second, later = (b"".join(islice(lines, _DOCUMENTS_IN_A_FILE)) for _ in range(4))
    _etl(project.parent, "init", project.name).check_returncode()
    _edit(project / "project.yml", lambda text: text.replace("corpus: tests/sample/corpus", "corpus: data"))
    _edit(project / "project.yml", lambda text: text.replace("append_only: false", "append_only: true"))
    (project / "data").mkdir()
    (project / "data/gone.jsonl").write_bytes(gone)
    (project / "data/first.jsonl").write_bytes(first)
    _etl(project, "build").check_returncode()
    _etl(project, "pin", "first").check_returncode()
    with (project / "target/dev/export/mixed/part-00000.jsonl").open() as exported:
        _edit(
            project / "seeds/takedowns.csv",
            lambda text: f"kind,entry\nid,{json.loads(next(exported))['doc_id']}\n",
        )
    (project / "data/gone.jsonl").unlink()
    (project / "data/second.jsonl").write_bytes(second)
    _etl(project, "build").check_returncode()
    _etl(project, "purge", "--yes").check_returncode()
    _etl(project, "build").check_returncode()
    return later


def _damage(store: Path, fault: str, random: Random) -> str:
    """Parts and rare kinds of file get more than their share. A file keeps its time, as on a bad disk."""
    kinds = defaultdict(list)
    for path in sorted(path for path in store.rglob("*") if path.is_file() and path.stat().st_size):
        is_hashed = len(path.stem) >= 24
        kinds[path.parent.name if is_hashed else path.name].append(path)
    everything = [path for paths in kinds.values() for path in paths]
    path = random.choice(random.choice([everything, kinds["parts"], random.choice(list(kinds.values()))]))
    content, before = bytearray(path.read_bytes()), path.stat()
    if fault == "deleted file":
        path.unlink()
    else:
        content[random.randrange(len(content))] ^= 1 << random.randrange(8)
        path.write_bytes(content if fault == "flipped bit" else bytes(len(content)))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    return str(path.relative_to(store))


def _kill_after(project: Path, command: list[str], seconds: float) -> None:
    arguments = [sys.executable, "-m", "etl", *command]
    with subprocess.Popen(
        arguments, cwd=project, stdout=subprocess.DEVNULL, start_new_session=True
    ) as process:
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)


def _etl(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "etl", *arguments]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def _edit(path: Path, change: Callable[[str], str]) -> None:
    path.write_text(change(path.read_text()))


def _exports(folder: Path) -> dict[str, dict[Path, bytes]]:
    return {
        export.name: {
            path.relative_to(export): path.read_bytes() for path in export.rglob("*") if path.is_file()
        }
        for export in folder.glob("[!.]*")
    }


def _error_lines(output: str) -> list[str]:
    lines = output.splitlines()
    fix = next((at for at, line in enumerate(lines) if "Fix: " in line), len(lines) - 1)
    return lines[max(fix - 1, 0) : fix + 1]
