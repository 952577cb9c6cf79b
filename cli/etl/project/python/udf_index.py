"""Find the UDFs, trainers and custom expectations in `udfs/` without importing them."""

import ast
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from etl._hashes import digest
from etl.errors import ProjectError, suggest
from etl.project.python.source import SourceTree

_OPTIONS = ("deterministic", "env", "remember", "side_effects", "offload", "gpu", "cost")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])")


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
    gpu: bool = False
    cost: str | None = None

    @property
    def is_pure(self) -> bool:
        """Tell whether a call can be repeated, skipped or made elsewhere without any difference."""
        return self.deterministic and not self.side_effects

    @property
    def fingerprint(self) -> str:
        code = self.tree.fingerprint(self.path, self.name)
        return digest(code, [os.environ.get(name) for name in self.env]) if self.env else code


class UdfIndex:
    """The index holds definitions by name. The project's win over packages', and those over the library's."""

    def __init__(self, *folders: Path) -> None:
        self.folders = folders
        library, project = folders[0], folders[-1]
        self.functions: dict[str, Definition] = {}
        self.trainers: dict[str, Definition] = {}
        self.expectations: dict[str, Definition] = {}
        for number, folder in enumerate(dict.fromkeys(folders)):
            name = "udfs" if folder == project else f"_etl_package_{number}" if number else "_etl_library"
            tree = SourceTree(folder, name, project.parent, folder == library)
            indexes = {"udf": self.functions, "trainer": self.trainers, "expectation": self.expectations}
            found = tree.recall(partial(_find, tree), folder, "definitions")
            for role, key, name, file, line, options in found:
                _add(indexes[role], key, Definition(name, Path(file), line, tree, **options))


def _find(tree: SourceTree) -> list[tuple[str, str, str, str, int, dict[str, Any]]]:
    """List each definition's role, its name in SQL or YAML and in Python, its place and its options."""
    return [
        (role, key, statement.name, str(path), statement.lineno, options)
        for path in sorted(tree.folder.rglob("*.py"))
        if not any(name.startswith(".") for name in path.relative_to(tree.folder).parts)
        for statement in tree.statements(path)
        if isinstance(statement, ast.ClassDef | ast.FunctionDef)
        for role, key, options in _roles(statement, path)
    ]


def _roles(
    statement: ast.ClassDef | ast.FunctionDef, path: Path
) -> Iterator[tuple[str, str, dict[str, Any]]]:
    if isinstance(statement, ast.ClassDef):
        if statement.name.startswith("Expect"):
            yield "expectation", _WORD_START.sub("_", statement.name).lower(), {}
        return
    for decorator in statement.decorator_list:
        call = decorator if isinstance(decorator, ast.Call) else None
        role = ast.unparse(call.func if call else decorator).rpartition(".")[2]
        if role == "udf":
            yield role, statement.name.lower(), _options(call, path, statement.lineno) if call else {}
        elif role == "trainer":
            yield role, statement.name, {}


def _options(call: ast.Call, path: Path, line: int) -> dict[str, Any]:
    def fault(cause: str, fix: str) -> ProjectError:
        return ProjectError(cause, file=path, line=line, fix=fix)

    options: dict[str, Any] = {}
    for name, value in ((option.arg, option.value) for option in call.keywords if option.arg):
        if name not in _OPTIONS:
            raise fault(f"@udf has no option `{name}`", suggest(name, _OPTIONS))
        try:
            options[name] = ast.literal_eval(value)
        except ValueError as error:
            if name != "deterministic":  # there, anything but False means True
                fix = f"spell it out: {name}=" + {"env": '["NAME"]', "cost": '"a_function"'}.get(name, "True")
                raise fault(f"`{name}` is read without running this file", fix) from error
    if options.get("remember") and not options.get("deterministic", True):
        raise fault("a UDF that is not deterministic cannot be remembered", "remove one of the two options")
    if options.get("cost"):
        options["side_effects"] = True
    env = options.get("env", ())
    return options | {"env": (env,) if isinstance(env, str) else tuple(env)}


def _add(index: dict[str, Definition], name: str, definition: Definition) -> None:
    other = index.get(name)
    if other and other.tree is definition.tree:
        cause = f"`{name}` is also defined at {other.path.name}:{other.line}"
        raise ProjectError(cause, file=definition.path, line=definition.line, fix="rename one of them")
    index[name] = definition
