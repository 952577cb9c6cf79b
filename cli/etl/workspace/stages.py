"""Find the stages of a build, and offer its `dropped` relation to queries and to the warehouse."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from etl._hashes import digest
from etl.compiler.names import DROPPED
from etl.drops.stages import Stages
from etl.errors import EtlError, ProjectError
from etl.store.records import Version
from etl.workspace.definitions import query_of
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from etl.drops.dropped import Dropped
    from etl.engines.duckdb_engine import DuckDBEngine

Result = TypeVar("Result")


def find_stages(state: ProjectState, versions: Mapping[str, Version] | None = None) -> Stages:
    """Find the stages among the given versions, or by default among the published ones."""
    known = state.store.all_published() if versions is None else versions
    udfs, taken_down = state.project.udfs, state.settings.roles.taken_down
    return Stages(state.graph, known, udfs, lambda name: query_of(state, known[name]), taken_down)


def with_dropped(engine: "DuckDBEngine", stages: Stages, use: Callable[["Dropped"], Result]) -> Result:
    """Call `use` with each form of the `dropped` query in turn, and return the first result."""
    from etl.drops.dropped import attempts

    def accepts(sql: str) -> bool:
        with suppress(EtlError):
            return bool(engine.describe(engine.prepare(sql, stages.versions)))
        return False

    *hopeful, last = attempts(stages, accepts)
    for dropped in hopeful:
        with suppress(EtlError):
            return use(dropped)
    return use(last)


def with_dropped_view(workspace: Workspace, use: Callable[[Version], Result]) -> Result:
    from etl.drops.dropped import COLUMNS

    stages = find_stages(workspace)
    if not stages.names:
        fix = "run `etl build`; a stage is a model that has the columns doc_id and text"
        raise ProjectError(f"`{DROPPED}` needs a stage that is built", file=workspace.path, fix=fix)
    ids = {name: version.id for name, version in stages.versions.items()}
    view = Version(DROPPED, digest(ids), digest(ids), "view", COLUMNS, None, parents=ids)
    return with_dropped(workspace.engine, stages, lambda dropped: use(replace(view, sql=dropped.whole_sql())))


def add_dropped(state: ProjectState, run: Callable[[str], bool]) -> None:
    """Add the view `dropped` to the warehouse. Its clients lack UDFs, so rules with one are only named."""
    from etl.drops.dropped import attempts

    stages = find_stages(state)
    if stages.names and DROPPED not in (name.lower() for name in stages.versions):
        for dropped in attempts(stages, lambda sql: run(f"describe {sql}"), has_udfs=False):
            if run(f"create view {DROPPED} as {dropped.whole_sql()}"):
                return
