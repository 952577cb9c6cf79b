"""Write the compiled SQL and the warehouse, which are derived from the project and the store."""

from collections.abc import Callable
from pathlib import Path

from etl._hashes import digest
from etl.compiler.names import DROPPED, qualified
from etl.credentials import without_credentials
from etl.errors import EtlError
from etl.project.nodes import Node
from etl.sources.files import state_of
from etl.store.ownership import claim
from etl.workspace.dbt_names import WAREHOUSE, namesakes
from etl.workspace.stages import add_dropped
from etl.workspace.state import ProjectState
from etl.workspace.stored_failures import failures_sql, stored_failures

# The warehouse holds a copy of the rows of these materializations, and a view of the others.
_NATIVE = ("table", "incremental", "seed")


def write_compiled(state: ProjectState, node: Node, text: str, suffix: str = ".sql") -> None:
    within = node.place
    if node.subject:
        within /= f"{digest(node.name) if '/' in node.name else node.name[:200]}.sql"
    path = claim(state.path, str(Path("compiled", node.project, within.with_suffix(suffix))))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(without_credentials(text.strip()) + "\n", encoding="utf-8")


def refresh_warehouse(state: ProjectState) -> None:
    store, path = state.store, state.path / WAREHOUSE
    versions = [one for _, one in sorted(store.all_published().items()) if one.materialized != "ephemeral"]
    # What Spark builds may not fit on this machine.
    on_spark = {node.key for node in state.on_spark(state.graph.nodes.values())}
    native = {one.relation for one in versions if one.materialized in _NATIVE} - on_spark
    ids = [(version.relation, version.id) for version in versions]
    names, held = namesakes(state.settings.target, state.graph), {name for name, _ in ids}
    views = {name: f"select * from {qualified(own)}" for name, own in names.items() if own in held}
    failures = stored_failures(state)
    views |= {name: failures_sql(file) for name, file in failures.items()}

    def warehouse_key() -> str:
        files = [state_of(str(one)) for one in (path, *failures.values())]
        return digest(str(store.root), ids, sorted(native), str(path), DROPPED, *files, *views.items())

    def add_views(run: Callable[[str], bool]) -> None:
        from etl.engines.connection import create_sql

        add_dropped(state, run)
        for name, sql in views.items():
            if not run(create_sql("view", name, sql)):
                state.console.log("warn", f"The warehouse cannot have a view called {name}")

    if store.manifest.derived.get(path.name) != warehouse_key():
        from etl.engines.warehouse import write_warehouse

        store.verify(one for one in versions if one.relation in native)
        limit = state.settings.target.memory_limit
        try:
            claim(state.path, path.name)
            write_warehouse(path, versions, native, store, limit, add_views)
        except EtlError:
            store.verify(versions)  # a view's first part is opened too
            raise
        store.manifest.derived[path.name] = warehouse_key()
        store.save_manifest()
