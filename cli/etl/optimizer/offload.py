"""Let UDFs that hold Python's lock move to worker processes."""

from etl.compiler.parsing import called
from etl.engines.udfs.meters import Usage
from etl.engines.udfs.variants import offloading_pays
from etl.optimizer.estimates import duration
from etl.optimizer.plan import Note, Plan


def may_offload(plan: Plan, udf: str) -> bool:
    engine = plan.setting.duckdb
    definition = engine.udfs.functions[udf]
    if definition.offload is not None:
        return definition.offload
    # One that varies may count or draw numbers, which each process would do afresh.
    has_state = definition.side_effects or not definition.deterministic
    return not has_state and not engine.registry.get(udf).signature.result.is_batch


def offload(plan: Plan) -> None:
    setting = plan.setting
    stored = max((version.rows or 0 for version in plan.query.tables.values()), default=0)
    if setting.is_on_spark or setting.duckdb.threads == 1 or not stored:
        return  # Spark's Python workers are processes already
    for name in _still_called(plan):
        variant = plan.variants[name]
        if not all(may_offload(plan, udf) for udf in variant.udfs):
            continue
        rows = 1 + int(stored * plan.shares.get(variant.udfs[0], 1))
        usages = [usage for udf in variant.udfs if (usage := setting.profile.usage(udf))]
        per_row = Usage(
            sum(one.seconds / one.rows for one in usages),
            max((one.bytes // one.rows for one in usages), default=0),
            1,
        )
        # Few of a remembered UDF's rows may be new.
        pays = variant.salt is None and offloading_pays(per_row, rows)
        plan.variants[name] = variant._replace(expected_rows=rows, starts_offloaded=pays)
        names, processes = ", ".join(variant.udfs), f"{setting.duckdb.threads} processes"
        if pays:
            text = (
                f"{names}: in {processes}, since it holds Python's lock for {duration(per_row.seconds)} a row"
            )
        else:
            text = f"{names}: in this process, and in {processes} once its rows show that to pay"
        plan.notes.append(Note("offload", text, pays))


def _still_called(plan: Plan) -> list[str]:
    """Not the UDFs that are now only called together with others."""
    in_steps = {name for chain in plan.known_chains for step in chain.steps for name in step.udfs}
    bundled = {udf for variant in plan.variants.values() if variant.places for udf in variant.udfs}
    return sorted(in_steps | (set(called(plan.query.tree, plan.variants)) - bundled))
