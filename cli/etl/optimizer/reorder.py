"""Test first what is cheap and drops much, and compute each value only when it is needed."""

import math
from collections.abc import Sequence
from dataclasses import replace

from etl.optimizer.chains import Chain, Step
from etl.optimizer.estimates import Estimates, duration
from etl.optimizer.plan import Note, Plan

# A sample cannot show that a condition drops nothing.
_LEAST_DROP = 0.02
# An order that seems only a little cheaper may owe that to the sample.
_WORTH_MOVING = 0.9


def reorder(plan: Plan) -> None:
    for chain in plan.chains_with_choices:
        if any(step.is_condition for step in chain.steps):
            _read_before_edits(plan, chain)
            _Ordering(plan, chain).apply()


def _read_before_edits(plan: Plan, chain: Chain) -> None:
    """Let a condition that a `commute` hint pairs with an edit read the column from before the edit."""
    if not plan.hints.commuting:
        return
    steps, by_id = list[Step](), {step.id: step for step in chain.steps}

    def earlier(step: Step, readers: frozenset[str]) -> dict[str, str]:
        """Map the columns that a step reads to the unedited ones that will do instead."""
        found = {one: unedited(one, readers | step.names) for one in step.reads}
        return {old: new for old, new in found.items() if old != new}

    def unedited(one: str, readers: frozenset[str]) -> str:
        if (step := by_id.get(one)) is None or step.is_fixed:
            return one
        if step.edits:
            pairs = {frozenset((edit, reader)) for edit in step.names for reader in readers if edit != reader}
            return unedited(step.edits, readers) if pairs & plan.hints.commuting else one
        if not (others := earlier(step, readers)):
            return one
        twin = replace(step.reading(others), id=chain.new_id())
        same = [other for other in steps if other.sql == twin.sql and not other.is_condition]
        steps.extend([] if same else [twin])
        return [*same, twin][0].id

    for step in chain.steps:
        if step.is_condition and not step.is_fixed and (others := earlier(step, frozenset())):
            text = f"{chain.cited(step)} reads its column before an edit, as `commute` allows"
            plan.notes.append(Note("reorder", text))
            step, chain.is_changed = step.reading(others), True
        steps.append(step)
    chain.steps = steps
    chain.drop_unused()


class _Ordering:
    def __init__(self, plan: Plan, chain: Chain) -> None:
        self._plan = plan
        self._chain = chain
        self._estimates = Estimates(plan, chain)
        self._written = list(chain.steps)
        self._done: list[Step] = []
        # These steps must not meet a row that the conditions written before them drop.
        self._guarded = {step for step in chain.steps if not plan.may_try(step.value)}

    def apply(self) -> None:
        stages = len({frozenset(self._calls(step, [])) for step in self._written if step.is_condition})
        free: list[Step] = []
        for step in self._written:
            if step.is_fixed:
                self._done += [*self._ordered(free), step]
            free = [] if step.is_fixed else [*free, step]
        self._done += self._ordered(free)
        moved = self._explain()
        if fixed := [step for step in self._written if step.is_fixed and step.udfs]:
            names = ", ".join(dict.fromkeys(name for step in fixed for name in step.udfs))
            self._plan.notes.append(Note("reorder", f"nothing moves across {names}", is_change=False))
        # In one `where`, DuckDB would choose their order, and Spark would make all their calls first.
        if stages > 1 and not moved:
            text = "the conditions are tested one by one, as they are written"
            self._plan.notes.append(Note("reorder", text))
        if moved or stages > 1:
            self._chain.steps, self._chain.is_changed = self._done, True

    def _ordered(self, steps: list[Step]) -> list[Step]:
        groups: dict[frozenset[Step], list[Step]] = {frozenset(): []}
        for step in steps:
            if step.is_condition:
                groups.setdefault(frozenset(self._calls(step, [])), []).append(step)
        plain, costly = groups.pop(frozenset()), list(groups.values())
        as_written = self._with_needs([*plain, *(step for group in costly for step in group)], steps)
        if len(costly) < 2:
            return as_written
        filters = [step for step in (*self._done, *plain) if step.is_condition]
        for group in costly:
            if not self._estimates.measure(group, filters):
                self._guarded.update(group)
        chosen = list(plain)
        while costly:
            placed = self._with_needs(chosen, [])
            allowed = [group for group in costly if self._may_follow(group, placed)] or costly[:1]
            best = min(allowed, key=lambda group: self._rank(group, costly, placed))
            chosen += best
            costly.remove(best)
        by_cost, total = self._with_needs(chosen, steps), self._estimates.total
        # The steps that end both orders cost the same in both, and would hide the difference.
        end = 1 + max((at for at, step in enumerate(by_cost) if step is not as_written[at]), default=0)
        return by_cost if total(by_cost[:end]) < _WORTH_MOVING * total(as_written[:end]) else as_written

    def _with_needs(self, conditions: Sequence[Step], rest: Sequence[Step]) -> list[Step]:
        """Order steps so that each condition follows the values that it needs, and `rest` comes last."""
        needs = (one for step in conditions for one in self._chain.needed_by([step.id]))
        return [step for step in dict.fromkeys([*needs, *rest]) if step not in self._done]

    def _calls(self, condition: Step, placed: Sequence[Step]) -> list[Step]:
        """Return the UDF calls that a condition needs and that are not placed yet."""
        return [step for step in self._with_needs([condition], []) if step.udfs and step not in placed]

    def _may_follow(self, group: list[Step], placed: list[Step]) -> bool:
        own = [step for step in self._with_needs(group, []) if step not in placed]
        last = max((self._written.index(step) for step in own if step in self._guarded), default=0)
        return all(step in (*self._done, *placed, *own) for step in self._written[:last] if step.is_condition)

    def _rank(self, group: list[Step], groups: list[list[Step]], placed: list[Step]) -> float:
        """Return the cost of dropping a row by this group and the others that the same calls decide."""
        calls = self._calls(group[0], placed)
        decided = [step for other in groups if not self._calls(other[0], [*placed, *calls]) for step in other]
        dropped = 1 - math.prod(map(self._estimates.rate, decided))
        return sum(map(self._estimates.seconds, calls)) / max(dropped, _LEAST_DROP)

    def _explain(self) -> bool:
        """Add a note for each call that now sees fewer rows, and return whether there is any."""
        estimates, before = self._estimates, len(self._plan.notes)
        for at, call in enumerate(self._done):
            later = self._written[self._written.index(call) :]
            ahead = [step for step in self._done[:at] if step.is_condition and step in later]
            if call.udfs and ahead:
                shown = " and ".join(self._chain.cited(step) for step in ahead[:2])
                shown += f" and {len(ahead) - 2} more" if len(ahead) > 2 else ""
                cost = f" ({duration(estimates.seconds(call))} a row)" if estimates.is_measured(call) else ""
                is_known = all(step.id in estimates.rates for step in ahead)
                share = f", about {math.prod(map(estimates.rate, ahead)):.0%} of them" if is_known else ""
                text = f"{', '.join(call.udfs)}{cost} sees only the rows that pass {shown}{share}"
                self._plan.notes.append(Note("reorder", text))
        return len(self._plan.notes) > before
