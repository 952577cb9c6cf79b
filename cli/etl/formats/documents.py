"""Turn the records of one file into documents, or say why they are rejected."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TypeVar
from urllib.parse import unquote

import msgspec

from etl.formats.chat import CHAT_FIELDS, SIDE_FIELDS, Chat, may_be_chat, take_chat, unread_form
from etl.formats.fast_records import Content, usual_decoder
from etl.formats.fields import (
    Fields,
    RejectedError,
    decode_fields,
    find_text_field,
    is_null,
    leaves,
    raw,
    stated_license,
    take,
    take_text,
    text_of,
)
from etl.formats.json_repair import check_depth, repair, repeated_keys
from etl.formats.layout import EVERY_FIELD, OWN_FIELDS, UNKNOWN_LICENSE, Layout
from etl.formats.records import Record
from etl.formats.tool_calls import linked
from etl.formats.turns import Names, read_turns

Row = tuple[Any, ...]  # in the order of DOCUMENT_COLUMNS
# Takes a page's HTML, and returns its text and its metadata. Raises RejectedError.
Extract = Callable[[str], tuple[str, Fields]]
Result = TypeVar("Result")

LISTED_FIELDS = 50
_SAMPLE_RECORDS = 100
_SAMPLE_BYTES = 8 << 20
_DECODING_ERRORS = (msgspec.DecodeError, UnicodeError, RecursionError)
_KEY_TWICE = "a key was given twice, and its last value counts"
_NO_CHAT = (None,) * len(Chat._fields)
_LIST_OF_OBJECTS = re.compile(rb"\[\s*\{")

# So that `meta` does not depend on the order of a record's fields, nor on how it was decoded.
_encode_sorted = msgspec.json.Encoder(order="deterministic").encode


class Converter:
    def __init__(self, layout: Layout, file: str, kind: str, extract: Extract | None = None) -> None:
        """`kind` applies unless the source or the record gives one. Without `extract`, pages stay HTML."""
        self._extract = extract
        self.has_pages = False
        self.layout = layout
        self._file = file
        self._kind = layout.kind or kind
        self._id_prefix = f"{layout.source}\0{file}\0"
        self._table = layout.table
        self._license_names = layout.license_names
        self._url_names = layout.url_names
        self._default_license = layout.license or UNKNOWN_LICENSE
        self._partitions = partitions_of(file)
        self._respellings: dict[str, str] = {}
        self._decode_usual: Callable[[bytes], Content] | None = None
        self.text_field = " or ".join(layout.text_names) or "text"
        self._joins_fields = self.text_field != "text" and not isinstance(layout.text_field, str)
        self._joins_fields |= self.text_field == EVERY_FIELD
        self.has_chats = False
        # The fields of the records that had no text.
        self.other_fields: set[str] = set()
        # The fields that the settings name and no record has had so far, and those of the first records.
        self.missing_fields = set(layout.named_fields)
        self.first_fields: list[str] = []

    def adapt_to(self, records: Iterator[Record]) -> Iterator[Record]:
        """Learn from the first records where the text is, and return an iterator over all records."""
        seen, sample = _sampled(records, self.text_field)
        names = {name for fields in sample for name in fields}
        if self.missing_fields:
            self.first_fields = sorted({path for fields in sample for path, _ in leaves(fields)})
        wanted = {self.text_field, *self.layout.text_names, self.layout.id_field, *OWN_FIELDS}
        if not self.layout.text_field and may_be_chat(map(str.lower, names)):
            wanted.update(CHAT_FIELDS, SIDE_FIELDS)
        spellings = {name.lower(): name for name in sorted(names)}
        respellings = {spellings[one.lower()]: one for one in wanted - names if one.lower() in spellings}
        # A setting that spells a field as the file does must still find it.
        named = {*self._license_names, *self._url_names}
        self._respellings = {written: one for written, one in respellings.items() if written not in named}
        if not self.layout.text_field:
            respelled = list(map(self._respelled, sample))
            self.has_chats = any(map(self._is_chat, respelled))
            if "text" not in spellings and not self.has_chats and not any(map(unread_form, sample)):
                self.text_field = find_text_field(respelled) or "text"
        if sample and self._is_plain(sample[-1]):
            self._decode_usual = usual_decoder(tuple(sample[-1]), self.layout.id_field, self.text_field)
        return chain(seen, records)

    def convert(self, data: bytes, number: int) -> tuple[Row, str | None]:
        """Return a record's document and what was repaired, or raise RejectedError."""
        if self._decode_usual:
            try:
                return self._row(self._decode_usual(data), None, number), None
            except _DECODING_ERRORS:
                pass
        repeated: list[str] = []

        def row(valid: bytes, fields: Fields) -> Row:
            repeated[:] = repeated_keys(valid, fields)
            holders = {name.lower().partition(".")[0] for name in (self.text_field, *CHAT_FIELDS)}
            if lost := [name for name in repeated if name.lower() in holders]:
                raise RejectedError(f"`{lost[0]}` is given twice, with different values")
            return self._row(*self._content(self._respelled(fields)), number)

        document, cause = mending(data, row)
        return document, cause or (_KEY_TWICE if repeated else None)

    def convert_page(self, data: bytes, page: str, number: int) -> Row:
        """Return the document for a page's HTML and the fields in `data`, or raise RejectedError."""
        own_id, source, url, license, _, others = self._content(decode_fields(data) | {"text": raw("")})[0]
        self.has_pages = True
        if self._extract:
            page = self._extracted(page, others)
            others.setdefault("title", raw(""))
        return self._row((own_id, source, url, license, page, others), None, number)

    def _may_be_chat(self, fields: Fields) -> bool:
        return not self.layout.text_field and bool(self.layout.chat_fields or may_be_chat(fields))

    def _is_chat(self, fields: Fields) -> bool:
        names = self.layout.chat_fields
        try:
            return self._may_be_chat(fields) and bool(_take_chat(dict(fields), "text", names))
        except (RejectedError, *_DECODING_ERRORS):
            return False

    def _is_plain(self, fields: Fields) -> bool:
        is_renamed = self._respellings or self._partitions or "." in self.layout.id_field
        is_derived = self._joins_fields or self._is_html() or self._may_be_chat(fields)
        return self.text_field in fields and not (is_renamed or is_derived)

    def _respelled(self, fields: Fields) -> Fields:
        if not self._respellings or not fields.keys().isdisjoint(self._respellings.values()):
            return fields
        return {self._respellings.get(name, name): value for name, value in fields.items()}

    def _content(self, fields: Fields) -> tuple[Content, Chat | None]:
        fields = self._partitions | fields
        if self.missing_fields:
            self._note_fields(fields)
        whole = dict(fields) if self._joins_fields else fields
        own_id = take(fields, self.layout.id_field)
        source, url, license = (take_text(fields, name) for name in OWN_FIELDS)
        text, chat = self._take_text(fields, whole)
        return (own_id, source, url, license, text, fields), chat

    def _row(self, content: Content, chat: Chat | None, number: int) -> Row:
        layout = self.layout
        written_id, source, url, license, text, others = content
        if self.missing_fields:
            taken = {layout.id_field: written_id, "source": source, "url": url, "license": license}
            self._note_fields(others, *(name for name, value in taken.items() if value))
        own_id = text_of(written_id)
        if own_id is None and written_id and not is_null(written_id):
            own_id = bytes(written_id).decode()
        if self._url_names:
            url = self._url({"source": source, "url": url, layout.id_field: own_id}, others)
        if license or self._license_names or "license" in others:
            license = self._license(license, others)
        meta = "{}"
        if others:
            check_depth(meta := _encode_sorted(others).decode())
        doc_id = hashlib.md5(f"{self._id_prefix}{number}".encode(), usedforsecurity=False).hexdigest()
        kind = layout.kind or "chat" if chat else self._kind
        source, license = source or self._table, license or self._default_license
        # The text is encoded while it is in the processor's cache.
        row = doc_id, own_id, source, url, text.encode(), meta, self._file, number, license, kind
        return row + (chat or _NO_CHAT)

    def _note_fields(self, fields: Fields, *taken: str) -> None:
        self.missing_fields = {
            name for name in self.missing_fields if name not in taken and take(dict(fields), name) is None
        }

    def _url(self, taken: dict[str, str | None], others: Fields) -> str | None:
        """Find the URL by `url_field`, also in the `taken` fields. A displaced `url` goes to `others`."""
        own = taken["url"]
        for name in self._url_names:
            if stated := (taken.get(name) or text_of(take(dict(others), name)) or "").strip():
                if own and own != stated:
                    others["url"] = raw(own)
                return stated
        return own

    def _license(self, own: str | None, others: Fields) -> str | None:
        """Find the licence by `license_field`. If that displaces the record's `own`, it goes to `others`."""
        for name in self._license_names:
            if name == "license" and own and own.strip():
                break
            if stated := stated_license(others, name):
                if own:
                    others["license"] = raw(own)
                return stated
        return own.strip() if own else stated_license(others, "license")

    def _take_text(self, fields: Fields, whole: Fields) -> tuple[str, Chat | None]:
        """Take the text and any chat. `whole` still has `id`, `url` and such, which `text_field` may list."""
        name = self.text_field
        if self._joins_fields:
            chosen = (
                fields if name == EVERY_FIELD else [take(dict(whole), one) for one in self.layout.text_names]
            )
            if text := "\n".join(_texts_in(msgspec.json.decode(msgspec.json.encode(chosen)))):
                return text, None
        elif self._may_be_chat(fields) and (taken := _take_chat(fields, name, self.layout.chat_fields)):
            return taken
        value = take(fields, name)
        if (plain := text_of(value)) is not None:
            return self._extracted(plain, fields) if self._is_html() else plain, None
        if value is not None and _LIST_OF_OBJECTS.match(value):
            chat = Chat(linked(read_turns(value, name, self.layout.chat_fields)))
            return chat.text, chat
        if value is None and not self.layout.text_field and (reason := unread_form(fields)):
            raise RejectedError(reason)
        if len(self.other_fields) < LISTED_FIELDS:
            self.other_fields.update(path for path, _ in leaves(fields | ({name: value} if value else {})))
        if value is None:
            raise RejectedError(f"no `{name}` field")
        raise RejectedError(f"`{name}` is {'null' if is_null(value) else 'not a string'}")

    def _is_html(self) -> bool:
        wanted = self.layout.extract_html
        return self.text_field.lower().endswith("html") if wanted is None else wanted

    def _extracted(self, html: str, fields: Fields) -> str:
        """Extract a page's text, and add its metadata to `fields` without overwriting any."""
        if not self._extract:
            return html
        self.has_pages = True
        if self.layout.keep_html:
            fields.setdefault(self.text_field if "html" in fields else "html", raw(html))
        text, found = self._extract(html)
        for name, value in found.items():
            fields.setdefault(name, value)
        return text


def mending(data: bytes, use: Callable[[bytes, Fields], Result]) -> tuple[Result, str | None]:
    """Call `use` on a record, and again after a repair if it fails. Faults show late, as decoding is lazy."""
    try:
        return use(data, decode_fields(data)), None
    except _DECODING_ERRORS:
        mended, cause = repair(data)
    try:
        return use(mended, decode_fields(mended)), cause
    except _DECODING_ERRORS as error:
        raise RejectedError(f"not valid JSON: {error}") from None


def first_records(records: Iterator[Record]) -> list[Record]:
    """Take at least as many records as `Converter.adapt_to` would look at."""
    seen, size = list[Record](), 0
    while len(seen) < _SAMPLE_RECORDS and size <= _SAMPLE_BYTES and (record := next(records, None)):
        seen.append(record)
        size += record.size
    return seen


def _sampled(records: Iterator[Record], text_field: str) -> tuple[list[Record], list[Fields]]:
    """Take records up to the first with the text field. Return them, and the readable ones' fields."""
    seen, sample, size = [], [], 0
    for record in islice(records, _SAMPLE_RECORDS):
        seen.append(record)
        size += record.size
        if not record.fault:
            with suppress(RejectedError):
                sample.append(mending(record.data, _checked)[0])
        if (sample and text_field in sample[-1]) or record.page is not None or size > _SAMPLE_BYTES:
            break
    return seen, sample


def _checked(data: bytes, fields: Fields) -> Fields:
    msgspec.json.encode(fields).decode()
    return fields


def _take_chat(fields: Fields, text_field: str, names: Names) -> tuple[str, Chat] | None:
    """Take a record's chat and its text. A record with its own text is no chat, unless that spells it out."""
    rest = dict(fields)
    own_text = None if text_field in names.values() else text_of(fields.get(text_field))
    try:
        chat = take_chat(rest, names)
    except RejectedError:
        if own_text is None:
            raise
        return None
    if not chat:
        return None
    openings = ((turn["content"] or "").strip().partition("\n")[0] for turn in chat.messages)
    if own_text and not names and not all(opening in own_text for opening in openings):
        return None
    if own_text == (text := chat.text):
        rest.pop(text_field, None)
    fields.clear()
    fields.update(rest)
    return text, chat


def partitions_of(file: str) -> Fields:
    """Return the partition columns that Spark and pandas keep in a file's path, as in `lang=en/`."""
    pairs = (folder.partition("=") for folder in file.split("/")[:-1])
    values = {name: unquote(value) for name, sign, value in pairs if name and sign}
    return {name: raw(None if one == "__HIVE_DEFAULT_PARTITION__" else one) for name, one in values.items()}


def _texts_in(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _texts_in(item)]
    return [value] if isinstance(value, str) else []
