"""A parsed project with its store, and an engine for when one is needed."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etl.compiler.compiler import Compiled, Compiler
from etl.compiler.context import Mode, Rows
from etl.compiler.resolving import Query
from etl.errors import EtlError, ProjectError, suggest
from etl.gates.catalog import check_names
from etl.project.discovery import discover
from etl.project.nodes import REJECTED_SUFFIX, Node
from etl.project.selectors import Selector
from etl.project.settings import Options, load_settings
from etl.runner.console import Console
from etl.store.records import Column, Version
from etl.store.store import Store

if TYPE_CHECKING:
    from etl.engines.duckdb_engine import DuckDBEngine

Inputs = Mapping[str, Version]


def with_remembered_vars(options: Options) -> Options:
    store = Store(load_settings(options).target.path / "store")
    remembered = {name: value for read in store.manifest.vars.values() for name, value in read.items()}
    return replace(options, remembered_vars=remembered)


class Workspace:
    def __init__(self, options: Options, console: Console, scratch: Path | None = None) -> None:
        self.console = console
        self.settings = load_settings(options)
        self.project = discover(self.settings)
        self.compiler = Compiler(self.project)
        self.graph = self.compiler.parse()
        check_names(self.graph.checks, self.project.udfs.expectations)
        self.path = self.settings.target.path
        self._scratch = scratch

    @cached_property
    def store(self) -> Store:
        """Opened late, so that a build reads it only once it holds the lock."""
        return Store(self.path / "store", self._scratch)

    @cached_property
    def engine(self) -> "DuckDBEngine":
        from etl.engines.duckdb_engine import DuckDBEngine  # a build with nothing to do never pays for this

        return DuckDBEngine(self.project, self.store, self.console.once)

    def close_engine(self) -> None:
        if engine := vars(self).pop("engine", None):
            engine.close()

    def selector(self, state: Path | None) -> Selector:
        def checksums() -> dict[str, str]:
            if state is None:
                return Store(self.path / "store").manifest.checksums
            manifest = read_json(state / "manifest.json")
            nodes = {**manifest.get("nodes", {}), **manifest.get("sources", {})}
            return {unique_id: node["checksum"] for unique_id, node in nodes.items()}

        def statuses() -> dict[str, str]:
            results = read_json((state or self.path) / "run_results.json")["results"]
            return {result["unique_id"]: result["status"] for result in results}

        return Selector(self.graph, self.settings.root, checksums, statuses)

    def inputs_of(self, node: Node, versions: Inputs) -> dict[str, Version]:
        return {
            name: versions[name] for parent in node.parents for name in relations_of(self.graph.nodes[parent])
        }

    def published_inputs(self, node: Node) -> dict[str, Version]:
        """The parents that are built."""
        versions = (
            self.store.published(name)
            for parent in node.parents
            for name in relations_of(self.graph.nodes[parent])
        )
        return {version.relation: version for version in versions if version}

    def mode(self, inputs: Inputs, incremental: bool = False, first_round: bool = True) -> Mode:
        def run_query(sql: str) -> Rows:
            try:
                return self.engine.fetch(self.engine.prepare(sql, inputs))
            except EtlError as error:
                raise EtlError(f"run_query failed: {error.cause}", fix=error.fix) from error

        return Mode(run_query, self.console.log, incremental, first_round)

    def compile(self, node: Node, inputs: Inputs, **flags: bool) -> Compiled:
        return self.compiler.compile(node, self.mode(inputs, **flags))

    def bind(self, compiled: Compiled, inputs: Inputs) -> tuple[Query, list[Column]]:
        """The query and its columns, or an error at the line of the model as it was written."""
        from etl.engines.connection import SqlError

        node = compiled.node
        try:
            query = self.engine.prepare(compiled.tree, inputs)
            columns = self.engine.describe(query)
        except SqlError as error:
            refusal = self.engine.refusal(compiled.text, inputs, compiled.udfs)
            line = compiled.written_line(refusal.line) if refusal and refusal.line else node.line
            cause = (refusal or error).cause
            raise EtlError(cause, file=node.path, line=line, fix=self._fix_for(cause, inputs)) from error
        names = [column.name.lower() for column in columns]
        if node.is_relation and (repeated := [name for name in names if names.count(name) > 1]):
            fix = f"rename one, or write `select * replace (... as {repeated[0]})`"
            raise EtlError(f"two columns are called `{repeated[0]}`", file=node.path, fix=fix)
        return query, columns

    def _fix_for(self, cause: str, inputs: Inputs) -> str:
        if function := re.search(r"Function with name \"?(\w+)\"? does not exist", cause):
            otherwise = "define it with @udf in a file under udfs/, or correct the name"
            return suggest(function[1], self.project.udfs.functions, otherwise)
        if column := re.search(r'(?:[Cc]olumn|column named|key) "([^"]+)"', cause):
            known = [name for version in inputs.values() for name in version.column_names]
            return (
                suggest(column[1], known) if known and column[1] not in known else "check the column's table"
            )
        return "correct the SQL; `etl compile` writes it out with the Jinja filled in"


def relations_of(node: Node) -> list[str]:
    return [node.name, node.name + REJECTED_SUFFIX] if node.kind == "source" else [node.name]


def read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        fix = "run `etl build` first, or point --state at the target path of an earlier build"
        raise ProjectError("there is no record of an earlier run here", file=path, fix=fix) from error
