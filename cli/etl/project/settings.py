"""`project.yml`, the target's profile and the command line, merged."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etl.errors import ProjectError
from etl.project.profiles import Options, Target, load_profile, make_target
from etl.project.yaml_file import Section, load_yaml

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the library and the starter. A checkout is both.
SHIPPED = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parents[1]


@dataclass(frozen=True)
class Settings:
    name: str
    root: Path
    target: Target
    options: Options
    declared_vars: dict[str, Any]
    profile_only_vars: set[str]
    require_gates: bool
    folder_configs: dict[str, Section]

    @property
    def vars(self) -> dict[str, Any]:
        return self.declared_vars | self.given_vars

    @property
    def given_vars(self) -> dict[str, Any]:
        return self.options.remembered_vars | self.options.vars


def load_settings(options: Options) -> Settings:
    root = require_root(options.project_dir)
    project = load_yaml(root, "project.yml")
    project.allow_only(["name", "version", "description", "vars", "require_gates", "models", "seeds"])
    name = project.required("name")
    if not re.fullmatch(r"[\w-]+", name):
        raise project.error(f"`{name}` cannot name a project", "name", "use letters, digits, `_` and `-`")
    profile = load_profile(root, options.target or "dev")
    own_vars = {**project.section("vars"), **_scoped_vars(project, name)}
    return Settings(
        name=name,
        root=root,
        target=make_target(root, profile, options),
        options=options,
        declared_vars={**own_vars, **profile.section("vars")},
        profile_only_vars=set(map(str, profile.section("vars").keys() - own_vars.keys())),
        require_gates=project.typed("require_gates", bool, False),
        folder_configs={"model": project.section("models"), "seed": project.section("seeds")},
    )


def _scoped_vars(project: Section, name: str) -> dict[str, Any]:
    """As in dbt, vars may stand under the project's name."""
    scoped = project.section("vars").get(name)
    return scoped if isinstance(scoped, dict) else {}


def require_root(project_dir: Path | None) -> Path:
    if not (root := find_root(project_dir)):
        fix = "run this inside a project, pass --project-dir, or start one with `etl init NAME`"
        raise ProjectError("there is no project.yml here", file=(project_dir or Path()).resolve(), fix=fix)
    return root


def find_root(project_dir: Path | None) -> Path | None:
    start = (project_dir or Path.cwd()).resolve()
    folders = [start] if project_dir else [start, *start.parents]
    return next((folder for folder in folders if (folder / "project.yml").is_file()), None)
