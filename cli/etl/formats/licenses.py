"""The licence that a record states."""

import msgspec

from etl.formats.fields import Fields, take


def stated_license(fields: Fields, path: str) -> str | None:
    """Of a list, all hold. What is neither text nor a list of texts is kept as written."""
    if (written := take(dict(fields), path)) is None:
        return None
    try:
        value = msgspec.json.decode(written, type=str | list[str | None] | None)
    except msgspec.ValidationError:
        return bytes(written).decode()
    names = {(one or "").strip() for one in (value if isinstance(value, list) else [value])}
    return " AND ".join(sorted(names - {""})) or None
