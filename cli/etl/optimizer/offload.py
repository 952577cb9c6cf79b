"""Move UDFs that hold Python's global interpreter lock to worker processes, where that pays."""

from etl.compiler.parser import called
from etl.engines.udfs.meters import Usage
from etl.engines.udfs.variants import offloading_pays
from etl.optimizer.estimates import Estimates, duration
from etl.optimizer.plan import Note, Plan


def offload(plan: Plan) -> None:
    setting = plan.setting
    stored = max((version.rows or 0 for version in plan.query.tables.values()), default=0)
    if setting.is_on_spark or setting.duckdb.threads == 1 or not stored:
        return  # Spark's Python workers are processes already
    may_offload = setting.duckdb.registry.may_offload
    names = [name for name in _still_called(plan) if all(map(may_offload, plan.variants[name].udfs))]
    shares = _shares_reaching(plan, names)
    for name in names:
        variant, rows = plan.variants[name], 1 + int(stored * shares.get(name, 1))
        usages = [usage for udf in variant.udfs if (usage := setting.history.usage(udf))]
        seconds = sum(usage.seconds / usage.rows for usage in usages)
        size = max((usage.bytes // usage.rows for usage in usages), default=0)
        # Few of a remembered UDF's rows may be new.
        is_known = variant.salt is None
        pays = is_known and offloading_pays(Usage(seconds, size, 1), rows)
        plan.variants[name] = variant._replace(expected_rows=rows if is_known else 1, starts_offloaded=pays)
        shown, processes = ", ".join(variant.udfs), f"{setting.duckdb.threads} processes"
        if pays:
            held = duration(seconds * rows)
            text = f"{shown}: in {processes}, since it holds Python's lock for about {held}"
        else:
            text = f"{shown}: in this process, and in {processes} once its rows show that to pay"
        plan.notes.append(Note("offload", text, pays))


def _shares_reaching(plan: Plan, names: list[str]) -> dict[str, float]:
    """Return, for each UDF, the share of the rows that the conditions before it let through."""
    shares: dict[str, float] = {}
    for chain in plan.known_chains:
        calls = (at for at, step in enumerate(chain.steps) if set(step.udfs).intersection(names))
        last = max(calls, default=0)
        unknown = [step for step in chain.steps[:last] if step.is_condition and step.id not in chain.rates]
        # With a fixed step, the sample would run all the earlier steps too.
        if unknown and not any(step.is_fixed for step in chain.steps):
            Estimates(plan, chain).measure_in_order(unknown)
        share = 1.0
        for step in chain.steps:
            shares |= {name: max(share, shares.get(name, 0)) for name in step.udfs}
            share *= chain.rates.get(step.id, 1)
    return shares


def _still_called(plan: Plan) -> list[str]:
    """Return the names that the plan calls, without the UDFs that are now called only in a bundle."""
    in_steps = {name for chain in plan.known_chains for step in chain.steps for name in step.udfs}
    bundled = {udf for variant in plan.variants.values() if variant.places for udf in variant.udfs}
    return sorted(in_steps | (set(called(plan.query.tree, plan.variants)) - bundled))
