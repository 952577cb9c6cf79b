"""Find the columns of relations that are not built yet, by binding each query to empty parents."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, NoReturn

from etl.compiler.compiler import Compiled
from etl.compiler.parser import named_tables, pivots_on_data
from etl.errors import EtlError
from etl.ingest.seeds import read_seed
from etl.ingest.source_columns import source_columns
from etl.project.nodes import Node
from etl.store.records import Column, Version, columns_of
from etl.workspace.state import Inputs, ProjectState, relations_of
from etl.workspace.workspace import Workspace

# A fitted model's other columns are known once it is trained.
_UNTRAINED = [Column("training_rows", "BIGINT")]


class UnknownShapeError(EtlError):
    """Only a build can tell the columns, which does not mean that the query is wrong."""


class Described(NamedTuple):
    compiled: Compiled
    inputs: Inputs
    columns: list[Column]


class Shapes:
    """Finds and caches the shapes of relations. A shape is a version with columns and no rows."""

    def __init__(self, workspace: Workspace, built: Mapping[str, Version] | None = None) -> None:
        """The relations in `built` have the columns that they were stored with."""
        self._workspace = workspace
        self._known = {
            name: Version.shape(name, one.materialized, one.columns) for name, one in (built or {}).items()
        }
        self._first: dict[Node, Described | EtlError] = {}

    def queries(self, node: Node) -> list[Described]:
        first = self.first_query(node)
        if node.materialized not in ("incremental", "fixpoint"):
            return [first]
        inputs = {**first.inputs, **self.of(node)}
        is_incremental = node.materialized == "incremental"
        return [first, self._describe(node, inputs, incremental=is_incremental, first_round=is_incremental)]

    def assume(self, node: Node, columns: list[Column]) -> None:
        """Set the columns of a model that cannot be bound without rows, so that its descendants can be."""
        self._known[node.name] = Version.shape(node.name, node.materialized, columns)

    def columns(self, key: str) -> list[Column]:
        return self.of(self._workspace.graph.nodes[key])[key].columns

    def first_query(self, node: Node) -> Described:
        if node not in self._first:
            try:
                self._first[node] = self._describe(node, self._inputs(node))
            except EtlError as error:
                self._first[node] = error
        if isinstance(found := self._first[node], EtlError):
            raise found
        return found

    def _inputs(self, node: Node) -> Inputs:
        parents = (self._workspace.graph.nodes[key] for key in node.parents)
        try:
            return {name: version for parent in parents for name, version in self.of(parent).items()}
        except EtlError as error:  # the parent's own fault
            raise UnknownShapeError(error.cause) from error

    def _describe(self, node: Node, inputs: Inputs, **flags: bool) -> Described:
        workspace, guesses = self._workspace, list[bool]()

        def run_query(sql: str) -> NoReturn:
            raise UnknownShapeError("run_query needs the rows of its parents")

        mode = replace(
            workspace.binder.mode(node, inputs, **flags),
            run_query=run_query,
            log=lambda *_: None,
            inputs={name: replace(version, rows=None) for name, version in inputs.items()},
            on_guess=lambda: guesses.append(True),
        )
        try:
            compiled = workspace.compiler.compile(node, mode)
            if compiled.may_read_files or pivots_on_data(compiled.tree):
                guesses.append(True)
            tables = {table.name for table in named_tables(compiled.tree)}
            if any(inputs[name].columns == _UNTRAINED for name in tables & inputs.keys()):
                raise UnknownShapeError("it reads a fitted model that is not trained yet")
            return Described(compiled, inputs, workspace.binder.describe(compiled, inputs)[1])
        except EtlError as error:
            if guesses:
                raise UnknownShapeError(error.cause) from error
            raise

    def of(self, node: Node) -> dict[str, Version]:
        names = relations_of(node)
        if node.name not in self._known:
            for name, columns in zip(names, self._columns(node), strict=True):
                self._known[name] = Version.shape(name, node.materialized, columns)
        return {name: self._known[name] for name in names}

    def _columns(self, node: Node) -> list[list[Column]]:
        workspace = self._workspace
        if node.kind == "source":
            if not (known := source_columns(workspace, node)):
                raise UnknownShapeError(f"the columns of {node.name} are known once it is read")
            return known
        if node.kind == "seed":
            return [columns_of(read_seed(workspace.settings.root, node)[1])]
        if node.materialized == "fitted":
            return [_UNTRAINED]
        compiled, _, columns = self.first_query(node)
        if pivots_on_data(compiled.tree) or (
            node.materialized == "incremental" and _has_other(workspace, node, columns)
        ):
            raise UnknownShapeError(f"the columns of {node.name} depend on its rows")
        return [columns]


def _has_other(state: ProjectState, node: Node, columns: list[Column]) -> bool:
    published = state.store.published(node.name)
    return published is not None and published.columns != columns
