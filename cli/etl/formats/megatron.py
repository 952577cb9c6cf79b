"""Megatron's indexed token files: `.bin` holds the ids, and `.idx` says where each sequence is."""

import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from etl.errors import EtlError

_TYPE_CODES = {"uint16": 8, "int32": 4}


def id_type(vocab_size: int | None, bits: int | None) -> str:
    fits_16 = vocab_size is not None and vocab_size <= 1 << 16
    if bits == 16 and vocab_size is not None and not fits_16:
        raise EtlError(
            f"a vocabulary of {vocab_size:,} does not fit 16 bits", fix="remove `token_bits`, or set it to 32"
        )
    return "uint16" if bits == 16 or (bits is None and fits_16) else "int32"


def write_pair(parts: Iterable[pq.ParquetFile], bin_path: Path, idx_path: Path, dtype: str) -> int:
    """Write one sequence per document. Returns the number of tokens."""
    lengths = [np.zeros(0, np.int32)]
    with bin_path.open("wb") as file:
        for lists in (chunk for part in parts for chunk in _token_column(part).chunks):
            flat = lists.flatten()
            if lists.null_count or flat.null_count:
                raise EtlError("the column `tokens` holds a null", fix="filter those rows out in the model")
            ids = np.from_dlpack(flat)
            if len(ids) and (ids.min() < 0 or ids.max() > np.iinfo(dtype).max):
                raise EtlError(f"token ids from {ids.min()} to {ids.max()} do not fit {dtype}")
            file.write(ids.astype(dtype).data)
            lengths.append(np.from_dlpack(pc.list_value_length(lists)).astype(np.int32))
    sizes = np.concatenate(lengths)
    starts = (np.cumsum(sizes, dtype=np.int64) - sizes) * np.dtype(dtype).itemsize
    with idx_path.open("wb") as file:
        file.write(b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, _TYPE_CODES[dtype], len(sizes), len(sizes) + 1))
        for array in (sizes, starts, np.arange(len(sizes) + 1, dtype=np.int64)):
            file.write(array.data)
    return int(sizes.sum(dtype=np.int64))


def _token_column(part: pq.ParquetFile) -> pa.ChunkedArray:
    return part.read(["tokens"], use_threads=False)["tokens"]
