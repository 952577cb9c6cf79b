"""Tell a phone number from other numbers, by its form or by a word near it."""

import re
from collections.abc import Iterator

from .hits import Hit, caseless, text_before, within
from .number_forms import END, OTHER_CODE, START

_PHONE = caseless(
    START + r"(?P<number>\+?(?:\d{1,4}[ .-]?)?\(\+?\d{1,5}(?:[ -]\d{1,4})?\)(?:(?:[ .-]| ?- )?\d){4,12}"
    r"|(?:\+\d\d ?|0)\d{2,4} / \d(?:[ -]?\d){4,9}"
    r"|\+?\d(?:(?:[ ./-]| ?- )?\d){6,16})"
    r"(?: ?(?:x|ext\.? ?)\d{1,5})?" + END
)
_NORTH_AMERICAN = caseless(
    r"(?:(?:\+|00)?1[ .-]?)?"
    r"(?:\([2-9]\d\d\)[ -]?\d{3}(?:[ .-]| - )|[2-9]\d\d([.-])\d{3}\1)\d{4}"
)
# With spaces alone it could be a table's row, so it must be free of charge, or follow a word such as "call".
_SPACED = caseless(r"(?:1[ -]?)?([2-9]\d\d) [2-9]\d\d[ -]\d{4}")
_TOLL_FREE = (b"800", b"833", b"844", b"855", b"866", b"877", b"888")
_CALL = caseless(r"\b(?:call|text|toll.free)\b[^\d\n]{0,20}\Z")
_NORTH_AMERICAN_WITHIN = caseless(rf"(?<![\w$.+-]){_NORTH_AMERICAN.pattern.decode()}(?![\w%]|[.-]\d)")
_GROUPED_INTERNATIONAL = caseless(r"(?<![\w+])\+[1-9]\d{0,2}(?:[ -]\d{1,8}\b){2,7}")
# With a trunk prefix, as most other countries write theirs.
_NATIONAL = caseless(
    r"(?:\(0[1-9]\d{0,3}\) ?|0[1-9]\d{0,3}[ -])(?:\d{6,8}|\d{3,4}[ -]\d{3,4}|\d{2,3}(?: \d\d){2,3})"
)
DATE_OR_RANGE = caseless(
    r"(?:19|20)\d\d(?:([./-])[01]?\d\1[0-3]?\d(?: \d\d?)?| ?[/-] ?(?:19|20)\d\d|(?: (?:19|20)\d\d)+)"
    r"|[0-3]?\d([./-])[0-3]?\d\2(?:19|20)\d\d(?: \d\d?)?|\d+\.\d+"
)
# A French number has the form of a hex dump's bytes. French words such as "de" and "ce" do too.
_HEX_BYTE = r"(?:\d[\da-f]|[a-f]\d|ff)"
_HEX_BYTE_BEFORE, _HEX_BYTE_AFTER = caseless(rf"(?:\b{_HEX_BYTE}|<Buffer) +\Z"), caseless(rf" +{_HEX_BYTE}\b")
_PHONE_WORDS = (
    r"(?:tele|cell)?phones?|ph|t[eé]+l(?:[eé]+(?:fon[eo]?|phone))?|mobile?|mob|cell|fax|whatsapp|hotline|handy"
    r"|m[oó]+vil|celular"
)
_PHONE_CUE = caseless(
    rf"(?:(?<![a-z])(?:{_PHONE_WORDS})(?:[\W_]*(?:number|no|nr|num|nummer|is|at|on)){{0,2}}"
    r"|(?<![a-z])(?:call|dial|text|ring|reach|reached|contact|answer|message|sms)(?:s|ed|ing)?"
    r"(?: (?:me|us|him|her|them))? (?:at|on|to)"
    r"|(?<![a-z])(?:(?:call|dial|text|ring) (?:me|us)|dial|(?:my|his|her|our|their) number(?: is)?"
    r"|(?:desk|office|home|work|call):)"
    r"|(?:电话|電話|手机|手機|热线|熱線|传真|전화|연락처|휴대폰)(?:号码|番号|번호|号|是|는|は)*|(?:Т|т)ел(?:ефон)?"
    r")(?:[ \t\"'`|\\.:=#*()\[\]-]|：|\n(?!\n))*"
    # One cue serves a list of numbers.
    r"(?P<earlier>(?:\+?\d[\d ()/.-]{6,20}+(?:, |; |、|，|or ))*)\Z"
)
# The journal Cell, with a year or a volume, and pages.
_JOURNAL = caseless(r"cell[.*]* \Z")
_CITATION = caseless(r"(?:(?:19|20)\d\d )?\d{1,3} ?(?:\(\d\d?\) ?)?(?<!\d)(\d{2,4})-(\d{2,4})")
_DECIMAL = caseless(r"\+(\d+)\.\d+")
_THOUSANDS = caseless(r"\+\d{1,3}([ .])\d{3}(?:\1\d{3})*")
_LAST_WORDS_BACKWARDS = re.compile(rb"(?:[^A-Za-z]*+[A-Za-z]*+){4}")
_PHONE_LABEL = caseless(r"[ (-]{1,2}(?:office|home|work|fax|mobile|cell|phone|tel|voice)\b(?! [a-z])")


def phones_in(text: bytes, start: int, end: int, digits: int) -> Iterator[Hit]:
    """Yield the phone numbers in a run of digits. A number may begin with a `+` or `(` before the run."""
    first = max(start - 2, 0)
    for found in within(_PHONE, text, first, end):
        if _is_phone(text, found):
            yield Hit(*found.span(), "phone")
            if found.start() <= start and found.end() >= end:
                return
    if digits >= 10 or b"+" in text[first:start]:
        yield from _phones_among_numbers(text, first, end)


def _start_of_last_words(before: bytes) -> int:
    """Return where a cue to a phone number can begin. Looking for one at every byte would take longer."""
    return len(before) - _LAST_WORDS_BACKWARDS.match(before[::-1]).end()  # type: ignore[union-attr]


def _phones_among_numbers(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Yield phone numbers beside others, as in "NY 10001 212-555-0142" or "+44 20 7946 0958 24 hours"."""
    for found in within(_NORTH_AMERICAN_WITHIN, text, start, end):
        if not OTHER_CODE.search(text_before(text, found.start())):
            yield Hit(*found.span(), "phone")
    for found in within(_GROUPED_INTERNATIONAL, text, start, end):
        number = found[0]
        while number and not _is_international(re.sub("[ -]", "", number.decode())):
            number = number.rpartition(b" ")[0]
        if number:
            yield Hit(found.start(), found.start() + len(number), "phone")


def _is_phone(text: bytes, found: re.Match[bytes]) -> bool:
    number = found["number"]
    digits = number.translate(None, b"+ ().-/")
    if not 7 <= len(digits) <= 15 or DATE_OR_RANGE.fullmatch(number):
        return False
    before = text_before(text, found.start())
    # The commonest form goes first, since looking for a cue is slow.
    if _NORTH_AMERICAN.fullmatch(number) and not OTHER_CODE.search(before):
        return True
    if cue := _PHONE_CUE.search(before, _start_of_last_words(before)):
        if cue["earlier"] and not _is_like_the_first(digits, cue["earlier"]):
            return _has_a_phones_form(text, found, len(digits), before) or bool(
                _PHONE_LABEL.match(text, found.end())
            )
        # As in a table of visits by device.
        is_count = b"|" in cue[0] and number.isdigit() and len(number) < 10 and not number.startswith(b"0")
        return not is_count and not _is_citation(number, before)
    if _PHONE_LABEL.match(text, found.end()):
        return True
    return _has_a_phones_form(text, found, len(digits), before) and not OTHER_CODE.search(before)


def _is_like_the_first(digits: bytes, earlier: bytes) -> bool:
    """Return whether a number is as long as the first of its list, or lacks only the area code.

    Any other number may be a count or a postcode.
    """
    first = re.sub(rb"\D", b"", re.split(rb"[^\d ()/.+-]", earlier)[0])
    return not DATE_OR_RANGE.match(earlier) and 0 <= len(first) - len(digits) <= 4


def _is_citation(number: bytes, before: bytes) -> bool:
    pages = _CITATION.fullmatch(number)
    return bool(pages and 0 < int(pages[2]) - int(pages[1]) < 50 and _JOURNAL.search(before))


def _has_a_phones_form(text: bytes, found: re.Match[bytes], digits: int, before: bytes) -> bool:
    number = found["number"]
    if spaced := _SPACED.fullmatch(number):
        return spaced[1] in _TOLL_FREE or bool(_CALL.search(before))
    if _NATIONAL.fullmatch(number) and 10 - number.startswith(b"(") <= digits <= 11:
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
    # Registries of domains write +1.2125550142. Any other single dot is a decimal point.
    decimal = _DECIMAL.fullmatch(number.encode())
    if decimal and int(decimal[1]) != parsed.country_code:
        return False
    # One that could be an amount must be in use.
    is_grouped = not (number[1:].isdigit() or decimal or _THOUSANDS.fullmatch(number.encode()))
    return phonenumbers.is_possible_number(parsed) if is_grouped else phonenumbers.is_valid_number(parsed)
