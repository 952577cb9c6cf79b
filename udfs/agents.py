"""Read the logs of agents: JSON turns in OpenAI's form, with tool calls and their results among them."""

import json
import re
from typing import Any, TypedDict

from etl import udf

_SKILL = re.compile(
    r"[/\\]([A-Za-z]\w*)[/\\](?i:skill\.md)|##\s+([A-Za-z]\w*(?:\.\w+)?)\s*$", re.ASCII | re.M
)
_TEXT_KEYS = ("text", "thinking", "reasoning", "reasoning_content", "value", "content")


class Dialog(TypedDict):
    text: str
    rounds: list[list[str]]
    tools: list[str]
    skills: list[str]


@udf
def flatten_dialog(
    messages: str,
    user: str = "User",
    assistant: str = "Assistant",
    with_system: bool = False,
    max_result_length: int = 10_000,
) -> Dialog:
    """Group a log into `rounds` of a question and all that answers it, as in agent_dialog_normalize_mapper.

    `text` has the rounds under the labels `user` and `assistant`. `tools` and `skills` are the names that
    were called or mentioned. A tool's result over `max_result_length` loses its middle, unless that is 0.

    Example: flatten_dialog('[{"role": "user", "content": "Hi"}]').text => 'User: Hi'
    """
    turns = _turns(messages)
    rounds: list[list[str]] = []
    waiting: list[str] = []
    for role, content, calls in turns:
        if role == "system" and with_system and content:
            waiting.append(content)
        elif role == "user":
            rounds.append(["\n\n".join([*waiting, content]).strip(), ""])
            waiting = []
        elif role == "assistant":
            rounds = rounds or [["", ""]]
            said = content or (f"[Tool calls: {', '.join(calls)}]" if calls else "")
            rounds[-1][1] = "\n\n".join(filter(None, [rounds[-1][1], said]))
        elif role == "tool" and rounds:
            result = f"[Tool result]\n{_shortened(content, max_result_length)}"
            rounds[-1][1] = "\n".join(filter(None, [rounds[-1][1], result]))
    labelled = (pair for one in rounds for pair in zip((user, assistant), one, strict=True))
    skills = (found[1] or found[2] for _, content, _ in turns for found in _SKILL.finditer(content))
    return {
        "text": "\n\n".join(f"{label}: {said}" for label, said in labelled if said),
        "rounds": rounds,
        "tools": list(dict.fromkeys(name for _, _, calls in turns for name in calls)),
        "skills": list(dict.fromkeys(skills)),
    }


@udf
def turn_texts(messages: str, roles: list[str]) -> list[str]:
    """Return the trimmed text of each turn by one of the roles, such as the results of tools.

    Example: turn_texts('[{"role": "tool", "content": [{"text": " 4 "}]}]', ['tool']) => ['4']
    """
    return [content for role, content, _ in _turns(messages) if role in roles]


def _turns(messages: str) -> list[tuple[str, str, list[str]]]:
    """Return each turn's role, its text, and the names of the tools that it calls."""
    return [
        (str(turn.get("role")).lower(), _text(turn.get("content")), _called(turn))
        for turn in _objects(json.loads(messages))
    ]


def _objects(value: Any) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _called(turn: dict[str, Any]) -> list[str]:
    calls = _objects(turn.get("tool_calls") or turn.get("tool_use"))
    named = _objects([call.get("function") or call.get("function_call") or call for call in calls])
    return list(dict.fromkeys(str(one["name"]) for one in named if one.get("name")))


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        if key := next(filter(content.get, _TEXT_KEYS), None):
            return _text(content[key])
        # A part of another type, such as an image, has no text. A tool may answer with any object.
        return "" if "type" in content else json.dumps(content, ensure_ascii=False)
    return "" if content is None else str(content).strip()


def _shortened(text: str, limit: int) -> str:
    if not 0 < limit < len(text):
        return text
    head = limit * 5 // 8
    return f"{text[:head]}\n\n[{len(text) - limit} characters left out]\n\n{text[head - limit :]}"
