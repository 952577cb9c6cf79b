"""Find a model's spine: the path of its documents from a parent, through one `from` after another."""

from collections.abc import Callable, Collection, Iterator

from sqlglot import exp

from etl.compiler.parser import find_cte, named_tables, relation_name
from etl.compiler.sql_trees import (
    ancestors,
    clauses_of,
    inline,
    is_row_by_row,
    make_cte_names_unique,
    tables_read,
)

# Keys in a node's `meta`: whether documents pass through it, and the ephemeral model whose query it is.
_ON_SPINE, _MODEL = "on spine", "ephemeral model"
# Besides those of a plain select, these clauses do not make one row's fate depend on another's.
_HARMLESS = ("this", "alias", "expression", "by_name", "with_", "laterals", "pivots", "windows", "order")


def with_ephemerals(tree: exp.Query, ephemeral: Callable[[str], exp.Query | None]) -> exp.Query:
    """Inline the ephemeral models that a query reads, and give each CTE a name that no other has."""
    tables = list(named_tables(tree))
    while tables:
        if query := ephemeral(name_of(table := tables.pop())):
            query.meta[_MODEL] = name_of(table)
            tables += named_tables(inline(table, query).this)
    make_cte_names_unique(tree)
    for column in tree.find_all(exp.Column):
        column.set("db", None)
    return tree


def name_of(table: exp.Table) -> str:
    return relation_name(table.db, table.name)


def relation_of(source: exp.Expr) -> str:
    """Return the table or ephemeral model that is read here, or "" for a subquery of the model's own."""
    if isinstance(source, exp.Table):
        return name_of(source)
    return source.this.meta.get(_MODEL, "") if isinstance(source, exp.Subquery) else ""


def mark_spine(node: exp.Expr, candidates: Collection[str]) -> list[str]:
    """Mark the spine, and return the candidates whose documents reach the result, not just a lookup."""
    found: list[str] = []
    if isinstance(node, exp.Table) and (cte := find_cte(node)):
        read = map(name_of, tables_read(cte.this, in_unused_ctes=True))
        if not cte.alias_column_names and any(name in candidates for name in read):
            # Inline a copy, since whatever else reads the CTE must still get all of its rows.
            return mark_spine(inline(node, cte.this.copy()), candidates)
    elif isinstance(node, exp.Table):
        found = [name for name in [name_of(node)] if name in candidates]
    elif isinstance(node, exp.Subquery | exp.Except | exp.Intersect):
        found = mark_spine(node.this, candidates)
    elif isinstance(node, exp.Union):
        found = mark_spine(node.this, candidates) + mark_spine(node.expression, candidates)
    elif isinstance(node, exp.Select) and (source := node.args.get("from_")):
        found = mark_spine(source.this, candidates) or _mark_joined(node, candidates)
        if found and not source.this.alias_or_name:
            source.this.set("alias", exp.TableAlias(this=exp.to_identifier("the documents", quoted=True)))
    if found:
        node.meta[_ON_SPINE] = True
    return list(dict.fromkeys(found))


def _mark_joined(select: exp.Select, candidates: Collection[str]) -> list[str]:
    for join in select.args.get("joins") or []:
        if join.kind not in ("ANTI", "SEMI") and (found := mark_spine(join.this, candidates)):
            if join.index == 0 and not join.side and not join.method:
                documents, other = join.this, select.args["from_"].this
                select.args["from_"].set("this", documents)
                join.set("this", other)
            return found
    return []


def on_spine(node: exp.Expr) -> bool:
    return bool(node.meta.get(_ON_SPINE))


def steps_of(tree: exp.Query) -> Iterator[exp.Query]:
    """Yield the selects and set operations on the spine, innermost first."""
    queries = tree.find_all(exp.Select, exp.SetOperation)
    return (query for query in reversed(list(queries)) if on_spine(query))


def ephemeral_around(node: exp.Expr) -> str | None:
    return next((one.meta[_MODEL] for one in (node, *ancestors(node)) if _MODEL in one.meta), None)


def restricted(query: exp.Select, condition: exp.Expr) -> exp.Select:
    """Make a query read only the documents that meet a condition, where the others make no difference."""
    for table in [table for table in query.find_all(exp.Table) if on_spine(table)]:
        holders = (holder for holder in ancestors(table) if isinstance(holder, exp.Query))
        if not table.args.get("sample") and all(map(_keeps_rows_apart, holders)):
            rows = exp.select("*").from_(exp.table_(table.name, table.db or None, quoted=True))
            inline(table, rows.where(condition))
    return query


def decides_alone(select: exp.Expr, clause: str) -> bool:
    """Tell whether a row that passes this clause is in the result, whatever becomes of the other rows."""
    after = {"limit", "offset", "distinct"} if clause == "qualify" else None
    if clauses_of(select) & after if after else not _keeps_rows_apart(select):
        return False
    return all(
        isinstance(holder, exp.Select | exp.Subquery)
        and _keeps_rows_apart(holder)
        and not holder.args.get("where")
        and all(join.side == "LEFT" for join in holder.args.get("joins") or [])
        for holder in ancestors(select)
        if isinstance(holder, exp.Query)
    )


def _keeps_rows_apart(query: exp.Expr) -> bool:
    return is_row_by_row(
        query, lambda part: part.arg_key == "expressions" and part.find(exp.Window, exp.AggFunc), _HARMLESS
    )
