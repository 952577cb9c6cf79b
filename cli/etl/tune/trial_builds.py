"""Build one trial in the search's own store, where the stages of earlier trials are found again."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from etl.console import Console
from etl.errors import EtlError
from etl.published.build import Published
from etl.runner.builder import Builder, Job
from etl.runner.results import Report
from etl.runner.validation import check_models
from etl.tune.space import Space, Values
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace, open_workspace


class TrialBuildError(EtlError):
    """The project refuses these settings, or a gate does."""


class _OnlyDebugging(Console):
    def log(self, level: str, message: str, /, *arguments: object, **data: object) -> None:
        if self.debug:
            super().log(level, message)


class Trial(Published):
    def __init__(self, workspace: Workspace, rebuilt: list[str]) -> None:
        super().__init__(workspace)
        self.rebuilt = rebuilt

    @property
    def sample_note(self) -> str | None:
        """Return the sample's warning, or None if the sample had room for the whole corpus."""
        sample = self.workspace.settings.options.sample or 0
        sources = [
            one for one in self.versions.values() if one.materialized == "source" and not one.is_plain_table
        ]
        is_cut = any((one.rows or 0) >= sample or one.facts.get("is_sample") for one in sources)
        return super().sample_note if is_cut else None


@contextmanager
def build_trial(
    space: Space, values: Values, wanted: Callable[[Workspace], list[str]], console: Console
) -> Iterator[Trial]:
    """Build the relations that `wanted` names, which vars can change. The caller must hold the lock."""
    silent = _OnlyDebugging("json" if console.is_json else "text", not console.debug, console.debug)
    silent.to_stderr = True
    with tempfile.TemporaryDirectory() as folder:
        try:
            workspace = open_workspace(space.options(values, Path(folder)), silent)
            job = _job(workspace, wanted(workspace))
        except EtlError as error:
            raise TrialBuildError(error.cause, file=error.file, line=error.line, fix=error.fix) from error
        try:
            rebuilt = _build(workspace, job)
            workspace.console = console
            yield Trial(workspace, rebuilt)
        finally:
            workspace.engines.close()
            workspace.store.collect_garbage(spare=_worth_keeping(workspace, space))


def _job(state: ProjectState, wanted: Sequence[str]) -> Job:
    graph = state.graph
    if disabled := [key for key in wanted if key not in graph.order]:
        raise EtlError(f"`{disabled[0]}` is disabled")
    relations = graph.with_inputs(wanted)
    check_models(state, [graph.nodes[key] for key in relations])
    tests = [check for check in graph.checks if check.kind == "test" and check.parents]
    return Job(relations, set(relations), [test for test in tests if set(relations).issuperset(test.parents)])


def _build(workspace: Workspace, job: Job) -> list[str]:
    store = workspace.store
    store.sweep()
    for node in map(workspace.graph.nodes.__getitem__, job.relations):
        node.config.pop("export", None)
        if node.materialized == "incremental":  # it would keep the rows of earlier trials
            store.manifest.published.pop(node.name, None)
    report = Report(workspace.console, job.relations)
    Builder(workspace, job, report).run()
    for result in report.results:
        if result.status in ("fail", "error"):
            raise TrialBuildError(f"{result.node.name}: {result.message}")
    return [result.node.name for result in report.results if result.status == "success"]


def _worth_keeping(state: ProjectState, space: Space) -> set[str]:
    """Name the relations that no range affects. A choice recurs, but a range's value hardly ever does."""
    graph, ranged = state.graph, {one.owner for one in space.dimensions if not one.choices}
    changing = {key for key in graph.order if key in ranged or graph.nodes[key].vars_read & ranged}
    return set(graph.order) - changing - graph.descendants(changing)
