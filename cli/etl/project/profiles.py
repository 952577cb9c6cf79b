"""Make a target from its profile in `profiles/`, with the command line's flags over it."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from etl.credentials import holds_secret, looks_secret
from etl.display import excerpt
from etl.errors import ProjectError, suggest
from etl.project import machine
from etl.project.yaml_file import Section, load_yaml
from etl.store.compression import COMPRESSION_FIX, Compression, compression_in
from etl.store.files import SCRATCH, Place
from etl.store.s3 import S3Path
from etl.store.spill import Spill
from etl.store.store import Store

TRIAL_AREA, EMPTY_AREA = "tune", "empty"
_KEYS = ("type", "threads", "memory_limit", "vars", "test_with_great_expectations", "store", "export")
_DISK_KEYS = ("compression", "spill", "keep_builds")
_SPARK_KEYS = ("master", "conf", "emr")
PROFILE_KEYS = (*_KEYS, *_DISK_KEYS, *_SPARK_KEYS, "schema")
_TYPES = ("duckdb", "spark", "emr")
_ENV_VAR = re.compile(
    r"""\{\{\s*env_var\(\s*(['"])(\w+)\1\s*(?:,\s*(?:(['"])(.*?)\3|(\d+))\s*)?\)"""
    r"\s*(?:\|\s*(?:int|as_number|as_text)\s*)?\}\}"
)
# What one worker needs for a part, its result and their copies.
_WORKER_BYTES = 256 << 20
_UNITS = {"kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
_UNITS |= {"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40}


@dataclass(frozen=True)
class Options:
    """These are the flags that every command shares."""

    project_dir: Path | None = None
    target: str | None = None
    vars: dict[str, Any] = field(default_factory=dict)
    threads: int | None = None
    memory_limit: str | None = None
    target_path: Path | None = None
    sample: int | None = None
    # No source and no seed has a row.
    empty: bool = False
    store_failures: bool = False
    profiles_dir: Path | None = None
    # A pinned build to look at, in place of the published one.
    pin: str | None = None
    skipped_passes: tuple[str, ...] = ()
    # The vars of earlier builds. Commands that only look at a build use them, so as to rebuild nothing.
    remembered_vars: dict[str, Any] = field(default_factory=dict)
    # A trial of `etl tune` is built on this machine, in an area of its own, and may have its own seed files.
    is_trial: bool = False
    seed_files: dict[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Target:
    name: str
    path: Path
    store: Place
    export: Place
    threads: int
    memory_limit: int | None
    test_with_great_expectations: bool
    # The engine of whatever does not name one.
    type: str
    master: str | None
    conf: dict[str, str] = field(repr=False)
    emr: Section | None
    compression: Compression
    spill: Path | None
    # How many builds clean-up keeps, counting the published one.
    keep_builds: int
    # As in dbt-duckdb: a schema of the warehouse that also has every model, and a file that leads there.
    schema: str
    database: Path | None

    @property
    def workers(self) -> int:
        """Return the number of threads that the memory limit leaves room for."""
        if not self.memory_limit:
            return self.threads
        return min(self.threads, max(1, self.memory_limit // _WORKER_BYTES))

    @property
    def owns_store(self) -> bool:
        return self.store == self.path / "store"

    @property
    def secrets(self) -> dict[str, str]:
        """Return the Spark settings that look like credentials."""
        return {name: value for name, value in self.conf.items() if looks_secret(name) or holds_secret(value)}

    def open_store(self, scratch: Path | None = None) -> Store:
        beside = self.store if isinstance(self.store, Path) else self.path
        store = Store(self.store, scratch or beside / SCRATCH)
        store.spill = Spill(store.scratch, self.spill)
        store.compression, store.keep_builds = self.compression, self.keep_builds
        return store


def profile_files(root: Path) -> dict[str, Path]:
    """Return the path of each file in `profiles/`, by the name of its target."""
    return {path.stem: path.relative_to(root) for path in (root / "profiles").glob("*.y*ml")}


def load_profile(root: Path, name: str) -> Section:
    files = profile_files(root)
    if name in files:
        profile = load_yaml(root, files[name])
    elif name == "dev":
        profile = Section()
    else:
        fix = suggest(name, [*files, "dev"], f"add profiles/{name}.yml")
        raise ProjectError(f"unknown target `{name}`", fix=fix)
    profile.allow_only(PROFILE_KEYS)
    return checked_profile(profile)


def checked_profile(profile: Section) -> Section:
    for key in profile.keys() - {"vars"}:
        profile[key] = with_env_vars(profile[key], profile, key)
    if isinstance(threads := profile.get("threads"), str) and threads.isdecimal():  # env_var gives text
        profile["threads"] = int(threads)
    if (kind := profile.typed("type", str, "duckdb")) not in _TYPES:
        raise profile.error(f"unknown engine `{kind}`", "type", suggest(kind, _TYPES))
    if "emr" in profile and kind != "emr":
        raise profile.error("only a profile of `type: emr` takes `emr`", "emr", "change one of the two")
    return profile


def make_target(root: Path, profile: Section, options: Options, home: str = "target") -> Target:
    """Make the target that a profile and the flags describe. Its folder is in `home` by default."""
    name = options.target or "dev"
    if options.target_path and options.target_path.parts[:1] == ("s3:",):
        fix = f"set `store` and `export` in profiles/{name}.yml, which may be on S3"
        raise ProjectError("--target-path must be a folder on this machine", fix=fix)
    path = options.target_path.resolve() if options.target_path else root / home / name
    schema, database = profile.typed("schema", str, "main"), profile.typed("path", str)
    is_apart = options.is_trial or options.empty or options.sample or options.target_path
    if options.is_trial or options.empty:
        path /= TRIAL_AREA if options.is_trial else EMPTY_AREA
        profile = profile.only(("threads", "memory_limit", "conf", "compression", "spill"))
    elif options.sample:
        path = path / "sample"
    fed = max(1, (machine.free_memory() or 1 << 60) // _WORKER_BYTES)
    threads = options.threads or profile.typed("threads", int, min(machine.cores(), fed))
    if threads < 1:
        raise profile.error(f"`threads` is {threads}", "threads", "make it 1 or more")
    limit = options.memory_limit or profile.get("memory_limit")
    origin = "--memory-limit" if options.memory_limit else profile.file

    def area(key: str) -> Place:
        if not (named := place_in(root, profile, key)):
            return path / key
        return named / ".sample" if options.sample else named

    kind, conf = profile.typed("type", str, "duckdb"), profile.section("conf")
    for key, value in conf.items():
        if not key.startswith("spark.") or not isinstance(value, str | int | float):
            raise conf.error(f"`{key}` is no Spark setting", key, "write it like `spark.executor.memory: 8g`")
    return Target(
        name=name,
        path=path,
        store=area("store"),
        export=area("export"),
        threads=threads,
        memory_limit=_container_share() if limit is None else _bytes(str(limit), origin),
        test_with_great_expectations=profile.typed("test_with_great_expectations", bool, False),
        type="spark" if kind == "emr" else kind,
        master=profile.typed("master", str),
        conf={key: str(one).lower() if isinstance(one, bool) else str(one) for key, one in conf.items()},
        emr=profile.section("emr") if kind == "emr" else None,
        compression=_compression(profile),
        spill=_spill(root, profile),
        keep_builds=_keep_builds(profile),
        schema=schema,
        database=root / os.path.expanduser(database) if database and not is_apart else None,
    )


def _compression(profile: Section) -> Compression:
    written = profile.get("compression")
    if not (compression := compression_in("zstd" if written is None else written, is_neutral=True)):
        raise profile.error(f"`compression` cannot be {excerpt(written)}", "compression", COMPRESSION_FIX)
    return compression


def _spill(root: Path, profile: Section) -> Path | None:
    if not (written := profile.typed("spill", str)):
        return None
    if "://" in written or (folder := (root / Path(written).expanduser()).resolve()).is_file():
        raise profile.error("`spill` is no folder", "spill", "name a folder on this machine")
    return folder


def _keep_builds(profile: Section) -> int:
    written = profile.get("keep_builds")
    if written is None:
        return 2
    if not re.fullmatch("[1-9][0-9]*", str(written)):  # env_var gives text
        fix = "make it a whole number, 1 or more: the published build counts"
        raise profile.error(f"`keep_builds` is {excerpt(written)}", "keep_builds", fix)
    return int(written)


def _container_share() -> int | None:
    """Return half of a container's memory. Each DuckDB instance would take most, and Python needs some."""
    whole = machine.container_memory()
    return whole and whole // 2


def place_in(root: Path, profile: Section, key: str) -> Place | None:
    if not (written := profile.typed(key, str)):
        return None
    if re.fullmatch(r"s3a?://[\w.-]+(/.*)?", written):
        return S3Path.parse(written.replace("s3a://", "s3://", 1))
    if "://" in written:
        fix = "use a folder or s3://bucket/path"
        raise profile.error(f"`{key}` is no place that can be written", key, fix)
    return (root / Path(written).expanduser()).resolve()


def with_env_vars(value: Any, section: Section, key: str) -> Any:
    def look_up(call: re.Match[str]) -> str:
        if (found := os.environ.get(call[2], call[5] or call[4])) is None:
            fix = f"set it, or give a default: env_var('{call[2]}', '...')"
            raise section.error(f"the environment variable {call[2]} is not set", key, fix)
        return found

    if isinstance(value, Section):
        value.update({inner: with_env_vars(item, value, inner) for inner, item in value.items()})
    elif isinstance(value, list):
        return [with_env_vars(item, section, key) for item in value]
    elif isinstance(value, str):
        if "{{" in _ENV_VAR.sub("", value):
            raise section.error("a profile's only Jinja is env_var", key, "write {{ env_var('NAME') }}")
        return _ENV_VAR.sub(look_up, value)
    return value


def bytes_in(size: str) -> int | None:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt])(i?)b?", size.strip().lower())
    return int(float(match[1]) * _UNITS[f"{match[2]}{match[3]}b"]) if match else None


def _bytes(size: str, origin: object) -> int:
    if not (count := bytes_in(size)):
        raise ProjectError(f"`{size}` is not a memory limit", file=origin, fix="write it like 1GB or 512MB")
    return count
