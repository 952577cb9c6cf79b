"""Tell a file's format from its first bytes, and from its name where text could be either."""

import re

import msgspec

from etl.display import excerpt
from etl.formats.layout import Layout
from etl.formats.readers.delimited import names_a_text_column
from etl.formats.readers.file_types import COMPRESSED, type_of
from etl.formats.records import DamagedError
from etl.formats.streams import Stream
from etl.formats.text import preview

_SIGNATURE = re.compile(
    rb"(?P<parquet>PAR1\x15)|(?P<arrow>ARROW1\0|\xff\xff\xff\xff)|(?P<warc>WARC/[01]\.)|(?P<pdf>%PDF-)"
    rb"|(?P<zip>PK\x03\x04|PK\x05\x06)|(?P<tar>.{257}ustar(  )?\0)",
    re.DOTALL,
)
_JSON_ARRAY = re.compile(r"\[\s*(\{\s*[\"}]|\]\s*$)")
_WITHIN_OBJECT = re.compile(r'\s*"')
_JSON_OBJECT = re.compile(r'\{\s*"[^"\n]*"\s*:')
_HTML = re.compile(r"(<\?xml[^>]*>\s*)?<(!doctype html|html)\b", re.IGNORECASE)
# The first entry of a Word file.
_WORD = (b"[Content_Types].xml", b"_rels/.rels", b"word/")
_WITH_SIGNATURE = ("parquet", "arrow", "warc", "pdf", "docx", "archive")
_LFS_POINTER = "version https://git-lfs"


def detect_format(name: str, stream: Stream, layout: Layout) -> str | None:
    """Return one of FORMATS, `zip` or `tar`, or None for a file that holds no text."""
    expected = layout.format or type_of(name)
    if signature := _SIGNATURE.match(stream.head):
        is_docx = signature["zip"] and (type_of(name) == "docx" or stream.head[30:].startswith(_WORD))
        return "docx" if is_docx else signature.lastgroup
    start = preview(stream.head, layout.encoding).lstrip()
    looks_like_json = bool(_JSON_OBJECT.match(start) or _JSON_ARRAY.match(start))
    if start.startswith(_LFS_POINTER):
        raise DamagedError("this is a Git LFS pointer, and not the data", fix="run `git lfs pull`")
    if start.startswith("filedesc://"):
        fix = "convert it to WARC, as `warcio recompress` does"
        raise DamagedError("this is an ARC crawl, which cannot be read", fix=fix)
    # Browsers unpack a download and keep its name, so text under such a name is no damage.
    is_not_unpacked = COMPRESSED.search(name) and not stream.is_unpacking and ("\0" in start or not start)
    if is_not_unpacked or (expected in _WITH_SIGNATURE and (layout.format or not looks_like_json)):
        found = f"starts with {excerpt(start, 40)}" if start else "is empty"
        raise DamagedError(f"cannot read the file: it {found}, unlike any file of its type")

    if expected in ("json", "jsonl"):
        return _json_form(start)
    if layout.format or expected == "html":
        return expected
    if expected in ("markup", "code"):  # .jl is Julia, and Scrapy's name for JSONL
        first, _, later = start.partition("\n")
        return "jsonl" if looks_like_json and _JSON_OBJECT.match(later) and _is_json(first) else "text"
    if looks_like_json:
        return _json_form(start)
    if expected in ("csv", "tsv") or "\0" in start:
        return None if expected == "other" else expected
    if _HTML.match(start):
        return "html"
    return "csv" if names_a_text_column(start, layout.text_names) else "text"


def _json_form(start: str) -> str:
    """Return `json` for a list of records, or for records of several lines each, and otherwise `jsonl`."""
    first_line, _, later = start.rstrip().partition("\n" if "\n" in start else "\r")
    if later and _is_json(first_line):
        return "jsonl"
    is_indented = start[:1] == "{" and _WITHIN_OBJECT.match(later)
    return "json" if is_indented or _JSON_ARRAY.match(start) else "jsonl"


def _is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True
