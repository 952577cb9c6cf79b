"""Convert an example to the ShareGPT and Alpaca forms, as LLaMA-Factory reads them."""

import json
from contextlib import suppress
from itertools import groupby

import msgspec

from etl.errors import EtlError
from etl.export.examples import (
    KTO,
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
from etl.formats.tool_calls import CALL_TAGS, Turn

_SPEAKERS = {"user": "human", "assistant": "gpt", "tool": "observation", "developer": "system"}
_OF_BOTH = ("messages", "conversations", "system", "chosen", "rejected", "kto_tag")
_OF_ALPACA = (*_OF_BOTH, "instruction", "input", "context", "output", "history")


def sharegpt(example: Example) -> tuple[str, Record]:
    _check(example)
    said, chosen, rejected = map(_conversation, (example.messages, example.chosen, example.rejected))
    if chosen[1:] or rejected[1:]:
        raise UnfitError("a pair with several turns on a side")
    speakers = [one["from"] for one in (*said[said[0]["from"] == "system" :], *chosen)]
    is_in_turn = set(speakers[::2]) <= {"human", "observation"} and len(speakers) % 2 == 0
    if not is_in_turn or not set(speakers[1::2]) <= {"gpt", "function_call"}:
        raise UnfitError("turns that do not alternate, or that do not end in an answer")
    pair = {"chosen": chosen[0], "rejected": rejected[0]} if chosen else {}
    return _finished(example, {"conversations": said, **pair}, _OF_BOTH)


def alpaca(example: Example) -> tuple[str, Record]:
    first, *rest = [*example.messages, *example.chosen]
    system, turns = (
        (first["content"], rest) if first["role"] in ("system", "developer") else ("", [first, *rest])
    )
    is_plain = [turn["role"] for turn in turns] == ["user", "assistant"] * (len(turns) // 2)
    if not is_plain or example.rejected[1:] or any(one["tool_calls"] for one in (*turns, *example.rejected)):
        cause = (
            f"the document {example.doc_id} has tool calls, or turns out of order, and so has no alpaca form"
        )
        raise EtlError(cause, fix="export a model that keeps only the chats which fit, or export as trl")
    _check(example)
    said = list(map(_text, turns))
    *history, (instruction, output) = zip(said[::2], said[1::2], strict=True)
    answers = (
        {"chosen": output, "rejected": _text(example.rejected[0])} if example.chosen else {"output": output}
    )
    record = {"instruction": instruction, "input": "", **answers, "system": system or "", "history": history}
    return _finished(example, record, _OF_ALPACA)


def _check(example: Example) -> None:
    if example.type == SFT and not all(answer_weights(example.messages)):
        raise UnfitError(WEIGHTS)
    if any("content" in others_of(turn) for turn in (*example.messages, *example.chosen, *example.rejected)):
        raise UnfitError("attachments")


def _finished(example: Example, record: Record, reserved: tuple[str, ...]) -> tuple[str, Record]:
    if example.type == KTO:
        record["kto_tag"] = example.label
    if example.tools:
        record["tools"] = _functions(example.tools)
    return example.type, beside(record, example.others, reserved)


def _functions(tools: msgspec.Raw) -> str:
    with suppress(TypeError, AttributeError):
        return json.dumps([one.get("function", one) for one in json.loads(bytes(tools))], ensure_ascii=False)
    return text_of(tools) or bytes(tools).decode()


def _conversation(turns: list[Turn]) -> list[Record]:
    said: list[Record] = []
    order: list[str] = []
    for are_results, grouped in groupby(turns, lambda turn: turn["role"] == "tool"):
        group = list(grouped)
        if are_results and group[1:]:
            said.append({"from": "observation", "value": _results(group, order)})
            continue
        for turn in group:
            speaker = "function_call" if turn["tool_calls"] else _SPEAKERS.get(turn["role"], turn["role"])
            own = {"from": speaker, "value": _calls(turn) if turn["tool_calls"] else _text(turn)}
            said.append(beside(own | ({"name": turn["name"]} if turn["name"] else {}), others_of(turn), ()))
            order = [call["id"] for call in turn["tool_calls"] or ()]
    return said


def _results(turns: list[Turn], order: list[str]) -> str:
    """List tool results in the order of their calls, since the form has no ids to match them by."""
    places = {call: at for at, call in enumerate(order)}
    ordered = sorted(turns, key=lambda turn: places.get(turn["tool_call_id"], len(places)))
    return msgspec.json.encode([as_object(turn["content"] or "") for turn in ordered]).decode()


def _calls(turn: Turn) -> str:
    def spelled(function: Record) -> str:
        name, arguments = map(msgspec.json.encode, (function["name"], as_object(function["arguments"])))
        return f'{{"name": {name.decode()}, "arguments": {arguments.decode()}}}'

    calls = [spelled(call["function"]) for call in turn["tool_calls"]]
    listed, text = f"[{', '.join(calls)}]" if calls[1:] else calls[0], _text(turn)
    if any(tag in text or tag in listed for tag in CALL_TAGS):
        raise UnfitError(f"a text that spells out {CALL_TAGS[0]} beside a call")
    return text + listed.join(CALL_TAGS) if text else listed


def _text(turn: Turn) -> str:
    thought = f"<think>\n{turn['reasoning']}\n</think>\n\n" if turn["reasoning"] else ""
    return thought + (turn["content"] or "")
