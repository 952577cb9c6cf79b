"""Small text files as editors and spreadsheets save them."""

import codecs
from pathlib import Path

from etl.errors import ProjectError


def read_text(path: Path) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, without a byte order mark and with plain newlines."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ProjectError(f"cannot read the file: {error.strerror}", file=path) from error
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
