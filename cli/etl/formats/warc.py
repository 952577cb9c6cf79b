"""WARC and WET files as records: one for each page that was fetched or converted."""

import re
from collections.abc import Iterator
from typing import Any

from fastwarc.warc import ArchiveIterator, WarcRecord

from etl.formats.limits import RECORD_BYTES
from etl.formats.pages import decode_page, extract_page
from etl.formats.records import DamagedError, Record, encode, too_large
from etl.formats.streams import Stream

_CONTENT_TYPES = ("response", "resource", "conversion")
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_TEXT_TYPES = ("text/plain", "text/markdown")
_HTML = re.compile(rb"\s*<")
# These become columns, or describe only the container.
_NOT_META = ("warc-record-id", "warc-target-uri", "content-length", "content-type")


def read_warc(stream: Stream) -> Iterator[Record]:
    """A record's `line` is its number among all in the file."""
    records = ArchiveIterator(stream, parse_http=False, stream_detect=False, fsspec_args=False)
    for number, record in enumerate(records, 1):
        headers = record.headers
        # Wget files its own log as a resource.
        is_content = headers.get("WARC-Type") in _CONTENT_TYPES and not _url(record).startswith("metadata:")
        block = record.reader.read(RECORD_BYTES + 1) if is_content else b""
        # fastwarc gives a record that is cut short as if it were whole.
        if str(len(block) + record.consume()) != (headers.get("Content-Length") or "").strip():
            raise DamagedError("this WARC record is cut short", line=number)
        if is_content:
            yield too_large(number, block) if len(block) > RECORD_BYTES else _page(number, record, block)


def _page(number: int, record: WarcRecord, block: bytes) -> Record:
    def rejected(reason: str, is_excused: bool = True) -> Record:
        return Record(number, encode(record.headers.to_dict()), fault=reason, is_excused=is_excused)

    body, content_type = block, record.headers.get("Content-Type") or ""
    if record.is_http:
        try:
            response, body = _response(block)
        except OSError as error:
            return rejected(f"not a valid HTTP response: {error}", is_excused=False)
        content_type = response.http_headers.get("Content-Type") or ""
        if not 200 <= (status := response.http_headers.status_code or 0) < 300:
            return rejected(f"HTTP status {status}")
    if len(body) > RECORD_BYTES:
        return too_large(number, block)
    media = content_type.partition(";")[0].strip().lower() or (
        "text/html" if _HTML.match(body) else "unknown"
    )
    if media not in (*_HTML_TYPES, *_TEXT_TYPES):
        return rejected(f"not a text page: {media}")

    charset = re.search(r"charset=[\"']?([\w-]+)", content_type, re.IGNORECASE)
    text, repair = decode_page(body, charset[1] if charset else None)
    fields: dict[str, Any] = {"id": (record.record_id or "").strip("<>") or None, "url": _url(record) or None}
    fields |= extract_page(text)._asdict() if media in _HTML_TYPES else {"text": text}
    fields |= {name: value for name, value in record.headers.items() if name.lower() not in _NOT_META}
    return Record(number, encode(fields), repair)


def _response(block: bytes) -> tuple[WarcRecord, bytes]:
    """Some crawlers store a decoded body under the headers of an encoded one."""

    def parsed(decoding: Any) -> tuple[WarcRecord, bytes]:
        response = WarcRecord()
        response.set_bytes_content(block)
        response.is_http = True
        response.parse_http(auto_decode=decoding, quirks_mode=True)
        return response, response.reader.read(RECORD_BYTES + 1)

    try:
        return parsed("all")
    except OSError:
        response, body = parsed("none")
        if b"\0" in body or body.startswith(b"\x1f\x8b"):
            raise
        return response, body


def _url(record: WarcRecord) -> str:
    return (record.headers.get("WARC-Target-URI") or "").strip("<>")
