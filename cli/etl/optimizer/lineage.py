"""Read the chains in a query, following each column to the step that made it.

A select with anything that is not understood here ends a chain, and stays as it is written.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

from etl.compiler.parser import called
from etl.compiler.queries import INLINED, Query
from etl.compiler.sql_trees import (
    clauses_of,
    has_recursive_cte,
    is_aggregate,
    is_row_by_row,
    map_children,
    with_ctes_of,
    with_members,
)
from etl.errors import EtlError
from etl.optimizer.chains import Chain, Step, column, id_of
from etl.optimizer.ctes import CTE_NAME, inline_ctes
from etl.optimizer.hints import Hints
from etl.project.python.udf_index import Definition
from etl.store.records import Column

Describe = Callable[[exp.Query], list[Column]]
# Each column's name and id.
Columns = list[tuple[str, str]]

_TAIL = {"with_", "distinct", "order", "limit", "offset"}
_AFTER_WHERE = _TAIL | {"group", "having", "qualify", "windows"}
_VOLATILE = {"error", "nextval", "currval", "setseed", "uuidv4", "uuidv7", "gen_random_uuid", "sleep_ms"}
_UNFOLLOWED = (exp.Explode, exp.Unnest, exp.Columns, exp.PositionalColumn, exp.Star, exp.Collate, exp.Filter)
# Of these, only the first operand is computed for every row.
_GUARDING = (exp.And, exp.Or, exp.Coalesce, exp.If, exp.In)
# Each stage becomes a few nested selects, and the parsers' stacks are not endless.
_MOST_STAGES = 16


class _UnfollowedError(Exception):
    pass


@dataclass(frozen=True)
class Surroundings:
    query: Query
    model: str
    udfs: Mapping[str, Definition]
    hints: Hints
    describe: Describe


def read_chains(surroundings: Surroundings) -> list[Chain]:
    """Return the chains that call UDFs, outermost first. This changes the tree, but not its rows."""
    tree = surroundings.query.tree
    if tree.find(exp.Collate) or has_recursive_cte(tree):
        return []
    inline_ctes(tree)
    chains = (chain for chain in _chains_in(tree, surroundings) if any(step.udfs for step in chain.steps))
    return [chain for chain in chains if _stages(chain) <= _MOST_STAGES]


def _stages(chain: Chain) -> int:
    needs = (chain.needed_by([step.id]) for step in chain.steps if step.is_condition)
    return len({frozenset(step.sql for step in steps if step.udfs) for steps in needs})


def _chains_in(node: exp.Expr, surroundings: Surroundings) -> Iterator[Chain]:
    if not called(node, surroundings.udfs):
        return
    inner = [node.args.get(key) for key in ("this", "expression")]
    if isinstance(node, exp.Select):
        chain = _read(node, surroundings) or _read_where(node, surroundings)
        yield from filter(None, [chain])
        base = chain.base if chain else node
        inner = [base.args.get("from_"), *(base.args.get("joins") or [])]
    elif not isinstance(node, exp.From | exp.Join | exp.Subquery | exp.SetOperation | exp.CTE):
        return
    ctes = node.args["with_"].expressions if node.args.get("with_") else []
    for one in filter(None, [*inner, *ctes]):
        yield from _chains_in(one, surroundings)


def _read(select: exp.Select, surroundings: Surroundings) -> Chain | None:
    if not _is_link(select, _TAIL):
        return None
    chain = Chain(select, select, tail={key: select.args[key] for key in clauses_of(select) & _TAIL})
    try:
        chain.outputs = _Select(chain, select, surroundings).columns()
    except (_UnfollowedError, EtlError):
        return None
    distinct, order, names = chain.tail.get("distinct"), chain.tail.get("order"), _lower(chain.outputs)
    keys = [item.this for item in order.expressions] if order else []
    if (isinstance(distinct, exp.Distinct) and distinct.args.get("on")) or not all(
        key.is_int or (isinstance(key, exp.Column) and not key.table and key.name.lower() in names)
        for key in keys
    ):
        return None
    chain.drop_unused()
    return chain


def _read_where(select: exp.Select, surroundings: Surroundings) -> Chain | None:
    """Read a chain from the `where` of a select that does more, such as grouping, by moving it inward."""
    source, where = select.args.get("from_"), select.args.get("where")
    if not (source and where) or clauses_of(select) - _AFTER_WHERE - {"expressions", "from_", "where"}:
        return None
    inner = exp.Select(expressions=[exp.Star()], from_=source, where=where)
    name = source.this.alias_or_name
    alias = exp.TableAlias(this=exp.to_identifier(name, quoted=True)) if name else None
    select.set("where", None)
    select.set("from_", exp.From(this=exp.Subquery(this=inner, alias=alias)))
    if not (chain := _read(inner, surroundings)):
        select.set("from_", source)
        select.set("where", where)
    return chain


class _Select:
    """This adds one select's steps to a chain, after those of the selects that it reads."""

    def __init__(self, chain: Chain, select: exp.Select, surroundings: Surroundings) -> None:
        self._chain = chain
        self._select = select
        self._surroundings = surroundings
        self._names = _names_of(select, surroundings.model)
        self._aliases = {one.alias.lower(): one for one in select.expressions if isinstance(one, exp.Alias)}
        self._computed: dict[int, str | None] = {}
        self._tables: dict[str, Columns] = {}
        self._visible = self._source()

    def columns(self) -> Columns:
        if where := self._select.args.get("where"):
            for term in _terms(where.this):
                value = self._bind(_short_circuiting(term, self._surroundings.udfs))
                # A condition is only ever a test of columns, so that no engine moves or repeats a call.
                has_calls = called(value, self._surroundings.udfs)
                self._add(column(self._add(value)) if has_calls else value, is_condition=True)
        columns = [one for item in self._select.expressions for one in self._item(item)]
        if len(_lower(columns)) < len(columns):
            raise _UnfollowedError
        return columns

    def _source(self) -> Columns:
        chain, source = self._chain, self._select.args["from_"].this
        joins, inner = self._select.args.get("joins") or [], source.this
        is_plain = clauses_of(source) <= {"this", "alias"} and not source.alias_column_names
        if is_plain and not joins and isinstance(inner, exp.Select) and _is_link(inner):
            earlier = len(chain.steps)
            try:
                columns = _Select(chain, inner, self._surroundings).columns()
                self._tables[source.alias.lower()] = columns
                return columns
            except (_UnfollowedError, EtlError):
                del chain.steps[earlier:]
        chain.base, chain.inputs = self._select, {}
        visible = self._inputs("")
        self._tables[source.alias_or_name.lower()] = visible
        if joins:
            joined = [source, *(join.this for join in joins if join.kind not in ("SEMI", "ANTI"))]
            used = {part.name.lower() for one in self._own_columns() for part in one.parts}
            names = (one.alias_or_name for one in joined if one.alias_or_name.lower() in used)
            self._tables = {name.lower(): self._inputs(name) for name in names}
        return visible

    def _own_columns(self) -> Iterator[exp.Column]:
        for clause in filter(None, [*self._select.expressions, self._select.args.get("where")]):
            yield from clause.find_all(exp.Column)

    def _inputs(self, table: str) -> Columns:
        rows = exp.Select(from_=self._select.args["from_"].copy())
        rows.set("joins", [join.copy() for join in self._select.args.get("joins") or []] or None)
        owner = exp.to_identifier(table, quoted=True) if table else None
        rows.set("expressions", [exp.Column(this=exp.Star(), table=owner) if table else exp.Star()])
        columns = [(name, self._chain.new_id()) for name, _ in self._describe(rows)]
        self._chain.inputs |= {one: exp.column(name, table or None, quoted=True) for name, one in columns}
        return columns

    def _describe(self, query: exp.Query) -> list[Column]:
        return self._surroundings.describe(with_ctes_of(self._surroundings.query.tree, query))

    def _item(self, item: exp.Expr) -> Columns:
        if isinstance(item, exp.Star) or (isinstance(item, exp.Column) and item.is_star):
            return self._star(item)
        if isinstance(item, exp.Alias):
            return [(item.alias, self._aliased(item))]
        if not isinstance(item, exp.Column):
            raise _UnfollowedError  # its name would be made from its SQL
        own = _lower(self._tables.get(item.table.lower(), []) if item.table else self._visible)
        return [(own.get(item.name.lower(), (item.name,))[0], self._as_column(self._bind(item), item.name))]

    def _star(self, item: exp.Expr) -> Columns:
        star = item if isinstance(item, exp.Star) else item.this
        path = [part.name for part in item.parts[:-1]] if isinstance(item, exp.Column) else []
        excluded = star.args.get("except_") or []
        if clauses_of(star) - {"except_", "replace"} or any(one.text("table") for one in excluded):
            raise _UnfollowedError
        if len(path) == 1 and path[0].lower() in self._tables:
            columns = self._tables[path[0].lower()]
        else:
            columns = self._members(self._find(path)) if path else self._visible
        new = {one.alias.lower(): one for one in star.args.get("replace") or []}
        return [
            (new[name.lower()].alias, self._aliased(new[name.lower()]))
            if name.lower() in new
            else (name, one)
            for name, one in columns
            if name.lower() not in (left_out.name.lower() for left_out in excluded)
        ]

    def _members(self, struct: exp.Expr) -> Columns:
        one = self._as_column(struct)
        star = exp.Column(this=exp.Star(), table=column(one).this)
        rows = self._chain.as_select(self._chain.needed_by([one]), [column(one)])
        names = self._describe(exp.select(star).from_(rows.subquery()))
        return [(name, self._as_column(with_members(column(one), [name]), name)) for name, _ in names]

    def _aliased(self, item: exp.Alias) -> str:
        if id(item) not in self._computed:
            self._computed[id(item)], earlier = None, len(self._chain.steps)
            self._computed[id(item)] = self._as_column(self._bind(item.this), item.alias, earlier)
            if before := _lower(self._visible).get(item.alias.lower()):
                self._mark_edits(earlier, before[1])
        if not (found := self._computed[id(item)]):
            raise _UnfollowedError  # it is made from itself
        return found

    def _mark_edits(self, start: int, before: str) -> None:
        """Mark the steps from `start` on that edit the column `before`, or an edited form of it."""
        forms, steps = {before}, self._chain.steps
        for at in range(start, len(steps)):
            if len(read := forms.intersection(steps[at].reads)) == 1:
                steps[at] = replace(steps[at], edits=next(iter(read)))
            forms |= {steps[at].id} if read else set()

    def _as_column(self, value: exp.Expr, alias: str | None = None, own_from: int | None = None) -> str:
        steps, start = self._chain.steps, len(self._chain.steps) if own_from is None else own_from
        one = id_of(value.unnest() if isinstance(value, exp.Paren) else value) or self._add(value)
        if len(steps) > start and steps[-1].id == one:
            steps[-1] = replace(steps[-1], alias=alias)
        return one

    def _add(self, value: exp.Expr, is_condition: bool = False) -> str:
        known = self._surroundings.udfs
        calls = [call.name.lower() for call in value.find_all(exp.Anonymous, bfs=False)]
        udfs = tuple(name for name in calls if name in known)
        varies = bool(value.find(exp.Rand, exp.Uuid)) or any(
            not known[name].deterministic if name in known else name in _VOLATILE for name in calls
        )
        names = self._names.union(udfs)
        is_fixed = varies or not names.isdisjoint(self._surroundings.hints.fixed)
        step = Step(self._chain.new_id(), value, names, udfs, is_condition, is_fixed, varies)
        self._chain.steps.append(step)
        return step.id

    def _bind(
        self, node: exp.Expr, is_certain: bool = True, variables: frozenset[str] = frozenset()
    ) -> exp.Expr:
        """Copy an expression with ids for its columns. A call that runs for every row becomes a step."""
        is_udf = isinstance(node, exp.Anonymous) and node.name.lower() in self._surroundings.udfs
        is_method = isinstance(node, exp.Dot) and not isinstance(node.expression, exp.Identifier)
        if isinstance(node, exp.Query):
            self._describe(exp.select("1").from_(exp.Subquery(this=node.copy())))  # fails if it reads our row
            return node.copy()
        is_opaque = not is_udf and (is_aggregate(node) or _takes_a_name(node))
        if is_method or is_opaque or isinstance(node, _UNFOLLOWED):
            raise _UnfollowedError
        if isinstance(node, exp.Column):
            path = [part.name for part in node.parts]
            if node.is_star or (path[0].lower() in variables and len(path) > 1):
                raise _UnfollowedError
            return node.copy() if path[0].lower() in variables else self._find(path)
        if isinstance(node, exp.Lambda | exp.Comprehension):
            named = node.expressions or filter(None, [node.expression, node.args.get("position")])
            variables = variables.union(one.name.lower() for one in named)
            if variables & {*_lower(self._visible), *self._tables, *self._aliases}:
                raise _UnfollowedError  # which of the two a name means is the engine's to say
        rebuilt = map_children(
            node, lambda child: self._bind(child, is_certain and _always_computes(node, child), variables)
        )
        is_choice = isinstance(node, exp.Case | exp.Coalesce) and called(rebuilt, self._surroundings.udfs)
        return column(self._add(rebuilt)) if (is_udf or is_choice) and is_certain else rebuilt

    def _find(self, path: list[str]) -> exp.Expr:
        first = path[0].lower()
        value: exp.Expr
        if len(path) > 1 and (found := _lower(self._tables.get(first, [])).get(path[1].lower())):
            value, path = column(found[1]), path[1:]
        elif found := _lower(self._visible).get(first):
            value = column(found[1])
        elif first in self._aliases and first not in self._tables:
            item = self._aliases[first]
            # A literal takes its type from where it stands.
            is_literal = not item.find(exp.Column, exp.Func)
            value = exp.paren(item.this) if is_literal else column(self._aliased(item))
        else:
            raise _UnfollowedError
        return with_members(value, path[1:])


def _is_link(select: exp.Select, tail: Collection[str] = ()) -> bool:
    """Tell whether a select's clauses let it be part of a chain. `_bind` refuses aggregates later."""
    return bool(select.args.get("from_")) and is_row_by_row(select, None, also=tail)


def _always_computes(node: exp.Expr, child: exp.Expr) -> bool:
    if isinstance(node, exp.Case):
        return child.arg_key == "this" or (child.arg_key == "ifs" and child.index == 0)
    if isinstance(node, _GUARDING):
        return child.arg_key == "this"
    return not isinstance(node, exp.Lambda | exp.Comprehension | exp.Try)


def _terms(condition: exp.Expr) -> list[exp.Expr]:
    while isinstance(condition, exp.Paren):
        condition = condition.this
    if not isinstance(condition, exp.And):
        return [condition]
    return [*_terms(condition.left), *_terms(condition.right)]


def _short_circuiting(condition: exp.Expr, udfs: Collection[str]) -> exp.Expr:
    """Rewrite `and` and `or` around UDFs as `case`, since outside a `where` they compute both sides."""
    while isinstance(condition, exp.Paren):
        condition = condition.this
    if not isinstance(condition, exp.And | exp.Or) or not called(condition, udfs):
        return condition
    left, right = (_short_circuiting(side, udfs) for side in (condition.left, condition.right))
    if isinstance(condition, exp.Or):
        earlier = left if isinstance(condition.left, exp.Or) and isinstance(left, exp.Case) else None
        return (earlier or exp.case().when(left, exp.true())).when(right, exp.true())
    return exp.case().when(left, exp.case().when(right, exp.true()))


def _takes_a_name(node: exp.Expr) -> bool:
    """Tell whether a call makes a column's name a part of its value, as `struct_pack(n)` does."""
    name = node.name.lower() if isinstance(node, exp.Anonymous) else ""
    is_naming = isinstance(node, exp.Struct) or name in ("struct_insert", "struct_update", "union_value")
    members = node.expressions[name.startswith("struct") :] if is_naming else []
    return name == "alias" or any(not isinstance(one, exp.PropertyEQ) for one in members)


def _names_of(node: exp.Expr, model: str) -> frozenset[str]:
    """Return the names that a hint may use for a select: those of its model and of the CTE around it."""
    cte: list[str] = []
    while INLINED not in node.meta:
        cte = cte or ([node.meta[CTE_NAME]] if CTE_NAME in node.meta else [])
        if not node.parent:
            return frozenset(map(str.lower, [model, *cte]))
        node = node.parent
    return frozenset(map(str.lower, [node.meta[INLINED][0], *cte]))


def _lower(columns: Columns) -> dict[str, tuple[str, str]]:
    return {name.lower(): (name, one) for name, one in columns}
