"""Split a filter's `where` into its rules, the conditions that `and` joins."""

from sqlglot import exp

from etl.compiler.parser import parse_query, to_sql
from etl.store.records import Version


def rules_of(select: exp.Expr) -> list[exp.Expr]:
    return terms_of(where.this) if (where := select.args.get("where")) else []


def terms_of(condition: exp.Expr) -> list[exp.Expr]:
    bare = condition.unnest()
    if not isinstance(bare, exp.And):
        return [bare]
    return [term for part in bare.flatten() for term in terms_of(part)]


def row_conditions(view: Version | None, judged: Version | None) -> dict[str, str]:
    """Map a short label to the SQL of each rule of a view that needs only one row of `judged`."""
    if not (view and view.sql and judged):
        return {}
    known = {name.lower() for name in judged.column_names}
    found = {}
    for rule in rules_of(parse_query(view.sql, ())):
        columns = list(rule.find_all(exp.Column))
        if not rule.find(exp.Query) and all(column.name.lower() in known for column in columns):
            for column in columns:
                column.set("table", None)
            label = to_sql(rule.transform(usual_value))
            found[to_sql(rule) if label in found else label] = to_sql(rule)
    return found


def usual_value(node: exp.Expr) -> exp.Expr:
    """Reduce a threshold with overrides, which is a `case`, to its default number."""
    default = node.args.get("default") if isinstance(node, exp.Case) else None
    return default if default is not None and default.is_number else node
