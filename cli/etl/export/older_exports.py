"""Write the chat forms as they were in store format 1, so that its pins give the same files again."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from etl.formats.tool_calls import Turn

_SPEAKERS = {"user": "human", "assistant": "gpt", "tool": "observation"}


def write_chats(form: str, tables: Iterable[pa.Table], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for row in (row for table in tables for row in table.to_pylist()):
            record = _FORMS[form](row["messages"])
            file.write(json.dumps(record | _tools(form, row.get("meta")), ensure_ascii=False) + "\n")


def _tools(form: str, meta: str | None) -> dict[str, Any]:
    """Convert the tools in a chat's `meta`. A value that is not a list of functions stays as it is."""
    tools = None
    with suppress(ValueError, TypeError, KeyError):
        tools = json.loads(meta or "")["tools"]
        listed = json.loads(tools) if isinstance(tools, str) else tools
        functions = [{**one}.get("function", one) for one in listed]
        wrapped = [{"type": "function", "function": one} for one in functions]
        tools = functions and (wrapped if form == "openai" else json.dumps(functions, ensure_ascii=False))
    return {"tools": tools} if tools else {}


def _openai(turns: list[Turn]) -> dict[str, Any]:
    def written(turn: Turn) -> Turn:
        calls = [_without_nulls(call) for call in turn.get("tool_calls") or []]
        own = {"role": turn["role"], "content": turn["content"]} | _without_nulls(
            turn | {"tool_calls": calls or None}
        )
        others = json.loads(own.pop("meta", "{}"))
        return own | {name: value for name, value in others.items() if name not in own}

    return {"messages": list(map(written, turns))}


def _sharegpt(turns: list[Turn]) -> dict[str, Any]:
    def written(turn: Turn) -> Iterator[Turn]:
        calls = [_function(call) for call in turn.get("tool_calls") or []]
        if turn["content"] or not calls:
            yield {"from": _SPEAKERS.get(turn["role"], turn["role"]), "value": turn["content"] or ""}
        if calls:
            yield {
                "from": "function_call",
                "value": json.dumps(calls if calls[1:] else calls[0], ensure_ascii=False),
            }

    return {"conversations": [one for turn in turns for one in written(turn)]}


def _alpaca(turns: list[Turn]) -> dict[str, Any]:
    system, rest = (turns[0]["content"], turns[1:]) if turns[0]["role"] == "system" else ("", turns)
    said = [turn["content"] or "" for turn in rest]
    *history, (instruction, output) = zip(said[::2], said[1::2], strict=True)
    return {
        "instruction": instruction,
        "input": "",
        "output": output,
        "system": system or "",
        "history": history,
    }


def _function(call: Turn) -> Turn:
    function = dict(call["function"])
    with suppress(ValueError, TypeError):
        function["arguments"] = json.loads(function["arguments"])
    return function


def _without_nulls(fields: Turn) -> Turn:
    return {name: value for name, value in fields.items() if value is not None}


_FORMS: dict[str, Callable[[list[Turn]], dict[str, Any]]] = {
    "openai": _openai,
    "sharegpt": _sharegpt,
    "alpaca": _alpaca,
}
