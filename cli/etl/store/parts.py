"""Write and find the Parquet files of parts."""

import itertools
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from etl._hashing import digest, file_digest
from etl.errors import file_error
from etl.formats.parts import write_part
from etl.store.files import Place, put, remove, replacing, size_of, temporary_beside
from etl.store.records import Part
from etl.store.s3 import S3Path


def store_table(folder: Place, table: pa.Table, salt: object = None, compression: str = "zstd") -> Part:
    """It is named by its content, so that what was built on the same rows is found again."""
    temporary = temporary_beside(folder / "new.parquet")
    try:
        write_part(table, temporary, compression)
        part = Part(digest(file_digest(temporary), salt), table.num_rows, temporary.stat().st_size)
        put(temporary, folder / f"{part.key}.parquet")
    except OSError as error:
        raise file_error(error).placed(folder) from error
    finally:
        remove(temporary)
    return part


def store_pieces(
    folder: Place, key: str, tables: Iterator[pa.Table], instead: Callable[[], Place | None] = lambda: None
) -> None:
    """As `key`, `key-1` and so on. The first is put in place last: if it exists, so do the others."""
    with replacing(folder / f"{key}.parquet", instead) as first:
        write_part(next(tables, None) or pa.Table.from_arrays([pa.nulls(0)], ["empty"]), first)
        for number, table in enumerate(tables, 1):
            with replacing(folder / f"{key}-{number}.parquet") as path:
                write_part(table, path)


def find_pieces(folder: Place, key: str) -> list[Part]:
    """What `store_pieces` wrote, or nothing."""
    parts = []
    for name in itertools.chain([key], (f"{key}-{number}" for number in itertools.count(1))):
        path = folder / f"{name}.parquet"
        try:
            with open_part(path) as file:
                parts.append(Part(name, file.metadata.num_rows, size_of(path)))
        except (FileNotFoundError, pa.ArrowInvalid):
            break
        except OSError as error:
            if isinstance(path, S3Path) or error.errno:
                raise
            break  # a damaged footer
    return parts


def open_part(path: Place) -> pq.ParquetFile:
    return pq.ParquetFile(path.open_seekable() if isinstance(path, S3Path) else path)


def unpacked_bytes(path: Place) -> int:
    with open_part(path) as file:
        return sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
