"""Read a plain table into the store. A new file can change a column's type, so all are read together."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from etl.display import first_few
from etl.engines.workers import Progress
from etl.formats.layout import Layout
from etl.formats.parts import cut_by_bytes
from etl.ingest.summary import announce
from etl.ingest.table_columns import TableColumns
from etl.project.nodes import Node
from etl.sources.files import InputFile
from etl.sources.notes import Note
from etl.sources.reader import Job
from etl.sources.table_spool import TableReader
from etl.store.compression import Compression
from etl.store.parts import store_table
from etl.store.records import REJECTED_SUFFIX, Column
from etl.workspace.workspace import Workspace

_COLUMNS_SHOWN = 20


@dataclass(frozen=True)
class TableIngest:
    workspace: Workspace
    node: Node
    layout: Layout
    files: Sequence[InputFile]
    compression: Compression
    progress: Progress

    def read(self, left_out: Sequence[str]) -> tuple[Note, TableColumns]:
        name, console = self.node.name, self.workspace.console
        self.progress.expect(sum(file.size for file in self.files))
        with self._spooled(is_peeking=False) as (note, table):
            folder = self.workspace.store.parts_folder(name)
            tables = cut_by_bytes(table.batches())
            note.documents = [store_table(folder, rows, self.compression) for rows in tables]
        announce(console, name, note.tallies, [*left_out, *note.left_out])
        listed = first_few([f"{column} {kind.lower()}" for column, kind in table.columns], _COLUMNS_SHOWN)
        console.log("info", f"{name}: its columns are {listed}")
        if table.gaps_note:
            console.log("warn", f"{name}: {table.gaps_note}")
        return note, table

    def peek(self) -> list[Column]:
        """Find the table's columns without storing anything."""
        with self._spooled(is_peeking=True) as (_, table):
            return table.columns

    @contextmanager
    def _spooled(self, is_peeking: bool) -> Iterator[tuple[Note, TableColumns]]:
        store, node = self.workspace.store, self.node
        store.scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=store.scratch) as name:
            folder = Path(name)
            rejected = folder if is_peeking else store.parts_folder(node.name + REJECTED_SUFFIX)
            sets_damage_aside = node.config.get("on_damaged_file") == "set_aside"
            job = Job(self.layout, sets_damage_aside, folder, rejected, store.scratch, self.compression)
            reader = TableReader(
                job, lambda step: self.progress.advance(step.documents, step.input_bytes), folder, is_peeking
            )
            for file in self.files:
                reader.read(file)
            yield reader.finish(), TableColumns(self.workspace.engine, node, reader.spool.chunks)
