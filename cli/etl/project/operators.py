"""List every SQL function, trainer and macro, with what its docstring or comment says of it."""

import ast
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from etl.formats.text import read_text
from etl.project.discovery import macro_files, udf_folders
from etl.project.packages import SHIPPED, load_packages, load_project_file
from etl.project.python.udf_index import Definition, UdfIndex

_MACRO = re.compile(
    r"\{#-?(?P<said>.*?)-?#\}[ \t]*\n?"
    r"|\{%[-+]?\s*(?P<tag>macro|test)\s+(?P<name>\w+)\s*(?P<rest>.*?)\s*[-+]?%\}",
    re.DOTALL,
)
_EXAMPLE = re.compile(r"^Example: ", re.MULTILINE)


class Example(NamedTuple):
    sql: str
    result: str


@dataclass(frozen=True)
class Operator:
    name: str
    kind: str  # function, trainer, macro or test
    topic: str
    call: str
    description: str
    examples: list[Example]
    # The package that a project needs in order to have this macro.
    package: str | None = None

    @property
    def summary(self) -> str:
        return re.split(r"(?<=\.) ", self.description, maxsplit=1)[0]

    def mentions(self, word: str) -> bool:
        return word.lower() in f"{self.call} {self.topic} {self.description}".lower()


def list_operators(root: Path | None) -> list[Operator]:
    """Return the library's operators and those of the project at `root` and its packages, which win."""
    home = root or SHIPPED
    written = load_project_file(home, home)
    packages = load_packages(home, written)
    index = UdfIndex(*udf_folders(home, packages))
    found = [_of_python(one, "function") for one in index.functions.values()]
    found += [_of_python(one, "trainer") for one in index.trainers.values()]
    for file in macro_files(home, written, packages):
        package = next((one.name for one in packages if one.name == file.namespace), None)
        found += [replace(one, package=package) for one in _of_macros(file.path, file.folder)]
    public = {(one.name, one.kind): one for one in found if not re.search(r"^_|__", one.name)}
    return sorted(public.values(), key=lambda one: (one.topic, one.name, one.kind))


def _of_python(definition: Definition, kind: str) -> Operator:
    statements = definition.tree.statements(definition.path)
    function = next(
        one for one in statements if isinstance(one, ast.FunctionDef) and one.lineno == definition.line
    )
    names = [one.arg for one in [*function.args.posonlyargs, *function.args.args]]
    defaults = [f"={_as_written(value, kind)}" for value in function.args.defaults]
    parameters = list(map(str.__add__, names, [""] * (len(names) - len(defaults)) + defaults))
    # A trainer's first two are its rows and its folder.
    call = f"{definition.name}({', '.join(parameters[2 * (kind == 'trainer') :])})"
    topic = _topic(definition.path, definition.tree.folder)
    return Operator(definition.name, kind, topic, call, *_split(ast.get_docstring(function) or ""))


def _as_written(default: ast.expr, kind: str) -> str:
    spellings = {"True": "true", "False": "false", "None": "none" if kind == "trainer" else "null"}
    return spellings.get(ast.unparse(default), ast.unparse(default))


def _of_macros(path: Path, folder: Path) -> Iterator[Operator]:
    said, said_until = "", -1
    for found in _MACRO.finditer(read_text(path)):
        if not found["name"]:
            said, said_until = found["said"], found.end()
            continue
        call = found["name"] + " ".join(found["rest"].split()).replace("( ", "(").replace(" )", ")")
        own = inspect.cleandoc(said) if found.start() == said_until else ""
        yield Operator(found["name"], found["tag"], _topic(path, folder), call, *_split(own))


def _topic(path: Path, folder: Path) -> str:
    return Path(path.relative_to(folder).parts[0]).stem.replace("_", " ")


def _split(said: str) -> tuple[str, list[Example]]:
    description, *examples = (re.sub(r"\s*\n\s*", " ", piece.strip()) for piece in _EXAMPLE.split(said))
    return description, [Example(*one.partition(" => ")[::2]) for one in examples]
