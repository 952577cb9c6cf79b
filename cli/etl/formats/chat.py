"""Read a record of fine-tuning or preference data as a chat, whichever trainer's format it has."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from etl.formats.fields import (
    TEXT_NAMES,
    Fields,
    RejectedError,
    decode_fields,
    decode_objects,
    is_null,
    is_object,
    raw,
    take,
    take_text,
    text_of,
    truth_of,
    unquoted,
)
from etl.formats.layout import RECORD_NAMES
from etl.formats.tool_calls import Turn, drop_padded_arguments, linked, normalize_tools
from etl.formats.turns import Names, are_turns, new_turn, read_turns, render, transcript_turns

TURN_LISTS = ("messages", "conversations", "conversation")
# In each of these lists, the first name that a record has is used.
_PROMPTS = ("instruction", "prompt", "question", "query", "problem", "input")
_ANSWERS = ("output", "response", "completion", "solution", "answer")
_PAIRS = (
    ("chosen", "rejected"),
    ("chosen_response", "rejected_response"),
    ("chosen_messages", "rejected_messages"),
    ("preferred_output", "non_preferred_output"),
)
_SYSTEM_PROMPTS = ("system", "system_prompt")
_LABELS = ("kto_tag", "label")
# A question beside one of these is about it, and makes no example by itself.
_MATERIALS = (*TEXT_NAMES, "passage", "article", "choices", "options")
OPENING_FIELDS = frozenset((*TURN_LISTS, *_PROMPTS, *(chosen for chosen, _ in _PAIRS)))
CHAT_FIELDS = (*OPENING_FIELDS, *_ANSWERS, "rejected", "context", *_SYSTEM_PROMPTS, "history")
SIDE_FIELDS = (*_LABELS, "tools", *(rejected for _, rejected in _PAIRS))
_NO_PROMPT = "the pair has no prompt; name its field with `chat_fields: {prompt: NAME}`"

_decode_history = msgspec.json.Decoder(list[tuple[str, str]] | None).decode


class Chat(NamedTuple):
    """These are the columns that only a chat fills."""

    messages: list[Turn]
    chosen: list[Turn] | None = None
    rejected: list[Turn] | None = None
    label: bool | None = None

    @property
    def text(self) -> str:
        """The chat as one text. A rejected answer is left out, since `text` is what gets learned."""
        return render([*self.messages, *(self.chosen or ())])


def may_be_chat(names: Iterable[str]) -> bool:
    found = set(names)
    opening = found & OPENING_FIELDS
    return bool(opening) and not (opening.issubset(_PROMPTS) and found.isdisjoint(_ANSWERS))


def unread_form(fields: Fields) -> str | None:
    """Return why a record in a known trainer's format cannot be read as a chat, or None."""
    if fields.keys() >= {"prompt", "completions", "labels"}:
        return "TRL's stepwise form, with a label for each of the `completions`, is not read"
    if "prompt" in fields and are_turns(fields["prompt"], {}):
        return "`prompt` has no answer; if a field holds one, name it with `chat_fields: {completion: NAME}`"
    with suppress(msgspec.DecodeError, KeyError, IndexError):
        if bytes(decode_objects(fields["segments"])[0]["label"]) in (b"true", b"false"):
            return "axolotl's form without a template, with a label for each of the `segments`, is not read"
    return None


def take_chat(fields: Fields, names: Names) -> Chat | None:
    """Remove a chat's fields and return the chat. Even if it returns None, some fields may be gone."""
    form = _Form(fields, names)
    if not (chat := form.pair() or form.conversation()):
        return None
    opening = chat.messages if chat.messages[0]["role"] == "system" else [*form.system(), *chat.messages]
    if "doc_id" in fields and "meta" in fields and "tools" not in fields:  # as we export jsonl and Parquet
        _lift_tools(fields)
    normalize_tools(fields)
    answers = [linked([*opening, *one]) for one in (chat.chosen or [], chat.rejected or [])]
    messages = linked(opening)
    chosen, rejected = (turns[len(messages) :] or None for turns in answers)
    drop_padded_arguments([*messages, *(chosen or ()), *(rejected or ())], fields.get("tools"))
    for name in ("chosen", "rejected", "label"):  # as a table of several forms has them
        if name in fields and is_null(fields[name]):
            del fields[name]
    fields |= form.displaced
    label = None if chosen else form.label()
    # It stays among the fields under one name, for the models that do not select the column.
    is_tagged = label is not None and "kto_tag" in fields
    if is_tagged and truth_of(fields.setdefault("label", raw(label))) == label:
        del fields["kto_tag"]
    return Chat(messages, chosen, rejected, label)


def _lift_tools(fields: Fields) -> None:
    if is_object(meta := unquoted(fields["meta"])) and "tools" in (inner := decode_fields(meta)):
        fields |= {"tools": inner.pop("tools"), "meta": raw(inner)}


class _Form:
    """Takes the parts of a chat from a record's fields."""

    def __init__(self, fields: Fields, names: Names) -> None:
        self._fields, self._names = fields, names
        self._ignored = {ours for ours, written in names.items() if written is None}
        self._label = take(dict(fields), names.get("label") or "")
        mapped = {
            ours: take(fields, names[ours] or "")
            for ours in RECORD_NAMES
            if names.get(ours) and ours != "label"
        }
        self._mapped = {ours: value for ours, value in mapped.items() if value is not None}
        # The record's own fields of those names, which must come back.
        self.displaced = {ours: fields[ours] for ours in self._mapped if ours in fields and ours != "tools"}
        fields |= self._mapped
        self._contexts = ("input", "context") if "context" not in names else self._mapped.keys() & {"context"}
        if "preferred_output" in fields and "input" in fields and is_object(unquoted(fields["input"])):
            # OpenAI's pairs keep `messages` and `tools` there.
            fields |= decode_fields(unquoted(fields.pop("input")))

    def pair(self) -> Chat | None:
        fields = self._fields
        sides = next((pair for pair in _PAIRS if any(self._has_answer(name) for name in pair)), None)
        if not sides or "chosen" in self._ignored or not all(name in fields for name in sides):
            return None
        are_texts = not any(are_turns(fields[name], self._names) for name in sides)
        is_known = self._mapped or fields.keys() & {*TURN_LISTS, "instruction"}
        if are_texts and not is_known and text_of(fields.get("text")):
            return None
        chosen, rejected = (self._take_turns(name, "assistant") for name in sides)
        if chosen[0]["role"] == "assistant":
            if prompt := self._take_conversation() or self._take_prompt():
                return Chat(prompt, chosen, rejected)
            # Two answers can open alike by chance, and then the prompt is in a field that we do not know.
            if not are_texts or any(" " in (text_of(value) or "") for value in fields.values()):
                raise RejectedError(_NO_PROMPT)
            return _with_common_start(chosen, rejected)
        # Each side repeats the prompt.
        shared = _shared(chosen[:-1], rejected[:-1])
        if not shared or {chosen[shared]["role"], rejected[shared]["role"]} != {"assistant"}:
            raise RejectedError(f"`{sides[0]}` and `{sides[1]}` do not answer the same prompt")
        self._drop_repeats(chosen, shared)
        return Chat(chosen[:shared], chosen[shared:], rejected[shared:])

    def conversation(self) -> Chat | None:
        if turns := self._take_conversation():
            answer = self._first("completion", ("completion",))
            is_open = turns[-1]["role"] != "assistant" and answer and self._has_answer(answer)
            if text_of(self._fields.get("prompt")) in (one["content"] for one in turns[:2] if one["content"]):
                del self._fields["prompt"]  # as UltraChat repeats it
            return Chat([*turns, *(self._take_answer(answer) if answer and is_open else ())])
        prompt = self._prompt_name()
        is_listed = bool(prompt and are_turns(self._fields[prompt], self._names))
        # Beside a list of turns, an `answer` or a `solution` is what a reward compares with.
        answer = self._first("completion", ("completion", "response", "output") if is_listed else _ANSWERS)
        if not prompt or not answer or not self._is_example(prompt, answer):
            return None
        turns = self._take_prompt() or []
        if is_listed and self.label() is None:  # TRL learns only the completion
            for turn in turns:
                if turn["role"] == "assistant" and turn["weight"] is None:
                    turn["weight"] = 0.0
        return Chat([*turns, *self._take_answer(answer)])

    def system(self) -> list[Turn]:
        if not (name := self._first("system", _SYSTEM_PROMPTS)):
            return []
        if bytes(self._fields[name]).startswith(b"["):  # Anthropic's parts
            return read_turns(raw({"role": "system", "content": self._fields.pop(name)}), name, {})
        return [new_turn("system", text)] if (text := take_text(self._fields, name)) else []

    def label(self) -> bool | None:
        """Return the KTO label. Its field stays, since it may mean something else to the user."""
        name = self._names.get("label") if self._label else self._first("label", _LABELS)
        if not name or _is_blank(value := self._label or self._fields[name]):
            return None
        if (label := truth_of(value)) is None and (self._label or name == "kto_tag"):
            raise RejectedError(f"`{name}` is not true, false, 1 or 0")
        return label

    def _prompt_name(self) -> str | None:
        is_listed = "prompt" in self._fields and are_turns(self._fields["prompt"], self._names)
        return self._first("prompt", ("prompt",) if is_listed else _PROMPTS)

    def _first(self, ours: str, usual: tuple[str, ...]) -> str | None:
        """Find the field for a part of a chat. A filled one wins, since tables pad records with nulls."""
        if ours in self._mapped or ours in self._ignored:
            return ours if ours in self._mapped else None
        there = [name for name in usual if name in self._fields]
        return min(there, key=lambda name: _is_blank(self._fields[name]), default=None)

    def _has_answer(self, name: str) -> bool:
        value = self._fields.get(name)
        return value is not None and (bool(text_of(value)) or are_turns(value, self._names))

    def _is_example(self, prompt: str, answer: str) -> bool:
        """Tell a prompt and its answer from a `question` about a document, or one that needs options."""
        fields = self._fields
        is_alpaca = prompt == "instruction" and answer in ("output", "response")
        is_mapped = self._mapped.keys() & {"prompt", "completion"}
        if is_alpaca or is_mapped or are_turns(fields[prompt], self._names):
            return True
        is_more = any(not is_null(fields.get(name)) for name in _MATERIALS)
        is_no_text = bytes(fields[answer])[:1] in b"[{tf" and not self._has_answer(answer)
        return not is_more and not is_no_text and bytes(fields[prompt])[:1] in b'"n'

    def _take_conversation(self) -> list[Turn] | None:
        name = self._first("messages", TURN_LISTS)
        if not name or is_null(self._fields[name]):
            return None
        return read_turns(self._fields.pop(name), self._written(name), self._names)

    def _take_prompt(self) -> list[Turn] | None:
        if not (name := self._prompt_name()):
            return None
        has_more_parts = self._mapped.keys() & {"context", "history"}
        if are_turns(self._fields[name], self._names) and not has_more_parts and name != "instruction":
            return self._take_turns(name, "user")
        *earlier, last = self._take_turns(name, "user")
        if last["role"] == "assistant" and earlier and not (last["content"] or last["tool_calls"]):
            return earlier  # a transcript ends in the cue for the answer
        given = (take_text(self._fields, one) for one in self._contexts)
        if context := next(filter(None, given), None):
            last["content"] = "\n\n".join(filter(None, [last["content"], context]))
        return [*self._take_history(), *earlier, last]

    def _take_history(self) -> list[Turn]:
        written = self._fields.pop("history", raw(None))
        try:
            history = None if text_of(written) == "" else _decode_history(unquoted(written))
        except msgspec.DecodeError:
            raise RejectedError(f"`{self._written('history')}` is not a list of pairs of strings") from None
        roles = ("user", "assistant")
        return [new_turn(*said) for pair in history or () for said in zip(roles, pair, strict=True)]

    def _take_answer(self, name: str) -> list[Turn]:
        value = self._fields[name]
        # A model may be asked to write a chat, so only TRL's field is searched for turns within a text.
        if (text := text_of(value)) is not None and not (name == "completion" and are_turns(value, {})):
            del self._fields[name]
            turns = [new_turn("assistant", text)]
        else:
            turns = self._take_turns(name, "assistant")
        if "reasoning" in self._mapped:
            turns[-1]["reasoning"] = take_text(self._fields, "reasoning") or turns[-1]["reasoning"]
        return turns

    def _take_turns(self, name: str, role: str) -> list[Turn]:
        turns = self._turns_in(name, role)
        del self._fields[name]
        return turns

    def _turns_in(self, name: str, role: str) -> list[Turn]:
        """Read a field as turns. A plain text becomes one turn by `role`."""
        value = self._fields[name]
        if name != "instruction" and are_turns(value, self._names):
            return read_turns(value, self._written(name), self._names)
        if (text := text_of(value)) is not None:
            return (name != "instruction" and transcript_turns(text)) or [new_turn(role, text)]
        if bytes(value)[:1] in b"-0123456789":  # the answer to a sum
            return [new_turn(role, bytes(value).decode())]
        raise RejectedError(f"`{self._written(name)}` is not a string")

    def _drop_repeats(self, chosen: list[Turn], shared: int) -> None:
        """Drop fields that repeat the pair, as UltraFeedback's `prompt` and `messages` do."""
        asked = [[turn] for turn in chosen[:shared] if turn["role"] == "user"]
        for name in self._fields.keys() & {*TURN_LISTS, *_PROMPTS}:
            with suppress(RejectedError):
                if self._turns_in(name, "user") in [chosen, chosen[:shared], *asked]:
                    del self._fields[name]

    def _written(self, name: str) -> str:
        return self._names.get(name) or name


def _shared(first: Sequence[object], second: Sequence[object]) -> int:
    """Return the length of the common prefix of two sequences."""
    return [*(one == other for one, other in zip(first, second, strict=False)), False].index(False)


def _is_blank(value: msgspec.Raw) -> bool:
    return len(value) <= 4 and bytes(value) in (b"null", b'""')


def _with_common_start(chosen: list[Turn], rejected: list[Turn]) -> Chat:
    """Take the words that both sides begin with for the prompt, as in TRL's implicit-prompt format."""
    one, other = (turns[0]["content"] or "" for turns in (chosen, rejected))
    end = max(one.rfind(space, 0, _shared(one, other)) for space in " \n")
    if end < 1:
        raise RejectedError(_NO_PROMPT)
    answers = [[new_turn("assistant", text[end:])] for text in (one, other)]
    return Chat([new_turn("user", one[:end])], answers[0], answers[1])
