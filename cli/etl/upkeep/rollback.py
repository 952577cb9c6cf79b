"""Publish or export a pinned build again, without what has been taken down since."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from etl._hashes import digest
from etl.compiler.names import qualified, quoted
from etl.console import Console
from etl.display import counted
from etl.errors import EtlError, ProjectError, suggest
from etl.export.exporter import export_again, export_key, withdraw_export
from etl.export.records import ExportRecord, read_export
from etl.project.profiles import Options
from etl.runner.artifacts import refresh_warehouse
from etl.runner.environment import Making, installed, making_path
from etl.runner.manifest import write_manifest
from etl.store.checksums import read_record, write_record
from etl.store.files import Place, children
from etl.store.ownership import check_export
from etl.store.pins import Pin
from etl.store.records import Version
from etl.store.s3 import S3Path
from etl.store.store import PUBLISHED
from etl.upkeep.copies import Search
from etl.upkeep.maintenance import Build, parents_first, upkeep, whole_build
from etl.upkeep.rows import (
    Marks,
    count_among,
    id_columns,
    parts_without,
    recounted,
    stored_ids,
    with_parts,
)
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace

# The name under which the store keeps the doc_ids that a rollback left out.
_SINCE = "taken_down_since_pin"


def roll_back(options: Options, console: Console, name: str) -> None:
    with upkeep(options, console) as workspace:
        store, manifest = workspace.store, workspace.store.manifest
        pin = store.pins.get(name)
        build, memory = _as_allowed_today(workspace, pin)
        store.verify(build.values())
        folders = workspace.settings.target.export
        for model, record in pin.exports.items():
            export_again(workspace, model, record, build, folders / model)
        for folder in children(folders):
            if folder.name not in pin.exports and export_key(workspace, folder.name) in manifest.derived:
                withdraw_export(workspace, folder.name)

        store.note_replaced()
        published = {relation: version.id for relation, version in (build | memory).items()}
        if published != manifest.published:
            manifest.previous, manifest.published = manifest.published, published
        manifest.vars, manifest.checksums = pin.manifest.vars, pin.manifest.checksums
        _restore_notes(workspace, pin, build)
        store.save_manifest()
        store.note_replaced()
        refresh_warehouse(workspace)
        write_manifest(workspace)
        console.log(
            "info", f"Published the pin {name} again. The next build makes what the project says now."
        )


def export_pin(options: Options, console: Console, name: str, to: str, models: Sequence[str]) -> None:
    folder: Place = S3Path.parse(to) if to.startswith("s3://") else Path(to).expanduser().resolve()
    with upkeep(options, console) as workspace:
        store = workspace.store
        pin = store.pins.get(name)
        for model in models:
            if model not in pin.exports:
                raise ProjectError(f"the pin {name} has no export `{model}`", fix=suggest(model, pin.exports))
        if not (chosen := list(models or pin.exports)):
            fix = f"`etl show --pin {name}` prints its rows"
            raise ProjectError(f"no model of the pin {name} was exported", fix=fix)
        for model in chosen:
            check_export(folder / model)
        build = _as_allowed_today(workspace, pin)[0]
        for model in chosen:
            # First, so that a purge can name a copy that was left half done.
            store.pins.save(pin := replace(pin, exported_to=sorted({*pin.exported_to, str(folder / model)})))
            record = pin.exports[model]
            if export_again(workspace, model, record, build, folder / model):
                console.log("info", f"{model}: every file has the checksum that was pinned")
            elif gone := record["manifest"]["rows"] - (build[model].rows or 0):
                lacks = f"it lacks {counted(gone, 'row')} taken down"
                console.log("warn", f"{model} differs from the pinned export: {lacks}")
            elif _was_written_alike(store.pins.making(name), record, read_export(folder / model) or {}):
                cause = f"the export of {model} is not the pinned one, so its stored files have changed"
                fix = "do not use it, and restore the store from a backup"
                raise EtlError(cause, file=folder / model, fix=fix)
            else:
                fix = f"`etl pins {name}` lists the libraries that wrote it"
                console.log("warn", f"{model} has other checksums than the pinned export; {fix}")


def _was_written_alike(making: Making, pinned: ExportRecord, written: ExportRecord) -> bool:
    """Say whether only damage explains a difference. A store of format 1 may hold damage unseen."""
    before, after = ({one["name"]: one for one in each["manifest"]["files"]} for each in (pinned, written))
    now, then = installed(), making.get("libraries", {})
    are_the_same = all(then.get(name) == now.get(name) for name in ("duckdb", "pyarrow"))
    return before.keys() != after.keys() or (are_the_same and before != after)


def _as_allowed_today(workspace: Workspace, pin: Pin) -> tuple[Build, Build]:
    """Return the pinned build less today's take-downs, and the take-down models that must be kept."""
    store, graph = workspace.store, workspace.graph
    pinned = whole_build(store, pin.manifest.published)
    search = Search(workspace, {pin.label: pinned, PUBLISHED: store.all_published()}, [pin.label])
    taken = search.found.taken
    if not (count := len(taken.doc_ids[pin.label])):
        return pinned, taken.memory
    copies, doc_ids = search.run(), taken.doc_ids[pin.label]
    for earlier in {one.parents[_SINCE] for one in pinned.values() if _SINCE in one.parents}:
        rows = workspace.engine.fetch(workspace.engine.whole_of(store.get(_SINCE, earlier)))[1]
        doc_ids.update(doc_id for (doc_id,) in rows)
    ids = store.save(stored_ids(store, _SINCE, doc_ids))
    later, build = graph.descendants([workspace.settings.roles.taken_down]), dict(pinned)
    for version in parents_first(pinned):
        # As in a build, the stages before the take-downs keep their rows.
        name = version.relation
        is_later = name in later or name in pin.exports or name not in graph.nodes
        if version.materialized != "source":
            marks = copies.marks_of(version) if is_later else None
            build[name] = _without(workspace, version, pinned, build, ids, marks)
    if build != pinned:
        workspace.console.log("warn", f"Leaving out what is taken down: {counted(count, 'document')}")
    for name in pin.exports:
        if not pinned[name].sql and not id_columns(pinned[name]):
            said = f"{name} has no doc_id, so it loses only the rows whose text shows them to be taken down"
            workspace.console.log("warn", said)
    return build, taken.memory


def _without(
    workspace: Workspace, version: Version, pinned: Build, build: Build, ids: Version, marks: Marks | None
) -> Version:
    """Save a version without the marked rows, under a new id so that no build reuses it.

    Without `marks` it keeps its rows, and only points to its new parents.
    """
    store = workspace.store
    moved = {
        name: build[name].id
        for name, old in version.parents.items()
        if name in pinned and pinned[name].id == old
    }
    changed = replace(version, parents=version.parents | moved)

    def renamed(one: Version) -> Version:
        return replace(
            one, id=digest(version.id, one.parents, ids.id), fingerprint=digest(version.fingerprint, ids.id)
        )

    if not version.sql:
        changed = with_parts(changed, parts_without(store, version, marks, {})) if marks else changed
    elif (
        marks is not None
        and version.materialized == "view"
        and count_among(workspace.engines, renamed(changed), ids)
    ):
        joins = "".join(
            f" anti join {qualified(_SINCE)} as listed_{at} on pinned.{quoted(name)} = listed_{at}.doc_id"
            for at, name in enumerate(id_columns(version))
        )
        forms = {
            key: f"select * from ({sql}) as pinned{joins}"
            for key, sql in version.facts.items()
            if key.endswith("_sql")
        }
        sql, parents = f"select * from ({version.sql}) as pinned{joins}", changed.parents | {_SINCE: ids.id}
        changed = replace(changed, sql=sql, facts=version.facts | forms, parents=parents)
    if changed == version:
        return version
    return store.save(recounted(workspace.engines, renamed(changed)) if version.sql else renamed(changed))


def _restore_notes(state: ProjectState, pin: Pin, build: Build) -> None:
    """Restore the records of what made a pinned build, for `why` and for pinning it again."""
    store = state.store
    for relation, version in build.items():
        definition = read_record(store.pins.definition_path(pin.name, relation)) or {}
        if definition.get("fingerprint") == store.get(relation, pin.manifest.published[relation]).fingerprint:
            write_record(store.definition_path(relation), definition | {"fingerprint": version.fingerprint})
    making = store.pins.making(pin.name) | {"build": digest(store.manifest.published)}
    write_record(making_path(store), making)
