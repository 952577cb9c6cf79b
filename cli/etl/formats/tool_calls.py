"""Convert a chat's tools and tool calls to OpenAI's format, also from ShareGPT's and Anthropic's."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any

import msgspec

from etl.formats.fields import (
    Fields,
    decode_fields,
    decode_list,
    decode_objects,
    is_null,
    is_object,
    raw,
    take_text,
    text_of,
    unquoted,
)

Call = dict[str, Any]
Turn = dict[str, Any]

# LLaMA-Factory has a turn's calls between these, if it also has a text.
CALL_TAGS = ("<tool_call>", "</tool_call>")

_THOUGHT = re.compile(r"<think>\n?(.*?)\n?</think>(?:\n\n)?", re.DOTALL)


def calls_in(written: msgspec.Raw) -> list[Call] | None:
    """Return the tool calls in a value, or None if converting their shape would lose something."""
    try:
        value = unquoted(written)
        calls = [decode_fields(value)] if is_object(value) else decode_objects(value)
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
        text = "{}" if is_null(arguments) else _as_string(arguments)
        found.append({"id": own_id, "type": kind, "function": {"name": name, "arguments": text}})
    return found


def _as_string(value: msgspec.Raw) -> str:
    return bytes(value).decode() if (text := text_of(value)) is None else text


def function_call_in(value: str) -> Turn | None:
    """Split ShareGPT's `function_call` turn into its reasoning, its text and its calls."""
    thought = _THOUGHT.match(value)
    rest = value[thought.end() :] if thought else value
    text, calls = "", calls_in(raw(rest))
    if not calls:
        text, _, tagged = rest.partition(CALL_TAGS[0])
        listed, _, after = tagged.partition(CALL_TAGS[1])
        calls = None if after.strip() else calls_in(raw(listed))
    parts = {"role": "assistant", "content": text, "tool_calls": calls}
    return parts | ({"reasoning": thought[1] or None} if thought else {}) if calls else None


def linked(turns: list[Turn]) -> list[Turn]:
    """Give each call an id, and each result its call's id, as OpenAI and many templates demand."""
    taken = {call["id"] for turn in turns for call in turn["tool_calls"] or ()}
    # Mistral's templates accept only nine letters and digits.
    new_ids = (name for number in count(1) if (name := f"call{number:05}") not in taken)
    done: list[Turn] = []
    waiting: list[str] = []
    for turn, following in zip(turns, [*turns[1:], None], strict=True):
        if turn["role"] != "tool":
            calls = [call | {"id": call["id"] or next(new_ids)} for call in turn["tool_calls"] or ()]
            done.append(turn | {"tool_calls": calls or None})
            waiting = [call["id"] for call in calls]
            continue
        is_alone = done and done[-1]["role"] != "tool" and not (following and following["role"] == "tool")
        for result in _results_in(turn, len(waiting)) if is_alone else [turn]:
            answered = result["tool_call_id"] or next(iter(waiting), None)
            done.append(result | {"tool_call_id": answered})
            waiting = [one for one in waiting if one != answered]
    return done


def _results_in(turn: Turn, calls: int) -> list[Turn]:
    """Split a turn into one for each result, since ShareGPT answers parallel calls with one list."""
    if calls > 1 and not turn["tool_call_id"]:
        with suppress(msgspec.DecodeError):
            if len(items := decode_list(turn["content"] or "")) == calls:
                return [turn | {"content": _as_string(one)} for one in items]
    return [turn]


def normalize_tools(fields: Fields) -> None:
    """Make `tools` a list in OpenAI's form. What is no list of tools stays as it is."""
    name = next((name for name in ("tools", "functions") if not is_null(fields.get(name))), "tools")
    if is_null(written := fields.get(name)) or written is None or text_of(written) in ("", "null"):
        fields.pop("tools", None)
        return
    with suppress(msgspec.DecodeError):
        tools = list(map(_as_function, decode_objects(unquoted(written))))
        del fields[name]
        fields |= {"tools": raw(tools)} if tools else {}


def _as_function(tool: Fields) -> dict[str, Any]:
    if "function" not in tool and text_of(tool.get("type")) not in (None, "function", "custom"):
        return tool  # one of the provider's own, like a web search
    function = decode_fields(tool["function"]) if "function" in tool else tool
    names = {"input_schema": "parameters"}
    return {
        "type": "function",
        "function": {
            names.get(name, name): _without_padding(msgspec.json.decode(value), name)
            for name, value in function.items()
            if name != "type" and not is_null(value)
        },
    }


def _without_padding(value: Any, name: str) -> Any:
    """Drop the nulls that a table pads each JSON schema with. Only a default or a constant can be null."""
    if not isinstance(value, dict) or name in ("default", "const"):
        return value
    return {
        key: _without_padding(item, "" if name == "properties" else key)
        for key, item in value.items()
        if item is not None or (key in ("default", "const") and name != "properties")
    }


def drop_padded_arguments(turns: list[Turn], tools: msgspec.Raw | None) -> None:
    """Drop the nulls that a table pads calls with: those under a name that the tool does not declare."""
    functions = [call["function"] for turn in turns for call in turn["tool_calls"] or ()]
    padded = [function for function in functions if "null" in function["arguments"]]
    declared = dict(_parameters_in(tools)) if padded and tools else {}
    for function in padded:
        with suppress(msgspec.DecodeError, KeyError):
            known, given = declared[function["name"]], decode_fields(function["arguments"])
            kept = {name: value for name, value in given.items() if name in known or not is_null(value)}
            if len(kept) < len(given):
                function["arguments"] = msgspec.json.encode(kept).decode()


def _parameters_in(tools: msgspec.Raw) -> Iterator[tuple[str, set[str]]]:
    with suppress(TypeError, AttributeError):
        for function in (tool.get("function", {}) for tool in msgspec.json.decode(tools)):
            yield function.get("name"), set(function.get("parameters", {}).get("properties", ()))
