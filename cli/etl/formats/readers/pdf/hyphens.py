"""Decide whether a hyphen at a line's end belongs to its word. The document itself is the dictionary."""

import re
from collections import Counter
from itertools import pairwise

# Stands for such a hyphen until the whole text is known. It is no character, so no text holds it.
BREAK = "\ufffe"
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_HEAD, _TAIL = re.compile(r"[^\W\d_]*$"), re.compile(r"[^\W\d_]*")
# Before a whole word, English writes a hyphen after the first of these lists, and none after the second.
_HYPHENATED = re.compile(
    "well|self|half|cross|high|low|long|short|full|open|real|first|second|third|two|three|four|five|non|quasi"
    "|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|large|small|best|so|ill"
)
_SOLID = re.compile(
    "over|under|with|for|fore|out|there|where|here|some|any|every|what|when|which|how|them|him|her|your|through"
    "|pre|pro|con|com|sub|dis|mis|per|inter|super|multi|can|the|not|other|after|back|down|off|more|mean|may"
)
_SECOND = re.compile("based|specific|oriented|related|dependent|defined|driven|friendly|known|only|free|like")
_ENDING = re.compile(
    "[aeiou].{0,3}|ness(es)?|less(ly)?|ly|ments?|ships?|hoods?|wards?|wise|ful(ly)?|teen(th)?s?|fold|ties|ty"
    "|i[sz](ation|ing)s?|ering|ities|istic(ally)?|light(s|ed|ing)?|ways?|lands?|cuts?|comings?|hand|ages?"
    "|sense|theless|itud.*|times?|some"
)
_CONJUNCTIONS = ("and", "or", "und", "oder", "bzw", "sowie")
# With so many words and no sure case, a document was set without hyphenation.
_ENOUGH_WORDS = 1500


def with_hyphens_settled(text: str) -> str:
    if BREAK not in text:
        return text
    words: Counter[str] = Counter()
    for token, count in Counter(text.lower().split()).items():
        if token.isalpha():
            words[token] += count
        elif BREAK not in token:
            for word in _WORD.findall(token):
                parts = word.split("-")
                for known in (*parts, *map("-".join, pairwise(parts))):
                    words[known] += count
    pieces = text.split(BREAK)
    breaks = [
        (before[-60:].rsplit(None, 1)[-1], after[:60].split(None, 1)[0]) for before, after in pairwise(pieces)
    ]
    is_english = words["the"] > 0.02 * words.total()
    is_hyphenated = words.total() < _ENOUGH_WORDS or any(
        "".join(_halves(*one)).lower() in words for one in breaks
    )
    joints = [_joint(before, after, words, is_hyphenated, is_english) for before, after in breaks]
    return "".join(piece + joint for piece, joint in zip(pieces, [*joints, ""], strict=True))


def _halves(before: str, after: str) -> tuple[str, str]:
    head, tail = _HEAD.search(before), _TAIL.match(after)
    return head[0] if head else "", tail[0] if tail else ""


def _joint(before: str, after: str, words: Counter[str], is_hyphenated: bool, is_english: bool) -> str:
    head, tail = _halves(before, after)
    first, second = head.lower(), tail.lower()
    if not head or not tail or "://" in before:
        return "-"
    solid, apart = words[first + second], words[f"{first}-{second}"]
    if solid or apart:
        return "" if solid >= apart else "-"
    if tail in _CONJUNCTIONS and after in (tail, f"{tail}."):
        return "- "
    case_changes = head.isupper() != tail.isupper() or tail[0].isupper() > tail.isupper()
    if len(head) == 1 or len(tail) == 1 or case_changes:
        return "-"
    stem = first + second
    if any(stem + ending in words for ending in ("s", "d", "ed", "ing")) or any(
        len(second) > cut + 1 and stem[:-cut] in words for cut in (1, 2, 3)
    ):
        return ""
    if before.removesuffix(head).endswith("-") or after.removeprefix(tail).startswith("-"):
        return "-"
    if not is_hyphenated and (first in words or second in words):
        return "-"
    # Other languages write their compounds as one word.
    if not is_english or _SOLID.fullmatch(first) or _ENDING.fullmatch(second):
        return ""
    are_words = first in words and second in words and min(len(first), len(second)) > 3
    is_participle = second.endswith("ed") and len(second) > 4
    opens = _HYPHENATED.fullmatch(first) and (
        len(first) > 3 or second in words or second in ("called", "posed")
    )
    closes = len(first) > 3 and (_SECOND.fullmatch(second) or (is_participle and first in words))
    return "-" if are_words or opens or closes else ""
