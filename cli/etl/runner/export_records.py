"""How each export was last written, so that it can be written again when its model has changed or gone."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from etl.project.nodes import Node
from etl.runner.exports import read_export, write_export
from etl.runner.workspace import Workspace
from etl.store.files import Place, write_json
from etl.store.records import Version
from etl.store.store import Store

# Its `version`, `config`, `card` and `manifest`.
ExportRecord = dict[str, Any]


def note_export(store: Store, version: Version, config: Mapping[str, Any], folder: Place) -> None:
    record = {"version": version.id, "config": config, **(read_export(folder) or {})}
    record = json.loads(json.dumps(record, default=str))
    if record != noted_export(store, version):
        write_json(store.root / version.relation / "export.json", record)


def noted_export(store: Store, version: Version) -> ExportRecord | None:
    with suppress(FileNotFoundError, ValueError):
        record = json.loads((store.root / version.relation / "export.json").read_bytes())
        return record if record["version"] == version.id else None
    return None


def export_again(
    workspace: Workspace, name: str, record: ExportRecord, versions: Mapping[str, Version], folder: Place
) -> bool:
    """Whether it came out as recorded. Where documents were taken down since, the card says so."""
    card, note = (
        record["card"],
        "\n> Documents were taken down after this card was written, and it still counts them.\n",
    )
    if versions[name].rows != record["manifest"]["rows"] and note not in card:
        card += note
    node = Node(
        "model", name, workspace.settings.name, Path("models", f"{name}.sql"), config=record["config"]
    )
    write_export(workspace, node, versions, folder, card)
    workspace.console.log("info", f"Exported {name} to {folder}", "Exported", path=str(folder))
    return read_export(folder) == {key: record[key] for key in ("card", "manifest")}
