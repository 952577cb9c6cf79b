"""Load the mappings, which `mappings/README.md` describes, and check a step's arguments against them."""

import math
import re
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from etl.display import excerpt
from etl.errors import suggest
from etl.importers.recipe import NotCarried, Step

Entry = dict[str, Any]

_FOLDER = Path(__file__).parent / "mappings"
_KINDS = {
    "flag": "true or false",
    "whole": "a whole number",
    "number": "a number",
    "text": "text",
    "texts": "text, or a list of texts",
    "list": "a list",
    "mapping": "a mapping",
}
_KIND_OF = {bool: "flag", int: "whole", float: "number", str: "text", list: "texts", dict: "mapping"}


@cache
def mapping(name: str) -> dict[str, Any]:
    """Return the entries of a mappings file, or of all the files in a folder."""
    files = sorted((_FOLDER / name).glob("*.yml")) or [_FOLDER / f"{name}.yml"]
    return {key: one for file in files for key, one in yaml.safe_load(file.read_bytes()).items()}


def operators(peer: str) -> list[str]:
    return [name for name in mapping(peer) if not name.startswith("_")]


def find_entry(peer: str, name: str) -> Entry:
    entries = mapping("duplicates") | mapping(peer)
    if name in entries:
        return merged(entries["_every"], _resolved(entries, name))
    for pattern, reason in entries["_every"].get("unsupported_names", {}).items():
        if re.search(pattern, name):
            raise NotCarried(reason)
    advice = suggest(name, operators(peer), "if it is your own, write it as a UDF")
    raise NotCarried(f"this is no known operator: {advice}")


def checked_arguments(entry: Entry, step: Step) -> dict[str, Any]:
    """Return a value for every parameter of the entry, with its default where the step gives none."""
    defaults = entry.get("defaults", {})
    kinds = {name: _KIND_OF[type(value)] for name, value in defaults.items()}
    kinds |= entry.get("takes", {}) | entry.get("needs", {})
    arguments = dict.fromkeys(kinds) | defaults
    arguments |= {name: int(one) for name, one in defaults.items() if type(one) is float and one.is_integer()}
    for name, value in step.arguments.items():
        for pattern, reason in entry.get("unsupported_values", {}).items():
            if name not in entry["ignores"] and re.search(pattern, str(value)):
                raise NotCarried(reason)
        if name in kinds and (value is not None or name in entry.get("nullable", [])):
            arguments[name] = None if value is None else _as_kind(step, name, value, kinds[name])
        elif value not in (None, {}, []) and name not in entry["ignores"]:
            raise NotCarried(
                f"its parameter `{name}` has no counterpart: {suggest(name, kinds, 'remove it')}"
            )
    for name in entry.get("needs", {}):
        if arguments[name] in (None, "", [], {}):
            raise NotCarried(f"it has no `{name}`: add one")
    for name, choices in entry.get("choices", {}).items():
        if arguments[name] not in choices:
            cause = f"`{name}` of {step.name} is {excerpt(arguments[name])}"
            raise step.arguments.error(cause, name, suggest(arguments[name], map(str, choices)))
    return arguments


def merged(base: Entry, entry: Entry) -> Entry:
    both = base | entry
    for key in ("defaults", "takes", "needs", "choices", "let"):
        both[key] = base.get(key, {}) | entry.get(key, {})
    return both | {"ignores": base.get("ignores", []) + entry.get("ignores", [])}


def _resolved(entries: dict[str, Entry], name: str) -> Entry:
    entry = entries[name]
    return merged(_resolved(entries, entry["like"]), entry) if "like" in entry else entry


def _as_kind(step: Step, name: str, value: Any, kind: str) -> Any:
    if kind in ("whole", "number") and not isinstance(value, bool | list | dict):
        number = _number(value)
        if (name[:4], number) in (("min_", -math.inf), ("max_", math.inf)):
            return None  # no bound
        if number is not None and math.isfinite(number) and (kind == "number" or number == int(number)):
            return int(number) if kind == "whole" else number
    elif kind == "texts":
        items = [] if value == "" else value if isinstance(value, list) else [value]
        # YAML reads the language `no` as false.
        items = ["no" if item is False else item for item in items]
        if all(isinstance(item, str) for item in items):
            return items
    elif kind == "text" and (isinstance(value, str | int | float) and value is not True):
        return "no" if value is False else str(value)
    elif kind == "any" or isinstance(value, {"flag": bool, "list": list, "mapping": dict}.get(kind, ())):
        return value
    raise step.arguments.error(
        f"`{name}` of {step.name} is {excerpt(value)}", name, f"make it {_KINDS[kind]}"
    )


def _number(value: Any) -> int | float | None:
    """Return a value as a number, or None. Text is parsed too, since YAML reads 5e5 as text."""
    try:
        number = value if isinstance(value, int | float) else float(value)
    except (TypeError, ValueError):
        return None
    return int(number) if isinstance(value, str) and float(number).is_integer() else number
