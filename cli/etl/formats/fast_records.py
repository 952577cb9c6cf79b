"""Decode a record in one pass if it has the fields that its file began with. Most do."""

from collections.abc import Callable
from functools import lru_cache

import msgspec

from etl.formats.fields import Fields, key_count
from etl.formats.layout import OWN_FIELDS

# The id, source, URL, licence, text and other fields. A named tuple would take longer to make than to decode.
Content = tuple[msgspec.Raw | None, str | None, str | None, str | None, str, Fields]


@lru_cache(maxsize=64)
def usual_decoder(
    names: tuple[str, ...], id_field: str, text_field: str
) -> Callable[[bytes], Content] | None:
    """Return a decoder for records with these fields, which raises for others, or None if that cannot be."""
    others = [name for name in names if name not in (id_field, text_field, *OWN_FIELDS)]
    absent = msgspec.Raw()
    fields = [
        ("text", str, msgspec.field(name=text_field)),
        ("id", msgspec.Raw, msgspec.field(name=id_field, default=absent)),
        *((name, str | None | msgspec.UnsetType, msgspec.UNSET) for name in OWN_FIELDS),
        *((f"_{at}", msgspec.Raw, msgspec.field(name=one, default=absent)) for at, one in enumerate(others)),
    ]
    try:
        usual = msgspec.defstruct("Usual", fields, forbid_unknown_fields=True, gc=False)
    except ValueError:  # a name has two roles, or needs an escape
        return None
    decode, astuple = msgspec.json.Decoder(usual).decode, msgspec.structs.astuple

    def content(data: bytes) -> Content:
        text, own_id, source, url, license, *values = astuple(decode(data))
        rest = {name: value for name, value in zip(others, values, strict=True) if value} if others else {}
        keys = 4 + bool(own_id) + len(rest) - (source, url, license).count(msgspec.UNSET)
        # Look for repeated keys only near the ends, since the text must cover the middle.
        edge = len(data) - len(text)
        spare = key_count(data[:edge] + data[max(edge, len(text)) :]) - keys
        if spare > 0 and spare > sum(key_count(bytes(value)) for value in rest.values()):
            raise msgspec.ValidationError("a key may stand twice")
        url = None if url is msgspec.UNSET else url
        return own_id or None, source or None, url, license or None, text, rest

    return content
