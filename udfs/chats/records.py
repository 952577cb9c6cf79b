"""Parse a chat from the JSON that the macro `chat_json` writes."""

import json
from contextlib import suppress
from typing import Any

import msgspec


class Function(msgspec.Struct):
    name: str | None = None
    arguments: str | None = None


class Call(msgspec.Struct):
    function: Function | None = None


class Turn(msgspec.Struct):
    role: str | None = None
    content: str | None = None
    reasoning: str | None = None
    weight: float | None = None
    tool_calls: list[Call] | None = None
    meta: str | None = None

    @property
    def functions(self) -> list[Function]:
        return [call.function or Function() for call in self.tool_calls or ()]

    @property
    def said(self) -> str:
        calls = (f"{one.name}({one.arguments})" for one in self.functions)
        return "\n".join(filter(None, [self.reasoning, self.content, *calls]))

    @property
    def fields(self) -> dict[str, Any]:
        return _fields(self.meta)

    @property
    def attachments(self) -> list[Any]:
        parts = _listed(self.fields.get("content"))
        return [one for one in parts if not isinstance(one, dict) or one.get("type") != "text"]


class Chat(msgspec.Struct):
    messages: list[Turn] = []
    chosen: list[Turn] | None = None
    rejected: list[Turn] | None = None
    label: bool | None = None
    meta: str | None = None

    @property
    def turns(self) -> list[Turn]:
        return [*self.messages, *(self.chosen or ()), *(self.rejected or ())]

    @property
    def learned(self) -> list[Turn]:
        """Return the answers that a model is to learn, as the macro `learned_answers` does."""
        turns = [] if self.label is False else self.chosen or self.messages
        return [turn for turn in turns if turn.role == "assistant" and turn.weight != 0]

    @property
    def fields(self) -> dict[str, Any]:
        return _fields(self.meta)

    @property
    def tools(self) -> list[Any]:
        return _listed(self.fields.get("tools"))

    @property
    def attachments(self) -> list[Any]:
        """Return the turns' attachments, and those that TRL and LLaMA-Factory list beside the turns."""
        fields = self.fields
        listed = (one for name in ("images", "videos", "audios") for one in _listed(fields.get(name)))
        return [*listed, *(one for turn in self.turns for one in turn.attachments)]


read_chat = msgspec.json.Decoder(Chat).decode


def _fields(written: str | None) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if written and isinstance(fields := json.loads(written), dict):
            return fields
    return {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
