"""Load YAML with its line numbers, so that errors can point at them."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import yaml

from etl.display import excerpt
from etl.errors import ProjectError, raise_together, suggest
from etl.formats.text import read_text

KIND_NAMES = {
    dict: "a mapping (`key: value`)",
    list: "a list",
    str: "text",
    bool: "true or false",
    int: "a whole number",
}


class Switch(str):
    """A switch is `yes`, `no`, `on` or `off`. It is text, as in YAML 1.2, but true or false to an `if`."""

    def __bool__(self) -> bool:
        return self.lower() in ("yes", "on")


def switched(key: str, value: Any) -> Any:
    """Make a Switch of a word like `no`, unless the key is about languages, where `no` is Norwegian."""
    is_switch = isinstance(value, str) and value.lower() in ("yes", "no", "on", "off") and "lang" not in key
    return Switch(value) if is_switch else value


class Section(dict[str, Any]):
    """A section is a mapping in a YAML file, which knows the file and the line of each key."""

    def __init__(self, file: object = None, line: int | None = None) -> None:
        super().__init__()
        self.file = file
        self.line = line
        self.lines: dict[str, int] = {}

    def error(self, cause: str, key: str = "", fix: str | None = None) -> ProjectError:
        return ProjectError(cause, file=self.file, line=self.lines.get(key, self.line), fix=fix)

    def allow_only(self, known: Collection[str]) -> None:
        raise_together(self.unknown(known))

    def unknown(
        self, known: Collection[str], refused: Mapping[str, str] | None = None
    ) -> Iterator[ProjectError]:
        """Yield an error for each unknown key. `refused` has fixes for dbt's keys, which pass if empty."""
        for key in (key for key in self if key not in known):
            if not refused or key not in refused:
                yield self.error(f"unknown key `{key}`", key, suggest(key, known))
            elif self[key] not in (None, [], {}):
                yield self.error(f"`{key}` is not supported", key, refused[key])

    def only(self, keys: Collection[str]) -> "Section":
        subset = Section(self.file, self.line)
        subset.update({key: value for key, value in self.items() if key in keys})
        subset.lines = self.lines
        return subset

    def typed(self, key: str, kind: type, default: Any = None) -> Any:
        value = self.get(key)
        if value is None:
            return default
        if kind is bool and isinstance(value, Switch):
            return bool(value)
        if not isinstance(value, kind):
            raise self.error(f"`{key}` is {excerpt(value)}", key, f"make it {KIND_NAMES[kind]}")
        return value

    def required(self, key: str) -> str:
        if not (value := str(self.typed(key, str, ""))):
            raise self.error(f"this entry has no `{key}`", fix=f"add `{key}: ...`")
        return value

    def section(self, key: str) -> "Section":
        return self.typed(key, dict, Section(self.file, self.line))

    def sections(self, key: str) -> list["Section"]:
        entries = self.typed(key, list, [])
        for entry in entries:
            if not isinstance(entry, Section):
                fix = "start each entry with `- name: ...`"
                raise self.error(f"`{key}` holds {excerpt(entry)}", key, fix)
        return entries


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    file: object = None
    # Only `true` and `false` are booleans, as in YAML 1.2.
    yaml_implicit_resolvers: ClassVar = {
        first: [one for one in found if first in "tTfF" or not one[0].endswith(":bool")]
        for first, found in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def _construct_section(loader: _Loader, node: yaml.MappingNode) -> Section:
    section = Section(loader.file, node.start_mark.line + 1)
    written: set[str] = set()
    for key, _ in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise section.error("a value starts with `{{`", fix='put Jinja in quotes: "{{ ... }}"')
        if key.value in written:
            line = key.start_mark.line + 1
            raise ProjectError(f"`{key.value}` is given twice", file=loader.file, line=line, fix="keep one")
        written.add(key.value)
    loader.flatten_mapping(node)
    # Keys stay as written.
    for key, value in node.value:
        section[key.value] = switched(key.value, loader.construct_object(value, deep=True))
        section.lines[key.value] = key.start_mark.line + 1
    return section


_Loader.add_constructor("tag:yaml.org,2002:map", _construct_section)


def parse_yaml(text: str, file: object) -> Section:
    loader = _Loader(text)
    loader.file = file
    try:
        parsed = loader.get_single_data()
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise ProjectError(
            f"not valid YAML: {getattr(error, 'problem', None) or error}",
            file=file,
            line=mark.line + 1 if mark else None,
            fix="check the indentation (spaces, not tabs), the brackets and the quotes up to this line",
        ) from error
    if parsed is None:
        return Section(file)
    if not isinstance(parsed, Section):
        fix = "write `key: value`, with a space after the colon"
        raise ProjectError(f"expected a YAML mapping, found {excerpt(parsed)}", file=file, fix=fix)
    return parsed


def load_yaml(root: Path, relative: Path | str) -> Section:
    return parse_yaml(read_text(root / relative), relative)
