"""Pages that stand alone: one file, which may run only its own scripts and fetch nothing."""

import base64
import hashlib
import json
import math
from collections.abc import Sequence
from decimal import Decimal
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup


def asset(name: str) -> str:
    """Read `report/main.js` from the report's assets, or a bare name from those that all pages share."""
    folder, _, file = name.rpartition("/")
    return (files("etl") / (folder or "pages") / "assets" / file).read_text(encoding="utf-8")


def render_page(
    title: str,
    body: str,
    styles: Sequence[str],
    scripts: Sequence[str],
    data: object,
    is_served: bool = False,
) -> str:
    """Return a page with the assets named in `styles` and `scripts` inlined. Scripts read `data` as DATA.

    A page that `is_served` may ask its own server for more.
    """
    script = "\n".join(map(asset, ["base.js", *scripts]))
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(asset("page.html"))
    return template.render(
        title=title,
        is_served=is_served,
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        style=Markup("\n".join(map(asset, ["base.css", *styles]))),
        body=Markup(body),
        # With `<` escaped, no text can end the script element or open a comment.
        data=Markup(json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")),
        script=Markup(script),
    )


def plain(value: object) -> object:
    """Convert a value to types that JSON can hold. NaN and infinity become None."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
