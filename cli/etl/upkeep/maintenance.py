"""Open a workspace for the commands that change the store without being a build."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from etl.console import Console
from etl.project.profiles import Options
from etl.store.records import Version
from etl.store.store import Store
from etl.workspace.earlier_runs import with_remembered_vars
from etl.workspace.workspace import Workspace, open_workspace

# The version of each relation, by name.
Build = dict[str, Version]


@contextmanager
def upkeep(options: Options, console: Console) -> Iterator[Workspace]:
    """Open a locked workspace with the vars that the data was built with. Its queries run on DuckDB."""
    workspace = open_workspace(with_remembered_vars(options), console, uses_spark=False)
    with workspace.writing():
        workspace.store.sweep()
        try:
            yield workspace
        finally:
            workspace.engines.close()


def whole_build(store: Store, ids: Mapping[str, str]) -> Build:
    return {name: store.get(name, version_id) for name, version_id in ids.items()}


def parents_first(build: Mapping[str, Version]) -> list[Version]:
    done: dict[str, Version] = {}

    def visit(name: str, trail: frozenset[str]) -> None:
        if name in build and name not in done and name not in trail:
            for parent in build[name].parents:
                visit(parent, trail | {name})
            done[name] = build[name]

    for name in build:
        visit(name, frozenset())
    return list(done.values())
