"""Find personal data by its form."""

import re
from collections.abc import Collection, Iterator
from itertools import groupby

import pyarrow as pa

from ..arrays import offsets_and_bytes
from .candidates import AT_SIGN, BASE64, COLONS, KEY_BLOCK, NUMBER, PARAMETER, PREFIX, find_candidates
from .emails import email_at
from .hits import Hit, without_overlaps
from .networks import ipv6_in
from .numbers import numbers_in

_KNOWN_TOKEN = re.compile(
    rb"(?:AKIA|ASIA)[A-Z\d]{16}(?![A-Za-z\d])|AIza[\w-]{35}|(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|pypi-|xox[abeprs]-"
    rb"|[rs]k_(?:live|test)_|whsec_|sk-)(?=[\w-]*[A-Za-z\d]{16})[\w-]{20,}"
)
_OF_KNOWN_LENGTH = re.compile(rb"(?:gh[pousr]|npm|hf)_[A-Za-z\d]{30,40}|AIza.*")
_WORD_START = re.compile(rb"(?<=\\[nrt])|(?<![A-Za-z\d])(?=[A-Za-z])")
_LONGEST_PREFIX = len("github_pat")
_WEB_TOKEN = re.compile(rb"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*")
_SECRET_NAME = re.compile(
    rb"(?:(?:api|access|secret|private|auth)[ _-]?key|secret|token|password)[\"'\\]*(?: ?[:=] ?| is )[\"'\\]*"
    rb"(?P<head>[A-Za-z\d+/]*)\Z|bearer \Z",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(rb"[\w+/-]{20,500}+(?:\.[\w+/-]++){0,3}={0,2}")
_LOGIN = re.compile(rb"[^\s/:\"'\\?#<>]*:(?!\d*[/?#])([^\s\"\\<>]+)|(?=\D*\d)([\w-]{20,})")
_PLACEHOLDER = re.compile(rb"\$[{(]|\$[A-Z_]+@|\$[a-z_]+@|[{\[*]|%[s(]|%[A-Z_]+%|\.\.\.")
_WORD_FOR_A_PASSWORD = re.compile(rb"(?i:(?:your[_-]?)?(?:pass(?:word|wd)?|pwd))\]?|\$[A-Z_]+|%s")
_IN_QUERY = rb"[\w%+/=.~!*-]"
_SECRET_PARAMETER = re.compile(
    rb"(?:pass(?:word|wd)?|pwd)=(?![*.]|%s)(" + _IN_QUERY + rb"+)"
    rb"|(?:[\w-]*[_-]|session|refresh|private|client)?(?:sig|signature|token|secret|credential|auth|(?:api|access|auth)_?(?:key|token)|awsaccesskeyid)"
    rb"=(?=" + _IN_QUERY + rb"*\d|" + _IN_QUERY + rb"{24}|(?-i:(?:[a-z]+[A-Z]+){2}))(" + _IN_QUERY + rb"{6,})"
    rb"|key=(?=(?:[^\W\d]*\d+){3})([\w-]{20,})",
    re.IGNORECASE,
)
_KEY_BLOCK = re.compile(
    rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr]|[A-Za-z-]{4,12}: [^\n\\]{1,80})*+"
    rb"[A-Za-z\d+/=]{20,}+(?:(?:\s|\\[nr])++(?:[A-Za-z\d+/=]{20,}+|[A-Za-z\d+/=]++(?=(?:\s|\\[nr])*+(?:=|-----END))))*+"
    rb"(?:(?:\s|\\[nr])*+-----END [A-Z ]{0,30}-----)?"
)


def find_hits(
    texts: pa.Array, kinds: Collection[str], is_code: bool
) -> Iterator[tuple[int, bytes, list[Hit]]]:
    """Yield each row that has personal data, with its text and the hits in order. Positions count bytes."""
    if not kinds:
        return
    offsets, data = offsets_and_bytes(texts)
    for row, candidates in groupby(find_candidates(texts).tolist(), lambda candidate: candidate[0]):
        text = data[offsets[row] : offsets[row + 1]].tobytes()
        hits = [hit for _, *candidate in candidates for hit in _hits_at(text, is_code, *candidate)]
        if not hits:
            continue
        if "secret" not in kinds:  # a password is then hidden as the address that it looks like
            hits = [hit for hit in hits if hit.kind != "secret" or not text.startswith(b"@", hit.end)]
        # An address that stays shields no number, or the gate would find one in what it takes for code.
        hits = [hit for hit in hits if hit.kind in kinds or not hit.kind.endswith("email")]
        if wanted := [hit for hit in without_overlaps(hits, len(text)) if hit.kind in kinds]:
            yield row, text, wanted


def _hits_at(text: bytes, is_code: bool, candidate: int, start: int, end: int) -> Iterator[Hit]:
    if candidate == NUMBER:
        yield from numbers_in(text, start, end, is_code)
    elif candidate == AT_SIGN:
        yield from _at_sign(text, start, is_code)
    elif candidate == PARAMETER:
        if found := _SECRET_PARAMETER.match(text, start):
            yield Hit(*found.span(found.lastindex or 0), "secret")
    elif candidate == PREFIX:
        yield from _prefixed(text, start)
    elif candidate == BASE64:
        yield from _named_base64(text, start, end)
    elif candidate == COLONS:
        yield from ipv6_in(text, start, end)
    elif found := _KEY_BLOCK.match(text, start) if candidate == KEY_BLOCK else _token(text, start):
        yield Hit(*found.span(), "secret")


def _prefixed(text: bytes, at: int) -> Iterator[Hit]:
    """Yield a key with a known prefix, also if it has no digit or is a part of a longer name."""
    for word in _WORD_START.finditer(text, max(at - _LONGEST_PREFIX, 0), at + 1):
        # A placeholder repeats a letter, and a name in code has few capitals.
        if (found := _KNOWN_TOKEN.match(text, word.start())) and len(set(found[0][-16:])) > 4:
            capitals = sum(map(found[0].count, range(65, 91)))
            if 4 * capitals > len(found[0]) or _OF_KNOWN_LENGTH.fullmatch(found[0]):
                yield Hit(*found.span(), "secret")


def _at_sign(text: bytes, at: int, is_code: bool) -> Iterator[Hit]:
    """Yield the e-mail address at an `@`, or the password as in `https://ann:hunter2@host`.

    A long user name without a password is a token.
    """
    scheme = text.rfind(b"://", max(at - 300, 0), at)
    if scheme > 0 and (login := _LOGIN.fullmatch(text, scheme + 3, at)):
        span = login.span(login.lastindex or 0)
        if _WORD_FOR_A_PASSWORD.fullmatch(text, *span):
            return
        if not _PLACEHOLDER.match(text, *span):
            yield Hit(*span, "secret")
    yield from email_at(text, at, is_code)


def _named_base64(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Yield a named secret in Base64, such as AWS's, which slashes cut into pieces too short for a token."""
    value = text[start:end]
    is_mixed = sum(map(value.count, range(65, 91))) > len(value) // 5 and value.count(b"/") < len(value) // 5
    if is_mixed and end - start <= 500 and _SECRET_NAME.search(text, max(start - 60, 0), start):
        yield Hit(start, end + (2 if text.startswith(b"==", end) else text.startswith(b"=", end)), "secret")


def _token(text: bytes, start: int) -> re.Match[bytes] | None:
    start += text[start - 1 : start + 1] in (b"\\n", b"\\r", b"\\t")
    if found := _KNOWN_TOKEN.match(text, start) or _WEB_TOKEN.match(text, start):
        return found
    if named := _SECRET_NAME.search(text, max(start - 60, 0), start):
        value = _SECRET_VALUE.match(text, named.start("head") if named["head"] else start)
        # A name in code has few digits, and they stand together.
        return value if value and len(re.findall(rb"\d+", value[0])) >= 3 else None
    return None
