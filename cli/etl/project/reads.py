"""The files, folders and environment variables that a project's own Python has been seen to read.

Each is noted once, with its state at that time. One whose state differs today is part of the fingerprints.
So noting changes no fingerprint, and an edit does.
"""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from etl._hashing import digest, file_state
from etl.project.udf_index import Definition
from etl.store.checksums import read_record, write_record
from etl.store.files import Place, children

FILE, FOLDER, TREE, VARIABLE, WRITTEN = "file", "folder", "tree", "variable", "written"


class Read(NamedTuple):
    # The file in udfs/ whose code did it.
    code: str
    kind: str
    # A path within the project starts there.
    name: str


class Reads:
    def __init__(self, store: Place, root: Path) -> None:
        self._folder = store / ".reads"
        self._root = root

    def note(self, read: Read) -> None:
        if read_record(path := self._folder / f"{digest(read)}.json") is None:
            write_record(path, {"read": read, "state": self._state(read)})

    def changed(self, definitions: Iterable[Definition]) -> list[object]:
        if not (own := [one for one in definitions if not one.tree.is_library]) or not self._noted:
            return []
        code = {
            str(path.relative_to(one.tree.folder))
            for one in own
            for path in one.tree.imported_files(one.path)
        }
        # A log or a cache is no input.
        written = {read.name for read in self._noted if read.kind == WRITTEN}
        relevant = (read for read in self._noted if read.code in code and read.name not in written)
        return [[*read, now] for read in sorted(relevant) if (now := self._state(read)) != self._noted[read]]

    @cached_property
    def _noted(self) -> dict[Read, str]:
        def parse(saved: dict[str, Any]) -> tuple[Read, str]:
            return Read(*saved["read"]), saved["state"]

        return dict(filter(None, (read_record(path, parse) for path in children(self._folder))))

    def _state(self, read: Read) -> str:
        path = self._root / read.name
        try:
            if read.kind == FILE:
                return digest(file_state(path))
            if read.kind == FOLDER:
                return digest(
                    sorted(name for name in os.listdir(path) if not name.startswith((".", "__pycache__")))
                )
            if read.kind == TREE:
                files = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
                return digest(
                    sorted(
                        (os.path.relpath(one, path), one.lstat().st_size, one.lstat().st_mtime_ns)
                        for one in files
                    )
                )
        except OSError:
            return "missing"
        return digest(os.environ.get(read.name)) if read.kind == VARIABLE else ""
