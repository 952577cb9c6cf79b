"""Decode text in whatever encoding editors and spreadsheets save it."""

import codecs
import io
import json
import re
from pathlib import Path
from typing import Any

from etl.errors import ProjectError

NOT_UTF8 = "bytes that are not UTF-8 became U+FFFD; set `encoding` if the file has another, like windows-1252"

_BEYOND_ASCII = re.compile("[^\0-\x7f]")
_UNDECODED = re.compile("[\udc80-\udcff]")
# The detector takes its hint from a domain. Without this one, a lone `£5` passes for the Polish `Ł5`.
_WESTERN = "http://example.fr/"
_EVIDENCE = 64 << 10


def encoding_of(head: bytes, declared: str | None = None) -> str:
    """Return a file's encoding. A byte order mark wins over the declared one."""
    found = json.detect_encoding(head)
    is_marked = found in ("utf-8-sig", "utf-16", "utf-32")
    return codecs.lookup(declared).name if declared and not is_marked else found


def preview(head: bytes, declared: str | None) -> str:
    """Decode the start of a file to tell what it is. `head` may end within a character."""
    return head.decode(encoding_of(head, declared), "replace")


def as_text(stream: Any, encoding: str) -> io.TextIOWrapper:
    """Wrap a stream as text with plain newlines. Bytes that are not UTF-8 are kept for `mend`."""
    return io.TextIOWrapper(stream, encoding, "surrogateescape" if encoding.startswith("utf-8") else "strict")


def is_damaged_utf8(text: str) -> bool:
    """Return whether a text is UTF-8 with stray bytes. A detector would rule UTF-8 out, and garble it all."""
    return 2 * len(_UNDECODED.findall(text)) <= len(_BEYOND_ASCII.findall(text))


def other_encoding(text: str) -> str | None:
    """Guess the encoding of the lines that are not UTF-8, or return None if there are none."""
    if text.isascii() or not _UNDECODED.search(text):
        return None
    from frostwork.encoding import autodetect_encoding

    lines = "\n".join(filter(_UNDECODED.search, text.split("\n")))[:_EVIDENCE] + "\n"
    if is_damaged_utf8(lines):
        return "UTF-8"
    return autodetect_encoding(lines.encode(errors="surrogateescape"), url=_WESTERN)


def mend(text: str, encoding: str | None = None) -> tuple[str, str | None]:
    """Decode a text's leftover bytes, and say what was done. Lines of valid UTF-8 stay exact."""
    if text.isascii() or not _UNDECODED.search(text):
        return text, None
    from frostwork.encoding import decode as decode_as

    name = encoding or other_encoding(text) or "UTF-8"
    mended = "\n".join(
        decode_as(line.encode(errors="surrogateescape"), name) if _UNDECODED.search(line) else line
        for line in text.split("\n")
    )
    guess = f"not UTF-8, so read as {name[0].upper()}{name[1:]}; set `encoding` if the file has another"
    return mended, NOT_UTF8 if name == "UTF-8" else guess


def decode(data: bytes, declared: str | None = None) -> tuple[str, str | None]:
    return mend(as_text(io.BytesIO(data), encoding_of(data, declared)).read(), "UTF-8" if declared else None)


def read_text(path: Path) -> str:
    """Read a file of the project in any encoding, or raise ProjectError."""
    try:
        return decode(path.read_bytes())[0]
    except OSError as error:
        raise ProjectError(f"cannot read the file: {error.strerror}", file=path) from error
    except UnicodeError as error:
        raise ProjectError(f"cannot read the file: {error}", file=path, fix="save it as UTF-8") from error
