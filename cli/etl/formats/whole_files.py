"""Files that are one document each: text, Markdown, source code, HTML, PDF and DOCX."""

import importlib
import io
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from etl.errors import EtlError
from etl.formats.limits import RECORD_BYTES
from etl.formats.records import Record, encode, too_large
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
        fault = None if fields["text"] else "it holds no text; a scan needs OCR first"
    elif "\0" in preview(stream.head, encoding):
        fault = "not text: it holds zero bytes"
    elif format == "html":
        from etl.formats.pages import decode_page, extract_page

        html, repair = decode(data, encoding) if encoding else decode_page(data, None)
        fields |= extract_page(html)._asdict()
    else:
        fields["text"], repair = decode(data, encoding)
    yield Record(1, data[:_SHOWN_BYTES], fault=fault) if fault else Record(1, encode(fields), repair)


def _pdf_text(data: bytes) -> str:
    pages = []
    with closing(_extra("pypdfium2").PdfDocument(data)) as document:
        for page in document:
            with closing(page), closing(page.get_textpage()) as characters:
                pages.append(characters.get_text_bounded().strip())
    # PDFium marks a hyphen that breaks a word at the end of a line.
    return "\n\n".join(filter(None, pages)).replace("\r\n", "\n").replace("\x02", "").replace("\ufffe", "")


def _docx_text(data: bytes, stream: Stream) -> str:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        stream.count_unpacked(sum(member.file_size for member in archive.infolist()))
    return "\n\n".join(_blocks(_extra("docx").Document(io.BytesIO(data)).element.body))


def _blocks(element: Any) -> Iterator[str]:
    """Paragraphs and tables in order, also from within the controls that python-docx passes over."""
    for child in element:
        tag = str(child.tag).rpartition("}")[2]
        if tag == "p":
            # A text box is stored twice, the second time for older programs.
            runs = child.xpath(".//w:r[not(ancestor::w:moveFrom or ancestor::*[local-name()='Fallback'])]")
            if text := "".join(run.text for run in runs).strip():
                yield text
        elif tag == "tbl":
            rows = ("\t".join(" ".join(_blocks(cell)) for cell in row.tc_lst) for row in child.tr_lst)
            yield "\n".join(rows)
        else:
            yield from _blocks(child)


def _extra(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        fix = "run `pip install 'corpus-etl[documents]'`, or leave such files out with `exclude`"
        raise EtlError("reading PDF and DOCX needs the extra `documents`", fix=fix) from error
