"""Detect an answer that was cut off, that loops, or that leaves a block open."""

import re

_FENCE = re.compile(r"^[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(`{3,}|~{3,})([^\n]*)", re.M)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.S)
_THINK = re.compile(r"^[ \t]*(<think(?:ing)?>)|</think(?:ing)?>", re.M)
_ITEM = re.compile(r"\s*(?:[-*+•]|\d+[.)、])\s*")
_SENTENCE_END = re.compile(r"""[.!?。！？؟।][)"'”’」*]*\s*$""")
_ENDED_WITHIN = re.compile(r"[^\W\d_]{2}[.!?؟।] +\w|[。！？].")
_NOT_PROSE = re.compile(r"[{}<>=|\\_#@]|://|www\.|\w\(|^[—–~]")
_HAN = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")
_LAST_WORD = re.compile(r"(?:[^\W\d_]|[,，、(（])$")
_HANGING = re.compile(
    r"(?:\w\w[,，、]|[\w,.] (?:[Tt]he|an|and|or|of|but|because|their|its|which|whose|such as))$"
)
# These may also end a line of verse.
_OFTEN_HANGING = re.compile(r"\w (?:a|to|is|are|with|from|by|for|that|in|can|will)$")
_SHORTEST_CUT = 200
# People who write Chinese often leave out the last full stop.
_SHORTEST_HAN_CUT = 600
_UNIT = re.compile(r"[^\W\d_]{1,12}|\d+|\S")
_LOOP_RUN, _LOOP_REPEATS, _LOOP_UNITS = 4, 5, 100


def is_cut_off(answer: str) -> bool:
    """Return whether an answer stops within a sentence, although its other sentences are properly ended."""
    *earlier, last = [line for line in answer.rstrip().splitlines() if line.strip()] or [""]
    if len(answer) < _SHORTEST_CUT or not _LAST_WORD.search(last) or _NOT_PROSE.search(last[-60:].lstrip()):
        return False
    if last.startswith(("  ", "\t", "#", "//")) and not _ITEM.match(last):
        return False
    if _HANGING.search(last[-20:]):
        return True
    if _HAN.match(last[-1]) and len(answer) < _SHORTEST_HAN_CUT:
        return False
    is_item = bool(_ITEM.match(last))
    siblings = [
        line
        for line in earlier
        if bool(_ITEM.match(line)) == is_item and not line.rstrip().endswith((":", "："))
    ]
    are_ended = bool(siblings) and all(_SENTENCE_END.search(line[-20:]) for line in siblings[-3:])
    has_ended = _ENDED_WITHIN.search(last)
    if _OFTEN_HANGING.search(last[-20:]) and (
        has_ended or any(_SENTENCE_END.search(line[-20:]) for line in earlier[-3:])
    ):
        return True
    if is_item:
        return are_ended and len(siblings) > 1
    # A short line is a greeting or a name, and one with a colon gives a result.
    is_sentence = _words(last) >= 6 and ":" not in last[:40] and "：" not in last[:20]
    return (is_sentence and are_ended) or bool(has_ended and (are_ended or _words(last) >= 20))


def has_loop(said: str) -> bool:
    """Return whether some words repeat five times in a row or more, over at least 100 words and marks."""
    units = _UNIT.findall(said)
    if len(units) < _LOOP_UNITS:
        return False
    seen: dict[tuple[str, ...], int] = {}
    period = length = 0
    for at, run in enumerate(zip(*(units[start:] for start in range(_LOOP_RUN)), strict=False)):
        if period and units[at] == units[at - period]:
            length += 1
        else:
            period, length = at - seen.get(run, at), 1
        seen[run] = at
        # A rule, a drawing or a matrix repeats marks and numbers.
        is_long = period and length + period >= max(_LOOP_UNITS, _LOOP_REPEATS * period) - _LOOP_RUN
        if is_long and any(len(unit) > 1 and unit.isalpha() for unit in units[at - period : at]):
            return True
        if is_long:
            length = 0
    return False


def has_open_fence(answer: str) -> bool:
    opening = ""
    for marks, rest in _FENCE.findall(answer):
        if not opening:
            opening = marks if marks[0] not in rest and rest.strip("~") == rest else ""
        elif marks.startswith(opening) and not rest.strip():
            opening = ""
    # Markdown wants a fence on a line of its own, but many answers close theirs after the last of the code.
    return bool(opening) and (answer.count(opening) % 2 == 1 if opening[0] == "`" else len(opening) == 3)


def has_open_think(answer: str) -> bool:
    """Return whether a `<think>` tag is never closed. One within a line or within code is only a mention."""
    tags = _THINK.findall(_CODE.sub("", answer)) if "<think" in answer else []
    return bool(tags and tags[-1])


def _words(line: str) -> int:
    return len(line.split()) + len(_HAN.findall(line)) // 2
