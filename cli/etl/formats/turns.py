"""Read a chat's turns, as OpenAI, ShareGPT and Anthropic write them. Unknown fields go to `meta`."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from etl.formats.fields import (
    Fields,
    RejectedError,
    decode_fields,
    decode_objects,
    is_null,
    is_object,
    raw,
    take_text,
    text_of,
    truth_of,
    unquoted,
)
from etl.formats.tool_calls import Turn, calls_in, function_call_in

# The source's `chat_fields`: from our names to the file's.
Names = Mapping[str, str | None]

_FIELDS = ("role", "content", "name", "tool_calls", "tool_call_id", "meta", "reasoning", "weight")
_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "model": "assistant",
    "bot": "assistant",
    "observation": "tool",
    "function": "tool",
}
_REASONING = ("reasoning_content", "reasoning", "thinking")
_WEIGHTS = ("weight", "loss_weight", "training", "train", "loss")
# axolotl's ranges of characters, each of which is learned or not.
_SPANS = ("train_detail", "training_detail", "reasoning_training_detail")
_PARTLY = "a turn is to be learned only in part, and a weight holds for a whole turn"
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_REASONING_PARTS = ("thinking", "reasoning", "redacted_thinking")
_OTHER_PARTS = ("tool_use", "tool_call", "tool_result")
_ATTACHMENT = re.compile("image|audio|video|file|document")
_SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant): ?")


def new_turn(role: str, content: str | None, **others: Any) -> Turn:
    return dict.fromkeys(_FIELDS) | {"role": role, "content": content} | others


def render(turns: list[Turn]) -> str:
    """Render turns as one text, exactly as the macro `render_chat` does."""

    def said(turn: Turn) -> str:
        thought = turn.get("reasoning") and f"<think>\n{turn['reasoning']}\n</think>"
        functions = (call["function"] for call in turn.get("tool_calls") or ())
        calls = (f"{function['name']}({function['arguments']})" for function in functions)
        return "\n".join(filter(None, [thought, turn["content"], *calls]))

    return "\n\n".join(f"{turn['role']}: {said(turn)}" for turn in turns)


def are_turns(value: msgspec.Raw, names: Names) -> bool:
    """Return whether a value is a turn or a list of turns, also if it is quoted in a table's cell."""
    with suppress(msgspec.DecodeError):
        listed = _objects_in(value)
        return bool(listed) and not listed[0].keys().isdisjoint(("role", "from", names.get("role")))
    return False


def read_turns(value: msgspec.Raw, name: str, names: Names) -> list[Turn]:
    try:
        turns = [turn for fields in _objects_in(value) for turn in _turns_of(fields, name, names)]
    except msgspec.DecodeError:
        raise RejectedError(f"`{name}` is not a list of turns") from None
    if not turns:
        raise RejectedError(f"`{name}` has no turns")
    return turns


def transcript_turns(text: str) -> list[Turn] | None:
    """Split Anthropic's older format, one text in which `Human:` and `Assistant:` follow blank lines."""
    before, *pieces = _SPEAKER.split(text)
    if before or pieces[:1] != ["Human"] or "Assistant" not in pieces[::2]:
        return None
    said = zip(pieces[::2], pieces[1::2], strict=True)
    return [new_turn("user" if speaker == "Human" else "assistant", content) for speaker, content in said]


def with_attachments(content: str | None, layout: msgspec.Raw) -> list[Any]:
    """Rebuild a turn's list of parts. The last text part takes any lines that a model has added."""
    try:
        parts: list[Any] = decode_objects(layout)
    except msgspec.DecodeError:
        parts = []
    places = [at for at, part in enumerate(parts) if part.keys() == {"type", "lines"}]
    if not places:
        return [*([{"type": "text", "text": content}] if content else []), *parts]
    lines = (content or "").split("\n")
    for at in places:
        count = len(lines) if at == places[-1] else int(bytes(parts[at]["lines"]))
        text, lines = "\n".join(lines[:count]), lines[count:]
        parts[at] = text and {"type": "text", "text": text}
    return list(filter(None, parts))


def _objects_in(value: msgspec.Raw) -> list[Fields]:
    value = unquoted(value)
    return [decode_fields(value)] if is_object(value) else decode_objects(value)


def _turns_of(fields: Fields, name: str, names: Names) -> Iterator[Turn]:
    """Yield a turn, preceded by a turn for each tool result that Anthropic nests in the user's turn."""
    written = (take_text(fields, names.get("role") or "role") or take_text(fields, "from") or "").strip()
    if not written or not written.isprintable():
        raise RejectedError(f"a turn of `{name}` has no `role` or `from`")
    renamed = (role for role in ("user", "assistant", "tool") if names.get(role) == written)
    turn = new_turn(next(renamed, _ROLES.get(written.lower(), written.lower())), None)
    turn["tool_calls"] = _take_calls(fields)
    spoken = next((key for key in (names.get("content"), "content", "value", "text") if key in fields), None)
    results = _take_content(fields, spoken, turn) if spoken else []
    thoughts = [turn["reasoning"], *(take_text(fields, key) for key in _REASONING)]
    turn["reasoning"] = "\n".join(dict.fromkeys(filter(None, thoughts))) or None
    if not (spoken or turn["tool_calls"] or turn["reasoning"]):
        raise RejectedError(f"a turn of `{name}` has no `content` or `value`")
    if written == "function_call" and turn["content"] and (parts := function_call_in(turn["content"])):
        turn |= parts | {"tool_calls": [*turn["tool_calls"], *parts["tool_calls"]]}
    if turn["tool_calls"]:  # some write "" here, and some null
        turn["content"] = turn["content"] or None
    turn |= {key: take_text(fields, key) for key in ("name", "tool_call_id")}
    turn |= {"tool_calls": turn["tool_calls"] or None, "weight": _take_weight(fields, names)}
    if turn["role"] != "assistant" and turn["weight"] == 0:  # which goes without saying
        turn["weight"] = None
    if any(bytes(fields[key]) not in (b"null", b"[]") for key in _SPANS if key in fields):
        raise RejectedError(_PARTLY)
    with suppress(msgspec.DecodeError):  # as we export it
        fields |= decode_fields(text_of(fields.get("meta")) or "") | {"meta": raw(None)}
    # A table gives every turn the fields of all, as nulls.
    others = {key: value for key, value in sorted(fields.items()) if not is_null(value)}
    yield from results
    if turn["content"] or others or not results:
        yield turn | {"meta": msgspec.json.encode(others).decode() if others else None}


def _take_weight(fields: Fields, names: Names) -> float | None:
    for key in filter(None, (names.get("weight"), *_WEIGHTS)):
        if (value := fields.get(key)) is None:
            continue
        weight: float | None = truth_of(value)
        if weight is None and key != "loss":  # that number would be a measured loss
            with suppress(msgspec.DecodeError):
                weight = msgspec.json.decode(value, type=float, strict=False)
        if weight is not None:
            if not 0 <= weight < math.inf:
                raise RejectedError(f"the `{key}` of a turn is not a number from 0 up")
            del fields[key]
            return float(weight)
    return None


def _take_calls(fields: Fields) -> list[Turn]:
    """Remove and return a turn's tool calls. Calls in an unknown shape stay among the fields."""
    for key in ("tool_calls", "function_call"):
        if key in fields and (calls := calls_in(fields[key])) is not None:
            del fields[key]
            if calls:
                return calls
    return []


def _take_content(fields: Fields, key: str, turn: Turn) -> list[Turn]:
    """Fill in the turn's content, and return the tool results that were among its parts."""
    turn["content"] = take_text(fields, key)
    if key not in fields:
        return []
    written = fields.pop(key)
    with suppress(msgspec.ValidationError):
        parts = decode_objects(written)
        kinds = [text_of(part.get("type")) or "" for part in parts]
        # A tool's result may be any JSON, with a `type` of its own.
        is_known = [one in _TEXT_PARTS or bool(_ATTACHMENT.match(one)) for one in kinds]
        if all(kinds) and (turn["role"] != "tool" or (kinds and all(is_known))):
            return _take_parts(parts, fields, turn)
    turn["content"] = bytes(written).decode()
    return []


def _take_parts(parts: list[Fields], fields: Fields, turn: Turn) -> list[Turn]:
    """Read a turn's parts. Attachments go to `fields["content"]`, with a stand-in for each text."""
    texts: list[str] = []
    thoughts: list[str] = []
    results: list[Turn] = []
    layout: list[dict[str, Any]] = []
    weights = [_take_weight(dict(part), {}) for part in parts]
    if len({1 if weight is None else weight for weight in weights}) > 1:
        raise RejectedError(_PARTLY)
    for part in ({key: value for key, value in one.items() if not is_null(value)} for one in parts):
        kind = take_text(rest := dict(part), "type")
        if kind in _TEXT_PARTS:
            texts += filter(None, [text := _take_first(rest, "text", "value", "content", "refusal")])
            layout += [{"type": "text", "lines": text.count("\n") + 1}] if text else []
        elif kind in _REASONING_PARTS:
            thoughts += filter(None, [_take_first(rest, "thinking", "reasoning", "text", "value")])
        elif kind == "tool_result":
            result = {"role": raw("tool"), "tool_call_id": rest.pop("tool_use_id", raw(None))}
            results += _turns_of({"content": raw("")} | rest | result, "tool_result", {})
            continue
        elif kind in _OTHER_PARTS and (calls := _take_call_part(rest)):
            turn["tool_calls"] += calls
        else:
            layout.append(part)
            continue
        fields |= {key: value for key, value in rest.items() if key not in fields}
    turn |= {"content": "\n".join(texts), "reasoning": "\n".join(thoughts)}
    if len(layout) > len(texts):
        fields["content"] = raw(layout)
    return results


def _take_call_part(part: Fields) -> list[Turn] | None:
    if "value" in part:
        return calls_in(part.pop("value"))
    names = (name for name in ("id", "name", "input", "arguments", "function") if name in part)
    return calls_in(raw({"arguments" if name == "input" else name: part.pop(name) for name in names}))


def _take_first(fields: Fields, *names: str) -> str | None:
    return next(filter(None, (take_text(fields, name) for name in names)), None)
