"""Write `manifest.json` in dbt's schema. What that schema has no field for goes under a node's `meta.etl`."""

import json
from pathlib import Path
from typing import Any

from etl.compiler.names import qualified
from etl.credentials import without_credentials
from etl.project.nodes import Node
from etl.runner.results import artifact_metadata
from etl.store.files import replacing
from etl.store.ownership import claim
from etl.workspace.dbt_names import dbt_name
from etl.workspace.state import ProjectState

_SECTIONS = (
    *("nodes", "sources", "unit_tests", "parent_map", "child_map"),
    # The schema requires these.
    *("macros", "docs", "exposures", "metrics", "groups", "selectors", "disabled", "group_map"),
    *("saved_queries", "semantic_models"),
)
_SECTION_OF = {"source": "sources", "unit_test": "unit_tests"}


def describe_node(state: ProjectState, node: Node) -> dict[str, Any]:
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
        "depends_on": {"nodes": [state.graph.nodes[parent].unique_id for parent in node.parents]},
    }


def write_manifest(state: ProjectState) -> None:
    graph, settings = state.graph, state.settings
    metadata = artifact_metadata("manifest/v12", state.console.invocation_id)
    manifest: dict[str, Any] = {
        "metadata": metadata | {"project_name": settings.name, "adapter_type": settings.target.type},
        **{key: {} for key in _SECTIONS},
    }
    for key, node in graph.nodes.items():
        manifest[_SECTION_OF.get(node.kind, "nodes")][node.unique_id] = _entry(state, node)
        for section, keys in (("parent_map", node.parents), ("child_map", graph.children[key])):
            manifest[section][node.unique_id] = [graph.nodes[other].unique_id for other in keys]
    with replacing(claim(state.path, "manifest.json")) as temporary:
        # On one line, as dbt's: indenting takes Python's slow encoder.
        temporary.write_text(json.dumps(manifest, default=str) + "\n", encoding="utf-8")


def _entry(state: ProjectState, node: Node) -> dict[str, Any]:
    entry = describe_node(state, node)
    own = {"package": entry.pop("package"), "checksum": node.checksum}
    entry |= {"package_name": node.project, "path": str(Path(*node.folders, node.path.name))}
    if node.kind == "unit_test":
        del entry["tags"]
        return entry | _unit_test(node)

    columns = {name: {"name": name, "description": said} for name, said in node.column_descriptions.items()}
    if version := state.store.published(node.name) if node.is_relation else None:
        own |= {"version": version.id, "rows": version.rows}
        described = {name.lower(): said for name, said in node.column_descriptions.items()}
        columns = {
            name: {"name": name, "data_type": kind, "description": described.get(name.lower(), "")}
            for name, kind in version.columns
        }
    schema, alias = dbt_name(state.settings.target, node)
    is_in_warehouse = node.is_relation and node.materialized != "ephemeral"
    entry |= {
        "database": (state.settings.target.database or Path("warehouse")).stem,
        "schema": schema,
        "relation_name": qualified(f"{schema}.{alias}") if is_in_warehouse else None,
        "columns": columns,
        "meta": entry["config"].get("meta", {}) | {"etl": own},
    }
    if node.kind == "source":
        del entry["checksum"], entry["depends_on"]
        names = {"name": alias, "identifier": alias, "source_name": schema}
        return entry | names | {"source_description": "", "loader": ""}
    entry |= {
        "alias": alias,
        "checksum": {"name": "etl", "checksum": node.checksum},
        "raw_code": without_credentials(node.code),
        "docs": node.config.get("docs", {}),
    }
    if node.kind == "seed":
        entry["depends_on"] = {"macros": []}
    if node.subject:
        entry |= {
            "test_metadata": {"name": node.test_name, "kwargs": without_credentials(node.arguments)},
            "column_name": node.column,
            "attached_node": state.graph.nodes[node.subject].unique_id,
        }
    return entry


def _unit_test(check: Node) -> dict[str, Any]:
    def fixture(written: dict[str, Any]) -> dict[str, Any]:
        return without_credentials({key: value for key, value in written.items() if value is not None})

    return {
        "model": check.subject,
        "given": list(map(fixture, check.arguments.sections("given"))),
        "expect": fixture(check.arguments.section("expect")),
    }
