"""Import the Python in `udfs/`, and keep its compiled kernels between runs."""

import atexit
import importlib
import importlib.machinery
import importlib.util
import logging
import os
import re
import shutil
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar, NoReturn

from etl._hashes import digest
from etl._user_cache import cache_folder
from etl.display import excerpt
from etl.engines.udfs.watcher import Watcher
from etl.errors import EtlError
from etl.project.python.source import SourceTree
from etl.project.python.udf_index import Definition
from etl.store.store import Store

_NUMBA_LOCATORS = "UserProvidedCacheLocator,InTreeCacheLocator,UserWideCacheLocator"


class KernelCache:
    """Tell numba where a kernel is cached. numba's own key misses an edit to a helper in another file."""

    trees: ClassVar[list[SourceTree]] = []

    def __init__(self, key: str, line: int) -> None:
        self._key = key
        self._line = line

    @classmethod
    def from_function(cls, function: Any, file: str) -> "KernelCache | None":
        tree = next((tree for tree in cls.trees if Path(file).is_relative_to(tree.folder)), None)
        if tree is None:
            return None
        key = digest(function.__module__, tree.files_digest(Path(file)))
        return cls(key, function.__code__.co_firstlineno)

    def get_cache_path(self) -> str:
        return str(_kernel_folder() / self._key)

    def ensure_cache_path(self) -> None:
        os.makedirs(self.get_cache_path(), exist_ok=True)

    def get_source_stamp(self) -> str:
        return self._key

    def get_disambiguator(self) -> str:
        return str(self._line)


class _Notices(logging.Handler):
    """Show the user what UDFs log under the name `etl`."""

    announce: Callable[[str], None]

    def emit(self, record: logging.LogRecord) -> None:
        self.announce(record.getMessage())


_NOTICES = _Notices()


class UdfLoader:
    def __init__(self, announce: Callable[[str], None], store: Store | None = None) -> None:
        """With a `store`, the files and variables that the project's own code reads are recorded there."""
        self.store = store
        self.announce = announce
        self._lock = threading.RLock()
        self._is_listening = False
        os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = f"{__name__}.KernelCache,{_NUMBA_LOCATORS}"
        if numba := sys.modules.get("numba.core.config"):  # it read the environment when it was imported
            numba.reload_config()

    def load(self, definition: Definition) -> Any:
        tree = definition.tree
        parts = definition.path.relative_to(tree.folder).with_suffix("").parts
        module = ".".join([tree.package, *(part for part in parts if part != "__init__")])
        with self._lock:
            _NOTICES.announce, logger = self.announce, logging.getLogger("etl")
            logger.addHandler(_NOTICES)
            logger.propagate = False
            if self.store and not tree.is_library:
                Watcher.watch(definition, self.store)
            try:
                _mount(tree)
                loaded = getattr(importlib.import_module(module), definition.name)
            except (Exception, SystemExit) as error:
                raise python_failure(f"importing `{definition.name}`", error, definition) from error
            Watcher.flush()
            if "numba" in sys.modules and not self._is_listening:
                self._is_listening = True
                _announce_compiling(self.announce)
        return loaded


def python_failure(what: str, error: BaseException, definition: Definition) -> EtlError:
    """Turn an exception into an error that points at the last line of the user's own code that ran."""
    if isinstance(error, EtlError):
        return error
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(definition.tree.folder)]
    file, line = (own[-1].filename, own[-1].lineno) if own else (definition.path, definition.line)
    fix = "correct the function or its input; --debug shows the traceback"
    if isinstance(error, ModuleNotFoundError):
        fix = f"install the package that provides `{error.name}` beside corpus-etl"
    said = str(error) if len(str(error)) < 1000 else excerpt(str(error), 1000)
    return EtlError(f"{what} raised {type(error).__name__}: {said}", file=file, line=line, fix=fix)


@cache
def _kernel_folder() -> Path:
    """Return the kernels' cache folder, or a temporary one where the home folder is not writable."""
    with suppress(OSError, RuntimeError):
        folder = cache_folder("kernels")
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    temporary = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    return Path(temporary)


class _SourceLoader(importlib.machinery.SourceFileLoader):
    """Cache no bytecode, since Python would miss an edit of the same size within the same second."""

    def path_stats(self, path: str) -> NoReturn:
        raise OSError


def _finder_within(root: Path, folder: str) -> importlib.machinery.FileFinder:
    if re.search("/(site|dist)-packages", folder) or not (
        os.path.isdir(folder) and Path(folder).absolute().is_relative_to(root)
    ):
        raise ImportError
    compiled = importlib.machinery.ExtensionFileLoader, importlib.machinery.EXTENSION_SUFFIXES
    return importlib.machinery.FileFinder(folder, compiled, (_SourceLoader, [".py"]))


def _mount(tree: SourceTree) -> None:
    if tree in KernelCache.trees:
        return
    KernelCache.trees.append(tree)
    if not tree.is_library:
        sys.path_hooks.insert(0, partial(_finder_within, tree.folder.parent))
    spec = importlib.machinery.ModuleSpec(tree.package, None, is_package=True)
    spec.submodule_search_locations = [str(tree.folder)]
    if (start := tree.folder / "__init__.py").is_file():
        loader = None if tree.is_library else _SourceLoader(tree.package, str(start))
        spec = importlib.util.spec_from_file_location(tree.package, start, loader=loader) or spec
    package = sys.modules[tree.package] = importlib.util.module_from_spec(spec)
    if tree.package == "udfs":
        sys.path.append(str(tree.folder))  # for a plain `import helper`
    if spec.loader and start.is_file():
        spec.loader.exec_module(package)


def _announce_compiling(announce: Callable[[str], None]) -> None:
    from numba.core import event

    class Listener(event.Listener):
        depth = 0

        def on_start(self, started: Any) -> None:
            package, _, module = started.data["dispatcher"].py_func.__module__.partition(".")
            is_own = package == "udfs" and not any(
                one.is_library and one.package == package for one in KernelCache.trees
            )
            if not self.depth:
                where = f"the kernels in udfs/{module.replace('.', '/')}.py" if is_own else "kernels"
                announce(f"Compiling {where}. They are cached for later builds.")
            self.depth += 1

        def on_end(self, ended: Any) -> None:
            self.depth -= 1

    event.register("numba:compile", Listener())
