"""Define a node: a model, seed, source or check that a project declares."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from etl.project.packages import Feature, Package
from etl.project.yaml_file import Section


@dataclass(eq=False)
class Node:
    kind: str  # model, seed, source, test or unit_test
    name: str  # for a source, `group.table`
    project: str
    path: Path  # relative to the project's folder, or absolute if it is outside
    folders: tuple[str, ...] = ()
    line: int | None = None
    code: str = ""
    description: str = ""
    column_descriptions: dict[str, str] = field(default_factory=dict)
    # Settings from YAML, outermost first. They may hold Jinja.
    layers: list[Section] = field(default_factory=list)

    # The package that its file is in, and the folder there whose settings it takes.
    package: Package | None = None
    feature: Feature | None = None
    place_in_feature: Path | None = None
    # The package's node that it takes the place of.
    replaces: "Node | None" = None

    # For a check that YAML declares: the relation that it is on, its test, its column and its arguments.
    subject: str | None = None
    test_name: str | None = None
    column: str | None = None
    arguments: Section = field(default_factory=Section)

    # Filled in by the compiler.
    config: dict[str, Any] = field(default_factory=dict)
    parents: list[str] = field(default_factory=list)
    vars_read: set[str] = field(default_factory=set)
    env_vars_read: set[str] = field(default_factory=set)
    checksum: str = ""
    # Why a package's node is disabled, if no setting says so.
    lacks: str = ""
    incremental_code: str = ""  # as is_incremental() renders it, without comments and layout

    @property
    def unique_id(self) -> str:
        return f"{self.kind}.{self.project}.{self.name}"

    @property
    def place(self) -> Path:
        """Return the path that the node's file has in the project, or would have once it is ejected."""
        return self.place_in_feature or self.path

    @property
    def is_enabled(self) -> bool:
        return self.config.get("enabled", True) and not self.lacks

    @property
    def key(self) -> str:
        """Return the node's name in the graph. Only relations can be parents."""
        return self.name if self.is_relation else self.unique_id

    @property
    def fqn(self) -> list[str]:
        return [self.project, *self.folders, *self.name.split(".")]

    @property
    def is_relation(self) -> bool:
        return self.kind in ("model", "seed", "source")

    @property
    def is_expectation(self) -> bool:
        return (self.test_name or "").startswith("expect_") or self.test_name == "unexpected_rows_expectation"

    @property
    def materialized(self) -> str:
        return self.config.get("materialized", "view") if self.kind == "model" else self.kind
