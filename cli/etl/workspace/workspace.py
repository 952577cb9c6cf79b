"""Open a project for a command: its state, and the engines that run its queries."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from etl.compiler.compiler import Compiler
from etl.console import Console
from etl.gates.catalog import check_names
from etl.project.discovery import discover
from etl.project.profiles import Options
from etl.project.settings import load_settings
from etl.workspace.binder import Binder
from etl.workspace.engines import Engines
from etl.workspace.state import LazyStore, ProjectState

if TYPE_CHECKING:
    from etl.engines.duckdb_engine import DuckDBEngine


@dataclass
class Workspace(ProjectState):
    """The project's state with its engines. Code that needs only one of the two takes only that."""

    uses_spark: bool
    # The engines of another workspace, if this one builds a model beside it.
    lender: Engines | None = None

    @cached_property
    def engines(self) -> Engines:
        return Engines(self, self.uses_spark, self.lender)

    @property
    def engine(self) -> "DuckDBEngine":
        return self.engines.duckdb

    @property
    def binder(self) -> Binder:
        return Binder(self, self.engines)


def open_workspace(
    options: Options,
    console: Console,
    scratch: Path | None = None,
    uses_spark: bool = True,
    area: Path | None = None,
) -> Workspace:
    """Parse the project. With a `scratch` folder, the workspace only reads the store.

    With an `area`, it builds in that folder and on DuckDB, whatever the profile says.
    """
    project = discover(settings := load_settings(options))
    graph = (compiler := Compiler(project)).parse()
    check_names(graph.checks, project.udfs.expectations)
    if area:
        target = replace(
            settings.target, store=area / "store", export=area / "export", type="duckdb", emr=None
        )
        settings = replace(settings, target=target)
    path, store = area or settings.target.path, LazyStore(settings, scratch)
    uses_spark = uses_spark and scratch is None
    return Workspace(
        settings, project, compiler, graph, console, path, store, located={}, uses_spark=uses_spark
    )


@contextmanager
def reading(options: Options, console: Console) -> Iterator[Workspace]:
    """Open a workspace that takes no lock, and so keeps its temporary files out of the store."""
    with tempfile.TemporaryDirectory() as scratch:
        workspace = open_workspace(options, console, Path(scratch))
        try:
            yield workspace
        finally:
            workspace.engines.close()
