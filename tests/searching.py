"""Look for a text in every file under a folder, however it is stored."""

import gzip

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def files_holding(folder, phrase, decode=None):
    """`decode` turns token ids into text."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files, f"there is nothing to search in {folder}"
    return {str(path.relative_to(folder)) for path in files if phrase in _content(path, decode)}


def _content(path, decode):
    raw = path.read_bytes()
    if path.suffix == ".parquet":
        table = pq.read_table(path)
        tokens = table["tokens"].to_pylist() if decode and "tokens" in table.column_names else []
        lists = [ids for ids in tokens if isinstance(ids, list)]
        return str(table.to_pylist()) + "".join(map(decode or str, lists))
    if path.suffix == ".duckdb":
        with duckdb.connect(path, read_only=True) as database:
            tables = database.execute("select schema_name, table_name from duckdb_tables()").fetchall()
            rows = [database.execute(f'from "{schema}"."{name}"').fetchall() for schema, name in tables]
        return str(rows) + raw.decode(errors="ignore")
    if path.suffix == ".bin" and decode:
        return decode(np.frombuffer(raw, np.uint16).tolist())
    if path.suffix == ".gz":
        raw = gzip.decompress(raw)
    if path.suffix == ".zst":
        raw = pa.input_stream(path, "zstd").read()
    return raw.decode(errors="ignore")
