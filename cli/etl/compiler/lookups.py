"""Find the joins of a streamed query in which a part needs only the rows that match its own keys."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from etl.compiler.parsing import find_cte
from etl.compiler.resolving import STORED_SCHEMA


class KeyedJoin(NamedTuple):
    join: exp.Join
    # The driver's stored column, and the column of the joined rows that must equal it.
    column: str
    key: str

    @property
    def rows(self) -> exp.Select:
        """What is joined, as a query that stands alone."""
        tests_key_only = self.join.kind in ("SEMI", "ANTI") and len(self.join.args.get("using") or []) == 1
        joined = _standing_alone(self.join.this)
        return exp.select(exp.column(self.key, quoted=True) if tests_key_only else "*").from_(joined)

    def read_from(self, name: str) -> None:
        """Join a stored table of that name instead."""
        alias = self.join.this.alias_or_name
        table = exp.table_(name, STORED_SCHEMA, quoted=True)
        self.join.set("this", table.as_(alias, quoted=True) if alias else table)


def keyed_joins(tree: exp.Query, driver: exp.Table, columns: Sequence[str]) -> list[KeyedJoin]:
    stored = {name.lower(): name for name in columns}
    found: list[KeyedJoin] = []
    # A slice would lose the collation, and the name that DuckDB makes up.
    if tree.find(exp.Collate) or any("unnamed_subquery" in one.table for one in tree.find_all(exp.Column)):
        return found
    for join in tree.find_all(exp.Join):
        select = join.parent
        if not isinstance(select, exp.Select) or not _is_plain_relation(join.this):
            continue
        # After a comma, a join is with what follows the comma.
        if any(_clauses(earlier) == {"this"} for earlier in select.args["joins"][: join.index]):
            continue
        for own, key in _equalities(join, select.args["from_"].this.alias_or_name):
            if column := stored.get(_origin(select.args["from_"].this, own.lower(), driver) or ""):
                found.append(KeyedJoin(join, column, key))
                break
    return found


def _is_plain_relation(node: exp.Expr) -> bool:
    if _clauses(node) - {"this", "db", "alias"} or not isinstance(node.this, exp.Identifier | exp.Query):
        return False
    return not any(
        cte.parent.recursive or not _is_plain_relation(exp.Subquery(this=cte.this.copy()))  # type: ignore[union-attr]
        for cte in map(find_cte, node.find_all(exp.Table))
        if cte
    )


def _standing_alone(node: exp.Expr) -> exp.Expr:
    """A copy, with the `with` entries that it names written out."""
    holder = exp.Paren(this=node.copy())
    pairs = zip(node.find_all(exp.Table), holder.find_all(exp.Table), strict=True)
    for original, copied in list(pairs):
        if cte := find_cte(original):
            alias = (original.args.get("alias") or cte.args["alias"]).copy()
            alias.set("columns", alias.columns or [one.copy() for one in cte.args["alias"].columns])
            copied.replace(exp.Subquery(this=_standing_alone(cte.this), alias=alias))
    return holder.this


def _equalities(join: exp.Join, left: str) -> Iterator[tuple[str, str]]:
    """Pairs of columns, of the `from` side and of the joined side, that a match needs to be equal."""
    yield from ((name.name, name.name) for name in join.args.get("using") or [] if not join.method)
    condition, right = join.args.get("on"), join.this.alias_or_name.lower()
    if condition is None or join.method or not right:
        return
    for term in condition.flatten() if isinstance(condition, exp.And) else [condition]:
        sides = list(term.iter_expressions())
        if isinstance(term, exp.EQ) and all(isinstance(side, exp.Column) and not side.db for side in sides):
            for own, other in (sides, sides[::-1]):
                if other.text("table").lower() == right and own.text("table").lower() in ("", left.lower()):
                    yield own.name, other.name


def _origin(node: exp.Expr, name: str, driver: exp.Table) -> str | None:
    """The driver's column that reaches a relation's column unchanged."""
    if node.alias_column_names:
        return None
    if node is driver:
        return name
    if isinstance(node, exp.Table):
        return _origin(cte, name, driver) if (cte := find_cte(node)) and not cte.parent.recursive else None  # type: ignore[union-attr]
    if isinstance(node, exp.Subquery | exp.CTE):
        return _origin(node.this, name, driver)
    if isinstance(node, exp.Union):
        by_name = node.args.get("by_name")
        return _origin(node.this, name, driver) or (
            _origin(node.expression, name, driver) if by_name else None
        )
    if isinstance(node, exp.Select) and node.args.get("from_"):
        earlier = _selected(node, name)
        return earlier and _origin(node.args["from_"].this, earlier, driver)
    return None


def _selected(select: exp.Select, name: str) -> str | None:
    """The name in the `from` side of one of a select's columns, if it is passed on as it is."""
    own = ("", select.args["from_"].this.alias_or_name.lower())
    for item in select.expressions:
        value = item.unalias()
        if item.is_star:
            star = item.find(exp.Star)
            if item.text("table").lower() not in own or _clauses(star) - {"except_", "replace"}:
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


def _clauses(node: exp.Expr) -> set[str]:
    return {key for key, value in node.args.items() if value}
