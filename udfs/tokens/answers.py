"""Find what the assistant says in a rendered chat.

Templates rewrite earlier turns, so the rendering of a chat's beginning is no guide to the whole. Instead
the chat is rendered once more with a marker (a `_Pin`) at both ends of each text, which shows where the
turns lie. The markup between two markers is then shared out by rendering just the turns around them.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import count, groupby
from typing import Any, NamedTuple

from .templates import ChatTemplate, Span, Turn, UnfitChatError

_TAG = r"<[^<>\s]{1,60}>|\[/?[A-Z_]{1,60}\]"
_WORD = re.compile(rf"{_TAG}|\w+|.", re.DOTALL)
_NEXT_TAG = re.compile(rf"\s*(?:{_TAG})")
# Templates test whether a text starts or ends with a tag, so the markers go within such tags.
_OPENING = re.compile(rf"(?:\s|{_TAG})*")
_REVERSED_CLOSING = re.compile(r"(?:\s|>[^<>\s]{1,60}<)*")
_QUESTION = {"role": "user", "content": "?"}
_PARAMETERS = {"type": "object", "properties": {}, "required": []}
_TOOL = {"type": "function", "function": {"name": "f", "description": "?", "parameters": _PARAMETERS}}


class _Pin(NamedTuple):
    turn: int
    part: str
    at: int  # in the text without markers


class _Pinned(NamedTuple):
    text: str
    pins: list[_Pin]

    def after(self, pin: _Pin) -> str | None:
        """Return the text that follows the same marker in this rendering, or None if it lacks the marker."""
        return next((self.text[one.at :] for one in reversed(self.pins) if one[:2] == pin[:2]), None)


def unused_word(text: str, stem: str) -> str:
    """Return a word that the text lacks. It has only letters and digits, which no escaping changes."""
    taken = set(re.findall(rf"{stem}\d+z", text))
    return next(word for number in count() if (word := f"{stem}{number}z") not in taken)


class _Habits(NamedTuple):
    end_tag: str  # of an answer that other turns follow
    is_open: bool  # nothing ends a chat's last answer
    unasked_prompt: str  # the header of a next answer, which some templates always write


@cache
def _habits_of(template: ChatTemplate, has_tools: bool) -> _Habits:
    word = "qpin0z"
    question, answer = {"role": "user", "content": word}, {"role": "assistant", "content": word}

    def following(turns: list[Turn], is_prompt: bool = False, texts: int = 1) -> str:
        return template.render(turns, [_TOOL] if has_tools else None, is_prompt)[0].split(word)[-texts]

    tail, lead = following([question, answer]), following([question])
    end_tag = re.search(_TAG, following([question, answer, question], texts=2))
    header = lead[_length(_NEXT_TAG, lead) :].lstrip()
    is_unasked = lead == following([question], is_prompt=True) and tail.strip() != header.strip()
    return _Habits(end_tag[0] if end_tag else "", not tail.strip(), header if is_unasked else "")


class Answers:
    """Finds the answers in a chat.

    Raises `UnfitChatError` if the template loses one, a tool call or reasoning.
    """

    def __init__(self, template: ChatTemplate, turns: list[Turn], tools: list[Any] | None) -> None:
        self._template, self._tools = template, tools
        self.text, self._marked = template.render(turns, tools)
        self._word = unused_word(self.text, "qpin")
        # A marker in an empty turn may make the template write what it otherwise would not.
        for pins_empty in (True, False):
            self._turns = [self._pin(turn, number, pins_empty) for number, turn in enumerate(turns)]
            text, self._pins = self._render(self._turns, tools)
            if text == self.text:
                break
        else:
            raise UnfitChatError("the chat template rewrites a turn's text, so the answers cannot be found")
        numbers = [number for number, turn in enumerate(turns) if turn["role"] == "assistant"]
        self._previous = dict(zip(numbers, [0, *numbers], strict=False))
        self._check(turns)

    def learned(self, unlearned: set[int]) -> list[Span]:
        """Return the spans of the text to learn, in order, without the turns numbered in `unlearned`."""
        if self._marked is None:
            # Nothing asks for a turn that opens a chat.
            return [span for number, _, span in self._runs() if number and number not in unlearned]
        if not unlearned:
            return self._marked
        runs = list(self._runs())
        edges = [0, *(edge for _, edge, _ in runs[1:]), len(self.text)]
        allowed = [(edges[at], edges[at + 1]) for at, run in enumerate(runs) if run[0] not in unlearned]
        return list(_overlaps(self._marked, allowed))

    def _check(self, turns: list[Turn]) -> None:
        shown = {(pin.turn, pin.part.rstrip("e")) for pin in self._pins}
        for number in self._previous:
            turn = turns[number]
            calls = turn.get("tool_calls", [])
            if any((number, f"f{at}") not in shown for at in range(len(calls))):
                raise UnfitChatError(
                    "the chat template leaves out tool calls; use chatml, or drop such chats"
                )
            if not calls and turn["content"].strip() and (number, "c") not in shown:
                raise UnfitChatError("the chat template leaves out an answer; use chatml, or drop such chats")
            if turn.get("reasoning", "").strip() and (number, "r") not in shown:
                # Many templates keep only the latest reasoning, which is as the model is served.
                pins = self._around(number, is_prompt=False).pins
                if (number, "r") not in (pin[:2] for pin in pins):
                    raise UnfitChatError(
                        "the chat template leaves out reasoning; use chatml or a template that writes it, "
                        "set the turns' `reasoning` to null, or drop such chats"
                    )

    def _runs(self) -> Iterator[tuple[int, int, Span]]:
        """Yield the turn number, the end of what precedes it, and the span of each stretch of an answer."""
        pins, done, end = self._pins, 0, 0
        for number, group in groupby(pins, lambda pin: pin.turn):
            own = list(group)
            before, done = pins[done - 1] if done else None, done + len(own)
            if number in self._previous:
                edge = max(end, before.at if before else 0)
                start = max(edge, self._start(before, own[0])) if number else edge
                end = self._end(own[-1], pins[done].at if done < len(pins) else len(self.text))
                yield number, edge, (start, end)

    def _start(self, before: _Pin | None, first: _Pin) -> int:
        """Return where an answer starts, which is after as much as the template writes to prompt for it."""
        if before and before.turn > first.turn:  # it goes on after its tools' results
            return first.at
        prompt = self._around(first.turn, is_prompt=True)
        at, lead = (before.at, prompt.after(before)) if before else (0, prompt.text)
        return first.at if lead is None else at + _prompted(self.text[at : first.at], lead)

    def _end(self, last: _Pin, limit: int) -> int:
        """Return where an answer ends: after what the template adds to a last answer, like its end token."""
        gap = self.text[last.at : limit]
        is_last = limit == len(self.text) and last.turn == len(self._turns) - 1
        tail = gap if is_last else self._around(last.turn, is_prompt=False).after(last) or ""
        habits = _habits_of(self._template, self._tools is not None)
        tail = tail.removesuffix(habits.unasked_prompt)
        size = _shared(gap, tail)
        # <|end|> may stand for the last turn's <|return|>. Without any, a model stops at the next role.
        is_replaced = bool(tail[size:].strip()) and habits.end_tag not in gap[:size]
        if (is_replaced or habits.is_open) and (tag := _NEXT_TAG.match(gap, size)):
            size = tag.end()
        return last.at + size

    def _around(self, number: int, is_prompt: bool) -> _Pinned:
        """Render only the turns since the previous answer, with one tool, so that the cost stays linear."""
        first = self._previous[number]
        turns = [_QUESTION] * bool(first) + self._turns[first : number + (not is_prompt)]
        return self._render(turns, self._tools and self._tools[:1], is_prompt)

    def _render(self, turns: list[Turn], tools: list[Any] | None, is_prompt: bool = False) -> _Pinned:
        pieces = re.split(
            rf"{self._word}(\d+)([a-z]\d*e?)_", self._template.render(turns, tools, is_prompt)[0]
        )
        pins, at, calls = [], 0, set()
        for piece, number, part in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
            at += len(piece)
            if (number, part) not in calls:
                pins.append(_Pin(int(number), part, at))
            if part.startswith("f"):  # a tool's result may repeat the function's name
                calls.add((number, part))
        return _Pinned("".join(pieces[::3]), pins)

    def _pin(self, turn: Turn, number: int, pins_empty: bool) -> Turn:
        """Return a turn with markers in its parts.

        The parts are `c` for content, `r` for reasoning and `f0`... for functions. An `e` marks an end.
        """
        pin, turn = f"{self._word}{number}", dict(turn)
        for field in ("content", "reasoning"):
            text = turn.get(field, "")
            if text.strip() or (pins_empty and field == "content" and "tool_calls" not in turn):
                start = _length(_OPENING, text)
                end = max(start, len(text) - _length(_REVERSED_CLOSING, text[::-1]))
                turn[field] = f"{text[:start]}{pin}{field[0]}_{text[start:end]}{pin}{field[0]}e_{text[end:]}"
        if "tool_calls" in turn:
            turn["tool_calls"] = [
                call | {"function": call["function"] | {"name": f"{call['function']['name']}{pin}f{at}_"}}
                for at, call in enumerate(turn["tool_calls"])
            ]
        return turn


def _length(pattern: re.Pattern[str], text: str) -> int:
    return found.end() if (found := pattern.match(text)) else 0


def _shared(text: str, other: str) -> int:
    """Return the length of two texts' common prefix, in whole words and tags."""
    if text.startswith(other):
        return len(other)
    pairs = zip(_WORD.finditer(text), _WORD.finditer(other), strict=False)
    return next((one.start() for one, its in pairs if one[0] != its[0]), min(len(text), len(other)))


def _prompted(gap: str, prompt: str) -> int:
    """Return how much of the gap before an answer is the prompt, which may end the question differently."""
    size = _shared(gap, prompt)
    for tag in re.compile(_TAG).finditer(prompt, size):
        if (at := gap.find(tag[0], size)) >= 0:
            return at + _shared(gap[at:], prompt[tag.start() :])
    return size


def _overlaps(spans: list[Span], others: list[Span]) -> Iterator[Span]:
    one = other = 0
    while one < len(spans) and other < len(others):
        start, end = max(spans[one][0], others[other][0]), min(spans[one][1], others[other][1])
        if start < end:
            yield start, end
        one, other = one + (spans[one][1] == end), other + (others[other][1] == end)
