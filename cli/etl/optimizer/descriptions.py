"""Describe an optimized plan in lines of text, for `etl explain`."""

import textwrap

from etl.compiler.parser import called, named_tables
from etl.display import aligned, counted
from etl.optimizer.chains import Chain, Step
from etl.optimizer.estimates import Estimates, duration
from etl.optimizer.plan import Plan

_STEP_WIDTH = 70


def steps_of(plan: Plan) -> list[str]:
    read = dict.fromkeys(table.name for table in named_tables(plan.query.tree))
    lines = [
        f"  read {version.relation}" + ("" if version.rows is None else f", {counted(version.rows, 'row')}")
        for version in map(plan.query.tables.__getitem__, read)
    ]
    for chain in reversed(plan.chains):
        lines += _table(plan, chain)
    names = (name for chain in plan.chains for step in chain.steps for name in step.udfs)
    in_steps = {udf for name in names for udf in plan.variants[name].udfs}
    in_steps.update(*(chain.spared for chain in plan.chains))
    udfs = called(plan.query.tree, plan.setting.duckdb.udfs.functions)
    if others := [name for name in udfs if name not in in_steps]:
        lines.append(f"  call {', '.join(others)}, within SQL that stays as it is written")
    return lines


def changes_in(plan: Plan) -> list[str]:
    lines = []
    for heading, are_changes in (("Changes", True), ("Left as it is", False)):
        notes = [f"  {note.pass_name}: {note.text}" for note in plan.notes if note.is_change == are_changes]
        lines += [heading, *dict.fromkeys(notes)] if notes else []
    return lines or ["The optimizer changes nothing."]


def _table(plan: Plan, chain: Chain) -> list[str]:
    estimates = Estimates(plan, chain)
    estimates.measure_in_order([step for step in chain.steps if step.udfs or step.is_condition])
    rows: float = (estimates.source and estimates.source.rows) or 0
    total = rows * estimates.total(chain.steps)
    cells = [("rows in", "step", "passes", "a row", "a byte", "in all")]
    for step in chain.steps:
        # A step that only picks a member of a struct is not worth showing.
        if step.udfs or step.is_condition or step.value.key != "dot":
            rate = (f"{estimates.rate(step):.0%}" if step.id in estimates.rates else "?") * step.is_condition
            cells.append((f"{rows:,.0f}", _step(plan, chain, step), rate, *_costs(estimates, step, rows)))
        rows *= estimates.rate(step)
    lines = [f"  {line}" for line in aligned(cells, "><>>>>")]
    is_known = all(map(estimates.is_measured, chain.steps))
    summary = f"about {duration(total)} in UDFs, on one core" if is_known else "not every UDF is measured"
    return [*lines, f"  {summary}"]


def _step(plan: Plan, chain: Chain, step: Step) -> str:
    if step.is_call and (variant := plan.variants[step.udfs[0]]).places:
        text = f"call {', '.join(variant.udfs)} together"
    elif step.is_condition:
        text = f"keep {chain.shown(step)}"
    else:
        text = f"{step.alias} = " * bool(step.alias) + chain.shown(step)
    return textwrap.shorten(text, _STEP_WIDTH, placeholder=" ...") + " (pinned)" * step.is_fixed


def _costs(estimates: Estimates, step: Step, rows: float) -> tuple[str, str, str]:
    if not step.udfs or not estimates.is_measured(step):
        return ("?" if step.udfs else "",) * 3
    seconds = estimates.seconds(step)
    return duration(seconds), duration(estimates.seconds_per_byte(step)), duration(seconds * rows)
