"""Put a query's `with` entries where they are read, so that selects can be followed through them."""

from collections import Counter

from sqlglot import exp

from etl.compiler.parser import find_cte

# In the `meta` of an entry's query: its name as it was written.
ENTRY = "entry"


def write_out_entries(tree: exp.Query) -> None:
    """One that is read twice stays, since the engine computes it once. It gets a name that nothing hides."""
    readers = [(table, cte) for table in tree.find_all(exp.Table) if (cte := find_cte(table))]
    counts = Counter(id(cte) for _, cte in readers)
    for number, cte in enumerate(list(tree.find_all(exp.CTE))):
        cte.this.meta[ENTRY] = cte.alias
        cte.args["alias"].set("this", exp.to_identifier(f"{cte.alias} {number}", quoted=True))
    for table, cte in readers:
        table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this.copy()))
        table.set("this", cte.args["alias"].this.copy())
    for table, cte in readers:
        is_plain = not (cte.alias_column_names or cte.args.get("materialized") or table.args.get("joins"))
        if counts[id(cte)] == 1 and is_plain and is_read_whole(table):
            kept = {key: table.args.get(key) for key in ("alias", "pivots", "sample")}
            clause = cte.parent
            table.replace(exp.Subquery(this=cte.this, **kept))
            cte.pop()
            if clause and not clause.expressions:
                clause.pop()


def is_read_whole(node: exp.Expr) -> bool:
    """Whether only `from` clauses lead to it. In an expression or a join, it could see an outer row."""
    through = (exp.From, exp.Subquery, exp.SetOperation, exp.CTE, exp.With)
    while holder := node.parent:
        if not isinstance(holder, through) and not (
            isinstance(holder, exp.Select) and isinstance(node, exp.From | exp.With)
        ):
            return False
        node = holder
    return True


def with_entries_of(tree: exp.Expr, part: exp.Query) -> exp.Query:
    """A query made from a tree's pieces, with the entries that it needs to stand alone."""
    entries = {cte.alias: cte for cte in tree.find_all(exp.CTE)}
    needed: dict[str, exp.Expr] = {}

    def collect(node: exp.Expr) -> None:
        own = {cte.alias for cte in node.find_all(exp.CTE)}
        for name in (table.name for table in node.find_all(exp.Table) if not table.db):
            if name in entries and name not in own and name not in needed:
                collect(entries[name].this)
                needed[name] = entries[name].copy()

    collect(part)
    if not needed:
        return part
    whole = exp.select("*").from_(exp.Subquery(this=part), copy=False)
    whole.set("with_", exp.With(expressions=list(needed.values())))
    return whole
