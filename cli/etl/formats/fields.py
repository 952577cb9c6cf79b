"""Work with a record's fields, whose values stay raw JSON, and find the one that holds the text."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from warnings import catch_warnings

import msgspec

from etl.formats.layout import OWN_FIELDS

Fields = dict[str, msgspec.Raw]

decode_fields = msgspec.json.Decoder(Fields).decode
decode_objects = msgspec.json.Decoder(list[Fields]).decode
decode_list = msgspec.json.Decoder(list[msgspec.Raw]).decode
decode_text = msgspec.json.Decoder(str).decode

TEXT_NAMES = (
    *("text", "content", "contents", "body", "document"),
    *("raw_content", "page_content", "markdown", "code", "html"),
)
_LABELS = ("id", *OWN_FIELDS, "title", "name")
_QUOTE, _BRACE = b'"{'
_NESTING = 3
_PROSE_CHARACTERS = 20
_NAME = re.compile(r"[\w.-]{1,40}( text)?", re.IGNORECASE)
_BETWEEN_WORDS = re.compile(r"\s[^\W\d]|[^\0-\x7f]")
_TRUTHS = {b"true": True, b"1": True, b"1.0": True, b"false": False, b"0": False, b"0.0": False}
_TRUTHS |= {b"good": True, b"bad": False}
# numpy prints a list without commas, and one within it as `array([...], dtype=object)`. Strings come first,
# so that nothing within them is touched.
_NUMPY_MARKS = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|(?P<gap>(?<=[})])\s++(?=[{a]))|(?P<call>array|,\s*+dtype=\w+)"""
)


class RejectedError(Exception):
    """A record cannot become a document, for the reason in the message."""


def text_of(value: msgspec.Raw | None) -> str | None:
    return decode_text(value) if value is not None and memoryview(value)[0] == _QUOTE else None


def unquoted(value: msgspec.Raw) -> msgspec.Raw:
    """Parse a string that spells a list or object, as JSON or as pandas prints it. Other values stay."""
    if (text := (text_of(value) or "").strip())[:1] not in ("[", "{"):
        return value
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(text, type=msgspec.Raw)
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        catch_warnings(action="ignore"),
    ):
        plain = _NUMPY_MARKS.sub(
            lambda found: {"gap": ",", "call": ""}.get(found.lastgroup or "", found[0]), text
        )
        return raw(ast.literal_eval(plain))
    return value


def truth_of(value: msgspec.Raw) -> bool | None:
    """Read a value as a boolean, also as a CSV file spells it, or return None."""
    return _TRUTHS.get(bytes(value).strip(b'" ').lower()) if len(value) < 12 else None


def raw(value: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(value))


def is_null(value: msgspec.Raw | None) -> bool:
    return value is None or (len(value) == 4 and bytes(value) == b"null")


def is_object(value: msgspec.Raw) -> bool:
    return memoryview(value)[0] == _BRACE


def key_count(data: bytes) -> int:
    """Return an upper bound on the number of keys in some JSON, at any depth."""
    return data.count(b'":') + data.count(b'" :')


def take(fields: Fields, path: str) -> msgspec.Raw | None:
    """Remove and return a value. A dot steps into an object, unless a field has that very name."""
    if path in fields or "." not in path:
        return fields.pop(path, None)
    for name, value in fields.items():
        if path.startswith(f"{name}.") and is_object(value):
            inner = decode_fields(value)
            if (found := take(inner, path[len(name) + 1 :])) is not None:
                if inner:
                    fields[name] = raw(inner)
                else:
                    del fields[name]
                return found
    return None


def take_text(fields: Fields, name: str) -> str | None:
    """Remove and return a string. A value of another type stays, and so ends up in `meta`."""
    if (value := fields.get(name)) is None:
        return None
    if (text := text_of(value)) is not None or is_null(value):
        del fields[name]
    return text


def stated_license(fields: Fields, path: str) -> str | None:
    """Return the licence in a field, joining a list with AND. A value of another type is kept as written."""
    if (written := take(dict(fields), path)) is None:
        return None
    try:
        value = msgspec.json.decode(written, type=str | list[str | None] | None)
    except msgspec.ValidationError:
        return bytes(written).decode()
    names = {(one or "").strip() for one in (value if isinstance(value, list) else [value])}
    return " AND ".join(sorted(names - {""})) or None


def leaves(fields: Fields, depth: int = _NESTING) -> Iterator[tuple[str, msgspec.Raw]]:
    """Yield each value of nested objects with its dotted path."""
    for name, value in fields.items():
        if depth > 1 and is_object(value) and (inner := decode_fields(value)):
            yield from ((f"{name}.{path}", leaf) for path, leaf in leaves(inner, depth - 1))
        else:
            yield name, value


def find_text_field(records: Sequence[Fields]) -> str | None:
    """Return the field that clearly holds the text: the longest with a usual name, or the only prose."""
    texts: dict[str, list[str]] = defaultdict(list)
    for fields in records:
        for path, value in leaves(fields):
            if _last_name(path) not in _LABELS and ((text := text_of(value)) is not None or is_null(value)):
                texts[path] += [text] if text else []
    sizes = {path: sum(map(len, values)) for path, values in texts.items()}
    prose = [
        path
        for path, values in texts.items()
        if sizes[path] >= _PROSE_CHARACTERS * len(values) and any(map(_BETWEEN_WORDS.search, values))
    ]
    usual = [path for path in texts if _last_name(path) in TEXT_NAMES]
    usual = [path for path in usual if path in prose] or usual
    # One that is empty so far is still the place for the text, and no other field stands in for it.
    if len(usual) == 1 and sizes[usual[0]] in (0, max(sizes[path] for path in [*usual, *(prose or texts)])):
        return usual[0]
    # A lone record is more likely a file of settings, and odd names a row that was taken for a header.
    has_names = not any(name[:1].isdigit() for name in records[0]) if records else False
    is_clear = len(prose) == 1 and len(texts[prose[0]]) > 1 and has_names and _NAME.fullmatch(prose[0])
    return prose[0] if is_clear else None


def _last_name(path: str) -> str:
    return path.rpartition(".")[2].lower()
