"""Decide whether a query can run on one stored part at a time, and how its rows are ordered."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlglot import exp

from etl.compiler.lookups import KeyedJoin, keyed_joins
from etl.compiler.parser import called, find_cte, named_tables, to_sql
from etl.compiler.queries import Query
from etl.compiler.row_order import only_filters, subqueries, with_places
from etl.compiler.sql_trees import clauses_of, is_aggregate, is_row_by_row, tables_read
from etl.formats.limits import PART_BYTES
from etl.store.records import STORED_AS_TEXT, Column, Version

PART_TABLE = "current part"
# A column that orders rows with equal keys, and is not stored.
TIE_BREAK = "tie break"

_SORTS_UNLIKE_ITS_TEXT = re.compile(f"ENUM|COLLATE|{STORED_AS_TEXT.pattern}")
_HASHED = (exp.Group, exp.Distinct, exp.Join, exp.Window, exp.Pivot, exp.Except, exp.Intersect)
# A smaller lookup costs a part less than its own rows do.
_WORTH_SLICING_ROWS = 50_000


class Slice(NamedTuple):
    """A slice is a joined table of which a part needs only the `rows` that match its own in `keys`."""

    name: str
    rows: exp.Query
    keys: list[tuple[str, str]]


@dataclass(frozen=True)
class Stream:
    """A stream is a query that runs once for each part of `driver`, which it reads as PART_TABLE."""

    driver: Version
    sql: str
    lookups: dict[str, Version]
    # The same query with the column PLACE, if its rows can change their order.
    placed_sql: str | None
    # The same rows, from a query that reads each of `slices` as a table.
    sliced: "Stream | None" = None
    slices: Sequence[Slice] = ()
    # Its joins only drop rows, by tables that fit in memory. Run as they are written, they keep the order.
    only_drops: bool = False


class SortKey(NamedTuple):
    column: str
    descending: bool = False
    nulls_first: bool = False


def split_into_streams(query: Query) -> list[Stream] | None:
    """Return streams whose results add up to the query's, or None if it must see all rows at once."""
    tree = query.tree.copy()
    drivers = _drivers(tree, tree, query.udfs)
    if not drivers:
        return None
    versions = [query.tables[table.name] for table in drivers]
    sides = {table.name for table in named_tables(tree) if not any(table is driver for driver in drivers)}
    lookups = {name: query.tables[name] for name in sorted(sides)}
    streams = []
    for current, version in zip(drivers, versions, strict=True):
        tables = dict(lookups)
        for table, other in zip(drivers, versions, strict=True):
            empty = replace(other, parts=[])
            name = PART_TABLE if table is current else f"no rows@{empty.content_id}"
            table.set("this", exp.to_identifier(name, quoted=True))
            if table is not current:
                tables[name] = empty
        lean, slices = _with_slices(tree, version, tables)
        # Every part reads the other lookups again, so they must be small beside what streams.
        if _bytes(_tables_in(lean, lookups)) > max(PART_BYTES, _bytes(versions) // 4):
            return None
        sliced = _stream(lean, version, tables) if slices else None
        streams.append(replace(_stream(tree, version, tables), sliced=sliced, slices=slices))
    return streams


def _stream(tree: exp.Query, driver: Version, lookups: dict[str, Version]) -> Stream:
    placed = with_places(tree)
    only_drops = only_filters(tree) and _bytes(list(lookups.values())) < PART_BYTES // 16
    return Stream(driver, to_sql(tree), lookups, to_sql(placed) if placed else None, only_drops=only_drops)


def _with_slices(
    tree: exp.Query, driver: Version, lookups: dict[str, Version]
) -> tuple[exp.Query, list[Slice]]:
    if "file_index" in map(str.lower, driver.column_names):
        return tree, []  # DuckDB gives that name to the number of a row's file
    tree, slices = tree.copy(), list[Slice]()
    current = next(table for table in named_tables(tree) if table.name == PART_TABLE)
    for keyed in keyed_joins(tree, current, driver.column_names):
        if _is_worth_slicing(keyed, driver, lookups):
            slices.append(Slice(f"slice {len(slices)}", keyed.rows, keyed.keys))
            keyed.read_from(slices[-1].name)
    return tree, slices


def _is_worth_slicing(keyed: KeyedJoin, driver: Version, lookups: dict[str, Version]) -> bool:
    """Tell whether a lookup is large, with rows short enough for a part's share to fit in memory."""
    read = [version for version in _tables_in(keyed.rows, lookups) if version.rows]
    row_bytes = max((version.usual_bytes / (version.rows or 1) for version in read), default=0)
    is_large = sum(version.rows or 0 for version in read) > _WORTH_SLICING_ROWS or _bytes(read) > PART_BYTES
    return is_large and row_bytes * max((part.rows for part in driver.parts), default=0) <= 4 * PART_BYTES


def _tables_in(tree: exp.Expr, lookups: dict[str, Version]) -> list[Version]:
    return list({one.name: lookups[one.name] for one in tables_read(tree) if one.name in lookups}.values())


def take_order(query: Query, columns: Sequence[Column]) -> tuple[Query, list[SortKey]]:
    """Take a last `order by` on the result's columns out of a query, to sort it in bounded memory."""
    order = query.tree.args.get("order")
    if not order or query.tree.args.get("limit") or query.tree.args.get("offset"):
        return query, []
    if isinstance(distinct := query.tree.args.get("distinct"), exp.Distinct) and distinct.args.get("on"):
        return query, []
    names = {name.lower(): name for name, kind in columns if not _SORTS_UNLIKE_ITS_TEXT.search(kind)}
    projected = {to_sql(item.unalias()): item.alias_or_name for item in query.tree.selects}
    keys = []
    for item in order.expressions:
        key = item.this
        is_bare = isinstance(key, exp.Column) and not key.table
        name = key.name if is_bare else projected.get(to_sql(key), "") if isinstance(key, exp.Column) else ""
        if key.is_int and 0 < int(key.name) <= len(columns):
            name = columns[int(key.name) - 1].name
        if name.lower() not in names:
            return query, []
        descending, nulls_first = bool(item.args.get("desc")), bool(item.args.get("nulls_first"))
        keys.append(SortKey(names[name.lower()], descending, nulls_first))
    tree = query.tree.copy()
    tree.set("order", None)
    return replace(query, tree=tree), keys


def with_row_hash(query: Query) -> Query:
    rows = exp.select("*", f'hash(whole_row) as "{TIE_BREAK}"').from_(query.tree.subquery("whole_row"))
    return replace(query, tree=rows)


def scrambles_order(query: Query) -> bool:
    """Tell whether the order of a query's rows depends on the timing of DuckDB's threads."""
    if query.tree.args.get("order"):
        return False
    hashed = query.tree.find(*_HASHED)
    is_distinct = any(union.args.get("distinct") for union in query.tree.find_all(exp.Union))
    return bool(hashed) or is_distinct or any(map(_may_be_a_join, subqueries(query.tree)))


def _may_be_a_join(subquery: exp.Select) -> bool:
    """Tell whether a subquery may run as a join. A scalar one does only if its `where` is correlated."""
    holder = subquery.parent.parent if isinstance(subquery.parent, exp.Subquery) else subquery.parent
    return isinstance(holder, exp.Exists | exp.In | exp.Any | exp.All) or bool(subquery.args.get("where"))


def _bytes(versions: Sequence[Version]) -> int:
    return sum(version.usual_bytes for version in versions)


def _drivers(node: exp.Expr, root: exp.Expr, udfs: Sequence[str]) -> list[exp.Table] | None:
    """Return the stored tables whose rows pass through `node` one by one, or None if it cannot stream."""
    clauses = clauses_of(node)
    if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
        if clauses - {"this", "db", "alias"}:
            return None
        if not (cte := find_cte(node)):
            return [node]
        readers = [table for table in root.find_all(exp.Table) if find_cte(table) is cte]
        return _drivers(cte.this, root, udfs) if len(readers) == 1 else None
    if isinstance(node, exp.Subquery) and clauses <= {"this", "alias"}:
        return _drivers(node.this, root, udfs)
    if isinstance(node, exp.Union) and clauses <= {"this", "expression", "by_name", "with_"}:
        left, right = _drivers(node.this, root, udfs), _drivers(node.expression, root, udfs)
        return left + right if left and right else None
    if isinstance(node, exp.Select) and "from_" in clauses:
        streams = is_row_by_row(node, lambda part: _stops_streaming(part, udfs), also=("laterals", "with_"))
        return _drivers(node.args["from_"].this, root, udfs) if streams else None
    return None


def _stops_streaming(part: exp.Expr, udfs: Sequence[str]) -> bool:
    """Tell whether a column, join or `where` needs all rows at once, or would repeat a lookup's UDFs."""
    if isinstance(part, exp.Join):
        is_full = part.kind == "OUTER" and not part.side
        if is_full or part.side in ("RIGHT", "FULL") or part.method == "POSITIONAL":
            return True
    nodes = part.walk(prune=lambda inner: isinstance(inner, exp.Query))
    return any(is_aggregate(node) or _repeats_udfs(node, udfs) for node in nodes)


def _repeats_udfs(lookup: exp.Expr, udfs: Sequence[str]) -> bool:
    """Tell whether a lookup calls a UDF, which would then run again for every part."""
    if isinstance(lookup, exp.Table):
        cte = find_cte(lookup)
        return cte is not None and not cte.parent.recursive and _repeats_udfs(cte.this, udfs)  # type: ignore[union-attr]
    if not isinstance(lookup, exp.Query):
        return False
    tables = list(lookup.find_all(exp.Table))
    return bool(tables and called(lookup, udfs)) or any(_repeats_udfs(table, udfs) for table in tables)
