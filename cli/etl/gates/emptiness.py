"""Say why a model has no rows."""

from dataclasses import replace

from sqlglot import exp

from etl.compiler.conditions import rules_of
from etl.compiler.parser import to_sql
from etl.compiler.queries import Query
from etl.compiler.sql_trees import ancestors
from etl.display import counted
from etl.engines.engine import Engine
from etl.errors import EtlError


def explain_empty(engine: Engine, query: Query) -> str:
    """Name the conditions that dropped the most rows, in the last `where` that had rows to drop."""
    for select in query.tree.find_all(exp.Select):
        if not (rules := rules_of(select)):
            continue
        try:
            total, *taken = engine.fetch(replace(query, tree=_counting(select, rules)))[1][0]
        except EtlError:
            continue  # a correlated subquery cannot run alone
        if total and any(taken):
            ranked = sorted(zip(taken, map(to_sql, rules), strict=True), key=lambda pair: -pair[0])
            lines = [f"\n  {count:,} did not meet: {rule[:300]}" for count, rule in ranked[:3] if count]
            return f"Of {counted(total, 'row')}, the most were dropped by these rules:{''.join(lines)}"
    return "Its inputs or its joins gave no rows."


def _counting(select: exp.Select, rules: list[exp.Expr]) -> exp.Query:
    # The select's own columns stay, since a rule may use one by its alias.
    rows = select.copy()
    for clause in ("where", "order", "limit", "offset", "qualify", "distinct"):
        rows.set(clause, None)
    if rows.args.get("group") or any(item.find(exp.AggFunc) for item in rows.expressions):
        for clause in ("group", "having", "expressions"):
            rows.set(clause, None)
    rows = rows.select(*(exp.paren(rule).as_(f"rule_{number}") for number, rule in enumerate(rules)))
    counts = (f"count(*) filter (where rule_{number} is not true)" for number in range(len(rules)))
    counting = exp.select("count(*)", *counts, dialect="duckdb").from_(rows.subquery())
    for holder in ancestors(select):
        if clause_above := holder.args.get("with_"):
            counting = exp.select("*").from_(counting.subquery())
            counting.set("with_", clause_above.copy())
    return counting
