"""Put Python's standard library through the code starter, and explain every file and doctest that changes.

    python -m benchmarks.harmlessness

It fails if a file no longer compiles, or if cleaning changed one for a reason that is not listed here.
"""

import argparse
import doctest
import re
import shutil
import sys
import sysconfig
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.commands import Vars, build, new_project, show

UNEXPLAINED, BROKEN = "UNEXPLAINED", "NO LONGER COMPILES"
_MASK = re.compile(r"<[A-Z_]+>")
_CHANGED = """select d.file, d.text as written, c.text as cleaned, c.pii_count, c.license
    from documents d join cleaned c using (doc_id) where d.text <> c.text order by 1"""


def reasons(before: str, after: str, masks: int, license: str) -> Iterator[str]:
    """Each step that is allowed is taken in turn, and must lead to the cleaned text."""
    for reason, old in (("line ends", "\r\n"), ("NUL", "\0")):
        if old in before:
            before = before.replace(old, "\n" * (old != "\0"))
            yield reason
    if before.startswith("\ufeff"):
        before = before.lstrip("\ufeff")
        yield "byte order mark"
    old_lines, new_lines = before.split("\n"), after.split("\n")
    tag = f"SPDX-License-Identifier: {license}"
    if tag in before and tag not in after:
        start = next(at for at, line in enumerate(old_lines) if [line] != new_lines[at : at + 1])
        stop = start + len(old_lines) - len(new_lines)
        if all(line[:1] in ("", "#") for line in old_lines[start:stop]):
            before = "\n".join(old_lines[:start] + old_lines[stop:])
            yield "licence header with an SPDX tag"
    if before != after:
        yield "masks" if masks and _differs_only_in_masks(before, after) else UNEXPLAINED


def _differs_only_in_masks(before: str, after: str) -> bool:
    first, *rest = _MASK.split(after)
    at = len(first)
    for piece in rest[:-1]:
        if (found := before.find(piece, at + 1)) < 0:
            return False
        at = found + len(piece)
    return bool(rest) and before.startswith(first) and before[at:].endswith(rest[-1])


def compiles(source: str) -> bool:
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, ValueError):
        compile(source, "file", "exec", dont_inherit=True)
        return True
    return False


def doctests(source: str) -> list[tuple[str, str]]:
    try:
        return [(one.source, one.want) for one in doctest.DocTestParser().get_examples(source)]
    except ValueError:  # the quotes that end a docstring can break an example's indentation
        return re.findall(r"(?m)^ *>>> (.*)\n(.*)", source)


def changes(library: Path, folder: Path) -> tuple[int, int, list[tuple[Any, ...]]]:
    """How many files there are and how many were read, and those that cleaning changed."""
    files = [path for path in library.rglob("*.py") if "site-packages" not in path.relative_to(library).parts]
    for path in files:
        copy = folder / "corpus" / path.relative_to(library)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    project = new_project(folder / "project", "code")
    variables: Vars = {"corpus": folder / "corpus"}
    target = project / "target"
    build(project, target, variables, "--select", "+cleaned")
    (counted,) = show(project, target, variables, "select count(*) as documents from cleaned")
    changed = [tuple(row.values()) for row in show(project, target, variables, _CHANGED)]
    return len(files), counted["documents"], changed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--library", type=Path, default=Path(sysconfig.get_path("stdlib")), help="a folder of Python"
    )
    with tempfile.TemporaryDirectory() as folder:
        files, read, changed = changes(parser.parse_args().library, Path(folder))
    found: dict[str, list[str]] = defaultdict(list)
    for file, before, after, masks, license in changed:
        why = list(reasons(before, after, masks, license))
        for reason in why:
            found[reason].append(file)
        if compiles(before) and not compiles(after):
            found[f"{BROKEN} ({', '.join(why)})"].append(file)
        if lost := len(set(doctests(before.replace("\r\n", "\n"))) - set(doctests(after))):
            found[f"doctests ({', '.join(why)})"].append(f"{file} ({lost})")
    print(f"{files} files, {read} documents, {len(changed)} changed")
    for reason, names in sorted(found.items()):
        print(f"\n{reason}: {len(names)}\n  {' '.join(names)}")
    return any(reason.startswith((UNEXPLAINED, BROKEN)) for reason in found)


if __name__ == "__main__":
    sys.exit(main())
