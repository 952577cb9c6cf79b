"""Hold a parsed project and what has been built from it. Nothing here starts an engine."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etl.compiler.compiler import Compiler
from etl.console import Console
from etl.project.discovery import Project
from etl.project.graph import Graph
from etl.project.nodes import Node
from etl.project.settings import Settings
from etl.store.lock import locked
from etl.store.ownership import check_target
from etl.store.records import REJECTED_SUFFIX, Version
from etl.store.store import Store

Inputs = Mapping[str, Version]
_WRITTEN_BY_A_BUILD = (
    "manifest.json",
    "run_results.json",
    "dbt_run_results.json",
    "timings.json",
    "profile.json",
    "warehouse.duckdb",
)


class LazyStore:
    """Opens the store on first use, so that a build reads it only once it holds the lock."""

    def __init__(self, settings: Settings, scratch: Path | None) -> None:
        self._settings = settings
        self.scratch = scratch
        self._store: Store | None = None

    def get(self) -> Store:
        if self._store is None:
            store = self._settings.target.open_store(self.scratch)
            if pin := self._settings.options.pin:
                store.look_at(store.pins.get(pin))
            self._store = store
        return self._store

    def reopen(self) -> None:
        """Read the store again on its next use, because another workspace has written to it."""
        self._store = None


@dataclass
class ProjectState:
    settings: Settings
    project: Project
    compiler: Compiler
    graph: Graph
    console: Console
    # The target path, where all output goes.
    path: Path
    lazy_store: LazyStore
    # By source, the `SourceFiles` that were just found to be current, so that they are not listed twice.
    located: dict[str, Any]

    @property
    def store(self) -> Store:
        return self.lazy_store.get()

    def engine_name(self, node: Node) -> str:
        """Name a node's engine. A check runs on Spark if any relation that it reads does."""
        if node.is_relation:
            return "duckdb" if node.kind == "seed" else node.config.get("engine", self.settings.target.type)
        names = [self.engine_name(self.graph.nodes[parent]) for parent in node.parents]
        return "spark" if "spark" in names else "duckdb"

    def on_spark(self, nodes: Iterable[Node]) -> list[Node]:
        return [node for node in nodes if self.engine_name(node) == "spark"]

    def inputs_of(self, node: Node, versions: Inputs) -> dict[str, Version]:
        return {
            name: versions[name] for parent in node.parents for name in relations_of(self.graph.nodes[parent])
        }

    def with_rejected_rows(self, node: Node, version: Version) -> dict[str, Version]:
        """Return a stored version by its relation's name, and for a source also its rejected rows."""
        return {name: self.store.get(name, version.id) for name in relations_of(node)}

    def published_inputs(self, node: Node) -> dict[str, Version]:
        """Return the published versions of a node's parents, without those that are not built."""
        versions = (
            self.store.published(name)
            for parent in node.parents
            if parent in self.graph.nodes
            for name in relations_of(self.graph.nodes[parent])
        )
        return {version.relation: version for version in versions if version}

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


def relations_of(node: Node) -> list[str]:
    return [node.name, node.name + REJECTED_SUFFIX] if node.kind == "source" else [node.name]
