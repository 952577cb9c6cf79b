"""Pin and unpin builds, list the pins, and write out the code that made one."""

import json
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from etl.console import Console
from etl.display import counted
from etl.errors import ProjectError
from etl.export.exporter import export_key
from etl.export.records import export_record_path, noted_export
from etl.project.profiles import Options
from etl.project.settings import load_settings
from etl.runner.environment import Making, edited_since_built, note_making, noted_making
from etl.store.checksums import write_record
from etl.store.files import replacing
from etl.store.pins import Pin
from etl.store.records import Manifest
from etl.upkeep.maintenance import upkeep, whole_build
from etl.workspace.stages import find_stages
from etl.workspace.state import ProjectState

_BUILD_FIRST = "run `etl build` first, with the same --target, --target-path and --sample"


def pin_build(options: Options, console: Console, name: str) -> None:
    with upkeep(options, console) as workspace:
        store = workspace.store
        store.pins.check_free(name)
        making = _making(workspace)
        build = whole_build(store, store.manifest.published)
        _check_in_step(workspace, making)
        store.verify(build.values())
        exports = {model: record for model, one in build.items() if (record := noted_export(store, one))}
        for node in workspace.graph.nodes.values():
            if node.config.get("export") and node.name in build.keys() - exports.keys():
                if export_key(workspace, node.name) in store.manifest.derived:
                    cause = f"the record of the export of {node.name} is missing or damaged"
                    raise ProjectError(cause, file=export_record_path(store, node.name), fix=_BUILD_FIRST)
                console.log("warn", f"{node.name} is not exported yet, so the pin cannot export it again")
        store.pins.remove(name)  # the remains of an attempt that was killed
        write_record(store.pins.making_path(name), making)
        for relation in build:
            with suppress(FileNotFoundError), replacing(store.pins.definition_path(name, relation)) as copy:
                copy.write_bytes(store.definition_path(relation).read_bytes())
        kept = {key: getattr(store.manifest, key) for key in ("published", "vars", "checksums")}
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        store.confirm_lock()
        store.pins.save(Pin(name, now, Manifest(**deepcopy(kept)), exports))
        relations, exported = counted(len(build), "relation"), counted(len(exports), "export")
        console.log("info", f"Pinned {name}: {relations}, and {exported}.")


def _making(state: ProjectState) -> Making:
    store = state.store
    if not store.manifest.published:
        raise ProjectError("nothing is built", file=state.path, fix=_BUILD_FIRST)
    if not noted_making(store):
        note_making(state)
    if making := noted_making(store):
        return making
    edited = edited_since_built(state)[0]
    cause = f"{edited.name} has changed since it was built, so the pin could not record what made it"
    raise ProjectError(cause, file=edited.path, fix=f"{_BUILD_FIRST}, or set the change aside")


def _check_in_step(state: ProjectState, making: Making) -> None:
    store = state.store
    stages = find_stages(state)
    for name in making["relations"]:
        version = stages.versions[name]
        # A fitted model may be frozen, and a source's parent is in another pin.
        if version.materialized not in ("fitted", "source") and stages.is_behind(name):
            cause = f"{name} was built from earlier versions of its parents, so this is not one build"
            raise ProjectError(cause, file=store.root, fix=_BUILD_FIRST)


def unpin_build(options: Options, console: Console, name: str) -> None:
    with upkeep(options, console) as workspace:
        workspace.store.pins.remove(workspace.store.pins.get(name).name)
        console.log("info", f"Unpinned {name}. The next build deletes what only it held.")


def describe_pins(options: Options, name: str | None) -> list[dict[str, Any]]:
    store = load_settings(options).target.open_store()
    described = []
    for one in [store.pins.get(name)] if name else store.pins.all():
        making = store.pins.making(one.name)
        versions = {model: store.find(model, pinned) for model, pinned in one.manifest.published.items()}
        described.append(
            {
                "name": one.name,
                "pinned_at": one.pinned_at,
                "is_published": one.manifest.published == store.manifest.published,
                "rows": {model: version and version.rows for model, version in versions.items()},
                "exports": list(one.exports),
                "exported_to": one.exported_to,
                "vars": making["vars"],
                "libraries": making["libraries"],
                "code": {path: file["sha256"] for path, file in making["code"].items()},
            }
        )
    return described


def write_code(options: Options, console: Console, name: str, folder: Path) -> None:
    pins = load_settings(options).target.open_store().pins
    making = pins.making(name)
    if folder.exists() and any(folder.iterdir()):
        raise ProjectError("this folder is not empty", file=folder, fix="name a new one")
    for path, file in making["code"].items():
        if "text" not in file or not (folder / path).resolve().is_relative_to(folder.resolve()):
            console.log("warn", f"{path} was too large to record. Its SHA-256 was {file['sha256']}")
            continue
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(file["text"].encode(errors="surrogateescape"))
    (folder / "vars.json").write_text(
        json.dumps(making["vars"], indent=1, ensure_ascii=False) + "\n", "utf-8"
    )
    libraries = [f"{name}=={version}\n" for name, version in making["libraries"].items() if name != "python"]
    (folder / "requirements.txt").write_text("".join(libraries), "utf-8")
    console.log("info", f"Wrote the code of {name} to {folder}, with vars.json and requirements.txt.")
