"""A parsed project with its store, and an engine for when one is needed."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etl.compiler.compiler import Compiled, Compiler
from etl.compiler.context import Mode, Rows
from etl.compiler.queries import Query
from etl.console import Console
from etl.errors import EtlError, ProjectError, suggest
from etl.gates.catalog import check_names
from etl.project.discovery import discover
from etl.project.nodes import Node
from etl.project.profiles import Options
from etl.project.selectors import Selector
from etl.project.settings import load_settings
from etl.store.lock import locked
from etl.store.ownership import check_target
from etl.store.records import REJECTED_SUFFIX, Column, Version
from etl.store.store import Store

if TYPE_CHECKING:
    from etl.engines.duckdb_engine import DuckDBEngine
    from etl.engines.engine import Engine
    from etl.ingest.source_files import SourceFiles
    from etl.optimizer.costs import Profile

Inputs = Mapping[str, Version]
_ALIASED = re.compile(r"Alias .* referenced .* side effects")
_WRITTEN_BY_A_BUILD = (
    "manifest.json",
    "run_results.json",
    "dbt_run_results.json",
    "timings.json",
    "profile.json",
    "warehouse.duckdb",
)


def with_remembered_vars(options: Options) -> Options:
    store = load_settings(options).target.open_store()
    if options.pin:
        return replace(options, remembered_vars=store.pins.making(options.pin)["vars"])
    remembered = {name: value for read in store.manifest.vars.values() for name, value in read.items()}
    return replace(options, remembered_vars=remembered | options.remembered_vars)


class Workspace:
    def __init__(
        self, options: Options, console: Console, scratch: Path | None = None, uses_spark: bool = True
    ) -> None:
        """With a `scratch` of its own it only looks at the store, which takes no Spark."""
        self.console = console
        self.settings = load_settings(options)
        self.project = discover(self.settings)
        self.compiler = Compiler(self.project)
        self.graph = self.compiler.parse()
        check_names(self.graph.checks, self.project.udfs.expectations)
        self.path = self.settings.target.path
        # Sources that were just found to be current, so that their files are not listed twice.
        self.located: dict[str, SourceFiles] = {}
        self._scratch = scratch
        self._uses_spark = uses_spark and scratch is None

    @cached_property
    def store(self) -> Store:
        """Opened late, so that a build reads it only once it holds the lock."""
        store = self.settings.target.open_store(self._scratch)
        if pin := self.settings.options.pin:
            store.look_at(store.pins.get(pin))
        return store

    @cached_property
    def engine(self) -> "DuckDBEngine":
        from etl import devices
        from etl.engines.duckdb_engine import DuckDBEngine  # a build with nothing to do never pays for this
        from etl.engines.udfs.loader import UdfLoader

        target = self.settings.target
        devices._allot(threads=target.workers)
        loader = UdfLoader(self.console.once, None if self._scratch else self.store)
        return DuckDBEngine(
            self.store, self.project.udfs, self.settings.root, loader, target.workers, target.memory_limit
        )

    @cached_property
    def spark(self) -> "Engine":
        from etl.engines.spark.engine import SparkEngine

        return SparkEngine(self.engine, self.settings, self.console.once)

    @cached_property
    def profile(self) -> "Profile":
        from etl.optimizer.costs import Profile

        return Profile(self.path / "profile.json", self.project.udfs)

    def note_costs(self) -> None:
        """What the UDFs have taken since the last time."""
        if "engine" in vars(self) and (usages := self.engine.registry.meters.take()):
            self.profile.note_usages(usages)
        if "profile" in vars(self):
            self.profile.save()

    def engine_name(self, node: Node) -> str:
        """A check runs where its model does, or on Spark if any relation that it reads does."""
        if node.is_relation:
            return "duckdb" if node.kind == "seed" else node.config.get("engine", self.settings.target.type)
        names = [self.engine_name(self.graph.nodes[parent]) for parent in node.parents]
        return "spark" if "spark" in names else "duckdb"

    def on_spark(self, nodes: Iterable[Node]) -> list[Node]:
        return [node for node in nodes if self.engine_name(node) == "spark"]

    def engine_for(self, node: Node) -> "Engine":
        is_on_spark = self.engine_name(node) == "spark" and self._uses_spark
        return self.spark if is_on_spark else self.engine

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the locks of the target path and of the store."""
        target = self.settings.target
        check_target(self.path, _WRITTEN_BY_A_BUILD)
        with locked(self.path, self.console.once), ExitStack() as stack:
            if not target.owns_store and target.store != self.path:
                self.store.confirm_lock = stack.enter_context(locked(target.store, self.console.once))
            self.store.start_writing(self.console.once)
            yield

    def verify(self, node: Node, versions: Iterable[Version]) -> None:
        """What the node is about to read. On Spark the executors do it."""
        is_on_spark = self.engine_name(node) == "spark"
        self.store.verify(
            versions, (lambda *work: self.engine_for(node).spread(*work)) if is_on_spark else None
        )

    def close_engine(self) -> None:
        for name in ("spark", "engine"):
            if engine := vars(self).pop(name, None):
                engine.close()

    def selector(self, state: Path | None) -> Selector:
        def checksums() -> dict[str, str]:
            if state is None:
                return self.settings.target.open_store().manifest.checksums
            manifest = read_json(state / "manifest.json")
            sections = (manifest.get(key, {}) for key in ("nodes", "sources", "unit_tests"))
            # Models, seeds and tests have it under `meta.etl`, unless an earlier release wrote them.
            return {
                unique_id: node.get("meta", {}).get("etl", node).get("checksum")
                for section in sections
                for unique_id, node in section.items()
            }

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
            if parent in self.graph.nodes
            for name in relations_of(self.graph.nodes[parent])
        )
        return {version.relation: version for version in versions if version}

    def mode(self, node: Node, inputs: Inputs, incremental: bool = False, first_round: bool = True) -> Mode:
        def run_query(sql: str) -> Rows:
            self.verify(node, inputs.values())
            try:
                engine = self.engine_for(node)
                return engine.fetch(engine.prepare(sql, inputs))
            except EtlError as error:
                raise EtlError(f"run_query failed: {error.cause}", fix=error.fix) from error

        columns = {name: version.column_names for name, version in inputs.items()}
        return Mode(run_query, self.console.log, incremental, first_round, inputs=inputs, columns=columns)

    def compile(self, node: Node, inputs: Inputs, **flags: bool) -> Compiled:
        return self.compiler.compile(node, self.mode(node, inputs, **flags))

    def bind(self, compiled: Compiled, inputs: Inputs) -> tuple[Query, list[Column]]:
        """The query for the node's engine, and its columns."""
        query, columns = self.describe(compiled, inputs)
        if (engine := self.engine_for(compiled.node)).name == "spark":
            from etl.runner.portability import check_portable

            check_portable(self, compiled, inputs)
            query = engine.prepare(compiled.on("spark").tree, inputs)
        return query, columns

    def describe(self, compiled: Compiled, inputs: Inputs) -> tuple[Query, list[Column]]:
        """DuckDB's query and its columns, or an error at the line of the model as it was written."""
        from etl.engines.connection import SqlError

        node = compiled.node
        try:
            query = self.engine.prepare(compiled.tree, inputs)
            columns = self.engine.describe(query)
        except SqlError as error:
            refusal = self.engine.refusal(compiled.text, inputs, compiled.udfs)
            if refusal and _ALIASED.search(refusal.cause) and not _ALIASED.search(error.cause):
                refusal = None  # the tree has that alias written out, and the text does not
            line = compiled.written_line(refusal.line) if refusal and refusal.line else node.line
            cause = (refusal or error).cause
            raise EtlError(cause, file=node.path, line=line, fix=self._fix_for(cause, inputs)) from error
        names = [column.name.lower() for column in columns]
        if node.is_relation and (repeated := [name for name in names if names.count(name) > 1]):
            fix = f"rename one, or write `select * replace (... as {repeated[0]})`"
            raise EtlError(f"two columns are called `{repeated[0]}`", file=node.path, fix=fix)
        return query, columns

    def _fix_for(self, cause: str, inputs: Inputs) -> str:
        if _ALIASED.search(cause) or "cannot be volatile" in cause:
            return "give the call its name in a `with` entry, and use that name in the next select"
        if udf := re.search(r"Macro (\w+)\(\) does not support", cause):
            return f"give it the arguments that `etl ops {udf[1]}` shows"
        if function := re.search(r"Function with name \"?(\w+)\"? does not exist", cause):
            otherwise = "define it with @udf in a file under udfs/, or correct the name"
            return suggest(function[1], self.project.udfs.functions, otherwise)
        if column := re.search(r'(?:[Cc]olumn|column named|key) "([^"]+)"', cause):
            known = [name for version in inputs.values() for name in version.column_names]
            if not known or column[1] in known:
                return "check the column's table"
            is_source = any("." in name and "meta" in one.column_names for name, one in inputs.items())
            other = " A record's other fields are in `meta`, unless its source has `format: table`."
            return suggest(column[1], known) + other * is_source
        return "correct the SQL; `etl compile` writes it out with the Jinja filled in"


def relations_of(node: Node) -> list[str]:
    return [node.name, node.name + REJECTED_SUFFIX] if node.kind == "source" else [node.name]


def read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        fix = "run `etl build` first, or point --state at the target path of an earlier build"
        raise ProjectError("there is no record of an earlier run here", file=path, fix=fix) from error


@contextmanager
def reading(options: Options, console: Console) -> Iterator[Workspace]:
    """A workspace that takes no lock, and so keeps its temporary files out of the store."""
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(options, console, Path(scratch))
        try:
            yield workspace
        finally:
            workspace.close_engine()
