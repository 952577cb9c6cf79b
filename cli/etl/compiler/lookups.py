"""Find the joins of a streamed query in which a part needs only the rows that match its own keys."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from etl.compiler.parser import find_cte
from etl.compiler.queries import STORED_SCHEMA
from etl.compiler.sql_trees import clauses_of, has_recursive_cte, inline


class KeyedJoin(NamedTuple):
    join: exp.Join
    # Pairs of a stored column of the streamed table and the joined column that must equal it.
    keys: list[tuple[str, str]]

    @property
    def rows(self) -> exp.Select:
        """Return the joined side as a query that stands alone."""
        using = self.join.args.get("using") if self.join.kind in ("SEMI", "ANTI") else None
        columns = [exp.column(name.name, quoted=True) for name in using] if using else [exp.Star()]
        return exp.select(*columns).from_(_standing_alone(self.join.this))

    def read_from(self, name: str) -> None:
        """Change the join so that it reads the stored table of this name instead."""
        alias = self.join.this.alias_or_name
        table = exp.table_(name, STORED_SCHEMA, quoted=True)
        self.join.set("this", table.as_(alias, quoted=True) if alias else table)


def keyed_joins(tree: exp.Query, driver: exp.Table, columns: Sequence[str]) -> list[KeyedJoin]:
    # A slice would lose a collation, and the name that DuckDB makes up for a subquery.
    is_named = not any("unnamed_subquery" in column.table for column in tree.find_all(exp.Column))
    if tree.find(exp.Collate) or not is_named or has_recursive_cte(tree):
        return []
    stored = {name.lower(): name for name in columns}
    found = []
    for join in filter(_is_plain, tree.find_all(exp.Join)):
        left = join.parent.args["from_"].this  # type: ignore[union-attr]
        pairs = _equalities(join, left.alias_or_name.lower())
        keys = [(stored.get(_origin(left, own.lower(), driver) or "", ""), key) for own, key in pairs]
        if keys and all(column for column, _ in keys):
            found.append(KeyedJoin(join, keys))
    return found


def _is_plain(join: exp.Join) -> bool:
    if not isinstance(select := join.parent, exp.Select) or join.method:
        return False
    # After a comma, a join is with what follows the comma.
    if any(clauses_of(earlier) == {"this"} for earlier in select.args["joins"][: join.index]):
        return False
    rows = join.this
    return clauses_of(rows) <= {"this", "db", "alias"} and isinstance(rows.this, exp.Identifier | exp.Query)


def _standing_alone(node: exp.Expr) -> exp.Expr:
    """Return a copy of a table or subquery, with the CTEs that it reads inlined."""
    holder = exp.Paren(this=node.copy())
    pairs = zip(node.find_all(exp.Table), holder.find_all(exp.Table), strict=True)
    for original, copied in list(pairs):
        if cte := find_cte(original):
            alias = (original.args.get("alias") or cte.args["alias"]).copy()
            alias.set("columns", alias.columns or [one.copy() for one in cte.args["alias"].columns])
            copied.set("alias", alias)
            inline(copied, _standing_alone(cte.this))
    return holder.this


def _equalities(join: exp.Join, left: str) -> list[tuple[str, str]]:
    """Return the pairs of columns, of the `from` side and the joined side, that a match makes equal.

    There are none if more decides a match: a key like `source` alone could give each part the whole lookup.
    """
    pairs = [(name.name, name.name) for name in join.args.get("using") or []]
    condition, right = join.args.get("on"), join.this.alias_or_name.lower()
    for term in condition.flatten() if isinstance(condition, exp.And) else filter(None, [condition]):
        if len(columns := list(term.find_all(exp.Column))) < 2:
            continue
        own, other = sorted(columns, key=lambda column: column.table.lower() == right)[:2]
        is_simple = isinstance(term, exp.EQ) and all(one.parent is term and not one.db for one in columns)
        if not (is_simple and right and other.table.lower() == right and own.table.lower() in ("", left)):
            return []
        pairs.append((own.name, other.name))
    return pairs


def _origin(node: exp.Expr, name: str, driver: exp.Table) -> str | None:
    """Return the column of the streamed table that reaches `node` unchanged as `name`, if any."""
    if node.alias_column_names:
        return None
    if node is driver:
        return name
    if isinstance(node, exp.Table):
        return _origin(cte, name, driver) if (cte := find_cte(node)) else None
    if isinstance(node, exp.Subquery | exp.CTE):
        return _origin(node.this, name, driver)
    if isinstance(node, exp.Union):
        found = _origin(node.this, name, driver)
        return found or (_origin(node.expression, name, driver) if node.args.get("by_name") else None)
    if isinstance(node, exp.Select) and node.args.get("from_"):
        earlier = _selected(node, name)
        return earlier and _origin(node.args["from_"].this, earlier, driver)
    return None


def _selected(select: exp.Select, name: str) -> str | None:
    """Return the name that a select's column has in its `from`, if it is passed on unchanged."""
    own = ("", select.args["from_"].this.alias_or_name.lower())
    for item in select.expressions:
        value = item.unalias()
        if item.is_star:
            star = item.find(exp.Star)
            if item.text("table").lower() not in own or clauses_of(star) - {"except_", "replace"}:
                return None
            if name in (one.alias.lower() for one in star.args.get("replace") or []):
                return None
            if name not in (one.name.lower() for one in star.args.get("except_") or []):
                return name
        elif item.alias_or_name.lower() == name:
            is_own = isinstance(value, exp.Column) and value.table.lower() in own
            return value.name.lower() if is_own else None
        elif item.find(exp.Columns) or (isinstance(value, exp.Explode) and not item.alias):
            return None  # it may give a column of that name
    return None
