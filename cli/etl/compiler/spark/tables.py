"""Translate a `from` clause and its joins to Spark SQL."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain, count

from sqlglot import exp

from etl.compiler.spark.binder import Binder, Translate
from etl.compiler.spark.scalars import Scalars
from etl.compiler.spark.scopes import Scope, named
from etl.compiler.spark.state import Field, Key, Relation, State, listed
from etl.compiler.spark.types import BIGINT, kind_of
from etl.compiler.sql_trees import clauses_of

_UNSUPPORTED = {
    "sample": ("`using sample`", "sample with `order by {{ seeded_hash('doc_id') }} limit n`"),
    "pivots": ("`pivot`", "write one `filter (where ...)` aggregate for each column"),
    "laterals": ("`lateral view`", "write `cross join unnest(...)`"),
}


@dataclass
class Rows:
    """This is SQL that can stand after `from`, built up step by step. Its columns go by their ids."""

    state: State
    sql: str
    scope: Scope
    order: list[Key] = field(default_factory=list)

    @property
    def source(self) -> str:
        """Return the SQL, after adding the columns that the newly translated expressions need."""
        if needed := self.state.prerequisites:
            self.sql = f"(select *, {listed(needed)}\nfrom {self.sql})"
            needed.clear()
        return self.sql

    def with_columns(self, *columns: str) -> None:
        self.sql = f"(select *, {listed(columns)}\nfrom {self.source})"

    def keep(self, *conditions: str) -> None:
        for condition in conditions:
            self.sql = f"(select * from {self.source}\nwhere {condition})"


def refuse_clauses(state: State, node: exp.Expr) -> None:
    for clause, (what, alternative) in _UNSUPPORTED.items():
        if found := node.args.get(clause):
            raise state.refusal(found[0] if isinstance(found, list) else found, what, alternative)


class Tables:
    def __init__(
        self, state: State, scalars: Scalars, translate: Translate, read: Callable[[exp.Table], Relation]
    ) -> None:
        """`read` translates a stored table or a CTE to SQL that can stand after `from` as it is."""
        self._state = state
        self._scalars = scalars
        self._translate = translate
        self._read = read

    def joined(self, first: exp.Expr | None, joins: list[exp.Join], outer: Scope | None) -> Rows:
        rows = Rows(self._state, f"(select 1 as {self._state.unique('one')})", Scope(outer=outer))
        if first is not None and _is_series(first) and not self._is_fixed_range(first):
            self._explode(rows, first, keeps_empty=False)
        elif first is not None:
            rows = self._table(first, outer)
        is_after_comma = False
        for join in joins:
            # A comma binds less tightly than `join`, which these would show.
            if is_after_comma and (join.args.get("using") or join.side in ("RIGHT", "FULL")):
                raise self._state.refusal(join, "this join after a comma", "put the comma's table last")
            is_after_comma |= clauses_of(join) == {"this"} and not isinstance(join.this, exp.Unnest)
            self._join(rows, join)
        return rows

    def _table(self, node: exp.Expr, outer: Scope | None) -> Rows:
        refuse_clauses(self._state, node)
        if isinstance(node, exp.Subquery) and not isinstance(node.this, exp.Query | exp.Values | exp.Pivot):
            return self._table(node.this, outer)
        if joins := node.args.get("joins"):
            first = node.copy()
            first.set("joins", None)
            first.parent = node.parent  # so that it still finds the CTEs
            return self.joined(first, joins, outer)
        name = node.alias
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            relation, name = self._read(node), node.alias_or_name
        elif self._is_fixed_range(node):
            relation = self._range(node)
        elif isinstance(node, exp.Subquery | exp.Values | exp.Lateral) and not _is_series(node):
            with self._state.nesting() if isinstance(node, exp.Lateral) else nullcontext():
                relation = self._translate(node if isinstance(node, exp.Values) else node.this, outer)
            lateral = "lateral " * isinstance(node, exp.Lateral)
            relation = replace(relation, sql=f"{lateral}(\n{relation.sql}\n)")
        else:
            raise self._state.refusal(node, "a table function", "declare the file as a source or a seed")
        fields = renamed(relation.fields, node.alias_column_names)
        return Rows(self._state, relation.sql, Scope({name.lower(): fields}, fields, outer), relation.order)

    def _join(self, left: Rows, join: exp.Join) -> None:
        if join.method:
            what = f"a {join.method.lower()} join"
            raise self._state.refusal(join, what, "use `on`, with a window if need be")
        on, side = join.args.get("on"), join.side.lower()
        kind = join.kind.lower() if join.kind in ("SEMI", "ANTI") else ""
        if _is_series(join.this) and not self._is_fixed_range(join.this):
            is_plain = on is None or on == exp.true()
            if kind or join.args.get("using") or (side and (side != "left" or not is_plain)):
                raise self._state.refusal(join, "this join with a list", "unnest it in an earlier step")
            self._explode(left, join.this, keeps_empty=bool(side))
            if on is not None and not is_plain:
                left.keep(*self._scalars.condition(self._bind(on, left.scope)))
            return

        self._state.combines_tables = True
        outer = left.scope.outer
        right = self._table(join.this, left.scope if isinstance(join.this, exp.Lateral) else outer)
        both = Scope(left.scope.tables | right.scope.tables, left.scope.visible + right.scope.visible, outer)
        pairs = [
            (one, other)
            for name in join.args.get("using") or []
            if (one := named(left.scope.visible, name.name))
            and (other := named(right.scope.visible, name.name))
        ]
        terms = [one.column.eq(other.column) for one, other in pairs] + ([self._bind(on, both)] if on else [])
        own = {one.id for fields in right.scope.tables.values() for one in fields}
        is_inner = not (side or kind)
        condition = self._scalars.join_condition(exp.and_(*terms), own, is_inner) if terms else "true"
        manner = f"left {kind}" if kind else side or "inner"
        left.sql = f"{left.source}\n{manner} join {right.sql} on {condition}"
        if kind:
            return
        left.scope, left.order = both, left.order + right.order
        for one, other in pairs:
            merged = self._merged(left, one, other) if side == "full" else other if side == "right" else one
            both.visible = [merged if each is one else each for each in both.visible if each is not other]

    def _merged(self, rows: Rows, one: Field, other: Field) -> Field:
        either = exp.Coalesce(this=one.column, expressions=[other.column])
        merged = self._state.new_field(one.name, self._state.type_of(either), either)
        rows.with_columns(f"{self._scalars.sql(either)} as {merged.id}")
        return merged

    def _explode(self, rows: Rows, node: exp.Expr, keeps_empty: bool) -> None:
        state, call = self._state, node.this if isinstance(node, exp.Lateral | exp.Table) else node
        lists = [call] if isinstance(call, exp.GenerateSeries) else call.expressions or [call.this]
        bound = self._bind(lists[0], rows.scope)
        if len(lists) > 1 or kind_of(type := state.type_of(bound)) not in ("list", "array"):
            raise state.refusal(node, "this use of `unnest`", "unnest one list at a time")
        state.need(bound)
        element, position = state.new_field("", type.children[0][1]), state.new_field("position", BIGINT)
        usual_name = _series_name(call) if isinstance(call, exp.GenerateSeries) else "unnest"
        element.name = node.alias or usual_name
        values, index = state.unique("list"), state.unique("index")
        rows.with_columns(f"{self._scalars.sql(bound, runs_once=True)} as {values}")
        rows.with_columns(f"posexplode{'_outer' * keeps_empty}({values}) as ({index}, {element.id})")
        rows.with_columns(f"{index} + 1L as {position.id}")
        fields, ordinality = [element], call.args.get("offset") or node.args.get("ordinality")
        if ordinality:
            position.name = ordinality.name if isinstance(ordinality, exp.Expr) else "ordinality"
            fields.append(position)
        aliased = node if node.args.get("alias") else call
        fields = renamed(fields, aliased.alias_column_names)
        tables = rows.scope.tables | {aliased.alias.lower(): fields}
        rows.scope = Scope(tables, rows.scope.visible + fields, rows.scope.outer)
        rows.order = [*rows.order, Key(position)]

    def _is_fixed_range(self, node: exp.Expr) -> bool:
        is_series = isinstance(node, exp.Table) and isinstance(node.this, exp.GenerateSeries)
        if not is_series or node.args.get("ordinality"):
            return False
        return all(
            not one.find(exp.Column, exp.Query) and self._state.type_of(one).id in ("integer", "bigint")
            for one in node.this.iter_expressions()
        )

    def _range(self, node: exp.Expr) -> Relation:
        series = node.this
        start, end, step = (
            self._scalars.whole_number(series.args[key], "a range") if series.args.get(key) else default
            for key, default in (("start", 0), ("end", 0), ("step", 1))
        )
        end += 0 if series.args.get("is_end_exclusive") else 1 if step > 0 else -1
        value = self._state.new_field(node.alias or _series_name(series), BIGINT)
        place = self._state.new_field("place", BIGINT)
        columns = f"id as {value.id}, abs(id - {start}L) as {place.id}"
        return Relation(f"(select {columns} from range({start}, {end}, {step}))", [value], [Key(place)])

    def _bind(self, node: exp.Expr, scope: Scope) -> exp.Expr:
        return Binder(self._state, scope, self._translate).bind(node)


def _is_series(node: exp.Expr) -> bool:
    call = node.this if isinstance(node, exp.Lateral | exp.Table) else node
    return isinstance(call, exp.Unnest | exp.Explode | exp.GenerateSeries)


def _series_name(series: exp.Expr) -> str:
    return "range" if series.args.get("is_end_exclusive") else "generate_series"


def renamed(fields: list[Field], names: list[str]) -> list[Field]:
    """Give the fields these names. As in DuckDB, a name that repeats gets a number."""
    made: list[Field] = []
    for at, one in enumerate(fields):
        name = names[at] if at < len(names) else one.name
        options = chain([name], (f"{name}_{number}" for number in count(1)))
        made.append(replace(one, name=next(new for new in options if not named(made, new))))
    return made
