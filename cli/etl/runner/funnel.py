"""Documents in and out of each stage."""

from collections.abc import Mapping

from etl.runner.console import format_table
from etl.runner.workspace import Workspace
from etl.store.records import Version


def show_funnel(workspace: Workspace, versions: Mapping[str, Version]) -> None:
    """A stage is a model that has documents, and reads documents."""
    stages, rows = [], []
    for key in workspace.graph.order:
        version = versions.get(key)
        if not version or version.rows is None or not _has_documents(version):
            continue
        if parents := _document_parents(workspace, key, versions):
            read = sum((parent.rows or 0) + parent.facts.get("rejected", 0) for parent in parents)
            stages.append({"model": key, "in": read, "out": version.rows})
            rows.append(_row(key, read, version.rows))
    if rows:
        workspace.console.log("info", "")
        workspace.console.log(
            "info", format_table(["stage", "in", "out", "change", "kept"], rows), "Funnel", stages=stages
        )


def _has_documents(version: Version) -> bool:
    return {"doc_id", "text"} <= set(version.column_names)


def _document_parents(workspace: Workspace, key: str, versions: Mapping[str, Version]) -> list[Version]:
    found = []
    for parent in workspace.graph.nodes[key].parents:
        if _has_documents(versions[parent]):
            is_counted = versions[parent].rows is not None
            found += [versions[parent]] if is_counted else _document_parents(workspace, parent, versions)
    return found


def _row(name: str, read: int, kept: int) -> list[str]:
    return [
        name,
        f"{read:>11,}",
        f"{kept:>11,}",
        f"{kept - read:>+11,}",
        f"{kept / read:>7.1%}" if read else "",
    ]
