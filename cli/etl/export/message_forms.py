"""Convert an example to TRL's form or to OpenAI's, which both have lists of messages."""

from typing import Any

import msgspec

from etl.export.examples import (
    COMPLETION,
    DPO,
    KTO,
    NO_ANSWER,
    SFT,
    WEIGHTS,
    Example,
    Record,
    UnfitError,
    answer_weights,
    as_object,
    beside,
    others_of,
)
from etl.formats.fields import text_of
from etl.formats.tool_calls import Turn
from etl.formats.turns import with_attachments

# TRL tells a record's type from these, and takes one with `input_ids` for tokenized.
_OF_TRL = ("messages", "prompt", "completion", "chosen", "rejected", "input_ids", "labels")
_OF_OPENAI = ("messages", "input", "preferred_output", "non_preferred_output")
_OPENAI_ROLES = ("system", "developer", "user", "assistant", "tool")


def trl(example: Example) -> tuple[str, Record]:
    turns, kind, weights = example.messages, example.type, answer_weights(example.messages)
    parts = {"messages": turns}
    if kind == DPO:
        parts = {"prompt": turns, "chosen": example.chosen, "rejected": example.rejected}
    elif kind == KTO:
        parts = {"prompt": turns[:-1], "completion": turns[-1:]}
    elif weights != sorted(weights):
        raise UnfitError(WEIGHTS)
    elif not weights[0]:
        first = next(at for at, turn in enumerate(turns) if any(answer_weights([turn])))
        prompt = [turn | {"weight": None} for turn in turns[:first]]
        kind, parts = COMPLETION, {"prompt": prompt, "completion": turns[first:]}
    record: Record = {name: list(map(_trl_message, part)) for name, part in parts.items()}
    if kind == KTO:
        record["label"] = example.label
    if tools := example.tools:  # as a text, since `datasets` gives each schema the keys of all the others
        record["tools"] = text_of(tools) or bytes(tools).decode()
    return kind, beside(record, example.others, _OF_TRL)


def openai(example: Example) -> tuple[str, Record]:
    if example.label is False and example.type == KTO:
        raise UnfitError("an answer labelled bad")
    others = dict(example.others)
    record: Record = {"messages": list(map(_openai_message, example.messages))}
    record |= {"tools": example.tools} if example.tools else {}
    if example.type != DPO:
        if example.messages[-1]["role"] != "assistant":
            raise UnfitError(f"{NO_ANSWER} at the end")
        return SFT, beside(record | ({"label": True} if example.label else {}), others, _OF_OPENAI)
    if any(turn["role"] not in ("assistant", "tool") for turn in (*example.chosen, *example.rejected)):
        raise UnfitError("a pair whose sides have turns of the user")
    if "parallel_tool_calls" in others:
        record["parallel_tool_calls"] = others.pop("parallel_tool_calls")
    pair: Record = {
        "input": record,
        "preferred_output": list(map(_openai_message, example.chosen)),
        "non_preferred_output": list(map(_openai_message, example.rejected)),
    }
    for message in (*record["messages"], *pair["preferred_output"], *pair["non_preferred_output"]):
        message.pop("weight", None)
    return DPO, beside(pair, others, _OF_OPENAI)


def _trl_message(turn: Turn) -> Record:
    """Convert a turn for TRL. Many templates fail on null content, and quote arguments that are text."""
    others = others_of(turn)
    message = _message(turn, others.pop("content", None))
    message["content"] = message["content"] or ""
    for call in message.get("tool_calls", ()):
        call["function"] = call["function"] | {"arguments": as_object(call["function"]["arguments"])}
    return beside(message, others, ())


def _openai_message(turn: Turn) -> Record:
    """Convert a turn for OpenAI, whose messages have no room for other fields."""
    if turn["role"] not in _OPENAI_ROLES:
        raise UnfitError("a role that the form does not have")
    if turn["role"] == "tool" and not turn["tool_call_id"]:
        raise UnfitError("a tool's result without a call")
    message = _message(turn, others_of(turn).get("content"))
    if (weight := message.pop("weight", None)) is not None and turn["role"] == "assistant":
        message["weight"] = int(weight)
    return message if turn["tool_calls"] else message | {"content": message["content"] or ""}


def _message(turn: Turn, layout: msgspec.Raw | None) -> Record:
    content = with_attachments(turn["content"], layout) if layout else turn["content"]
    calls = [call | {"type": call.get("type") or "function"} for call in turn["tool_calls"] or ()]
    optional: dict[str, Any] = {
        "reasoning_content": turn["reasoning"],
        "name": turn["name"],
        "tool_calls": calls or None,
        "tool_call_id": turn["tool_call_id"],
        "weight": turn["weight"],
    }
    given = {name: value for name, value in optional.items() if value is not None}
    return {"role": turn["role"], "content": content, **given}
