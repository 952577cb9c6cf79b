"""Temporary files of Arrow rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from etl.formats.arrays import integers
from etl.formats.parts import cut_by_number


def deal(table: pa.Table, numbers: NDArray[Any]) -> Iterator[tuple[int, pa.Table]]:
    """The rows that have each number, in their order."""
    order = np.argsort(numbers, kind="stable")
    return cut_by_number(table.take(integers(order)), numbers[order])


def append(path: Path, table: pa.Table) -> None:
    with pa.OSFile(str(path), "ab") as file, pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


def read(path: Path) -> pa.Table:
    tables = []
    with pa.OSFile(str(path)) as file:
        while file.tell() < file.size():
            tables.append(pa.ipc.open_stream(file).read_all())
    return pa.concat_tables(tables)
