"""Find the faults that make a chat a bad training example."""

import re
from typing import TypedDict

from etl import udf

from .endings import has_loop, has_open_fence, has_open_think, is_cut_off
from .records import Chat, read_chat
from .tool_calls import call_faults

_STOP_FIELDS = ("finish_reason", "stop_reason")
_AT_LIMIT = ("length", "max_tokens")
_APOLOGY = r"(?:I'm|I am) (?:\w+ )?(?:sorry|afraid)|sorry|I apologi[sz]e|unfortunately|as an AI"
_UNABLE = (
    r"I(?: cannot| can't| can not| won't| will not| must decline|(?:'m| am) (?:unable|not able))(?: to)?"
)
# Not "come" or "determine", which open an excuse that was asked for, or a true answer.
_TASK = (
    "help(?! but)|assist|comply|fulfil+|provide|answer|generate|create|write|do that|do this|engage|complete"
    "|continue|share|give|offer|support|participate|perform|access|browse|retrieve|disclose|discuss|produce"
)
_REFUSAL = re.compile(
    rf"\W*(?:(?:{_APOLOGY})(?:[^.!?\n]{{0,80}}?|\. ))?{_UNABLE} (?:{_TASK})\b"
    r"|(?:很|非常)?(?:抱歉|对不起)[^。！？\n]{0,30}我(?:无法|不能)(?:为[你您])?(?:帮|协助|提供|回答|生成|满足|完成)",
    re.I,
)
# The limit is in bytes, which say about as much in any script.
# A longer answer goes on to help in another way.
_LONGEST_REFUSAL = 500


class ChatSignals(TypedDict):
    is_cut_off: bool
    is_refusal: bool
    has_loop: bool
    has_open_fence: bool
    has_open_think: bool
    tool_call_fault: str | None
    has_equal_sides: bool
    attachment_count: int


@udf
def chat_signals(chat: str | None) -> ChatSignals:
    """Return the [faults](../guides/chats.md#choose-which-chats-to-drop) of a chat from `chat_json`.

    A text that is no chat has none. Only the answers to be learned are judged, since one
    that is rejected or labelled bad is meant to be poor.
    """
    record = read_chat(chat or "{}")
    learned = record.learned
    answers = [turn.content or "" for turn in learned]
    calls = [function for turn in learned for function in turn.functions]
    sides = [[turn.said.split() for turn in side or ()] for side in (record.chosen, record.rejected)]
    return {
        "is_cut_off": bool(learned and _hit_limit(record))
        or any(is_cut_off(turn.content or "") for turn in learned if not turn.tool_calls),
        "is_refusal": not _may_refuse(record) and any(map(_is_refusal, answers[-1:])),
        "has_loop": any(has_loop(text or "") for turn in learned for text in (turn.reasoning, turn.content)),
        "has_open_fence": any(map(has_open_fence, answers)),
        "has_open_think": any(map(has_open_think, answers)),
        "tool_call_fault": next(call_faults(calls, record.tools), None) if calls else None,
        "has_equal_sides": bool(record.chosen) and sides[0] == sides[1],
        "attachment_count": len(record.attachments),
    }


def _hit_limit(chat: Chat) -> bool:
    places = (chat.fields, chat.learned[-1].fields)
    return any(fields.get(name) in _AT_LIMIT for fields in places for name in _STOP_FIELDS)


def _may_refuse(chat: Chat) -> bool:
    """Return whether a refusal is wanted here: someone preferred it, or it teaches that no tool fits."""
    return bool(chat.chosen or chat.label or chat.tools)


def _is_refusal(answer: str) -> bool:
    return len(answer.encode()) <= _LONGEST_REFUSAL and bool(_REFUSAL.match(answer.replace("’", "'")))
