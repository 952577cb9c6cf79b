"""Merge `project.yml`, the target's profile and the command line into one set of settings."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from etl.errors import ProjectError, raise_together
from etl.project.dbt_project import DBT_KEYS, dbt_faults, dbt_profile, dbt_target
from etl.project.folders import is_dbt, project_file
from etl.project.packages import (
    ENTRY_KEYS,
    FOLDER_CONFIGS,
    Package,
    default_vars,
    load_packages,
    load_project_file,
    unknown_in_folders,
)
from etl.project.profiles import Options, Target, load_profile, make_target, profile_files, with_env_vars
from etl.project.roles import Roles, roles_of
from etl.project.unsupported import IN_PROJECT
from etl.project.yaml_file import Section, switched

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
    written: Section  # project.yml, or dbt_project.yml
    profile: Section

    @property
    def is_dbt(self) -> bool:
        return is_dbt(self.written)

    @property
    def target_names(self) -> set[str]:
        names = set(profile_files(self.root))
        with suppress(ProjectError):
            return names | dbt_profile(self.root, self.written, self.options).section("outputs").keys()
        return names | {"dev"}

    def target_for(self, options: Options) -> Target:
        return make_target(self.root, self.profile, options, _target_home(self.written))

    @cached_property
    def packages(self) -> list[Package]:
        return load_packages(self.root, self.written)

    @cached_property
    def roles(self) -> Roles:
        return roles_of(self.packages)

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
    project = load_project_file(root, root)
    raise_together(_faults(project))
    name = project.required("name")
    if not re.fullmatch(r"[\w-]+", name):
        raise project.error(f"`{name}` cannot name a project", "name", "use letters, digits, `_` and `-`")
    if is_dbt(project):
        target, profile = dbt_target(root, project, options)
        options = replace(options, target=target)
    else:
        profile = load_profile(root, options.target or "dev")
    shared, scoped = project.section("vars"), _scoped_vars(project, name)
    unscoped = shared.only(shared.keys() - {name}) if scoped else shared
    return Settings(
        name=name,
        root=root,
        target=make_target(root, profile, options, _target_home(project)),
        options=options,
        declared_vars={**shared, **scoped, **profile.section("vars")},
        var_sections=[unscoped, scoped, profile.section("vars")],
        require_gates=project.typed("require_gates", bool, False),
        written=project,
        profile=profile,
    )


def _faults(project: Section) -> Iterator[ProjectError]:
    yield from project.unknown([*_KEYS, *FOLDER_CONFIGS.values(), *DBT_KEYS * is_dbt(project)], IN_PROJECT)
    yield from unknown_in_folders(project)
    for entry in project.typed("packages", list, []):
        if isinstance(entry, Section):
            yield from entry.unknown(ENTRY_KEYS, {"package": "name the package's repository with `git`"})
    if is_dbt(project):
        yield from dbt_faults(project)


def _target_home(project: Section) -> str:
    return with_env_vars(project.typed("target-path", str, "target"), project, "target-path")


def _scoped_vars(project: Section, name: str) -> Section:
    """Return the vars that stand under the project's name, as dbt allows."""
    scoped = project.section("vars").get(name)
    return scoped if isinstance(scoped, Section) else Section()


def require_root(project_dir: Path | None) -> Path:
    if not (root := find_root(project_dir)):
        fix = "run this inside a project, pass --project-dir, or start one with `etl init NAME`"
        cause = "there is no project.yml here, and no dbt_project.yml"
        raise ProjectError(cause, file=(project_dir or Path()).resolve(), fix=fix)
    return root


def find_root(project_dir: Path | None) -> Path | None:
    start = (project_dir or Path.cwd()).resolve()
    folders = [start] if project_dir else [start, *start.parents]
    return next((folder for folder in folders if project_file(folder)), None)
