"""Track the files, folders and environment variables that a project's own Python depends on.

What it is seen to read is noted once, with its state at that time. A state that differs today is part of the
fingerprints. So noting changes no fingerprint, and an edit does.
"""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from etl._hashes import digest, file_state
from etl.project.python.named_files import data_files, loaded_paths, named_files
from etl.project.python.udf_index import Definition
from etl.store.checksums import read_record, write_record
from etl.store.files import Place, children
from etl.store.ownership import is_target

FILE, FOLDER, TREE, VARIABLE, WRITTEN = "file", "folder", "tree", "variable", "written"
# A read of all the environment variables whose names have a given prefix.
VARIABLES = "variables"
_MOST_HASHED = 200


class Read(NamedTuple):
    udf: str
    kind: str
    # A variable's name or a path, which is relative if it is within the project.
    name: str


class _Noted(NamedTuple):
    state: str
    # What stands in the fingerprints while it has that state.
    mark: str = ""


class Reads:
    def __init__(self, store: Place, root: Path) -> None:
        self._store, self._root = store, root
        # Before the project's code can set a variable.
        self._environment = dict(os.environ)
        self._marks: dict[Read, str] = {}
        self._named: dict[Path, dict[str, str]] = {}

    def note(self, read: Read) -> None:
        """Record a read in a file of its own, since any process on any machine may record one."""
        path = self._store / ".reads" / f"{digest(read)}.json"
        if read not in self._noted and read_record(path) is None:
            write_record(path, {"read": read, "state": self._state(read)})

    def changed(self, definitions: Iterable[Definition]) -> list[object]:
        """Return the reads of these UDFs whose state has changed. Each is checked once in a command."""
        if not (own := {one.name: one for one in definitions if not one.tree.is_library}):
            return []
        for read, noted in self._noted.items():
            if read.udf in own and read not in self._marks:
                self._marks[read] = noted.mark if (now := self._state(read)) == noted.state else now
        return [[*read, mark] for read, mark in sorted(self._marks.items()) if read.udf in own and mark]

    def named(self, definitions: Iterable[Definition]) -> list[object]:
        """Return the state of each data file that these UDFs name or have beside them and do not write."""
        found: dict[str, str] = {}
        for tree, start in ((one.tree, one.path) for one in definitions if not one.tree.is_library):
            for file in tree.imported_files(start):
                if file not in self._named:
                    paths = (*data_files(tree), *named_files(tree, file), *loaded_paths(tree, file))
                    names = {os.path.normpath(path).removeprefix(f"{self._root}/") for path in paths}
                    written = _written(self._noted)
                    states = {name: self._content(name, written) for name in names - written}
                    self._named[file] = {name: state for name, state in states.items() if state}
                found |= self._named[file]
        return [*sorted(found.items())]

    def settled(self) -> list[list[str]]:
        """Return all reads after a build, for the manifest. What the code itself wrote counts as no edit."""
        noted = self._load()
        written = _written(noted)
        for read in noted:
            is_current = read in self._marks or read not in self._noted
            is_written_to = read.kind == TREE and any(name.startswith(f"{read.name}/") for name in written)
            if (is_written_to or (read.kind == FILE and read.name in written)) and is_current:
                noted[read] = _Noted(self._state(read), self._marks.get(read, ""))
        return [[*read, *one] for read, one in sorted(noted.items())]

    @cached_property
    def _noted(self) -> dict[Read, _Noted]:
        return self._load()

    def _load(self) -> dict[Read, _Noted]:
        def parse(saved: dict[str, Any]) -> tuple[Read, _Noted]:
            return Read(*saved["read"]), _Noted(saved["state"])

        rows = (read_record(self._store / "manifest.json") or {}).get("reads", ())
        noted = {Read(*row[:3]): _Noted(*row[3:]) for row in rows}
        known = set(map(digest, noted))
        new = (path for path in children(self._store / ".reads") if path.stem not in known)
        return dict(filter(None, (read_record(path, parse) for path in new))) | noted

    def _content(self, name: str, written: set[str]) -> str:
        """Hash a file or a folder. A checkout changes file times, so those are used only for many files."""
        if not (path := self._root / name).is_dir():
            return self._state(Read("", FILE, name))
        files = [str(one).removeprefix(f"{self._root}/") for one in islice(_files_below(path), _MOST_HASHED)]
        if len(files) == _MOST_HASHED:
            is_a_cache = any(one.startswith(f"{name}/") for one in written)
            return "" if is_a_cache else self._state(Read("", TREE, name))
        states = {one: self._state(Read("", FILE, one)) for one in files if one not in written}
        return digest(states) if states else ""

    def _state(self, read: Read) -> str:
        path = self._root / read.name
        try:
            if read.kind == FILE:
                return digest(file_state(path))
            if read.kind == FOLDER:
                return digest(sorted(filter(_may_be_input, os.listdir(path))))
            if read.kind == TREE:
                statuses = ((os.path.relpath(one, path), one.lstat()) for one in _files_below(path))
                return digest(sorted((name, one.st_size, one.st_mtime_ns) for name, one in statuses))
        except OSError:
            return "missing"
        if read.kind == VARIABLES:
            names = (name for name in self._environment if name.startswith(read.name))
            return digest({name: self._environment[name] for name in names})
        return digest(self._environment.get(read.name)) if read.kind == VARIABLE else ""


def _written(reads: Iterable[Read]) -> set[str]:
    return {read.name for read in reads if read.kind == WRITTEN}


def _may_be_input(name: str) -> bool:
    return not name.startswith((".", "__pycache__"))


def _files_below(top: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(top):
        inner[:] = [name for name in inner if _may_be_input(name) and not is_target(Path(folder, name))]
        yield from (Path(folder, name) for name in names if _may_be_input(name))
