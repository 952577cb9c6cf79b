"""List, count, mask or pseudonymize personal data."""

import hmac
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import TypedDict

import msgspec
import numpy as np
import pyarrow as pa

from etl import Batch, udf

from ..arguments import check_choice
from ..arrays import list_array, offsets_of, struct_array, text_array, with_rows_replaced
from .fields import field_hits
from .form_detectors import find_hits
from .hits import KINDS, LOOKALIKES, Hit, chosen_kinds

_KEY = "ETL_ENV_SECRET_PII_KEY"
# Masking can bring a number close to the word that tells what it is.
_MOST_ROUNDS = 8
_JSON_VALUE = re.compile(rb'"(?:[^"\\]|\\.)*+"|[\d.eE+-]++')
_HOLDS_JSON = re.compile(rb'"[\[{]')
_REST_OF_KEY = re.compile(rb'(?:[^"\\]|\\.){0,300}+"\s*:')
_KEY_OR_BRACE = re.compile(rb'"((?:[^"\\]|\\.)*+)"(\s*:)?|[{}]')
_INNER_KEY = re.compile(rb'(\\+"): ?\Z')

Find = Callable[[pa.Array], Iterator[tuple[int, bytes, list[Hit]]]]
Replace = Callable[[str, str], str]


class Entity(TypedDict):
    """Gives a finding's kind, and its position as `substr(text, start, length)` takes it."""

    kind: str
    start: int
    length: int


@udf
def find_pii(text: Batch[str], kinds: str = "personal", is_code: bool = False) -> Batch[list[Entity]]:
    """List the `kind`, `start` and `length` of each piece of [personal data](privacy.md).

    `kinds` lists some of `email, phone, ip, card, iban, ssn, rrn, secret`, or `personal` for these.
    `all` adds `private_ip` and `example_email`. With `is_code`, as in Markdown's code, an
    address in a rare domain needs quotes, `<>` or a word such as "author", which spares `x@layer.weight`.

    Example: find_pii('Call (212) 555-0142') => [{'kind': 'phone', 'start': 6, 'length': 14}]
    """
    counts, names, places = np.zeros(len(text), np.int64), [], []
    for row, data, hits in find_hits(text, chosen_kinds(kinds), is_code):
        counts[row], done, place = len(hits), 0, 1
        for hit in hits:
            place += len(data[done : hit.start].decode())
            names.append(hit.kind)
            places.append((place, len(data[hit.start : hit.end].decode())))
            done = hit.start
    starts, lengths = np.array(places, np.int64).reshape(-1, 2).T
    return list_array(
        offsets_of(counts), struct_array({"kind": text_array(names), "start": starts, "length": lengths})
    )


@udf
def mask_pii(
    text: Batch[str], kinds: str = "personal", is_code: bool = False, masks: dict[str, str] | None = None
) -> Batch[str]:
    """Replace the personal data that `find_pii` finds with its kind, or with that kind's entry in `masks`.

    JSON stays valid. It covers pii_redaction_mapper, card___replace_card_number and nin___replace_korean_rrn.

    Example: mask_pii('Ann@Mailroom.ZZ, not user@example.com') => '<EMAIL>, not user@example.com'
    Example: mask_pii('ping 192.168.1.20', 'all, private_ip') => 'ping <IP>'
    Example: mask_pii('{"card": 4111111111111111}', 'card', false, map {'card': 'X'}) => '{"card": "X"}'
    """
    return _masked(text, partial(find_hits, kinds=chosen_kinds(kinds), is_code=is_code), masks)


@udf
def mask_field(
    value: Batch[str],
    kinds: str = "personal",
    is_code: bool = False,
    is_label: bool = False,
    masks: dict[str, str] | None = None,
) -> Batch[str]:
    """Mask a record's other fields as `mask_pii` masks text. It looks behind the escapes of JSON and URLs.

    A JSON number stays unless its key says what it is. So do bare digits in a label, like an id or a URL.

    Example: mask_field('https://a.example/?to=ann%40mailroom.zz') => 'https://a.example/?to=<EMAIL>'
    Example: mask_field('{"views": 4111111111111111}') => '{"views": 4111111111111111}'
    """
    find = partial(field_hits, kinds=chosen_kinds(kinds), is_code=is_code, is_label=is_label)
    return _once_for_each_value(value, lambda values: _masked(values, find, masks))


@udf(env=["ETL_ENV_SECRET_PII_KEY"])
def pseudonymize_pii(text: Batch[str], kinds: str = "personal", is_code: bool = False) -> Batch[str]:
    """Replace personal data with a name such as `<EMAIL_5d41402abc4b>`, the same wherever the value is.

    It finds what `mask_pii` does. The name is an HMAC of the value under the key in the environment variable
    `ETL_ENV_SECRET_PII_KEY`.
    """
    return _redacted(text, partial(find_hits, kinds=chosen_kinds(kinds), is_code=is_code), _pseudonyms())


@udf(env=["ETL_ENV_SECRET_PII_KEY"])
def pseudonymize_field(
    value: Batch[str], kinds: str = "personal", is_code: bool = False, is_label: bool = False
) -> Batch[str]:
    """Replace what `mask_field` would mask with the names that `pseudonymize_pii` gives."""
    find = partial(field_hits, kinds=chosen_kinds(kinds), is_code=is_code, is_label=is_label)
    return _once_for_each_value(value, lambda values: _redacted(values, find, _pseudonyms()))


@udf
def mask_spans(text: str, spans: list[Entity] | None) -> str:
    """Replace each span of a text with its `kind`. The spans are as `find_entities` gives them.

    Example: mask_spans('Ask Ann.', [{'kind': 'per', 'start': 5, 'length': 3}]) => 'Ask <PER>.'
    """
    pieces, done = [], 0
    for span in sorted(spans or [], key=lambda span: span["start"]):
        if span["start"] > done:
            pieces += [text[done : span["start"] - 1], f"<{span['kind'].upper()}>"]
        done = max(done, span["start"] - 1 + span["length"])
    return "".join([*pieces, text[done:]])


@udf
def with_pii_counts(meta: str | None, found: list[Entity]) -> str:
    """Add the field `pii_counts` to a JSON object, which counts what was `found` by kind.

    Example: with_pii_counts('{"a":1.50}', find_pii('a@mailroom.zz')) => '{"a":1.50,"pii_counts":{"email":1}}'
    """
    fields = msgspec.json.decode(meta or "{}", type=dict[str, msgspec.Raw])
    counts = Counter(sorted(one["kind"] for one in found))
    return msgspec.json.encode(dict(sorted({**fields, "pii_counts": dict(counts)}.items()))).decode()


def _pseudonyms() -> Replace:
    if len(key := os.environ.get(_KEY, "")) < 16:
        raise ValueError(
            f"set {_KEY} to a secret of 16 characters or more, such as `openssl rand -hex 16` gives"
        )

    def pseudonym(kind: str, value: str) -> str:
        kind = LOOKALIKES.get(kind, kind)
        plain = (
            value
            if kind == "secret"
            else value.lower()
            if kind in ("email", "ip")
            else re.sub(r"\W", "", value.lower())
        )
        return f"<{kind.upper()}_{hmac.digest(key.encode(), plain.encode(), 'sha256')[:6].hex()}>"

    return pseudonym


def _once_for_each_value(values: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Change each distinct value only once, since a file's name or a licence is the same in most rows."""
    encoded = values.dictionary_encode()
    return change(encoded.dictionary).take(encoded.indices)


def _masked(texts: pa.Array, find: Find, masks: dict[str, str] | None) -> pa.Array:
    given = dict(masks or {})
    for kind in given:
        check_choice("kind of personal data", kind, KINDS)

    def mask(kind: str, _: str) -> str:
        form = LOOKALIKES.get(kind, kind)
        return given.get(kind, given.get(form, f"<{form.upper()}>"))

    return _redacted(texts, find, mask, given.values())


def _redacted(
    texts: pa.Array,
    find: Find,
    replace: Replace,
    masks: Collection[str | None] = (),
    rounds: int = _MOST_ROUNDS,
) -> pa.Array:
    changed: dict[int, str] = {}
    for row, text, hits in find(texts):
        if rounds == _MOST_ROUNDS and (mended := _within_inner_json(text, find, replace, masks)) != text:
            changed[row] = mended.decode()
            continue
        unmasked = [
            hit for hit in hits if not any(_is_within(mask.encode(), text, hit) for mask in masks if mask)
        ]
        if (new := b"".join(_pieces(text, unmasked, replace))) != text:
            changed[row] = (_with_keys_apart(new) if _has_key_among(text, unmasked) else new).decode()
    if not changed:
        return texts
    done = text_array(list(changed.values()))
    done = _redacted(done, find, replace, masks, rounds - 1) if rounds > 1 else done
    return with_rows_replaced(texts, list(changed), done)


def _within_inner_json(text: bytes, find: Find, replace: Replace, masks: Collection[str | None]) -> bytes:
    """Redact the strings that are JSON themselves, like a chat's `tools`, and so have their own escapes."""

    def redacted(value: re.Match[bytes]) -> bytes:
        with suppress(ValueError):
            if _HOLDS_JSON.match(value[0]) and _is_json((inner := json.loads(value[0])).encode()):
                done = _redacted(text_array([inner]), find, replace, masks)[0].as_py()
                return value[0] if done == inner else msgspec.json.encode(done)
        return value[0]

    return _JSON_VALUE.sub(redacted, text) if _HOLDS_JSON.search(text) and _is_json(text) else text


def _has_key_among(text: bytes, hits: list[Hit]) -> bool:
    return any(_REST_OF_KEY.match(text, hit.end) for hit in hits) and _is_json(text)


def _with_keys_apart(text: bytes) -> bytes:
    """Number the JSON keys that masking made the same, since a reader would keep only one of their values."""
    objects: list[Counter[bytes]] = []

    def apart(token: re.Match[bytes]) -> bytes:
        if token[0] == b"{":
            objects.append(Counter())
        elif token[0] == b"}":
            objects.pop()
        elif token[2]:
            objects[-1][token[1]] += 1
            if (count := objects[-1][token[1]]) > 1:
                return b'"%s #%d"%s' % (token[1], count, token[2])
        return token[0]

    return _KEY_OR_BRACE.sub(apart, text)


def _is_within(mask: bytes, text: bytes, hit: Hit) -> bool:
    """Return whether a hit lies within a mask, which may itself look like an address."""
    return text.find(mask, max(hit.end - len(mask), 0), hit.start + len(mask)) >= 0


def _pieces(text: bytes, hits: list[Hit], replace: Replace) -> Iterator[bytes]:
    values = _JSON_VALUE.finditer(text) if _is_json(text) else None
    done, value = 0, None
    for start, end, kind in hits:
        new = replace(kind, text[start:end].decode())
        while values and (value is None or value.end() <= start):
            value = next(values)
        if value and value[0].startswith(b'"'):
            # A number in JSON that is itself a string's value.
            inner = _INNER_KEY.search(text, max(start - 20, 0), start) if text[start:end].isdigit() else None
            quote = inner[1].decode() if inner else ""
            new = quote + json.dumps(new, ensure_ascii=False)[1:-1] + quote
        elif value:
            (start, end), new = value.span(), json.dumps(new, ensure_ascii=False)
        yield text[done:start] + new.encode()
        done = end
    yield text[done:]


def _is_json(text: bytes) -> bool:
    try:
        return text.lstrip()[:1] in (b"{", b"[") and bool(msgspec.json.decode(text, type=msgspec.Raw))
    except (msgspec.DecodeError, RecursionError):
        return False
