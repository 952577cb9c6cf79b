"""Read a model's row as a training example: its chat, its tools and its other fields."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from etl.errors import EtlError
from etl.formats.fields import Fields, decode_fields, is_object, raw, truth_of
from etl.formats.layout import OWN_FIELDS, UNKNOWN_LICENSE
from etl.formats.tool_calls import Turn, linked, normalize_tools
from etl.formats.turns import new_turn

# The types of training record. A trainer takes one type at a time.
SFT, COMPLETION, DPO, KTO = "sft", "completion", "dpo", "kto"
NO_ANSWER = "no answer to learn"
WEIGHTS = "weights that the form cannot hold"

Record = dict[str, Any]


class UnfitError(Exception):
    """A chat form cannot hold an example. The message names the feature that does not fit."""


class Example(NamedTuple):
    doc_id: str
    messages: list[Turn]
    chosen: list[Turn]
    rejected: list[Turn]
    label: bool | None
    tools: msgspec.Raw | None
    others: Fields

    @property
    def type(self) -> str:
        return DPO if self.chosen else SFT if self.label is None else KTO

    def check(self) -> None:
        """Refuse what no form can hold. An answer in a prompt is not learned, so its weight is ignored."""
        if bool(self.chosen) != bool(self.rejected):
            raise UnfitError("only one side of a pair")
        sides = {DPO: [self.chosen, self.rejected], KTO: [self.messages[-1:]], SFT: [self.messages]}
        for weights in map(answer_weights, sides[self.type]):
            if not any(weights):
                raise UnfitError(NO_ANSWER)
            if not set(weights) <= ({0, 1} if self.type == SFT else {1}):
                raise UnfitError(WEIGHTS)
        if self.type == KTO and len(self.messages) == 1:
            raise UnfitError("no prompt")


def example_of(row: dict[str, Any], tables: Collection[str]) -> Example:
    """Make an example of a row. `tables` has the default values of `source`, which are left out."""
    doc_id = row.get("doc_id", "")
    if not row["messages"]:
        fix = "export a model that keeps only the chats, or export as jsonl"
        raise EtlError(f"the document {doc_id} is no chat, and so has no form for a trainer", fix=fix)
    fields = _fields_in(row.get("meta"))
    normalize_tools(fields)
    tools = fields.pop("tools", None)
    # A model of an earlier release does not select the column.
    label = row["label"] if "label" in row else truth_of(fields.get("label", raw(None)))
    if label is not None and "label" in fields:
        fields["label"] = raw(label)
    elif bytes(fields.get("label", b"")) in (b"true", b"false"):
        del fields["label"]
    defaults = {"source": tables, "license": [UNKNOWN_LICENSE]}
    own = {
        name: raw(str(row[name]))
        for name in ("id", *OWN_FIELDS)
        if row.get(name) is not None and row[name] not in defaults.get(name, ())
    }
    messages = linked(_whole(row["messages"]))
    chosen, rejected = (
        linked([*messages, *_whole(row[side])])[len(messages) :] if row.get(side) else []
        for side in ("chosen", "rejected")
    )
    return Example(doc_id, messages, chosen, rejected, label, tools, own | fields | own)


def answer_weights(turns: list[Turn]) -> list[float]:
    return [1 if one["weight"] is None else one["weight"] for one in turns if one["role"] == "assistant"]


def others_of(turn: Turn) -> Fields:
    return _fields_in(turn["meta"])


def beside(record: Record, others: Fields, reserved: Collection[str]) -> Record:
    """Add other fields to a record, and rename `reserved` ones, which a trainer would take for the chat."""
    renamed = {f"meta_{name}" if name in reserved else name: value for name, value in others.items()}
    return record | {name: value for name, value in renamed.items() if name not in record}


def as_object(text: str) -> msgspec.Raw | str:
    """Embed a JSON object or list as it is spelled, so that no digit changes. Other text stays text."""
    if text[:1] + text[-1:] in ("{}", "[]"):
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(text, type=msgspec.Raw)
    return text


def _fields_in(meta: object) -> Fields:
    with suppress(msgspec.DecodeError, TypeError):
        written = msgspec.Raw(meta.strip()) if isinstance(meta, str) else raw(meta)
        if written and is_object(written):
            return decode_fields(written)
    return {}


def _whole(turns: list[Turn]) -> list[Turn]:
    """Fill in the fields that a model's own turns may lack."""
    return [new_turn("", None) | turn for turn in turns]
