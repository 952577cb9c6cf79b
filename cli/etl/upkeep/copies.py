"""Find every stored copy of what is taken down. Nothing is changed here."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from etl.errors import EtlError
from etl.store.folder import artifact_name
from etl.store.part_erasure import read_part
from etl.store.records import Version
from etl.store.store import PUBLISHED
from etl.upkeep.likeness import LEAST_CHARACTERS, Likeness
from etl.upkeep.maintenance import Build, parents_first
from etl.upkeep.rows import Marks, count_among, id_columns, marked_rows, marks_by_id, stored_ids
from etl.upkeep.takedowns import TakenDown, as_array, find_taken_down
from etl.workspace.workspace import Workspace

# These columns label a document, and other documents may have the same values.
_LABELS = ("doc_id", "id", "source", "url", "meta", "file", "license")
_ENTRIES_AT_ONCE = 500


@dataclass
class Copies:
    # Every stored build by its label, and the labels of the builds that stay.
    builds: dict[str, Build]
    staying: list[str]
    taken: TakenDown
    likeness: Likeness = field(default_factory=lambda: Likeness([]))
    # By relation.
    marks: dict[str, Marks] = field(default_factory=dict)
    # The source, file, record, doc_id and SHA-256 of the text of each taken-down document.
    documents: set[tuple[str, str, int, str, str]] = field(default_factory=set)

    def marks_of(self, version: Version) -> Marks:
        marks = self.marks.get(version.relation, {})
        return {part.key: marks[part.key] for part in version.parts if part.key in marks}

    @property
    def rows(self) -> Counter[str]:
        counts = {
            name: sum(pc.sum(one).as_py() for one in marks.values()) for name, marks in self.marks.items()
        }
        return +Counter(counts)


class Search:
    def __init__(self, workspace: Workspace, builds: dict[str, Build], staying: list[str]) -> None:
        """Prepare to look for taken-down ids in all the builds, and for their texts in those that stay."""
        self._workspace = workspace
        self._roles = workspace.settings.roles
        self._store = workspace.store
        self.found = Copies(builds, staying, find_taken_down(workspace, builds))
        self._searched: set[tuple[str, str]] = set()

    def run(self) -> Copies:
        found = self.found
        self._store.verify(one for label in found.staying for one in found.builds[label].values())
        for label, build in found.builds.items():
            doc_ids = as_array(found.taken.doc_ids[label])
            for version in build.values():
                self._mark(version, marks_by_id(self._store, version, doc_ids))
        found.likeness = Likeness(dict.fromkeys(self._texts()))
        for label in found.staying:
            self._search_the_rest(found.builds[label], found.taken.doc_ids[label])
            self._refuse_untraced_tokens(label)
        return found

    def artifacts(self) -> dict[str, set[str]]:
        """Find the fitted models' artifacts that contain the text itself, as keys by relation."""
        likeness, found = self.found.likeness, defaultdict(set)
        versions = (one for label in self.found.staying for one in self.found.builds[label].values())
        fitted = {(one.relation, one.parts[0].key) for one in versions if one.materialized == "fitted"}
        for relation, key in fitted if likeness else ():
            paths = self._store.local_folder(artifact_name(relation, key)).rglob("*")
            if any(likeness.is_in_file(path) for path in paths if path.is_file()):
                found[relation].add(key)
        return dict(found)

    def rows_in(self, label: str, version: Version) -> int:
        """Count a version's taken-down rows. A view without ids is taken to show all of its tables' rows."""
        if version.sql and id_columns(version):
            ids = stored_ids(self._store, self._roles.taken_down, self.found.taken.doc_ids[label])
            return count_among(self._workspace.engines, version, ids)
        read = self._store.reachable([(version.relation, version.id)])
        marks = (self.found.marks.get(one.relation, {}).get(part.key) for one in read for part in one.parts)
        return sum(pc.sum(marked).as_py() for marked in marks if marked is not None)

    def _mark(self, version: Version, marks: Marks) -> None:
        known = self.found.marks.setdefault(version.relation, {})
        for key, marked in marks.items():
            known[key] = pc.or_(known[key], marked) if key in known else marked
        if version.is_source_of_documents:
            for table in marked_rows(self._store, version, marks, ["file", "record", "doc_id", "text"]):
                for row in table.to_pylist():
                    digest = hashlib.sha256(row["text"].encode()).hexdigest()
                    self.found.documents.add(
                        (version.relation, row["file"], row["record"], row["doc_id"], digest)
                    )

    def _texts(self) -> Iterator[str]:
        """Yield the taken-down texts and what models derived from them, since a cache may hold either."""
        seen: set[tuple[str, str]] = set()
        for version in (version for build in self.found.builds.values() for version in build.values()):
            names = [name for name, kind in version.columns if kind == "VARCHAR" and name not in _LABELS]
            marks = self.found.marks_of(version)
            fresh = {key: one for key, one in marks.items() if (version.relation, key) not in seen}
            seen.update((version.relation, key) for key in fresh)
            for name in names:
                tables = marked_rows(self._store, version, fresh, [name])
                values = {one for table in tables for one in table[name].to_pylist() if one}
                yield from values if name == "text" else self._unshared(version, name, values)

    def _unshared(self, version: Version, column: str, values: set[str]) -> set[str]:
        """Drop the values that a remaining row has too, such as a topic: they are not the document's own."""
        values, marks = {one for one in values if " " in one}, self.found.marks_of(version)
        for part in version.parts:
            if part.rows and values:
                others = read_part(self._store, version.relation, part, [column])[column]
                others = others.filter(pc.invert(marks[part.key])) if part.key in marks else others
                values -= set(others.filter(pc.is_in(others, as_array(values))).unique().to_pylist())
        return values

    def _search_the_rest(self, build: Build, doc_ids: set[str]) -> None:
        """Search the rows that the build's ids miss: those with no id, a new id or another build's."""
        store, everywhere = self._store, set().union(*self.found.taken.doc_ids.values())
        named = {(version.relation, version.id) for version in build.values()}
        own_ids, behind, answered = self._with_ids_of_sources(build), set[str](), len(doc_ids)
        for version in parents_first(build):
            # These pass on no documents, however old their own parents are.
            if version.materialized in ("seed", "fitted") or version.relation in self.found.taken.models:
                continue
            is_behind = version.materialized != "source" and any(
                name in behind or (name in build and (name, one) not in named)
                for name, one in version.parents.items()
            )
            behind |= {version.relation} if is_behind else set()
            if version.sql:
                continue
            has_own_ids = version.relation in own_ids
            # Today's take-down models cannot have read a relation that the project has lost.
            is_unasked = not has_own_ids or version.relation not in self._workspace.graph.nodes
            is_doubtful = is_unasked or is_behind or version.materialized == "incremental"
            if is_doubtful or len(doc_ids) > answered:
                ids = as_array(doc_ids | everywhere if is_behind else doc_ids)
                self._mark(version, marks_by_id(store, version, ids))
            if is_doubtful:
                self._search_text(version, spares_quotes=has_own_ids)
            if is_unasked and "doc_id" in id_columns(version):
                for table in marked_rows(store, version, self.found.marks_of(version), ["doc_id"]):
                    doc_ids.update(table["doc_id"].to_pylist())
        in_builds = {(one.relation, one.id) for other in self.found.builds.values() for one in other.values()}
        for version in store.reachable(named):
            if (version.relation, version.id) not in in_builds and not version.sql:
                self._search_text(version)

    def _refuse_untraced_tokens(self, label: str) -> None:
        """Refuse token ids without a doc_id, since no search for a text would find them."""
        build = self.found.builds[label]
        for name, version in build.items():
            is_untraced = dict(version.columns).get("tokens", "").endswith(("INT[]", "INTEGER[]")) and not (
                version.sql or id_columns(version) or self.found.marks_of(version)
            )
            parents = (build[parent] for parent in version.parents if parent in build)
            unfitted = (one for one in parents if one.materialized != "fitted")
            read = (one for one in unfitted if one.relation != self._roles.taken_down)
            if is_untraced and any(self.rows_in(label, one) for one in read):
                cause = f"{name} in the build `{label}` may hold the tokens of a text that is taken down"
                fix = f"select doc_id in {name} too, and run `etl build`"
                raise EtlError(
                    f"{cause}, and has no doc_id to find them by",
                    fix=fix if label == PUBLISHED else "give that pin up with `etl unpin`",
                )

    def _with_ids_of_sources(self, build: Build) -> set[str]:
        """Name the relations that keep their sources' `doc_id`, judging by a row of each part."""
        probes = {
            version.relation: {
                read_part(self._store, version.relation, part, ["doc_id"])["doc_id"][0].as_py()
                for part in version.parts
                if part.rows
            }
            for version in build.values()
            if "doc_id" in id_columns(version) and not version.sql and not version.is_source_of_documents
        }
        sources = [one for one in build.values() if one.is_source_of_documents]
        ids = stored_ids(self._store, self._roles.taken_down, set().union(*probes.values()) - {None})
        engine, known = self._workspace.engine, set[str]()
        for source in sources:
            query = engine.prepare(
                "select doc_id from source semi join ids using (doc_id)", {"source": source, "ids": ids}
            )
            known.update(doc_id for (doc_id,) in engine.fetch(query)[1])
        return {one.relation for one in sources} | {name for name, own in probes.items() if own <= known}

    def _search_text(self, version: Version, spares_quotes: bool = False) -> None:
        names = [name for name, kind in version.columns if re.search("VARCHAR|JSON|BLOB", kind)]
        is_rejected = {"reason", "raw"} <= set(names)
        for part in version.parts:
            if not (part.rows and names) or (version.relation, part.key) in self._searched:
                continue
            self._searched.add((version.relation, part.key))
            table = read_part(self._store, version.relation, part, names)
            found = [self._like(column, spares_quotes) for column in table.columns]
            if is_rejected:
                found += [
                    pc.match_substring_regex(table["raw"], one, ignore_case=True)
                    for one in self._entry_patterns
                ]
            if pc.any(marked := reduce(pc.or_, (one.fill_null(False) for one in found))).as_py():
                self._mark(version, {part.key: marked})

    def _like(self, column: pa.ChunkedArray, spares_quotes: bool) -> pa.ChunkedArray:
        is_text = column.type in (pa.string(), pa.large_string())
        if not self.found.likeness or (
            is_text and (pc.max(pc.binary_length(column)).as_py() or 0) < LEAST_CHARACTERS
        ):
            return pa.chunked_array([pa.repeat(False, len(column))])
        is_in, values = self.found.likeness.is_in, column.to_pylist()
        return pa.chunked_array([[one is not None and is_in(_as_text(one), spares_quotes) for one in values]])

    @cached_property
    def _entry_patterns(self) -> list[str]:
        """Make regexes for the listed ids and URLs, to search rejected records, which have no columns."""
        seed, engine = self.found.taken.models[self._roles.takedown_list], self._workspace.engine
        if not {"kind", "entry"} <= set(seed.column_names):
            return []
        patterns = []
        sql = "select kind, cast(entry as varchar) from ({})"
        for kind, entry in engine.fetch(engine.whole_of(seed), sql)[1]:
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
    """Escape a text for RE2, which refuses some of Python's escapes."""
    return "".join(one if one.isalnum() else f"\\x{{{ord(one):x}}}" for one in text)


def _as_text(value: Any) -> str:
    return value.decode(errors="ignore") if isinstance(value, bytes) else str(value)
