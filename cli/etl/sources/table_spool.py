"""Read the files of a plain table into temporary files, since its types are known only at the end."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from etl.display import excerpt
from etl.formats.arrays import strings
from etl.formats.documents import partitions_of
from etl.formats.fields import text_of
from etl.formats.layout import REJECTED_COLUMNS
from etl.formats.readers.cells import Survey, survey
from etl.formats.readers.file_types import LIST, may_be_unread_data
from etl.formats.readers.plain_tables import Batch, read_table
from etl.formats.records import DamagedError, Record
from etl.formats.streams import Stream
from etl.sources.notes import Finding, Tally
from etl.sources.reader import EnoughError, Job, Reader, Step
from etl.sources.sink import Mark, Sink


class Chunk(NamedTuple):
    """A chunk is a batch on disk. Its columns are keyed in lower case, since SQL ignores case."""

    path: Path
    file: str
    place: str
    rows: int
    schema: pa.Schema
    spellings: dict[str, str]
    # A survey of the cells of each column whose type is yet to be found.
    surveys: dict[str, Survey]
    has_decimal_commas: bool

    def load(self) -> tuple[pa.Table, pa.ChunkedArray]:
        """Return the chunk's rows and their line numbers."""
        with pa.ipc.open_stream(str(self.path)) as file:
            table = file.read_all()
        return table.remove_column(0), table.column(0)


class Spool(Sink):
    def __init__(self, job: Job, folder: Path) -> None:
        super().__init__(folder, {}, job.compression)
        self._spooled = folder
        self.chunks: list[Chunk] = []

    def put(self, batch: Batch, file: str, place: str) -> None:
        rows, untyped = batch.rows, set(batch.untyped)
        for name, value in partitions_of(file).items():
            if name.lower() not in map(str.lower, rows.column_names):
                rows = rows.append_column(name, strings([text_of(value)] * len(batch.lines)))
                untyped.add(name)
        names = [name or f"column_{number}" for number, name in enumerate(rows.column_names, 1)]
        keys = list(map(str.lower, names))
        if repeated := [key for key, uses in Counter(keys).items() if uses > 1]:
            cause = f"two columns have the name {excerpt(repeated[0])}, in upper or lower case"
            raise DamagedError(cause, file=place, fix="rename one of them")
        surveys = {
            key: survey(rows[name].combine_chunks(), batch.has_decimal_commas)
            for key, name in zip(keys, rows.column_names, strict=True)
            if name in untyped
        }
        rows, path = rows.rename_columns(keys), self._spooled / f"{len(self.chunks)}.arrows"
        stored = pa.Table.from_arrays([batch.lines, *rows.columns], ["LINE", *keys])
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with pa.ipc.new_stream(str(path), stored.schema, options=options) as writer:
            writer.write_table(stored)
        spellings = dict(zip(keys, names, strict=True))
        self.chunks.append(
            Chunk(path, file, place, len(stored), rows.schema, spellings, surveys, batch.has_decimal_commas)
        )
        self.count += len(stored)

    def mark(self) -> Mark:
        return super().mark()._replace(parts=len(self.chunks))

    def go_back_to(self, mark: Mark) -> None:
        super().go_back_to(mark)
        del self.chunks[mark.parts :]


class TableReader(Reader):
    def __init__(self, job: Job, report: Callable[[Step], None], folder: Path, is_peeking: bool) -> None:
        """With `is_peeking`, only the schema is read from a file that states its types."""
        self.spool = Spool(job, folder)
        self._is_peeking = is_peeking
        self._is_list = job.layout.format == LIST
        # Each file's content tells its format.
        job = replace(job, layout=replace(job.layout, format=None))
        super().__init__(
            job, report, (self.spool, Sink(job.rejected_folder, REJECTED_COLUMNS, job.compression))
        )

    def _read_archive(self, name: str, stream: Stream, format: str) -> None:
        if may_be_unread_data(name) and not name.lower().endswith(".zip") and format == "zip":
            raise DamagedError("a workbook cannot be read", file=stream.place, fix="save its sheet as CSV")
        super()._read_archive(name, stream, format)

    def _read_shard(self, name: str, stream: Stream) -> None:
        self._read_records(name, stream, "jsonl")

    def _read_records(self, name: str, stream: Stream, format: str) -> None:
        if self._is_list and format not in ("text", "csv", "tsv"):
            cause = f"this is {format}, and not a list"
            raise DamagedError(cause, file=stream.place, fix="name a text file with one entry on each line")
        format = LIST if self._is_list else format
        self._tallies.append(tally := Tally(name, "csv" if format == "text" else format))
        with closing(read_table(stream, name, format, self._layout, self._job.scratch)) as found:
            for one in found:
                if not isinstance(one, Record):
                    self.spool.put(one, name, stream.place)
                    tally.records += len(one.lines)
                    self._step(stream.file.place, stream.file.pulled)
                    if self._is_peeking and format == "parquet" and stream is stream.file:
                        raise EnoughError
                elif one.fault:
                    tally.records += 1
                    self._reject(tally, one.line, one.fault, one.data, False)
                elif one.repair:
                    tally.repairs.setdefault(one.repair, Finding(0, name, one.line)).times += 1
        if not tally.is_troubled:
            tally.name = ""
