"""The files under the target path that are derived from the project and the store."""

from functools import partial
from pathlib import Path
from typing import Any

from etl import __version__
from etl._hashing import digest
from etl.compiler.names import DROPPED
from etl.credentials import without_credentials
from etl.errors import EtlError
from etl.project.nodes import Node
from etl.runner.stages import add_dropped
from etl.runner.workspace import Workspace
from etl.sources.files import state_of
from etl.store.files import write_json
from etl.store.ownership import claim

# The warehouse holds a copy of these.
_NATIVE = ("table", "incremental", "seed")


def write_compiled(workspace: Workspace, node: Node, text: str, suffix: str = ".sql") -> None:
    within = (
        node.place / f"{digest(node.name) if '/' in node.name else node.name[:200]}.sql"
        if node.subject
        else node.place
    )
    path = claim(workspace.path, str(Path("compiled", node.project, within.with_suffix(suffix))))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(without_credentials(text.strip()) + "\n", encoding="utf-8")


def describe_node(workspace: Workspace, node: Node) -> dict[str, Any]:
    return {
        "unique_id": node.unique_id,
        "name": node.name,
        "resource_type": node.kind,
        "fqn": node.fqn,
        "original_file_path": str(node.path),
        "package": node.package and node.package.name,
        "description": node.description,
        "config": without_credentials(
            ({"materialized": node.materialized} if node.kind == "model" else {}) | node.config
        ),
        "tags": node.config.get("tags", []),
        "checksum": node.checksum,
        "depends_on": {"nodes": [workspace.graph.nodes[parent].unique_id for parent in node.parents]},
    }


def write_manifest(workspace: Workspace) -> None:
    graph = workspace.graph
    manifest: dict[str, Any] = {
        "metadata": {"etl_version": __version__, "project_name": workspace.settings.name},
        **{key: {} for key in ("nodes", "sources", "parent_map", "child_map")},
    }
    for key, node in graph.nodes.items():
        entry = describe_node(workspace, node)
        if version := workspace.store.published(key) if node.is_relation else None:
            entry |= {"version": version.id, "rows": version.rows, "columns": dict(version.columns)}
        manifest["sources" if node.kind == "source" else "nodes"][node.unique_id] = entry
        manifest["parent_map"][node.unique_id] = entry["depends_on"]["nodes"]
        manifest["child_map"][node.unique_id] = [
            graph.nodes[child].unique_id for child in graph.children[key]
        ]
    write_json(claim(workspace.path, "manifest.json"), manifest)


def refresh_warehouse(workspace: Workspace) -> None:
    store, path = workspace.store, workspace.path / "warehouse.duckdb"
    versions = [one for _, one in sorted(store.all_published().items()) if one.materialized != "ephemeral"]
    # What Spark builds may not fit on this machine.
    on_spark = {node.key for node in workspace.on_spark(workspace.graph.nodes.values())}
    native = {one.relation for one in versions if one.materialized in _NATIVE} - on_spark
    pinned = [(version.relation, version.id) for version in versions]

    def state() -> str:
        return digest(str(store.root), pinned, sorted(native), str(path), DROPPED, state_of(str(path)))

    if store.manifest.derived.get(path.name) != state():
        from etl.engines.warehouse import write_warehouse

        store.verify(one for one in versions if one.relation in native)
        limit = workspace.settings.target.memory_limit
        try:
            claim(workspace.path, path.name)
            write_warehouse(path, versions, native, store, limit, partial(add_dropped, workspace))
        except EtlError:
            store.verify(versions)  # a view's first part is opened too
            raise
        store.manifest.derived[path.name] = state()
        store.save_manifest()
