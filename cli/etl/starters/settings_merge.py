"""Write a new `project.yml` with all that a user changed in the old one, as they wrote it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from etl.errors import ProjectError
from etl.project.packages import FOLDER_CONFIGS
from etl.project.yaml_file import Section, parse_yaml


class _File:
    def __init__(self, text: str) -> None:
        self.lines = text.splitlines(keepends=True)
        self.top = parse_yaml(text, "project.yml")
        self.vars = self.top.section("vars")

    def span(self, section: Section, key: str) -> range:
        """Return the lines of an entry, with all that is indented below it."""
        start = stop = section.lines[key] - 1
        depth = _indent(self.lines[start])
        for number, line in enumerate(self.lines[start + 1 :], start + 1):
            if line.strip() and not line.lstrip().startswith("#"):
                if _indent(line) < depth or (_indent(line) == depth and not line.lstrip().startswith("-")):
                    break
                stop = number
        return range(start, stop + 1)

    def entry(self, section: Section, key: str, indent: str, known_lines: set[str]) -> str:
        """Return an entry as written, with the user's comments above it, or else as JSON (valid YAML)."""
        span = self.span(section, key)
        start = span.start
        while start and (line := self.lines[start - 1]).lstrip().startswith("#") and line not in known_lines:
            start -= 1
        depth = _indent(self.lines[span.start])
        written = "".join(
            indent + line[min(depth, _indent(line)) :] for line in self.lines[start : span.stop]
        )
        with suppress(ProjectError):
            if parse_yaml(written, "") == {key: section[key]}:
                return written
        return f"{indent}{json.dumps(key)}: {_json(section[key])}\n"


def merged_settings(
    original: str, current: str, new: str, defaults: Mapping[str, Any], disabled: Mapping[str, Any]
) -> tuple[str, list[str]]:
    """Return the merged file, and what became of the vars. `disabled` holds further settings by folder."""
    old, own, fresh = map(_File, (original, current, new))
    known, lines, said = set(old.lines), list(fresh.lines), list[str]()

    def put(section: Section, key: str, text: str) -> None:
        span = fresh.span(section, key)
        lines[span.start : span.stop] = [text, *[""] * (len(span) - 1)]

    edited = [name for name, value in own.vars.items() if name not in old.vars or old.vars[name] != value]
    added = ""
    for name in edited:
        if name in fresh.vars:
            put(fresh.vars, name, own.entry(own.vars, name, "  ", known))
        else:
            added += own.entry(own.vars, name, "  ", known)
    if edited:
        said.append(f"keeps your vars: {', '.join(edited)}")
    for name in fresh.vars.keys() - own.vars.keys():
        # The user's models may not read it, and then it would draw a warning.
        if name in old.vars or (name in defaults and fresh.vars[name] == defaults[name]):
            put(fresh.vars, name, "")
    new_values = dict(defaults) | fresh.vars
    for name, was in old.vars.items():
        if name not in own.vars and name in defaults:
            said.append(
                f"`{name}`, which you had removed, has the package's default: {_json(defaults[name])}"
            )
        elif name in own.vars and name not in edited and (now := new_values.get(name)) != was:
            said.append(f"`{name}`, which you never changed, goes from {_json(was)} to {_json(now)}")
    lines[fresh.span(fresh.top, "vars").stop - 1] += f"\n  # --- Your other settings\n{added}" * bool(added)

    for key in [*own.top, *(old.top.keys() | disabled.keys()) - own.top.keys()]:
        if key in FOLDER_CONFIGS.values():
            tree = _combined(_without(own.top.section(key), old.top.section(key)), disabled.get(key, {}))
            plain = json.loads(_json({key: tree}))
            lines.append("\n" + yaml.safe_dump(plain, sort_keys=False, width=1000) if tree else "")
        elif key != "vars" and own.top.get(key) != old.top.get(key):
            text = own.entry(own.top, key, "", known) if key in own.top else ""
            if key in fresh.top:
                put(fresh.top, key, text)
            else:
                lines.append(f"\n{text}")
        elif key == "name":
            put(fresh.top, key, own.entry(own.top, key, "", known))
    return "".join(lines), said


def _without(tree: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    left: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict) and isinstance(other.get(key), dict):
            left |= {key: inner} if (inner := _without(value, other[key])) else {}
        elif key not in other or other[key] != value:
            left[key] = value
    return left


def _combined(tree: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    both = {key: _combined(tree[key], one) for key, one in other.items() if isinstance(tree.get(key), dict)}
    return {**tree, **other, **both}


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _json(value: object) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)
