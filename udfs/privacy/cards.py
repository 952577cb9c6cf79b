"""Tell a payment card's number from a table's row and from a program's constant."""

import re
from collections.abc import Iterator
from itertools import pairwise

from .hits import Hit, caseless, text_before
from .number_forms import FIELD_END, FIELD_START, OTHER_CODE

CARD = caseless(
    FIELD_START
    + r"(?:\d{12,19}|\d{4}([ -])(?:\d{6}\1\d{4,5}|\d{4}\1\d{4}(?:\1\d{1,4}){0,2})|62\d{4}[ -]\d{13})"
    + FIELD_END
)
_ISSUERS = caseless(
    r"4\d{15}|(?:5[1-5]|2[2-7]|35|6[025])\d{14}|3[47]\d{13}|3[068]\d{12}|62\d{15,16}"
    # Visa, UnionPay, Discover, JCB, Mir and Maestro also issue 19 digits.
    r"|(?=\d{19}\Z)(?:4|62|6011|64[4-9]|65|35[2-8]|220[0-4]|50(?:18|20|38)|5893|6304|6759|676[1-3])\d+"
)
_CUE = caseless(
    r"(?<![a-z])(?:card|cc|credit|debit|visa|mastercard|amex|carte|tarjeta|kreditkarte)|卡号|카드"
)
_OPERATOR = re.compile(rb"(?:[\w)] [*%^+/]|[\w)]\*|\s[<>=]?=|\w[(\[]|[(\[\s]-(?! )) ?\Z")
_ITEM_OPENS, _ITEM_ENDS = re.compile(rb"[,:(\[{]\s*\Z"), re.compile(rb"\s*[,)\]}]")
_CELL_BEFORE = re.compile(rb"(?<![\w./-])\d{4} \Z")
# A card's own number may be followed by its expiry, as 0927 or 2027.
_CELL_AFTER = re.compile(rb" (?!(?:0[1-9]|1[0-2]|20)[1-4]\d(?! \d{4}\b))\d{4}\b(?![/-]\d)")
_GROUPS = re.compile(rb"\d{4}(?: \d{4}){3}\b")
_ROW = re.compile(rb"[^\d+]*(\d{3,5}(?: \d{3,5}){3,})\s*")


def card_in(text: bytes, found: re.Match[bytes], is_code: bool) -> Iterator[Hit]:
    start = found.start()
    # The last group may be something else, such as the month of expiry.
    for written in dict.fromkeys([found[0], found[0][:19] if found[1] else found[0]]):
        if not _passes_luhn(digits := written.translate(None, b" -")):
            continue
        before, end = text_before(text, start), start + len(written)
        is_cued, is_issued = _CUE.search(before), _ISSUERS.fullmatch(digits)
        if is_cued and is_issued:
            is_card = True
        elif found[1] == b" " and _is_steady(list(map(int, written.split()))):
            is_card = False
        else:
            is_card = bool(is_cued or (is_issued and not _is_other_number(text, start, end, before, is_code)))
        if is_card:
            yield Hit(start, end, "card")
            return


def _passes_luhn(digits: bytes) -> bool:
    doubled = (sum(divmod(2 * int(one), 10)) for one in digits.decode()[-2::-2])
    return (sum(map(int, digits.decode()[::-2])) + sum(doubled)) % 10 == 0 and len(set(digits)) > 1


def _is_steady(numbers: list[int]) -> bool:
    """Return whether the numbers rise or fall by little, as years and their figures do."""
    steps = [after - before for before, after in pairwise(numbers)]
    return (min(steps) > 0 or max(steps) < 0) and 2 * max(numbers) <= 3 * min(numbers)


def _is_other_number(text: bytes, start: int, end: int, before: bytes, is_code: bool) -> bool:
    if OTHER_CODE.search(before):
        return True
    if text[start:end].isdigit():
        # Constants of 64 bits have up to 19 digits, and a tenth of them pass the check.
        is_item = is_code and _ITEM_OPENS.search(before) and _ITEM_ENDS.match(text, end)
        return end - start > 16 and bool(is_item or _OPERATOR.search(before))
    return bool(_GROUPS.fullmatch(text, start, end)) and _is_in_table(text, start, end, before)


def _is_in_table(text: bytes, start: int, end: int, before: bytes) -> bool:
    """Return whether the digits' row goes on, or an adjacent line is a row of numbers that are no card's."""
    if _CELL_BEFORE.search(before):
        return True
    if _CELL_AFTER.match(text, end):
        following = _GROUPS.match(text, end + 1)
        return not (following and _passes_luhn(following[0].replace(b" ", b"")))
    above = text[max(start - 120, 0) : start].split(b"\n")[-2:-1]
    below = text[end : end + 120].split(b"\n")[1:2]
    rows = [row[1].replace(b" ", b"") for line in (*above, *below) if (row := _ROW.fullmatch(line))]
    # A mistyped card in a list of them still has an issuer's prefix.
    return any(not _ISSUERS.fullmatch(row[:16]) and not _passes_luhn(row) for row in rows)
