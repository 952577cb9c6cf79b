"""Locate a source's files, tell whether the store already holds them, and read them if not."""

from dataclasses import fields
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from etl._hashes import digest
from etl.display import counted, first_few
from etl.engines.workers import NoProgress, Progress
from etl.errors import EtlError, ProjectError, suggest
from etl.formats.layout import CHAT_NAMES, Layout
from etl.formats.readers.file_types import LIST, PLAIN_TABLE, is_excluded, may_be_unread_data
from etl.ingest.extractors import Extractor
from etl.ingest.own_files import OwnFiles
from etl.ingest.summary import versions_of
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.sources.dataset_cards import ALL, Choice
from etl.sources.files import InputFile, is_url
from etl.sources.held import Held, without_files
from etl.sources.locate import Locator
from etl.sources.notes import Note
from etl.store.compression import compression_in
from etl.store.records import IS_PLAIN_TABLE, REJECTED_SUFFIX, Column, Part, Version
from etl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from etl.ingest.documents import Ingest
    from etl.ingest.plain_tables import TableIngest

# Raise this when the same file would be read differently.
_READER_REVISION = 5
# The corpus is compared with these groups' tables, so every split of theirs counts.
_READ_WHOLE = ("held_out.", "reference.")
_NOTED = 1000
_HAS_PAGES = "has_pages"
_OF_DOCUMENTS = (
    *("text_field", "chat_fields", "id_field", "url_field", "license_field"),
    *("extract_html", "extractor", "keep_html", "kind", "append_only"),
)
# So much of a plain table is read to learn its columns ahead of a build.
_QUICK_BYTES, _QUICK_FILES = 2 << 20, 200


def is_plain_table(node: Node) -> bool:
    return node.kind == "source" and node.config.get("format") in (PLAIN_TABLE, LIST)


def _check_keys(node: Node) -> None:
    names = node.config.get("chat_fields", {})
    if not is_plain_table(node) and node.config.get("column_types"):
        cause, fix = "`column_types` is only for a plain table", "add `format: table`, or remove it"
    elif is_plain_table(node) and (key := next(filter(node.config.get, _OF_DOCUMENTS), None)):
        cause = f"`{key}` is for documents, and {node.name} has `format: {node.config['format']}`"
        fix = "remove one of them"
    elif unknown := [str(name) for name in names if name not in CHAT_NAMES]:
        cause = f"`chat_fields` has `{unknown[0]}`, which is no part of a chat"
        fix = suggest(
            unknown[0], CHAT_NAMES, f"write PART: FIELD, where PART is one of {', '.join(CHAT_NAMES)}"
        )
    elif odd := [name for name, written in names.items() if not isinstance(written, str | None)]:
        cause = f"`{odd[0]}` in `chat_fields` is not a name"
        fix = "name one field, in quotes if it is a number"
    elif names and node.config.get("text_field"):
        cause, fix = "`text_field` reads plain texts, and `chat_fields` reads chats", "remove one of them"
    else:
        return
    raise ProjectError(cause, file=node.path, line=node.line, fix=fix)


class SourceFiles:
    def __init__(self, workspace: Workspace, node: Node, is_forced: bool) -> None:
        config, settings = node.config, workspace.settings
        _check_keys(node)
        self._workspace = workspace
        self._node = node
        self.is_plain_table = is_plain_table(node)
        self._is_forced = is_forced
        self._is_on_spark = workspace.engine_name(node) == "spark"
        self.sets_damage_aside = config.get("on_damaged_file") == "set_aside"
        self._compression = compression_in(config.get("compression")) or settings.target.compression
        given = {field.name: config[field.name] for field in fields(Layout) if field.name in config}
        given["exclude"] = as_list(config.get("exclude"))
        self.layout = Layout(node.name, **given)
        self.extractor = Extractor(workspace, node)
        choice: Choice | None = Choice(as_list(config.get("subset")), as_list(config.get("split")))
        if choice and node.name.startswith(_READ_WHOLE):
            choice = Choice(choice.subsets or [ALL], choice.splits or [ALL]) if any(choice) else None
        # A sample or a trial is of the files that are there.
        is_apart = settings.options.sample or settings.options.is_trial
        self._is_append_only = config.get("append_only", False) and not is_apart
        self._held = Held.load(workspace.store, node.name) if self._is_append_only else Held()
        is_output, is_immutable = OwnFiles(settings).is_output, config.get("immutable")
        self._locator = Locator(self.layout, settings.root, is_output, is_immutable, self._held.files, choice)
        self.files = self._locator.locate(as_list(config.get("path")), config.get("base_url"))
        for entry in self._locator.empty_entries:
            workspace.console.once(
                f"{node.name}: there are no files at {entry}, so it has only those that it holds"
            )
        self._settings = digest(_READER_REVISION, self.layout.identity)
        if self.is_plain_table:
            self._settings = digest(self._settings, config.get("column_types"))
        # A sample of documents must find its rows of a table.
        self._sample = None if self.is_plain_table else settings.options.sample
        states: object = [file.identity for file in self.files]
        if self._is_append_only:
            recognized = self._held.recognize(self.files, node.name, workspace.store.is_writing)
            self.files = sorted(recognized, key=lambda file: file.name)
            self._saved_files = dict(self._held.files)
            self._held.files |= {file.name: held for file, held in recognized.items()}
            states = {name: held.mark for name, held in self._held.files.items()}
        unread = list(filter(may_be_unread_data, self._locator.left_out))
        self._without_pages = digest(self._settings, self.sets_damage_aside, self._sample, states, unread)
        # Only reading shows whether there are pages. If the files have changed since, all is stale anyway.
        published = workspace.store.published(node.name)
        self.fingerprint = self._fingerprint(bool(published and published.facts.get(_HAS_PAGES)))
        self._notes: list[Note] | None = None

    @cached_property
    def unread(self) -> list[InputFile]:
        """The files to read: all of them, unless the source is append-only and holds some."""
        held = {name for note in self._standing_notes for name in note.files}
        return [file for file in self.files if file.name not in held]

    def existing(self) -> Version | None:
        if self._is_forced or not (self._is_append_only or all(file.state.stamp for file in self.files)):
            return None
        store, name = self._workspace.store, self.layout.source
        version = store.published(name)
        is_current = version and version.fingerprint == self.fingerprint
        if self._is_append_only and self._held.files.keys() - self._held.noted_files:
            return None  # a rollback has published what was since forgotten
        return version if is_current and store.published(name + REJECTED_SUFFIX) else None

    def pending(self) -> tuple[list[InputFile], list[Part]]:
        """Return the files that are yet to be read, and the stored parts of all the others."""
        files, parts = self._ingest(NoProgress()).pending(self._is_forced)
        return files, [*parts, *(part for note in self._standing_notes for part in note.documents)]

    def read(self, progress: Progress) -> Version:
        store, name = self._workspace.store, self.layout.source
        if self.is_plain_table:
            note, table = self._table_ingest(progress).read(self._locator.left_out)
            rows, rejected = versions_of(
                store, name, notes := [note], self._fingerprint(False), dict(table.columns)
            )
            rows.facts |= {IS_PLAIN_TABLE: True, "remarks": table.remarks}
        else:
            notes = self._read_documents(progress)
            has_pages = any(note.pages for note in notes)
            rows, rejected = versions_of(store, name, notes, self._fingerprint(has_pages))
            rows.facts |= {_HAS_PAGES: True} if has_pages else {}
        left_out = [*self._locator.left_out, *(one for note in notes for one in note.left_out)]
        rows.facts["unread_files"] = list(filter(may_be_unread_data, left_out))[:_NOTED]
        if lost := self._locator.of_no_split:
            rows.facts["of_no_split"] = lost[:_NOTED]
        if others := self._locator.other_splits:
            said = f"left out {counted(len(others), 'file')} of other splits and subsets: {first_few(others)}"
            self._workspace.console.log(
                "warn", f"{name}: {said}. The source's `split` and `subset` choose them"
            )
        if self._sample:
            rows.facts["files"] = len(self.files)  # also those that it did not need
            rows.facts.pop("missing_fields", None)  # a later record may have them
        store.save(rejected)
        return store.save(rows)

    def hold(self) -> None:
        """Save what an append-only source holds. Call it after the gate, so a failing file can be mended."""
        # A new stamp is saved too, so that a file which was only touched is hashed once.
        if self._is_append_only and (self._notes is not None or self._held.files != self._saved_files):
            notes = self._held.notes if self._notes is None else self._notes
            Held(self._held.files, notes).save(self._workspace.store, self.layout.source)

    def table_columns(self) -> list[Column] | None:
        """Return a plain table's columns, or None if they are not stored and would take long to find."""
        if version := self.existing():
            return version.columns
        if len(self.files) > _QUICK_FILES or any(is_url(file.location) for file in self.files):
            return None
        whole = sum(file.size for file in self.files if not file.name.endswith(".parquet"))
        return self._table_ingest(NoProgress()).peek() if whole <= _QUICK_BYTES else None

    def _fingerprint(self, has_pages: bool) -> str:
        return digest(self._without_pages, self.extractor.fingerprint) if has_pages else self._without_pages

    def _is_dated(self, held: Note) -> bool:
        return held.key != self._settings or held.pages not in ("", self.extractor.fingerprint)

    def _read_documents(self, progress: Progress) -> list[Note]:
        standing = self._widened(self._standing_notes)
        self._say_what_is_held()
        notes = self._ingest(progress).read(self._locator.left_out, self._is_forced)
        self._notes = [*standing, *(replace(note, key=self._settings) for note in notes)]
        excluded = {file for file in self._held.files if is_excluded(file, self.layout.exclude)}
        return notes + without_files(self._workspace.store, self.layout.source, standing, excluded)

    def _widened(self, held: list[Note]) -> list[Note]:
        if not any(map(self._is_dated, held)):
            return held
        from etl.sources.chat_migration import widened  # imports Arrow

        store, name = self._workspace.store, self.layout.source
        return [widened(store, name, note) if self._is_dated(note) else note for note in held]

    def _table_ingest(self, progress: Progress) -> "TableIngest":
        from etl.ingest.plain_tables import TableIngest  # imports Arrow

        return TableIngest(self._workspace, self._node, self.layout, self.files, self._compression, progress)

    def _ingest(self, progress: Progress) -> "Ingest":
        from etl.ingest.documents import Ingest  # imports Arrow

        return Ingest(
            self._workspace,
            self.layout,
            self.unread,
            self._settings,
            self.sets_damage_aside,
            progress,
            self._is_on_spark,
            self._compression,
            self.extractor,
        )

    @cached_property
    def _standing_notes(self) -> list[Note]:
        """The notes of the held files that are not read again, because there is no need or they are gone."""
        store, name = self._workspace.store, self.layout.source
        there, again = {file.name for file in self.files}, set[str]()
        for note in self._held.notes:
            is_whole = all(map(store.holds, (name, name + REJECTED_SUFFIX), (note.documents, note.rejected)))
            if not is_whole and not there.issuperset(note.files):
                raise EtlError(
                    f"the stored documents of {note.files[0]} are missing or damaged, and so is that file",
                    file=store.parts_folder(name),
                    fix=f"restore either, or give them up with `etl forget {name} NAME`",
                )
            if there.issuperset(note.files) and (self._is_forced or self._is_dated(note) or not is_whole):
                again.update(note.files)
        return [note for note in self._held.notes if note.files[0] not in again]

    def _say_what_is_held(self) -> None:
        name, log, notes = self.layout.source, self._workspace.console.log, self._standing_notes
        if held := {file for note in notes for file in note.files}:
            gone = len(held - {file.name for file in self.files})
            said = f"holds {counted(len(held), 'file')} ({gone:,} only in the store)"
            log("info", f"{name}: {said}; {len(self.unread):,} to read")
        if dated := {file for note in notes if self._is_dated(note) for file in note.files}:
            said = "cannot be read again, and stay as earlier settings or an earlier release read them"
            log("warn", f"{name}: {counted(len(dated), 'file')} {said}")
        if not self._is_append_only and self._workspace.store.held_parts(name):
            log("warn", f"{name} is no longer `append_only`, so the documents of removed files are left out")
