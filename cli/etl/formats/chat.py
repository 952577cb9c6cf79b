"""Alpaca, ShareGPT and OpenAI records as turns in OpenAI's form. What has no place there goes to `meta`."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from etl.formats.fields import Fields, RejectedError, decode_fields, is_null, is_object, take_text, text_of

Turn = dict[str, Any]

_TURN_LISTS = ("messages", "conversations", "conversation")
_OPENING_FIELDS = frozenset((*_TURN_LISTS, "instruction"))
CHAT_FIELDS = (*_TURN_LISTS, "instruction", "input", "context", "output", "response", "system", "history")
_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "observation": "tool",
    "function": "tool",
}

_decode_objects = msgspec.json.Decoder(list[Fields]).decode
_decode_history = msgspec.json.Decoder(list[tuple[str, str]] | None).decode


def may_be_chat(names: Iterable[str]) -> bool:
    return not _OPENING_FIELDS.isdisjoint(names)


def take_chat(fields: Fields) -> list[Turn] | None:
    """Remove a chat's fields and return its turns, or None if the record is in no chat form."""
    if name := next((name for name in _TURN_LISTS if not is_null(fields.get(name))), None):
        turns = read_turns(fields.pop(name), name)
    elif "instruction" in fields and ("output" in fields or "response" in fields):
        turns = _alpaca_turns(fields)
    else:
        return None
    if turns[0]["role"] != "system" and (system := take_text(fields, "system")):
        turns.insert(0, {"role": "system", "content": system})
    return turns


def read_turns(value: msgspec.Raw, name: str) -> list[Turn]:
    try:
        # In a table, the turns may be stored as a text of JSON.
        turns = [_turn(fields, name) for fields in _decode_objects(text_of(value) or value)]
    except msgspec.DecodeError:
        raise RejectedError(f"`{name}` is not a list of turns") from None
    if not turns:
        raise RejectedError(f"`{name}` has no turns")
    return turns


def render(turns: list[Turn]) -> str:
    """The same as the macro `render_chat`."""

    def said(turn: Turn) -> str:
        functions = (call["function"] for call in turn.get("tool_calls") or ())
        calls = (f"{function['name']}({function['arguments']})" for function in functions)
        return "\n".join(filter(None, [turn["content"], *calls]))

    return "\n\n".join(f"{turn['role']}: {said(turn)}" for turn in turns)


def _alpaca_turns(fields: Fields) -> list[Turn]:
    answer_name = "output" if "output" in fields else "response"
    instruction, answer = take_text(fields, "instruction"), take_text(fields, answer_name)
    if instruction is None or answer is None:
        raise RejectedError(f"`{'instruction' if instruction is None else answer_name}` is not a string")
    given = take_text(fields, "input") or take_text(fields, "context")
    written = fields.pop("history", msgspec.Raw(b"null"))
    try:
        history = None if text_of(written) == "" else _decode_history(text_of(written) or written)
    except msgspec.DecodeError:
        raise RejectedError("`history` is not a list of pairs of strings") from None
    pairs = [*(history or ()), ("\n\n".join(filter(None, [instruction, given])), answer)]
    return [
        {"role": role, "content": content}
        for pair in pairs
        for role, content in zip(("user", "assistant"), pair, strict=True)
    ]


def _turn(fields: Fields, name: str) -> Turn:
    role = take_text(fields, "role") or take_text(fields, "from")
    if not role or not role.isprintable():
        raise RejectedError(f"a turn of `{name}` has no `role` or `from`")
    spoken = next((key for key in ("content", "value", "text") if key in fields), None)
    content = _take_content(fields, spoken) if spoken else None
    calls = _take_calls(fields)
    if not spoken and not calls:
        raise RejectedError(f"a turn of `{name}` has no `content` or `value`")
    if role == "function_call" and content and (written := _calls_in(content)):
        role, content, calls = "assistant", None, [*calls, *written]
    turn = {"role": _ROLES.get(role.lower(), role.lower()), "content": content, "tool_calls": calls or None}
    turn |= {key: take_text(fields, key) for key in ("name", "tool_call_id")}
    # A table gives every turn the fields of all, as nulls.
    others = {key: value for key, value in fields.items() if not is_null(value)}
    return turn | {"meta": msgspec.json.encode(others).decode() if others else None}


def _take_content(fields: Fields, key: str) -> str | None:
    if (text := take_text(fields, key)) is not None or key not in fields:
        return text
    written = fields.pop(key)
    with suppress(msgspec.ValidationError):
        parts = _decode_objects(written)
        if all("type" in part for part in parts):
            texts = [take_text(part, "text") for part in parts]
            if others := [part for part in parts if part.keys() - {"type"}]:
                fields[key] = msgspec.Raw(msgspec.json.encode(others))
            return "\n".join(filter(None, texts))
    return bytes(written).decode()  # a tool's result, as JSON


def _take_calls(fields: Fields) -> list[Turn]:
    """Calls in another shape stay among the fields."""
    for key in ("tool_calls", "function_call"):
        if not is_null(written := fields.get(key)) and (calls := _calls_in(text_of(written) or written)):
            del fields[key]
            return calls
    return []


def _calls_in(written: Any) -> list[Turn] | None:
    try:
        value = msgspec.json.decode(written, type=msgspec.Raw)
        calls = [decode_fields(value)] if is_object(value) else _decode_objects(value)
        functions = [decode_fields(call.pop("function")) if "function" in call else call for call in calls]
    except msgspec.DecodeError:
        return None
    found = []
    for call, function in zip(calls, functions, strict=True):
        name, arguments = take_text(function, "name"), function.pop("arguments", msgspec.Raw(b"{}"))
        own_id, kind = take_text(call, "id"), take_text(call, "type") or "function"
        call.pop("index", None)
        if not name or not name.isprintable() or not all(map(is_null, (*call.values(), *function.values()))):
            return None
        text = bytes(arguments).decode() if text_of(arguments) is None else text_of(arguments)
        found.append({"id": own_id, "type": kind, "function": {"name": name, "arguments": text}})
    return found
