"""The UDFs, trainers and custom expectations in `udfs/`, found without importing them."""

import ast
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from etl._hashing import digest
from etl.errors import ProjectError, suggest
from etl.project.python_source import SourceTree

_OPTIONS = ("deterministic", "env", "remember", "side_effects", "offload")


@dataclass(frozen=True)
class Definition:
    name: str
    path: Path
    line: int
    tree: SourceTree
    deterministic: bool = True
    env: tuple[str, ...] = ()
    remember: bool = False
    side_effects: bool = False
    offload: bool | None = None

    @property
    def fingerprint(self) -> str:
        code = self.tree.fingerprint(self.path, self.name)
        return digest(code, [os.environ.get(name) for name in self.env]) if self.env else code


class UdfIndex:
    """The project's definitions win over the library's."""

    def __init__(self, library: Path, project: Path) -> None:
        self.folders = library, project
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
    def fault(cause: str, fix: str) -> ProjectError:
        return ProjectError(cause, file=definition.path, line=definition.line, fix=fix)

    options: dict[str, Any] = {}
    for option in call.keywords if call else []:
        if option.arg and option.arg not in _OPTIONS:
            raise fault(f"@udf has no option `{option.arg}`", suggest(option.arg, _OPTIONS))
        try:
            options[str(option.arg)] = ast.literal_eval(option.value)
        except ValueError as error:
            if option.arg not in (None, "deterministic"):
                spelled = '["NAME"]' if option.arg == "env" else "True"
                cause = f"`{option.arg}` is read without running this file"
                raise fault(cause, f"spell it out: {option.arg}={spelled}") from error
    env = options.pop("env", ())
    known = {name: value for name, value in options.items() if name in _OPTIONS}
    found = replace(definition, env=(env,) if isinstance(env, str) else tuple(env), **known)
    if found.remember and not found.deterministic:
        raise fault("a UDF that is not deterministic cannot be remembered", "remove one of the two options")
    return found


def _add(index: dict[str, Definition], name: str, definition: Definition) -> None:
    other = index.get(name)
    if other and other.tree is definition.tree:
        cause = f"`{name}` is also defined at {other.path.name}:{other.line}"
        raise ProjectError(cause, file=definition.path, line=definition.line, fix="rename one of them")
    index[name] = definition
