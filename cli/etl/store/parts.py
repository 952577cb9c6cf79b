"""Write and find the Parquet files of parts."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from etl._hashing import digest, file_digest
from etl.errors import file_error
from etl.formats.parts import write_part
from etl.store.compression import USUAL, Compression
from etl.store.files import Place, put, remove, replacing, size_of, temporary_beside
from etl.store.records import Part
from etl.store.s3 import S3Path

_USUAL_BYTES = b"usual_bytes"


def store_table(folder: Place, table: pa.Table, compression: Compression, salt: object = None) -> Part:
    """It is named by its content, so that what was built on the same rows is found again."""
    temporary = temporary_beside(folder / "new.parquet")
    try:
        _write_first(table, temporary, compression)
        key = digest(file_digest(temporary), salt)
        _write_again(table, temporary, compression)
        part, path = Part(key, table.num_rows, temporary.stat().st_size), folder / f"{key}.parquet"
        # The same rows in another compression stay, since versions know them by their size.
        with suppress(FileNotFoundError):
            if size_of(path) != part.bytes and (stored := _find(folder, key)) and stored.rows == part.rows:
                return stored
        put(temporary, path)
    except OSError as error:
        raise file_error(error).placed(folder) from error
    finally:
        remove(temporary)
    return part


def store_pieces(
    folder: Place,
    key: str,
    tables: Iterator[pa.Table],
    compression: Compression,
    instead: Callable[[], Place | None] = lambda: None,
) -> None:
    """As `key`, `key-1` and so on. The first is put in place last: if it exists, so do the others."""

    def write(table: pa.Table, path: Path) -> None:
        _write_first(table, path, compression)
        _write_again(table, path, compression)

    with replacing(folder / f"{key}.parquet", instead) as first:
        write(next(tables, None) or pa.Table.from_arrays([pa.nulls(0)], ["empty"]), first)
        for number, table in enumerate(tables, 1):
            with replacing(folder / f"{key}-{number}.parquet") as path:
                write(table, path)


def _write_first(table: pa.Table, path: Path, compression: Compression) -> None:
    write_part(table, path, USUAL if compression.is_neutral else compression)


def _write_again(table: pa.Table, path: Path, compression: Compression) -> None:
    if compression.is_neutral:
        write_part(table, path, compression, {_USUAL_BYTES.decode(): str(path.stat().st_size)})


def usual_bytes(paths: Iterable[Place]) -> int:
    """What these parts would take if no profile had set `compression`."""
    total = 0
    for path in paths:
        with open_part(path) as file:
            total += int((file.metadata.metadata or {}).get(_USUAL_BYTES) or size_of(path))
    return total


def find_pieces(folder: Place, key: str) -> list[Part]:
    """What `store_pieces` wrote, or nothing."""
    parts: list[Part] = []
    while part := _find(folder, f"{key}-{len(parts)}" if parts else key):
        parts.append(part)
    return parts


def _find(folder: Place, key: str) -> Part | None:
    path = folder / f"{key}.parquet"
    try:
        with open_part(path) as file:
            return Part(key, file.metadata.num_rows, size_of(path))
    except (FileNotFoundError, pa.ArrowInvalid):
        return None
    except OSError as error:
        if isinstance(path, S3Path) or error.errno:
            raise
        return None  # a damaged footer


def open_part(path: Place) -> pq.ParquetFile:
    return pq.ParquetFile(path.open_seekable() if isinstance(path, S3Path) else path)


def unpacked_bytes(path: Place) -> int:
    with open_part(path) as file:
        return sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
