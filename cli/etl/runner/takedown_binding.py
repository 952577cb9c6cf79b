"""Bind a new take-down by doc_id to the text that the user saw under it, before any input is read again."""

import re
from pathlib import Path

from etl.runner.builder import Builder, Job
from etl.runner.results import Report
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace

_DOC_ID = re.compile(rb"(?im)^(?!.*\bhash\b).*\b[0-9a-f]{32}\b")


def takedown_relations(state: ProjectState) -> set[str]:
    """Return the take-downs' seed, their model and the models between, or nothing if none is listed."""
    graph, roles = state.graph, state.settings.roles
    ends = {roles.takedown_list, roles.taken_down}
    if not ends <= graph.nodes.keys():
        return set()
    return ends | (graph.descendants([roles.takedown_list]) & graph.ancestors([roles.taken_down]))


def names_doc_ids(seed: Path) -> bool:
    """Say whether the take-downs' seed lists a doc_id. Zero bytes are dropped, in case it is UTF-16."""
    return seed.is_file() and bool(_DOC_ID.search(seed.read_bytes().replace(b"\0", b"")))


def bind_takedowns(workspace: Workspace, job: Job) -> None:
    """Run the models that remember take-downs on the published documents. The job reports failures."""
    graph, store, own = workspace.graph, workspace.store, takedown_relations(workspace)
    remembering = [
        key for key in job.relations if key in own and graph.nodes[key].materialized == "incremental"
    ]
    seed = graph.nodes.get(workspace.settings.roles.takedown_list)
    if not remembering or not seed or store.manifest.checksums.get(seed.unique_id) == seed.checksum:
        return
    relations = graph.with_inputs(remembering)
    sources = [key for key in relations if graph.nodes[key].kind == "source"]
    if names_doc_ids(workspace.settings.root / seed.path) and all(map(store.published, sources)):
        checks = [one for one in job.checks if one.subject in own and set(relations).issuperset(one.parents)]
        first = Job(relations, own.intersection(relations), checks, trusted=set(relations) - own)
        Builder(workspace, first, Report(workspace.console, [])).run()
