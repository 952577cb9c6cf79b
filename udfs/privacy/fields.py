"""Find personal data in a record's ids, addresses and other fields.

Unlike a text, these hold escapes that hide a value's form, and many numbers that only count or name things.
"""

import html
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import text_array
from .form_detectors import find_hits
from .hits import Hit, without_overlaps
from .number_forms import IN_DOI

_MAY_HIDE = r"%[0-7][0-9a-fA-F]|&#x?[0-9a-fA-F]+;|&commat;|\\[u/]|[\x{a0}\x{2000}-\x{200a}\x{202f}]"
_ESCAPE = re.compile(
    rb"%(?:25)*([0-7][0-9a-fA-F])|\\++(?:u([0-9a-fA-F]{4})|(/))|(&\#\d{2,3};|&\#x[0-7][0-9a-fA-F];|&commat;)"
    rb"|\xc2\xa0|\xe2\x80[\x80-\x8a\xaf]"
)
# The name that a value stands under, in JSON or in an address.
_NAME = re.compile(rb"""([\w-]{1,40})(?:\\*"\s*:[\s\[\d,.-]*(\\*")?|[=:])\Z""")
_ENCLOSING_NAME = re.compile(rb'([\w-]{1,40})\\*"\s*:\s*\{[^{}]*\Z')
_NAMES = {
    "card": re.compile(rb"(?i)(?<!dis)card|(?<![a-z])cc(?![a-z])"),
    "phone": re.compile(rb"(?i)phone|mobile|whatsapp|(?<![a-z])(tel|fax|cell)(?![a-z])"),
    "ssn": re.compile(rb"(?i)ssn|social"),
    "rrn": re.compile(rb"(?i)rrn"),
}
_ID_NAME = re.compile(rb"((?i:(?<![a-z])(id|uid|uuid|hash|seed|time|timestamp|ts)(s|_str)?)|Ids?)\Z")
# As in hero@2x.avif and lodash@latest.min.js.
_WEB_ASSET = re.compile(rb"[^@]*@[\w.-]*\.(avif|css|ico|m?js|woff2?)\b(?!\.)")
# A field's name says what its value is, however plain or short.
_SECRET_NAME = (
    r"pass(?:word|wd|phrase)|secret|(?:api|access|secret|private|auth)[_-]?key"
    r"|(?:api|access|auth|refresh|session|bearer)[_-]?token"
)
_MAY_BE_NAMED = (
    rf'(?i)(?:{_SECRET_NAME}|authorization)\\*"\s*:|(?:key|token|secret|sig|signature)=|\d{{7}}\.0\b'
)
_NAMED_SECRET = re.compile(
    rf'(?i)(?:(?:{_SECRET_NAME})\\*"\s*:\s*\\*"|authorization\\*"\s*:\s*\\*"(?:basic|bearer|token) )'
    r'(?P<field>[^\s"\\]{6,})(?=\\*")'
    rf"|[?&#](?:\w+_)?(?:{_SECRET_NAME}|token|sig|signature)=(?P<parameter>[\w%+/=.~-]{{6,}})".encode()
)
# A mask, a variable, a type or a switch.
_NO_SECRET = re.compile(
    rb"(?i)[<{\[].*[>}\]]\Z|\$[{(]|%3c|%[s(]|(.)\1+\Z|your|(?-i:\$?[A-Z]+(?:_[A-Z]+)+)\Z"
    rb"|(?:string|number|integer|boolean|object|required|optional|password|redacted|hidden|unknown|enabled|disabled)\Z"
)
# pandas writes whole numbers with `.0` in a column that has a missing value.
_WHOLE_FLOAT = re.compile(rb'([\w-]{1,40})\\*"\s*:\s*(?:\\*")?(\d{7,19}\.0)\b')
# As in 01-00000123, which is more often a shard and a record than a number with a trunk prefix.
_SERIAL = re.compile(rb"0\d*(?:-\d+)+")
_NUMBER_OPENS = re.compile(rb"[:,\[]\s*-?\Z")
_NUMBER_ENDS = re.compile(rb"\s*[,\]}]")


def field_hits(
    texts: pa.Array, kinds: Collection[str], is_code: bool, is_label: bool
) -> Iterator[tuple[int, bytes, list[Hit]]]:
    """Yield the personal data in fields, as `find_hits` does in texts.

    A label, such as an id or a URL, is full of digits that mean nothing.
    """
    found = {row: (text, hits) for row, text, hits in find_hits(texts, kinds, is_code)}
    escaped = np.from_dlpack(pc.indices_nonzero(pc.match_substring_regex(texts, _MAY_HIDE))).tolist()
    views = [_Plain(texts[row].as_py().encode()) for row in escaped]
    for at, _, hits in find_hits(text_array([one.text for one in views]), kinds, is_code) if views else ():
        text, known = found.get(escaped[at], (views[at].written, []))
        found[escaped[at]] = text, without_overlaps([*known, *map(views[at].as_written, hits)], len(text))
    for row, (text, hits) in found.items():
        found[row] = text, [hit for hit in hits if not _is_harmless(text, hit, is_label)]
    for row in np.from_dlpack(pc.indices_nonzero(pc.match_substring_regex(texts, _MAY_BE_NAMED))).tolist():
        text, known = found.get(row) or (texts[row].as_py().encode(), [])
        named = [hit for hit in _named_hits(text) if hit.kind in kinds]
        found[row] = text, without_overlaps([*named, *known], len(text))
    yield from ((row, text, hits) for row, (text, hits) in sorted(found.items()) if hits)


def _named_hits(text: bytes) -> Iterator[Hit]:
    for secret in _NAMED_SECRET.finditer(text):
        if not _NO_SECRET.match(secret[group := secret.lastgroup or 0]):
            yield Hit(*secret.span(group), "secret")
    for number in _WHOLE_FLOAT.finditer(text):
        whole = text_array([f'{{"{number[1].decode()}":{number[2][:-2].decode()}}}'])
        for _, _, hits in field_hits(whole, _NAMES, False, False):
            yield Hit(*number.span(2), hits[0].kind)


def _is_harmless(text: bytes, hit: Hit, is_label: bool) -> bool:
    before = text[max(hit.start - 120, 0) : hit.start]
    if hit.kind.endswith("email"):
        return bool(_WEB_ASSET.match(text, hit.start))
    if hit.kind != "secret" and IN_DOI.search(before):
        return True
    written, named = text[hit.start : hit.end], _NAME.search(before)
    if hit.kind == "phone" and _SERIAL.fullmatch(written):
        return bool(_ID_NAME.search(named[1]) if named else is_label)
    if hit.kind not in _NAMES or not written.isdigit():
        return False
    if named and _ID_NAME.search(named[1]):
        return True
    is_number = _NUMBER_OPENS.search(before) and _NUMBER_ENDS.match(text, hit.end)
    # The counts that `cleaned` adds name each kind, and would be a cue to the next number.
    is_cued_by_counts = b'"pii_counts"' in before
    names = (found[1] for found in (named, _ENCLOSING_NAME.search(before)) if found)
    return bool(is_label or is_number or is_cued_by_counts) and not any(map(_NAMES[hit.kind].search, names))


class _Plain:
    """Holds a value with its escapes undone, and knows where each byte came from."""

    def __init__(self, written: bytes) -> None:
        self.written = written
        # After each escape: the place in the plain text, and in the written one.
        self._places, self._written_places = [0], [0]
        self.text = _ESCAPE.sub(self._undo, written).decode()

    def as_written(self, hit: Hit) -> Hit:
        return Hit(self._place(hit.start), self._place(hit.end), hit.kind)

    def _place(self, plain: int) -> int:
        at = bisect_right(self._places, plain) - 1
        return self._written_places[at] + plain - self._places[at]

    def _undo(self, escape: re.Match[bytes]) -> bytes:
        character = chr(int(code, 16)) if (code := escape[1] or escape[2]) else "/" if escape[3] else " "
        character = html.unescape(escape[4].decode()) or " " if escape[4] else character
        plain = (" " if character.isspace() or character == "\\" else character).encode(errors="replace")
        self._places.append(self._places[-1] + escape.start() - self._written_places[-1] + len(plain))
        self._written_places.append(escape.end())
        return plain
