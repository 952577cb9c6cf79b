"""Translate one `select` to Spark SQL, clause by clause in the order in which DuckDB applies them."""

from dataclasses import dataclass

from sqlglot import exp

from etl.compiler.parser import to_sql
from etl.compiler.spark.aggregates import Aggregates
from etl.compiler.spark.binder import Binder, Lifted, Translate
from etl.compiler.spark.scalars import Scalars
from etl.compiler.spark.state import Key, Relation, State, direction, listed
from etl.compiler.spark.tables import Rows
from etl.compiler.spark.types import BIGINT, cast


@dataclass
class _Item:
    name: str
    bound: exp.Expr


class Select:
    def __init__(
        self, state: State, scalars: Scalars, translate: Translate, node: exp.Expr, rows: Rows
    ) -> None:
        self._state = state
        self._scalars = scalars
        self._node = node
        self._rows = rows
        self._binder = Binder(state, rows.scope, translate)
        self._binder.named_windows = {one.name.lower(): one for one in node.args.get("windows") or []}
        self._binder.places = [key.field for key in rows.order if key.field.type == BIGINT]
        self._items: list[_Item] = []
        self._keys: list[Lifted] = []

    def relation(self) -> Relation:
        node, rows, binder = self._node, self._rows, self._binder
        self._bind_items()
        if where := node.args.get("where"):
            rows.keep(*self._scalars.condition(binder.bind(where.this)))
        keys = self._group_keys()
        is_grouped = bool(node.args.get("group") or node.args.get("having") or binder.aggregates)
        binder.group_keys = keys if is_grouped else None
        having, qualify = (one and binder.bind(one.this) for one in map(node.args.get, ("having", "qualify")))
        order = self._written_order()
        distinct = node.args.get("distinct")
        on = distinct.args.get("on") if isinstance(distinct, exp.Distinct) else None
        distinct_on = [self._item_or(one) for one in on.expressions] if on else []

        if is_grouped or binder.aggregates:
            self._group(keys)
        if having:
            rows.keep(*self._scalars.condition(self._grouped(having)))
        self._add_windows()
        if qualify:
            rows.keep(*self._scalars.condition(self._grouped(qualify)))
        self._unnest()
        if distinct_on:
            self._keep_first(distinct_on, order)
        return self._limited(self._projected(order, is_distinct=bool(distinct) and not on))

    def _bind_items(self) -> None:
        written = self._node.expressions if isinstance(self._node, exp.Select) else []
        self._binder.aliases = {one.alias.lower(): one.this for one in written if isinstance(one, exp.Alias)}
        for item in written or [exp.Star()]:
            if item.is_star and not isinstance(item, exp.Subquery):
                for name, value, is_bound in self._rows.scope.expand(item, self._state):
                    self._items.append(_Item(name, value if is_bound else self._binder.bind(value)))
            else:
                is_named = isinstance(item, exp.Alias | exp.Column | exp.Dot)
                name = item.alias_or_name if is_named else to_sql(item)
                self._items.append(_Item(name, self._binder.bind(item.unalias())))

    def _item_or(self, node: exp.Expr, by_name: bool = True) -> exp.Expr:
        """Bind a key of a clause like `order by`, where a number or a bare name can mean a result column."""
        node = node.unnest() if isinstance(node, exp.Paren) and not node.find(exp.Query) else node
        if node.is_int and 0 < node.to_py() <= len(self._items):
            return self._items[node.to_py() - 1].bound
        if by_name and isinstance(node, exp.Column) and not node.table:
            for item in self._items:
                if item.name.lower() == node.name.lower():
                    return item.bound
        return self._binder.bind(node)

    def _group_keys(self) -> list[exp.Expr]:
        if not (group := self._node.args.get("group")):
            return []
        if group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
            fix = "unite one query for each grouping"
            raise self._state.refusal(group, "a rollup, cube or grouping set", fix)
        if group.args.get("all"):
            binder = self._binder
            lifted = {one.field for one in (*binder.aggregates.values(), *binder.windows.values())}
            found = [(item.bound, set(self._state.fields_in(item.bound))) for item in self._items]
            return [bound.unnest() for bound, fields in found if fields and not fields & lifted]
        written = (one.expressions if isinstance(one, exp.Tuple) else [one] for one in group.expressions)
        return [self._item_or(key, by_name=False).unnest() for keys in written for key in keys]

    def _written_order(self) -> list[tuple[exp.Expr, bool, bool]]:
        order = []
        for item in self._node.args["order"].expressions if self._node.args.get("order") else []:
            is_all = isinstance(item.this, exp.Var) and item.this.name.upper() == "ALL"
            for bound in [one.bound for one in self._items] if is_all else [self._item_or(item.this)]:
                order.append((bound, bool(item.args.get("desc")), bool(item.args.get("nulls_first"))))
        return order

    def _group(self, keys: list[exp.Expr]) -> None:
        state, rows = self._state, self._rows
        state.need(*keys)
        for key in dict.fromkeys(keys):
            state.check_comparable(key, state.type_of(key))
            if any(one.field in state.fields_in(key) for one in self._binder.unnests.values()):
                raise state.refusal(key, "grouping by `unnest`", "unnest in an earlier step")
            is_column = isinstance(key, exp.Column) and not state.fields[key.name].inline
            field = state.fields[key.name] if is_column else state.new_field("key", state.type_of(key), key)
            self._keys.append(Lifted(field, key))
            if not is_column:
                rows.with_columns(f"{self._scalars.sql(key, runs_once=True)} as {field.id}")
        aggregates = Aggregates(state, self._scalars, rows.order)
        ids = [key.field.id for key in self._keys]
        columns = [
            f"{aggregates.aggregate(bound, field.type)} as {field.id}"
            for field, bound in self._binder.aggregates.values()
        ]
        grouping = f"\ngroup by {listed(ids)}" if ids else ""
        rows.sql = f"(select {listed(ids + columns) or 'count(*)'}\nfrom {rows.source}{grouping})"
        rows.order = []

    def _grouped(self, bound: exp.Expr) -> exp.Expr:
        keys = {key.bound: key.field for key in self._keys}
        return bound.transform(lambda node: keys[node].column if node in keys else node) if keys else bound

    def _add_windows(self) -> None:
        aggregates = Aggregates(self._state, self._scalars, self._rows.order)
        if columns := [
            f"{aggregates.window(self._grouped(bound), field.type)} as {field.id}"  # type: ignore[arg-type]
            for field, bound in self._binder.windows.values()
        ]:
            self._rows.with_columns(*columns)

    def _unnest(self) -> None:
        """Unnest the select's lists side by side, filling up the shorter ones with nulls."""
        state, rows = self._state, self._rows
        if not (lists := {state.unique("list"): lifted for lifted in self._binder.unnests.values()}):
            return
        values = [self._scalars.sql(self._grouped(one.bound), runs_once=True) for one in lists.values()]
        rows.with_columns(*(f"{sql} as {name}" for name, sql in zip(lists, values, strict=True)))
        index, entry = state.unique("index"), state.unique("entry")
        position = state.new_field("position", BIGINT)
        rows.with_columns(*(f"coalesce({name}, array()) as {name}_all" for name in lists))
        zipped = f"arrays_zip({listed(f'{name}_all' for name in lists)})"
        rows.with_columns(f"posexplode({zipped}) as ({index}, {entry})")
        elements = (f"{entry}.{name}_all as {lifted.field.id}" for name, lifted in lists.items())
        rows.with_columns(*elements, f"{cast(index, BIGINT)} as {position.id}")
        rows.order = [*rows.order, Key(position)]

    def _keep_first(self, keys: list[exp.Expr], order: list[tuple[exp.Expr, bool, bool]]) -> None:
        scalars, rows, number = self._scalars, self._rows, self._state.unique("number")
        self._state.check_comparable(self._node, *map(self._state.type_of, keys))
        self._state.need(*keys, *(bound for bound, _, _ in order))
        sorting = [
            f"{scalars.sql(scalars.orderable(self._grouped(bound)))} {direction(*way)}"
            for bound, *way in order
        ]
        partition = listed(scalars.sql(self._grouped(key)) for key in keys)
        sorting += map(str, rows.order)
        window = f"partition by {partition} order by {listed(sorting) or 'true'}"
        rows.with_columns(f"row_number() over ({window}) as {number}")
        rows.keep(f"{number} = 1")

    def _projected(self, order: list[tuple[exp.Expr, bool, bool]], is_distinct: bool) -> Relation:
        state, scalars = self._state, self._scalars
        columns, fields, keys = [], [], []

        def add(name: str, bound: exp.Expr) -> None:
            fields.append(state.new_field(name, state.type_of(bound), bound))
            columns.append(f"{scalars.sql(bound, runs_once=True)} as {fields[-1].id}")

        shown = [self._grouped(item.bound) for item in self._items]
        for item, bound in zip(self._items, shown, strict=True):
            add(item.name, bound)
        for bound, descending, nulls_first in order:
            bound = self._grouped(bound)
            if is_distinct and bound not in shown and not set(shown).issuperset(bound.find_all(exp.Column)):
                raise state.refusal(bound, "`distinct` in the order of other columns", "select them too")
            if (key := scalars.orderable(bound)) not in shown:
                add("order", key)
            keys.append(Key(fields[shown.index(key) if key in shown else -1], descending, nulls_first))
        state.need(*(key.field for key in keys), *(fields if is_distinct else []))
        state.check_comparable(self._node, *(one.type for one in fields if is_distinct))
        carried = [] if is_distinct else self._rows.order
        columns += dict.fromkeys(key.field.id for key in carried)
        sql = f"select {'distinct ' * is_distinct}" + ",\n  ".join(columns) + f"\nfrom {self._rows.source}"
        return Relation(sql, fields[: len(shown)], keys + carried)

    def _limited(self, relation: Relation) -> Relation:
        clauses = []
        for word in ("limit", "offset"):
            if clause := self._node.args.get(word):
                options = clause.args.get("limit_options")
                if options and (options.args.get("percent") or options.args.get("with_ties")):
                    raise self._state.refusal(clause, "this kind of `limit`", "give a number of rows")
                count = clause.args.get("count") or clause.expression
                if count.name.upper() not in ("ALL", "NULL") and not isinstance(count, exp.Null):
                    clauses.append(f"{word} {self._scalars.whole_number(count, f'a `{word}`')}")
        if clauses:
            order = f"order by {listed(relation.order)} " if relation.order else ""
            relation.sql = f"select * from ({relation.sql})\n{order}{' '.join(clauses)}"
        return relation
