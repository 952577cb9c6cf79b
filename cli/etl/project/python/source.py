"""Fingerprint Python functions by their code, the code that they use, and their libraries' versions."""

import ast
import copy
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from etl._hashes import digest, file_digest
from etl._user_cache import remembered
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
# With these, code can reach what it does not name.
_REFLECTION = re.compile(
    r"__doc__|__dict__|__import__|\b(inspect|importlib|pkgutil|pydoc|sys\.modules)\b|(?<![\w.])(globals|vars|eval|exec)\("
)
_Import = ast.Import | ast.ImportFrom
# An imported name, the file here that it comes from, if any, and its name there.
_Binding = tuple[str, Path | None, str]


class SourceTree:
    """A source tree is a `udfs/` folder, which is imported as the package `package`."""

    def __init__(self, folder: Path, package: str, root: Path, is_library: bool = False) -> None:
        self.root = root  # of the project
        self.is_library = is_library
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

    def nodes(self, path: Path) -> list[ast.AST]:
        return [node for statement in self.statements(path) for node in ast.walk(statement)]

    def fingerprint(self, path: Path, name: str) -> str:
        """Hash a definition, without comments and the docstrings and definitions that cannot affect it."""
        if (path, name) not in self._fingerprints:
            work_out = partial(self._closure_digest, path, name)
            self._fingerprints[path, name] = self.recall(work_out, path, name)
        return self._fingerprints[path, name]

    def recall(self, work_out: Callable[[], Any], *question: object) -> Any:
        """Cache a result for the library only, since a user's folder may import through unlisted links."""
        return remembered(work_out, self._state, *question) if self.is_library else work_out()

    @cached_property
    def _state(self) -> str:
        files = [Path(__file__), Path(__file__).with_name("udf_index.py"), *sorted(self.folder.rglob("*.py"))]
        return digest([(path, file_digest(path)) for path in files if path.is_file()], _installed())

    def files_digest(self, path: Path) -> str:
        """Hash a file and all the files in this tree that it imports."""
        if path not in self._file_digests:
            self._file_digests[path] = self.recall(
                lambda: digest(sorted(map(file_digest, self.imported_files(path)))), path
            )
        return self._file_digests[path]

    def imported_files(self, path: Path) -> set[Path]:
        """Return a file and all others here that run when it is imported or its functions are called."""
        files, pending = set(), [path]
        while pending:
            if (file := pending.pop()) not in files:
                files.add(file)
                folders = (folder for folder in file.parents if folder.is_relative_to(self.folder))
                pending += filter(Path.is_file, (folder / "__init__.py" for folder in folders))
                for node in self.nodes(file):
                    if isinstance(node, _Import):
                        pending += [local for _, local, _ in self._imports(file, node) if local]
        return files

    def _closure_digest(self, path: Path, name: str) -> str:
        code: dict[tuple[Path, int], str] = {}
        libraries: set[str] = set()
        seen: set[tuple[Path, str]] = set()
        pending = [(path, name)]
        # Any module that runs may set up what this function uses. The library's are known not to.
        pending += [] if self.is_library else [(file, "") for file in self.imported_files(path)]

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
                elif (file, number) not in code and (
                    _may_affect(statement, wanted) or (not self.is_library and _runs_code(statement))
                ):
                    code[file, number], names, imports = _summary(statement)
                    pending += [(file, used) for used in names]
                    for node in imports:
                        follow(file, node, _WHOLE_MODULE)
        closure = [code[place] for place in sorted(code)]
        if self.is_library:
            return digest(closure, sorted(libraries))
        statements = [self.statements(file)[number] for file, number in sorted(code)]
        looks_at_code = any(_REFLECTION.search(one) for one in (*closure, *libraries))
        everything = sorted(self.folder.rglob("*.py")) if looks_at_code else []
        files = [file_digest(one) for one in everything if one.is_file()]
        return digest(closure, sorted(libraries), _docstrings_in_use(statements), files)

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
        return next(filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))), None)


def _may_affect(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        # Any other decorator may put the definition in a registry, to be used without its name.
        return name in (statement.name, _WHOLE_MODULE) or _is_handed_over(statement)
    if isinstance(statement, ast.Assign) and all(isinstance(one, ast.Name) for one in statement.targets):
        return name == _WHOLE_MODULE or any(vars(one)["id"] == name for one in statement.targets)
    if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
        return name in (statement.target.id, _WHOLE_MODULE)
    if isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'":
        return False
    # Any other statement runs on import and can change anything.
    return not _is_docstring(statement)


def _is_handed_over(definition: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    calls = (one.func if isinstance(one, ast.Call) else one for one in definition.decorator_list)
    return not set(map(_last_name, calls)) <= _PLAIN_DECORATORS


def _last_name(node: ast.AST) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _runs_code(statement: ast.stmt) -> bool:
    """Tell whether a statement runs code on import. Even a class may, by registering with its base."""
    if isinstance(statement, ast.ClassDef):
        bases = {ast.unparse(base).rpartition(".")[2] for base in statement.bases}
        bases -= {"TypedDict", "NamedTuple"}
        return bool(bases or statement.keywords) or any(map(_runs_code, statement.body))
    if isinstance(statement, ast.If) and not _may_affect(statement, ""):
        return False
    evaluated = statement.args if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef) else statement
    return any(map(_has_an_effect, ast.walk(evaluated)))


def _has_an_effect(node: ast.AST) -> bool:
    if isinstance(node, ast.Subscript | ast.Attribute):
        return not isinstance(node.ctx, ast.Load)
    return isinstance(node, ast.Call | ast.NamedExpr | ast.AugAssign)


def _docstrings_in_use(statements: list[ast.stmt]) -> list[str | None]:
    """Return the docstrings that a library may read, as for a prompt: of classes and passed functions."""
    nodes = [node for statement in statements for node in ast.walk(statement)]
    called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    given = {_last_name(node) for node in nodes if id(node) not in called}
    return [
        ast.get_docstring(node)
        for node in nodes
        if isinstance(node, ast.ClassDef)
        or (
            isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            and (node.name in given or _is_handed_over(node))
        )
    ]


@cache
def _summary(statement: ast.stmt) -> tuple[str, set[str], list[_Import]]:
    """Return a statement's code without docstrings, the names in it, and the imports inside it."""
    names, imports, statement = set(), [], copy.deepcopy(statement)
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
    """Return the installed version of what provides a top-level module, read from folder names."""
    if module in sys.stdlib_module_names or module == "etl":
        return ""
    installed = _installed()
    for folder in installed:
        if folder.name.lower().startswith(f"{module.lower()}-"):
            # PyTorch's builds for the CPU and for each CUDA differ only after the plus.
            return folder.stem.partition("+")[0] if module == "torch" else folder.stem
    for folder in installed:
        record = folder / "RECORD"
        listed = b"\n" + record.read_bytes() if record.is_file() else b""
        if any(f"\n{module}{after}".encode() in listed for after in "/."):
            return folder.stem
    return ""


@cache
def _installed() -> list[Path]:
    return [found for entry in sys.path for found in sorted(Path(entry).glob("*.dist-info"))]
