"""Find what Spark would refuse, without Spark and before anything is built."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from etl.compiler.compiler import Compiled
from etl.compiler.spark.state import NotPortableError
from etl.engines.spark.engine import to_spark
from etl.errors import EtlError, ProjectError
from etl.formats.layout import DOCUMENT_COLUMNS, REJECTED_COLUMNS
from etl.project.nodes import Node
from etl.runner.seeds import read_seed
from etl.runner.workspace import Inputs, Workspace, relations_of
from etl.store.records import Column, Version, columns_of


def check_portable(workspace: Workspace, compiled: Compiled, inputs: Inputs) -> str:
    """The query as Spark SQL. A view is checked by itself, so here it counts as a table."""
    compiled, node = compiled.on("spark"), compiled.node
    tables = {name: replace(version, sql=None) for name, version in inputs.items()}
    try:
        translation = to_spark(workspace.engine, workspace.engine.prepare(compiled.tree, tables))
    except NotPortableError as error:
        error.placed(node.path, compiled.written_line(error.line) if error.line else node.line)
        raise
    for message, line in translation.state.warnings.items():
        warning = EtlError(message, file=node.path, line=line and compiled.written_line(line))
        workspace.console.once(str(warning), "warn")
    return translation.text


def check_ahead(workspace: Workspace, nodes: Sequence[Node]) -> dict[Node, str]:
    """The Spark SQL of those that run there, given the columns that their parents will have."""
    shapes = Shapes(workspace)
    texts: dict[Node, str] = {}
    refusals = []
    for node in nodes:
        is_query = node.kind == "model" or (node.kind == "test" and not node.is_expectation)
        if is_query and workspace.engine_name(node) == "spark":
            try:
                for compiled, inputs, _ in shapes.queries(node):
                    texts.setdefault(node, check_portable(workspace, compiled, inputs))
            except NotPortableError as error:
                refusals.append(str(error))
            except EtlError as error:
                reason = error.cause.partition("\n")[0]
                workspace.console.once(
                    f"{node.path} is checked for Spark only when it is built: {reason}", "warn"
                )
    if refusals:
        raise ProjectError("\n".join(refusals))
    return texts


class _Described(NamedTuple):
    compiled: Compiled
    inputs: Inputs
    columns: list[Column]


class Shapes:
    """Versions without rows."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: dict[str, Version] = {}
        self._first: dict[Node, _Described] = {}

    def queries(self, node: Node) -> list[_Described]:
        first = self._first_query(node)
        if node.materialized not in ("incremental", "fixpoint"):
            return [first]
        inputs = {**first.inputs, **self._of(node)}
        is_incremental = node.materialized == "incremental"
        return [first, self._describe(node, inputs, incremental=is_incremental, first_round=is_incremental)]

    def assume(self, node: Node, columns: list[Column]) -> None:
        """For a model that cannot be described without rows, so that its descendants can."""
        self._known[node.name] = Version.shape(node.name, node.materialized, columns)

    def columns(self, key: str) -> list[Column]:
        return self._of(self._workspace.graph.nodes[key])[key].columns

    def _first_query(self, node: Node) -> _Described:
        if node not in self._first:
            parents = (self._workspace.graph.nodes[key] for key in node.parents)
            inputs = {name: version for parent in parents for name, version in self._of(parent).items()}
            self._first[node] = self._describe(node, inputs)
        return self._first[node]

    def _describe(self, node: Node, inputs: Inputs, **flags: bool) -> _Described:
        workspace = self._workspace
        mode = replace(
            workspace.mode(node, inputs, **flags), run_query=_needs_rows, log=lambda *_: None, inputs={}
        )
        compiled = workspace.compiler.compile(node, mode)
        return _Described(compiled, inputs, workspace.describe(compiled, inputs)[1])

    def _of(self, node: Node) -> dict[str, Version]:
        names = relations_of(node)
        if node.name not in self._known:
            for name, columns in zip(names, self._columns(node), strict=True):
                self._known[name] = Version.shape(name, node.materialized, columns)
        return {name: self._known[name] for name in names}

    def _columns(self, node: Node) -> list[list[Column]]:
        workspace = self._workspace
        if node.kind == "source":
            return [columns_of(known) for known in (DOCUMENT_COLUMNS, REJECTED_COLUMNS)]
        if node.kind == "seed":
            return [columns_of(read_seed(workspace.settings.root, node)[1])]
        if node.materialized == "fitted":
            return [[Column("training_rows", "BIGINT")]]  # the others are known once it is trained
        return [self._first_query(node).columns]


def _needs_rows(sql: str) -> tuple[list[str], list[tuple[object, ...]]]:
    raise EtlError("run_query needs the rows of its parents")
