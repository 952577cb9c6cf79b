"""Find out whether what is published is what a build would make now."""

import json
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from etl.console import Console
from etl.display import first_few
from etl.errors import EtlError, ProjectError
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.runner.plans import plan
from etl.sources.files import is_url
from etl.store.records import Version
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace, open_workspace


def stale_note(workspace: Workspace, keys: Iterable[str]) -> str | None:
    """Return a warning if any of these relations or their ancestors has changed since it was built."""
    if workspace.settings.options.pin:
        return None
    graph, store = workspace.graph, workspace.store
    wanted = {key for key in keys if key in graph.nodes}
    wanted |= graph.ancestors(wanted)
    built = ((graph.nodes[key], store.published(key)) for key in graph.order if key in wanted)
    if stale := [node.name for node, version in built if version and _has_changed(workspace, node, version)]:
        said = f"the SQL, vars, code or input of {first_few(stale)} changed since the last build"
        return f"This data is stale: {said}. `etl build` with the same --vars renews it."
    return None


def _has_changed(workspace: Workspace, node: Node, version: Version) -> bool:
    is_edited = workspace.store.manifest.checksums.get(node.unique_id) != node.checksum
    inputs = workspace.published_inputs(node)
    if node.kind == "source":
        # Asking a server about every file would take longer than the look itself.
        if any(map(is_url, [*as_list(node.config.get("path")), *as_list(node.config.get("base_url"))])):
            return is_edited
    elif node.config.get("frozen"):
        return False
    elif any(version.parents.get(name, one.id) != one.id for name, one in inputs.items()):
        return True
    elif not (is_edited or version.salt or _runs_own_code(workspace)):
        return False
    with suppress(EtlError):
        return plan(workspace, node, inputs).fingerprint != version.fingerprint
    return True


def _runs_own_code(state: ProjectState) -> bool:
    """Say whether the project has Python of its own, whose edits no node's checksum shows."""
    udfs = state.project.udfs
    return any(not one.tree.is_library for one in (*udfs.functions.values(), *udfs.trainers.values()))


def refuse_forgotten_vars(workspace: Workspace, parents: Sequence[str]) -> None:
    """Stop if unselected parents would be rebuilt only because a var was left off the command line."""
    given = workspace.settings.given_vars
    earlier = workspace.store.manifest.vars
    missing = {
        name: value for key in parents for name, value in earlier.get(key, {}).items() if name not in given
    }
    if not missing:
        return
    options = replace(workspace.settings.options, remembered_vars=given | missing)
    as_before = open_workspace(options, Console(quiet=True))
    try:
        lost = _current(as_before, parents) - _current(workspace, parents)
    finally:
        as_before.engines.close()
    if forgotten := {name: missing[name] for key in lost for name in earlier.get(key, {}) if name in missing}:
        flag = shlex.quote(json.dumps(forgotten | given, default=str, ensure_ascii=False))
        raise ProjectError(
            f"the last build had the var {', '.join(f'`{name}`' for name in forgotten)}, and without it "
            f"these unselected parents would be rebuilt: {', '.join(key for key in parents if key in lost)}",
            fix=f"pass --vars {flag}, or select the parents too (+name) to rebuild them",
        )


def _current(workspace: Workspace, keys: Sequence[str]) -> set[str]:
    """Return the relations whose published version is what a build would make."""
    current: set[str] = set()
    for key in keys:
        node, published = workspace.graph.nodes.get(key), workspace.store.published(key)
        if node and published and current.issuperset(set(node.parents).intersection(keys)):
            with suppress(EtlError):
                planned = plan(workspace, node, workspace.published_inputs(node))
                if planned.fingerprint == published.fingerprint:
                    current.add(key)
    return current
