"""Read a source's files into the store, skipping those that it already holds."""

import uuid
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from etl._hashes import digest
from etl.engines.workers import Progress
from etl.formats.layout import Layout
from etl.ingest.extractors import Extractor
from etl.ingest.purged_records import purged_records
from etl.ingest.summary import announce
from etl.sources.files import InputFile, is_url
from etl.sources.notes import Note, read_notes, summed
from etl.sources.processes import read_in_processes
from etl.sources.reader import Job, Step, read_unit
from etl.sources.samples import read_sample
from etl.sources.spans import AnySpan, Relayed, is_large, relayed, spans_of
from etl.sources.units import Unit, plan_units
from etl.store.compression import Compression
from etl.store.files import journal
from etl.store.records import REJECTED_SUFFIX, Part
from etl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from etl.ingest.spark import SparkReader

# Below this size, reading the files here takes less time than starting a process.
_WORTH_PROCESSES_BYTES = 4 << 20
# One process unpacks for about four readers. With more large files, reading them side by side is faster.
_MOST_RELAYED_FILES = 3


class _OtherRecordsError(Exception):
    """The file gives other records than it gave a build that was stopped."""


class Ingest:
    def __init__(
        self,
        workspace: Workspace,
        layout: Layout,
        files: Sequence[InputFile],
        settings: str,
        sets_damage_aside: bool,
        progress: Progress,
        is_on_spark: bool,
        compression: Compression,
        extractor: Extractor,
    ) -> None:
        self._workspace = workspace
        self._store = store = workspace.store
        self._files = {file.name: file for file in files}
        self._settings = settings
        self._progress = progress
        self._names = layout.source, layout.source + REJECTED_SUFFIX
        documents, rejected = map(store.parts_folder, self._names)
        purged = purged_records(workspace, layout.source)
        self._job = Job(
            layout, sets_damage_aside, documents, rejected, store.scratch, compression, extractor, purged
        )
        self._extractor = extractor
        self._is_on_spark = is_on_spark
        # A damaged file goes aside whole, and its damage may show only at its end.
        self._may_relay = sum(map(is_large, files)) <= _MOST_RELAYED_FILES and not sets_damage_aside

    def read(self, left_out: list[str], is_forced: bool) -> list[Note]:
        if sample := self._workspace.settings.options.sample:
            files = list(self._files.values())
            spark = self._spark_reader(files)
            notes = [
                spark.sample(files, sample) if spark else read_sample(self._job, files, sample, self._advance)
            ]
            self._mark_pages(notes[0])
        else:
            notes = self._read_all([] if is_forced else self._earlier_notes())
        notes.sort(key=lambda note: (note.files[:1], note.span))
        tallies = summed(tally for note in notes for tally in note.tallies)
        left_out = [*left_out, *(name for note in notes for name in note.left_out)]
        announce(self._workspace.console, self._names[0], tallies, left_out)
        return notes

    def pending(self, is_forced: bool) -> tuple[list[InputFile], list[Part]]:
        """Return the files that `read` would open, and the stored parts of the other files."""
        notes = [] if is_forced else self._earlier_notes()
        done = _wholly_read(notes)
        parts = [part for note in notes if done.issuperset(note.files) for part in note.documents]
        return [file for name, file in self._files.items() if name not in done], parts

    def _read_all(self, notes: list[Note]) -> list[Note]:
        done = _wholly_read(notes)
        unread = [file for name, file in self._files.items() if name not in done]
        spark = self._spark_reader(unread)
        cut = spark.spans(unread) if spark else self._spans
        # A file that was begun in spans may have to be read whole now.
        begun = {note.files[0] for note in notes} - done
        uncut = {name for name in begun if not any(cut(self._files[name]) or ())}
        notes = [note for note in notes if note.files[0] not in uncut]
        spans = {(note.files[0], note.span): note for note in notes}

        def is_new(unit: Unit) -> bool:
            known = unit.span and spans.get((unit.files[0].name, unit.span.number))
            if known and isinstance(unit.span, Relayed) and known.checksum != unit.span.checksum:
                raise _OtherRecordsError(unit.files[0].name)
            return not known

        units = filter(is_new, plan_units(list(self._files.values()), done, cut))
        self._progress.expect(sum(file.size for file in unread))
        earlier = b"".join(note.to_line() for note in notes)
        try:
            reading = spark.read(list(units), self._may_relay) if spark else self._read(units, unread)
            # A line for each finished unit, so that a build which is killed resumes after it.
            with (
                journal(self._store.notes_path(self._names[0]), earlier) as add,
                closing(reading) as finished,
            ):
                for note in finished:
                    note.key = self._key(note.files)
                    self._mark_pages(note)
                    add(note.to_line())
                    notes.append(note)
        except _OtherRecordsError as error:
            return self._read_all([note for note in notes if note.files[0] != error.args[0]])
        return notes

    def _spans(self, file: InputFile) -> Iterator[AnySpan]:
        job = self._job
        spans = spans_of(file, job.layout, job.sets_damage_aside)
        if first := next(spans, None):
            return chain([first], spans)
        return relayed(file, job.layout, job.scratch) if self._may_relay else iter(())

    def _read(self, units: Iterator[Unit], unread: list[InputFile]) -> Generator[Note, None, None]:
        workers = self._workspace.settings.target.workers
        is_remote = not isinstance(self._store.root, Path) or any(is_url(file.location) for file in unread)
        first = list(islice(units, 2))
        is_worth_it = is_remote or sum(file.size for file in unread) > _WORTH_PROCESSES_BYTES
        if workers > 1 and len(first) > 1 and is_worth_it:
            return read_in_processes(self._job, chain(first, units), workers, is_remote, self._advance)
        return (read_unit(self._job, unit, self._advance) for unit in chain(first, units))

    def _spark_reader(self, unread: list[InputFile]) -> "SparkReader | None":
        if not self._is_on_spark or not unread:
            return None
        from etl.ingest.spark import SparkReader

        reader = SparkReader(
            self._workspace.engines.spark, self._job, self._advance, self._workspace.console.once
        )
        reader.share(unread)
        return reader

    def _advance(self, step: Step) -> None:
        self._progress.advance(step.documents, step.input_bytes)

    def _mark_pages(self, note: Note) -> None:
        note.pages = self._extractor.fingerprint if any(tally.has_pages for tally in note.tallies) else ""

    def _key(self, names: list[str]) -> str:
        files = [self._files[name] for name in names]
        is_known = all(file.state.stamp for file in files)
        return digest(self._settings, [file.identity for file in files]) if is_known else uuid.uuid4().hex

    def _earlier_notes(self) -> list[Note]:
        notes = read_notes(self._store.notes_path(self._names[0]))
        return [note for note in notes if self._still_holds(note)]

    def _still_holds(self, note: Note) -> bool:
        return (
            all(name in self._files for name in note.files)
            and note.key == self._key(note.files)
            and (not note.pages or note.pages == self._extractor.fingerprint)
            and (self._job.sets_damage_aside or not any(tally.damage for tally in note.tallies))
            and all(map(self._store.holds, self._names, (note.documents, note.rejected)))
        )


def _wholly_read(notes: list[Note]) -> set[str]:
    """Return the files that were read to the end. One read in spans needs its last span and all before it."""
    counts = Counter(name for note in notes for name in note.files)
    return {name for note in notes if note.is_last for name in note.files if counts[name] == note.span + 1}
