"""Provide the functions and values that a project's Jinja can use."""

import fnmatch
import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from types import SimpleNamespace
from typing import Any, NoReturn, Protocol

from jinja2 import ChainableUndefined

from etl.compiler.conditions import row_conditions
from etl.compiler.languages import language_codes
from etl.compiler.names import qualified, split_relation
from etl.compiler.snippets import main_input, with_columns_as
from etl.errors import MissingRelationError, ProjectError, UnsetVariableError, suggest
from etl.project.config import apply_config
from etl.project.nodes import Node
from etl.project.settings import Settings
from etl.store.records import REJECTED_SUFFIX, Version

Rows = tuple[list[str], list[tuple[Any, ...]]]
_REQUIRED: Any = object()
_BLANK_CELLS = b' \t\0,;"'
_SECRETS = (
    "DBT_ENV_SECRET",
    "ETL_ENV_SECRET",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
)


@dataclass(frozen=True)
class Mode:
    """A Mode holds the circumstances of one rendering, such as the engine and the built parents."""

    # Absent while the project is being parsed, when `execute` is false.
    run_query: Callable[[str], Rows] | None = None
    log: Callable[[str, str], None] = lambda level, message: None
    incremental: bool = False
    first_round: bool = True
    # The engine whose forms of a macro `dispatch` prefers.
    engine: str = "duckdb"
    # The parents that are built.
    inputs: Mapping[str, Version] = field(default_factory=dict)
    # The names of the parents' columns, which may be known without their rows.
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Called when Jinja asks about rows that are not there yet.
    on_guess: Callable[[], None] = lambda: None
    # What a unit test replaces: `vars`, `env_vars` and `macros`.
    overrides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


class Relation:
    def __init__(self, relation: str) -> None:
        self._relation = relation
        self.schema, self.name = split_relation(relation)
        self.identifier = self.name

    def __str__(self) -> str:
        return qualified(self._relation)

    __repr__ = __str__


class StandIn(Relation):
    """This is the table or CTE that `model_over` gives a model as its input. Nothing is stored of it."""

    stands_in = True

    def __str__(self) -> str:
        return self._relation


class _Values(tuple[Any, ...]):
    """This tuple, a result's row or its columns, is indexed by position or by name, as in dbt."""

    names: Sequence[str] = ()

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key not in self.names:
            raise ProjectError(f"the query has no column `{key}`", fix=suggest(key, self.names))
        return super().__getitem__(self.names.index(key) if isinstance(key, str) else key)

    def values(self) -> tuple[Any, ...]:
        return tuple(self)


def _named(values: Sequence[Any], names: Sequence[str]) -> _Values:
    named = _Values(values)
    named.names = names
    return named


class QueryResult:
    def __init__(self, names: list[str], rows: list[tuple[Any, ...]]) -> None:
        self.column_names = names
        self.rows = [_named(row, names) for row in rows]
        self.columns = _named([_Values(row[at] for row in rows) for at in range(len(names))], names)

    def __iter__(self) -> Iterator[_Values]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> _Values:
        return self.rows[index]


class _NotYetRun(ChainableUndefined):
    """run_query returns this while the project is parsed. Whatever is asked of it is empty."""

    def __call__(self, *arguments: Any, **keywords: Any) -> "_NotYetRun":  # type: ignore[override]
        return self


class Others(Protocol):
    """A Scope asks this about the project's other nodes. The compiler implements it."""

    relations: dict[str, Node]
    udfs: Collection[str]

    def parsed(self, node: Node) -> str:
        """Return a node's SQL, after giving the node its config and its parents."""


class Scope:
    """A Scope gives one rendering its functions, and notes the parents, vars and config that it uses."""

    def __init__(self, node: Node, mode: Mode, settings: Settings, others: Others) -> None:
        self._node = node
        self._mode = mode
        self._settings = settings
        self._others = others
        self._relations = others.relations
        self.parents: dict[str, None] = {}
        self.vars_read: set[str] = set()
        self.config_calls: list[dict[str, Any]] = []

    def builtins(self) -> dict[str, Any]:
        target, mode = self._settings.target, self._mode
        return {
            "ref": self.ref,
            "source": self.source,
            "sources": self.sources,
            "input_of": self.input_of,
            "is_enabled": self.is_enabled,
            "config": self.config,
            "var": self.var,
            "env_var": self.env_var,
            "this": Relation(self._node.subject or self._node.name),
            "target": SimpleNamespace(
                name=target.name,
                type=target.type,
                schema=target.schema,
                threads=target.threads,
                sample=self._settings.options.sample,
                empty=self._settings.options.empty,
                profile_name=self._settings.written.get("profile", self._settings.name),
            ),
            "execute": mode.run_query is not None,
            "is_incremental": lambda: mode.incremental,
            "is_first_round": lambda: mode.first_round,
            "run_query": self.run_query,
            "row_count": lambda relation: getattr(self._with_rows(relation), "rows", None),
            "seed_has_rows": self.seed_has_rows,
            "sample_scales": lambda source: getattr(self._with_rows(source), "facts", {}).get("scales", {}),
            "conditions": lambda view, over: row_conditions(self._with_rows(view), self._built(over)),
            "column_types": lambda relation: dict(getattr(self._built(relation), "columns", ())),
            "parent_types": lambda: [dict(version.columns) for version in mode.inputs.values()],
            "with_columns_as": lambda sql, others: with_columns_as(str(sql), others, self._others.udfs),
            "language_codes": language_codes,
            "var_names": lambda pattern: fnmatch.filter(self._settings.vars, pattern),
            "log": lambda msg, info=False: self._say("info" if info else "debug", msg),
            "exceptions": SimpleNamespace(
                raise_compiler_error=_raise_compiler_error,
                warn=lambda message: self._say("warn", f"{self._node.path}: {message}"),
            ),
            "zip": zip,
            "tojson": json.dumps,
            "fromjson": json.loads,
        }

    def ref(self, name: str, within: str | None = None, /) -> Relation:
        if within is not None:  # dbt allows the name of the project or of a package first
            if name not in (self._settings.name, *(package.name for package in self._settings.packages)):
                raise ProjectError(f"there is no project `{name}`", fix=f"write ref('{within}')")
            name = within
        known = [node.name for node in self._relations.values() if node.kind != "source"]
        if name not in known:
            fix = suggest(name, known, f"add models/{name}.sql, or correct the name")
            raise MissingRelationError(f"ref('{name}') names no model or seed", fix=fix)
        self.parents[name] = None
        return Relation(name)

    def source(self, group: str, table: str) -> Relation:
        name = f"{group}.{table}"
        if name not in self._relations:
            known = [other for other in self._relations if "." in other]
            fix = suggest(name, known, "declare it under `sources:` in a .yml file in models/")
            raise MissingRelationError(f"source('{group}', '{table}') is not declared", fix=fix)
        self.parents[name] = None
        relation = Relation(name)
        vars(relation)["rejected"] = Relation(name + REJECTED_SUFFIX)
        return relation

    def sources(self, group: str) -> list[Relation]:
        tables = [node for node in self._relations.values() if node.name.startswith(f"{group}.")]
        if not (enabled := [node for node in tables if node.is_enabled]):
            fix = "declare it under `sources:` in a .yml file in models/"
            raise MissingRelationError(f"the source group `{group}` has no tables", fix=fix)
        return [self.source(*node.name.split(".")) for node in enabled]

    def input_of(self, name: str) -> Relation:
        """Return the relation that a stage reads, so that a package's models can follow its input."""
        if not self.is_enabled(name):
            raise MissingRelationError(f"input_of('{name}') names no enabled model", fix="correct the name")
        stage = self._relations[name]
        found = main_input(self._others.parsed(stage))
        # If its SQL has a fault, that is reported at the stage itself.
        own = (parent for parent in stage.parents if not self._relations[parent].feature)
        if not (found := found if found in stage.parents else next(own, None)):
            fix = "read its documents with `from {{ ref('name') }}`"
            raise ProjectError(f"`{name}` reads no model", file=stage.path, fix=fix)
        return self.source(*found.split(".")) if "." in found else self.ref(found)

    def is_enabled(self, name: str) -> bool:
        if node := self._relations.get(name):
            self._others.parsed(node)
        return node is not None and node.is_enabled

    def config(self, *mappings: dict[str, Any], **settings: Any) -> str:
        for layer in (*mappings, settings):
            # Checked here, where an error can still be given its line.
            apply_config(self._node.kind, {}, layer, None)
            self.config_calls.append(layer)
        return ""

    def var(self, name: str, default: Any = _REQUIRED) -> Any:
        self.vars_read.add(name)
        known = {**self._settings.vars, **self._mode.overrides.get("vars", {})}
        if name not in known and default is _REQUIRED:
            fix = f"add it under `vars:` in {self._settings.written.file}, or pass it with --vars"
            raise ProjectError(f"the var `{name}` is not set", fix=suggest(name, known, fix))
        return known.get(name, default)

    def env_var(self, name: str, default: Any = _REQUIRED) -> Any:
        if name.startswith(_SECRETS):
            raise ProjectError(f"`{name}` is a secret, and would be written into compiled SQL")
        self._node.env_vars_read.add(name)
        value = self._mode.overrides.get("env_vars", {}).get(name, os.environ.get(name, default))
        if value is _REQUIRED:
            fix = f"set it, or give a default: env_var('{name}', '...')"
            raise UnsetVariableError(f"the environment variable {name} is not set", fix=fix)
        return value

    def seed_has_rows(self, name: str) -> bool:
        """Tell whether a seed exists and has rows. It reads the file, so that `enabled` can ask."""
        if not (seed := self._relations.get(name)) or seed.kind != "seed":
            return False
        with (self._settings.root / seed.path).open("rb") as file:
            lines = (line for chunk in file for line in chunk.splitlines() if line.strip(_BLANK_CELLS))
            return len(list(islice(lines, 2))) == 2

    def run_query(self, sql: object) -> object:
        return QueryResult(*self._mode.run_query(str(sql))) if self._mode.run_query else _NotYetRun()

    def _built(self, relation: object) -> Version | None:
        return self._mode.inputs.get(getattr(relation, "_relation", ""))

    def _with_rows(self, relation: object) -> Version | None:
        if (version := self._built(relation)) is None or version.rows is None:
            self._mode.on_guess()
        return version

    def _say(self, level: str, message: object) -> str:
        self._mode.log(level, str(message))
        return ""


def _raise_compiler_error(message: object) -> NoReturn:
    raise ProjectError(str(message))
