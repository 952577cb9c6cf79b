"""Unwrap a JSON file whose one value holds many records: a list within an object, or a pandas table."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import msgspec

from etl.formats.chat import TURN_LISTS, take_chat, unread_form
from etl.formats.fields import (
    TEXT_NAMES,
    Fields,
    RejectedError,
    decode_fields,
    decode_list,
    find_text_field,
    is_object,
    leaves,
    take,
    text_of,
)
from etl.formats.json_repair import repair
from etl.formats.layout import EVERY_FIELD, Layout
from etl.formats.records import Record, encode

_BRACKET = ord("[")
_LOOKED_AT = 100
# A wrapper says these of all its records.
_INHERITED = ("license", "source")
# A longer text beside a list is a document, unless the list is nearly all of the file.
_REMARK_BYTES, _NEARLY_ALL = 200, 0.9
_LABEL_CHARACTERS = 40
# What a wrapper says about the file.
_DESCRIPTIVE = {
    *("name", "title", "description", "info", "meta", "metadata", "schema", "features"),
    *("license", "source", "citation", "comment", "note", "notes", "message"),
}
_SENTENCE = re.compile(rb'(?<![^\s"])(?:[^\s"]{1,40}+ ){6}|[\x80-\xff]{40}|(?:\\u\w{4}){14}')


def unwrapped(records: Iterator[Record], layout: Layout) -> Iterator[Record]:
    """Pass records through, unless the only one wraps others. Yield those then, with numbers for lines."""
    first = list(islice(records, 2))
    if len(first) == 1 and not first[0].fault:
        with suppress(msgspec.DecodeError, RecursionError, RejectedError, UnicodeError):
            return _within(first[0], layout) or iter(first)
    return chain(first, records)


def _within(record: Record, layout: Layout) -> Iterator[Record] | None:
    try:
        fields, mended = decode_fields(record.data), None
    except msgspec.DecodeError:
        data, mended = repair(record.data)
        fields = decode_fields(data)
    if (is_document := _is_document(fields, layout)) and not _is_only_labelled(fields, len(record.data)):
        return None
    rows = None if is_document else _table(fields, layout)
    tables = {"": rows} if rows else _lists(fields, layout, len(record.data))
    if len(tables) > 1:
        names = list(tables)
        fault = (
            f"it holds several lists of records ({', '.join(names)}); set `text_field` like {names[0]}.text"
        )
        return iter([record._replace(fault=fault)])
    for path, rows in tables.items():
        numbered = enumerate([*rows, *_rest(fields, path, layout)], 1)
        return (Record(number, row, mended if number == 1 else None) for number, row in numbered)
    return None


def _is_only_labelled(fields: Fields, whole_bytes: int) -> bool:
    """Return whether a list is nearly the whole file, as in {"content": "articles", "items": [...]}."""
    name, longest = max(fields.items(), key=lambda item: len(item[1]))
    is_list = _is_list(longest) and name.lower() not in TURN_LISTS and len(decode_list(longest)) >= 10
    texts = (text_of(value) or "" for value in fields.values())
    return is_list and len(longest) > _NEARLY_ALL * whole_bytes and max(map(len, texts)) < _LABEL_CHARACTERS


def _rest(fields: Fields, path: str, layout: Layout) -> list[bytes]:
    """Return other text beside the list as one more record, so it becomes a document or a rejected row."""
    if not path or any(name.startswith(f"{path}.") for name in layout.text_names):
        return []
    take(rest := dict(fields), path)
    others = (value for name, value in rest.items() if name.lower() not in _DESCRIPTIVE)
    return [encode(rest)] if any(_SENTENCE.search(bytes(value)) for value in others) else []


def _is_document(fields: Fields, layout: Layout) -> bool:
    names = [name for name in layout.text_names if name != EVERY_FIELD] or (*TEXT_NAMES, "instruction")
    spelt = {name.lower(): value for name, value in fields.items()}
    values = [take(dict(fields), name) or spelt.get(name.lower()) for name in names]
    if any(text_of(value) is not None for value in values):
        return True
    with suppress(RejectedError):
        if not layout.text_field and (unread_form(spelt) or take_chat(dict(spelt), layout.chat_fields)):
            return True
    turns = [value for name, value in spelt.items() if name in (*TURN_LISTS, *names)]
    firsts = (decode_list(value)[:1] for value in turns if _is_list(value))
    return any(
        is_object(one) and decode_fields(one).keys() & {"role", "from"} for first in firsts for one in first
    )


def _table(fields: Fields, layout: Layout) -> list[bytes] | None:
    """Return the rows of pandas' forms `split`, `columns` and `index`, or of an object of lists."""
    if fields.keys() - {"index"} == {"columns", "data"}:
        names = [text_of(name) or bytes(name).decode() for name in decode_list(fields["columns"])]
        rows = list(map(decode_list, decode_list(fields["data"])))
        if any(len(row) != len(names) for row in rows):
            return None
        index = decode_list(fields["index"]) if "index" in fields else []
        ids = ({"id": key} if text_of(key) else {} for key in index)
        return [encode(next(ids, {}) | dict(zip(names, row, strict=True))) for row in rows]
    if fields and all(map(_is_list, fields.values())):
        columns = {name: decode_list(value) for name, value in fields.items()}
        if len(set(map(len, columns.values()))) == 1:
            rows_of_lists = [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ]
            if _have_text(rows_of_lists, layout, is_nested=False):
                return list(map(encode, rows_of_lists))
    if not fields or not all(map(is_object, fields.values())):
        return None
    inner = {name: decode_fields(value) for name, value in fields.items()}
    keys = next(iter(inner.values())).keys()
    readings = [inner]
    if all(one.keys() == keys for one in inner.values()):
        by_column = {key: {name: one[key] for name, one in inner.items()} for key in keys}
        readings.insert(int(all(map(str.isdigit, inner))), by_column)
    for by_key in readings:
        if (len(by_key) > 1 or "".join(by_key).isdigit()) and _have_text(list(by_key.values()), layout):
            # A key that only counts the rows is no id.
            if all(map(str.isdigit, by_key)):
                return [encode(by_key[key]) for key in sorted(by_key, key=lambda key: (len(key), key))]
            return [encode({"id": key} | row) for key, row in by_key.items()]
    return None


def _lists(fields: Fields, layout: Layout, whole_bytes: int) -> dict[str, list[bytes]]:
    """Return the lists of records by their paths. A `text_field` that starts with a path chooses that one."""
    found: dict[str, list[bytes]] = {}
    has_prose = any(len(value) > _REMARK_BYTES and text_of(value) for _, value in leaves(fields))
    said = {path.rpartition(".")[2]: value for path, value in leaves(fields) if text_of(value)} | fields
    inherited = {name: said[name] for name in _INHERITED if text_of(said.get(name))}
    holders = (name.partition(".")[0] for name in layout.license_names)
    inherited |= {name: fields[name] for name in holders if name in fields and len(fields[name]) < 10_000}
    for path, value in leaves(fields):
        if not _is_list(value) or not (items := decode_list(value)):
            continue
        rows = [decode_fields(one) for one in items[:_LOOKED_AT] if is_object(one)]
        if chosen := [name for name in layout.text_names if name.startswith(f"{path}.")]:
            inner = chosen[0].removeprefix(f"{path}.")
            return {path: [_with_field(item, inherited, inner, chosen[0]) for item in items]}
        if _have_text(rows, layout) and not (has_prose and len(value) < _NEARLY_ALL * whole_bytes):
            found[path] = [_with_field(item, inherited) for item in items]
    return found


def _with_field(item: msgspec.Raw, inherited: Fields, old_name: str = "", new_name: str = "") -> bytes:
    if not is_object(item) or not (inherited or old_name):
        return bytes(item)
    fields = inherited | decode_fields(item)
    value = take(fields, old_name) if old_name else None
    return encode(fields if value is None else fields | {new_name: value})


def _have_text(rows: list[Fields], layout: Layout, is_nested: bool = True) -> bool:
    rows = rows[:_LOOKED_AT]
    if any(_is_document(row, layout) for row in rows):
        return True
    if layout.text_field == EVERY_FIELD:
        return is_nested and any(text_of(value) for row in rows for _, value in leaves(row))
    if not is_nested:
        rows = [{name: value for name, value in row.items() if not is_object(value)} for row in rows]
    return not layout.text_field and find_text_field(rows) is not None


def _is_list(value: msgspec.Raw) -> bool:
    return memoryview(value)[0] == _BRACKET
