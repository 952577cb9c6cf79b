"""Parse an HTTP response as a crawler stored it."""

import gzip
import http.client
import io
import re
import zlib
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, NamedTuple

from fastwarc.warc import WarcRecord

from etl.formats.limits import RECORD_BYTES
from etl.formats.streams import HEAD_BYTES
from etl.formats.text import preview

_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]+[ \t]*(;[^\r\n]*)?\r?\n")
_CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
_GZIP = b"\x1f\x8b"
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")
_PARTIAL_CONTENT = 206
# Robots directives, also for one crawler by name. `none` and `noindex` are about search.
_NO_AI = re.compile(r"(?i)\b(noai|noml|notrain|disallowaitraining)\b")


class Response(NamedTuple):
    status: int
    # By their names in lower case.
    headers: dict[str, str]
    stored: bytes

    @property
    def opts_out(self) -> bool:
        """Whether the headers opt the page out of AI training."""
        reservations = self.headers.get("tdm-reservation", "").split(",")
        return "1" in map(str.strip, reservations) or bool(
            _NO_AI.search(self.headers.get("x-robots-tag", ""))
        )

    def body(self) -> tuple[bytes, bool]:
        """Return the decoded body and whether it is cut short, or raise OSError.

        Some crawlers store a decoded body under the headers of an encoded one.
        """
        body, length = self.stored, self.headers.get("content-length", "")
        if "chunked" in self.headers.get("transfer-encoding", "").lower() and _CHUNK_SIZE.match(body):
            body, is_cut = _joined(body)
        else:
            is_cut = bool(re.fullmatch("[0-9]{1,18}", length)) and len(body) < int(length)
        coding = self.headers.get("content-encoding", "").lower()
        if body.startswith(_GZIP) and "gzip" not in coding:
            coding = "gzip"
        if body and coding not in ("", "identity"):
            packed, body = body, _unpacked(body, coding, is_cut)
            if not length and packed.startswith(_GZIP) and len(body) <= RECORD_BYTES:
                is_cut = is_cut or _lacks_its_end(packed)
        return body, is_cut or self.status == _PARTIAL_CONTENT


def parse_response(block: bytes) -> Response:
    """Parse a WARC record's block, or raise OSError."""
    record = WarcRecord()
    record.set_bytes_content(block)
    record.is_http = True
    record.parse_http(auto_decode="none", quirks_mode=True)
    headers: dict[str, str] = {}
    for written, value in record.http_headers.items():
        name = written.lower()
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return Response(record.http_headers.status_code or 0, headers, record.reader.read())


def _joined(chunks: bytes) -> tuple[bytes, bool]:
    """Join the chunks of a chunked body, and also return whether the last one is missing."""
    file, pieces = _Kept(_CHUNKED + chunks), []
    socket: Any = SimpleNamespace(makefile=lambda mode: file)
    response = http.client.HTTPResponse(socket)
    response.begin()
    try:
        while piece := response.read1(HEAD_BYTES):
            pieces.append(piece)
    except http.client.HTTPException:
        if file.read(1):
            raise OSError("its chunks do not have the sizes that they state") from None
        return b"".join(pieces), True
    return b"".join(pieces), False


class _Kept(io.BytesIO):
    """This buffer stays open after a fault, to show whether the fault was at its end."""

    def close(self) -> None:
        pass


def _lacks_its_end(packed: bytes) -> bool:
    """Return whether a gzip stream is cut short, which urllib3 does not report."""
    with suppress(gzip.BadGzipFile, zlib.error):  # for bytes after its end
        try:
            gzip.GzipFile(fileobj=io.BytesIO(packed)).read(RECORD_BYTES + 1)
        except EOFError:
            return True
    return False


def _unpacked(body: bytes, coding: str, is_cut: bool) -> bytes:
    """Decompress a body, stopping just beyond the size limit of a record."""
    import urllib3  # most crawls store their pages unpacked

    response = urllib3.HTTPResponse(io.BytesIO(body), {"content-encoding": coding}, preload_content=False)
    unpacked, is_whole = bytearray(), False
    with suppress(urllib3.exceptions.DecodeError):
        while len(unpacked) <= RECORD_BYTES and (piece := response.read1(HEAD_BYTES)):
            unpacked += piece
        is_whole = True
    is_text = not _CONTROL.search(preview(body[:512], None))
    if unpacked and unpacked != body and (is_whole or (is_cut and not is_text)):
        return bytes(unpacked)
    if is_text:
        return body
    if is_whole and not unpacked and not is_cut:
        return b""
    raise OSError(f"its body cannot be unpacked as {coding}")
