"""Bind the models that a command would build, so that a mistake is found before the work and not after it."""

from collections.abc import Sequence
from contextlib import suppress

from sqlglot import exp

from etl.compiler.routes import Routes
from etl.errors import EtlError, ProjectError, UnsetVariableError
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.runner.shapes import Shapes, UnknownShapeError
from etl.runner.validation import view_calls_udf
from etl.store.records import Version
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace


class UnboundError(EtlError):
    """Some models have mistakes in their SQL. As in a build, each counts as a node that errored."""

    def __init__(self, faults: dict[Node, EtlError]) -> None:
        super().__init__("\n".join(map(str, faults.values())))
        self.faults = faults
        self.exit_code = max(fault.exit_code for fault in faults.values())


def preflight(workspace: Workspace, keys: Sequence[str], runs_elsewhere: bool = False) -> None:
    """Bind the changed models only, so that a build with nothing to do loads no engine."""
    built = _unchanged(workspace, workspace.graph.with_inputs(keys))
    models = [
        node for key in keys if (node := workspace.graph.nodes[key]).kind == "model" and key not in built
    ]
    shapes, faults = Shapes(workspace, built), dict[Node, EtlError]()
    unknown = (UnknownShapeError, UnsetVariableError) if runs_elsewhere else (UnknownShapeError,)
    for node in models:
        try:
            with suppress(*unknown):
                compiled = shapes.queries(node)[0].compiled
                if node.materialized == "view" and compiled.udfs:
                    raise view_calls_udf(node, compiled.udfs[0])
        except EtlError as error:
            faults[node] = error.placed(node.path, node.line)
    if faults:
        raise UnboundError(faults)
    for node in models:
        for stage in as_list(node.config.get("only_through")):
            _check_route(workspace, shapes, node, stage)


def _unchanged(state: ProjectState, keys: Sequence[str]) -> dict[str, Version]:
    store, built = state.store, dict[str, Version]()
    for node in map(state.graph.nodes.__getitem__, keys):
        # A source's files may have changed, so its columns are asked for anew.
        is_as_written = store.manifest.checksums.get(node.unique_id) == node.checksum
        if node.kind != "source" and is_as_written and (version := store.published(node.name)):
            parents = (state.graph.nodes[key] for key in node.parents)
            if all(_is_as_read(state, version, parent, built) for parent in parents):
                built[node.name] = version
    return built


def _is_as_read(state: ProjectState, version: Version, parent: Node, built: dict[str, Version]) -> bool:
    manifest = state.store.manifest
    if parent.kind == "source":
        return manifest.checksums.get(parent.unique_id) == parent.checksum
    is_frozen = state.graph.nodes[version.relation].config.get("frozen", False)
    return parent.name in built and (is_frozen or version.parents.get(parent.name) == built[parent.name].id)


def _check_route(state: ProjectState, shapes: Shapes, model: Node, stage: str) -> None:
    nodes = state.graph.nodes

    def columns(name: str) -> list[str] | None:
        with suppress(EtlError):
            return [column.name for column in shapes.columns(name)]
        return None

    def query(name: str) -> exp.Query | None:
        with suppress(EtlError):
            return shapes.first_query(nodes[name]).compiled.tree
        return None

    if way := Routes(nodes, stage, columns, query).around(model.name):
        # The first model on that way which the stage does not read is where it turns off.
        before = state.graph.ancestors([stage]) if stage in nodes else set()
        culprit = next(nodes[name] for name in way[1:] if name not in before)
        raise ProjectError(
            f"documents reach `{model.name}` without going through `{stage}`: {' -> '.join(way)}",
            file=culprit.path,
            fix=f"read ref('{stage}') here, or a model that is made from it. "
            f"To do without `{stage}`, write only_through=none in the config() of {model.name}",
        )
