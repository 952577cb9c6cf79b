"""Normalize texts and URLs into keys that are the same for copies."""

import re
from contextlib import suppress
from posixpath import normpath
from urllib.parse import quote, unquote_to_bytes, urlsplit

import numpy as np
import pyarrow as pa

from etl import Batch, udf

from ..arrays import Array, bytes_array, offsets_and_bytes
from ..characters import DIGIT, LETTER, WEIGHT_SHIFT, decode, encode, lower_case, script_classes
from ..kernels import kernel

_TRACKING = re.compile(
    r"utm_\w+|[dg]clid|[gw]braid|fbclid|msclkid|yclid|srsltid|igshid|mc_[ce]id|_ga|_gl|(php|j)sess(ion)?id",
    re.IGNORECASE,
)
_INDEX_PAGE = re.compile(r"/index\.(html?|php)$")
_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z\d+.-]*:(?!\d)|//")


@udf
def normalize_text(text: Batch[str]) -> Batch[str]:
    """Return a text's words in lower case, with one space between them. A text without words stays as it is.

    Example: normalize_text('Red,  FOX!') => 'red fox'
    """
    offsets, data = offsets_and_bytes(text)
    # A letter's lower case can take one more byte.
    written, ends = np.empty(2 * (offsets[-1] - offsets[0]), np.uint8), np.zeros(len(offsets), np.int64)
    _normalize_each(offsets, data, script_classes(), lower_case(), written, ends)
    return bytes_array(ends, written[: ends[-1]], pa.large_string())


@udf
def canonical_url(url: str) -> str | None:
    """Return one spelling for all the addresses of a page.

    An empty URL gives null, and what is no web address stays as it is. The scheme, `www.`, a default port,
    the fragment, tracking parameters, `index.html` and a last `/` go. The parameters are sorted, and the
    escapes made alike.

    Example: canonical_url('https://www.example.org/a/?utm_source=x#top') => 'example.org/a'
    """
    url = url.strip()
    with suppress(ValueError):
        parts = urlsplit(url if _SCHEME.match(url) else f"//{url}")
        if parts.hostname and parts.scheme in ("", "http", "https") and "." in parts.hostname:
            host = parts.hostname.rstrip(".").encode("idna").decode().removeprefix("www.")
            port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
            path = normpath("/" + "/".join(map(_escaped, parts.path.lstrip("/").split("/"))))
            pairs = (pair.replace("+", " ").partition("=") for pair in parts.query.split("&") if pair)
            kept = [
                (_escaped(name), _escaped(value)) for name, _, value in pairs if not _TRACKING.fullmatch(name)
            ]
            query = "&".join(f"{name}={value}" for name, value in sorted(kept, key=lambda pair: pair[0]))
            # An application may keep its page after the #.
            route = f"#{parts.fragment}" if parts.fragment.startswith(("!", "/")) else ""
            return f"{host}{port}{_INDEX_PAGE.sub('', path).rstrip('/')}{'?' * bool(query)}{query}{route}"
    return url or None


def _escaped(piece: str) -> str:
    return quote(unquote_to_bytes(piece), safe="")


@kernel
def _normalize_each(
    offsets: Array, data: Array, classes: Array, lower: Array, written: Array, ends: Array
) -> None:
    for row in range(len(offsets) - 1):
        at, end = offsets[row], ends[row]
        has_gap, is_spaced = False, False
        while at < offsets[row + 1]:
            point, at = decode(data, at)
            kind = classes[np.uint64(point)]
            if kind & (LETTER | DIGIT):
                # Where a script has no spaces, they mean nothing.
                if has_gap and is_spaced and not kind >> WEIGHT_SHIFT:
                    end = encode(32, written, end)
                end = encode(np.int64(lower[np.uint64(point)]) if point < len(lower) else point, written, end)
                is_spaced = not kind >> WEIGHT_SHIFT
            has_gap = not kind & (LETTER | DIGIT)
        if end == ends[row]:
            for byte in data[offsets[row] : offsets[row + 1]]:
                written[end] = byte
                end += 1
        ends[row + 1] = end
