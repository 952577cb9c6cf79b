"""Convert a chat that a store of format 1 holds to the columns that chats have now."""

from contextlib import suppress
from typing import Any

import msgspec

from etl.formats.chat import take_chat
from etl.formats.fields import RejectedError, decode_fields, raw


def with_chat_columns(document: dict[str, Any]) -> dict[str, Any]:
    """Read a stored chat again, since format 1 kept pairs, labels, weights and reasoning in `meta`."""
    with suppress(RejectedError, msgspec.DecodeError, TypeError):
        turns = list(map(_as_written, document["messages"] or ()))
        fields = decode_fields(document.get("meta") or "{}") | {"messages": raw(turns)}
        if turns and (chat := take_chat(fields, {})):
            meta = msgspec.json.encode(fields, order="deterministic").decode()
            return document | chat._asdict() | {"text": chat.text, "meta": meta}
    return document


def _as_written(turn: dict[str, Any]) -> dict[str, Any]:
    others = decode_fields(turn.get("meta") or "{}")
    own = {name: value for name, value in turn.items() if value is not None and name != "meta"}
    content = turn.get("content")
    if parts := others.pop("content", None):
        content = [{"type": "text", "text": content}, *msgspec.json.decode(parts)]
    return others | own | {"content": content}
