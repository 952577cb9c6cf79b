"""Text as editors and spreadsheets save it."""

import codecs
import io
import json
import re
from pathlib import Path
from typing import Any

from etl.errors import ProjectError

NOT_UTF8 = "bytes that are not UTF-8 became U+FFFD; set `encoding` if the file has another, like windows-1252"
READ_AS_WINDOWS = "not UTF-8, so read as Windows-1252; set `encoding` if the file has another"

_UNDECODED = re.compile("[\udc80-\udcff]")
_BEYOND_ASCII = re.compile("[^\0-\x7f]")


def encoding_of(head: bytes, declared: str | None = None) -> str:
    """A byte order mark wins over what was declared."""
    found = json.detect_encoding(head)
    is_marked = found in ("utf-8-sig", "utf-16", "utf-32")
    return codecs.lookup(declared).name if declared and not is_marked else found


def preview(head: bytes, declared: str | None) -> str:
    """The start of a file, to tell what it is. It may end within a character."""
    return head.decode(encoding_of(head, declared), "replace")


def as_text(stream: Any, encoding: str) -> io.TextIOWrapper:
    """With plain newlines. Bytes that are not UTF-8 are kept for `mend`."""
    return io.TextIOWrapper(stream, encoding, "surrogateescape" if encoding.startswith("utf-8") else "strict")


def mend(text: str) -> tuple[str, str | None]:
    """The text without undecoded bytes, and what was done about them."""
    if text.isascii() or not _UNDECODED.search(text):
        return text, None
    data = text.encode(errors="surrogateescape")
    if 2 * len(_UNDECODED.findall(text)) > len(_BEYOND_ASCII.findall(text)):
        return data.decode("cp1252", "replace"), READ_AS_WINDOWS
    return data.decode(errors="replace"), NOT_UTF8


def decode(data: bytes, declared: str | None = None) -> tuple[str, str | None]:
    return mend(as_text(io.BytesIO(data), encoding_of(data, declared)).read())


def read_text(path: Path) -> str:
    """A file of the project."""
    try:
        return decode(path.read_bytes())[0]
    except OSError as error:
        raise ProjectError(f"cannot read the file: {error.strerror}", file=path) from error
    except UnicodeError as error:
        raise ProjectError(f"cannot read the file: {error}", file=path, fix="save it as UTF-8") from error
