"""Read a plain table into the store. A new file can change a column's type, so all are read together."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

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


class TableIngest:
    def __init__(
        self,
        workspace: Workspace,
        node: Node,
        layout: Layout,
        files: Sequence[InputFile],
        compression: Compression,
        progress: Progress,
    ) -> None:
        self._workspace = workspace
        self._node = node
        self._layout = layout
        self._files = files
        self._compression = compression
        self._progress = progress

    def read(self, left_out: Sequence[str]) -> tuple[Note, TableColumns]:
        name, console = self._node.name, self._workspace.console
        self._progress.expect(sum(file.state.size or 0 for file in self._files))
        with self._spooled(is_peeking=False) as (note, table):
            folder = self._workspace.store.parts_folder(name)
            tables = cut_by_bytes(table.batches())
            note.documents = [store_table(folder, rows, self._compression) for rows in tables]
        announce(console, name, note.tallies, [*left_out, *note.left_out])
        listed = ", ".join(f"{column} {kind.lower()}" for column, kind in table.columns[:_COLUMNS_SHOWN])
        console.log(
            "info", f"{name}: its columns are {listed}{', ...' * (len(table.columns) > _COLUMNS_SHOWN)}"
        )
        if table.gaps_note:
            console.log("warn", f"{name}: {table.gaps_note}")
        return note, table

    def peek(self) -> list[Column]:
        """It stores nothing."""
        with self._spooled(is_peeking=True) as (_, table):
            return table.columns

    @contextmanager
    def _spooled(self, is_peeking: bool) -> Iterator[tuple[Note, TableColumns]]:
        store, node = self._workspace.store, self._node
        store.scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=store.scratch) as name:
            folder = Path(name)
            rejected = folder if is_peeking else store.parts_folder(node.name + REJECTED_SUFFIX)
            sets_damage_aside = node.config.get("on_damaged_file") == "set_aside"
            job = Job(self._layout, sets_damage_aside, folder, rejected, store.scratch, self._compression)
            reader = TableReader(
                job, lambda step: self._progress.advance(step.documents, step.input_bytes), folder, is_peeking
            )
            for file in self._files:
                reader.read(file)
            yield reader.finish(), TableColumns(self._workspace.engine, node, reader.spool.chunks)
