"""Read files that are one document each: text, Markdown, source code, HTML, PDF and DOCX."""

import importlib
import io
import zipfile
from collections.abc import Iterator

from etl.errors import EtlError
from etl.formats.limits import RECORD_BYTES
from etl.formats.records import NO_TEXT, Record, encode, too_large
from etl.formats.streams import Stream
from etl.formats.text import decode, preview

_SHOWN_BYTES = 200


def read_whole(stream: Stream, name: str, format: str, encoding: str | None) -> Iterator[Record]:
    data = stream.read(RECORD_BYTES + 1)
    fields, repair, fault = {"id": name}, None, None
    if len(data) > RECORD_BYTES:
        yield too_large(1, data)
        return
    if format in ("pdf", "docx"):
        fields["text"] = _pdf_text(data) if format == "pdf" else _docx_text(data, stream)
        fault = None if fields["text"] else NO_TEXT
    elif "\0" in preview(stream.head, encoding):
        fault = "not text: it holds zero bytes"
    elif format == "html":
        from etl.formats.readers.pages import decode_page

        html, repair = decode(data, encoding) if encoding else decode_page(data)
        yield Record(1, encode(fields), repair, page=html)
        return
    else:
        fields["text"], repair = decode(data, encoding)
    yield Record(1, data[:_SHOWN_BYTES], fault=fault) if fault else Record(1, encode(fields), repair)


def _pdf_text(data: bytes) -> str:
    _require_extra("pypdfium2")
    from etl.formats.readers.pdf.document import pdf_text

    return pdf_text(data)


def _docx_text(data: bytes, stream: Stream) -> str:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        stream.count_unpacked(sum(member.file_size for member in archive.infolist()))
    _require_extra("docx")
    from etl.formats.readers.word.document import word_text

    return word_text(data)


def _require_extra(module: str) -> None:
    try:
        importlib.import_module(module)
    except ImportError as error:
        fix = "run `pip install 'corpus-etl[documents]'`, or leave such files out with `exclude`"
        raise EtlError("reading PDF and DOCX needs the extra `documents`", fix=fix) from error
