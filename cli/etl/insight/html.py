"""Pages that stand alone: one file, which may run only its own scripts and fetch nothing."""

import base64
import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup


def asset(name: str) -> str:
    return (files("etl.insight") / "pages" / name).read_text(encoding="utf-8")


def render_page(
    title: str,
    body: str,
    styles: Sequence[str],
    scripts: Sequence[str],
    data: object,
    loaded: Sequence[str] = (),
) -> str:
    """`styles` and `scripts` name assets. The scripts find `data` as DATA, and may add those in `loaded`."""
    script = "\n".join(map(asset, ["base.js", *scripts]))
    hashes = (base64.b64encode(hashlib.sha256(code.encode()).digest()).decode() for code in (script, *loaded))
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(asset("page.html"))
    return template.render(
        title=title,
        allowed_scripts=Markup(" ".join(f"'sha256-{one}'" for one in hashes)),
        style=Markup("\n".join(map(asset, ["base.css", *styles]))),
        body=Markup(body),
        # No text can then end its element, or open a comment.
        data=Markup(json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")),
        script=Markup(script),
    )
