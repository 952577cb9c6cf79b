"""Refuse the features of dbt that etl lacks, each by name and with what to do instead."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from etl.errors import ProjectError, raise_together
from etl.formats.text import read_text
from etl.project.folders import DBT_PROJECT_FILE, files_in, folders_of, is_dbt, shown_path
from etl.project.yaml_file import Section, load_yaml

_HOOK = "hooks never run: put the SQL in a model, or run it before or after the command"
_SNAPSHOT = "keep history in an incremental model, or keep whole builds with `etl pin`"
_NO_EFFECT = "remove it: it changes no row"
_CONTRACT = "check the columns with data tests or expectations"
_FILES = "a source is files: name them with `path`"
_ONE_DATABASE = "remove it: all models are in one database"
_BATCHES = "use an incremental model with a `unique_key`, and filter under is_incremental()"

# These map each refused key to its fix.
IN_CONFIG = {
    **dict.fromkeys(("pre-hook", "post-hook", "pre_hook", "post_hook", "sql_header"), _HOOK),
    **dict.fromkeys(("persist_docs", "grants", "group", "access", "quoting", "indexes"), _NO_EFFECT),
    **dict.fromkeys(("event_time", "batch_size", "lookback", "begin", "incremental_predicates"), _BATCHES),
    **dict.fromkeys(("merge_update_columns", "merge_exclude_columns"), "select whole rows for the merge"),
    **dict.fromkeys(("location", "options"), "write files with `export`"),
    **dict.fromkeys(("freshness", "loaded_at_field"), "check the newest date with a data test"),
    "database": _ONE_DATABASE,
    "contract": _CONTRACT,
    "fail_calc": "return the rows at fault, which are counted",
    "store_failures_as": "write `store_failures: true`",
    "external_location": _FILES,
}
IN_PROPERTIES = IN_CONFIG | {
    **dict.fromkeys(("exposures", "groups", "analyses", "deprecation_date"), _NO_EFFECT),
    **dict.fromkeys(("metrics", "semantic_models", "saved_queries", "time_spine"), "write it as a model"),
    **dict.fromkeys(("versions", "latest_version"), "give each version a model name of its own"),
    **dict.fromkeys(("identifier", "external"), _FILES),
    "snapshots": _SNAPSHOT,
    "functions": "write it as a macro, or in Python under udfs/",
    "constraints": _CONTRACT,
    "data_tests": "set a singular test's config with config() in its file",
}
IN_PROJECT = {
    **dict.fromkeys(("on-run-start", "on-run-end"), _HOOK),
    **{key: IN_PROPERTIES[key] for key in ("snapshots", "functions", "exposures", "analyses", "metrics")},
    **dict.fromkeys(("semantic-models", "saved-queries"), "write it as a model"),
    **dict.fromkeys(("sources", "unit_tests"), "set this under `config` where each is declared"),
    "dispatch": "remove it: the project's macros win over a package's",
}
IN_FLAGS = {
    **dict.fromkeys(
        ("warn_error", "fail_fast", "store_failures", "full_refresh", "empty", "indirect_selection"),
        "pass it on the command line",
    ),
    "duckdb_float_as_double": "remove it, and write `double` where you mean that",
    "enable_truthy_nulls_equals_macro": "remove it, and write `is not distinct from`",
    "warn_error_options": "pass --warn-error, or set a test's `severity`",
}
IN_PROFILE = {
    **dict.fromkeys(
        ("attach", "plugins", "filesystems", "remote", "is_ducklake"), "read files as a source or a seed"
    ),
    **dict.fromkeys(("secrets", "use_credential_provider"), "give credentials in the environment"),
    "external_root": "write files with a model's `export`, and name their folder with `export` here",
    "module_paths": "put Python functions under udfs/",
    "config_options": "remove it: only `threads` and `memory_limit` can be set",
}

_PYTHON_MODEL = re.compile(r"^def model\s*\(", re.MULTILINE)
_SNAPSHOT_BLOCK = re.compile(r"\{%[-+]?\s*snapshot\s|^snapshots\s*:", re.MULTILINE)
_NAMING_MACRO = re.compile(r"\{%[-+]?\s*macro\s+(generate_(?:schema|alias|database)_name)\b")


def check_files(root: Path, home: Path, settings: Section) -> list[str]:
    """Refuse unsupported files. Outside dbt, return only a warning for one that may be something else."""
    faults, warnings = [], []
    for path, what, fix, is_sure in _strays(home, settings):
        shown = shown_path(root, path)
        if is_sure or is_dbt(settings):
            faults.append(ProjectError(f"{what} are not supported", file=shown, fix=fix))
        else:
            warnings.append(f"{shown}: this file is not read, since {what} are not supported")
    raise_together(faults)
    if not is_dbt(settings) and (home / DBT_PROJECT_FILE).is_file():
        warnings.append(f"{DBT_PROJECT_FILE} is not read, since there is a project.yml beside it")
    return warnings


def _strays(home: Path, settings: Section) -> Iterator[tuple[Path, str, str, bool]]:
    for path in files_in(home, settings, "models", ".py"):
        fix = "write the model in SQL, and its Python as a function under udfs/"
        yield path, "Python models", fix, bool(_PYTHON_MODEL.search(read_text(path)))
    for path in _near(home, settings, "snapshots", (".sql", ".yml", ".yaml")):
        if (is_sure := bool(_SNAPSHOT_BLOCK.search(read_text(path)))) or path.suffix == ".sql":
            yield path, "snapshots", _SNAPSHOT, is_sure
    for path in _near(home, settings, "analyses", (".sql",)):
        yield path, "analyses", "move it to another folder; `etl show --inline` runs a query", False
    for path in (home / "packages.yml", home / "dependencies.yml"):
        if path.is_file() and re.search(r"(?m)^[^#]*\b(package|git|local|name)\s*:", read_text(path)):
            fix = f"list folders and git repositories under `packages:` in {settings.file or 'project.yml'}"
            yield path, f"packages from {path.name}", f"{fix}, and remove this file", False
    if not is_dbt(settings):
        return
    for path in files_in(home, settings, "functions", ".sql", ".py"):
        yield path, "dbt's functions", IN_PROPERTIES["functions"], True
    if (path := home / "selectors.yml").is_file() and load_yaml(home, path.name).get("selectors"):
        yield path, "named selectors", "pass --select, and remove this file", True
    if (path := home / ".dbtignore").is_file() and re.search(r"(?m)^\s*[^#\s]", read_text(path)):
        yield path, "ignore lists", "move those files elsewhere, or set `enabled: false`", True
    for path in files_in(home, settings, "macros", ".sql"):
        if found := _NAMING_MACRO.search(read_text(path)):
            yield path, f"macros like `{found[1]}`", "remove it, and set `schema` and `alias`", True


def _near(home: Path, settings: Section, usual: str, suffixes: Sequence[str]) -> list[Path]:
    """List a folder's files. Outside dbt only its top is read, since snapshots/ may hold a large crawl."""
    if is_dbt(settings):
        return files_in(home, settings, usual, *suffixes)
    (folder,) = folders_of(home, settings, usual)
    return sorted(path for path in folder.glob("[!.]*") if path.suffix in suffixes and path.is_file())
