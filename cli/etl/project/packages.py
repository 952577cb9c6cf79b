"""Load the packages that a project lists: shipped ones, folders and git repositories."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etl._hashes import digest
from etl._version import __version__
from etl.credentials import bare_address
from etl.display import excerpt
from etl.errors import ProjectError, raise_together, suggest
from etl.project.config import unknown_by_folder
from etl.project.folders import project_file, shown_path
from etl.project.git_packages import checkout_of, locked_commit
from etl.project.lock_file import LockFile
from etl.project.yaml_file import Section, load_yaml

_TOOL = Path(__file__).resolve().parents[1]
# A wheel carries the library and the starter. A checkout is both.
SHIPPED = _TOOL / "_shipped" if (_TOOL / "_shipped").is_dir() else _TOOL.parents[1]
PACKAGE_FILE = "package.yml"
# The folders that a project or a package keeps its code in.
CODE_FOLDERS = ("models", "seeds", "tests", "macros", "udfs")
FOLDER_CONFIGS = {"model": "models", "seed": "seeds", "test": "data_tests"}
ENTRY_KEYS = ("local", "git", "revision", "subdirectory")
_GIT_URL = re.compile(r"\w[\w+]*://|[\w.-]+@[\w.-]+:")
_FORMS = "write `standard`, a folder like ../ours, or {git: URL, revision: v1}"


@dataclass(frozen=True)
class Feature:
    """A feature is a folder of a package that is laid out like a project."""

    folder: Path
    settings: Section


@dataclass(frozen=True)
class Package:
    name: str
    folder: Path
    # The release of etl, or the commit. A folder has neither.
    version: str | None
    features: list[Feature]
    # Where a copy of the project that is built elsewhere keeps it.
    copy_at: Path

    @property
    def is_shipped(self) -> bool:
        return self.folder.parent == SHIPPED / "packages"

    @property
    def release(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name


def load_packages(root: Path, project: Section, lock: LockFile | None = None) -> list[Package]:
    """Load a project's packages in the order of its list, where a later one wins over an earlier one."""
    packages: dict[str, Package] = {}
    for entry in project.typed("packages", list, []):
        package = _load(root, _entry(project, entry), lock)
        if packages.setdefault(package.name, package) is not package:
            fix = f"list it once, or give one of them another `name` in its {PACKAGE_FILE}"
            raise project.error(f"two packages are called `{package.name}`", "packages", fix)
    return list(packages.values())


def default_vars(packages: list[Package]) -> dict[str, Any]:
    features = (feature for package in packages for feature in package.features)
    return {name: value for one in features for name, value in one.settings.section("vars").items()}


def shipped_package(name: str) -> Package:
    entry = Section()
    entry["shipped"] = name
    return _load(SHIPPED, entry)


def git_origins(project: Section) -> list[tuple[str, str | None]]:
    """Return the address and the revision of each package from git."""
    entries = (_entry(project, written) for written in project.typed("packages", list, []))
    return [_origin(entry) for entry in entries if "git" in entry]


def _origin(entry: Section) -> tuple[str, str | None]:
    if isinstance(revision := entry.get("revision"), float):
        cause = f"YAML reads this revision as the number {revision}"
        raise entry.error(cause, "revision", "put it in quotes")
    return entry.required("git"), None if revision is None else str(revision)


def _entry(project: Section, written: object) -> Section:
    if isinstance(written, Section):
        written.allow_only(ENTRY_KEYS)
        if len(written.keys() & {"local", "git"}) != 1:
            raise written.error("a package needs either `git` or `local`", fix=_FORMS)
        return written
    if not isinstance(written, str):
        raise project.error(f"`packages` holds {excerpt(written)}", "packages", _FORMS)
    entry = Section(project.file, project.lines["packages"])
    is_shipped = written.isidentifier() and (SHIPPED / "packages" / written).is_dir()
    entry["shipped" if is_shipped else "git" if _GIT_URL.match(written) else "local"] = written
    return entry


def _load(root: Path, entry: Section, lock: LockFile | None = None) -> Package:
    copy_at = Path(".packages", digest({key: bare_address(str(one)) for key, one in entry.items()})[:12])
    version = None
    if name := entry.get("shipped"):
        folder, version = SHIPPED / "packages" / name, __version__
    elif "git" in entry:
        url, within = entry.required("git"), entry.typed("subdirectory", str, "")
        commit = locked_commit(lock or LockFile.load(root), *_origin(entry))
        name, version = Path(within or bare_address(url).rpartition(":")[2]).stem, commit[:10]
        folder = root / copy_at if (root / copy_at).is_dir() else checkout_of(root, url, commit) / within
    else:
        folder = (root / Path(entry.required("local")).expanduser()).resolve()
        name, folder = folder.name, root / copy_at if (root / copy_at).is_dir() else folder
    inner = sorted(path.parent for path in folder.glob(f"[!.]*/{PACKAGE_FILE}"))
    if folder == root or not (inner or any((folder / one).exists() for one in (*CODE_FOLDERS, PACKAGE_FILE))):
        written = entry.get("local") or entry.get("subdirectory") or entry.get("git")
        shipped = [path.name for path in (SHIPPED / "packages").iterdir()]
        fix = suggest(written, shipped, f"{_FORMS}; it needs a {PACKAGE_FILE} or a folder like models/")
        raise entry.error(f"there is no package at `{written}`", fix=fix)
    features = [Feature(one, _settings(root, one)) for one in (folder, *inner)]
    return Package(features[0].settings.typed("name", str, name), folder, version, features, copy_at)


def _settings(root: Path, folder: Path) -> Section:
    if (folder / PACKAGE_FILE).is_file():
        settings = load_yaml(root, shown_path(root, folder / PACKAGE_FILE))
        known = ["name", "version", "description", "vars", "roles", *FOLDER_CONFIGS.values()]
        raise_together([*settings.unknown(known), *unknown_in_folders(settings)])
        return settings
    # Any project can serve as a package.
    return load_project_file(root, folder)


def load_project_file(root: Path, folder: Path) -> Section:
    """Read a folder's `project.yml` or `dbt_project.yml`. The result is empty if it has neither."""
    if not (name := project_file(folder)):
        return Section()
    settings = load_yaml(root, shown_path(root, folder / name))
    if "tests" in settings and "data_tests" not in settings:  # dbt's older name
        settings["data_tests"], settings.lines["data_tests"] = settings.pop("tests"), settings.lines["tests"]
    return settings


def unknown_in_folders(settings: Section) -> Iterator[ProjectError]:
    for kind, key in FOLDER_CONFIGS.items():
        yield from unknown_by_folder(kind, settings.section(key))
