"""Read `dbt_project.yml`, and the dbt-duckdb profile that it names."""

import os
from collections.abc import Iterator
from pathlib import Path

from etl.display import excerpt
from etl.errors import ProjectError, raise_together, suggest
from etl.project import machine
from etl.project.folders import PATH_KEYS
from etl.project.profiles import (
    PROFILE_KEYS,
    Options,
    checked_profile,
    load_profile,
    profile_files,
    with_env_vars,
)
from etl.project.unsupported import IN_FLAGS, IN_PROFILE
from etl.project.yaml_file import Section, load_yaml

PROFILES_FILE = "profiles.yml"
# These change no result.
_IDLE_KEYS = (
    "config-version",
    "require-dbt-version",
    "clean-targets",
    "log-path",
    "asset-paths",
    "packages-install-path",
    "query-comment",
    "quoting",
    "restrict-access",
    "dbt-cloud",
)
DBT_KEYS = ("profile", "target-path", "flags", "tests", *PATH_KEYS.values(), *_IDLE_KEYS)
_OUTPUT_KEYS = ("path", "database", "settings", "extensions", "keep_open", "retries", "disable_transactions")
_BUILT_IN_EXTENSIONS = ("parquet", "json", "icu")


def dbt_faults(project: Section) -> Iterator[ProjectError]:
    flags, variables = project.section("flags"), project.section("vars")
    yield from flags.only([key for key in IN_FLAGS if flags.get(key)]).unknown((), IN_FLAGS)
    for section in (variables, *(one for one in variables.values() if isinstance(one, Section))):
        for name, value in section.items():
            if isinstance(value, str) and "{{" in value:
                fix = "write it where the var is read, or in a macro"
                yield section.error(f"Jinja in the var `{name}` is not supported", name, fix)


def dbt_target(root: Path, project: Section, options: Options) -> tuple[str, Section]:
    """Return the target's name and profile. A file in profiles/ wins, since dbt would refuse Spark's."""
    own = profile_files(root)
    if options.target in own or not project.get("profile"):
        return options.target or "dev", load_profile(root, options.target or "dev")
    profile = dbt_profile(root, project, options)
    name = options.target or with_env_vars(profile.typed("target", str, "default"), profile, "target")
    if name in own:
        return name, load_profile(root, name)
    outputs = profile.section("outputs")
    if name not in outputs:
        raise profile.error(f"unknown target `{name}`", "outputs", suggest(name, [*outputs, *own]))
    raise_together([*profile.unknown(["target", "outputs", "config"]), *_faults(outputs.section(name))])
    return name, _as_ours(outputs.section(name))


def dbt_profile(root: Path, project: Section, options: Options) -> Section:
    name = with_env_vars(project.required("profile"), project, "profile")
    named = options.profiles_dir or os.environ.get("DBT_PROFILES_DIR")
    folders = [Path(named).resolve()] if named else [root, Path(os.path.expanduser("~/.dbt"))]
    if not (folder := next((one for one in folders if (one / PROFILES_FILE).is_file()), None)):
        cause = f"there is no {PROFILES_FILE} in {' or '.join(map(str, folders))}"
        fix = f"write one with `{name}: {{target: dev, outputs: {{dev: {{type: duckdb}}}}}}`"
        raise project.error(cause, "profile", fix)
    profiles = load_yaml(root, PROFILES_FILE if folder == root else folder / PROFILES_FILE)
    if name not in profiles:
        fix = suggest(name, profiles, "add it there")
        raise project.error(f"{profiles.file} has no profile `{name}`", "profile", fix)
    return profiles.section(name)


def _faults(output: Section) -> Iterator[ProjectError]:
    if (kind := with_env_vars(output.required("type"), output, "type")) != "duckdb":
        fix = "use a target of `type: duckdb`; one for Spark is a file in profiles/"
        yield output.error(f"the adapter `{kind}` is not supported", "type", fix)
        return
    yield from output.unknown([*PROFILE_KEYS, *_OUTPUT_KEYS], IN_PROFILE)
    settings = output.section("settings")
    refusals = dict.fromkeys(settings, IN_PROFILE["config_options"])
    yield from settings.unknown(["threads", "memory_limit"], refusals)
    for extension in output.typed("extensions", list, []):
        if extension not in _BUILT_IN_EXTENSIONS:
            fix = "remove it, and read remote files as a source"
            yield output.error(f"the extension {excerpt(extension)} is not supported", "extensions", fix)


def _as_ours(output: Section) -> Section:
    profile = output.only([*PROFILE_KEYS, "path"])
    profile.update(output.section("settings"))
    checked_profile(profile)
    # dbt's threads are models that wait on a database, and ours each fill a core.
    if threads := profile.typed("threads", int):
        profile["threads"] = min(threads, machine.cores())
    path = profile.typed("path", str, "")
    if path.startswith(":memory:"):
        del profile["path"]
    elif path.startswith(("md:", "motherduck:", "ducklake:")) or "://" in path:
        cause = f"a database at `{path.partition(':')[0]}:` is not supported"
        raise profile.error(cause, "path", "name a file on this machine")
    return profile
