"""Keep the rows that a data test found in a Parquet file under the target path, for `store_failures`."""

import glob
import re
from pathlib import Path

from etl._hashes import digest
from etl.compiler.names import literal
from etl.compiler.queries import Query
from etl.project.nodes import Node
from etl.store.files import replacing
from etl.store.ownership import claim, remove_ours
from etl.workspace.dbt_names import audit_schema
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace

FAILURES = "failures"


def stores_failures(state: ProjectState, check: Node) -> bool:
    """Say whether a check stores its failing rows. As in dbt, its config wins over the flag."""
    is_asked = check.config.get("store_failures", state.settings.options.store_failures)
    return is_asked and check.kind == "test" and not check.is_expectation


def failures_path(state: ProjectState, check: Node) -> Path:
    return state.path / FAILURES / f"{_table_name(check)}.parquet"


def store_failures(workspace: Workspace, check: Node, query: Query) -> None:
    limit = f" limit {check.config['limit']}" if "limit" in check.config else ""
    with replacing(claim(workspace.path, f"{FAILURES}/{failures_path(workspace, check).name}")) as fresh:
        destination = f"{literal(str(fresh))} (format parquet, compression zstd)"
        workspace.engine.fetch(query, f"copy (select * from ({{}}){limit}) to {destination}")


def discard_failures(state: ProjectState, path: Path) -> None:
    if path.exists():
        remove_ours(state.path, "target", f"{FAILURES}/{path.name}")


def discard_orphans(state: ProjectState) -> None:
    """Delete the stored failures of tests that are gone, since nothing would renew them."""
    if found := set((state.path / FAILURES).glob("*.parquet")):
        for path in found - {failures_path(state, check) for check in state.graph.checks}:
            discard_failures(state, path)


def failure_table(state: ProjectState, check: Node) -> str:
    return f"{audit_schema(state.settings.target)}.{_table_name(check)}"


def stored_failures(state: ProjectState) -> dict[str, Path]:
    """Map the table name of each test's stored failures to its file."""
    found = set((state.path / FAILURES).glob("*.parquet"))
    paths = ((check, failures_path(state, check)) for check in state.graph.checks if found)
    return {failure_table(state, check): path for check, path in paths if path in found}


def failures_sql(path: Path) -> str:
    return f"select * from read_parquet({literal(glob.escape(str(path)))}, hive_partitioning = false)"


def _table_name(check: Node) -> str:
    plain = re.sub(r"[^\w-]", "_", check.name, flags=re.ASCII)[:120]
    return plain if plain == check.name else f"{plain}_{digest(check.name)[:8]}"
