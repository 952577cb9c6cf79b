"""Encode chats through a template, and mark the tokens that a model is to learn."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn, TypedDict

import numpy as np
from jinja2 import Template
from jinja2.sandbox import ImmutableSandboxedEnvironment

from etl import Artifact, udf

from ..loading import once
from .encoding import load_encoder, load_text_encoder
from .options import PLAIN

CHATML_TOKENS = ["<|im_start|>", "<|im_end|>"]
CHATML = (
    "{% if tools %}{{ '<|im_start|>system\\n<tools>\\n' + tools | tojson }}"
    "{{ '\\n</tools><|im_end|>\\n' }}{% endif %}"
    "{% for turn in messages %}<|im_start|>{{ turn.role + '\\n' + turn.content }}"
    "{% for call in turn.tool_calls %}{{ '\\n<tool_call>\\n' + call.function | tojson + '\\n</tool_call>' }}"
    "{% endfor %}{{ '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)


class Encoding(TypedDict):
    tokens: list[np.int32]
    loss_mask: list[bool]


@udf
def tokenize_turns(
    text: str, messages: str | None, tokenizer: Artifact, tools: str | None = None
) -> Encoding:
    """The `tokens` of a chat under the tokenizer's [template](tokens.md#chats), and their `loss_mask`.

    `messages` and `tools` are JSON. The mask is true for what the assistant says, with the end of its turn.
    A text that is no chat is encoded as by `tokenize`, and all of it is learned.
    """
    if not (turns := json.loads(messages or "null")):
        ids = load_text_encoder(tokenizer).encode(text, **PLAIN).ids + load_encoder(tokenizer)[1].tolist()
        return {"tokens": ids, "loss_mask": [True] * len(ids)}
    chat = _Chat(_load(tokenizer), turns, tools)
    ids = chat.encode(chat.whole)
    mask = np.zeros(len(ids), bool)
    for number in (number for number, turn in enumerate(turns) if turn["role"] == "assistant" and number):
        start, end = (_shared(chat.encode(text), ids) for text in chat.around(number))
        mask[start:end] = True
    return _framed(_load(tokenizer), ids, mask.tolist())


def compile_template(source: str) -> Template:
    """With the settings that templates on the hub are written for."""

    def refuse(message: str) -> NoReturn:
        raise ValueError(f"the chat template refuses this chat: {message}")

    jinja = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    jinja.filters["tojson"] = lambda value, **options: json.dumps(value, **{"ensure_ascii": False, **options})
    source = re.sub(r"(\{%-?\s*(?:end)?)generation\b", r"\1with", source)
    return jinja.from_string(source, {"raise_exception": refuse})


class _Format:
    def __init__(self, folder: Artifact) -> None:
        self.settings = json.loads((folder / "tokenizer_config.json").read_bytes())
        if not self.settings.get("chat_template"):
            raise ValueError(
                "this tokenizer was fitted without a `chat_template`. If it is frozen, name a copy of its "
                "tokenizer.json in the var `tokenizer` instead, which keeps the ids"
            )
        self.template = compile_template(self.settings["chat_template"])
        self.encoder, _ = load_encoder(folder)
        self.text_encoder = load_text_encoder(folder)
        self.specials = {one.content: id for id, one in self.encoder.added_tokens.items() if one.special}
        longest_first = sorted(self.specials, key=len, reverse=True)
        self.special = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
        marked = self.encoder.encode("a", **PLAIN).ids
        self.opening = marked[
            : marked.index(self.encoder.encode("a", add_special_tokens=False, **PLAIN).ids[0])
        ]


class _Chat:
    """A special token that a turn spells out stays text: a mark within it hides it until it is encoded."""

    def __init__(self, format: _Format, turns: list[dict[str, Any]], tools: str | None) -> None:
        self._format, self._mark = format, ""
        written = json.dumps([list(map(_as_templates_expect, turns)), _tools(tools)], ensure_ascii=False)
        if format.special.search(written):
            self._mark = next(mark for mark in map(chr, range(0x10FFFF, 0, -1)) if mark not in written)
            written = format.special.sub(lambda found: found[0][0] + self._mark + found[0][1:], written)
        self._turns, self._tools = json.loads(written)
        self.whole = self._render(len(turns))

    def around(self, number: int) -> tuple[str, str]:
        """The text up to an assistant's turn, and through it."""
        before, through = self._render(number, is_prompt=True), self._render(number + 1)
        said = through[_shared(before, through) :]
        for call in self._turns[number].get("tool_calls", []):
            if (call["function"]["name"] or "") not in said:
                raise ValueError("the chat template leaves out tool calls; use chatml, or drop such chats")
        if not self.whole.startswith(through.rstrip().removesuffix(self._format.settings["eos_token"])):
            raise ValueError("the chat template writes a turn differently once others follow; use another")
        return before, through

    def _render(self, turns: int, is_prompt: bool = False) -> str:
        chat = {"messages": self._turns[:turns], "tools": self._tools, "add_generation_prompt": is_prompt}
        return self._format.template.render(self._format.settings | chat)

    def encode(self, text: str) -> list[int]:
        format = self._format
        if not self._mark:
            return format.encoder.encode(text, add_special_tokens=False, padding=None, truncation=None).ids
        ids = []
        for piece in filter(None, format.special.split(text)):
            if piece in format.specials:
                ids.append(format.specials[piece])
            else:
                ids += format.text_encoder.encode(
                    piece.replace(self._mark, ""), add_special_tokens=False, **PLAIN
                ).ids
        return ids


def _as_templates_expect(turn: dict[str, Any]) -> dict[str, Any]:
    for call in turn.get("tool_calls") or []:
        with suppress(ValueError, TypeError):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return {"content": ""} | {name: value for name, value in turn.items() if value and name != "meta"}


def _tools(written: str | None) -> list[Any] | None:
    """In OpenAI's shape. ShareGPT lists the bare functions."""
    try:
        tools = json.loads(written or "null") or []
        return [
            one if "function" in one else {"type": "function", "function": {**one}} for one in tools
        ] or None
    except (ValueError, TypeError):
        raise ValueError("a chat's `tools` must be a JSON list of functions") from None


def _shared(first: Sequence[object], second: Sequence[object]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(first), len(second)))


def _framed(format: _Format, ids: list[Any], mask: list[bool]) -> Encoding:
    """With the tokenizer's opening and its end token, unless the template has written them."""
    opening = [] if ids[: len(format.opening)] == format.opening else format.opening
    end = format.settings["eos_token"]
    has_end = format.encoder.decode(ids[-4:], False).rstrip().endswith(end)
    ending = [] if has_end else [format.encoder.token_to_id(end)]
    return {
        "tokens": opening + ids + ending,
        "loss_mask": [False] * len(opening) + mask + mask[-1:] * len(ending),
    }


@once
def _load(folder: Artifact) -> _Format:
    return _Format(folder)
