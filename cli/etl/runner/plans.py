"""For each kind of relation: what it depends on, and how to make a version of it."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass

from etl._hashing import digest, file_digest
from etl.compiler.compiler import Compiled
from etl.compiler.fingerprints import model_fingerprint
from etl.engines.workers import Progress
from etl.project.nodes import Node
from etl.runner.sources import SourceFiles
from etl.runner.workspace import Inputs, Workspace
from etl.store.records import Version


@dataclass
class Plan:
    fingerprint: str
    # The stored version that already is the answer, if there is one.
    existing: Version | None
    build: Callable[[Progress], Version]
    compiled: Compiled | None = None


def plan(workspace: Workspace, node: Node, inputs: Inputs, full_refresh: bool = False) -> Plan:
    store = workspace.store
    if node.kind == "source":
        files = SourceFiles(workspace, node)
        return Plan(files.fingerprint, files.existing(), files.read)

    published = store.published(node.name)
    queries = [] if node.kind == "seed" else [workspace.compile(node, inputs)]
    if node.kind == "seed":
        fingerprint = digest(
            file_digest(workspace.settings.root / node.path),
            [node.config.get(key) for key in ("column_types", "delimiter")],
        )
    else:
        if node.materialized == "fixpoint":
            queries.append(workspace.compile(node, inputs, first_round=False))
        fingerprint = model_fingerprint(workspace.project, queries, inputs)

    udfs = workspace.project.udfs.functions
    volatile = any(not udfs[name].deterministic for query in queries for name in query.udfs)
    afresh = full_refresh and (volatile or node.materialized == "incremental")
    grows = node.materialized == "incremental" and published and published.materialized == "incremental"
    base = published if grows and not afresh else None
    version_id = digest(fingerprint, base.id) if base else fingerprint
    if afresh or volatile:
        version_id = digest(uuid.uuid4())
    existing = (
        published if published and published.fingerprint == fingerprint else store.find(node.name, version_id)
    )

    def build(progress: Progress) -> Version:
        from etl.runner.materializations import Materializer  # imports the engine

        blank = Version(node.name, version_id, fingerprint, node.materialized, [], 0)
        blank.parents = {name: version.id for name, version in inputs.items()}
        salt = version_id if volatile else None
        return store.save(Materializer(workspace, node, inputs, blank, progress, salt).build(queries, base))

    return Plan(fingerprint, None if afresh else existing, build, queries[0] if queries else None)
