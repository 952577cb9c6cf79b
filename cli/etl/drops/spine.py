"""The way that documents take through a model: from a parent, through one `from` after another."""

from collections.abc import Callable, Collection, Iterator

from sqlglot import exp

from etl.compiler.parsing import clauses_of, find_cte, relation_name

# In a node's `meta`: documents pass through it; and the ephemeral model that it is the query of.
_ON_SPINE, _MODEL = "on spine", "ephemeral model"
_ACROSS_ROWS = {"distinct", "group", "having", "limit", "offset", "qualify", "sample"}


def written_out(tree: exp.Query, ephemeral: Callable[[str], exp.Query | None]) -> exp.Query:
    """Put each `with` entry and ephemeral model in its place, so that any part of the tree stands alone."""
    if any(clause.recursive for clause in tree.find_all(exp.With)):
        return tree
    # An entry comes before those that read it, so each is complete by the time that it is copied.
    for table in sorted(tree.find_all(exp.Table, bfs=False), key=_place):
        if not isinstance(table.this, exp.Identifier):
            continue
        alias = table.args.get("alias") or exp.TableAlias(this=table.this.copy())
        if entry := find_cte(table):
            inner = entry.this.copy()
            alias.set("columns", alias.columns or [one.copy() for one in entry.args["alias"].columns])
        elif found := ephemeral(name_of(table)):
            inner = written_out(found, ephemeral)
            inner.meta[_MODEL] = name_of(table)
        else:
            continue
        kept = {key: table.args.get(key) for key in ("joins", "pivots", "sample")}
        table.replace(exp.Subquery(this=inner, alias=alias, **kept))
    for clause in list(tree.find_all(exp.With)):
        clause.pop()
    for column in tree.find_all(exp.Column):
        column.set("db", None)
    return tree


def _place(node: exp.Expr) -> list[int]:
    steps = []
    while node.parent:
        steps.append(
            -1 if isinstance(node, exp.With) else node.index or 0 if isinstance(node, exp.CTE) else 0
        )
        node = node.parent
    return steps[::-1]


def name_of(table: exp.Table) -> str:
    return relation_name(table.db, table.name)


def relation_of(source: exp.Expr) -> str:
    """Empty for a query that the model itself holds."""
    if isinstance(source, exp.Table):
        return name_of(source)
    return source.this.meta.get(_MODEL, "") if isinstance(source, exp.Subquery) else ""


def mark_spine(node: exp.Expr, candidates: Collection[str]) -> list[str]:
    """Those of the candidates whose documents reach this query's result. The others are only looked up."""
    found: list[str] = []
    if isinstance(node, exp.Table):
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
    """The innermost first."""
    queries = tree.find_all(exp.Select, exp.SetOperation)
    return (query for query in reversed(list(queries)) if on_spine(query))


def ephemeral_around(node: exp.Expr) -> str | None:
    while _MODEL not in node.meta and node.parent:
        node = node.parent
    return node.meta.get(_MODEL)


def restricted(query: exp.Select, condition: exp.Expr) -> exp.Select:
    """Change it to read only the documents which meet the condition, where the others make no difference."""
    for table in [table for table in query.find_all(exp.Table) if on_spine(table)]:
        holders = (holder for holder in query.find_all(exp.Query) if _holds(holder, table))
        if not table.args.get("sample") and all(map(_is_row_by_row, holders)):
            rows = exp.select("*").from_(exp.table_(table.name, table.db or None, quoted=True))
            alias = table.args.get("alias") or exp.TableAlias(this=table.this.copy())
            table.replace(exp.Subquery(this=rows.where(condition), alias=alias))
    return query


def _holds(holder: exp.Expr, node: exp.Expr) -> bool:
    return node is holder or (node.parent is not None and _holds(holder, node.parent))


def _is_row_by_row(query: exp.Query) -> bool:
    items = query.expressions if isinstance(query, exp.Select) else []
    return not clauses_of(query) & _ACROSS_ROWS and not any(
        one.find(exp.Window, exp.AggFunc) for one in items
    )
