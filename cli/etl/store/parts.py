"""Parts that are named by their content, so that what was built on the same rows is found again."""

from pathlib import Path

import pyarrow as pa

from etl._hashing import digest, file_digest
from etl.errors import file_error
from etl.formats.parts import write_part
from etl.store.files import remove, temporary_beside
from etl.store.records import Part


def store_table(folder: Path, table: pa.Table, salt: object = None) -> Part:
    temporary = temporary_beside(folder / "new.parquet")
    try:
        write_part(table, temporary)
        part = Part(digest(file_digest(temporary), salt), table.num_rows, temporary.stat().st_size)
        temporary.replace(folder / f"{part.key}.parquet")
    except OSError as error:
        raise file_error(error).placed(folder) from error
    finally:
        remove(temporary)
    return part
