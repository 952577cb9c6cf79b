"""Define what a comparison finds. These records are also its JSON: see docs/reference/cli.md#etl-diff."""

from dataclasses import dataclass, field

from etl.published.text_diff import Hunk


@dataclass
class Statistics:
    mean: float | None
    p10: float | None
    median: float | None
    p90: float | None
    nulls: int


@dataclass
class Signal:
    column: str
    before: Statistics
    after: Statistics
    # How far the mean moved, in standard deviations.
    shift: float


@dataclass
class Group:
    column: str
    value: str | None
    before: int
    after: int


@dataclass
class Loss:
    # The stage that drops them now. None if no stage does.
    model: str | None
    rule: str
    documents: int
    # Of these documents: how many fail no other rule, and how many an earlier model lost too.
    alone: int
    inherited: int


@dataclass
class Example:
    kind: str  # lost, gained or changed
    labels: dict[str, str]
    text: str | None = None
    changes: dict[str, list[Hunk]] = field(default_factory=dict)
    # Why it was lost.
    reason: str | None = None


@dataclass
class Rebuilt:
    """A model's row count on each side, or None on a side that lacks the model."""

    model: str
    rows_before: int | None
    rows_after: int | None


@dataclass
class ModelDiff(Rebuilt):
    key: list[str] = field(default_factory=list)
    gained: int = 0
    lost: int = 0
    changed: int = 0
    # The share of the model's earlier documents that it lost.
    lost_share: float = 0.0
    lost_by: list[Loss] = field(default_factory=list)
    # How many of those gained and lost were so in an earlier model too.
    inherited: int = 0
    # How many of the changed keys have more or fewer rows, and how many differ in each column.
    repeated_differently: int = 0
    changed_columns: dict[str, int] = field(default_factory=dict)
    # By column: its type before and after, or None where it is missing.
    column_types: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    signals: list[Signal] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)

    @property
    def differs(self) -> bool:
        return bool(self.gained or self.lost or self.changed or self.column_types)


@dataclass
class Diff:
    before: str
    after: str
    sample: str | None
    models: list[ModelDiff] = field(default_factory=list)
    not_compared: list[Rebuilt] = field(default_factory=list)
    # By side: the models that could not be built there. In `held_back`, those whose gate kept a version out.
    failed: dict[str, list[str]] = field(default_factory=dict)
    held_back: list[str] = field(default_factory=list)
    # The vars of the last build, which both sides of `--base` were given.
    remembered_vars: list[str] = field(default_factory=list)
    # The share that `--max-lost` allows, and the models that lost more.
    max_lost: float | None = None
    lost_too_much: list[str] = field(default_factory=list)
