"""Read JSONL and Parquet files as blocks of records."""

import codecs
import hashlib
from collections.abc import Iterator
from typing import BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from etl.errors import EtlError
from etl.formats.documents import Block
from etl.formats.limits import PART_BYTES, ROW_GROUP_BYTES
from etl.formats.locate import InputFile

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh": "bz2"}


def read_blocks(file: InputFile, format: str | None) -> Iterator[Block]:
    try:
        with file.path.open("rb") as raw:
            start = raw.read(4)
            raw.seek(0)
            if format == "parquet" or (format is None and start == b"PAR1"):
                yield from _parquet_blocks(file, raw)
            else:
                yield from _jsonl_blocks(file, raw, start)
    except (OSError, pa.ArrowException, UnicodeError) as error:
        fix = "if it is damaged or cut short, fetch it again, or leave it out of the source"
        cause = f"cannot read the file: {getattr(error, 'strerror', None) or error}"
        raise EtlError(cause, file=file.path, fix=fix) from error


def _jsonl_blocks(file: InputFile, raw: BinaryIO, start: bytes) -> Iterator[Block]:
    compression = next((name for magic, name in _COMPRESSIONS.items() if start.startswith(magic)), None)
    # pyarrow's streams notice a cut or a bad checksum, which DuckDB's do not.
    stream = pa.input_stream(raw, compression=compression) if compression else raw
    next_line = next_record = 1
    position = 0
    for lines, digest in _line_groups(stream):
        numbers = [number for number, line in enumerate(lines, next_line) if line and not line.isspace()]
        records = lines if len(numbers) == len(lines) else [lines[number - next_line] for number in numbers]
        if records:
            # Blank lines move the line numbers of rejected rows.
            yield Block(
                file.name, next_record, records, numbers, f"{next_line}:{digest}", raw.tell() - position
            )
            position = raw.tell()
        next_line += len(lines)
        next_record += len(records)


def _line_groups(stream: BinaryIO) -> Iterator[tuple[list[bytes], str]]:
    """Whole lines, about a part's worth at a time, with a hash of them."""
    unfinished: list[bytes] = []
    for chunk in _utf8_chunks(stream):
        lines = _split_lines(chunk)
        rest = lines.pop()
        if lines:
            checksum = hashlib.sha256(b"".join(unfinished))
            checksum.update(memoryview(chunk)[: len(chunk) - len(rest)])
            lines[0] = b"".join([*unfinished, lines[0]])
            unfinished = []
            yield lines, checksum.hexdigest()
        unfinished.append(rest)
    if last := b"".join(unfinished):
        yield [last], hashlib.sha256(last).hexdigest()


def _split_lines(chunk: bytes) -> list[bytes]:
    """Like `split`, but `find` searches many bytes at a time."""
    lines, start = [], 0
    while (end := chunk.find(b"\n", start)) >= 0:
        lines.append(chunk[start:end])
        start = end + 1
    return [*lines, chunk[start:]]


def _utf8_chunks(stream: BinaryIO) -> Iterator[bytes]:
    chunk = stream.read(PART_BYTES)
    is_utf16 = chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    decoder = codecs.getincrementaldecoder("utf-16")()
    if chunk.startswith(codecs.BOM_UTF8):
        chunk = chunk[len(codecs.BOM_UTF8) :]
    while chunk:
        yield decoder.decode(chunk).encode() if is_utf16 else chunk
        chunk = stream.read(PART_BYTES)
    decoder.decode(b"", final=True)


def _parquet_blocks(file: InputFile, raw: BinaryIO) -> Iterator[Block]:
    parquet = pq.ParquetFile(raw)
    total = parquet.metadata.num_rows
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    widest = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=1)
    encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode
    lines: list[bytes] = []
    held, first = 0, 1
    for batch in parquet.iter_batches(
        min(1024, max(1, ROW_GROUP_BYTES // max(widest, 1))), use_threads=False
    ):
        for row in batch.to_pylist():
            lines.append(encode(row))
            held += len(lines[-1])
            if held >= PART_BYTES or first + len(lines) > total:
                digest = hashlib.sha256(b"\n".join(lines)).hexdigest()
                numbers = list(range(first, first + len(lines)))
                yield Block(file.name, first, lines, numbers, digest, file.size * len(lines) // total)
                lines, held, first = [], 0, first + len(lines)
