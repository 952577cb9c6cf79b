"""Translate whole queries to Spark SQL: their CTEs, set operations and stored tables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import duckdb
from sqlglot import exp

from etl.compiler.parser import find_cte
from etl.compiler.queries import Query
from etl.compiler.spark.native import converted
from etl.compiler.spark.scalars import Scalars
from etl.compiler.spark.scopes import Scope, named
from etl.compiler.spark.selects import Select
from etl.compiler.spark.state import Ask, Field, Key, Relation, Scan, State, line_of, listed
from etl.compiler.spark.tables import Rows, Tables, refuse_clauses, renamed
from etl.compiler.spark.types import BIGINT, cast
from etl.compiler.sql_trees import clauses_of
from etl.compiler.stream_plans import PART_TABLE
from etl.store.records import Version


@dataclass
class Translation:
    relation: Relation
    state: State

    @property
    def text(self) -> str:
        """Return the SQL for a reader, with comments that explain its views and functions."""
        notes = [f"{scan.view} is {scan.version.relation}" for scan in self.state.scans]
        notes += [f"{call.name}() is DuckDB's {call.expression}" for call in self.state.calls]
        return "".join(f"-- {' '.join(note.splitlines())}\n" for note in notes) + self.relation.sql


def translate(query: Query, ask: Ask) -> Translation:
    state = State(ask, query.udfs)
    relation = _Queries(state, Scalars(state), query.tables).query(query.tree, None)
    state.need(*relation.fields)
    return Translation(relation, state)


class _Queries:
    def __init__(self, state: State, scalars: Scalars, stored: Mapping[str, Version]) -> None:
        self._state = state
        self._scalars = scalars
        self._stored = stored
        self._tables = Tables(state, scalars, self.query, self._read)
        # The translated CTEs, by the `id` of their nodes. The `sql` of each is its name.
        self._ctes: dict[int, Relation] = {}

    def query(self, node: exp.Expr, outer: Scope | None) -> Relation:
        state = self._state
        line, state.line = state.line, line_of(node) or state.line
        refuse_clauses(state, node)
        clause = node.args.get("with_")
        ctes = [self._cte(cte, outer) for cte in clause.expressions] if clause else []
        if isinstance(node, exp.Select):
            source = node.args.get("from_")
            rows = self._tables.joined(source and source.this, node.args.get("joins") or [], outer)
            relation = Select(state, self._scalars, self.query, node, rows).relation()
        else:
            relation = self._compound(node, outer)
            if any(node.args.get(key) for key in ("order", "limit", "offset")):
                rows = Rows(state, f"({relation.sql})", Scope({}, relation.fields, outer), relation.order)
                relation = Select(state, self._scalars, self.query, node, rows).relation()
        if ctes:
            recursive = "recursive " * any(_is_recursive(cte) for cte in node.args["with_"].expressions)
            relation = replace(relation, sql=f"with {recursive}" + ",\n".join(ctes) + f"\n{relation.sql}")
        state.line = line
        return relation

    def _compound(self, node: exp.Expr, outer: Scope | None) -> Relation:
        if isinstance(node, exp.Subquery):
            return self.query(node.this, outer)
        if isinstance(node, exp.Values):
            selects = [exp.select(*(row.expressions or [row.unnest()])) for row in node.copy().expressions]
            for column in zip(*(one.expressions for one in selects), strict=True):
                # Unlike in a union, a string takes the type of the other values.
                if any(one.is_string for one in column) and not any(one.find(exp.Column) for one in column):
                    type = self._scalars.common_type(*column)
                    for value in column:
                        value.replace(converted(value, type))
            relation = self._combined(node, "union all", [self.query(one, outer) for one in selects])
            names = [replace(one, name=f"col{at}") for at, one in enumerate(relation.fields)]
            return replace(relation, fields=names)
        if not isinstance(node, exp.SetOperation):
            raise self._state.refusal(node, f"`{node.key}`", "write a plain `select`")
        branches = [node.expression, node.this]
        # A long chain would nest too deep.
        while _continues(branches[-1], node):
            branches[-1:] = [branches[-1].expression, branches[-1].this]
        operator = node.key if node.args.get("distinct") else f"{node.key} all"
        return self._combined(node, operator, [self.query(one, outer) for one in reversed(branches)])

    def _combined(self, node: exp.Expr, operator: str, branches: list[Relation]) -> Relation:
        state = self._state
        columns: list[list[Field | None]]
        if node.args.get("by_name"):
            names = dict.fromkeys(one.name.lower() for branch in branches for one in branch.fields)
            columns = [[named(branch.fields, name) for branch in branches] for name in names]
        else:
            columns = [list(column) for column in zip(*(branch.fields for branch in branches), strict=True)]
        fields = []
        for column in columns:
            given = [one for one in column if one]
            type = state.united_type((one.type for one in given), node)
            fields.append(state.new_field(given[0].name, type, *given))

        # Of a stream's branches only one has rows, whose first place must still name their part.
        firsts = (one.order[0].field for one in branches if one.order)
        streamed = [first for first in firsts if PART_TABLE in first.reads]
        places = [
            [*([] if streamed else [f"{at}L"]), *_places(branch)] if operator == "union all" else []
            for at, branch in enumerate(branches)
        ]
        order = [Key(state.new_field("place", BIGINT, *streamed)) for _ in max(places, key=len)]
        if not order:
            state.check_comparable(node, *(one.type for one in fields))
            state.need(*fields)
        selects = []
        for at, branch in enumerate(branches):
            values = [
                self._scalars.sql_as(one.column, field.type)
                if (one := column[at])
                else cast("null", field.type)
                for column, field in zip(columns, fields, strict=True)
            ]
            values += [*places[at], *["0L"] * (len(order) - len(places[at]))]
            ids = [one.id for one in [*fields, *(key.field for key in order)]]
            selects.append(f"select {listed(map('{} as {}'.format, values, ids))} from ({branch.sql})")
        return Relation(f"\n{operator}\n".join(selects), fields, order)

    def _cte(self, cte: exp.CTE, outer: Scope | None) -> str:
        name, body = self._state.unique(cte.alias), cte.this

        def define(relation: Relation) -> None:
            fields = renamed(relation.fields, cte.alias_column_names)
            self._ctes[id(cte)] = Relation(name, fields, relation.order)

        if not _is_recursive(cte):
            define(relation := self.query(body, outer))
            sql = relation.sql
            if cte.args.get("materialized"):
                # Spark copies a CTE to each of its readers, unless the CTE holds a fence.
                sql = f"select * from ({sql}) where {self._scalars.fenced('true')}"
            return f"{name} as (\n{sql}\n)"
        if not isinstance(body, exp.Union) or body.args.get("distinct") or cte.args.get("key_expressions"):
            raise self._state.refusal(cte, "a recursive `union`", "use `union all`, or a `fixpoint` model")
        with self._state.nesting():
            start = self.query(body.this, outer)
            define(replace(start, order=[]))
            step = self.query(body.expression, outer)
        self._state.need(*start.fields, *step.fields)
        values = (
            self._scalars.sql_as(new.column, old.type)
            for new, old in zip(step.fields, start.fields, strict=True)
        )
        return (
            f"{name} as (\nselect {listed(one.id for one in start.fields)} from ({start.sql})\n"
            f"union all\nselect {listed(values)} from ({step.sql})\n)"
        )

    def _read(self, table: exp.Table) -> Relation:
        state = self._state
        if cte := find_cte(table):
            rows = self._ctes[id(cte)]
            own = {one.id: one for one in [*rows.fields, *(key.field for key in rows.order)]}.values()
            fresh = {one.id: state.new_field(one.name, one.type, one) for one in own}
            sql = f"(select {listed(f'{old} as {new.id}' for old, new in fresh.items())} from {rows.sql})"
            order = [key._replace(field=fresh[key.field.id]) for key in rows.order]
            return Relation(sql, [replace(fresh[one.id], name=one.name) for one in rows.fields], order)
        version = self._stored[table.name]
        fields = [state.new_field(name, duckdb.sqltype(type)) for name, type in version.columns]
        for one in fields:
            one.reads = frozenset([one.id])
        view, place = state.unique(version.relation), state.new_field("place", BIGINT)
        place.reads = frozenset([table.name])
        state.scans.append(Scan(view, table.name, version, fields, place))
        return Relation(view, fields, [Key(place)])


def _places(branch: Relation) -> list[str]:
    """Express a union branch's order as ascending numbers, which can share columns with another's."""
    if any(key != Key(key.field) or key.field.type != BIGINT for key in branch.order):
        return [f"cast(row_number() over (order by {listed(branch.order)}) as bigint)"]
    return [key.field.id for key in branch.order]


def _is_recursive(cte: exp.CTE) -> bool:
    return any(find_cte(table) is cte for table in cte.this.find_all(exp.Table))


def _continues(branch: exp.Expr, operation: exp.SetOperation) -> bool:
    own = clauses_of(operation) - {"with_", "order", "limit", "offset"}
    return type(branch) is exp.Union and type(operation) is exp.Union and clauses_of(branch) == own
