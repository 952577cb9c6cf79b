"""Read a source's files into the store, skipping those that it already holds."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from etl._hashing import digest
from etl.engines.workers import Progress, map_in_order
from etl.errors import EtlError, counted
from etl.formats.documents import Block, parse_block
from etl.formats.layout import DOCUMENT_COLUMNS, REJECTED_COLUMNS, Layout
from etl.formats.locate import InputFile, size_and_stamp
from etl.formats.parts import write_part
from etl.formats.readers import read_blocks
from etl.project.nodes import REJECTED_SUFFIX
from etl.runner.workspace import Workspace
from etl.store.files import replacing
from etl.store.records import Column, Part, Version

_LISTED_FIELDS = 50


@dataclass
class _Note:
    """What reading a file, or a block of one, gave."""

    key: str = ""
    documents: list[Part] = field(default_factory=list)
    rejected: list[Part] = field(default_factory=list)
    repaired: int = 0
    fields: list[str] = field(default_factory=list)
    first_rejected: list[Any] | None = None

    def add(self, other: "_Note") -> None:
        self.documents += other.documents
        self.rejected += other.rejected
        self.repaired += other.repaired
        self.fields = sorted({*self.fields, *other.fields})[:_LISTED_FIELDS]
        self.first_rejected = self.first_rejected or other.first_rejected


class Ingest:
    def __init__(self, workspace: Workspace, layout: Layout, settings: str, progress: Progress) -> None:
        self._workspace = workspace
        self._store = workspace.store
        self._layout = layout
        self._settings = settings
        self._progress = progress
        self._name = layout.source
        self._rejected_name = layout.source + REJECTED_SUFFIX

    def run(self, files: Sequence[InputFile], fingerprint: str) -> Version:
        sample = self._workspace.settings.options.sample
        notes = self._read_sample(files, sample) if sample else self._read_all(files)
        ordered = [notes[file.name] for file in files if file.name in notes]
        documents = [part for note in ordered for part in note.documents]
        rejected = [part for note in ordered for part in note.rejected]
        troubled = [
            {
                "name": name,
                "documents": _rows(note.documents),
                "rejected": _rows(note.rejected),
                "fields": note.fields,
                "first_rejected": note.first_rejected,
            }
            for name, note in notes.items()
            if note.rejected or not note.documents
        ]
        repaired = sum(note.repaired for note in ordered)
        facts = {
            "files": len(files),
            "rejected": _rows(rejected),
            "repaired": repaired,
            "troubled_files": troubled,
        }
        if rejected or repaired:
            message = (
                f"{self._name}: {counted(_rows(rejected), 'record')} rejected, and {repaired:,} repaired"
            )
            self._workspace.console.log("warn", message)

        # Named by content, so that a file which is only touched or moved rebuilds nothing.
        version_id = digest([part.key for part in documents], [part.key for part in rejected])

        def version(name: str, columns: dict[str, str], parts: list[Part]) -> Version:
            typed = [Column(*column) for column in columns.items()]
            return Version(name, version_id, fingerprint, "source", typed, _rows(parts), parts, facts=facts)

        self._store.save(version(self._rejected_name, REJECTED_COLUMNS, rejected))
        return self._store.save(version(self._name, DOCUMENT_COLUMNS, documents))

    def _read_all(self, files: Sequence[InputFile]) -> dict[str, _Note]:
        keys = {file.name: digest(self._settings, file.name, file.stamp) for file in files}
        earlier = self._earlier_notes()
        notes = {name: earlier[key] for name, key in keys.items() if key in earlier}
        unread = [file for file in files if file.name not in notes]
        self._progress.expect(sum(file.size for file in unread))

        def blocks() -> Iterator[tuple[InputFile, Block | None]]:
            for file in unread:
                yield from ((file, block) for block in read_blocks(file, self._layout.format))
                if size_and_stamp(file.path)[1] != file.stamp:
                    raise EtlError(
                        "the file changed while it was read",
                        file=file.path,
                        fix="build again once it is whole",
                    )
                yield file, None

        def store(item: tuple[InputFile, Block | None]) -> tuple[str, _Note | None]:
            return item[0].name, self._store_block(item[1]) if item[1] else None

        path = self._store.notes_path(self._name)
        with replacing(path) as fresh:
            fresh.write_text("".join(json.dumps(asdict(note)) + "\n" for note in earlier.values()))
        # A line for each finished file, so that a build which is killed resumes after it.
        with path.open("a", buffering=1) as log:
            for name, found in map_in_order(store, blocks(), self._workspace.settings.target.workers):
                note = notes.setdefault(name, _Note(keys[name]))
                if found:
                    note.add(found)
                else:
                    log.write(json.dumps(asdict(note)) + "\n")
        return notes

    def _read_sample(self, files: Sequence[InputFile], wanted: int) -> dict[str, _Note]:
        """The first documents of each file. Small files go first, so that large ones make up for them."""
        notes = {}
        for done, file in enumerate(sorted(files, key=lambda file: file.size)):
            if not (quota := math.ceil(wanted / (len(files) - done))):
                break
            note = notes[file.name] = _Note()
            for block in read_blocks(file, self._layout.format):
                note.add(self._store_block(block, quota - _rows(note.documents)))
                if _rows(note.documents) == quota:
                    break
            wanted -= _rows(note.documents)
        return notes

    def _store_block(self, block: Block, limit: int | None = None) -> _Note:
        key = digest(self._settings, block.file, block.first_record, block.digest, limit)
        parsed = parse_block(block, self._layout, limit)
        note = _Note(repaired=parsed.repaired, fields=sorted(parsed.fields))
        outputs = (
            (self._name, parsed.documents, note.documents),
            (self._rejected_name, parsed.rejected, note.rejected),
        )
        for name, table, parts in outputs:
            if table.num_rows:
                with replacing(self._store.part_path(name, key)) as path:
                    write_part(table, path)
                parts.append(self._store.part(name, key, table.num_rows))
        if note.rejected:
            note.first_rejected = [parsed.rejected[column][0].as_py() for column in ("line", "reason")]
        self._progress.advance(parsed.documents.num_rows, block.input_bytes)
        return note

    def _earlier_notes(self) -> dict[str, _Note]:
        notes = {}
        path = self._store.notes_path(self._name)
        for line in path.read_text().splitlines() if path.exists() else []:
            with suppress(ValueError):  # the last line may be cut short
                note = _Note(**json.loads(line))
                note.documents = [Part(*part) for part in note.documents]
                note.rejected = [Part(*part) for part in note.rejected]
                if self._store.holds(self._name, note.documents) and self._store.holds(
                    self._rejected_name, note.rejected
                ):
                    notes[note.key] = note
        return notes


def _rows(parts: Sequence[Part]) -> int:
    return sum(part.rows for part in parts)
