"""Temporary files of Arrow rows."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

# Arrow writes each header, buffer and padding by itself. Larger buffers go past this one without a copy.
_BUFFER_BYTES = 64 << 10


def append(path: Path, table: pa.Table) -> None:
    file = pa.BufferedOutputStream(pa.OSFile(str(path), "ab"), _BUFFER_BYTES)
    with file, pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


def pieces(path: Path) -> Iterator[pa.Table]:
    """Read the tables back one by one, as they were appended."""
    with pa.OSFile(str(path)) as file:
        yield from _tables_in(file)


def read(path: Path) -> pa.Table:
    """Map a whole file into memory, which spares a copy."""
    with pa.memory_map(str(path)) as file:
        return pa.concat_tables(_tables_in(file))


def _tables_in(file: pa.NativeFile) -> Iterator[pa.Table]:
    size = file.size()
    while file.tell() < size:
        yield pa.ipc.open_stream(file).read_all()
