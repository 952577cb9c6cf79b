"""Mask every field of a document, and keep its shape."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from etl.formats.chat import Chat
from etl.formats.documents import Row
from etl.formats.layout import DOCUMENT_COLUMNS
from etl.published.masks import masked
from etl.sources.shards import Document
from etl.workspace.engines import Engines

Mask = Callable[[str], str]

_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_ROWS_AT_ONCE = 500


def masked_documents(engines: Engines, rows: Sequence[Row]) -> list[Document]:
    done: list[Document] = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        records = [
            dict(zip(DOCUMENT_COLUMNS, row, strict=True)) for row in rows[start : start + _ROWS_AT_ONCE]
        ]
        records = [record | {"text": record["text"].decode()} for record in records]
        for step in (_with_values_masked, _with_json_masked):
            records = _in_one_call(engines, step, records)
        for record in records:
            on_one_line = re.sub("[\r\n]", " ", record["meta"])
            done.append(msgspec.convert(record | {"meta": msgspec.Raw(on_one_line)}, Document))
    return done


def _in_one_call(engines: Engines, step: Callable[[Any, Mask], Any], records: Sequence[Any]) -> list[Any]:
    """Run a step twice: to collect its texts, which are masked in one call, and to put them back."""
    asked: dict[str, str] = {}
    for record in records:
        step(record, lambda text: asked.setdefault(text, text))
    answers = dict(zip(asked, masked(engines, list(asked)), strict=True))
    return [step(record, answers.__getitem__) for record in records]


def _with_values_masked(record: dict[str, Any], mask: Mask) -> dict[str, Any]:
    """Mask each string. Those in JSON are unescaped first, since an escape would hide an address."""

    def value(text: str) -> str:
        return _JSON_STRING.sub(within_json, text) if _is_json(text) else mask(text)

    def within_json(found: re.Match[str]) -> str:
        text = _HALF_CHARACTER.sub("\ufffd", json.loads(found[0]))
        return found[0] if (new := value(text)) == text else json.dumps(new, ensure_ascii=False)

    return record | {name: _each_text(one, value) for name, one in record.items() if name != "doc_id"}


def _with_json_masked(record: dict[str, Any], mask: Mask) -> dict[str, Any]:
    """Mask JSON as a whole, since a key can tell what its value is, and a number can be a card's."""

    def whole(text: str) -> str:
        if not _is_json(text):
            return text
        return new if _is_json(new := mask(text)) else "{}"  # it had to be cleaned, and that broke it

    done = record | {name: _each_text(one, whole) for name, one in record.items() if name != "doc_id"}
    return done | ({"text": Chat(done["messages"], done["chosen"]).text} if done["messages"] else {})


def _each_text(value: Any, change: Mask) -> Any:
    if isinstance(value, dict):
        return {name: _each_text(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _is_json(text: str) -> bool:
    if text.lstrip()[:1] not in ("{", "["):
        return False
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True
