"""Show a model's plan as it is written and as the optimizer would run it, for `etl explain`."""

from etl.compiler.fingerprints import file_fingerprints
from etl.compiler.stream_plans import TIE_BREAK
from etl.console import Console
from etl.display import counted
from etl.engines.engine import Output
from etl.engines.workers import NoProgress
from etl.engines.write_plan import plan_writing
from etl.errors import unknown_model
from etl.inspection.previews import build_missing
from etl.optimizer.descriptions import changes_in, steps_of
from etl.optimizer.plan import Plan
from etl.project.nodes import Node
from etl.project.profiles import Options
from etl.runner.optimized_writes import Optimizer, memory_salt
from etl.runner.plans import plan
from etl.store.records import Version
from etl.workspace.earlier_runs import with_remembered_vars
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace, reading

_WRITTEN_OUT = ("view", "ephemeral")


def explain_model(options: Options, console: Console, name: str) -> list[str]:
    options = with_remembered_vars(options)
    with reading(options, console) as workspace:
        models = {key: node for key, node in workspace.graph.nodes.items() if node.kind == "model"}
        if name not in models:
            raise unknown_model(name, models)
        stored = _stored_parents(workspace, models[name])
        if missing := [key for key in stored if not workspace.store.published(key)]:
            build_missing(options, console, missing)
            workspace.lazy_store.reopen()
        return _explanation(workspace, models[name])


def _explanation(workspace: Workspace, node: Node) -> list[str]:
    inputs = _current_inputs(workspace, node)
    compiled = workspace.binder.compile(node, inputs)
    query, columns = workspace.binder.describe(compiled, inputs)
    written = plan_writing(query, Output(node.name, columns, NoProgress(), None), workspace.project.udfs)
    salt = memory_salt(file_fingerprints(workspace.project, [compiled]), inputs)
    optimizer = Optimizer(workspace, node, salt, NoProgress(), pretends=True)
    before = steps_of(Plan(written.query, optimizer.setting(node.name)))
    after, _ = optimizer.fastest(written, node.name, workspace.settings.options.skipped_passes)
    if node.materialized in _WRITTEN_OUT:
        manner = "as a part of each model that reads it"
    elif node.materialized == "fitted":
        manner, after = "as it is written, for its trainer", Plan(written.query, after.setting)
    else:
        manner = "as one query" if written.tasks is None else f"in {counted(len(written.tasks), 'part')}"
        keys = [key.column for key in written.keys if key.column != TIE_BREAK]
        manner += f", and its rows are stored in the order of {', '.join(keys[:3])}" * bool(keys)
    lines = [f"{node.name} runs on {workspace.engine_name(node)}, {manner}.", "", "As written", *before]
    if after.is_rearranged and (steps := steps_of(after)) != before:
        lines += ["", "Optimized", *steps]
    return [*lines, "", *changes_in(after)]


def _stored_parents(state: ProjectState, node: Node) -> list[str]:
    parents = map(state.graph.nodes.__getitem__, node.parents)
    found = (
        _stored_parents(state, one) if one.materialized in _WRITTEN_OUT else [one.key] for one in parents
    )
    return list(dict.fromkeys(key for keys in found for key in keys))


def _current_inputs(workspace: Workspace, node: Node) -> dict[str, Version]:
    """Return a node's inputs, with views and ephemeral models compiled from their current files."""
    inputs = workspace.published_inputs(node)
    for parent in map(workspace.graph.nodes.__getitem__, node.parents):
        if parent.materialized in _WRITTEN_OUT:
            own = _current_inputs(workspace, parent)
            planned = plan(workspace, parent, own)
            compiled = planned.compiled or workspace.binder.compile(parent, own)
            columns = workspace.binder.describe(compiled, own)[1]
            unsaved = Version(parent.name, planned.fingerprint, "", parent.materialized, columns, None)
            unsaved.sql, unsaved.parents = compiled.sql, {name: one.id for name, one in own.items()}
            inputs[parent.name] = planned.existing or workspace.store.assume(unsaved)
    return inputs
