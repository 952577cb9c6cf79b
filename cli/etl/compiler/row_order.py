"""Keep the rows of a streamed part in order through hash joins, which return them in any order."""

from sqlglot import exp

from etl.compiler.names import quoted
from etl.compiler.parser import find_cte

# This column has the stored row's number in its high bits. The low bits number the rows of an `unnest`.
PLACE = "place in part"
_FIRST = f"select *, row_number() over () << 32 as {quoted(PLACE)}"
_RENUMBERED = f"select * replace (({quoted(PLACE)} >> 32 << 32) + row_number() over () as {quoted(PLACE)})"


def with_places(tree: exp.Query) -> exp.Query | None:
    """Add the last column PLACE to a query. Return None if it needs none, or if its SQL would see it."""
    holder = exp.Subquery(this=tree.copy())
    if not may_lose_order(tree):
        return None
    return holder.this if not tree.find(exp.Columns, exp.PositionalColumn) and _pass_on(holder) else None


def may_lose_order(tree: exp.Query) -> bool:
    return bool(tree.find(exp.Join) or subqueries(tree))


def only_filters(tree: exp.Query) -> bool:
    """Tell whether a query has joins, and they are all semi or anti joins on a single key."""
    joins = list(tree.find_all(exp.Join))
    are_filters = all(one.kind in ("SEMI", "ANTI") and len(one.args.get("using") or []) == 1 for one in joins)
    return bool(joins) and are_filters and not subqueries(tree)


def subqueries(tree: exp.Query) -> list[exp.Select]:
    """Return the subqueries that stand in an expression or a join, not in a `from` or a `with`."""
    holders = ((one, one.find_ancestor(exp.Select, exp.CTE, exp.From)) for one in tree.find_all(exp.Select))
    return [one for one, holder in holders if isinstance(holder, exp.Select)]


def _pass_on(node: exp.Expr) -> bool:
    if isinstance(node, exp.Union):
        return _pass_on(node.this) and _pass_on(node.expression)
    if isinstance(node, exp.Subquery):
        return _pass_on(node.this)
    if isinstance(node, exp.Select):
        return _through_select(node)
    if isinstance(node, exp.Table) and (cte := find_cte(node)):
        return _pass_on(cte.this)
    table = node.copy()
    table.set("alias", None)
    node.replace(exp.Subquery(this=_parsed(_FIRST).from_(table), alias=node.args["alias"]))
    return True


def _through_select(select: exp.Select) -> bool:
    source = select.args["from_"].this
    name = source.alias_or_name.lower()
    # Its `from` and `with` cannot see the name, and may use it for a table of their own.
    nodes = select.walk(prune=lambda node: node.parent is select and isinstance(node, exp.From | exp.With))
    mentions = (one for one in nodes if isinstance(one, exp.Identifier) and one.name.lower() == name)
    if any(_is_whole_row(one, select) for one in mentions):
        return False
    for item in select.expressions:
        if isinstance(item, exp.Star) or (item.is_star and item.text("table").lower() == name):
            star = item if isinstance(item, exp.Star) else item.this
            star.append("except_", exp.column(PLACE, quoted=True))
    select.append("expressions", exp.column(PLACE, quoted=True))
    is_passed_on = _pass_on(source)
    if any(item.find(exp.Explode, exp.Unnest) for item in select.expressions):
        rows = exp.Subquery()
        select.replace(_parsed(_RENUMBERED).from_(rows, copy=False))
        rows.set("this", select)
    return is_passed_on


def _is_whole_row(name: exp.Identifier, select: exp.Select) -> bool:
    """Tell whether a name means a table's whole row: `t`, `t.to_json()`, or a `t.*` in an expression."""
    holder = name.parent
    if isinstance(holder, exp.Column):
        return not holder.table or (holder.is_star and holder.parent is not select)
    return isinstance(holder, exp.Dot) and isinstance(holder.expression, exp.Func)


def _parsed(sql: str) -> exp.Select:
    return exp.maybe_parse(sql, dialect="duckdb")
