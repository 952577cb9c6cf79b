"""Tell phone, card, account and identity numbers, and IPv4 addresses, from other numbers.

Most long numbers are none of these. So one counts if its own form is telling, or if a word near it says
what it is. All patterns here work on UTF-8 bytes.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Hit(NamedTuple):
    start: int
    end: int
    kind: str


def _bytes(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode(), re.IGNORECASE)


# A number is no part of a word, a decimal or a longer code. An escape such as \n may come before it.
_START = r"(?:(?<![\w$])(?<!\d[.,/])(?<!\w-)|(?<=\\[nrt]))"
_END = r"(?![\w%]|[.,/-]\d)"
# A number whose form is telling may also stand between other numbers, as in a row of CSV.
_FIELD_START = rf"(?:{_START}|(?<=,)(?<!\b0,))"
_FIELD_END = r"(?![\w%]|[./-]\d)"
_IPV4 = _bytes(
    r"(?:(?<![\w.])|(?<=\\[nrt]))(?<![a-z]-)(?:(?:0|[1-9]\d{0,2})\.){3}(?:0|[1-9]\d{0,2})(?!\w|\.\w)"
)
_CARD = _bytes(
    _FIELD_START + r"(?:\d{12,19}|\d{4}([ -])(?:\d{6}\1\d{4,5}|\d{4}\1\d{4}(?:\1\d{1,4}){0,2}))" + _FIELD_END
)
_CARD_ISSUERS = _bytes(r"4\d{15}|(?:5[1-5]|2[2-7]|35|6[025])\d{14}|3[47]\d{13}|3[068]\d{12}")
_SSN = _bytes(_FIELD_START + r"(?!000|666|9)\d{3}([ -]?)(?!00)\d\d\1(?!0000)\d{4}" + _FIELD_END)
_RRN = _bytes(_FIELD_START + r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])( ?- ?| ?)[1-8]\d{6}" + _FIELD_END)
_IBAN = _bytes(r"(?:\b|(?<=\\[nrt]))([a-z]{2})\d\d(?=[ a-z\d]{11})")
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
_PHONE = _bytes(
    _START
    + r"(?P<number>\+?(?:\d{1,4}[ .-]?)?\(\+?\d{1,5}\)(?:[ .-]?\d){4,12}|\+?\d(?:(?:[ ./-]| - )?\d){6,16})"
    r"(?: ?(?:x|ext\.? ?)\d{1,5})?" + _END
)
_NORTH_AMERICAN = _bytes(r"(?:(?:\+|00)?1[ .-]?)?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d([.-])\d{3}\1)\d{4}")
_NORTH_AMERICAN_WITHIN = _bytes(rf"(?<![\w$.+-]){_NORTH_AMERICAN.pattern.decode()}(?![\w%]|[.-]\d)")
_GROUPED_INTERNATIONAL = _bytes(r"(?<![\w+])\+[1-9]\d{0,2}(?:[ -]\d{1,8}\b){2,7}")
# With a trunk prefix, as most other countries write theirs.
_NATIONAL = _bytes(
    r"(?:\(0[1-9]\d{0,3}\) ?|0[1-9]\d{0,3}[ -])(?:\d{6,8}|\d{3,4}[ -]\d{3,4}|\d{2,3}(?: \d\d){2,3})"
)
_DATE_OR_RANGE = _bytes(
    r"(?:19|20)\d\d(?:([./-])[01]?\d\1[0-3]?\d(?: \d\d?)?| ?[/-] ?(?:19|20)\d\d)"
    r"|[0-3]?\d([./-])[0-3]?\d\2(?:19|20)\d\d(?: \d\d?)?|\d+\.\d+"
)

_MASK = re.compile(rb"<[A-Z_]+(?:_[0-9a-f]+)?>")
_CARD_CUE = _bytes(
    r"(?<![a-z])(?:card|cc|credit|debit|visa|mastercard|amex|carte|tarjeta|kreditkarte)|卡号|카드"
)
_SSN_CUE = _bytes(r"(?<![a-z])(?:ssn|social.security)")
_RRN_CUE = _bytes(r"주민|등록번호|(?<![a-z])rrn")
_ADDRESS_CUE = _bytes(
    r"(?<![a-z])(?:ip|ipv4|addr|host|server|dns|ping|gateway|proxy|client|inet|route|subnet)|://|@"
)
_SECTION_CUE = _bytes(
    r"(?:(?<![a-z])(?:v|ver|version|release|build|section|chapter|clause|oid|table|figure)s?|§|[<>~=]=)[\s.:=\"']*\Z"
)
_AFTER_A_SECTION = re.compile(rb"\.(?: |\xc2\xa0)\D| [A-Z][a-z]+\)")
# A French number has the form of a hex dump's bytes. French words such as "de" and "ce" do too.
_HEX_BYTE = r"(?:\d[\da-f]|[a-f]\d|ff)"
_HEX_BYTE_BEFORE, _HEX_BYTE_AFTER = _bytes(rf"\b{_HEX_BYTE} +\Z"), _bytes(rf" +{_HEX_BYTE}\b")
_OTHER_CODE = _bytes(
    r"(?<![a-z])(?:isbn|issn|doi|sku|ean|upc|part|order|invoice|serial|patent|case|tracking)[\W_]*(?:no|number|1[03])?[\W_]*\Z"
)
_PHONE_WORDS = (
    r"(?:tele|cell)?phones?|ph|t[eé]+l(?:[eé]+(?:fon[eo]?|phone))?|mobile?|mob|cell|fax|whatsapp|hotline|handy"
    r"|m[oó]+vil|celular"
)
_PHONE_CUE = _bytes(
    rf"(?:(?<![a-z])(?:{_PHONE_WORDS})(?:[\W_]*(?:number|no|nr|num|nummer|is|at|on)){{0,2}}"
    r"|(?<![a-z])(?:call|dial|text|ring|reach|reached|contact|answer|message|sms)(?:s|ed|ing)?"
    r"(?: (?:me|us|him|her|them))? (?:at|on|to)"
    r"|(?<![a-z])(?:(?:call|dial|text|ring) (?:me|us)|dial|(?:my|his|her|our|their) number(?: is)?"
    r"|(?:desk|office|home|work|call):)"
    r"|(?:电话|電話|手机|手機|传真|전화|연락처|휴대폰)(?:号码|番号|번호|号|是|는|は)*|(?:Т|т)ел(?:ефон)?"
    r")(?:[ \t\"'\\.:=#*()\[\]-]|：|\n(?!\n))*\Z"
)
_LAST_WORDS_BACKWARDS = re.compile(rb"(?:[^A-Za-z]*+[A-Za-z]*+){4}")
_PHONE_LABEL = _bytes(r"[ (-]{1,2}(?:office|home|work|fax|mobile|cell|phone|tel|voice)\b(?! [a-z])")


def numbers_in(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """The earlier kinds win where hits overlap."""
    run = text[start:end]
    if run.count(b".") >= 3:
        yield from _addresses(text, start, end)
    if len(run) < 7:
        return
    yield from _accounts(text, start)
    is_bare = b" " not in run and text[start - 1 : start] not in (b"+", b"(")
    if is_bare and _DATE_OR_RANGE.fullmatch(run):
        return
    # Most runs are too short for most patterns.
    digits = len(run.translate(None, b" ().-/"))
    for found in _within(_CARD, text, start, end) if digits >= 12 else ():
        yield from _card(text, found)
    for pattern, kind, cue, length in ((_RRN, "rrn", _RRN_CUE, 13), (_SSN, "ssn", _SSN_CUE, 9)):
        for found in _within(pattern, text, start, end) if digits >= length else ():
            before = _before(text, found.start())
            if (b"-" in found[1] and not _OTHER_CODE.search(before)) or cue.search(before):
                yield Hit(*found.span(), kind)
    for found in _within(_PHONE, text, max(start - 2, 0), end):
        if _is_phone(text, found):
            yield Hit(*found.span(), "phone")
    if digits >= 10 or b"+" in text[max(start - 2, 0) : start]:
        yield from _phones_among_numbers(text, max(start - 2, 0), end)


def _within(pattern: re.Pattern[bytes], text: bytes, start: int, end: int) -> Iterator[re.Match[bytes]]:
    """Matches that start in a run. The pattern sees a little more, to know how they end."""
    return (found for found in pattern.finditer(text, start, end + 16) if found.start() < end)


def _before(text: bytes, at: int) -> bytes:
    """Up to a blank line, since a chat's turns are judged both apart and joined."""
    return _MASK.sub(b"\0", text[max(at - 60, 0) : at].rpartition(b"\n\n")[2]).replace(b"\\n", b"\n")


def _start_of_last_words(before: bytes) -> int:
    """Where a cue to a phone number can begin. Looking for one at every byte would take longer."""
    return len(before) - _LAST_WORDS_BACKWARDS.match(before[::-1]).end()  # type: ignore[union-attr]


def _addresses(text: bytes, start: int, end: int) -> Iterator[Hit]:
    for found in _within(_IPV4, text, start, end):
        parts = list(map(int, found[0].split(b".")))
        # This machine, a group and a netmask are nobody's address.
        if max(parts) > 255 or parts[0] in (0, 127) or parts[0] >= 224:
            continue
        before = _before(text, found.start())
        # Small numbers alone are more often a version or a section.
        is_small = parts[0] < 30 and max(parts) < 30 and parts[:2] != [10, 0]
        line = before.rpartition(b"\n")[2]
        is_heading = _AFTER_A_SECTION.match(text, found.end()) and (
            is_small if line.endswith(b"(") else not line.strip(b" \t#*-")
        )
        if not (is_heading or _SECTION_CUE.search(before)) and (not is_small or _ADDRESS_CUE.search(line)):
            yield Hit(*found.span(), "ip")


def _accounts(text: bytes, run_start: int) -> Iterator[Hit]:
    for found in _IBAN.finditer(text, max(run_start - 24, 0), run_start + 16):
        if length := _IBAN_LENGTHS.get(found[1].upper()):
            whole = _bytes(rf"[a-z](?: ?[a-z\d]){{{length - 1}}}(?!\w)").match(text, found.start())
            code = whole[0].replace(b" ", b"").decode() if whole else ""
            if whole and int("".join(str(int(one, 36)) for one in code[4:] + code[:4])) % 97 == 1:
                yield Hit(*whole.span(), "iban")


def _card(text: bytes, found: re.Match[bytes]) -> Iterator[Hit]:
    # The last group may be something else, such as the month of expiry.
    for written in dict.fromkeys([found[0], found[0][:19] if found[1] else found[0]]):
        digits = re.sub(rb"\D", b"", written)
        doubled = (sum(divmod(2 * int(one), 10)) for one in digits.decode()[-2::-2])
        if (sum(map(int, digits.decode()[::-2])) + sum(doubled)) % 10 == 0 and len(set(digits)) > 1:
            before = _before(text, found.start())
            if _CARD_CUE.search(before) or (
                _CARD_ISSUERS.fullmatch(digits) and not _OTHER_CODE.search(before)
            ):
                yield Hit(found.start(), found.start() + len(written), "card")
                return


def _phones_among_numbers(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """As in "NY 10001 212-555-0142", or "+44 20 7946 0958 24 hours"."""
    for found in _within(_NORTH_AMERICAN_WITHIN, text, start, end):
        if not _OTHER_CODE.search(_before(text, found.start())):
            yield Hit(*found.span(), "phone")
    for found in _within(_GROUPED_INTERNATIONAL, text, start, end):
        number = found[0]
        while number and not _is_international(re.sub("[ -]", "", number.decode())):
            number = number.rpartition(b" ")[0]
        if number:
            yield Hit(found.start(), found.start() + len(number), "phone")


def _is_phone(text: bytes, found: re.Match[bytes]) -> bool:
    number = found["number"]
    digits = number.translate(None, b"+ ().-/")
    if not 7 <= len(digits) <= 15 or _DATE_OR_RANGE.fullmatch(number):
        return False
    before = _before(text, found.start())
    if _PHONE_CUE.search(before, _start_of_last_words(before)) or _PHONE_LABEL.match(text, found.end()):
        return True
    return _has_a_phones_form(text, found, len(digits), before) and not _OTHER_CODE.search(before)


def _has_a_phones_form(text: bytes, found: re.Match[bytes], digits: int, before: bytes) -> bool:
    number = found["number"]
    if _NORTH_AMERICAN.fullmatch(number):
        return True
    if _NATIONAL.fullmatch(number) and 10 <= digits <= 11:
        is_in_dump = _HEX_BYTE_BEFORE.search(before) or _HEX_BYTE_AFTER.match(text, found.end())
        return not (is_in_dump and number.count(b" ") == 4)
    if b"+" not in number[:2]:
        return False
    is_row_of_decimals = re.search(rb"\.\d+ ", number)
    return not is_row_of_decimals and _is_international(number.decode())


def _is_international(number: str) -> bool:
    import phonenumbers

    try:
        parsed = phonenumbers.parse(number.replace("(+", "+("))
    except phonenumbers.NumberParseException:
        return False
    # A sum can look like a number without spaces, so that one must be in use.
    is_grouped = not number[1:].isdigit()
    return phonenumbers.is_possible_number(parsed) if is_grouped else phonenumbers.is_valid_number(parsed)
