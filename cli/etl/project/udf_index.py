"""The UDFs, trainers and custom expectations in `udfs/`, found without importing them."""

import ast
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from etl._hashing import digest
from etl.errors import ProjectError
from etl.project.python_source import SourceTree


@dataclass(frozen=True)
class Definition:
    name: str
    path: Path
    line: int
    tree: SourceTree
    deterministic: bool = True
    env: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        code = self.tree.fingerprint(self.path, self.name)
        return digest(code, [os.environ.get(name) for name in self.env]) if self.env else code


class UdfIndex:
    """The project's definitions win over the library's."""

    def __init__(self, library: Path, project: Path) -> None:
        self.functions: dict[str, Definition] = {}
        self.trainers: dict[str, Definition] = {}
        self.expectations: dict[str, Definition] = {}
        for folder in dict.fromkeys([library, project]):
            tree = SourceTree(folder, "udfs" if folder == project else "_etl_library", folder == library)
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
                    found = Definition(statement.name, path, statement.lineno, tree)
                    if role == "udf":
                        _add(self.functions, statement.name.lower(), _with_options(found, call))
                    elif role == "trainer":
                        _add(self.trainers, statement.name, found)


def _with_options(definition: Definition, call: ast.Call | None) -> Definition:
    options = {option.arg: option.value for option in call.keywords} if call else {}
    try:
        env = ast.literal_eval(options.get("env", "()"))
    except ValueError as error:
        cause, fix = "`env` is read without running this file", 'spell out the names: env=["NAME"]'
        raise ProjectError(cause, file=definition.path, line=definition.line, fix=fix) from error
    is_volatile = "deterministic" in options and ast.unparse(options["deterministic"]) == "False"
    return replace(
        definition, deterministic=not is_volatile, env=(env,) if isinstance(env, str) else tuple(env)
    )


def _add(index: dict[str, Definition], name: str, definition: Definition) -> None:
    other = index.get(name)
    if other and other.tree is definition.tree:
        cause = f"`{name}` is also defined at {other.path.name}:{other.line}"
        raise ProjectError(cause, file=definition.path, line=definition.line, fix="rename one of them")
    index[name] = definition
