"""Find every stored copy of what is taken down. Nothing is changed here."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from etl.runner.ingest_summary import versions_of
from etl.runner.workspace import Workspace
from etl.sources.held import Held
from etl.store.erasing import read_part
from etl.store.records import REJECTED_SUFFIX, Version
from etl.store.store import PUBLISHED, artifact_name
from etl.upkeep.likeness import LEAST_CHARACTERS, Likeness
from etl.upkeep.opening import Build, parents_first
from etl.upkeep.rows import Marks, count_among, id_columns, marked_rows, marks_by_id, stored_ids
from etl.upkeep.takedowns import MODEL, SEED, TakenDown, as_array, find_taken_down

HELD = "held files"
# Their values are a document's labels, and are also those of others.
_LABELS = ("doc_id", "id", "source", "url", "meta", "file", "license")
_ENTRIES_AT_ONCE = 500


@dataclass
class Copies:
    # By label: all that the store has, and the labels of those that stay.
    builds: dict[str, Build]
    staying: list[str]
    taken: TakenDown
    likeness: Likeness = field(default_factory=lambda: Likeness([]))
    # By relation.
    marks: dict[str, Marks] = field(default_factory=dict)
    # By relation: the keys of fitted models' folders that have the text itself.
    artifacts: dict[str, set[str]] = field(default_factory=dict)
    # The source, file, record and doc_id of each.
    documents: set[tuple[str, str, int, str]] = field(default_factory=set)

    @property
    def rows(self) -> Counter[str]:
        counts = {
            name: sum(pc.sum(one).as_py() for one in marks.values()) for name, marks in self.marks.items()
        }
        return +Counter(counts)


class Search:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._store = store = workspace.store
        builds = {label: store.found(ids) for label, ids in store.builds().items()}
        published = builds.pop(PUBLISHED)
        builds |= {HELD: held} if (held := self._held_apart(published)) else {}
        builds[PUBLISHED] = published
        staying = [PUBLISHED, *(pin.label for pin in store.pins.all()), *[HELD] * bool(held)]
        self.found = Copies(builds, staying, find_taken_down(workspace, builds))
        self._entries = self._entry_patterns()
        self._searched: set[tuple[str, str]] = set()

    def run(self) -> Copies:
        found = self.found
        for label, build in found.builds.items():
            doc_ids = as_array(found.taken.doc_ids[label])
            for version in build.values():
                self._mark(version, marks_by_id(self._store, version, doc_ids))
        found.likeness = Likeness(dict.fromkeys(self._texts()))
        for label in found.staying:
            self._search_the_rest(found.builds[label], found.taken.doc_ids[label])
        return found

    def rows_in(self, label: str, version: Version) -> int:
        """Of a version of that build. A view without ids is taken to show all that its tables have."""
        if version.sql and id_columns(version):
            ids = stored_ids(self._store, MODEL, self.found.taken.doc_ids[label])
            return count_among(self._workspace, version, ids)
        read = self._store.reachable([(version.relation, version.id)])
        marks = (self.found.marks.get(one.relation, {}).get(part.key) for one in read for part in one.parts)
        return sum(pc.sum(marked).as_py() for marked in marks if marked is not None)

    def _held_apart(self, published: Build) -> Build:
        """The sources with all they hold, if a rollback or `exclude` left some unpublished."""
        store, sources, is_apart = self._store, {}, False
        for name in (folder.name for folder in store.relation_folders()):
            if not name.endswith(REJECTED_SUFFIX) and "." in name and (notes := Held.load(store, name).notes):
                for version in versions_of(name, notes, ""):
                    sources[version.relation] = store.find(version.relation, version.id) or store.save(
                        version
                    )
                    shown = published[version.relation].parts if version.relation in published else []
                    is_apart |= not set(version.parts) <= set(shown)
        return (
            {name: one for name, one in published.items() if one.materialized == "source"} | sources
            if is_apart
            else {}
        )

    def _mark(self, version: Version, marks: Marks) -> None:
        known = self.found.marks.setdefault(version.relation, {})
        for key, marked in marks.items():
            known[key] = pc.or_(known[key], marked) if key in known else marked
        if version.materialized == "source" and "doc_id" in version.column_names:
            for table in marked_rows(self._store, version, marks, ["file", "record", "doc_id"]):
                self.found.documents.update(
                    (version.relation, row["file"], row["record"], row["doc_id"]) for row in table.to_pylist()
                )

    def _texts(self) -> Iterator[str]:
        """Also what the models made of them, such as a summary, which a cache may hold too."""
        seen: set[tuple[str, str]] = set()
        for version in (version for build in self.found.builds.values() for version in build.values()):
            names = [name for name, kind in version.columns if kind == "VARCHAR" and name not in _LABELS]
            marks = self.found.marks.get(version.relation, {})
            fresh = {
                part.key: marks[part.key]
                for part in version.parts
                if part.key in marks and (version.relation, part.key) not in seen
            }
            seen.update((version.relation, key) for key in fresh)
            for table in marked_rows(self._store, version, fresh, names) if names else []:
                for name in names:
                    yield from (
                        one for one in table[name].to_pylist() if one and (name == "text" or " " in one)
                    )

    def _search_the_rest(self, build: Build, doc_ids: set[str]) -> None:
        """What the build's ids do not settle: rows with no ids, with new ones, or of another build."""
        store, everywhere = self._store, set().union(*self.found.taken.doc_ids.values())
        named = {(version.relation, version.id) for version in build.values()}
        own_ids, behind = self._with_ids_of_sources(build), set[str]()
        for version in parents_first(build):
            if any(
                name in behind or (name in build and (name, one) not in named)
                for name, one in version.parents.items()
            ):
                behind.add(version.relation)
            if version.sql or version.materialized == "seed" or version.relation in self.found.taken.models:
                continue
            if version.materialized == "fitted":
                self._search_artifact(version)
            elif version.relation in behind or version.materialized == "incremental":
                self._mark(
                    version,
                    marks_by_id(
                        store, version, as_array(everywhere if version.relation in behind else doc_ids)
                    ),
                )
                self._search_text(version)
            elif version.relation not in own_ids:
                self._mark(version, marks_by_id(store, version, as_array(doc_ids)))
                self._search_text(version)
            if version.relation not in own_ids and "doc_id" in id_columns(version):
                for table in marked_rows(
                    store, version, self.found.marks.get(version.relation, {}), ["doc_id"]
                ):
                    doc_ids.update(table["doc_id"].to_pylist())
        in_builds = {(one.relation, one.id) for other in self.found.builds.values() for one in other.values()}
        for version in store.reachable(named):
            if (version.relation, version.id) not in in_builds and not version.sql:
                self._search_text(version)

    def _with_ids_of_sources(self, build: Build) -> set[str]:
        """The relations whose `doc_id` is that of a source, judging by a row of each part."""
        probes = {
            version.relation: {
                read_part(self._store, version.relation, part, ["doc_id"])["doc_id"][0].as_py()
                for part in version.parts
                if part.rows
            }
            for version in build.values()
            if "doc_id" in id_columns(version) and not version.sql and version.materialized != "source"
        }
        sources = [
            one for one in build.values() if one.materialized == "source" and "doc_id" in one.column_names
        ]
        ids = stored_ids(self._store, MODEL, set().union(*probes.values()) - {None})
        engine, known = self._workspace.engine, set[str]()
        for source in sources:
            query = engine.prepare(
                "select doc_id from source semi join ids using (doc_id)", {"source": source, "ids": ids}
            )
            known.update(doc_id for (doc_id,) in engine.fetch(query)[1])
        return {one.relation for one in sources} | {name for name, own in probes.items() if own <= known}

    def _search_text(self, version: Version) -> None:
        names = [name for name, kind in version.columns if re.search("VARCHAR|JSON|BLOB", kind)]
        is_rejected = {"reason", "raw"} <= set(names)
        for part in version.parts:
            if not (part.rows and names) or (version.relation, part.key) in self._searched:
                continue
            self._searched.add((version.relation, part.key))
            table = read_part(self._store, version.relation, part, names)
            found = [self._like(column) for column in table.columns]
            if is_rejected:
                found += [
                    pc.match_substring_regex(table["raw"], one, ignore_case=True) for one in self._entries
                ]
            if pc.any(marked := reduce(pc.or_, (one.fill_null(False) for one in found))).as_py():
                self._mark(version, {part.key: marked})

    def _like(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        is_text = column.type in (pa.string(), pa.large_string())
        if not self.found.likeness or (
            is_text and (pc.max(pc.binary_length(column)).as_py() or 0) < LEAST_CHARACTERS
        ):
            return pa.chunked_array([pa.repeat(False, len(column))])
        return pa.chunked_array(
            [[one is not None and self.found.likeness.is_in(_as_text(one)) for one in column.to_pylist()]]
        )

    def _search_artifact(self, version: Version) -> None:
        name = artifact_name(version.relation, version.parts[0].key)
        if self.found.likeness and (name, "") not in self._searched:
            self._searched.add((name, ""))
            files = (path for path in self._store.local_folder(name).rglob("*") if path.is_file())
            if any(self.found.likeness.is_in_file(path) for path in files):
                self.found.artifacts.setdefault(version.relation, set()).add(version.parts[0].key)

    def _entry_patterns(self) -> list[str]:
        """A record that could not be read has no columns, but may still show a listed id or address."""
        seed, engine = self.found.taken.models[SEED], self._workspace.engine
        if not {"kind", "entry"} <= set(seed.column_names):
            return []
        patterns = []
        for kind, entry in engine.fetch(
            engine.whole_of(seed), "select kind, cast(entry as varchar) from ({})"
        )[1]:
            address = _escaped(re.sub(r"^(\w+://)?(www\.|\*?\.)?|/$", "", entry.strip()))
            forms = {
                "id": rf'id"\s*:\s*"?{_escaped(entry)}["\s,}}]',
                "url": rf"[/.]{address}/?[^\w/.-]",
                "domain": rf"[/.]{address}[^\w.-]",
            }
            patterns += [forms[kind]] if kind in forms else []
        return [
            "|".join(patterns[at : at + _ENTRIES_AT_ONCE]) for at in range(0, len(patterns), _ENTRIES_AT_ONCE)
        ]


def _escaped(text: str) -> str:
    """For RE2, which refuses some of Python's escapes."""
    return "".join(one if one.isalnum() else f"\\x{{{ord(one):x}}}" for one in text)


def _as_text(value: Any) -> str:
    return value.decode(errors="ignore") if isinstance(value, bytes) else str(value)
