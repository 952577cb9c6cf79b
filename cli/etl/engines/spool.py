"""Temporary files of Arrow rows."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa


def append(path: Path, table: pa.Table) -> None:
    with pa.OSFile(str(path), "ab") as file, pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


def pieces(path: Path) -> Iterator[pa.Table]:
    """Read the tables back one by one, as they were appended."""
    with pa.OSFile(str(path)) as file:
        while file.tell() < file.size():
            yield pa.ipc.open_stream(file).read_all()


def read(path: Path) -> pa.Table:
    return pa.concat_tables(pieces(path))
