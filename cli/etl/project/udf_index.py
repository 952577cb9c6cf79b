"""The UDFs, trainers and custom expectations in `udfs/`, found without importing them."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from etl.errors import ProjectError
from etl.project.python_source import SourceTree


@dataclass(frozen=True)
class Definition:
    name: str
    path: Path
    line: int
    tree: SourceTree
    deterministic: bool = True

    @property
    def fingerprint(self) -> str:
        return self.tree.fingerprint(self.path, self.name)


class UdfIndex:
    """The project's definitions win over the library's."""

    def __init__(self, library: Path, project: Path) -> None:
        self.functions: dict[str, Definition] = {}
        self.trainers: dict[str, Definition] = {}
        self.expectations: dict[str, Definition] = {}
        for folder in dict.fromkeys([library, project]):
            tree = SourceTree(folder, "udfs" if folder == project else "_etl_library")
            for path in sorted(folder.rglob("*.py")):
                if not any(name.startswith(".") for name in path.relative_to(folder).parts):
                    self._read(tree, path)

    def _read(self, tree: SourceTree, path: Path) -> None:
        for statement in tree.statements(path):
            if isinstance(statement, ast.ClassDef) and statement.name.startswith("Expect"):
                name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", statement.name).lower()
                _add(self.expectations, name, Definition(statement.name, path, statement.lineno, tree))
            elif isinstance(statement, ast.FunctionDef):
                for decorator in statement.decorator_list:
                    call = decorator if isinstance(decorator, ast.Call) else None
                    role = ast.unparse(call.func if call else decorator).rpartition(".")[2]
                    volatile = call is not None and "deterministic=False" in ast.unparse(call)
                    found = Definition(statement.name, path, statement.lineno, tree, not volatile)
                    if role == "udf":
                        _add(self.functions, statement.name.lower(), found)
                    elif role == "trainer":
                        _add(self.trainers, statement.name, found)


def _add(index: dict[str, Definition], name: str, definition: Definition) -> None:
    other = index.get(name)
    if other and other.tree is definition.tree:
        cause = f"`{name}` is also defined at {other.path.name}:{other.line}"
        raise ProjectError(cause, file=definition.path, line=definition.line, fix="rename one of them")
    index[name] = definition
