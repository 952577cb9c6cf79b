"""Take the marked rows out of the versions that stay. They keep their ids, so nothing is built again."""

from dataclasses import replace

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from etl.formats.layout import PURGED
from etl.sources.held import Held
from etl.sources.notes import Note, read_notes
from etl.store.files import Place, remove, replacing
from etl.store.part_erasure import read_part
from etl.store.parts import store_table
from etl.store.records import KEPT, REJECTED_SUFFIX, Part, Version, rows_in
from etl.upkeep.copies import Copies
from etl.upkeep.rows import parts_without, recounted, with_parts
from etl.workspace.workspace import Workspace


class Erasure:
    def __init__(self, workspace: Workspace, copies: Copies) -> None:
        self._workspace = workspace
        self._store = workspace.store
        self._copies = copies
        # By relation and key: the parts that take a part's place.
        self._successors: dict[str, dict[str, list[Part]]] = {}
        # By source and key: the rejected rows that stand for the documents which a part lost.
        self._tombstones: dict[tuple[str, str], Part] = {}
        self._before: dict[tuple[str, str], Version] = {}
        self._after: dict[tuple[str, str], Version] = {}

    def run(self) -> None:
        """Write the new parts first, and then replace all the records at once."""
        store, copies = self._store, self._copies
        named = [(name, one.id) for label in copies.staying for name, one in copies.builds[label].items()]
        self._before = {(one.relation, one.id): one for one in store.reachable(named)}
        records: dict[Place, object] = {}
        for key, version in self._before.items():
            if version.materialized == KEPT:
                remove(store.version_path(*key))  # the optimizer keeps them again if it wants them
            elif (after := self._without(key)) != version:
                records[store.version_path(*key)] = store.weighed(after).to_json()
        sources = sorted({name.removesuffix(REJECTED_SUFFIX) for name in self._successors if "." in name})
        for source in sources:
            if (held := Held.load(store, source)).notes:
                notes = [self._patched(source, note) for note in held.notes]
                records[store.held_path(source)] = Held(held.files, notes).to_json()
        store.replace_records(records)
        for source in sources:
            self._patch_notes(source)

    def _without(self, key: tuple[str, str]) -> Version:
        if key not in self._after:
            version = self._before[key]
            after = self._of_view(version) if version.sql else self._of_stored(version)
            self._after[key] = self._store.assume(after)
        return self._after[key]

    def _of_view(self, view: Version) -> Version:
        for parent in view.parents.items():
            self._without(parent)
        read = self._store.reachable([(view.relation, view.id)])
        is_changed = any(self._before.get((one.relation, one.id), one) != one for one in read)
        return recounted(self._workspace.engines, view) if is_changed else view

    def _of_stored(self, version: Version) -> Version:
        if version.materialized == "fitted":
            return version
        if version.materialized != "source":
            parts = self._rest(version)
            return version if parts == version.parts else with_parts(version, parts)
        source = version.relation.removesuffix(REJECTED_SUFFIX)
        documents, rejected = (
            self._before.get((name, version.id)) for name in (source, source + REJECTED_SUFFIX)
        )
        left = self._blanked(source, rejected.parts if rejected else [])
        facts = dict(version.facts)
        if documents and documents.is_plain_table:  # its rows do not say where they stood
            facts["records"] = rows_in(self._rest(documents) + left)
        else:
            left += self._tombstones_for(source, documents.parts if documents else [])
        parts = self._rest(version) if version.relation == source else left
        facts["rejected"] = rows_in(left)
        return replace(with_parts(version, parts), facts=facts if rejected else version.facts)

    def _rest(self, version: Version) -> list[Part]:
        if not (marks := self._copies.marks_of(version)):
            return version.parts
        return parts_without(self._store, version, marks, self._successors.setdefault(version.relation, {}))

    def _blanked(self, source: str, parts: list[Part]) -> list[Part]:
        """Blank the marked rejected rows. They stay, so that every record is still accounted for."""
        store, relation = self._store, source + REJECTED_SUFFIX
        marks = self._copies.marks.get(relation, {})
        for part in parts:
            if part.key in marks and part.key not in self._successors.setdefault(relation, {}):
                table = read_part(store, relation, part)
                for name, blank in (("reason", PURGED), ("raw", "")):
                    values = pc.if_else(marks[part.key], blank, table[name])
                    table = table.set_column(table.column_names.index(name), name, values)
                self._successors[relation][part.key] = [
                    store_table(store.parts_folder(relation), table, store.compression)
                ]
        return self._moved(relation, parts)

    def _tombstones_for(self, source: str, parts: list[Part]) -> list[Part]:
        store, marks = self._store, self._copies.marks.get(source, {})
        marked = [part for part in parts if part.key in marks]
        for part in (part for part in marked if (source, part.key) not in self._tombstones):
            gone = read_part(store, source, part, ["file", "record"]).filter(marks[part.key])
            rows = {
                "file": gone["file"],
                "line": gone["record"],
                "reason": [PURGED] * len(gone),
                "raw": [""] * len(gone),
            }
            folder = store.parts_folder(source + REJECTED_SUFFIX)
            self._tombstones[source, part.key] = store_table(folder, pa.table(rows), store.compression)
        return [self._tombstones[source, part.key] for part in marked]

    def _moved(self, relation: str, parts: list[Part]) -> list[Part]:
        successors = self._successors.get(relation, {})
        return [new for part in parts for new in successors.get(part.key, [part])]

    def _patched(self, source: str, note: Note) -> Note:
        tombstones = [
            self._tombstones[key]
            for part in note.documents
            if (key := (source, part.key)) in self._tombstones
        ]
        rejected = self._moved(source + REJECTED_SUFFIX, note.rejected) + tombstones
        return msgspec.structs.replace(note, documents=self._moved(source, note.documents), rejected=rejected)

    def _patch_notes(self, source: str) -> None:
        """Point the source's notes at the new parts, or the next build would read purged files again."""
        if notes := read_notes(path := self._store.notes_path(source)):
            with replacing(path) as fresh:
                fresh.write_bytes(b"".join(self._patched(source, note).to_line() for note in notes))
