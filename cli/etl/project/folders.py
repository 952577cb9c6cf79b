"""Find where a project keeps its settings and its code. A dbt project may name the folders itself."""

import os
from pathlib import Path

from etl.project.yaml_file import Section

PROJECT_FILE, DBT_PROJECT_FILE = "project.yml", "dbt_project.yml"
# By a folder's usual name: the key of dbt_project.yml that names others in its place.
PATH_KEYS = {
    "models": "model-paths",
    "seeds": "seed-paths",
    "tests": "test-paths",
    "macros": "macro-paths",
    "snapshots": "snapshot-paths",
    "analyses": "analysis-paths",
    "functions": "function-paths",
    "docs": "docs-paths",
}
_DESCRIBED = (".yml", ".yaml", ".md")
# By folder: the suffixes of the files that define a project.
CODE_SUFFIXES = {
    "models": (".sql", *_DESCRIBED),
    "macros": (".sql", *_DESCRIBED),
    "udfs": (".py",),
    "seeds": (".csv", *_DESCRIBED),
    "tests": (".sql", *_DESCRIBED),
    "docs": (".md",),
}


def project_file(folder: Path) -> str | None:
    return next((name for name in (PROJECT_FILE, DBT_PROJECT_FILE) if (folder / name).is_file()), None)


def is_dbt(settings: Section) -> bool:
    return os.path.basename(str(settings.file)) == DBT_PROJECT_FILE


def folders_of(home: Path, settings: Section, usual: str) -> list[Path]:
    key = PATH_KEYS.get(usual, "")
    names = settings.typed(key, list, [] if usual == "docs" else [usual])
    folders = [Path(os.path.normpath(home / str(name))) for name in names]
    for name, folder in zip(names, folders, strict=True):
        if home not in folder.parents:
            raise settings.error(f"`{key}` holds `{name}`", key, "name a folder within the project")
    return list(dict.fromkeys(folders))


def files_in(home: Path, settings: Section, usual: str, *suffixes: str) -> list[Path]:
    return [path for folder in folders_of(home, settings, usual) for path in files_under(folder, *suffixes)]


def code_files(home: Path, settings: Section) -> list[Path]:
    """Return a project's code files and fixtures, but not its profiles, which may hold credentials."""
    files = [path for one, kinds in CODE_SUFFIXES.items() for path in files_in(home, settings, one, *kinds)]
    return list(dict.fromkeys([*files, *fixture_files(home, settings)]))


def fixture_files(home: Path, settings: Section) -> list[Path]:
    tests = folders_of(home, settings, "tests")
    return [path for folder in tests for path in files_under(folder / "fixtures", ".csv", ".sql")]


def files_under(folder: Path, *suffixes: str) -> list[Path]:
    """List the files with these suffixes, or with any. Hidden files, caches and lock files are left out."""
    return sorted(
        path
        for path in folder.rglob("*")
        if (path.suffix.lower() in suffixes or not suffixes)
        and not any(name.startswith((".", "~$", "__pycache__")) for name in path.relative_to(folder).parts)
        and path.is_file()
    )


def shown_path(root: Path, path: Path) -> Path:
    """Return a path relative to the project's folder, if it is within that folder."""
    return path.relative_to(root) if path.is_relative_to(root) else path
