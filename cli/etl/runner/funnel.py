"""Documents in and out of each stage."""

from collections.abc import Iterator, Mapping

from etl.runner.console import format_table
from etl.runner.workspace import Workspace
from etl.store.records import Version


def show_funnel(workspace: Workspace, versions: Mapping[str, Version]) -> None:
    if stages := list(stages_of(workspace, versions)):
        table = format_table(["stage", "in", "out", "change", "kept"], [_row(*stage) for stage in stages])
        listed = [dict(zip(("model", "in", "out"), stage, strict=True)) for stage in stages]
        workspace.console.log("info", "")
        workspace.console.log("info", table, "Funnel", stages=listed)


def stages_of(workspace: Workspace, versions: Mapping[str, Version]) -> Iterator[tuple[str, int, int]]:
    """A stage is a model that has documents, and reads documents."""
    for key in workspace.graph.order:
        version = versions.get(key)
        if not version or version.rows is None or not _has_documents(version):
            continue
        if parents := _document_parents(workspace, key, versions):
            read = sum((parent.rows or 0) + parent.facts.get("rejected", 0) for parent in parents)
            yield key, read, version.rows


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
