"""Carry out `etl purge`: say where taken-down text is stored, and erase it."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from etl.console import Console
from etl.errors import ProjectError
from etl.export.exporter import export, export_again, export_key, names_on_record
from etl.export.records import noted_export, read_export
from etl.project.profiles import Options
from etl.runner.artifacts import refresh_warehouse
from etl.runner.manifest import write_manifest
from etl.runner.takedown_binding import takedown_relations
from etl.store.files import Place, remove, remove_temporaries, temporary_beside, write_json
from etl.store.ownership import remove_export, remove_ours
from etl.upkeep.clean import empty_area, remove_derived, side_areas
from etl.upkeep.erasure import Erasure
from etl.upkeep.findings import Findings
from etl.upkeep.maintenance import upkeep
from etl.workspace.state import ProjectState
from etl.workspace.stored_failures import FAILURES
from etl.workspace.workspace import Workspace


def purge_takedowns(options: Options, console: Console, confirm: Callable[[str], bool]) -> None:
    """Find and erase all taken-down text. `confirm` gets the findings, and says whether to erase."""
    if options.sample:
        raise ProjectError("a purge deletes the sample's area whole", fix="leave --sample out")
    with upkeep(options, console) as workspace:
        if not takedown_relations(workspace):
            seed, model = workspace.settings.roles.takedown_list, workspace.settings.roles.taken_down
            raise ProjectError(
                f"nothing is taken down: that needs entries in the seed `{seed}`, and a model `{model}`",
                file=workspace.settings.root / "seeds" / f"{seed}.csv",
                fix="add a line like `url,https://example.org/page`. If the project lacks the model, "
                "take it from the package `standard`, as "
                "docs/reference/store.md#take-downs-without-the-standard-pipeline says",
            )
        if not workspace.store.manifest.published:
            raise ProjectError(
                "nothing is built", file=workspace.path, fix="check --target and --target-path"
            )
        findings = Findings(workspace)
        if confirm(findings.in_words()):
            receipt = _start_receipt(workspace.path / "receipts", findings.receipt)
            _erase(workspace, findings)
            _finish_receipts(receipt.parent)
            console.log("info", f"Purged. The receipt is {receipt}", "Purged", path=str(receipt))


def _erase(workspace: Workspace, findings: Findings) -> None:
    """Erase every copy. The stored rows go last, since a second attempt needs them to find the others."""
    store, manifest, copies = workspace.store, workspace.store.manifest, findings.copies
    manifest.published |= {name: version.id for name, version in copies.taken.memory.items()}
    manifest.unpublished.clear()
    # A remembered warning may quote rows, so it is dropped.
    manifest.passed = {check: passed for check, passed in manifest.passed.items() if not passed[1]}
    manifest.derived.pop("warehouse.duckdb", None)
    store.save_manifest()

    for cached in findings.cached:
        cached.erase()
    for folder in findings.export_folders:
        remove_export(folder, names_on_record(workspace, folder.name))
    for old in findings.old_prefixes:
        remove_ours(old.parent, "export", old.name)
    remove_derived(workspace.path)
    remove_ours(workspace.path, "target", FAILURES)
    for area in side_areas(workspace.settings.target):
        empty_area(area, workspace.console)
    for relation, keys in findings.artifacts.items():
        for key in keys:
            _remove_at_once(store.artifact_path(relation, key))
    _give_up_unfit(workspace, findings)

    store.forget_earlier_builds()
    Erasure(workspace, copies).run()
    refresh_warehouse(workspace)
    remove_derived(workspace.path)
    _export_what_is_missing(workspace)
    write_manifest(workspace)
    workspace.engines.close()
    for folder in store.relation_folders():
        store.discard_results(folder.name)
    store.collect_garbage(spare=set())
    for folder in (workspace.path, workspace.settings.target.export):
        if isinstance(folder, Path):
            remove_temporaries(folder, "")


def _remove_at_once(place: Place) -> None:
    """Rename a folder before deleting it, so that a kill cannot leave half of it under its name."""
    remove(place.rename(temporary_beside(place)) if isinstance(place, Path) and place.exists() else place)


def _give_up_unfit(state: ProjectState, findings: Findings) -> None:
    """Unpublish the fitted models whose files were deleted. The next build fits them again."""
    store, artifacts = state.store, findings.artifacts

    def drop_from(published: dict[str, str]) -> bool:
        versions = store.reachable((name, published[name]) for name in artifacts if name in published)
        unfit = [one.relation for one in versions if one.parts[0].key in artifacts[one.relation]]
        for name in unfit:
            del published[name]
        return bool(unfit)

    drop_from(store.manifest.published)
    store.save_manifest()
    for pin in store.pins.all():
        if drop_from(pin.manifest.published):
            store.pins.save(pin)


def _export_what_is_missing(workspace: Workspace) -> None:
    """Write the removed exports again, also those that a killed purge removed."""
    store, versions = workspace.store, workspace.store.all_published()
    for name, version in versions.items():
        folder, record = workspace.settings.target.export / name, noted_export(store, version)
        node = workspace.graph.nodes.get(name)
        was_exported = export_key(workspace, name) in store.manifest.derived
        if not (was_exported or (node and node.config.get("export"))) or read_export(folder):
            continue
        if record:
            export_again(workspace, name, record, versions, folder)
        elif node:
            export(workspace, node, versions)
    store.save_manifest()


def _start_receipt(folder: Path, found: dict[str, Any]) -> Path:
    now = datetime.now(UTC)
    path = folder / f"purge-{now:%Y%m%dT%H%M%S.%f}Z.json"
    write_json(path, {"started_at": now.isoformat(timespec="seconds"), "finished_at": None, **found})
    return path


def _finish_receipts(folder: Path) -> None:
    """Mark every open receipt as finished, since this purge also did the rest of any killed one."""
    remove_temporaries(folder, "")
    for path in folder.glob("purge-*.json"):
        if not (receipt := json.loads(path.read_bytes()))["finished_at"]:
            write_json(path, receipt | {"finished_at": datetime.now(UTC).isoformat(timespec="seconds")})
