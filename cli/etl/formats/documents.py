"""Turn input records into documents, or into rejected rows with a reason."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import Any

import msgspec
import pyarrow as pa

from etl.formats.arrays import integers, strings
from etl.formats.layout import DOCUMENT_COLUMNS, EVERY_FIELD, REJECTED_COLUMNS, Layout

Fields = dict[str, msgspec.Raw]  # values stay as written

_decode_fields = msgspec.json.Decoder(Fields).decode
_decode_text = msgspec.json.Decoder(str).decode
_encode = msgspec.json.Encoder().encode
_QUOTE = ord('"')
# Each escape is consumed whole, so that the `u` after an escaped backslash starts none.
_ESCAPE = re.compile(r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|\\.", re.IGNORECASE)


@dataclass
class Block:
    """Consecutive records of one file, each as a JSON object."""

    file: str
    first_record: int
    lines: list[bytes]
    line_numbers: list[int]
    digest: str
    input_bytes: int


@dataclass
class Parsed:
    documents: pa.Table
    rejected: pa.Table
    repaired: int
    fields: set[str] = field(default_factory=set)  # of the records that had no text


class _RejectedError(Exception):
    pass


def parse_block(block: Block, layout: Layout, limit: int | None = None) -> Parsed:
    documents: list[tuple[Any, ...]] = []
    rejected: list[tuple[Any, ...]] = []
    repaired = 0
    seen_fields: set[str] = set()
    prefix = f"{layout.source}\0{block.file}\0"
    for record, (line, number) in enumerate(
        zip(block.lines, block.line_numbers, strict=True), block.first_record
    ):
        if len(documents) == limit:
            break
        try:
            try:
                values = _document(_decode_fields(line), layout, seen_fields)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                values = _document(_repair(line), layout, seen_fields)
                repaired += 1
        except _RejectedError as reason:
            rejected.append(
                (block.file, number, str(reason), line.decode(errors="backslashreplace").rstrip("\r"))
            )
            continue
        doc_id = hashlib.md5(f"{prefix}{record}".encode(), usedforsecurity=False).hexdigest()
        own_id, source, url, text, meta, license = values
        documents.append((doc_id, own_id, source, url, text, meta, block.file, record, license, layout.kind))
    return Parsed(
        _table(documents, DOCUMENT_COLUMNS), _table(rejected, REJECTED_COLUMNS), repaired, seen_fields
    )


def _document(fields: Fields, layout: Layout, seen_fields: set[str]) -> tuple[Any, ...]:
    own_id = None
    if (written := fields.pop(layout.id_field, None)) is not None:
        plain = bytes(written)
        own_id = _decode_text(plain) if plain[0] == _QUOTE else None if plain == b"null" else plain.decode()
    source = _take_text(fields, "source")
    url, license = _take_text(fields, "url"), _take_text(fields, "license")
    if layout.text_field == EVERY_FIELD:
        text = "\n".join(_texts_in(msgspec.json.decode(_encode(fields)))) or None
    else:
        text = _take_text(fields, layout.text_field, keep_null=True)
    if text is None:
        seen_fields.update(fields)
        if layout.text_field not in fields:
            raise _RejectedError(f"no `{layout.text_field}` field")
        is_null = bytes(fields[layout.text_field]) == b"null"
        raise _RejectedError(f"`{layout.text_field}` is {'null' if is_null else 'not a string'}")
    meta = _encode(fields).decode() if fields else "{}"
    return own_id, source or layout.table, url, text, meta, license or layout.license


def _take_text(fields: Fields, name: str, keep_null: bool = False) -> str | None:
    """Remove and return a string. A value of another type stays, and so ends up in `meta`."""
    written = fields.get(name)
    if written is None:
        return None
    if memoryview(written)[0] == _QUOTE:
        return _decode_text(fields.pop(name))
    if not keep_null and bytes(written) == b"null":
        del fields[name]
    return None


def _texts_in(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _texts_in(item)]
    return [value] if isinstance(value, str) else []


def _repair(line: bytes) -> Fields:
    """Mend bad UTF-8, lone surrogates, raw control characters and NaN, which other writers emit."""
    text = line.decode(errors="replace")
    text = _ESCAPE.sub(lambda escape: "\\ufffd" if escape[1] else escape[0], text)
    try:
        try:
            return _decode_fields(text)
        except msgspec.DecodeError:
            value = json.loads(text, strict=False, parse_float=msgspec.Raw, parse_constant=lambda _: None)
            if not isinstance(value, dict):
                raise _RejectedError("not a JSON object") from None
            return _decode_fields(_encode(value))
    except RecursionError:
        raise _RejectedError("nested too deeply") from None
    except ValueError as error:
        raise _RejectedError(f"not valid JSON: {getattr(error, 'msg', error)}") from None


def _table(rows: list[tuple[Any, ...]], columns: dict[str, str]) -> pa.Table:
    values = list(zip(*rows, strict=True)) or [()] * len(columns)
    kinds = zip(columns.values(), values, strict=True)
    arrays = [integers(column) if kind == "BIGINT" else strings(column) for kind, column in kinds]
    return pa.Table.from_arrays(arrays, list(columns))
