"""What a model's version depends on."""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path

from etl._hashing import digest, file_digest
from etl.compiler.compiler import Compiled
from etl.compiler.parsing import files_read
from etl.project.config import as_list
from etl.project.discovery import Project
from etl.project.udf_index import UdfIndex
from etl.sources.files import state_of
from etl.store.records import Version

# Tags, exports and gates change no row.
SHAPING_KEYS = ("unique_key", "incremental_strategy", "trainer", "arguments")
_HASHED_BYTES = 64 << 20


def model_fingerprint(project: Project, queries: Sequence[Compiled], inputs: Mapping[str, Version]) -> str:
    node = queries[0].node
    # Both forms, so that the engine is not in it.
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
        # A wrong one changes rows.
        *node.config.get("commute", []),
    )


def udf_fingerprints(udfs: UdfIndex, names: Sequence[str]) -> dict[str, str]:
    return {name: udfs.functions[name].fingerprint for name in names}


def file_fingerprints(project: Project, queries: Sequence[Compiled]) -> list[object]:
    """Of the files that a model lists under `files`, or reads in its SQL."""
    patterns = as_list(queries[0].node.config.get("files"))
    patterns += [path for query in queries for path in files_read(query.tree)]
    found: list[object] = []
    for pattern in patterns:
        for start in (project.settings.root, Path.cwd()):
            named = start / Path(pattern).expanduser()
            matches = (
                [named]
                if named.exists()
                else [start / one for one in glob.glob(pattern, root_dir=start, recursive=True)]
            )
            files = sorted(file for path in matches for file in [path, *path.rglob("*")] if file.is_file())
            for file in files:
                is_small = file.stat().st_size <= _HASHED_BYTES
                found.append([file.name, file_digest(file) if is_small else state_of(str(file))])
            if files:
                break
    return found
