"""Decode the bytes of a web page."""

import codecs
from contextlib import suppress

from frostwork.encoding import autodetect_encoding, declared_encoding, decode, detect_encoding, resolve_label

from etl.formats.text import encoding_of, is_damaged_utf8

# Servers and templates state these by default, so any other label says more. None leaves it to the detector.
_DOUBT = {"UTF-8": 3, None: 2, "windows-1252": 1}


def decode_page(data: bytes, charset: str | None = None, url: str | None = None) -> tuple[str, str | None]:
    """Return a page's text and what was repaired. `charset` comes from the HTTP header."""
    # ISO-2022-JP is valid UTF-8 too. A search for one byte is many times faster than one for two.
    if b"\x1b" not in data or b"\x1b$" not in data:
        with suppress(UnicodeError):
            # Valid Unicode is taken as such, whatever the labels say. Crawlers may cut a character.
            return codecs.getincrementaldecoder(encoding_of(data))().decode(data), None
    label = min(resolve_label(charset or ""), declared_encoding(data), key=lambda name: _DOUBT.get(name, 0))
    if not data.isascii() and is_damaged_utf8(data.decode(errors="surrogateescape")):
        label = "UTF-8"
    elif label == "UTF-8":
        label = None
    encoding = detect_encoding(data, label or autodetect_encoding(data, url=url))
    text = decode(data, encoding).removeprefix("\ufeff")
    if "\ufffd" in text:
        return text, f"bytes of a page that are not {encoding} became U+FFFD"
    if label or encoding.startswith("UTF"):
        return text, None
    return text, f"a page that is not UTF-8 states no other charset, so read as {encoding}"
