"""Inspect and rewrite parsed queries, for the compiler, the optimizer and the analysis of drops."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from sqlglot import exp

from etl.compiler.parser import find_cte

# The aggregates of DuckDB that sqlglot takes for plain functions. A test keeps this list complete.
_AGGREGATE_NAMES = """
    approx_count_distinct approx_top_k arbitrary arg_max_null arg_max_nulls_last arg_min_null
    arg_min_nulls_last bit_and bit_or bit_xor bitstring_agg combine_aggr count_star decimal_average
    entropy favg fsum geomean geometric_mean histogram histogram_exact json_group_array json_group_object
    json_group_structure kahan_sum kurtosis kurtosis_pop lttb mad mean product reservoir_quantile sem
    sum_no_overflow sumkahan variant_group_object wavg weighted_avg
"""
_OTHER_AGGREGATES = frozenset(_AGGREGATE_NAMES.split())


def clauses_of(node: exp.Expr) -> set[str]:
    return {key for key, value in node.args.items() if value}


def ancestors(node: exp.Expr) -> Iterator[exp.Expr]:
    while node.parent is not None:
        yield (node := node.parent)


def is_aggregate(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _OTHER_AGGREGATES
    return isinstance(node, exp.AggFunc | exp.Window | exp.List)


def has_recursive_cte(tree: exp.Expr) -> bool:
    return any(clause.recursive for clause in tree.find_all(exp.With))


def is_row_by_row(
    query: exp.Expr, mixes_rows: Callable[[exp.Expr], object] | None, also: Iterable[str] = ()
) -> bool:
    """Tell whether a query handles each input row by itself, with no clause such as `group by` or `limit`.

    `mixes_rows` is the caller's test of each column, join and `where`. `also` lists more clauses to accept.
    """
    if not clauses_of(query) <= {"expressions", "from_", "where", "joins", *also}:
        return False
    parts = [*query.expressions, *(query.args.get("joins") or []), *filter(None, [query.args.get("where")])]
    return not mixes_rows or not any(map(mixes_rows, parts))


def tables_read(tree: exp.Expr, in_unused_ctes: bool = False) -> Iterator[exp.Table]:
    """Yield the tables that a piece of a query reads, directly or through CTEs defined anywhere."""
    pending, seen = [tree], set()
    while pending:
        for table in pending.pop().walk(prune=lambda node: isinstance(node, exp.With) and not in_unused_ctes):
            if isinstance(table, exp.Table) and (cte := find_cte(table)):
                pending += [cte.this] * (id(cte) not in seen)
                seen.add(id(cte))
            elif isinstance(table, exp.Table):
                yield table


def inline(table: exp.Table, query: exp.Expr) -> exp.Subquery:
    """Replace a table with a subquery, which takes over its name, joins, pivots and sample."""
    kept = {key: table.args.get(key) for key in ("joins", "pivots", "sample")}
    return table.replace(exp.Subquery(this=query, alias=_alias(table), **kept))


def _alias(table: exp.Table) -> exp.TableAlias:
    return table.args.get("alias") or exp.TableAlias(this=table.this.copy())


def make_cte_names_unique(tree: exp.Query, numbers_all: bool = False) -> list[tuple[exp.Table, exp.CTE]]:
    """Number the CTEs whose names repeat, or all of them. Return each table that reads one, with its CTE."""
    readers = [(table, cte) for table in tree.find_all(exp.Table) if (cte := find_cte(table))]
    seen = Counter[str]()
    for position, cte in enumerate(list(tree.find_all(exp.CTE))):
        seen[cte.alias.lower()] += 1
        number = position if numbers_all else seen[cte.alias.lower()]
        if numbers_all or number > 1:
            cte.args["alias"].set("this", exp.to_identifier(f"{cte.alias} {number}", quoted=True))
    for table, cte in readers:
        if table.name != cte.alias:
            table.set("alias", _alias(table))
            table.set("this", cte.args["alias"].this.copy())
    return readers


def with_ctes_of(tree: exp.Expr, part: exp.Query) -> exp.Query:
    """Make `part` stand alone by adding the CTEs of `tree` that it reads. Their names must be unique."""
    ctes = {cte.alias: cte for cte in tree.find_all(exp.CTE)}
    needed: dict[str, exp.Expr] = {}

    def collect(node: exp.Expr) -> None:
        own = {cte.alias for cte in node.find_all(exp.CTE)}
        for name in (table.name for table in node.find_all(exp.Table) if not table.db):
            if name in ctes and name not in own and name not in needed:
                collect(ctes[name].this)
                needed[name] = ctes[name].copy()

    collect(part)
    if not needed:
        return part
    whole = exp.select("*").from_(exp.Subquery(this=part), copy=False)
    whole.set("with_", exp.With(expressions=list(needed.values())))
    return whole


def map_children(node: exp.Expr, change: Callable[[exp.Expr], exp.Expr]) -> exp.Expr:
    """Return a new node of the same type, with `change` applied to each child. `meta` is not copied."""

    def changed(value: object) -> object:
        if isinstance(value, list):
            return list(map(changed, value))
        return change(value) if isinstance(value, exp.Expr) else value

    return type(node)(**{key: changed(value) for key, value in node.args.items()})


def with_members(value: exp.Expr, names: list[str]) -> exp.Expr:
    """Return the expression that reaches into a struct by these names, as in `value."a"."b"`."""
    for name in names:
        value = exp.Dot(this=value.copy(), expression=exp.to_identifier(name, quoted=True))
    return value
