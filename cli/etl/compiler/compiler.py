"""Render a project's nodes: once to find the graph, and again to run them."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from sqlglot import exp

from etl._hashes import digest, file_digest
from etl._user_cache import remembered
from etl.compiler.aliases import write_out_aliases
from etl.compiler.context import Mode, Relation, Scope, StandIn
from etl.compiler.dbt_macros import MACROS, DbtMacros
from etl.compiler.dispatch import Adapter
from etl.compiler.names import DROPPED
from etl.compiler.off_rules import OFF, without_off_rules
from etl.compiler.parser import called, named_tables, parse_query, relation_name, table_functions, to_sql
from etl.compiler.templates import Context, Templates
from etl.compiler.unread_vars import check_vars
from etl.credentials import without_credentials
from etl.errors import EtlError, MissingRelationError, ProjectError, suggest
from etl.project.config import apply_config
from etl.project.discovery import Project
from etl.project.folders import fixture_files
from etl.project.graph import Graph, enabled_nodes, why_disabled
from etl.project.nodes import Node
from etl.project.packages import Feature
from etl.project.python.source import library_version
from etl.project.yaml_file import Section
from etl.store.records import REJECTED_SUFFIX

_INLINE = Path("--inline")
_PARSING_MODULES = ("compiler", "parser", "aliases", "names", "off_rules")
_ONE_EXPRESSION = re.compile(r"\s*\{\{((?:(?!\{\{).)*)\}\}\s*", re.DOTALL)
_SQL_COMMENT = re.compile(r"('[^']*')|--[^\n]*|/\*.*?\*/", re.DOTALL)
_BARE_CALL = re.compile(r"\s*(ref|source|var|env_var)\(.*\)\s*")


@dataclass
class Compiled:
    node: Node
    text: str
    written_line: Callable[[int], int | None]
    # Parsing is put off, since a build with nothing to do needs only the cached fields below.
    parse: Callable[[], exp.Query]
    # The query without its comments and layout.
    sql: str
    udfs: list[str]
    may_read_files: bool
    # The same model rendered for Spark, if it uses a macro that has a Spark form.
    for_spark: "Compiled | None" = None

    def on(self, engine: str) -> "Compiled":
        return self.for_spark if self.for_spark and engine == "spark" else self

    @property
    def tree(self) -> exp.Query:
        return self.parse()


class Compiler:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._templates = Templates(project.macro_files, project.settings.root)
        self.relations = {node.name: node for node in project.nodes if node.is_relation}
        self.udfs: Collection[str] = project.udfs.functions
        self._parsed: dict[Node, str] = {}

    @property
    def macro_sources(self) -> list[str]:
        return self._templates.macro_sources

    def parse(self) -> Graph:
        """Give each node its config, parents and checksum."""
        # Sources go first, since sources() leaves out the disabled ones.
        for node in sorted(self.project.nodes, key=lambda node: node.kind != "source"):
            self.parsed(node)
        enabled = enabled_nodes(self.project.nodes)
        self.project.warnings += check_vars(self.project, self.macro_sources, self._templates.macro_names)
        return Graph(enabled)

    def parsed(self, node: Node) -> str:
        """Return a node's SQL. It is parsed once: in its turn, or earlier if another asks about it."""
        if node not in self._parsed:
            self._parsed[node] = ""
            try:
                self._parsed[node] = self._parse(node)
            except MissingRelationError as error:
                # If a project leaves a model out, the package nodes that read it are disabled too.
                if not node.package or (node.is_enabled and not node.package.is_shipped):
                    # Otherwise a package's model that asked about it would hide the error as its own.
                    del self._parsed[node]
                    raise
                node.lacks = error.cause.partition(" (in the macro")[0]
        return self._parsed[node]

    def compile(self, node: Node, mode: Mode) -> Compiled:
        scope, context = self._context(node, mode)
        text = self._render(node, context)
        node.vars_read |= scope.vars_read
        lines: list[int] = []
        if OFF in text:
            text, lines = self._cached(partial(without_off_rules, text), text)
        if hidden := [parent for parent in scope.parents if parent not in node.parents]:
            fix = f"add this line at the top: -- depends_on: {{{{ ref('{hidden[0]}') }}}}"
            raise ProjectError(f"`{hidden[0]}` is read only while running", file=node.path, fix=fix)

        def written_line(rendered_line: int) -> int | None:
            if node.subject:
                return node.line
            _, quiet = self._context(node, replace(mode, log=Mode().log))
            line = lines[min(rendered_line, len(lines)) - 1] if lines else rendered_line
            return self._templates.written_line(node.code, quiet, line)

        udfs = self.project.udfs.functions

        @cache
        def parse() -> exp.Query:
            try:
                tree = parse_query(text, udfs)
                self._check_tables(node, tree)
            except EtlError as error:
                error.file, error.line = str(node.path), written_line(error.line) if error.line else node.line
                raise
            write_out_aliases(tree, udfs, mode.columns)
            return tree

        def summary() -> tuple[str, list[str], bool]:
            return to_sql(parse()), called(parse(), udfs), bool(table_functions(parse()))

        around = [node.name, node.path, node.materialized, node.parents, dict(mode.columns)]
        compiled = Compiled(node, text, written_line, parse, *self._cached(summary, text, around))
        if context["adapter"].has_spark_form and mode.engine != "spark":
            compiled.for_spark = self.compile(node, replace(mode, engine="spark", log=Mode().log))
        return compiled

    def _cached(self, work_out: Callable[[], Any], text: str, *inputs: object) -> Any:
        """Keep a result about a query in the user's cache, unless the query holds credentials."""
        is_safe = without_credentials(text) == text
        return remembered(work_out, self._parser, text, *inputs) if is_safe else work_out()

    @cached_property
    def _parser(self) -> str:
        """Hash all that a parsed query depends on, besides its text and its node."""
        code = [file_digest(Path(__file__).with_name(f"{name}.py")) for name in _PARSING_MODULES]
        udfs = self.project.udfs.functions
        purity = [[name, one.deterministic, one.side_effects] for name, one in udfs.items()]
        return digest(code, library_version("sqlglot"), purity)

    def arguments(self, check: Node) -> dict[str, Any]:
        """Return a check's arguments, with their Jinja evaluated."""
        return self._evaluate(check.arguments, self._context(check, Mode())[1], check)

    def relation_in(self, expression: str, check: Node) -> str:
        """Return the name of the relation that `ref('x')`, `source('x', 'y')` or `this` stands for."""
        _, context = self._context(check, Mode())
        with self._templates.locating_errors(str(check.path), check.line, context):
            relation = self._templates.evaluate(expression, context)
            return relation_name(relation.schema, relation.name)

    def fixtures(self, check: Node) -> list[Path]:
        settings = self.project.settings
        home = check.feature or Feature(settings.root, settings.written)
        return fixture_files(home.folder, home.settings)

    def render(self, code: str) -> str:
        """Render Jinja that belongs to no node of the project."""
        node = Node("model", "inline_query", self.project.settings.name, _INLINE, code=code)
        return self._render(node, self._context(node, Mode())[1])

    def inline(self, code: str) -> Node:
        """Make a node of a command-line query, which may name models without ref() and read `dropped`."""
        node = Node("model", "inline_query", self.project.settings.name, _INLINE, code=code)
        self.relations.setdefault(DROPPED, Node("model", DROPPED, node.project, _INLINE))
        self._parse(node)
        try:
            text = self._render(node, self._context(node, Mode())[1])
            tables = named_tables(parse_query(text, self.project.udfs.functions))
        except EtlError:
            return node  # compiling it will report this, with the line
        named = [relation_name(table.db, table.name).removesuffix(REJECTED_SUFFIX) for table in tables]
        unlisted = self.relations.keys() - node.parents
        node.parents += [name for name in dict.fromkeys(named) if name in unlisted]
        for parent in map(self.relations.__getitem__, node.parents):
            if not parent.is_enabled:
                fix = "see its `enabled`, and pass the var that turns it on with --vars"
                raise ProjectError(f"`{parent.name}` is {why_disabled(parent)}", file=parent.path, fix=fix)
        return node

    def _context(self, node: Node, mode: Mode) -> tuple[Scope, Context]:
        scope = Scope(node, mode, self.project.settings, self)
        fixed = mode.overrides.get("macros", {})
        overrides = {name: lambda *_, value=value, **__: value for name, value in fixed.items()}
        return scope, self._with_macros(scope, mode.engine, overrides)

    def _with_macros(self, scope: Scope, engine: str, overrides: Context) -> Context:
        adapter = Adapter(engine, self.project.udfs.functions)
        builtins = {"adapter": adapter, "dispatch": adapter.dispatch, **scope.builtins()}
        builtins["model_over"] = lambda name, rows: self._model_over(scope, adapter.macros, name, str(rows))
        adapter.macros = self._templates.with_macros(builtins, overrides)
        dbt = DbtMacros(adapter.macros)
        adapter.macros.setdefault("dbt", dbt)
        # In a dbt project, these macros also work without the `dbt.` prefix.
        for name in MACROS if self.project.settings.is_dbt else ():
            adapter.macros.setdefault(name, getattr(dbt, name))
        return adapter.macros

    def _model_over(self, scope: Scope, context: Context, name: str, rows: str) -> str:
        """Render another model's SQL so that it reads the table or CTE `rows` in place of its input."""
        replaced = scope.input_of(name).name

        def ref(*names: str) -> Relation:
            return StandIn(rows) if names[-1] == replaced else scope.ref(*names)

        own = {**context, "ref": ref, "config": lambda *_, **__: ""}
        return self._render(self.relations[name], own).strip().removesuffix(";")

    def _parse(self, node: Node) -> str:
        scope, context = self._context(node, Mode())
        layers = [self._evaluate(layer, context, node) for layer in node.layers]
        _configure(node, layers)
        definition = [node.code, *self._definition(node, context)]
        sql = str(definition[-1])
        if context["adapter"].has_spark_form:
            definition.append(self._definition(node, self._with_macros(scope, "spark", {})))
        # A generic test's config() only gives defaults, where a model's has the last word.
        _configure(node, scope.config_calls + layers if node.subject else layers + scope.config_calls)
        keys = sorted(node.config.keys() & {"error_if", "warn_if", "limit", "store_failures"})
        if node.is_expectation and keys:
            cause = f"an expectation takes no `{keys[0]}`"
            raise ProjectError(cause, file=node.path, line=node.line, fix="use `mostly` and `severity`")
        if node.materialized in ("incremental", "fixpoint"):
            is_incremental = node.materialized == "incremental"
            flags: Context = {"is_incremental": lambda: is_incremental, "is_first_round": lambda: False}
            later = self._render(node, self._with_macros(scope, "duckdb", flags))
            definition.append(later)
            node.incremental_code = " ".join(_SQL_COMMENT.sub(r"\1", later).split()) if is_incremental else ""

        node.parents = list(dict.fromkeys([*filter(None, [node.subject]), *scope.parents]))
        node.vars_read = scope.vars_read
        if not node.is_enabled:
            return sql
        udfs = self.project.udfs
        calls = set(re.findall(r"(\w+)\s*\(", str(definition).lower()))
        used = [udfs.functions.get(name) for name in sorted(calls)]
        used.append(udfs.trainers.get(node.config.get("trainer", "")))
        used.append(udfs.expectations.get(node.test_name or ""))
        # A signed URL's credentials change no row, and a later command would not know them.
        config = without_credentials(node.config)
        node.checksum = digest(definition, config, [one.fingerprint for one in used if one])
        return sql

    def _definition(self, node: Node, context: Context) -> list[object]:
        root = self.project.settings.root
        if node.kind == "seed":
            return [file_digest(root / node.path)]
        if node.kind == "unit_test":
            return [node.arguments, *map(file_digest, self.fixtures(node))]
        if node.is_expectation:
            return [node.column, self._evaluate(node.arguments, context, node)]
        return [] if node.kind == "source" else [self._render(node, context)]

    def _render(self, node: Node, context: Context) -> str:
        if node.subject:
            return self._render_generic_test(node, context)
        with self._templates.locating_errors(str(node.path), None, context):
            return self._templates.render(node.code, str(node.path), context)

    def _render_generic_test(self, check: Node, context: Context) -> str:
        arguments = self._evaluate(check.arguments, context, check)
        model: object = Relation(check.subject or "")
        if where := check.config.get("where"):
            model = f"(select * from {model} where {where})"
        with self._templates.locating_errors(str(check.path), check.line, context):
            if f"test_{check.test_name}" not in context:
                known = [name[5:] for name in self._templates.macro_names if name.startswith("test_")]
                raise ProjectError(f"unknown test `{check.test_name}`", fix=suggest(check.test_name, known))
            column = {"column_name": check.column} if check.column else {}
            arguments = {"model": model} | column | arguments
            call = {"test": context[f"test_{check.test_name}"], "arguments": arguments}
            # Calling it from a template gives an error the macro's own line numbers.
            return self._templates.render("{{ test(**arguments) }}", "", call)

    def _evaluate(
        self, value: Any, context: Context, node: Node, place: tuple[Any, Any] = (None, None)
    ) -> Any:
        """Evaluate the Jinja in YAML. A value that is one `{{ }}` keeps its type."""
        if isinstance(value, Mapping):
            lined = value if isinstance(value, Section) else Section(*place)
            evaluated = Section(lined.file, lined.line)
            evaluated.lines = lined.lines
            for key, item in value.items():
                evaluated[key] = self._evaluate(item, context, node, (lined.file, lined.lines.get(key)))
            return evaluated
        if isinstance(value, list):
            return [self._evaluate(item, context, node, place) for item in value]
        if not isinstance(value, str):
            return value
        with self._templates.locating_errors(str(place[0] or node.path), place[1] or node.line, context):
            if whole := _ONE_EXPRESSION.fullmatch(value):
                return self._templates.evaluate(whole[1], context)
            if node.subject and _BARE_CALL.fullmatch(value):
                return self._templates.evaluate(value, context)
            return self._templates.render(value, "", context) if "{{" in value else value

    def _check_tables(self, node: Node, tree: exp.Query) -> None:
        own = [node.name] if node.materialized in ("incremental", "fixpoint") else []
        for table in named_tables(tree):
            name = relation_name(table.db, table.name)
            declared = name.removesuffix(REJECTED_SUFFIX) if "." in name else name
            if declared in (*node.parents, *own) and (table.db or node.path == _INLINE):
                continue
            if name == node.name:
                fix = "only an incremental or a fixpoint model can read {{ this }}"
            elif name in self.relations and "." not in name:
                fix = f"write {{{{ ref('{name}') }}}}"
            else:
                known = [*self.relations, *(cte.alias for cte in tree.find_all(exp.CTE))]
                fix = suggest(name, known, "read a model or seed with {{ ref('name') }}, or a source()")
            raise EtlError(f"unknown table `{name}`", line=table.this.meta.get("line"), fix=fix)


def _configure(node: Node, layers: list[Any]) -> None:
    node.config = {}
    for layer in layers:
        file, line = getattr(layer, "file", node.path), getattr(layer, "line", None)
        apply_config(node.kind, node.config, layer, file, line)
