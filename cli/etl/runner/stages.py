"""The stages of a build, and its `dropped` relation."""

from collections.abc import Callable, Mapping
from functools import partial

from etl._hashing import digest
from etl.compiler.names import DROPPED
from etl.drops.stages import Stages
from etl.errors import EtlError, ProjectError
from etl.runner.recipes import query_of
from etl.runner.workspace import Workspace
from etl.store.records import Version


def find_stages(workspace: Workspace, versions: Mapping[str, Version] | None = None) -> Stages:
    """By default, of what is published."""
    known = workspace.store.all_published() if versions is None else versions
    return Stages(
        workspace.graph, known, workspace.project.udfs, lambda name: query_of(workspace, known[name])
    )


def engine_accepts(workspace: Workspace, versions: Mapping[str, Version], sql: str) -> bool:
    try:
        return bool(workspace.engine.describe(workspace.engine.prepare(sql, versions)))
    except EtlError:
        return False


def dropped_view(workspace: Workspace, is_cautious: bool) -> Version:
    from etl.drops.dropped import COLUMNS, Dropped

    stages = find_stages(workspace)
    if not stages.names:
        fix = "run `etl build`; a stage is a model that has the columns doc_id and text"
        raise ProjectError(f"`{DROPPED}` needs a stage that is built", file=workspace.path, fix=fix)
    accepts = partial(engine_accepts, workspace, stages.versions)
    sql = Dropped(stages, accepts, is_cautious=is_cautious).whole_sql()
    pins = {name: version.id for name, version in stages.versions.items()}
    return Version(DROPPED, digest(pins), digest(pins), "view", COLUMNS, None, sql=sql, parents=pins)


def add_dropped(workspace: Workspace, run: Callable[[str], bool]) -> None:
    """To the warehouse. Its clients have no UDFs, so a rule that calls one is named there, and not tested."""
    from etl.drops.dropped import Dropped

    stages = find_stages(workspace)
    if stages.names and DROPPED not in (name.lower() for name in stages.versions):
        # Trying each query first takes as long again, and is seldom needed.
        for accepts in (bool, lambda sql: run(f"describe {sql}")):
            if run(f"create view {DROPPED} as {Dropped(stages, accepts, has_udfs=False).whole_sql()}"):
                return
