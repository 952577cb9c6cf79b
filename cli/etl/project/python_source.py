"""Fingerprints of Python functions: their code, the code that they use, and their libraries."""

import ast
import sys
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from etl._hashing import digest, file_digest
from etl._remembering import remembered
from etl.errors import ProjectError

_WHOLE_MODULE = "*"
_PLAIN_DECORATORS = {
    "udf",
    "trainer",
    "kernel",
    "jit",
    "njit",
    "cache",
    "once",
    "shared",
    "contextmanager",
    "lru_cache",
    "dataclass",
}
_Import = ast.Import | ast.ImportFrom
# An imported name, the file here that it comes from, if any, and its name there.
_Binding = tuple[str, Path | None, str]


class SourceTree:
    """A `udfs/` folder, which is imported as the package `package`."""

    def __init__(self, folder: Path, package: str, is_library: bool = False) -> None:
        self._is_library = is_library
        self.folder = folder
        self.package = package
        self._statements: dict[Path, list[ast.stmt]] = {}
        self._bindings: dict[_Import, list[_Binding]] = {}
        self._file_digests: dict[Path, str] = {}
        self._fingerprints: dict[tuple[Path, str], str] = {}

    def statements(self, path: Path) -> list[ast.stmt]:
        if path not in self._statements:
            try:
                self._statements[path] = ast.parse(path.read_bytes()).body
            except SyntaxError as error:
                cause = f"not valid Python: {error.msg}"
                raise ProjectError(cause, file=path, line=error.lineno, fix="correct the syntax") from error
        return self._statements[path]

    def fingerprint(self, path: Path, name: str) -> str:
        """Comments, docstrings and the rest of the file are not in it."""
        if (path, name) not in self._fingerprints:
            self._fingerprints[path, name] = self.recall(
                partial(self._closure_digest, path, name), path, name
            )
        return self._fingerprints[path, name]

    def recall(self, work_out: Callable[[], Any], *question: object) -> Any:
        """What an earlier command found in these files. A user's folder may import through unlisted links."""
        return remembered(work_out, self._state, *question) if self._is_library else work_out()

    @cached_property
    def _state(self) -> str:
        files = [Path(__file__), Path(__file__).with_name("udf_index.py"), *sorted(self.folder.rglob("*.py"))]
        return digest([(path, file_digest(path)) for path in files if path.is_file()], _installed())

    def files_digest(self, path: Path) -> str:
        """A hash of a file and of all the files here that it imports."""
        if path not in self._file_digests:
            self._file_digests[path] = self.recall(
                lambda: digest(sorted(map(file_digest, self._imported_files(path)))), path
            )
        return self._file_digests[path]

    def _imported_files(self, path: Path) -> set[Path]:
        files, pending = set(), [path]
        while pending:
            if (file := pending.pop()) not in files:
                files.add(file)
                walked = (node for statement in self.statements(file) for node in ast.walk(statement))
                for node in walked:
                    if isinstance(node, _Import):
                        pending += [local for _, local, _ in self._imports(file, node) if local]
        return files

    def _closure_digest(self, path: Path, name: str) -> str:
        code: dict[tuple[Path, int], str] = {}
        libraries: set[str] = set()
        seen: set[tuple[Path, str]] = set()
        pending = [(path, name)]

        def follow(file: Path, node: _Import, wanted: str) -> None:
            for bound, local, imported in self._imports(file, node):
                if _WHOLE_MODULE in (wanted, bound) or bound == wanted:
                    if local:
                        pending.append((local, wanted if bound == _WHOLE_MODULE else imported))
                    elif bound != _WHOLE_MODULE or wanted != name:
                        libraries.add(f"{bound}={imported} {library_version(imported.partition('.')[0])}")

        while pending:
            file, wanted = item = pending.pop()
            if item in seen:
                continue
            seen.add(item)
            for number, statement in enumerate(self.statements(file)):
                if isinstance(statement, _Import):
                    follow(file, statement, wanted)
                elif (file, number) not in code and _may_affect(statement, wanted):
                    code[file, number], names, imports = _summary(statement)
                    pending += [(file, used) for used in names]
                    for node in imports:
                        follow(file, node, _WHOLE_MODULE)
        return digest([code[place] for place in sorted(code)], sorted(libraries))

    def _imports(self, file: Path, node: _Import) -> list[_Binding]:
        if node not in self._bindings:
            self._bindings[node] = list(self._bind(file, node))
        return self._bindings[node]

    def _bind(self, file: Path, node: _Import) -> Iterator[_Binding]:
        for alias in node.names:
            if isinstance(node, ast.Import):
                local = self._find(file, alias.name, 0)
                yield alias.asname or alias.name.split(".")[0], local, _WHOLE_MODULE if local else alias.name
                continue
            dotted = f"{node.module}.{alias.name}" if node.module else alias.name
            if submodule := self._find(file, dotted, node.level):
                yield alias.asname or alias.name, submodule, _WHOLE_MODULE
            else:
                local = self._find(file, node.module or "", node.level)
                yield alias.asname or alias.name, local, alias.name if local else dotted

    def _find(self, file: Path, module: str, level: int) -> Path | None:
        parts = [part for part in module.split(".") if part]
        if not level and parts[0] in sys.stdlib_module_names:
            return None
        if not level and parts[0] == "udfs":
            parts = parts[1:]
        stem = (file.parents[level - 1] if level else self.folder).joinpath(*parts)
        return next(
            (path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None
        )


def _may_affect(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        # Any other decorator may put the definition in a registry, to be used without its name.
        calls = (one.func if isinstance(one, ast.Call) else one for one in statement.decorator_list)
        decorators = {getattr(call, "attr", None) or getattr(call, "id", None) for call in calls}
        return name in (statement.name, _WHOLE_MODULE) or not decorators <= _PLAIN_DECORATORS
    if isinstance(statement, ast.Assign) and all(isinstance(one, ast.Name) for one in statement.targets):
        return name == _WHOLE_MODULE or any(vars(one)["id"] == name for one in statement.targets)
    if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
        return name in (statement.target.id, _WHOLE_MODULE)
    if isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'":
        return False
    # Any other statement runs on import and can change anything.
    return not _is_docstring(statement)


@cache
def _summary(statement: ast.stmt) -> tuple[str, set[str], list[_Import]]:
    """A statement's code without docstrings, the names in it, and the imports inside it."""
    names, imports = set(), []
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, _Import):
            imports.append(node)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef) and _is_docstring(node.body[0]):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(statement), names, imports


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


@cache
def library_version(module: str) -> str:
    """The installed version of what provides a top-level module, read from folder names."""
    if module in sys.stdlib_module_names or module == "etl":
        return ""
    installed = _installed()
    for folder in installed:
        if folder.name.lower().startswith(f"{module.lower()}-"):
            return folder.stem
    for folder in installed:
        record = folder / "RECORD"
        listed = b"\n" + record.read_bytes() if record.is_file() else b""
        if any(f"\n{module}{after}".encode() in listed for after in "/."):
            return folder.stem
    return ""


@cache
def _installed() -> list[Path]:
    return [found for entry in sys.path for found in sorted(Path(entry).glob("*.dist-info"))]
