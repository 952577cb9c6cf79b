"""Count the documents that go into and out of each stage."""

from collections.abc import Iterator, Mapping

from etl.display import format_table
from etl.store.records import Version
from etl.workspace.stages import find_stages
from etl.workspace.state import ProjectState


def show_funnel(state: ProjectState, versions: Mapping[str, Version]) -> None:
    if stages := list(stages_of(state, versions)):
        table = format_table(["stage", "in", "out", "change", "kept"], [_row(*stage) for stage in stages])
        listed = [dict(zip(("model", "in", "out"), stage, strict=True)) for stage in stages]
        state.console.log("info", "")
        state.console.log("info", table, "Funnel", stages=listed)


def stages_of(state: ProjectState, versions: Mapping[str, Version]) -> Iterator[tuple[str, int, int]]:
    stages = find_stages(state, versions)
    for name in stages.names:
        parents = [versions[parent] for parent in stages.parents(name)]
        read = sum((parent.rows or 0) + parent.facts.get("rejected", 0) for parent in parents)
        yield name, read, versions[name].rows or 0


def _row(name: str, read: int, kept: int) -> list[str]:
    share = f"{kept / read:>7.1%}" if read else ""
    return [name, f"{read:>11,}", f"{kept:>11,}", f"{kept - read:>+11,}", share]
