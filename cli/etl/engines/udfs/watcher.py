"""Notice the files, folders and environment variables that a project's own Python reads while it runs."""

import ast
import glob
import importlib.util
import os
import re
import sys
import sysconfig
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from etl._user_cache import cache_folder
from etl.project.packages import SHIPPED
from etl.project.python.named_files import is_data_folder
from etl.project.python.reads import FILE, FOLDER, TREE, VARIABLE, VARIABLES, WRITTEN, Read, Reads
from etl.project.python.udf_index import Definition
from etl.store.store import Store

_TOOL = f"{Path(__file__).parents[2]}/"
_STANDARD = (f"{sysconfig.get_path('stdlib')}/", "<frozen ")
_INSTALLED = re.compile("/(site|dist)-packages/")
# Libraries list folders and read variables for their own ends. These only do as they are told.
_PASSING_ON = {"os", "posixpath", "collections", "_collections_abc", "glob", "pathlib", "contextlib"}
# A new key to a service changes no result, and asking again costs money.
_CREDENTIAL = re.compile(r"(?i)(API|ACCESS)_?KEY|PASSWORD|^TOKEN$|(API|ACCESS|AUTH|SESSION|HF|HUB)_TOKEN$")
_VARIABLES_START = re.compile(r"[A-Z][A-Z\d_]*_")
_VARIABLE_IN_TEXT = re.compile(r"(?:\$\{?|\{|%\()([A-Za-z_]\w*)")
# Not a separator such as "/" or ".", nor a text.
_MAY_BE_A_PATH = re.compile(r"(?=.*\w)[^\n\0]{1,500}")
_STARTING_PROGRAMS = {"subprocess.Popen": 1, "os.posix_spawn": 1, "os.system": 0}
# Beyond so many files, their folder is noted in their place.
_MOST_FILES = 200
_ANY_CODE = ""


class _Seen(NamedTuple):
    # The file in udfs/ whose code did it, if that is known.
    code: str
    kind: str
    name: str


class Watcher:
    """A process has one watcher, since an audit hook cannot be removed."""

    _current: "Watcher | None" = None

    def __init__(self, root: Path, store: Store) -> None:
        self._root = root
        # The project's folder of UDFs, and its packages'.
        self._udfs: tuple[str, ...] = ()
        self._reads = Reads(store.root, self._root)
        self._store = store.root
        # By UDF, the files of its code.
        self._code: dict[str, set[str]] = {}
        # The strings in it, any of which may name a variable.
        self.words: set[str] = set()
        self._pending: deque[_Seen] = deque()
        self._handled: set[_Seen] = set()
        self._placed: set[_Seen] = set()
        self._files_below: Counter[Path] = Counter()
        self._noting = threading.Lock()
        self._started = time.time()
        known = [sysconfig.get_path("stdlib"), _TOOL[:-1], SHIPPED / "udfs", store.root, store.scratch]
        with suppress(RuntimeError):
            known.append(cache_folder(""))
        self._ignored = tuple(f"{folder}/" for folder in (*known, "/proc", "/sys", "/dev"))

    @classmethod
    def watch(cls, definition: Definition, store: Store) -> None:
        """Start watching a UDF. Call this before its code is imported."""
        if cls._current is None:
            sys.addaudithook(cls._audit)
            os.environ.__class__ = os.environb.__class__ = _WatchedEnvironment
        if cls._current is None or cls._current._store != store.root:
            cls._current = cls(definition.tree.root, store)
        cls._current._add(definition)

    @classmethod
    def flush(cls) -> None:
        """Record the queued reads. Call this after the project's code ran, before its results are stored."""
        if watcher := cls._current:
            with watcher._noting:
                while watcher._pending:
                    watcher._handle(watcher._pending.popleft())

    @classmethod
    def given(cls, definition: Definition, values: Iterable[object]) -> bool:
        """Count arguments that are paths as read, as compiled code opens them unseen. Tell if any was."""
        if not (watcher := cls._current) or definition.tree.is_library:
            return False
        found = [_Seen(str(definition.path), *one) for value in values for one in watcher._paths_in(value)]
        watcher._pending.extend(one for one in found if one not in watcher._handled)
        return bool(found)

    def _paths_in(self, value: object) -> Iterator[tuple[str, str]]:
        if isinstance(value, list | tuple | dict):
            for one in value.values() if isinstance(value, dict) else value:
                yield from self._paths_in(one)
        elif isinstance(value, str) and _MAY_BE_A_PATH.fullmatch(value):
            path = os.path.abspath(os.path.expanduser(value))
            if os.path.isfile(path):
                yield FILE, path
            elif "*" in value and " " not in value and "." in value:
                if matches := glob.glob(path):
                    yield FOLDER, os.path.dirname(matches[0])
                    yield from ((FILE, one) for one in matches)
            elif is_data_folder(Path(path), self._root) and not self._is_of_the_project(path):
                yield TREE, path

    def _is_of_the_project(self, folder: str) -> bool:
        """Tell whether a folder holds the project. The root cannot tell on an executor, which has a copy."""
        return f"{self._store}/".startswith(f"{folder}/") or os.path.exists(f"{folder}/project.yml")

    def _saw_command(self, command: Any, frame: FrameType | None) -> None:
        """Count the paths and variables in a command as read, since another program cannot be watched."""
        while frame and frame.f_globals.get("__name__") == "subprocess":
            frame = frame.f_back
        words = [command] if isinstance(command, str | bytes | os.PathLike) else command or ()
        for word in map(os.fsdecode, words):
            for name in _VARIABLE_IN_TEXT.findall(word):
                self.saw(VARIABLE, name, frame)
            for kind, path in self._paths_in([word, *re.split(r"""[\s=<|;'"]+""", word)]):
                self.saw(kind, path, frame)

    @classmethod
    def _audit(cls, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            is_kept = not arguments[2] & (os.O_WRONLY | os.O_TRUNC)
            kinds = [FILE] * is_kept + [WRITTEN] * bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
        elif event == "sqlite3.connect":
            kinds = [FILE, WRITTEN]
        elif event in ("os.listdir", "os.scandir"):
            kinds = [FOLDER]
        else:
            if cls._current and event in _STARTING_PROGRAMS:
                cls._current._saw_command(arguments[_STARTING_PROGRAMS[event]], sys._getframe().f_back)
            return
        if cls._current and not isinstance(arguments[0], int):
            name = os.fsdecode(arguments[0] or ".")
            name = re.sub(r"^file:(//)?|\?.*", "", name) if event == "sqlite3.connect" else name
            for kind in kinds:
                cls._current.saw(kind, name, sys._getframe().f_back)

    def saw(self, kind: str, name: str, frame: FrameType | None) -> None:
        """Queue a read, and do no more, since the interrupted code may hold any lock."""
        # A module outside udfs/ is imported once, and then serves any UDF.
        is_module, is_shared, is_of_the_tool = name.endswith((".py", ".pyc")), False, False
        while frame and not (file := frame.f_code.co_filename).startswith(self._udfs):
            is_of_the_tool |= file.startswith(_TOOL)
            if not (file.startswith((*_STANDARD, _TOOL, *self._ignored)) or _INSTALLED.search(file)):
                is_shared = True
            elif kind in (FOLDER, VARIABLE, VARIABLES) and not (is_shared or _passes_on(frame)):
                return
            frame = frame.f_back
        # A thread that the tool did not start may be working for a UDF.
        if frame or not is_of_the_tool:
            seen = _Seen(
                frame.f_code.co_filename if frame and not (is_shared or is_module) else _ANY_CODE, kind, name
            )
            if seen not in self._handled:
                self._pending.append(seen)

    def _add(self, definition: Definition) -> None:
        """Add a UDF. It inherits what shared code has read on import, or cached, for earlier UDFs."""
        with self._noting:
            if definition.name not in self._code:
                self._udfs = (*{*self._udfs, f"{definition.tree.folder}/"},)
                files = definition.tree.imported_files(definition.path)
                self._code[definition.name] = set(map(str, files))
                statements = (one for file in files for one in definition.tree.statements(file))
                nodes = (node for statement in statements for node in ast.walk(statement))
                texts = {str(node.value) for node in nodes if isinstance(node, ast.Constant)}
                self.words = self.words | texts | set(_VARIABLE_IN_TEXT.findall(" ".join(texts)))
                for seen in self._placed:
                    self._note(seen, definition.name)

    def _handle(self, seen: _Seen) -> None:
        if (placed := self._place(seen)) and placed not in self._placed:
            self._placed.add(placed)
            for udf in self._code:
                self._note(placed, udf)
        if len(self._handled) < 50 * _MOST_FILES:
            self._handled.add(seen)

    def _note(self, seen: _Seen, udf: str) -> None:
        is_known = any(seen.code in files for files in self._code.values())
        if seen.code in self._code[udf] or not is_known:
            self._reads.note(Read(udf, seen.kind, seen.name))

    def _place(self, seen: _Seen) -> _Seen | None:
        """Normalize a read. Return None if fingerprints cover it, or if this command made the file."""
        if seen.kind == VARIABLE:
            return None if _CREDENTIAL.search(seen.name) else seen
        if seen.kind == VARIABLES:
            return seen
        path = os.path.abspath(seen.name)
        if "/__pycache__/" in path:
            with suppress(ValueError):
                path = importlib.util.source_from_cache(path)
        real = f"{os.path.realpath(path)}/"
        is_beside = any(
            real.startswith(f"{os.path.realpath(udfs)}/") and "/." not in path[len(udfs) - 1 :]
            for udfs in self._udfs
        )
        is_new = not os.path.exists(path) or os.path.getmtime(path) > self._started
        is_temporary = is_new and path.startswith(f"{tempfile.gettempdir()}/")
        if (
            (is_beside and seen.kind != WRITTEN)
            or (is_temporary and not path.startswith(f"{self._root}/"))
            or f"{path}/".startswith(self._ignored)
            or _INSTALLED.search(path)
            or "/__pycache__/" in path
        ):
            return None
        if seen not in self._handled and (folder := self._crowded_folder(Path(path))):
            if seen.kind == WRITTEN:
                return None
            path, seen = str(folder), seen._replace(kind=TREE)
        return seen._replace(name=path.removeprefix(f"{self._root}/"))

    def _crowded_folder(self, path: Path) -> Path | None:
        """Find a folder with so many files read that it stands for them, and counts as one file above."""
        counts = self._files_below
        if folder := next((one for one in path.parents if counts[one] >= _MOST_FILES), None):
            return folder
        counts.update(path.parents)
        if full := next((one for one in path.parents if counts[one] >= _MOST_FILES), None):
            counts.subtract(dict.fromkeys(full.parents, _MOST_FILES - 1))
        return None


class _WatchedEnvironment(os._Environ):  # type: ignore[type-arg]
    # The places in the code that go through all variables, as `dict(os.environ)` does.
    _copying: set[object] = set()  # noqa: RUF012

    def __iter__(self) -> Iterator[str]:
        self._copying.add(_place_of_caller())
        if watcher := Watcher._current:
            for start in filter(_VARIABLES_START.fullmatch, watcher.words):
                watcher.saw(VARIABLES, start, sys._getframe().f_back)
        return super().__iter__()

    def __getitem__(self, name: str) -> str:
        watcher = Watcher._current
        if watcher and (name in watcher.words or _place_of_caller() not in self._copying):
            watcher.saw(VARIABLE, os.fsdecode(name), sys._getframe().f_back)
        return super().__getitem__(name)


def _place_of_caller() -> object:
    frame: FrameType | None = sys._getframe(2)
    while frame and _passes_on(frame):
        frame = frame.f_back
    return frame and (frame.f_code, frame.f_lasti)


def _passes_on(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] in _PASSING_ON
