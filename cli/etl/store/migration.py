"""Migrate a store from format 1 to 2 by giving every file a checksum. It can be killed and run again."""

import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from etl.credentials import without_credentials
from etl.store.checksums import checksum_of, read_record, sealed, sound_lines, write_record
from etl.store.files import Place, children, replacing, sizes_below
from etl.store.folder import StoreFolder
from etl.store.parts import may_be_sound
from etl.store.records import REJECTED_SUFFIX, Manifest, Part, Version
from etl.store.task_log import TaskLog


def migrate(store: StoreFolder, manifest: Manifest) -> None:
    """Rewrite the store's records. The caller holds the lock, and saves the manifest afterwards."""
    folders = store.relation_folders()
    sums = {folder.name: _checksums(store, folder.name, manifest.damaged) for folder in folders}

    def summed(relation: str, parts: list[Any]) -> list[Part]:
        known = sums.get(relation, {})
        read = (Part(*part) for part in parts)
        return [part._replace(checksum=part.checksum or known.get(part.key, "")) for part in read]

    def note(source: str, saved: dict[str, Any]) -> dict[str, Any]:
        rejected = summed(source + REJECTED_SUFFIX, saved["rejected"])
        return saved | {"documents": summed(source, saved["documents"]), "rejected": rejected}

    for folder, name in ((folder, folder.name) for folder in folders):
        stored = (read_record(path, Version.from_json) for path in children(folder / "versions"))
        versions = [replace(one, parts=summed(name, one.parts)) for one in stored if one]
        for version in versions:
            write_record(store.version_path(name, version.id), _with_files(store, version).to_json())
        _log_tasks(store, name, versions)
        if "." in name and (held := read_record(store.held_path(name))):
            write_record(store.held_path(name), held | {"notes": [note(name, one) for one in held["notes"]]})
        if notes := list(sound_lines(store.notes_path(name), json.loads)):
            with replacing(store.notes_path(name)) as fresh:
                fresh.write_bytes(b"".join(sealed(json.dumps(note(name, one)).encode()) for one in notes))
    for pin in store.pins.all():
        pin.manifest.vars = without_credentials(pin.manifest.vars)
        store.pins.save(pin)
    for path in (store.root / "making.json", *(store.pins.making_path(pin.name) for pin in store.pins.all())):
        if making := read_record(path):
            write_record(path, without_credentials(making))
    manifest.vars = without_credentials(manifest.vars)
    # An expectation may have passed on a sample.
    manifest.passed.clear()


def _checksums(store: StoreFolder, relation: str, damaged: list[str]) -> dict[str, str]:
    """Return the checksum of each part by its key. A visibly damaged part gets none, so it keeps failing."""

    def checksum(path: Place) -> str:
        return checksum_of(path) if may_be_sound(path, is_of_source="." in relation) else ""

    paths = [path for path in children(store.parts_folder(relation)) if path.suffix == ".parquet"]
    with ThreadPoolExecutor() as threads:
        sums = dict(zip((path.stem for path in paths), threads.map(checksum, paths), strict=True))
    damaged += [f"{relation}/parts/{key}.parquet" for key in sums if not sums[key]]
    return sums


def _with_files(store: StoreFolder, version: Version) -> Version:
    if version.materialized != "fitted" or version.files:
        return version
    folder = store.artifact_path(version.relation, version.parts[0].key)
    sizes = {name: size for name, size in sizes_below(folder).items() if name and not name.endswith("/")}
    return replace(version, files={name: [size, checksum_of(folder / name)] for name, size in sizes.items()})


def _log_tasks(store: StoreFolder, relation: str, versions: list[Version]) -> None:
    """Write the task log from the names of parts, which format 1 called `<task>`, `<task>-1` and so on."""
    if "." in relation or not any(version.parts for version in versions):
        return
    with TaskLog(store, relation).opened() as log:
        for version in versions:
            by_task: dict[str, dict[str, Part]] = defaultdict(dict)
            for part in version.parts:
                by_task[part.key.partition("-")[0]][part.key] = part
            for task, parts in by_task.items():
                log.add(task, list(parts.values()))
