"""Plan a relation: compute its fingerprint, look for a stored version, and say how to build a new one."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace

from etl._hashes import digest, file_digest
from etl.compiler.compiler import Compiled
from etl.compiler.fingerprints import file_fingerprints, model_fingerprint
from etl.credentials import HIDDEN
from etl.engines.workers import Progress
from etl.errors import EtlError
from etl.formats.seeds import may_hold_dates
from etl.ingest.pinned_sources import pinned_source, reads_pin
from etl.ingest.source_files import SourceFiles
from etl.project.nodes import Node
from etl.runner.empty_inputs import empty_versions
from etl.store.records import Version
from etl.store.store import Store
from etl.workspace.state import Inputs, ProjectState
from etl.workspace.workspace import Workspace


@dataclass
class Plan:
    fingerprint: str
    # The stored version that makes building needless, if there is one.
    existing: Version | None
    build: Callable[[Progress], Version]
    compiled: Compiled | None = None
    # What to do once the version has passed its gate.
    accept: Callable[[], None] = lambda: None


def plan(workspace: Workspace, node: Node, inputs: Inputs, full_refresh: bool = False) -> Plan:
    store = workspace.store
    _refuse_hidden_vars(workspace, node)
    is_emptied = workspace.settings.options.empty and node.kind != "model"
    if is_emptied or reads_pin(node):
        rows, *rejected = (empty_versions if is_emptied else pinned_source)(workspace, node)

        def save(progress: Progress) -> Version:
            for version in rejected:
                store.save(version)
            return store.save(rows)

        return Plan(rows.fingerprint, store.find(node.name, rows.id), save)
    if node.kind == "source":
        files = workspace.located.pop(node.key, None) or SourceFiles(workspace, node, full_refresh)
        return Plan(files.fingerprint, files.existing(), files.read, accept=files.hold)

    published = store.published(node.name)
    queries = [] if node.kind == "seed" else [workspace.binder.compile(node, inputs)]
    if node.kind == "seed":
        path = workspace.settings.root / node.path
        fingerprint = digest(
            file_digest(path),
            [node.config.get(key) for key in ("column_types", "delimiter")],
            # Earlier releases stored dates as text. Other seeds, and all that reads them, stay current.
            *["dates"] * may_hold_dates(path.read_bytes()),
        )
    else:
        if node.materialized == "fixpoint":
            queries.append(workspace.binder.compile(node, inputs, first_round=False))
        fingerprint = model_fingerprint(workspace.project, queries, inputs)

    is_lost = node.name in store.manifest.published and not published
    if node.config.get("frozen") and is_lost:
        fix = "restore them from a backup, or unfreeze it for one build, which may fit it differently"
        cause = "stored files of this frozen model are missing or damaged"
        raise EtlError(cause, file=store.root / node.name, fix=fix)
    if node.config.get("frozen") and published and published.materialized == node.materialized == "fitted":
        if published.fingerprint != fingerprint or full_refresh:
            workspace.console.once(f"{node.name} is frozen, and stays as it was published.")
        return Plan(published.fingerprint, published, lambda _: published, queries[0])

    udfs = workspace.project.udfs.functions
    if node.materialized == "incremental" and not is_lost:
        full_refresh = node.config.get("full_refresh", full_refresh)
    is_forced = full_refresh and node.kind == "model"
    is_volatile = any(not udfs[name].deterministic for query in queries for name in query.udfs)
    nonce = uuid.uuid4().hex if is_forced or is_volatile else None
    base = _rows_so_far(store, node) if node.materialized == "incremental" and not is_forced else None
    version_id = digest(fingerprint, base and base.id, nonce) if base or nonce else fingerprint
    is_current = published and published.fingerprint == fingerprint and not is_forced
    existing = published if is_current else store.find(node.name, version_id)

    def build(progress: Progress) -> Version:
        from etl.runner.materializations import Materializer  # imports the engine
        from etl.runner.optimized_writes import Optimizer, memory_salt

        workspace.engines.verify(node, [*inputs.values(), *filter(None, [base])])
        blank = Version(node.name, version_id, fingerprint, node.materialized, [], 0)
        blank.parents = {name: version.id for name, version in inputs.items()}
        # The salt covers what changes the rows but shows neither in the SQL nor in the input parts.
        files = file_fingerprints(workspace.project, queries) if queries else []
        hidden = [nonce, *files, *node.config.get("commute", [])]
        hidden += [version.salt for version in inputs.values() if version.sql]
        blank.salt = digest(hidden) if any(hidden) else None
        optimizer = Optimizer(workspace, node, memory_salt(files, inputs), progress)
        optimizer.forget([name for query in queries for name in query.udfs], everything=is_forced)
        for parent in inputs.values():
            if is_forced and parent.sql:
                store.discard_kept_rows(parent)
        built = Materializer(workspace, node, inputs, blank, progress, optimizer).build(queries, base)
        # A damaged version that is rebuilt differently gets a new id, which makes its descendants stale.
        if (damaged := store.record(node.name, built.id)) and damaged.checksums != built.checksums:
            built = replace(built, id=digest(built.id, built.checksums))
        return store.save(built)

    return Plan(fingerprint, existing, build, queries[0] if queries else None)


def _rows_so_far(store: Store, node: Node) -> Version | None:
    published = store.published(node.name)
    if published is None and node.name in store.manifest.published:
        fix = f"restore them, or give up its rows with `etl build -s {node.name} --full-refresh`"
        cause = "stored files of this incremental model are missing or damaged"
        raise EtlError(cause, file=store.root / node.name, fix=fix)
    return published if published and published.materialized == "incremental" else None


def _refuse_hidden_vars(state: ProjectState, node: Node) -> None:
    """Refuse a node that reads a remembered var whose credentials were not stored."""
    options = state.settings.options
    for name in sorted(node.vars_read & options.remembered_vars.keys() - options.vars.keys()):
        if HIDDEN in str(options.remembered_vars[name]):
            cause = f"the var `{name}` had credentials in an address, and those are never stored"
            raise EtlError(cause, fix="pass it again with --vars")
