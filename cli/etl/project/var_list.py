"""List every var of a project and its packages, with what its comment says of it."""

import re
from typing import Any, NamedTuple

from etl.formats.text import read_text
from etl.project.settings import Settings
from etl.project.yaml_file import Section

_REMARK = re.compile(r"""(?:"[^"]*"|'[^']*'|[^#]|(?<!\s)#)*\s#\s*(.*)""")


class Var(NamedTuple):
    name: str
    # The package's folder that declares it, or `project`.
    topic: str
    default: Any
    value: Any
    meaning: str


def list_vars(settings: Settings) -> list[Var]:
    """Return every var. For one that only the project declares, the default is the project's value."""
    sections = [
        (package.name if one.folder == package.folder else one.folder.name, one.settings.section("vars"))
        for package in settings.packages
        for one in package.features
    ]
    sections += [("project", section) for section in settings.var_sections]
    found: dict[str, Var] = {}
    for topic, section in sections:
        for name, meaning in _remarks(settings, section).items():
            default = settings.default_vars.get(name, section[name])
            found.setdefault(name, Var(name, topic, default, settings.vars[name], meaning))
    return list(found.values())


def _remarks(settings: Settings, section: Section) -> dict[str, str]:
    """Return, for each var, the comment after its entry or else the one above it."""
    lines = ["", *read_text(settings.root / str(section.file)).splitlines()] if section else []
    remarks = {}
    for name in section:
        after, above = _REMARK.fullmatch(lines[section.lines[name]]), lines[section.lines[name] - 1].strip()
        remarks[name] = after[1] if after else above[1:].strip() if re.match("#(?! ---)", above) else ""
    return remarks
