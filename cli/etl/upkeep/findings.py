"""Collect what a purge would erase, and the copies that it can only name."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from etl.display import counted, format_table, printable
from etl.errors import EtlError
from etl.export.exporter import names_on_record
from etl.export.records import current_folder, noted_export, read_export
from etl.ingest.summary import versions_of
from etl.sources.held import Held
from etl.store.files import Place, children
from etl.store.ownership import ownership
from etl.store.records import REJECTED_SUFFIX
from etl.store.store import PUBLISHED, Store
from etl.upkeep.caches import find_cached
from etl.upkeep.clean import DERIVED, side_areas
from etl.upkeep.copies import Search
from etl.upkeep.maintenance import Build
from etl.workspace.state import ProjectState
from etl.workspace.stored_failures import FAILURES
from etl.workspace.workspace import Workspace

_SHOWN = 20
_HELD = "held files"


class Findings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._search = Search(workspace, *_stored_builds(workspace.store))
        self.copies = self._search.run()
        self.artifacts = self._search.artifacts()
        self.cached = find_cached(workspace.store, self.copies.likeness)
        exports = _own_exports(workspace)
        self.export_folders = [folder for folder in exports if self._may_hold(folder)]
        # Pages and logs quote cut and masked pieces, which no search would be sure to find.
        self._leftovers = [path for name in (*DERIVED, FAILURES) if (path := workspace.path / name).exists()]
        self.old_prefixes = [
            old
            for folder in exports
            if not isinstance(folder, Path)
            for old in children(folder)
            if old != current_folder(folder) and old.is_dir() and ownership(folder, "export")(old.name)
        ]

    @cached_property
    def receipt(self) -> dict[str, Any]:
        """Return the purge's receipt, which has entries, ids, hashes, places and counts, but no text."""
        copies, workspace = self.copies, self._workspace
        seed = copies.taken.models[workspace.settings.roles.takedown_list]
        names, entries = workspace.engine.fetch(workspace.engine.whole_of(seed))
        listed = [dict(zip(names, entry, strict=True)) for entry in entries]
        areas = [area for area in side_areas(workspace.settings.target) if children(area)]
        return {
            "entries": [{key: entry.get(key) for key in ("kind", "entry")} for entry in listed],
            "documents": [
                dict(zip(("source", "file", "record", "doc_id", "sha256"), one, strict=True))
                for one in sorted(copies.documents)
            ],
            "rows": dict(sorted(copies.rows.items())),
            "caches": {str(one.path): len(one.rows) for one in self.cached},
            "exports": list(self._exports()),
            "fitted_models": list(self._fitted_models()),
            "deleted_builds": [label for label in copies.builds if label not in copies.staying],
            "deleted": sorted(map(str, [*self.export_folders, *self._leftovers, *self.old_prefixes, *areas])),
        }

    def in_words(self) -> str:
        found = self.receipt
        files = Counter((one["source"], one["file"]) for one in found["documents"])
        exports = [
            [one["build"], one["model"], one["rows"], ", ".join(one["copies"])] for one in found["exports"]
        ]
        fitted = [
            [one["build"], one["model"], "deleted" if one["is_deleted"] else "stays"]
            for one in found["fitted_models"]
        ]
        builds = [f"the build `{label}`" for label in found["deleted_builds"]]
        whole = [*builds, "unfinished and earlier versions", *found["deleted"]]
        sections = [
            f"{counted(len(found['documents']), 'stored document')} taken down, copies included.",
            _table(
                "They came from these files, which stay as they are",
                ["source", "file", "documents"],
                [[*key, count] for key, count in files.items()],
            ),
            _table(
                "Rows to erase, in all builds and pins", ["relation", "rows"], list(found["rows"].items())
            ),
            _table("Cached results to erase", ["cache", "entries"], list(found["caches"].items())),
            _table(
                "Exports that held them. Copies outside this target are yours to replace",
                ["build", "model", "rows", "written to"],
                exports,
            ),
            _table(
                "Models that were fitted on a relation that held them",
                ["build", "model", "its files"],
                fitted,
            ),
            "To delete whole. Published exports are then written again:\n"
            + "\n".join(f"  {printable(one)}" for one in whole),
        ]
        return "\n\n".join(filter(None, sections))

    def _may_hold(self, folder: Place) -> bool:
        """Say whether an export may hold taken-down rows. One that is not known to be current may."""
        version = self.copies.builds[PUBLISHED].get(folder.name)
        record = version and noted_export(self._workspace.store, version)
        if version and record and record["manifest"] == (read_export(folder) or {}).get("manifest"):
            return bool(self._search.rows_in(PUBLISHED, version))
        return True

    def _exports(self) -> Iterator[dict[str, Any]]:
        workspace = self._workspace
        pins = {pin.label: pin for pin in workspace.store.pins.all()}
        exported = [key for key in workspace.graph.order if workspace.graph.nodes[key].config.get("export")]
        for label, build in self.copies.builds.items():
            for name in pins[label].exports if label in pins else exported:
                if name in build and (rows := self._search.rows_in(label, build[name])):
                    places = pins[label].exported_to if label in pins else []
                    copies = [place for place in places if place.rpartition("/")[2] == name]
                    yield {"build": label, "model": name, "rows": rows, "copies": copies}

    def _fitted_models(self) -> Iterator[dict[str, Any]]:
        store = self._workspace.store
        for label, build in self.copies.builds.items():
            for version in (one for one in build.values() if one.materialized == "fitted"):
                is_deleted = version.parts[0].key in self.artifacts.get(version.relation, ())
                # A frozen model's own parents may be gone.
                parents = (
                    store.find(name, read) or build.get(name) for name, read in version.parents.items()
                )
                if is_deleted or any(parent and self._search.rows_in(label, parent) for parent in parents):
                    yield {"build": label, "model": version.relation, "is_deleted": is_deleted}


def _own_exports(state: ProjectState) -> list[Place]:
    """List this project's exports. A folder that a profile names may hold other projects' too."""
    target = state.settings.target
    known = {folder.name for folder in state.store.relation_folders()}
    folders = (
        one for one in children(target.export) if one.name in known or target.export == target.path / "export"
    )
    return [folder for folder in folders if read_export(folder) or names_on_record(state, folder.name)]


def _stored_builds(store: Store) -> tuple[dict[str, Build], list[str]]:
    """Return all builds by label, the published one last, and the labels of those that a purge keeps."""
    builds = {label: store.found(ids) for label, ids in store.builds().items()}
    _refuse_damaged(store)
    published = builds.pop(PUBLISHED)
    held = {_HELD: sources} if (sources := _held_apart(store, published)) else {}
    staying = [PUBLISHED, *(pin.label for pin in store.pins.all()), *held]
    return builds | held | {PUBLISHED: published}, staying


def _refuse_damaged(store: Store) -> None:
    """Refuse to purge a damaged version, whose sound parts would stay without being searched."""
    pinned = {pin.label: pin.manifest.published for pin in store.pins.all()}
    for label, ids in {PUBLISHED: store.manifest.published, **pinned}.items():
        for name, version_id in ids.items():
            record = store.record(name, version_id)
            if not record or not (
                record.sql or record.materialized == "fitted" or store.find(name, version_id)
            ):
                fix = "run `etl build` first" if label == PUBLISHED else "restore them, or give that pin up"
                cause = f"stored files of {name} in the build `{label}` are missing or damaged"
                raise EtlError(cause, file=store.root / name, fix=fix)


def _held_apart(store: Store, published: Build) -> Build:
    """Return the sources with all the files they hold, if a rollback or `exclude` left some unpublished."""
    sources, is_apart = {name: one for name, one in published.items() if one.materialized == "source"}, False
    for name in (folder.name for folder in store.relation_folders()):
        if not name.endswith(REJECTED_SUFFIX) and "." in name and (notes := Held.load(store, name).notes):
            for version in versions_of(store, name, notes, ""):
                sources[version.relation] = store.find(version.relation, version.id) or store.save(version)
                shown = published[version.relation].parts if version.relation in published else []
                is_apart |= not set(version.parts) <= set(shown)
    return sources if is_apart else {}


def _table(title: str, names: list[str], rows: list[Any]) -> str:
    more = f"\n...and {len(rows) - _SHOWN:,} more, which the receipt lists" if len(rows) > _SHOWN else ""
    return f"{title}:\n{format_table(names, rows[:_SHOWN], width=100)}{more}" if rows else ""
