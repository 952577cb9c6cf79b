"""Reuse what is costly: a UDF's results by their arguments, and an ephemeral model's rows."""

import re
import shutil
from pathlib import Path

from sqlglot import exp

from etl.compiler.parser import called
from etl.compiler.queries import INLINED, STORED_SCHEMA, Query, stored_name
from etl.errors import EtlError
from etl.optimizer.estimates import duration
from etl.optimizer.plan import Note, Plan
from etl.optimizer.samples import Sampled, largest_table
from etl.project.config import as_list
from etl.project.graph import Graph
from etl.store.records import Version

# These are for text in the store's Parquet, by its size before compression.
_WRITING_SECONDS_PER_BYTE, _READING_SECONDS_PER_BYTE = 6e-9, 3e-9
_WORTH_KEEPING_SECONDS = 0.2
# On fewer rows, SQL without UDFs takes too little time to be worth storing.
_LEAST_ROWS_WITHOUT_UDFS = 5000
_MOST_OF_FREE_DISK = 0.25
_SLOW_FUNCTION = re.compile("regexp|md5|sha|json|split|normalize|accents|levenshtein|jaccard|jaro")


def remember(plan: Plan) -> None:
    setting = plan.setting
    for name, variant in plan.variants.items():
        if not plan.definitions(name)[0].remember:
            continue
        if isinstance(setting.duckdb.store.root, Path) and setting.is_local:
            plan.variants[name] = variant._replace(salt=setting.salt)
            plan.notes.append(Note("remember", f"{name} runs only on arguments that it has not had before"))
        else:
            text = f"{name} is not remembered: that needs the store and the engine on this machine"
            plan.notes.append(Note("remember", text, is_change=False))


def calls_udfs_on_a_selection(query: Query) -> bool:
    """Tell whether a query calls UDFs on a filtered view, whose rows mostly survive a new threshold."""
    views = (node for node in query.tree.find_all(exp.Query) if INLINED in node.meta)
    return bool(query.udfs) and any(view.find(exp.Where, exp.Join) for view in views)


def keep_ephemerals(plan: Plan) -> None:
    store, found = plan.setting.duckdb.store, plan.inlined_models()
    # Storing would lose a collation.
    if plan.query.tree.find(exp.Collate):
        return
    _ = plan.hints  # read them now, since some models are about to leave the tree
    for name, version_id in dict.fromkeys((name, version_id) for _, name, version_id in found):
        places = [node for node, *which in plan.inlined_models() if which == [name, version_id]]
        version = store.get(name, version_id)
        if not places or version.materialized != "ephemeral" or not plan.may_try(places[0]):
            continue
        if called(places[0], plan.variants) and _lists_other_files(plan, name):
            text = f"{name} is inlined: its UDFs may read `files` that only a reader of it lists"
            plan.notes.append(Note("cache", text, is_change=False))
            continue
        reason = "its rows are already kept"
        if not (kept := store.find(name, version.kept_id)):
            readers = _stored_readers(plan.setting.graph, name) - {plan.setting.model}
            is_worth_it, reason = _weigh(plan, places[0], len(readers) + len(places))
            kept = plan.setting.keep(version) if is_worth_it else None
        if reason:
            text = f"{name} is {'read from the store' if kept else 'inlined'}: {reason}"
            plan.notes.append(Note("cache", text, bool(kept)))
        if kept:
            _read_from(plan, places, kept)


def _lists_other_files(plan: Plan, ephemeral: str) -> bool:
    files = {node.key: set(as_list(node.config.get("files"))) for node in plan.models()}
    return any(listed - files.get(ephemeral, set()) for listed in files.values())


def _read_from(plan: Plan, places: list[exp.Query], kept: Version) -> None:
    plan.query.tables[stored_name(kept)], plan.reads_kept_rows = kept, True
    for place in places:
        table = exp.table_(stored_name(kept), STORED_SCHEMA, quoted=True, alias=kept.relation)
        place.replace(exp.select("*").from_(table))


def _weigh(plan: Plan, model: exp.Query, reads: int) -> tuple[bool, str]:
    """Decide whether to store an ephemeral model, and say why. The reason is empty if nothing is weighed."""
    source, root = largest_table(plan.query, model), plan.setting.duckdb.store.root
    is_costly = called(model, plan.variants) or (
        source and (source.rows or 0) >= _LEAST_ROWS_WITHOUT_UDFS and _computes(model)
    )
    if reads < 2 or not source or not is_costly:
        return False, ""
    try:
        whole = plan.setting.sampler.run(plan.query_of(model), source)
        # This reader may filter first, or leave out the costly column.
        is_tried = whole and plan.may_try(plan.query.tree)
        own = plan.setting.sampler.run(plan.query_of(plan.query.tree), source) if is_tried else None
    except EtlError:
        return False, "it fails on rows that its readers may not need"
    if not whole:
        return False, ""
    rows = source.rows or 0
    seconds, size = (total * rows / whole.stored_rows for total in (whole.seconds, whole.result_bytes))
    each = seconds * _share_of(whole, own) if own else seconds
    keeping = seconds + size * (_WRITING_SECONDS_PER_BYTE + reads * _READING_SECONDS_PER_BYTE)
    shown = f"its {size / 1e6:,.1f} MB"
    costs = f"{reads} reads take about {duration(reads * each)}, and keeping {shown} {duration(keeping)}"
    if reads * each < keeping + _WORTH_KEEPING_SECONDS:
        return False, costs
    if isinstance(root, Path) and size > _MOST_OF_FREE_DISK * shutil.disk_usage(root).free:
        return False, f"{shown} would take over a quarter of the free disk"
    return True, costs


def _share_of(whole: Sampled, reader: Sampled) -> float:
    """Estimate the share of a model's work that a reader needs, by UDF calls since short times are noisy."""
    needed, total = reader.seconds, whole.seconds
    if costs := {udf: usage.seconds / usage.rows for udf, usage in whole.usages.items() if usage.rows}:
        needed, total = (
            sum(costs.get(udf, 0) * usage.rows for udf, usage in run.usages.items())
            for run in (reader, whole)
        )
    return min(1, needed / reader.stored_rows / (total / whole.stored_rows)) if total else 1


def _computes(model: exp.Query) -> bool:
    """Tell whether a model's SQL computes much. Picking rows and columns costs less than storing them."""
    functions = model.find_all(exp.Func)
    calls = (one.name.lower() if isinstance(one, exp.Anonymous) else one.key for one in functions)
    return bool(model.find(exp.Group, exp.Window, exp.Distinct)) or any(map(_SLOW_FUNCTION.search, calls))


def _stored_readers(graph: Graph, name: str) -> set[str]:
    """Return the stored models that read a relation, directly or through views and ephemeral models."""
    models = [graph.nodes[key] for key in graph.children.get(name, []) if graph.nodes[key].kind == "model"]
    through = [_stored_readers(graph, one.key) for one in models if one.materialized in ("view", "ephemeral")]
    stored = {one.key for one in models if one.materialized not in ("view", "ephemeral", "fitted")}
    return stored.union(*through)
