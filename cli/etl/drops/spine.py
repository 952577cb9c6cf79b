"""The way that documents take through a model: from a parent, through one `from` after another."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator

from sqlglot import exp

from etl.compiler.parser import clauses_of, find_cte, named_tables, relation_name

# In a node's `meta`: documents pass through it; the ephemeral model that it is the query of; it names none.
_ON_SPINE, _MODEL, _IS_STORED = "on spine", "ephemeral model", "is stored"
_ACROSS_ROWS = {"distinct", "group", "having", "limit", "offset", "qualify", "sample"}


def written_out(tree: exp.Query, ephemeral: Callable[[str], exp.Query | None]) -> exp.Query:
    """Put each ephemeral model in its place, and give each `with` entry a name that no other has."""
    while tables := [one for one in named_tables(tree) if not one.meta.get(_IS_STORED)]:
        for table in tables:
            table.meta[_IS_STORED] = True
            if query := ephemeral(name_of(table)):
                query.meta[_MODEL] = name_of(table)
                _put(query, table)
    readers = [(table, entry) for table in tree.find_all(exp.Table) if (entry := find_cte(table))]
    seen = Counter[str]()
    for entry in tree.find_all(exp.CTE):
        seen[entry.alias.lower()] += 1
        if (count := seen[entry.alias.lower()]) > 1:
            entry.args["alias"].set("this", exp.to_identifier(f"{entry.alias} {count}", quoted=True))
    for table, entry in readers:
        if table.name != entry.alias:
            table.set("alias", _alias(table))
            table.set("this", entry.args["alias"].this.copy())
    for column in tree.find_all(exp.Column):
        column.set("db", None)
    return tree


def _alias(table: exp.Table) -> exp.TableAlias:
    return table.args.get("alias") or exp.TableAlias(this=table.this.copy())


def _put(query: exp.Expr, table: exp.Table) -> exp.Subquery:
    kept = {key: table.args.get(key) for key in ("joins", "pivots", "sample")}
    return table.replace(exp.Subquery(this=query, alias=_alias(table), **kept))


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
    if isinstance(node, exp.Table) and (entry := find_cte(node)):
        # A copy, since whatever else reads the entry must still get all of its rows.
        if not entry.alias_column_names and _reads(entry, candidates):
            return mark_spine(_put(entry.this.copy(), node), candidates)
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


def _reads(entry: exp.CTE, candidates: Collection[str]) -> bool:
    pending, seen = [entry], {id(entry)}
    while pending:
        for table in pending.pop().this.find_all(exp.Table):
            if not (other := find_cte(table)) and name_of(table) in candidates:
                return True
            if other and id(other) not in seen:
                seen.add(id(other))
                pending.append(other)
    return False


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
            _put(rows.where(condition), table)
    return query


def decides_alone(select: exp.Expr, clause: str) -> bool:
    """Whether a row that passes this clause is in the result, whatever becomes of the other rows."""
    after = {"limit", "offset", "distinct"} if clause == "qualify" else None
    if clauses_of(select) & after if after else not _is_row_by_row(select):
        return False
    while holder := select.parent:
        if isinstance(select := holder, exp.Query) and not (
            isinstance(holder, exp.Select | exp.Subquery)
            and _is_row_by_row(holder)
            and not holder.args.get("where")
            and all(join.side == "LEFT" for join in holder.args.get("joins") or [])
        ):
            return False
    return True


def _holds(holder: exp.Expr, node: exp.Expr) -> bool:
    return node is holder or (node.parent is not None and _holds(holder, node.parent))


def _is_row_by_row(query: exp.Expr) -> bool:
    items = query.expressions if isinstance(query, exp.Select) else []
    return not clauses_of(query) & _ACROSS_ROWS and not any(
        one.find(exp.Window, exp.AggFunc) for one in items
    )
