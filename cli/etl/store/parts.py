"""Write and inspect the Parquet files of parts."""

import hashlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from etl._hashes import digest, file_digest
from etl.errors import file_error
from etl.formats.limits import ROW_GROUP_BYTES
from etl.store.checksums import checksum_of
from etl.store.compression import USUAL, Compression
from etl.store.files import Place, put, remove, size_of, temporary_beside
from etl.store.records import Part
from etl.store.s3 import S3Path

_USUAL_BYTES = b"usual_bytes"


def store_table(folder: Place, table: pa.Table, compression: Compression, salt: object = None) -> Part:
    """Store a table as a part named by its content, so that no retry can overwrite it with other rows."""
    temporary = temporary_beside(folder / "new.parquet")
    try:
        _write_part(table, temporary, USUAL if compression.is_neutral else compression)
        key = digest(file_digest(temporary), salt)
        if compression.is_neutral:
            _write_part(table, temporary, compression, {_USUAL_BYTES.decode(): str(temporary.stat().st_size)})
        path = folder / f"{key}.parquet"
        if _differs_only_in_compression(path, temporary):
            return Part(key, table.num_rows, size_of(path), checksum_of(path))
        part = Part(key, table.num_rows, temporary.stat().st_size, checksum_of(temporary))
        put(temporary, path, is_synced=True)
    except OSError as error:
        raise file_error(error).placed(folder) from error
    finally:
        remove(temporary)
    return part


def store_tables(folder: Place, tables: Iterable[pa.Table], compression: Compression) -> list[Part]:
    """Store the tables that one task produced. If there are none, store one empty part."""
    parts = [store_table(folder, table, compression) for table in tables]
    return parts or [store_table(folder, pa.Table.from_arrays([pa.nulls(0)], ["empty"]), compression)]


def _write_part(
    table: pa.Table, path: Path | pa.NativeFile, compression: Compression, notes: dict[str, str] | None = None
) -> None:
    """Write a table as Parquet, with `notes` in the file's footer."""
    # A dictionary or statistics for whole documents cost time and save nothing.
    narrow = [name for name in table.column_names if table[name].nbytes < 64 * table.num_rows]
    # Token ids leave their high bytes empty. Split into byte streams, they compress very fast.
    ids = [
        f"{field.name}.list.element"
        for field in table.schema
        if field.name not in narrow and field.type in (pa.list_(pa.int32()), pa.large_list(pa.int32()))
    ]
    rows_per_group = max(1, table.num_rows * ROW_GROUP_BYTES // max(table.nbytes, 1))
    with pq.ParquetWriter(
        path,
        table.schema,
        compression=compression.codec,
        compression_level=compression.level,
        use_dictionary=narrow,
        write_statistics=[name for name in narrow if not _holds_nan(table[name])],
        use_byte_stream_split=ids,
        store_schema=False,
    ) as writer:
        writer.write_table(table, rows_per_group)
        if notes:
            writer.add_key_value_metadata(notes)


def _holds_nan(column: pa.ChunkedArray) -> bool:
    """Return whether a column has a NaN. Parquet's statistics ignore it, and DuckDB would prune by them."""
    if not pa.types.is_floating(column.type):
        return False
    import pyarrow.compute as pc

    return bool(pc.any(column.is_nan()).as_py())


def _differs_only_in_compression(stored: Place, new: Path) -> bool:
    """Return whether the stored part has the same rows. It then stays, as versions record its checksum."""

    def encoded(path: Place) -> bytes:  # a table with NaN equals no other
        with open_part(path) as file:
            _write_part(file.read(use_threads=False), buffer := pa.BufferOutputStream(), USUAL)
        return buffer.getvalue().to_pybytes()

    with suppress(OSError, pa.ArrowException):  # missing or damaged
        return size_of(stored) != size_of(new) and encoded(stored) == encoded(new)
    return False


def may_be_sound(path: Place, is_of_source: bool) -> bool:
    """Check a part of format 1, which has no checksum: it must open, and a source's must match its hash."""
    try:
        with open_part(path) as file:
            is_recompressed = _USUAL_BYTES in (file.metadata.metadata or {})
    except (OSError, pa.ArrowException):
        return False
    if is_recompressed or not is_of_source:
        return True
    return path.stem == digest(hashlib.sha256(path.read_bytes()).hexdigest()[:24], None)


def usual_bytes(paths: Iterable[Place]) -> int:
    """Return the size that these parts would have if no profile had set `compression`."""
    total = 0
    for path in paths:
        with open_part(path) as file:
            total += int((file.metadata.metadata or {}).get(_USUAL_BYTES) or size_of(path))
    return total


def open_part(path: Place) -> pq.ParquetFile:
    return pq.ParquetFile(path.open_seekable() if isinstance(path, S3Path) else path)


def unpacked_bytes(path: Place) -> int:
    with open_part(path) as file:
        return sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))


def share_of_columns(path: Place, names: Collection[str]) -> float:
    """Return the share of a part's bytes that these columns take, judging by its first row group."""
    with open_part(path) as file:
        group = file.metadata.row_group(0)
    leaves = [group.column(at) for at in range(group.num_columns)]
    own = [one for one in leaves if any(f"{one.path_in_schema}.".startswith(f"{name}.") for name in names)]
    return sum(one.total_compressed_size for one in own) / sum(one.total_compressed_size for one in leaves)
