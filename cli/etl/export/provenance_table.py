"""Write the table that says which document each row or span of an exported file came from."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from etl.formats.arrays import integers, strings
from etl.formats.layout import DOCUMENT_COLUMNS, ORIGIN_COLUMNS

_TOKEN_COLUMNS = ("token_start", "token_count", "token_offset")
_SCHEMA = pa.schema(
    [
        ("export_file", pa.large_string()),
        *((name, pa.int64()) for name in ("export_row", *_TOKEN_COLUMNS)),
        *(
            (name, pa.int64() if DOCUMENT_COLUMNS[name] == "BIGINT" else pa.large_string())
            for name in ORIGIN_COLUMNS
        ),
    ]
)
# Fixed, so that the bytes do not depend on how the rows arrive.
_GROUP_ROWS = 1 << 16


class Spans(NamedTuple):
    """The places of some documents' tokens in a file. Each array has a value for each span."""

    document: NDArray[Any]
    sequence: NDArray[Any]
    start: NDArray[Any]
    size: NDArray[Any]
    # Of the span's first token, within its document.
    offset: NDArray[Any]


class ProvenanceWriter:
    def __init__(self, path: Path, export_file: str) -> None:
        self._file = pq.ParquetWriter(
            path,
            _SCHEMA,
            compression="zstd",
            compression_level=1,
            use_dictionary=["export_file", "source", "file", "license"],
            write_statistics=["export_row"],
            store_schema=False,
        )
        self._export_file = strings([export_file])
        self._held: list[pa.Table] = []
        self.rows = 0
        # By licence.
        self.documents: Counter[str] = Counter()
        self.tokens: Counter[str] = Counter()

    def __enter__(self) -> "ProvenanceWriter":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._file:
            if error is None:
                self._write(self.rows % _GROUP_ROWS)

    def add(self, documents: pa.Table, spans: Spans | None = None) -> None:
        """Append the origins of the file's next documents. Without `spans`, each document is one row."""
        origins = documents.select(list(ORIGIN_COLUMNS))
        self._count(origins["license"], spans)
        if spans is None:
            rows = integers(np.arange(self.rows, self.rows + len(origins)))
            places = [rows, *[pa.nulls(len(origins), pa.int64())] * len(_TOKEN_COLUMNS)]
        else:
            origins = origins.take(integers(spans.document))
            places = list(map(integers, spans[1:]))
        names = self._export_file.take(integers(np.zeros(len(origins))))
        self._held.append(pa.Table.from_arrays([names, *places, *origins.columns], schema=_SCHEMA))
        held_rows = self.rows % _GROUP_ROWS + len(origins)
        self.rows += len(origins)
        for _ in range(held_rows // _GROUP_ROWS):
            self._write(_GROUP_ROWS)

    def _write(self, rows: int) -> None:
        if rows:
            held = pa.concat_tables(self._held)
            self._file.write_table(held.slice(0, rows).combine_chunks())
            self._held = [held.slice(rows)]

    def _count(self, licenses: pa.ChunkedArray, spans: Spans | None) -> None:
        encoded = licenses.combine_chunks().dictionary_encode()
        names, numbers = encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices)
        self.documents.update(dict(zip(names, np.bincount(numbers).tolist(), strict=True)))
        if spans is not None:
            tokens = np.bincount(numbers[spans.document], spans.size, len(names)).astype(np.int64)
            self.tokens.update(dict(zip(names, tokens.tolist(), strict=True)))
