"""Represent nested row-by-row selects as a chain: one list of steps, which the passes rearrange."""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

from sqlglot import exp

from etl.compiler.parser import to_sql

_ID_PREFIX = "step #"
_CITED_WIDTH = 60


@dataclass(frozen=True, eq=False)
class Step:
    """A step computes a value or keeps rows by a condition. Its columns are ids of inputs and steps."""

    id: str
    value: exp.Expr
    # The names by which a hint may refer to it: those of its model, its CTE and its UDFs.
    names: frozenset[str]
    udfs: tuple[str, ...] = ()
    is_condition: bool = False
    # Nothing moves across a fixed step. A hint fixes it, and so does a value that varies.
    is_fixed: bool = False
    # Its value may differ from one call to the next.
    varies: bool = False
    alias: str | None = None
    # If it is a new form of a column: the id of the form before.
    edits: str | None = None

    @cached_property
    def reads(self) -> list[str]:
        return ids_in(self.value)

    @cached_property
    def sql(self) -> str:
        return to_sql(self.value)

    @property
    def is_call(self) -> bool:
        return isinstance(self.value, exp.Anonymous) and self.udfs[:1] == (self.value.name.lower(),)

    def reading(self, other_ids: Mapping[str, str]) -> "Step":
        """Return a copy of the step that reads other columns in place of some of its own."""
        value = with_ids(self.value, lambda one: column(other_ids.get(one, one)))
        return replace(self, value=value, edits=other_ids.get(self.edits or "", self.edits))


@dataclass(eq=False)
class Chain:
    # The outermost select, which the chain replaces.
    select: exp.Select
    # The select whose `from` and joins give the rows.
    base: exp.Select
    # The columns of those rows, by their ids.
    inputs: dict[str, exp.Column] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    # Each column's name and id.
    outputs: list[tuple[str, str]] = field(default_factory=list)
    # The outermost select's clauses that act on the result, such as a limit.
    tail: dict[str, Any] = field(default_factory=dict)
    # By id: the share that passes, of the rows that passed the conditions measured before it.
    rates: dict[str, float] = field(default_factory=dict)
    # The UDFs of the steps that nothing needs.
    spared: set[str] = field(default_factory=set)
    is_changed: bool = False
    _count: int = 0

    def new_id(self) -> str:
        self._count += 1
        return f"{_ID_PREFIX}{self._count}"

    def needed_by(self, ids: Iterable[str]) -> list[Step]:
        """Return the steps with these ids and those that they depend on, in order."""
        wanted = set(ids)
        for step in reversed(self.steps):
            if step.id in wanted:
                wanted.update(step.reads)
        return [step for step in self.steps if step.id in wanted]

    def drop_unused(self) -> None:
        conditions = [step.id for step in self.steps if step.is_condition]
        needed = self.needed_by([*conditions, *(one for _, one in self.outputs)])
        self.spared.update(name for step in self.steps if step not in needed for name in step.udfs)
        self.steps = needed

    def as_select(self, steps: Sequence[Step], items: Sequence[exp.Expr]) -> exp.Select:
        """Build nested selects, one for each run of steps that can go together, and last one of `items`."""
        used = {one for value in (*items, *(step.value for step in steps)) for one in ids_in(value)}
        inputs = [source.as_(one, quoted=True) for one, source in self.inputs.items() if one in used]
        rows = exp.Select(expressions=inputs or [exp.Literal.number(1)], from_=self.base.args["from_"].copy())
        rows.set("joins", [join.copy() for join in self.base.args.get("joins") or []] or None)
        for are_conditions, run in groupby(steps, key=lambda step: step.is_condition):
            if are_conditions:
                rows = _over(rows, [exp.Star()]).where(*(step.value.copy() for step in run), copy=False)
                continue
            for layer in in_layers(list(run)):
                rows = _over(rows, [exp.Star(), *(one.value.as_(one.id, quoted=True) for one in layer)])
        return _over(rows, items)

    def rewritten(self) -> exp.Select:
        items = [column(one).as_(name, quoted=True) for name, one in self.outputs]
        select = self.as_select(self.steps, items)
        if self.tail:
            select = _over(select, [exp.Star()])
            for key, clause in self.tail.items():
                select.set(key, clause)
        return select

    def cited(self, step: Step) -> str:
        return f"`{textwrap.shorten(self.shown(step), _CITED_WIDTH, placeholder=' ...')}`"

    def shown(self, step: Step) -> str:
        """Return a step's SQL with the column names that the models use."""
        by_id = {one.id: one for one in self.steps}

        def named(one: str) -> exp.Expr:
            if one in self.inputs:
                return exp.Var(this=self.inputs[one].name)
            return exp.Var(this=by_id[one].alias or self.shown(by_id[one]))

        readable = with_ids(step.value, named).transform(_unquoted)
        return readable.sql("duckdb", comments=False, normalize_functions="lower")


def in_layers(steps: Sequence[Step]) -> list[list[Step]]:
    """Group steps into layers, so that each step reads only steps of earlier layers."""
    depths: dict[str, int] = {}
    for step in steps:
        depths[step.id] = 1 + max((depths.get(one, 0) for one in step.reads), default=0)
    return [[one for one in steps if depths[one.id] == depth] for depth in sorted(set(depths.values()))]


def column(step_id: str) -> exp.Column:
    return exp.column(step_id, quoted=True)


def id_of(node: exp.Expr) -> str | None:
    return node.name if isinstance(node, exp.Column) and node.name.startswith(_ID_PREFIX) else None


def ids_in(value: exp.Expr) -> list[str]:
    return list(dict.fromkeys(filter(None, map(id_of, value.find_all(exp.Column)))))


def with_ids(value: exp.Expr, new: Callable[[str], exp.Expr]) -> exp.Expr:
    return value.transform(lambda node: new(one) if (one := id_of(node)) else node)


def _over(rows: exp.Select, items: Sequence[exp.Expr]) -> exp.Select:
    return exp.Select(expressions=list(items), from_=exp.From(this=exp.Subquery(this=rows)))


def _unquoted(node: exp.Expr) -> exp.Expr:
    return exp.to_identifier(node.name) if isinstance(node, exp.Identifier) else node
