"""Render Jinja templates and macros, each of which is compiled on first use."""

import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import CodeType, MethodType, SimpleNamespace
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes

from etl._hashes import file_digest
from etl._user_cache import remembered
from etl.errors import EtlError, ProjectError, suggest
from etl.formats.text import read_text
from etl.project.discovery import MacroFile
from etl.project.folders import shown_path

_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_DEFINITION = re.compile(r"\{%[-+]?\s*macro\s+(\w+)")
_TEST_START = re.compile(r"(\{%[-+]?\s*)test +")
_TEST_END = re.compile(r"(\{%[-+]?\s*)endtest\b")
_LINE_MARK = re.compile(r"\0(\d+)\0")
# A macro is compiled under this name, so that a call to itself goes through `_call_macro` too.
_BODY = "macro_body"
_CLOSE_TAGS = "close each {{ with }}, each {% with %}, and each block with its end tag"
# What compiled code depends on, besides its source.
_COMPILER = jinja2.__version__, file_digest(Path(__file__))

Context = dict[str, Any]
# Calls a macro, given the context and then its own arguments.
_Caller = Callable[..., Any]


class _Return(Exception):
    pass


def _leave_macro(value: object) -> NoReturn:
    raise _Return(value)


def _as_bool(value: object) -> bool:
    if (text := str(value).lower()) not in ("true", "false"):
        raise ValueError(f"`{value}` is neither true nor false")
    return text == "true"


def _as_number(value: object) -> float:
    return int(text) if (text := str(value)).lstrip("-").isdecimal() else float(text)


class Templates:
    def __init__(self, macro_files: Sequence[MacroFile], root: Path) -> None:
        self._jinja = jinja2.Environment(
            undefined=jinja2.StrictUndefined,
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
            optimized=False,
        )
        self._jinja.filters |= {"as_bool": _as_bool, "as_number": _as_number, "as_text": str}
        self._sources: dict[str, str] = {}
        self._macros: dict[str, _Caller] = {}
        self._trees: dict[str, nodes.Template] = {}
        self._compiled: dict[tuple[str, str], jinja2.Template] = {}
        self._expressions: dict[str, Callable[..., Any]] = {}
        # By the name of a package or of the project, its own macros.
        self._namespaces: dict[str, dict[str, _Caller]] = {}
        for path, _, namespace in macro_files:
            found = self._index(path, str(shown_path(root, path)))
            self._macros |= found
            if namespace:
                self._namespaces.setdefault(namespace, {}).update(found)

    @property
    def macro_names(self) -> list[str]:
        return list(self._macros)

    @property
    def macro_sources(self) -> list[str]:
        return list(self._sources.values())

    def with_macros(self, builtins: Context, overrides: Context) -> Context:
        context: Context = {"return": _leave_macro}

        def bound(macros: dict[str, _Caller]) -> Context:
            # A build binds hundreds of macros hundreds of times, and a method is the smallest closure.
            return {name: MethodType(call, context) for name, call in macros.items()}

        context |= {name: SimpleNamespace(**bound(own)) for name, own in self._namespaces.items()}
        context |= bound(self._macros) | builtins | overrides
        return context

    def render(self, code: str, file: str, context: Context) -> str:
        if (file, code) not in self._compiled:
            compiled = remembered(
                lambda: self._compile(self._jinja.parse(code, filename=file), file), _COMPILER, file, code
            )
            self._compiled[file, code] = self._template(compiled)
        return self._compiled[file, code].render(context)

    def evaluate(self, expression: str, context: Context) -> Any:
        if expression not in self._expressions:
            compiled = self._jinja.compile_expression(expression, undefined_to_none=False)
            self._expressions[expression] = compiled
        value = self._expressions[expression](context)
        return str(value) if isinstance(value, jinja2.Undefined) else value

    def written_line(self, code: str, context: Context, rendered_line: int) -> int:
        """Return the line of `code` that made a line of its output. A macro's lines belong to its call."""
        tree = self._jinja.parse(code)
        for data in tree.find_all(nodes.TemplateData):
            lines = enumerate(data.data.split("\n"), data.lineno)
            data.data = "\n".join(f"\0{number}\0{line}" for number, line in lines)
        lines_of_output = self._template(self._compile(tree, "")).render(context).split("\n")
        marks = _LINE_MARK.findall("\n".join(lines_of_output[:rendered_line]))
        return int(marks[-1]) if marks else 1

    @contextmanager
    def locating_errors(self, file: str, line: int | None, context: Context) -> Iterator[None]:
        """Turn whatever a template raises into an error at its file and line."""
        try:
            yield
        except jinja2.TemplateSyntaxError as error:
            in_macro = error.filename in self._sources
            raise ProjectError(
                f"not valid Jinja: {error.message}",
                file=error.filename if in_macro else file,
                line=error.lineno if in_macro else line or error.lineno,
                fix="correct the name" if isinstance(error, jinja2.TemplateAssertionError) else _CLOSE_TAGS,
            ) from error
        except Exception as error:
            if isinstance(error, EtlError) and error.file:
                raise
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame.lineno for frame in frames if frame.filename == file]
            macros = [f"{one.filename}:{one.lineno}" for one in frames if one.filename in self._sources]
            located = _explained(error, context)
            located.file, located.line = file, line or (own[-1] if own else None)
            located.cause += f" (in the macro at {macros[-1]})" if macros else ""
            if located is error:
                raise
            raise located from error

    def _index(self, path: Path, file: str) -> dict[str, _Caller]:
        source = _TEST_END.sub(r"\1endmacro", _TEST_START.sub(r"\1macro test_", read_text(path)))
        self._sources[file] = source
        names = _DEFINITION.findall(_COMMENT.sub("", source))
        return {name: partial(self._call_macro, file, name) for name in names}

    def _compile(self, tree: nodes.Template, file: str) -> CodeType:
        return self._jinja.compile(tree.set_environment(self._jinja), filename=file)  # type: ignore[call-overload]

    def _template(self, code: CodeType) -> jinja2.Template:
        return jinja2.Template.from_code(self._jinja, code, self._jinja.make_globals(None))

    def _compile_macro(self, file: str, name: str) -> CodeType:
        if file not in self._trees:
            self._trees[file] = self._jinja.parse(self._sources[file], filename=file)
        *_, tree = (macro for macro in self._trees[file].find_all(nodes.Macro) if macro.name == name)
        renamed = nodes.Macro(_BODY, tree.args, tree.defaults, tree.body, lineno=tree.lineno)
        return self._compile(nodes.Template([renamed], lineno=1), file)

    def _call_macro(self, file: str, name: str, context: Context, /, *arguments: Any, **keywords: Any) -> Any:
        if (file, name) not in self._compiled:
            compile_it = partial(self._compile_macro, file, name)
            code = remembered(compile_it, _COMPILER, file, self._sources[file], name)
            self._compiled[file, name] = self._template(code)
        macro = getattr(self._compiled[file, name].make_module(context), _BODY)
        macro.name = name
        try:
            return macro(*arguments, **keywords)
        except _Return as returned:
            return returned.args[0]


def _explained(error: Exception, context: Context) -> EtlError:
    if isinstance(error, EtlError):
        return error
    if isinstance(error, _Return):
        return ProjectError("return() is used outside a macro", fix="move it into a macro")
    if isinstance(error, RecursionError):
        return ProjectError("a macro calls itself without end", fix="give it a case that does not call it")
    if str(error) == "None is undefined":
        return ProjectError("a query's result is used before it has run", fix="put this in {% if execute %}")
    if unknown := re.fullmatch(r"'(\w+)' is undefined", str(error)):
        fix = suggest(unknown[1], context, "define it in macros/, or read a var with var('name')")
        return ProjectError(f"unknown macro or name `{unknown[1]}`", fix=fix)
    return ProjectError(f"Jinja failed: {error}", fix="check the values and arguments on this line")
