"""`project.yml`, the target's profile and the command line, merged."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from etl.errors import ProjectError
from etl.project.packages import FOLDER_CONFIGS, Package, default_vars, load_packages
from etl.project.profiles import Options, Target, load_profile, make_target
from etl.project.yaml_file import Section, load_yaml, switched

_KEYS = ("name", "version", "description", "packages", "vars", "require_gates")


@dataclass(frozen=True)
class Settings:
    name: str
    root: Path
    target: Target
    options: Options
    declared_vars: dict[str, Any]
    # The mappings that declare them, which know their lines.
    var_sections: list[Section]
    require_gates: bool
    written: Section  # project.yml

    @cached_property
    def packages(self) -> list[Package]:
        return load_packages(self.root, self.written)

    @cached_property
    def default_vars(self) -> dict[str, Any]:
        return default_vars(self.packages)

    @property
    def vars(self) -> dict[str, Any]:
        return self.default_vars | self.declared_vars | self.given_vars

    @property
    def given_vars(self) -> dict[str, Any]:
        given = self.options.remembered_vars | self.options.vars
        return {name: switched(name, value) for name, value in given.items()}


def load_settings(options: Options) -> Settings:
    root = require_root(options.project_dir)
    project = load_yaml(root, "project.yml")
    project.allow_only([*_KEYS, *FOLDER_CONFIGS.values()])
    name = project.required("name")
    if not re.fullmatch(r"[\w-]+", name):
        raise project.error(f"`{name}` cannot name a project", "name", "use letters, digits, `_` and `-`")
    profile = load_profile(root, options.target or "dev")
    shared, scoped = project.section("vars"), _scoped_vars(project, name)
    return Settings(
        name=name,
        root=root,
        target=make_target(root, profile, options),
        options=options,
        declared_vars={**shared, **scoped, **profile.section("vars")},
        var_sections=[
            shared.only(shared.keys() - {name}) if scoped else shared,
            scoped,
            profile.section("vars"),
        ],
        require_gates=project.typed("require_gates", bool, False),
        written=project,
    )


def _scoped_vars(project: Section, name: str) -> Section:
    """As in dbt, vars may stand under the project's name."""
    scoped = project.section("vars").get(name)
    return scoped if isinstance(scoped, Section) else Section()


def require_root(project_dir: Path | None) -> Path:
    if not (root := find_root(project_dir)):
        fix = "run this inside a project, pass --project-dir, or start one with `etl init NAME`"
        raise ProjectError("there is no project.yml here", file=(project_dir or Path()).resolve(), fix=fix)
    return root


def find_root(project_dir: Path | None) -> Path | None:
    start = (project_dir or Path.cwd()).resolve()
    folders = [start] if project_dir else [start, *start.parents]
    return next((folder for folder in folders if (folder / "project.yml").is_file()), None)
