"""Carry out the commands that look at a project: ls, compile and show."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from etl.compiler.context import Rows
from etl.compiler.names import DROPPED
from etl.compiler.queries import Query
from etl.console import Console
from etl.errors import EtlError, ProjectError
from etl.project.nodes import Node
from etl.project.profiles import Options
from etl.runner.artifacts import write_compiled
from etl.runner.builder import Job
from etl.runner.manifest import write_manifest
from etl.runner.plans import plan
from etl.runner.preflight import preflight
from etl.runner.results import Report, main_stages
from etl.runner.staleness import stale_note
from etl.runner.tasks import run_job
from etl.runner.validation import check_models, view_calls_udf
from etl.store.records import Version
from etl.workspace.earlier_runs import selector_of, with_remembered_vars
from etl.workspace.stages import with_dropped_view
from etl.workspace.state import Inputs, ProjectState
from etl.workspace.stored_failures import failure_table, failures_sql, stored_failures
from etl.workspace.workspace import Workspace, open_workspace, reading

Fetched = TypeVar("Fetched")
_PREVIEWED = ("view", "table", "external", "ephemeral")


def selected_nodes(
    state: ProjectState,
    select: Sequence[str],
    exclude: Sequence[str],
    earlier: Path | None,
    indirect_selection: str = "eager",
) -> list[Node]:
    graph = state.graph
    keys = selector_of(state, earlier).select(select, exclude, indirect_selection).keys
    return [graph.nodes[key] for key in [*graph.order, *(check.key for check in graph.checks)] if key in keys]


def compile_nodes(workspace: Workspace, nodes: Sequence[Node]) -> dict[Node, str]:
    check_models(workspace, nodes)
    preflight(workspace, [node.key for node in nodes if node.is_relation])
    texts = {}
    for node in nodes:
        if node.kind == "model" or (node.kind == "test" and not node.is_expectation):
            inputs = workspace.published_inputs(node)
            built = workspace.store.published(node.name) if node.materialized == "incremental" else None
            compiled = workspace.binder.compile(
                node, inputs | ({node.name: built} if built else {}), incremental=bool(built)
            )
            if node.materialized == "view" and compiled.udfs:
                raise view_calls_udf(node, compiled.udfs[0])
            texts[node] = compiled.on(workspace.engine_name(node)).text.strip()
            write_compiled(workspace, node, texts[node])
    if workspace.on_spark(nodes):
        from etl.runner.portability import check_ahead

        for node, text in check_ahead(workspace, nodes).items():
            write_compiled(workspace, node, text, ".spark.sql")
    write_manifest(workspace)
    return texts


def compile_inline(workspace: Workspace, sql: str) -> str:
    node = workspace.compiler.inline(sql)
    if workspace.on_spark([node]):
        from etl.runner.portability import check_ahead

        check_ahead(workspace, [node])
    compiled = workspace.binder.compile(node, workspace.published_inputs(node))
    return compiled.on(workspace.engine_name(node)).text.strip()


def show(
    options: Options, console: Console, select: Sequence[str], inline: str | None, limit: int
) -> list[tuple[str, Rows]]:
    """Fetch rows to show. A current model is read from the store, and an edited one is run but not stored."""
    options = with_remembered_vars(options)
    with reading(options, console) as workspace:
        if options.pin and select and set(select) <= workspace.store.manifest.published.keys():
            # The project need not have these models any more.
            return [(name, _pinned_rows(workspace, name, limit)) for name in select]
        if list(select) == [DROPPED] and DROPPED not in workspace.graph.nodes:
            inline = f"from {DROPPED}"
        chosen = [_inline(workspace, inline)] if inline else selected_nodes(workspace, select, (), None)
        if not (nodes := [node for node in chosen if node.is_relation]):
            return _failed_rows(workspace, chosen, limit)
        if options.pin and not inline:
            return [(node.name, _pinned_rows(workspace, node.name, limit)) for node in nodes]
        _build_needed(workspace, nodes)
        fetch = partial(workspace.engine.fetch, around=_limited(limit))
        return [(node.name, _rows(workspace, node, fetch)) for node in nodes]


def query(options: Options, console: Console, sql: str) -> Any:
    """Return every row of an inline query, as an Arrow table."""
    with reading(with_remembered_vars(options), console) as workspace:
        node = _inline(workspace, sql)
        _build_needed(workspace, [node])
        return _rows(workspace, node, workspace.engine.arrow)


def _inline(state: ProjectState, sql: str) -> Node:
    """Parse an inline query, which may also name the tables of stored failures."""
    for name, path in stored_failures(state).items():
        state.compiler.relations[name] = Node("model", name, state.settings.name, path)
    return state.compiler.inline(sql)


def _failure_views(workspace: Workspace, names: Sequence[str]) -> dict[str, Version]:
    stored = {} if workspace.settings.options.pin else stored_failures(workspace)
    queries = {name: failures_sql(stored[name]) for name in names if name in stored}
    engine = workspace.engine
    return {
        name: Version(name, name, name, "view", engine.describe(engine.prepare(sql, {})), None, sql=sql)
        for name, sql in queries.items()
    }


def _failed_rows(workspace: Workspace, checks: Sequence[Node], limit: int) -> list[tuple[str, Rows]]:
    if not (views := _failure_views(workspace, [failure_table(workspace, check) for check in checks])):
        fix = "`etl ls` lists them. To see a test's rows, run `etl test --store-failures` first"
        raise ProjectError("the selection holds no model, seed or source", fix=fix)
    engine = workspace.engine
    return [(name, engine.fetch(engine.whole_of(view), _limited(limit))) for name, view in views.items()]


def _build_needed(workspace: Workspace, nodes: Sequence[Node]) -> None:
    options = workspace.settings.options
    needed = {
        key for node in nodes for key in (node.parents if node.materialized in _PREVIEWED else [node.key])
    }
    if missing := [
        key for key in needed & workspace.graph.nodes.keys() if not workspace.store.published(key)
    ]:
        if options.pin:
            raise _not_pinned(workspace, missing[0])
        build_missing(options, workspace.console, missing)
        workspace.lazy_store.reopen()
    if stale := stale_note(workspace, workspace.graph.order if DROPPED in needed else needed):
        workspace.console.log("warn", stale, "Stale")


def _pinned_rows(workspace: Workspace, name: str, limit: int) -> Rows:
    if not (version := workspace.store.published(name)):
        raise _not_pinned(workspace, name)
    return workspace.engine.fetch(workspace.engine.whole_of(version), _limited(limit))


def _not_pinned(state: ProjectState, name: str) -> ProjectError:
    pin = state.settings.options.pin
    return ProjectError(f"the pin {pin} has no {name}", fix=f"`etl pins {pin}` lists what it has")


def _limited(limit: int) -> str:
    return "{}" if limit < 0 else f"select * from ({{}}) limit {limit}"


def _rows(workspace: Workspace, node: Node, fetch: Callable[[Query], Fetched]) -> Fetched:
    inputs = workspace.published_inputs(node) | _failure_views(workspace, node.parents)
    if DROPPED in node.parents and DROPPED not in workspace.graph.nodes:
        return with_dropped_view(
            workspace, lambda view: _fetch(workspace, node, inputs | {DROPPED: view}, fetch)
        )
    return _fetch(workspace, node, inputs, fetch)


def _fetch(workspace: Workspace, node: Node, inputs: Inputs, fetch: Callable[[Query], Fetched]) -> Fetched:
    planned = plan(workspace, node, inputs) if node.materialized in _PREVIEWED else None
    version = planned.existing if planned else workspace.store.published(node.name)
    if version:
        query = workspace.engine.whole_of(version)
    elif planned and planned.compiled:
        query, _ = workspace.binder.bind(planned.compiled, inputs)
    try:
        return fetch(query)
    except EtlError as error:
        error.placed(node.path)
        raise


def build_missing(options: Options, console: Console, keys: Sequence[str]) -> None:
    workspace = open_workspace(options, console)
    graph = workspace.graph
    relations = graph.with_inputs(keys)
    check_models(workspace, [graph.nodes[key] for key in relations])
    checks = [check for check in graph.checks if check.parents and set(relations).issuperset(check.parents)]
    if workspace.settings.target.emr is not None:
        raise EtlError(f"{', '.join(keys)} is not built", fix="run `etl build` with this target first")
    with workspace.writing():
        report = Report(console, main_stages(graph, relations, keys))
        run_job(workspace, Job(relations, set(), checks, trusted=set(relations)), report)
    if not report.succeeded:
        report.summarize()
        raise EtlError("a parent could not be built", fix="see the errors above")
