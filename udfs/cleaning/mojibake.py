"""Find UTF-8 that was read in a one-byte code page, and let ftfy mend it where it cannot be correct text."""

import codecs
import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from ..arrays import Array
from ..characters import decode
from ..kernels import kernel
from ..scans import ZERO, plain_end

# Windows-1252 stands for Latin-1 too. It alone is also mended in a line that is partly right.
_WESTERN = "cp1252"
_CODE_PAGES = (_WESTERN, "cp1251", "mac_roman", "cp1250", "cp1253", "cp1254", "cp1257", "iso8859_2", "cp437")
_CONTROL = re.compile("[\x80-\x9f]")
# What is left of a no-break space that was made a plain one, or that was then trimmed.
_TRIMMED_SPACE = re.compile("(?<=[a-z.,:;!?])[ \xa0]{0,20}Â$")
_LOST_SPACE = re.compile("(?<![A-ZÇ])[ÂÃ] ")
_TOPIC = re.compile(r"(?i)mojibake|garbled|\butf-?8\b|\blatin-?1\b|8859-1|(?:windows-|cp)125\d")
# What may follow the last letter of a word, what may join it to another, and what else may follow a letter.
_CLOSERS, _JOINERS, _OTHERS = "”“‘»«›‹…®™°•·†‡¹²³", "’–—\xa0\xad´", "¼½¾±©ºªµŠšŽžŒœŸ"
_FOLLOWERS = frozenset(_CLOSERS + _JOINERS + _OTHERS)
_BOXES = re.compile("[\u2500-\u259f]+")
# The table has a field of this many bits for each code page, in which 1 means a continuation byte.
_BITS, _FOLLOWING, _NO_BYTE = 3, 1, 7
_PAGE_COUNT = len(_CODE_PAGES)


def mended(lines: list[str], is_code: list[bool]) -> list[str]:
    """Mend the lines. Code, and a line that may be right, are mended only if the whole text is misread."""
    from ftfy import fix_encoding

    result, pages = list(lines), set[str]()
    for number, line in enumerate(lines):
        # Nobody types these controls, even in code.
        if not line.isascii() and (
            not is_code[number] or (_CONTROL.search(line) and _decoded(line, _WESTERN))
        ):
            result[number], page = _mended_line(line)
            pages |= {page} if page else set()
    if result == lines:
        return lines
    rest = [number for number, line in enumerate(lines) if not line.isascii() and result[number] == line]
    whole = next(
        (page for page in sorted(pages) if all(_decoded(lines[at], page, True) for at in rest)), None
    )
    for number in rest:
        line = lines[number]
        if whole:
            result[number] = _decoded(line, whole) or fix_encoding(line)
        elif _LOST_SPACE.search(line) and not is_code[number] and not any(_runs(line, _WESTERN)):
            result[number] = fix_encoding(line)
    return [
        line if is_spared else _TRIMMED_SPACE.sub("", line)
        for line, is_spared in zip(result, is_code, strict=True)
    ]


def _mended_line(line: str) -> tuple[str, str | None]:
    """Return the mended line, and the code page if all of the line was misread in it."""
    from ftfy import fix_encoding

    for page in _CODE_PAGES:
        if _decoded(line, page, has_lost_spaces=True) and any(
            _is_sure(run, page) for run in _runs(line, page)
        ):
            if _TOPIC.search(line) or _is_all_code(line, page):
                return line, None
            fixed = fix_encoding(line)
            return fixed, page if fixed != line else None
    runs = list(_runs(line, _WESTERN))
    spared = [run for run in runs if not _is_sure(run, _WESTERN) or _is_quoted(run)]
    if (len(spared) == len(runs) and not _CONTROL.search(line)) or _TOPIC.search(line):
        return line, None
    pieces, at = [], 0
    for run in spared:
        pieces += [fix_encoding(line[at : run.start()]), run[0]]
        at = run.end()
    return "".join([*pieces, fix_encoding(line[at:])]), None


def _is_sure(run: re.Match[str], page: str) -> bool:
    """Return whether a run must be mojibake, since no writer would put these characters here."""
    found, meant = run[0], _decoded(run[0], page)
    before, after = run.string[max(run.start() - 2, 0) : run.start()], run.string[run.end() : run.end() + 2]
    if not meant or _CONTROL.search(found):
        return bool(meant)
    if page != _WESTERN:
        is_within = before[-1:].isalpha() and after[:1].islower()
        touches = any(len(side) == 2 and side.isalpha() and side[-1].islower() for side in (before, after))
        if _BOXES.fullmatch(found):
            return is_within
        is_latin = all(one < "\u0250" or "\u1e00" <= one < "\u2070" for one in meant)
        return len(meant) > 2 or len(found) > 2 * len(meant) or (is_latin and (is_within or touches))
    lead, tail = found[0], found[1:]
    if len(meant) > 1 or (lead.isupper() and before[-1:].islower()):
        return True
    if lead in "ÂÃ":
        is_named = before[-1:] in tuple("“‘«„") and tail in "”’»“"
        return not (is_named or _ends_capitals(before, found, after))
    return lead != "×" and not _FOLLOWERS.issuperset(tail)


def _ends_capitals(before: str, found: str, after: str) -> bool:
    """Return whether the run may end a word in capitals, as in “AMANHÃ”.

    Few words end in Â, so only a quote or an ellipsis after that letter is in doubt.
    """
    if not before[-1:].isupper() or (found[0] == "Â" and found[1] not in "”’»…"):
        return False
    is_long = len(before) == 2 and before[0].isupper()
    if found[1] in _JOINERS:
        return is_long or not after[:1].isalpha()
    return found[1] in _CLOSERS and not after[:1].isalpha() and (is_long or found[1] not in "¹²³")


def _is_quoted(run: re.Match[str]) -> bool:
    """Return whether mojibake is shown on purpose: as inline code, or near the word that it should be."""
    before, after = (
        run.string[max(run.start() - 200, 0) : run.start()],
        run.string[run.end() : run.end() + 200],
    )
    if before.count("`") % 2 and "`" in after:
        return True
    opening, ending = re.split(r"\W", before)[-1], re.split(r"\W", after)[0]
    word = f"{opening}{_decoded(run[0], _WESTERN)}{ending}"
    return word.isalpha() and word in re.findall(r"\w+", f"{before} {after}")


def _is_all_code(line: str, page: str) -> bool:
    return "`" in line and next(_runs(re.sub("`[^`]+`", "", line), page), None) is None


def _runs(line: str, page: str) -> Iterator[re.Match[str]]:
    return _run_pattern(page).finditer(line)


def _decoded(text: str, page: str, has_lost_spaces: bool = False) -> str | None:
    """Return the text that was meant, if all of this one can be misread UTF-8."""
    if has_lost_spaces:
        text = _lost_space_pattern(page).sub("\xa0", text)
    try:
        return codecs.charmap_encode(text, "strict", _byte_table(page))[0].decode()
    except UnicodeError:
        return None


@cache
def _bytes_of(page: str) -> dict[str, int]:
    """Map a code page's characters to their bytes.

    An unassigned byte is the control character of its number.
    """
    known = {bytes([byte]).decode(page, "ignore") or chr(byte): byte for byte in range(0x80, 0x100)}
    return known | {chr(byte): byte for byte in range(0x80, 0xA0) if page == _WESTERN}


@cache
def _byte_table(page: str) -> dict[int, int]:
    return {byte: byte for byte in range(0x80)} | {ord(one): byte for one, byte in _bytes_of(page).items()}


def _among(page: str, first: int, last: int) -> str:
    return f"[{''.join(one for one, byte in _bytes_of(page).items() if first <= byte <= last)}]"


@cache
def _run_pattern(page: str) -> re.Pattern[str]:
    two, three, four, tail = (
        _among(page, *ends) for ends in ((0xC2, 0xDF), (0xE0, 0xEF), (0xF0, 0xF4), (0x80, 0xBF))
    )
    return re.compile(f"(?:{two}{tail}|{three}{tail}{{2}}|{four}{tail}{{3}})+")


@cache
def _lost_space_pattern(page: str) -> re.Pattern[str]:
    """Return a pattern for a space that was once the byte A0, as is common in Р and à.

    That byte reads as a no-break space, which is often made a plain one.
    """
    lead = 0xD0 if page == "cp1251" else 0xC3
    return re.compile(f"(?<={_among(page, lead, lead)}) ")


@cache
def byte_roles() -> Array:
    """Return a table of the role in UTF-8 of each character's byte in each code page.

    A role is a continuation byte, or the length of the sequence that the byte starts.
    """
    table = np.full(0x2700, sum(_NO_BYTE << _BITS * number for number in range(_PAGE_COUNT)), np.int64)
    for number, page in enumerate(_CODE_PAGES):
        for character, byte in _bytes_of(page).items():
            role = _FOLLOWING if byte < 0xC0 else 2 if byte < 0xE0 else 3 if byte < 0xF0 else 4
            if ord(character) < len(table) and byte not in (0xC0, 0xC1) and byte <= 0xF4:
                table[ord(character)] ^= (_NO_BYTE ^ role) << _BITS * number
    return table


@kernel
def may_be_misread(text: Array, roles: Array, awaited: Array) -> bool:
    """Return whether a text is worth giving to ftfy, which is slow.

    It must have a run of UTF-8 misread as Windows-1252, or a line that is all UTF-8 in another code page.
    """
    every = (1 << _PAGE_COUNT) - 1
    at, alive, completed, is_open = ZERO, every, 0, False
    for page in range(_PAGE_COUNT):
        awaited[page] = 0
    while at < len(text):
        byte = text[np.uint64(at)]
        if byte < 0x80:
            at += 1
            if is_open:
                for page in range(_PAGE_COUNT):
                    if page and awaited[page] and byte != 0x20:
                        alive &= ~(1 << page)
                    awaited[page] = 0
                is_open = False
            if byte == 0x0A:
                if alive & completed:
                    return True
                alive, completed = every, 0
            at = plain_end(text, at)
            continue
        point, at = decode(text, at)
        fields, is_open = roles[min(point, len(roles) - 1)], False
        for page in range(_PAGE_COUNT if alive > 1 else 1):
            role = fields >> _BITS * page & _NO_BYTE
            if role == _FOLLOWING and awaited[page]:
                awaited[page] -= 1
                completed |= (awaited[page] == 0) << page
            else:
                if page and (awaited[page] or role in (_FOLLOWING, _NO_BYTE)):
                    alive &= ~(1 << page)
                awaited[page] = role - 1 if role != _NO_BYTE else 0
            is_open |= awaited[page] != 0
        if completed & 1 or point < 0xA0:
            return True
    return alive & completed != 0


def state_buffer() -> Array:
    return np.zeros(_PAGE_COUNT, np.int64)
