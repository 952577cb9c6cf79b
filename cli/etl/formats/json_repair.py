"""Mend what other writers of JSON get wrong, and refuse what is nested without end."""

import json
import re
from itertools import accumulate

import msgspec

from etl.formats.fields import Fields, RejectedError, decode_fields, key_count
from etl.formats.limits import JSON_DEPTH
from etl.formats.text import NOT_UTF8

TOO_DEEP = f"nested more deeply than the limit of {JSON_DEPTH}"

# Each escape is consumed whole, so that the `u` after an escaped backslash starts none.
_ESCAPE = re.compile(r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|\\.", re.IGNORECASE)
_NO_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^"\[\]{}]++')
_LONG_RECORD, _EDGE = 2048, 256


def repair(data: bytes) -> tuple[bytes, str]:
    """Return the record as a valid JSON object, and what was wrong with it."""
    text = data.decode(errors="replace")
    cause = NOT_UTF8 if text.encode() != data else "half of a surrogate pair became U+FFFD"
    # Files that were joined have a byte order mark each.
    if text.startswith("\ufeff"):
        text, cause = text[1:], "a byte order mark within the file was dropped"
    text = _ESCAPE.sub(lambda escape: "\\ufffd" if escape[1] else escape[0], text)
    try:
        try:
            decode_fields(text)
            return text.encode(), cause
        except msgspec.DecodeError:
            value = json.loads(
                text,
                strict=False,
                parse_float=msgspec.Raw,
                parse_int=msgspec.Raw,
                parse_constant=lambda _: None,
            )
        if not isinstance(value, dict):
            raise RejectedError("not a JSON object")
        return msgspec.json.encode(value), "NaN became null, or a raw control character was escaped"
    except RecursionError:
        raise RejectedError(TOO_DEEP) from None
    except ValueError as error:
        cause = re.sub("( starting)? at$", "", getattr(error, "msg", str(error)))
        raise RejectedError(f"not valid JSON: {cause}") from None


def repeated_keys(data: bytes, fields: Fields) -> list[str]:
    """Return the keys that a valid object has twice, with different values. `fields` has the last of each."""
    if _outer_key_count(data, fields) <= len(fields):
        return []
    pairs = json.loads(data, object_pairs_hook=list, parse_int=str, parse_float=str)
    last = dict(pairs)
    return [name for name, value in pairs if value != last[name]]


def _outer_key_count(data: bytes, fields: Fields) -> int:
    """Bound the number of top-level keys. A long value's middle would cancel out, so it is not scanned."""
    values = [memoryview(value) for value in fields.values()]
    if len(data) > _LONG_RECORD and values:
        values.sort(key=len)
        longest, head = values[-1], bytes(values[-1][:_EDGE])
        if len(longest) > 2 * _EDGE and data.startswith(longest, start := data.find(head)):
            data = data[: start + _EDGE] + data[start + len(longest) - _EDGE :]
            values[-1] = memoryview(head + longest[-_EDGE:])
    return key_count(data) - sum(key_count(bytes(value)) for value in values)


def check_depth(valid_json: str) -> None:
    if len(valid_json) > 2 * JSON_DEPTH and valid_json.count("[") + valid_json.count("{") > JSON_DEPTH:
        steps = (1 if bracket in "[{" else -1 for bracket in _NO_BRACKET.sub("", valid_json))
        if max(accumulate(steps), default=0) > JSON_DEPTH:
            raise RejectedError(TOO_DEEP)
