"""The stages from the sources to one model, and what each of them dropped."""

from collections.abc import Callable, Collection
from typing import TypeVar

from etl.drops.dropped import Dropped
from etl.errors import ProjectError
from etl.published.build import Published
from etl.runner.staleness import stale_note
from etl.workspace.stages import find_stages, with_dropped

Result = TypeVar("Result")


class Route:
    def __init__(self, build: Published, to: str | None) -> None:
        self.build = build
        self.stages = stages = find_stages(build.workspace, build.versions)
        if to and not (build.get(to) and stages.key(to) and stages.parents(to)):
            fix = "name a stored model or a view that reads documents, and keeps their doc_id"
            raise ProjectError(f"documents cannot be followed to {to}", fix=fix)
        sources = (name for name in stages.graph.order if stages.has_documents(name))
        if not (end := to or stages.end or next(sources, None)):
            fix = "run `etl build` with the same --target, --target-path and --sample"
            raise ProjectError("no documents are built", file=build.workspace.path, fix=fix)
        self.end = end
        self.line = stages.leading_to(end)
        beside = {
            name for branch in ([] if to else stages.branches(end)) for name in stages.leading_to(branch)
        }
        self.branches = [name for name in stages.graph.order if name in beside and name not in self.line]
        self.dropped = Dropped(stages, accepts=bool)

    def notes(self) -> list[str]:
        """Return the warnings that a reader needs: the build is of a sample, or is stale."""
        notes = [self.build.sample_note] if self.build.sample_note else []
        if behind := [name for name in self.line if self.stages.is_behind(name)]:
            notes.append(f"{behind[0]} was built before its parents last changed. Run `etl build`.")
        elif stale := stale_note(self.build.workspace, self.line):
            notes.append(stale)
        return notes

    def with_drops(
        self, stage: str, use: Callable[[str], Result], only: Collection[str] | None = None
    ) -> Result:
        """Call `use` with the SQL that selects a stage's dropped documents, and return its result."""
        engine = self.build.workspace.engine
        return with_dropped(engine, self.stages, lambda dropped: use(dropped.sql(stage, only)))
