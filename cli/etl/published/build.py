"""What a build published, for queries that name its relations."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from sqlglot import exp

from etl.console import Console
from etl.errors import ProjectError, unknown_model
from etl.project.profiles import Options
from etl.store.records import Version
from etl.workspace.earlier_runs import read_json, with_remembered_vars
from etl.workspace.sample_notes import sample_note_of
from etl.workspace.workspace import Workspace, reading

Record = dict[str, Any]


class Published:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @cached_property
    def versions(self) -> dict[str, Version]:
        return self.workspace.store.all_published()

    @cached_property
    def last_results(self) -> dict[str, Record]:
        """Return the results of the last command by `unique_id`, or none if it left no record."""
        with suppress(ProjectError):
            results = read_json(self.workspace.path / "run_results.json")["results"]
            return {result["unique_id"]: result for result in results}
        return {}

    @property
    def sample_note(self) -> str | None:
        """Return the warning that goes with every result, if the build is of a sample."""
        return sample_note_of(self.workspace)

    def get(self, name: str) -> Version:
        if version := self.versions.get(name):
            return version
        graph = self.workspace.graph
        if name in graph.order:
            fix = f"run `etl build --select {name}` with the same --target, --target-path and --sample"
            raise ProjectError(f"{name} is not built", file=self.workspace.path, fix=fix)
        raise unknown_model(name, graph.order)

    def has(self, name: str, *columns: str) -> bool:
        return name in self.versions and set(columns) <= set(self.versions[name].column_names)

    def records(self, sql: str | exp.Query, inputs: Mapping[str, Version] | None = None) -> list[Record]:
        """Run a query and return its rows. `inputs` add to the published relations, or replace some."""
        engine = self.workspace.engine
        names, rows = engine.fetch(engine.prepare(sql, {**self.versions, **(inputs or {})}))
        return [dict(zip(names, row, strict=True)) for row in rows]


@contextmanager
def published(options: Options, console: Console) -> Iterator[Published]:
    """Open the published build, with the vars that it was built with. This takes no lock."""
    with reading(with_remembered_vars(options), console) as workspace:
        yield Published(workspace)
