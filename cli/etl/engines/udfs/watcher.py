"""Notice what a project's own Python reads, through Python's audit events."""

import ast
import importlib.util
import os
import sys
import sysconfig
import tempfile
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

from etl._remembering import cache_folder
from etl.project.reads import FILE, FOLDER, TREE, VARIABLE, WRITTEN, Read, Reads
from etl.project.settings import SHIPPED
from etl.project.udf_index import Definition
from etl.store.store import Store

_EVENTS = {"open": FILE, "sqlite3.connect": FILE, "os.listdir": FOLDER, "os.scandir": FOLDER}
# Libraries list folders and read variables for their own ends. These only do as they are told.
_PASSING_ON = ("os", "collections.abc", "_collections_abc", "glob", "pathlib", "contextlib")
# Beyond so many, a file's folder is noted in its place, and beyond as many again that folder's.
_MOST_FILES = 200
_LONGEST_PATH = 500


class Watcher:
    """There is one in a process, since an audit hook cannot be taken back."""

    _current: "Watcher | None" = None

    def __init__(self, udfs: Path, store: Store) -> None:
        self._udfs, self._root = f"{udfs}/", udfs.parent
        self._reads = Reads(store.root, self._root)
        self._store = store.root
        self._seen: set[Read] = set()
        self._count = 0
        self._pending: deque[Read] = deque()
        self._noting = threading.Lock()
        self._started = time.time()
        known = [
            sysconfig.get_path("stdlib"),
            Path(__file__).parents[2],
            SHIPPED / "udfs",
            store.root,
            store.scratch,
        ]
        with suppress(RuntimeError):
            known.append(cache_folder(""))
        self._ignored = tuple(f"{folder}/" for folder in (*known, "/proc", "/sys", "/dev"))

    @classmethod
    def watch(cls, definition: Definition, store: Store) -> None:
        """Before its code is imported."""
        if cls._current is None:
            sys.addaudithook(cls._audit)
            os.environ.__class__ = _WatchedEnvironment
        if cls._current is None or cls._current._store != store.root:
            cls._current = cls(definition.tree.folder, store)
        cls._current._note_named_files(definition)

    @classmethod
    def flush(cls) -> None:
        """After the project's code has run, and before anything that it gave is stored."""
        if watcher := cls._current:
            with watcher._noting:
                while watcher._pending:
                    watcher._note(watcher._pending.popleft())

    @classmethod
    def _audit(cls, event: str, arguments: tuple[Any, ...]) -> None:
        if (kind := _EVENTS.get(event)) and cls._current and not isinstance(arguments[0], int):
            is_written = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            cls._current.saw(
                WRITTEN if is_written else kind, os.fsdecode(arguments[0] or "."), sys._getframe().f_back
            )

    def saw(self, kind: str, name: str, frame: FrameType | None) -> None:
        """It only queues, since the code that is interrupted may hold any lock."""
        while frame and not frame.f_code.co_filename.startswith(self._udfs):
            if kind in (FOLDER, VARIABLE) and not frame.f_globals.get("__name__", "").startswith(_PASSING_ON):
                return
            frame = frame.f_back
        if (
            frame
            and (read := Read(frame.f_code.co_filename.removeprefix(self._udfs), kind, name))
            not in self._seen
        ):
            self._pending.append(read)

    def _note_named_files(self, definition: Definition) -> None:
        """Compiled libraries open files without an event, so every file that the code names counts."""
        tree = definition.tree
        for file in tree.imported_files(definition.path):
            nodes = (node for statement in tree.statements(file) for node in ast.walk(statement))
            for text in {node.value for node in nodes if isinstance(node, ast.Constant)}:
                if isinstance(text, str) and len(text) < _LONGEST_PATH and text.isprintable():
                    for path in (
                        os.path.join(start, os.path.expanduser(text))
                        for start in (self._root, file.parent, "")
                    ):
                        if os.path.isfile(path) and os.path.getsize(path):
                            self._pending.append(Read(str(file.relative_to(tree.folder)), FILE, path))

    def _note(self, read: Read) -> None:
        if read in self._seen:
            return
        if (placed := read if read.kind == VARIABLE else self._placed(read)) and placed not in self._seen:
            self._reads.note(placed)
            self._seen.add(placed)
            self._count += read.kind != VARIABLE
        if self._count < _MOST_FILES:
            self._seen.add(read)

    def _placed(self, read: Read) -> Read | None:
        """None for what the fingerprints already cover, or what this command made for itself."""
        path = os.path.abspath(read.name)
        if "/__pycache__/" in path:
            with suppress(ValueError):
                path = importlib.util.source_from_cache(path)
        is_in_udfs = f"{path}/".startswith(self._udfs) and "/." not in path.removeprefix(self._udfs[:-1])
        if (
            is_in_udfs
            or f"{path}/".startswith(self._ignored)
            or "-packages/" in path
            or "/__pycache__/" in path
        ):
            return None
        is_new = not os.path.exists(path) or os.path.getmtime(path) > self._started
        if is_new and path.startswith(f"{tempfile.gettempdir()}/") and not path.startswith(f"{self._root}/"):
            return None
        if levels := self._count // _MOST_FILES:
            if read.kind == WRITTEN:
                return None
            folders = Path(path).parents
            path, read = str(folders[min(levels, len(folders)) - 1]), read._replace(kind=TREE)
        return read._replace(name=path.removeprefix(f"{self._root}/"))


class _WatchedEnvironment(os._Environ):  # type: ignore[type-arg]
    def __getitem__(self, name: str) -> str:
        if Watcher._current:
            Watcher._current.saw(VARIABLE, name, sys._getframe().f_back)
        return super().__getitem__(name)
