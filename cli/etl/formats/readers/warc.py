"""Read WARC and WET files as records: one for each page that was fetched or converted."""

import re
from collections.abc import Iterator
from typing import Any

from fastwarc.warc import ArchiveIterator, WarcRecord

from etl.formats.limits import RECORD_BYTES
from etl.formats.readers.pages import decode_page
from etl.formats.readers.responses import parse_response
from etl.formats.records import DamagedError, Record, encode, too_large
from etl.formats.streams import Stream

_CONTENT_TYPES = ("response", "resource", "conversion")
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_TEXT_TYPES = ("text/plain", "text/markdown")
_HTML = re.compile(rb"(\xef\xbb\xbf)?\s*<")
# These become columns, or describe only the container.
_NOT_META = ("warc-record-id", "warc-target-uri", "content-length", "content-type")
_CUT_MARKS = ("WARC-Truncated", "WARC-Segment-Number")
_CUT = "a page is cut short, and has `truncated` in its `meta`"


def read_warc(stream: Stream, keeps_headers: bool) -> Iterator[Record]:
    """Yield a record for each page. Its `line` is its number among all WARC records in the file."""
    records = ArchiveIterator(stream, parse_http=False, stream_detect=False, fsspec_args=False)
    for number, record in enumerate(records, 1):
        headers = record.headers
        # Wget files its own log as a resource.
        is_content = headers.get("WARC-Type") in _CONTENT_TYPES and not _url(record).startswith("metadata:")
        block = record.reader.read(RECORD_BYTES + 1) if is_content else b""
        # fastwarc gives a record that is cut short as if it were whole.
        if str(len(block) + record.consume()) != (headers.get("Content-Length") or "").strip():
            raise DamagedError("this WARC record is cut short", line=number)
        if len(block) > RECORD_BYTES:
            yield too_large(number, block)
        elif is_content:
            yield _page(number, record, block, keeps_headers)


def _page(number: int, record: WarcRecord, block: bytes, keeps_headers: bool) -> Record:
    def rejected(reason: str, is_excused: bool = True) -> Record:
        return Record(number, encode(record.headers.to_dict()), fault=reason, is_excused=is_excused)

    url = _url(record) or None
    fields: dict[str, Any] = {"id": (record.record_id or "").strip("<>") or None, "url": url}
    fields |= {name: value for name, value in record.headers.items() if name.lower() not in _NOT_META}
    try:
        response = parse_response(block) if record.is_http else None
        if response and not 200 <= response.status < 300:
            return rejected(f"HTTP status {response.status}")
        content_type = (
            response.headers.get("content-type") if response else record.headers.get("Content-Type")
        ) or ""
        media = re.split("[;,]", content_type)[0].strip().lower()
        if media and media not in (*_HTML_TYPES, *_TEXT_TYPES):
            return rejected(f"not a text page: {media}")
        body, is_cut = response.body() if response else (block, False)
    except OSError as error:
        return rejected(f"not a valid HTTP response: {error}", is_excused=False)
    if len(body) > RECORD_BYTES:
        return too_large(number, block)
    if not media and not _HTML.match(body):
        return rejected("not a text page: unknown")

    charset = re.search(r"charset\s*=\s*[\"']?([\w-]+)", content_type, re.IGNORECASE)
    text, repair = decode_page(body, charset[1] if charset else None, url)
    if is_cut or any(record.headers.get(name) is not None for name in _CUT_MARKS):
        fields["truncated"], repair = True, _CUT
    if response and response.opts_out:
        fields["no_ai_training"] = True
    if media in _TEXT_TYPES:
        return Record(number, encode(fields | {"text": text}), repair)
    if response and keeps_headers:
        fields["http_headers"] = response.headers
    return Record(number, encode(fields), repair, page=text)


def _url(record: WarcRecord) -> str:
    return (record.headers.get("WARC-Target-URI") or "").strip("<>")
