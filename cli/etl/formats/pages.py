"""The main content of a web page, by resiliparse."""

import codecs
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import detect_encoding, map_encoding_to_html5
from resiliparse.parse.html import HTMLTree

from etl.formats.text import NOT_UTF8, encoding_of, mend

# Finding the main content takes time in the square of the depth. Browsers stop at 512 too.
_DEPTH = 512
_TOO_DEEP = ">".join("*" * _DEPTH)


class Page(NamedTuple):
    text: str
    title: str


def extract_page(html: str) -> Page:
    """All the visible text, where no main content can be told."""
    tree = HTMLTree.parse(html)
    is_too_deep = html.count("<") > 4 * _DEPTH and tree.document and tree.document.query_selector(_TOO_DEEP)
    extract = partial(extract_plain_text, tree, alt_texts=False, list_bullets=False)
    text = "" if is_too_deep else extract(main_content=True, comments=False)
    return Page(text.strip() or extract().strip(), tree.title or "")


def decode_page(data: bytes, charset: str | None) -> tuple[str, str | None]:
    """Valid UTF-8 is taken as that, since servers often state a default that does not hold."""
    if encoding_of(data) != "utf-8":
        return data.decode(encoding_of(data), "replace"), None
    if b"\x1b$" not in data:  # ISO-2022-JP is valid UTF-8 too
        with suppress(UnicodeDecodeError):
            # Crawlers cut long pages, at times within a character.
            return codecs.getincrementaldecoder("utf-8")().decode(data), None
    stated = charset and map_encoding_to_html5(charset, False)
    encoding = stated or detect_encoding(data, from_html_meta=True) or "utf-8"
    if codecs.lookup(encoding).name == "utf-8":
        return mend(data.decode(errors="surrogateescape"))
    text = data.decode(encoding, "replace")
    return text, NOT_UTF8 if "\ufffd" in text else None
