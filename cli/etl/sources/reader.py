"""Read input files, through their compression and archives, into parts."""

import hashlib
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from etl.errors import EtlError
from etl.formats.documents import LISTED_FIELDS, Converter, Extract
from etl.formats.fields import RejectedError, decode_fields
from etl.formats.layout import DOCUMENT_COLUMNS, PURGED, REJECTED_COLUMNS, Layout
from etl.formats.limits import RECORD_BYTES
from etl.formats.readers import file_types
from etl.formats.readers.archives import entries
from etl.formats.readers.detect import detect_format
from etl.formats.readers.json_files import read_lines, read_span
from etl.formats.readers.registry import read_records
from etl.formats.readers.tables import RowGroups, read_parquet
from etl.formats.records import DamagedError, Record, blaming, encode
from etl.formats.streams import CHUNK_BYTES, Stream, decompressed
from etl.sources.files import InputFile, is_shard
from etl.sources.notes import Finding, Note, Tally, summed
from etl.sources.shards import SHARD_FORMAT, ShardConverter
from etl.sources.sink import Sink
from etl.sources.spans import AnySpan, Relayed
from etl.sources.units import Unit
from etl.store.compression import Compression
from etl.store.files import Place

_FINDER_FILES = ("__MACOSX", "._*", ".DS_Store")
_HELD_FILES = 1000
_DOC_ID, _TEXT, _META = map(list(DOCUMENT_COLUMNS).index, ("doc_id", "text", "meta"))


@dataclass(frozen=True)
class Job:
    layout: Layout
    sets_damage_aside: bool
    documents_folder: Place
    rejected_folder: Place
    scratch: Path
    compression: Compression
    extract: Extract | None = None
    # By doc_id, the SHA-256 of the texts that must not be stored again.
    purged: Mapping[str, set[str]] = field(default_factory=dict)


class Step(NamedTuple):
    """A progress report names the file being read, and counts what was done since the last report."""

    place: str
    documents: int
    input_bytes: int


class EnoughError(Exception):
    pass


def read_unit(job: Job, unit: Unit, report: Callable[[Step], None]) -> Note:
    reader = Reader(job, report)
    for file in unit.files:
        reader.read(file, unit.span)
    note = reader.finish()
    if unit.span:
        note.span, note.is_last = unit.span.number, unit.span.is_last
        note.checksum = unit.span.checksum if isinstance(unit.span, Relayed) else ""
    return note


def _blamed(place: str, records: Iterator[Record]) -> Iterator[Record]:
    with blaming(place):
        yield from records


class Reader:
    def __init__(
        self, job: Job, report: Callable[[Step], None], sinks: tuple[Sink, Sink] | None = None
    ) -> None:
        """`sinks` take the documents and the rejected rows, in place of the job's folders."""
        self._job = job
        self._layout = job.layout
        self._report = report
        self._extract = None if job.layout.extract_html is False else job.extract
        self._documents, self._rejected = sinks or (
            Sink(job.documents_folder, DOCUMENT_COLUMNS, job.compression),
            Sink(job.rejected_folder, REJECTED_COLUMNS, job.compression),
        )
        self._files: list[str] = []
        self._tallies: list[Tally] = []
        self._left_out: list[str] = []
        self._reported_documents = self._reported_bytes = self._finished_bytes = 0
        self._enough: int | None = None

    @property
    def documents(self) -> int:
        return self._documents.count

    def read(self, file: InputFile, span: AnySpan | None = None, limit: int | None = None) -> None:
        self._files.append(file.name)
        self._enough = limit and self.documents + limit
        self._step(file.place)
        try:
            if span:
                self._read_span(file, span)
            else:
                with suppress(EnoughError):
                    self._read_entry(file.name, file.place, file.open, None, file.is_named)
        except (EtlError, OSError):
            file.check_unchanged()  # a file that is being written looks damaged
            raise
        file.check_unchanged()
        self._finished_bytes += span.size if span else file.size

    def finish(self) -> Note:
        parts = self._documents.flush(), self._rejected.flush()
        self._step(self._files[-1] if self._files else "")
        return Note("", self._files, 0, True, *parts, summed(self._tallies), self._left_out)

    def _read_span(self, file: InputFile, span: AnySpan) -> None:
        layout, scratch = self._layout, self._job.scratch
        with ExitStack() as stack:

            def opened() -> Stream:
                return Stream(stack.enter_context(file.open()), file.place)

            records: Iterator[Record]
            if isinstance(span, Relayed):
                format, head, records = span.format, iter(span.head), iter(span.records)
            elif isinstance(span, RowGroups):
                format = "parquet"
                head = stack.enter_context(closing(read_parquet(opened(), layout, scratch)))
                records = _blamed(file.place, read_parquet(opened(), layout, scratch, span))
            else:
                format, head = "jsonl", read_lines(opened(), layout.encoding)
                records = read_span(stack.enter_context(file.open(CHUNK_BYTES)), span)
            converter = self._converter(file.name, format)
            converter.adapt_to(_blamed(file.place, head))
            tally = Tally(file.name, format, files=int(span.number == 0))
            self._take(records, converter, tally, span.record, None)
        tally.size = 0 if tally.documents or tally.has_purged else span.size

    def _converter(self, name: str, format: str) -> Converter:
        layout = self._layout
        kind = "code" if format == "text" and file_types.type_of(name) == "code" else "web"
        if format not in file_types.RECORD_FORMATS:  # their readers name the fields
            layout = replace(layout, text_field="text", id_field="id", extract_html=False)
        return Converter(layout, name, kind, self._extract)

    def _read_entry(
        self,
        name: str,
        place: str,
        open_entry: Callable[[], Any],
        parent: Stream | None,
        is_named: bool = False,
    ) -> None:
        marks = self._documents.mark(), self._rejected.mark(), len(self._tallies)
        try:
            with blaming(place):
                raw = open_entry()
            with closing(raw):
                self._read_stream(name, Stream(raw, place, parent), is_named)
        except DamagedError as error:
            if error.file != place or not self._job.sets_damage_aside:
                raise
            # What came before a bad checksum cannot be trusted.
            self._documents.go_back_to(marks[0])
            self._rejected.go_back_to(marks[1])
            del self._tallies[marks[2] :]
            self._rejected.add((name, error.line or 1, f"damaged file: {error.cause}", ""), 0)
            self._tallies.append(Tally(name, "damaged", records=1, excused=1, damage=error.cause))

    def _read_stream(self, name: str, packed: Stream, is_named: bool) -> None:
        with blaming(packed.place):
            stream = decompressed(packed)
            format = SHARD_FORMAT if is_shard(name) else detect_format(name, stream, self._layout)
        if format in ("tar", "zip"):
            self._read_archive(name, stream, format)
        elif format == SHARD_FORMAT:
            self._read_shard(name, stream)
        elif format:
            self._read_records(name, stream, format)
        elif is_named or file_types.names_records(name):
            fix = "convert it to one of: " + ", ".join(file_types.FORMATS)
            raise DamagedError("this is not text, nor a known format", file=stream.place, fix=fix)
        else:
            self._left_out.append(name)
            return
        stream.drain()

    def _read_archive(self, name: str, stream: Stream, format: str) -> None:
        def read(inner: str, open_entry: Callable[[], Any]) -> None:
            self._read_entry(f"{name}/{inner}", f"{stream.place}/{inner}", open_entry, stream)

        data: list[str] = []
        paperwork: dict[str, bytes] = {}
        held_bytes = 0
        with closing(entries(stream, format, self._job.scratch)) as found:
            for inner, open_entry in found:
                if file_types.is_excluded(inner, [*self._layout.exclude, *_FINDER_FILES]):
                    continue
                is_data = file_types.may_hold_data(inner, self._layout.format)
                if not open_entry or not is_data or file_types.is_hidden(inner):
                    self._left_out.append(f"{name}/{inner}")
                elif (
                    file_types.may_be_beside_data(inner)
                    and held_bytes < RECORD_BYTES
                    and len(paperwork) < _HELD_FILES
                ):
                    # Whether it is a document shows only at the end.
                    with blaming(stream.place), closing(open_entry()) as entry:
                        paperwork[inner] = entry.read(RECORD_BYTES + 1)
                    held_bytes += len(paperwork[inner])
                else:
                    data.append(inner)
                    read(inner, open_entry)
        beside = set() if self._layout.format == "text" else file_types.beside_data([*data, *paperwork])
        for inner, content in paperwork.items():
            if inner in beside:
                self._left_out.append(f"{name}/{inner}")
            else:
                read(inner, partial(io.BytesIO, content))

    def _read_records(self, name: str, stream: Stream, format: str) -> None:
        with closing(read_records(stream, name, format, self._layout, self._job.scratch)) as records:
            converter, tally = self._converter(name, format), Tally(name, format)
            self._take(converter.adapt_to(records), converter, tally, 1, stream.file)
        if not (tally.documents or tally.has_purged):
            stream.drain()
            tally.size = stream.pulled
        if not tally.is_troubled:
            tally.name = ""

    def _read_shard(self, name: str, stream: Stream) -> None:
        layout = Layout(self._layout.source, kind=self._layout.kind, license=self._layout.license)
        with closing(read_records(stream, name, "jsonl", layout, self._job.scratch)) as records:
            converter = ShardConverter(layout, name, "web")
            self._take(records, converter, Tally(name, SHARD_FORMAT), 1, stream.file)

    def _take(
        self, records: Iterator[Record], converter: Converter, tally: Tally, first: int, file: Stream | None
    ) -> None:
        self._tallies.append(tally)
        purged = self._job.purged
        tally.text_field = "messages" if converter.has_chats else converter.text_field
        for number, (line, data, repair, fault, is_excused, page) in enumerate(records, first):
            tally.records += 1
            if not fault:
                try:
                    if page is None:
                        row, mended = converter.convert(data, number)
                    else:
                        row, mended = converter.convert_page(data, page, number), None
                except RejectedError as reason:
                    fault = str(reason)
                    data = data if page is None else encode(decode_fields(data) | {"html": page})
                tally.has_pages = converter.has_pages
            if fault:
                self._reject(tally, line, fault, data, is_excused)
                tally.fields = sorted(converter.other_fields)[:LISTED_FIELDS]
                continue
            if row[_DOC_ID] in purged and hashlib.sha256(row[_TEXT]).hexdigest() in purged[row[_DOC_ID]]:
                self._rejected.add((tally.name, number, PURGED, ""), 0)
                tally.excused += 1
                tally.has_purged = True
                continue
            if cause := repair or mended:
                tally.repairs.setdefault(cause, Finding(0, tally.name, line)).times += 1
            size = len(data) if page is None else len(row[_TEXT]) + len(row[_META])
            if self._documents.add(row, size) and file:
                self._step(file.place, file.pulled)
            if self._documents.count == self._enough:
                raise EnoughError
        if tally.format != SHARD_FORMAT:
            # Other formats are read without the source's `text_field` and `id_field`.
            unasked = self._layout.named_fields.keys() - converter.layout.named_fields.keys()
            tally.missing_fields = sorted(converter.missing_fields | unasked)
            if tally.documents and tally.missing_fields:
                tally.fields = converter.first_fields[:LISTED_FIELDS]

    def _reject(self, tally: Tally, line: int, reason: str, data: bytes, is_excused: bool) -> None:
        raw = data.decode(errors="backslashreplace").rstrip("\r\n")
        self._rejected.add((tally.name, line, reason, raw), len(data))
        if is_excused:
            tally.excused += 1
        else:
            tally.rejected += 1
            tally.first_rejected = tally.first_rejected or (line, reason)

    def _step(self, place: str, bytes_of_file: int = 0) -> None:
        done = self._finished_bytes + bytes_of_file
        self._report(Step(place, self.documents - self._reported_documents, done - self._reported_bytes))
        self._reported_documents, self._reported_bytes = self.documents, done
