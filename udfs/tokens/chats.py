"""Encode chats through a template, and mark the tokens that a model is to learn."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypedDict

import numpy as np

from etl import Artifact, udf

from ..loaded_models import once
from .answers import Answers, unused_word
from .encoder import Encoder
from .encoding import end_of, load_text_encoder
from .offsets import Spellings
from .templates import ChatTemplate, RefusedChatError, Turn, UnfitChatError


class Encoding(TypedDict):
    tokens: list[np.int32]
    loss_mask: list[bool]


@udf
def tokenize_turns(
    text: str, messages: str | None, tokenizer: Artifact, tools: str | None = None
) -> Encoding:
    """Return the `tokens` of a chat under the tokenizer's template, and their `loss_mask`.

    [The guide](../guides/chats.md#tokenize-chats-with-a-loss-mask) has an example.
    `messages` and `tools` are JSON. The mask is true for what the assistant says, with the end of its turn,
    unless the turn's `weight` is 0. A text that is no chat is encoded as by `tokenize`, and all of it is
    learned.
    """
    if not (turns := json.loads(messages or "null")):
        ids = load_text_encoder(tokenizer).ids(text, framed=True) + end_of(tokenizer).tolist()
        return {"tokens": ids, "loss_mask": [True] * len(ids)}
    return _Chat(_load(tokenizer), turns, tools).encoding()


@udf
def count_chat_tokens(messages: str | None, tokenizer: Artifact, tools: str | None = None) -> int | None:
    """Count the tokens that `tokenize_turns` gives for a chat.

    It is null where there are no turns, and for a chat that `tokenize_turns` would stop at: its `tools` are
    malformed, or the template refuses it or leaves out its answers, tool calls or reasoning.
    """
    if not (turns := json.loads(messages or "null")):
        return None
    try:
        return len(_Chat(_load(tokenizer), turns, tools).encoding()["tokens"])
    except UnfitChatError:
        return None


class _Format:
    def __init__(self, folder: Artifact) -> None:
        settings = json.loads((folder / "tokenizer_config.json").read_bytes())
        if not (sources := settings.pop("chat_template", None)):
            raise ValueError(
                "this tokenizer was fitted without a `chat_template`. If it is frozen, name a copy of its "
                "tokenizer.json in the var `tokenizer` instead, which keeps the ids"
            )
        named = [{"name": "default", "template": sources}] if isinstance(sources, str) else sources
        self.templates = {one["name"]: ChatTemplate(one["template"], settings) for one in named}
        self.end = settings["eos_token"]
        self.encoder = Encoder.of(folder, finds_specials=True)
        self.text_encoder = load_text_encoder(folder)
        self.spellings = Spellings(self.encoder)
        self.specials = {one.content: id for id, one in self.encoder.added_tokens.items() if one.special}
        longest_first = sorted(self.specials, key=len, reverse=True)
        self.special = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
        self.opening, _ = self.text_encoder.frame()


class _Chat:
    """Encodes one chat.

    A special token that a turn spells out stays text: a mark within it hides it until it is encoded.
    """

    def __init__(self, format: _Format, turns: list[Turn], tools: str | None) -> None:
        self._format = format
        self._unlearned = {number for number, turn in enumerate(turns) if turn.get("weight") == 0}
        functions = _tools(tools)
        self._template = format.templates[
            "tool_use" if functions and "tool_use" in format.templates else "default"
        ]
        refusals = []
        for form in _forms(turns):
            self._mark = unused_word(json.dumps([form, functions]), "qmark")
            try:
                self._answers = Answers(self._template, self._hidden(form), self._hidden(functions))
                return
            except UnfitChatError as refusal:
                refusals.append(refusal)
        # What a form that the template takes would lose says more than why it refuses another.
        raise min(refusals, key=lambda refusal: isinstance(refusal, RefusedChatError))

    def encoding(self) -> Encoding:
        text, spans = self._answers.text, self._answers.learned(self._unlearned)
        if re.search("[\ud800-\udfff]", text):
            raise UnfitChatError("a chat's tools or tool calls hold half of a surrogate pair")
        ids = self._encode(text)
        mask = self._format.spellings.mask(text, ids, spans, self._encode, self._mark)
        # A model is served through its template alone, so nothing is added to what that writes.
        return self._framed(ids, mask) if self._template.is_chatml else _encoding(ids, mask)

    def _hidden(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._format.special.sub(lambda found: found[0][0] + self._mark + found[0][1:], value)
        if isinstance(value, dict):
            return {self._hidden(key): self._hidden(one) for key, one in value.items()}
        return list(map(self._hidden, value)) if isinstance(value, list) else value

    def _encode(self, text: str) -> list[int]:
        format = self._format
        if self._mark not in text:
            return format.encoder.ids(text)
        ids = []
        for piece in filter(None, format.special.split(text)):
            if piece in format.specials:
                ids.append(format.specials[piece])
            else:
                ids += format.text_encoder.ids(piece.replace(self._mark, ""))
        return ids

    def _framed(self, ids: list[int], mask: list[bool]) -> Encoding:
        """Add a document's opening and end tokens, which chatml leaves out since it suits any tokenizer."""
        format = self._format
        opening = [] if ids[: len(format.opening)] == format.opening else format.opening
        has_end = format.encoder.decode(ids[-4:], False).rstrip().endswith(format.end)
        ending = [] if has_end else [format.encoder.token_to_id(format.end)]
        return _encoding(opening + ids + ending, [False] * len(opening) + mask + mask[-1:] * len(ending))


def _encoding(ids: list[Any], mask: list[bool]) -> Encoding:
    return {"tokens": ids, "loss_mask": mask}


def _forms(turns: list[Turn]) -> Iterator[list[Turn]]:
    """Yield the turns as most templates expect them, and then in the ways that some need for tool calls."""
    usual = [_turn(turn, parses_arguments=True) for turn in turns]
    yield usual
    if any("tool_calls" in turn for turn in usual):
        yield [_turn(turn, parses_arguments=False) for turn in turns]
        yield list(map(_with_one_text, usual))


def _turn(turn: Turn, parses_arguments: bool) -> Turn:
    given = {name: value for name, value in turn.items() if value and name not in ("meta", "weight")}
    if "tool_calls" in given:
        given["tool_calls"] = [_call(call or {}, parses_arguments) for call in given["tool_calls"]]
    return {"role": "", "content": ""} | given


def _call(call: dict[str, Any], parses_arguments: bool) -> dict[str, Any]:
    function = dict(call.get("function") or {})
    if not function.get("name"):
        raise UnfitChatError("a tool call names no function")
    if parses_arguments:
        with suppress(ValueError, TypeError, KeyError):
            function["arguments"] = json.loads(function["arguments"])
    return {name: value for name, value in call.items() if value is not None} | {"function": function}


def _with_one_text(turn: Turn) -> Turn:
    """Move a tool-calling turn's content into its reasoning, since gpt-oss refuses both before a call."""
    if turn["content"] and {"reasoning", "tool_calls"} <= turn.keys():
        return turn | {"reasoning": f"{turn['reasoning']}\n\n{turn['content']}", "content": ""}
    return turn


def _tools(written: str | None) -> list[Any] | None:
    """Parse a chat's tools into OpenAI's shape. ShareGPT lists the bare functions."""
    with suppress(ValueError):
        tools = json.loads(written or "null") or []
        if isinstance(tools, list) and all(isinstance(one, dict) for one in tools):
            return [
                one if "function" in one else {"type": "function", "function": one} for one in tools
            ] or None
    raise UnfitChatError("a chat's `tools` must be a JSON list of functions")


@once
def _load(folder: Artifact) -> _Format:
    return _Format(folder)
