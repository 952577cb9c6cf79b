"""Find the vars that nothing reads, since a misspelt one would silently leave its rule off."""

import difflib
import re
from collections.abc import Iterable

from etl.errors import ProjectError, suggest
from etl.project.discovery import Project
from etl.project.packages import default_vars, shipped_package

_READ_BY_COMMANDS = {"held_out"}
_FIRST_ARGUMENT = re.compile(r"""(\w+)\(\s*\\?['"](\w+)\\?['"]\s*[,)]""")
_ALIKE = 0.8


def check_vars(project: Project, macro_sources: Iterable[str], macro_names: Iterable[str]) -> list[str]:
    """Refuse misspelt vars and return warnings of other unread ones. Reads in disabled code count too."""
    settings = project.settings
    read = _READ_BY_COMMANDS.union(*(node.vars_read for node in project.nodes))
    if not (unread := (settings.declared_vars.keys() | settings.options.vars.keys()) - read):
        return []
    code = [*macro_sources, *(f"{node.code} {node.layers} {node.arguments}" for node in project.nodes)]
    calls = _FIRST_ARGUMENT.findall("\n".join(code))
    readers = {"var", *(name for name in macro_names if re.search("var|threshold|languages", name))}
    read |= {argument for function, argument in calls if function in readers}
    # A user's macro may pass any name on to `var`.
    declared = settings.declared_vars.keys() | settings.default_vars.keys()
    unread -= read | {argument for function, argument in calls if function in set(macro_names)} & declared

    for name in sorted(unread - declared):
        fix = suggest(name, read | declared, "`etl vars` lists them")
        raise ProjectError(f"unknown var `{name}` in --vars", fix=fix)
    warnings = []
    for section, name in ((one, name) for one in settings.var_sections for name in one if name in unread):
        nearest = difflib.get_close_matches(name.lower(), read, n=1, cutoff=_ALIKE)
        # A var of the standard pipeline is spelt right: it is unread because its rule was taken out.
        if nearest and name not in default_vars([shipped_package("standard")]):
            raise section.error(f"nothing reads the var `{name}`", name, f"did you mean `{nearest[0]}`?")
        warnings.append(str(section.error(f"nothing reads the var `{name}`", name, "remove it, or use it")))
    given = sorted(unread & settings.options.vars.keys() - settings.declared_vars.keys())
    return [*warnings, *(f"nothing reads the var `{name}` in --vars" for name in given)]
