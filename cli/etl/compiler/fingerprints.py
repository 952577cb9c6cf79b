"""Compute a model's fingerprint, a hash of all that its rows depend on."""

import glob
import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from etl._hashes import digest, file_state
from etl.compiler.compiler import Compiled
from etl.compiler.parser import files_read
from etl.display import excerpt
from etl.errors import EtlError
from etl.project.config import as_list
from etl.project.discovery import Project
from etl.project.python.udf_index import UdfIndex
from etl.sources.files import is_url
from etl.store.records import Version

# Tags, exports and gates change no row.
SHAPING_KEYS = ("unique_key", "incremental_strategy", "trainer", "arguments")


def model_fingerprint(project: Project, queries: Sequence[Compiled], inputs: Mapping[str, Version]) -> str:
    node = queries[0].node
    # Both engines' forms are hashed, so that the fingerprint is the same on either.
    queries = [*queries, *(query.for_spark for query in queries if query.for_spark)]
    trainer = project.udfs.trainers.get(node.config.get("trainer", ""))
    return digest(
        [query.sql for query in queries],
        node.materialized,
        node.incremental_code,
        {key: node.config.get(key) for key in SHAPING_KEYS},
        {name: version.id for name, version in inputs.items()},
        [udf_fingerprints(project.udfs, query.udfs) for query in queries],
        trainer and trainer.fingerprint,
        file_fingerprints(project, queries),
        # Unlike other hints, a wrong `commute` changes rows.
        *node.config.get("commute", []),
    )


def udf_fingerprints(udfs: UdfIndex, names: Sequence[str]) -> dict[str, str]:
    return {name: udfs.functions[name].fingerprint for name in names}


def file_fingerprints(project: Project, queries: Sequence[Compiled]) -> list[object]:
    """Return the states of the files that a model lists under `files`, or reads in SQL or Python."""
    node, udfs = queries[0].node, project.udfs
    found: list[object] = []
    for pattern in as_list(node.config.get("files")):
        # A trainer's argument may name a file, or else a model on the hub.
        states = _states(project, pattern)
        if not states and pattern not in node.config.get("arguments", {}).values():
            fix = "correct the path, which starts at the project's folder, or take it out"
            raise EtlError(f"`files` names {excerpt(pattern)}, and no file is there", file=node.path, fix=fix)
        found += states
    paths = (path for query in queries if query.may_read_files for path in files_read(query.tree))
    found += (one for path in paths for one in _states(project, path))
    used = [udfs.functions[name] for query in queries for name in query.udfs]
    used += filter(None, [udfs.trainers.get(node.config.get("trainer", ""))])
    return [*found, *project.reads.named(used), *project.reads.changed(used)]


def _states(project: Project, pattern: str) -> list[object]:
    """Return each matching file's state and relative path, since a folder's name may be a column."""
    if is_url(pattern := pattern.removeprefix("file://")):
        from etl.sources.remote import expand_url

        start_url, found = expand_url(pattern)
        return [
            [url.removeprefix(start_url), state if state.stamp else uuid.uuid4().hex]
            for url, state in sorted(found.items())
        ]
    written = Path(pattern).expanduser()
    for start in (project.settings.root, Path.cwd()):
        if (named := start / written).is_file():
            return [[named.name, file_state(named)]]
        globbed = glob.iglob(str(written), root_dir=start, recursive=True)
        matches = [named] if named.exists() else [start / one for one in globbed]
        below = (
            Path(folder, name)
            for path in matches
            for folder, _, names in os.walk(path, followlinks=True)
            for name in names
        )
        if files := sorted(file for file in {*matches, *below} if file.is_file()):
            base = named if named.exists() else Path("/") if written.is_absolute() else start
            return [[os.path.relpath(file, base), file_state(file)] for file in files]
    return []
