"""Inline a query's CTEs, so that the optimizer can follow its selects through them."""

from collections import Counter

from sqlglot import exp

from etl.compiler.sql_trees import inline, make_cte_names_unique

# A key in the `meta` of a CTE's query, for the name that the CTE was written with.
CTE_NAME = "cte name"


def inline_ctes(tree: exp.Query) -> None:
    """Inline each CTE that is read once. One that is read twice stays, since the engine computes it once."""
    for cte in tree.find_all(exp.CTE):
        cte.this.meta[CTE_NAME] = cte.alias
    readers = make_cte_names_unique(tree, numbers_all=True)
    counts = Counter(id(cte) for _, cte in readers)
    for table, cte in readers:
        is_plain = not (cte.alias_column_names or cte.args.get("materialized") or table.args.get("joins"))
        if counts[id(cte)] == 1 and is_plain and _is_read_whole(table):
            clause = cte.parent
            inline(table, cte.this)
            cte.pop()
            if clause and not clause.expressions:
                clause.pop()


def _is_read_whole(node: exp.Expr) -> bool:
    """Tell whether only `from` clauses lead to a table. Elsewhere, a subquery could see an outer row."""
    through = (exp.From, exp.Subquery, exp.SetOperation, exp.CTE, exp.With)
    while holder := node.parent:
        if not isinstance(holder, through) and not (
            isinstance(holder, exp.Select) and isinstance(node, exp.From | exp.With)
        ):
            return False
        node = holder
    return True
