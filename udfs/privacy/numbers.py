"""Find what a run of digits holds: an IPv4 address, an account, a card, a national id or a phone number.

Most long numbers are none of these. So one counts if its own form is telling, or if a word near it says
what it is. All patterns here work on UTF-8 bytes.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator

from .candidates import DASHES, SPACES
from .cards import CARD, card_in
from .hits import Hit, caseless, text_before, within
from .networks import ipv4_in
from .number_forms import FIELD_END, FIELD_START, IN_DOI, OTHER_CODE
from .phones import DATE_OR_RANGE, phones_in

_SSN = caseless(FIELD_START + r"(?!000|666|9)\d{3}([ -]?)(?!00)\d\d\1(?!0000)\d{4}" + FIELD_END)
_RRN = caseless(FIELD_START + r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])( ?- ?| ?)[1-8]\d{6}" + FIELD_END)
_IBAN = caseless(r"(?:\b|(?<=\\[nrt]))([a-z]{2})\d\d(?=[ a-z\d]{11})")
_IBAN_LENGTHS = {
    country.encode(): int(length)
    for length, countries in re.findall(
        r"(\d+):(\S+)",
        """15:NO 16:BE 18:DK,FI,FK,FO,GL,NL,SD 19:MK,SI 20:AT,BA,EE,KZ,LT,LU,MN,XK 21:CH,HR,LI,LV
        22:BG,BH,CR,DE,GB,GE,IE,ME,RS,VA 23:AE,GI,IL,IQ,OM,SO,TL 24:AD,CZ,ES,MD,PK,RO,SA,SE,SK,TN,VG
        25:LY,PT,ST 26:IS,TR 27:BI,DJ,FR,GR,IT,MC,MR,SM 28:AL,AZ,BY,CY,DO,GT,HN,HU,LB,NI,PL,SV
        29:BR,EG,PS,QA,UA 30:JO,KW,MU,YE 31:MT,SC 32:LC 33:RU""",
    )
    for country in countries.split(",")
}
_SSN_CUE = caseless(r"(?<![a-z])(?:ssn|social.security)")
_RRN_CUE = caseless(r"주민|등록번호|(?<![a-z])rrn")
_PLAIN = {mark.encode(): b"-" for mark in DASHES} | {mark.encode(): b" " for mark in SPACES}
_TYPOGRAPHIC = re.compile(b"|".join(_PLAIN))
_OPEN_RANGE = re.compile(rb"[1-9]\d{0,3}(?: \d{1,4})+(?:%s)\d" % "|".join(DASHES).encode())
# The most that a rule reads before or after a number.
_CONTEXT = 160


def numbers_in(text: bytes, start: int, end: int, is_code: bool) -> list[Hit]:
    """Return the personal data in a run of digits.

    Where two hits of a kind begin together, the earlier wins.
    """
    hits = list(_in_run(text, start, end, is_code))
    if not text[start:end].isascii():
        # A long dash may also end a number, so what was found counts too, unless it only opens a range.
        whole = [hit for hit in hits if hit.kind != "phone" or not _OPEN_RANGE.match(text, hit.start)]
        hits = [*_with_plain_marks(text, start, end, is_code), *whole]
    if hits and text.find(b"10.", max(start - 120, 0), end) >= 0:
        return [hit for hit in hits if not IN_DOI.search(text, max(hit.start - 120, 0), hit.start)]
    return hits


def _with_plain_marks(text: bytes, start: int, end: int, is_code: bool) -> Iterator[Hit]:
    """Yield the hits in a copy of the run in which odd spaces and dashes are replaced with those of ASCII."""
    first = done = max(start - _CONTEXT, 0)
    # The place of each mark in the copy, and the bytes that the copy lacks before the first, and after each.
    plain, places, lacking = bytearray(), [], [first]
    for mark in _TYPOGRAPHIC.finditer(text, first, end + _CONTEXT):
        if _PLAIN[mark[0]] == b" " or start < mark.start() < end:
            plain += text[done : mark.start()] + _PLAIN[mark[0]]
            done = mark.end()
            places.append(len(plain) - 1)
            lacking.append(done - len(plain))
    plain += text[done : end + _CONTEXT]
    written = [place + lack for place, lack in zip(places, lacking, strict=False)]
    run_start, run_end = (at - lacking[bisect_left(written, at)] for at in (start, end))
    for hit in _in_run(bytes(plain), run_start, run_end, is_code):
        begins, ends = (at + lacking[bisect_left(places, at)] for at in (hit.start, hit.end))
        yield Hit(begins, ends, hit.kind)


def _in_run(text: bytes, start: int, end: int, is_code: bool) -> Iterator[Hit]:
    run = text[start:end]
    if run.count(b".") >= 3:
        yield from ipv4_in(text, start, end)
    if len(run) < 7:
        return
    yield from _accounts(text, start)
    is_bare = b" " not in run and text[start - 1 : start] not in (b"+", b"(")
    if is_bare and DATE_OR_RANGE.fullmatch(run):
        return
    # Most runs are too short for most patterns.
    digits = len(run.translate(None, b" ().-/"))
    for found in within(CARD, text, start, end) if digits >= 12 else ():
        yield from card_in(text, found, is_code)
    for pattern, kind, cue, length in ((_RRN, "rrn", _RRN_CUE, 13), (_SSN, "ssn", _SSN_CUE, 9)):
        for found in within(pattern, text, start, end) if digits >= length else ():
            before = text_before(text, found.start())
            if (b"-" in found[1] and not OTHER_CODE.search(before)) or cue.search(before):
                yield Hit(*found.span(), kind)
    yield from phones_in(text, start, end, digits)


def _accounts(text: bytes, run_start: int) -> Iterator[Hit]:
    for found in _IBAN.finditer(text, max(run_start - 24, 0), run_start + 16):
        if length := _IBAN_LENGTHS.get(found[1].upper()):
            whole = caseless(rf"[a-z](?: ?[a-z\d]){{{length - 1}}}(?!\w)").match(text, found.start())
            code = whole[0].replace(b" ", b"").decode() if whole else ""
            if whole and int("".join(str(int(one, 36)) for one in code[4:] + code[:4])) % 97 == 1:
                yield Hit(*whole.span(), "iban")
