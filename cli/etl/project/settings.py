"""`project.yml`, the target's profile and the command line, merged."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from etl.errors import ProjectError, suggest
from etl.project.yaml_file import Section, load_yaml

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the library and the starter. A checkout is both.
SHIPPED = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parents[1]

# What one worker needs for a part, its result and their copies.
_WORKER_BYTES = 256 << 20
_UNITS = {"kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
_UNITS |= {"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40}


@dataclass(frozen=True)
class Options:
    """The flags that every command shares."""

    project_dir: Path | None = None
    target: str | None = None
    vars: dict[str, Any] = field(default_factory=dict)
    threads: int | None = None
    memory_limit: str | None = None
    target_path: Path | None = None
    sample: int | None = None
    # Of earlier builds. Commands that only look at a build use them, so as to rebuild nothing.
    remembered_vars: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Target:
    name: str
    path: Path
    threads: int
    memory_limit: int | None
    test_with_great_expectations: bool
    type: str = "duckdb"

    @property
    def workers(self) -> int:
        """The threads that the memory limit can feed."""
        return (
            min(self.threads, max(1, self.memory_limit // _WORKER_BYTES))
            if self.memory_limit
            else self.threads
        )


@dataclass(frozen=True)
class Settings:
    name: str
    root: Path
    target: Target
    options: Options
    declared_vars: dict[str, Any]
    require_gates: bool
    folder_configs: dict[str, Section]

    @property
    def vars(self) -> dict[str, Any]:
        return self.declared_vars | self.given_vars

    @property
    def given_vars(self) -> dict[str, Any]:
        return self.options.remembered_vars | self.options.vars


def load_settings(options: Options) -> Settings:
    root = _find_root(options.project_dir)
    project = load_yaml(root, "project.yml")
    project.allow_only(["name", "version", "description", "vars", "require_gates", "models", "seeds"])
    name = project.required("name")
    if not re.fullmatch(r"[\w-]+", name):
        raise project.error(f"`{name}` cannot name a project", "name", "use letters, digits, `_` and `-`")
    profile = _load_profile(root, options.target or "dev")
    return Settings(
        name=name,
        root=root,
        target=_target(root, profile, options),
        options=options,
        declared_vars={**project.section("vars"), **_scoped_vars(project, name), **profile.section("vars")},
        require_gates=project.typed("require_gates", bool, False),
        folder_configs={"model": project.section("models"), "seed": project.section("seeds")},
    )


def _scoped_vars(project: Section, name: str) -> dict[str, Any]:
    """As in dbt, vars may stand under the project's name."""
    scoped = project.section("vars").get(name)
    return scoped if isinstance(scoped, dict) else {}


def _find_root(project_dir: Path | None) -> Path:
    start = (project_dir or Path.cwd()).resolve()
    for folder in [start] if project_dir else [start, *start.parents]:
        if (folder / "project.yml").is_file():
            return folder
    fix = "run this inside a project, pass --project-dir, or start one with `etl init NAME`"
    raise ProjectError("there is no project.yml here", file=start, fix=fix)


def _load_profile(root: Path, name: str) -> Section:
    files = {path.stem: path.relative_to(root) for path in (root / "profiles").glob("*.y*ml")}
    if name in files:
        profile = load_yaml(root, files[name])
    elif name == "dev":
        profile = Section()
    else:
        fix = suggest(name, [*files, "dev"], f"add profiles/{name}.yml")
        raise ProjectError(f"unknown target `{name}`", fix=fix)
    profile.allow_only(["type", "threads", "memory_limit", "vars", "test_with_great_expectations"])
    if profile.typed("type", str, "duckdb") != "duckdb":
        raise profile.error(f"unknown engine `{profile['type']}`", "type", "use `type: duckdb`")
    return profile


def _target(root: Path, profile: Section, options: Options) -> Target:
    name = options.target or "dev"
    path = options.target_path.resolve() if options.target_path else root / "target" / name
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = options.threads or profile.typed("threads", int, cores)
    if threads < 1:
        raise profile.error(f"`threads` is {threads}", "threads", "make it 1 or more")
    limit = options.memory_limit or profile.get("memory_limit")
    origin = "--memory-limit" if options.memory_limit else profile.file
    return Target(
        name=name,
        path=path / "sample" if options.sample else path,
        threads=threads,
        memory_limit=None if limit is None else _bytes(str(limit), origin),
        test_with_great_expectations=profile.typed("test_with_great_expectations", bool, False),
    )


def _bytes(size: str, origin: object) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt])(i?)b?", size.strip().lower())
    if not match or not float(match[1]):
        raise ProjectError(f"`{size}` is not a memory limit", file=origin, fix="write it like 1GB or 512MB")
    return int(float(match[1]) * _UNITS[f"{match[2]}{match[3]}b"])
