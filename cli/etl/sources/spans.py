"""Cut a large file into spans, so that many cores can read it and a stopped build resumes within it."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128

from etl.errors import EtlError
from etl.formats.documents import first_records
from etl.formats.layout import Layout
from etl.formats.limits import PART_BYTES, ROW_BYTES
from etl.formats.readers.detect import detect_format
from etl.formats.readers.file_types import RECORD_FORMATS
from etl.formats.readers.json_files import Span, cut_into_spans, is_plain_utf8
from etl.formats.readers.registry import read_records
from etl.formats.readers.tables import RowGroups, cut_into_row_groups
from etl.formats.records import DamagedError, Record, blaming
from etl.formats.streams import CHUNK_BYTES, Stream, decompressed, is_compressed
from etl.sources.files import InputFile, is_shard, is_url

_LARGE_BYTES = 2 * PART_BYTES


class Relayed(NamedTuple):
    """A batch of records from a file that cannot seek. One process unpacks it and relays to the others."""

    number: int
    record: int
    size: int
    is_last: bool
    format: str
    # The file's first records, which tell where its text is.
    head: list[Record]
    records: list[Record]

    @property
    def checksum(self) -> str:
        """A digest of the records. A file's own checksum comes last, so a saved span may be garbled."""
        state = xxh3_128(repr((self.record, self.is_last)).encode())
        for record in self.records:
            state.update(record.data)
            state.update((record.page or "").encode(errors="surrogatepass"))
        return state.hexdigest()


AnySpan = Span | RowGroups | Relayed


def is_large(file: InputFile) -> bool:
    return file.size > _LARGE_BYTES and not is_shard(file.name)


def spans_of(file: InputFile, layout: Layout, sets_damage_aside: bool) -> Iterator[Span | RowGroups]:
    """Cut a local JSONL or Parquet file that can seek into spans. Any other file yields nothing."""
    format = None if is_url(file.location) else _plain_format(file, layout)
    if format == "jsonl":
        with file.open(CHUNK_BYTES) as opened:
            spans = cut_into_spans(opened)
            first = list(islice(spans, 2))
            if sum(span.records for span in first) > 1:  # one line may wrap many records
                yield from chain(first, spans)
    elif format == "parquet" and not sets_damage_aside:  # a damaged file goes aside whole
        with file.open() as opened, suppress(DamagedError), blaming(file.place):  # its reader will say so
            groups = list(cut_into_row_groups(opened))
            yield from groups if len(groups) > 1 else ()


def relayed(file: InputFile, layout: Layout, scratch: Path) -> Iterator[Relayed]:
    """Read a file from its start in batches. An archive, or a file that is one document, yields nothing."""
    try:
        with blaming(file.place), file.open() as raw:
            stream = decompressed(Stream(raw, file.place))
            format = detect_format(file.name, stream, layout)
            if format and format in (*RECORD_FORMATS, "warc"):
                with closing(read_records(stream, file.name, format, layout, scratch)) as records:
                    yield from _in_batches(records, stream, format)
    except (EtlError, OSError):
        file.check_unchanged()  # a file that is being written looks damaged
        raise


def _in_batches(records: Iterator[Record], stream: Stream, format: str) -> Iterator[Relayed]:
    head = first_records(records)
    batch, size = list[Record](), 0
    number, first, pulled = 0, 1, 0
    for record in chain(head, records):
        batch.append(record)
        # A page's text is a small share of its HTML.
        size += len(record.data) + len(record.page or "") // 4 + ROW_BYTES
        if size >= PART_BYTES:
            yield Relayed(number, first, stream.file.pulled - pulled, False, format, head, batch)
            number, first, pulled = number + 1, first + len(batch), stream.file.pulled
            batch, size = [], 0
    stream.drain()
    yield Relayed(number, first, stream.file.pulled - pulled, True, format, head, batch)


def _plain_format(file: InputFile, layout: Layout) -> str | None:
    with file.open() as raw, suppress(DamagedError):  # its reader will say so
        stream = Stream(raw, file.place)
        format = None if is_compressed(stream) else detect_format(file.name, stream, layout)
        return format if format != "jsonl" or is_plain_utf8(stream.head, layout.encoding) else None
    return None
