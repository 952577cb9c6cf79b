"""Compute a value once however often it is written, and hand a column to Python once for all its UDFs."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from sqlglot import exp

from etl.compiler.names import literal
from etl.compiler.parser import parse_query, to_sql
from etl.engines.udfs.bundles import result_name
from etl.engines.udfs.variants import Variant
from etl.optimizer.chains import Chain, Step, column, id_of, in_layers
from etl.optimizer.plan import Note, Plan


def merge_repeats(plan: Plan) -> None:
    for chain in plan.chains_with_choices:
        first: dict[str, str] = {}
        same: dict[str, str] = {}
        steps = []
        for written in chain.steps:
            step = _reusing(plan, written.reading(same), first)
            if one := not step.is_condition and id_of(step.value):
                same[step.id] = one
            else:
                steps.append(step)
                first |= {} if step.is_condition or step.varies else {step.sql: step.id}
            if len(step.udfs) < len(written.udfs):
                chain.is_changed = True
                plan.notes.append(Note("fuse", f"{chain.cited(written)} reuses an earlier call"))
        chain.steps, chain.outputs = steps, [(name, same.get(one, one)) for name, one in chain.outputs]


def _reusing(plan: Plan, step: Step, first: dict[str, str]) -> Step:
    """Return the step, reading earlier steps' results in place of its own value or the calls in it."""

    def reused(node: exp.Expr) -> exp.Expr:
        is_call = isinstance(node, exp.Anonymous) and node.name.lower() in step.udfs
        one = first.get(to_sql(node)) if is_call or (not node.parent and not step.is_condition) else None
        return column(one) if one and not node.find_ancestor(exp.Query) else node

    value = step.value.transform(reused)
    calls = (call.name.lower() for call in value.find_all(exp.Anonymous, bfs=False))
    return replace(step, value=value, udfs=tuple(name for name in calls if name in plan.variants))


def share_hand_overs(plan: Plan) -> None:
    for chain in plan.chains_with_choices:
        # An inner chain's reader may leave out a column, and the engine then spares its call.
        conditions = [step.id for step in chain.steps if step.is_condition]
        is_outermost = chain.select.find_ancestor(exp.Select) is None
        needed = chain.steps if is_outermost else chain.needed_by(conditions)
        steps: list[Step] = []
        for are_conditions, run in groupby(chain.steps, key=lambda step: step.is_condition):
            for layer in [list(run)] if are_conditions else in_layers(list(run)):
                by_column: dict[object, list[Step]] = {}
                for step in layer:
                    by_column.setdefault((step in needed and _hand_over(plan, step)) or step, []).append(step)
                for calls in by_column.values():
                    steps += _bundled(plan, chain, calls) if len(calls) > 1 else calls
        chain.steps = steps


def _hand_over(plan: Plan, step: Step) -> tuple[str, bool, bool] | None:
    """Return a key that calls share if they take the same text in the same way, and so can be bundled."""
    if not step.is_call or step.varies or plan.variants[step.udfs[0]].salt is not None:
        return None
    first = plan.setting.duckdb.registry.get(step.udfs[0]).signature.parameters[0]
    arguments = step.value.expressions
    text = id_of(arguments[0]) if arguments and first.sql_type == "VARCHAR" else None
    return (text, first.is_batch, plan.setting.duckdb.registry.may_offload(step.udfs[0])) if text else None


def _bundled(plan: Plan, chain: Chain, calls: list[Step]) -> Iterator[Step]:
    arguments: dict[tuple[str, str], exp.Expr] = {}
    places = []
    for step in calls:
        slots, _, defaults = plan.setting.duckdb.registry.get(step.udfs[0]).signature
        given = step.value.expressions
        left_out = defaults[len(given) - len(slots) + len(defaults) :]
        values = [*given, *(parse_query(f"select {literal(one)}", ()).selects[0] for one in left_out)]
        keys = [(to_sql(value), slot.sql_type) for value, slot in zip(values, slots, strict=True)]
        arguments |= zip(keys, values, strict=True)
        places.append(tuple(map(list(arguments).index, keys)))
    variant = Variant(tuple(step.udfs[0] for step in calls), tuple(places))
    plan.variants[variant.name], chain.is_changed = variant, True
    plan.notes.append(Note("fuse", f"{', '.join(variant.udfs)} share one hand-over of their text"))
    value = exp.Anonymous(this=variant.name, expressions=[one.copy() for one in arguments.values()])
    inner = tuple(name for step in calls for name in step.udfs[1:])
    yield (bundle := Step(chain.new_id(), value, frozenset(), (variant.name, *inner)))
    for at, step in enumerate(calls):
        member = exp.Dot(this=column(bundle.id), expression=exp.to_identifier(result_name(at)))
        yield replace(step, value=member, udfs=(), alias=step.alias or chain.shown(step))
