"""Save, find, verify and clean up the versions of every relation."""

import json
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from etl.errors import EtlError, ProjectError
from etl.store.checksums import mend_copies, read_record, read_vital, write_record
from etl.store.compression import USUAL, USUAL_RATIO
from etl.store.files import SCRATCH, Place, children, make_once, remove, remove_temporaries, write_json
from etl.store.folder import StoreFolder, artifact_name
from etl.store.integrity import DamageError, Spread, StoredFile, part_files
from etl.store.ownership import check_new_store, ownership
from etl.store.pins import Pin
from etl.store.records import REJECTED_SUFFIX, Manifest, Part, Version
from etl.store.s3 import S3Path
from etl.store.spill import Spill

FORMAT_VERSION = 2
PUBLISHED = "published"
_REPLACED, _HISTORY, _PENDING = "replaced.json", "history.json", "pending.json"


class Store(StoreFolder):
    def __init__(self, root: Place, scratch: Path) -> None:
        """`scratch` is for this process's temporary files."""
        super().__init__(root, lambda: self.manifest.damaged)
        self.scratch = scratch
        # A profile sets these three.
        self.spill = Spill(scratch)
        self.compression = USUAL
        self.keep_builds = 2
        # For temporary files that other machines must see.
        self.staging = root / SCRATCH
        self.confirm_lock: Callable[[], None] = lambda: None
        self._viewed: Pin | None = None
        self._versions: dict[tuple[str, str], Version] = {}
        self._saved_here: set[tuple[str, str]] = set()
        self._format: int | None = None
        self.is_writing = False
        self._downloading = threading.Lock()

    @cached_property
    def manifest(self) -> Manifest:
        manifest = self._read_manifest()
        self._saved = repr(manifest)
        return manifest

    def start_writing(self, announce: Callable[[str], None]) -> None:
        """Finish what a kill cut short, and migrate an older store. The caller holds the lock."""
        self.is_writing = True
        manifest = self.manifest
        self.finish_replacing()
        if self._format == 1:
            from etl.store.migration import migrate  # imports Arrow

            announce(f"Adding checksums to the store, which reads all of it once: {self.root}")
            migrate(self, manifest)
            self._versions.clear()
            self.save_manifest()
        held = (self.held_path(folder.name) for folder in self.relation_folders() if "." in folder.name)
        for path in (self.root / "manifest.json", *held, *self.pins.paths()):
            mend_copies(path)

    def look_at(self, pin: Pin) -> None:
        """Treat a pinned build as the published one. Nothing may be written after this."""
        self.manifest, self._viewed = pin.manifest, pin

    def local_folder(self, name: str) -> Path:
        """Return a folder of the store as a local path, downloading it first if it is on S3."""
        folder = self.root / name
        if isinstance(folder, Path):
            return folder
        with self._downloading:
            make_once(self.scratch / name, folder.download_folder)
        return self.scratch / name

    def verify(self, versions: Iterable[Version], spread: Spread | None = None) -> None:
        """Check the files of versions before a build reads them. Read-only commands read few, and skip it."""
        read = self.reachable((one.relation, one.id) for one in versions) if self.is_writing else []
        self._verify([file for version in read for file in self._files_of(version)], spread)

    def verify_parts(self, relation: str, parts: Iterable[Part]) -> None:
        self._verify(part_files(relation, parts), None)

    def held_parts(self, relation: str) -> list[Part]:
        """Return the parts that an append-only source holds, which may be its documents' only copy."""
        source = relation.removesuffix(REJECTED_SUFFIX)
        if "." not in source or not (held := read_vital(self.held_path(source))):
            return []
        kind = "documents" if source == relation else "rejected"
        return [Part(*part) for note in held["notes"] for part in note[kind]]

    def definition_path(self, relation: str) -> Place:
        """Return the record of what a relation's published version was made from."""
        if self._viewed:
            return self.pins.definition_path(self._viewed.name, relation)
        return self.root / relation / "recipe.json"

    def save(self, version: Version) -> Version:
        version = self.weighed(version)
        write_record(self.version_path(version.relation, version.id), version.to_json())
        self._saved_here.add((version.relation, version.id))
        return self.assume(version)

    def weighed(self, version: Version) -> Version:
        """Record a version's size under the default compression. Its parts may be of an earlier setting."""
        if not version.stored_bytes or version.materialized == "fitted":
            return version
        earlier = self.published(version.relation)
        if self.compression == USUAL and not (earlier and USUAL_RATIO in earlier.facts):
            return version
        from etl.store.parts import usual_bytes  # imports Arrow

        ratio = usual_bytes(self.paths(version.relation, version.parts)) / version.stored_bytes
        facts = {name: fact for name, fact in version.facts.items() if name != USUAL_RATIO}
        return replace(version, facts=facts if ratio == 1 else facts | {USUAL_RATIO: ratio})

    def discard_kept_rows(self, view: Version) -> None:
        """Delete the rows that an earlier build kept for the ephemeral models in a view's query."""
        key = view.relation, view.kept_id
        if key not in self._saved_here and (kept := self.record(*key)):
            self._versions.pop(key, None)
            remove(self.version_path(*key))
            remove(self.tasks_path(kept.relation))
            self.discard_results(kept.relation)
        for parent in self.parents_of(view).values():
            if parent.sql:
                self.discard_kept_rows(parent)

    def assume(self, version: Version) -> Version:
        """Make a version findable in this process, without saving it."""
        self._versions[version.relation, version.id] = version
        return version

    def find(self, relation: str, version_id: str | None) -> Version | None:
        """Return a version if all of its files are stored, or else None."""
        if version_id is None:
            return None
        if (relation, version_id) not in self._versions:
            version = self.record(relation, version_id)
            if version is None or not self._is_whole(version):
                return None
            self._versions[relation, version_id] = version
        return self._versions[relation, version_id]

    def get(self, relation: str, version_id: str) -> Version:
        if version := self.find(relation, version_id):
            return version
        raise EtlError(
            f"stored files of {relation} are missing or damaged",
            file=self.root / relation,
            fix="run `etl build`, which makes the published ones again; restore those of a pin from a backup",
        )

    def parents_of(self, view: Version) -> dict[str, Version]:
        return {name: self.get(name, version_id) for name, version_id in view.parents.items()}

    def published(self, relation: str) -> Version | None:
        return self.find(relation, self.manifest.published.get(relation))

    def all_published(self) -> dict[str, Version]:
        return self.found(self.manifest.published)

    def found(self, ids: Mapping[str, str]) -> dict[str, Version]:
        """Look up a version id for each relation, and return the versions whose files are all stored."""
        return {name: version for name, one in ids.items() if (version := self.find(name, one))}

    def replaced(self) -> dict[str, str]:
        """Return each relation's version before the published one. `previous` covers only one change."""
        published = self.manifest.published
        known = [*self._noted(_REPLACED, {}).items(), *self.manifest.previous.items()]
        return {name: earlier for name, earlier in known if published.get(name, earlier) != earlier}

    def builds(self) -> dict[str, dict[str, str]]:
        """Return each kept build by its label, as a mapping from relation to version id."""
        earlier = enumerate(self._earlier_builds(), 1)
        return {
            PUBLISHED: dict(self.manifest.published),
            **{"previous" if age == 1 else f"{age} builds ago": build for age, build in earlier},
            **{pin.label: pin.manifest.published for pin in self.pins.all()},
        }

    def note_replaced(self) -> None:
        """Save the replaced versions and the history, before the next change overwrites `previous`."""
        if self.keep_builds == 1:
            self.forget_earlier_builds()
            return
        history = self._earlier_builds() if self.keep_builds > 2 else []
        for name, now in ((_REPLACED, self.replaced()), (_HISTORY, history)):
            if now != self._noted(name, type(now)()):
                self.confirm_lock()
                write_json(self.root / name, now)

    def forget_earlier_builds(self) -> None:
        self.manifest.previous = {}
        self.save_manifest()
        remove(self.root / _REPLACED)
        remove(self.root / _HISTORY)

    def replace_records(self, records: Mapping[Place, object]) -> None:
        """Write all of these JSON files or none. The next holder of the lock finishes after a kill."""
        self.confirm_lock()
        named = {str(path).removeprefix(f"{self.root}/"): value for path, value in records.items()}
        write_record(self.root / _PENDING, named)
        self.finish_replacing()

    def finish_replacing(self) -> None:
        if (records := read_vital(self.root / _PENDING)) is not None:
            for name, value in records.items():
                write_record(self.root / name, value)
            remove(self.root / _PENDING)
            self._versions.clear()

    def save_manifest(self) -> None:
        if (current := repr(self.manifest)) != self._saved or self._format != FORMAT_VERSION:
            self.confirm_lock()
            write_record(self.root / "manifest.json", {"format": FORMAT_VERSION, **vars(self.manifest)})
            self._saved, self._format = current, FORMAT_VERSION

    def collect_garbage(self, spare: set[str]) -> None:
        """Delete what the manifest cannot reach, except in the relations to `spare`."""
        builds = [*self.builds().values(), self.manifest.unpublished, self.replaced()]
        reachable = self.reachable(pair for build in builds for pair in build.items())
        # If a pin's record is lost, its parts wait for that to be restored.
        pinned = {pair for pin in self.pins.all() for pair in pin.manifest.published.items()}
        spare = spare | {name for name, _ in pinned - {(one.relation, one.id) for one in reachable}}
        is_ours = ownership(self.root, "store")
        self.confirm_lock()
        self.sweep()
        parts = {part.key for version in reachable for part in version.parts}
        for folder in self.relation_folders():
            if folder.name not in spare:
                versions = [version for version in reachable if version.relation == folder.name]
                kept = {version.id for version in versions}
                kept.update(part.key for version in versions for part in version.parts)
                kept.update(part.key for part in self.held_parts(folder.name))
                # Versions go first, so that no record outlives its parts.
                for kind in ("versions", "parts", "artifacts"):
                    for path in children(folder / kind):
                        if path.stem not in kept and is_ours(f"{folder.name}/{kind}/{path.name}"):
                            remove(path)
                self.discard_results(folder.name, parts if versions else ())
        self._integrity.forget_listings()
        if self.manifest.damaged:
            named = {file.name for version in reachable for file in self._files_of(version)}
            damaged = self.manifest.damaged
            damaged[:] = [name for name in damaged if name in named or "." in name.partition("/")[0]]
            self.save_manifest()

    def discard_results(self, relation: str, except_of_parts: Collection[str] = ()) -> None:
        files = children(self.results_folder(relation))
        if unused := [path for path in files if path.name.partition(".")[0] not in except_of_parts]:
            is_ours = ownership(self.root, "store")
            for path in unused:
                if is_ours(f"{relation}/results/{path.name}"):
                    remove(path)

    def sweep(self) -> None:
        """Delete unfinished files. The caller holds the lock."""
        self.spill.sweep()
        if isinstance(self.root, S3Path):
            remove(self.staging)
        else:
            remove_temporaries(self.root, "", "*/", "*/*/")

    def reachable(self, named: Iterable[tuple[str, str]]) -> list[Version]:
        """Return the versions named by these pairs of relation and id, and all that they read."""
        pending = list(named)
        found: dict[tuple[str, str], Version | None] = {}
        while pending:
            key = pending.pop()
            if key not in found:
                version = found[key] = self._versions.get(key) or self.record(*key)
                # Stored rows stand alone. Only a query needs its parents.
                if version and version.sql:
                    pending.extend(version.parents.items())
                if version and version.materialized == "ephemeral":
                    pending.append((version.relation, version.kept_id))
        return [version for version in found.values() if version]

    def _earlier_builds(self) -> list[dict[str, str]]:
        """Return the earlier builds that are kept, the latest first."""
        builds: list[dict[str, str]] = []
        for build in (self.manifest.previous, *self._noted(_HISTORY, [])):
            if build and build != self.manifest.published and build not in builds:
                builds.append(build)
        return builds[: self.keep_builds - 1]

    def _noted(self, name: str, blank: Any) -> Any:
        """Read a JSON file that is safe to lose, or return `blank` if it is missing or damaged."""
        with suppress(FileNotFoundError, ValueError, TypeError):
            return type(blank)(json.loads((self.root / name).read_bytes()))
        return blank

    def _files_of(self, version: Version) -> list[StoredFile]:
        folder = artifact_name(version.relation, version.parts[0].key) if version.files else ""
        fitted = (StoredFile(f"{folder}/{name}", *known) for name, known in version.files.items())
        return [*part_files(version.relation, version.parts), *fitted]

    def _verify(self, files: list[StoredFile], spread: Spread | None) -> None:
        if failed := self._integrity.failing(files, spread):
            self._versions.clear()
            if self.is_writing:
                self.save_manifest()
            raise DamageError(self.root, failed)

    def _is_whole(self, version: Version) -> bool:
        if version.sql:
            return all(self.find(*parent) for parent in version.parents.items())
        is_fitted = version.materialized == "fitted"
        if is_fitted and not self.artifact_path(version.relation, version.parts[0].key).is_dir():
            return False
        return self._integrity.are_there(
            self._files_of(version), self.version_path(version.relation, version.id)
        )

    def record(self, relation: str, version_id: str) -> Version | None:
        """Return the version as it was saved, whatever has become of its files."""
        return read_record(self.version_path(relation, version_id), Version.from_json)

    def _read_manifest(self) -> Manifest:
        path = self.root / "manifest.json"
        with suppress(OSError, ValueError, AttributeError, TypeError):
            if (found := json.loads(path.read_bytes()).get("format")) > FORMAT_VERSION:
                raise ProjectError(
                    f"this store has format {found}, and this release reads format {FORMAT_VERSION}",
                    file=path,
                    fix="upgrade corpus-etl, or build somewhere else with --target-path",
                )
        if saved := read_record(path, lambda saved: (saved.pop("format"), Manifest(**saved))):
            self._format, manifest = saved
            return manifest
        check_new_store(self.root)
        if any(child.name in ("manifest.json", "manifest.copy.json") for child in children(self.root)):
            fix = "restore it; or delete it and its copy, and `etl build` finds the stored data again"
            raise ProjectError("the store's manifest is damaged", file=path, fix=fix)
        return Manifest()
