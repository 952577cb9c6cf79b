"""Bind the expressions of one `select`. Aggregates, windows and unnests become columns of earlier steps."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from sqlglot import exp

from etl.compiler.parser import to_sql
from etl.compiler.spark.scopes import Scope
from etl.compiler.spark.state import Field, Relation, State, function_name, line_of
from etl.compiler.spark.types import BIGINT, BOOLEAN, kind_of
from etl.compiler.sql_trees import is_aggregate, map_children, with_members

ROW_PLACE = "row place"
Translate = Callable[[exp.Expr, Scope | None], Relation]
_WRAPPERS = (exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)


class Lifted(NamedTuple):
    field: Field
    bound: exp.Expr


class Binder:
    def __init__(self, state: State, scope: Scope, translate: Translate) -> None:
        self._state = state
        self._scope = scope
        self._translate = translate
        self.aliases: dict[str, exp.Expr] = {}
        self.named_windows: dict[str, exp.Window] = {}
        self.places: list[Field] = []
        # In a grouped query, a name that is none of these means an alias before a column.
        self.group_keys: list[exp.Expr] | None = None
        self.aggregates: dict[str, Lifted] = {}
        self.windows: dict[str, Lifted] = {}
        self.unnests: dict[str, Lifted] = {}

    def bind(self, node: exp.Expr, shadowed: Collection[str] = ()) -> exp.Expr:
        """Return a copy whose columns go by their unique ids. `shadowed` are enclosing lambdas' variables."""
        if isinstance(node, exp.Column):
            return self._name(node, [part.name for part in node.parts], shadowed)
        if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func) and (path := _path(node.this)):
            return exp.Dot(  # text.lower()
                this=exp.paren(self._name(node, path, shadowed)),
                expression=self.bind(node.expression, shadowed),
            )
        if isinstance(node, exp.Query | exp.Exists) or (isinstance(node, exp.In) and node.args.get("query")):
            return self._subquery(node, shadowed)
        if isinstance(node, exp.Window):
            return self._window(node)
        if self._is_aggregate(node):
            keys, self.group_keys = self.group_keys, None
            bound, self.group_keys = self._call(node), keys
            return self._lift(self.aggregates, bound, function_name(node) or "aggregate")
        if isinstance(node, exp.Explode | exp.Unnest) or _is_named(node, "generate_subscripts"):
            return self._unnest(node)
        if isinstance(node, exp.PositionalColumn):
            return self._scope.visible[node.this.to_py() - 1].column
        if _is_named(node, ROW_PLACE):
            return exp.maybe_parse(" + ".join([*(one.id for one in self.places), "cast(1 as bigint)"]))
        self._refuse_unsupported(node)
        if isinstance(node, exp.Lambda):
            shadowed = {*shadowed, *(one.name.lower() for one in node.expressions)}
        elif isinstance(node, exp.Comprehension):
            variables = filter(None, [node.expression, node.args.get("position")])
            shadowed = {*shadowed, *(one.name.lower() for one in variables)}
        return _rebuilt(node, lambda child: self.bind(child, shadowed))

    def _is_aggregate(self, node: exp.Expr) -> bool:
        is_udf = isinstance(node, exp.Anonymous) and node.name.lower() in self._state.udfs
        return isinstance(node, _WRAPPERS) or (is_aggregate(node) and not is_udf)

    def _refuse_unsupported(self, node: exp.Expr) -> None:
        is_star = isinstance(node, exp.Star) and node.parent_select is node.parent
        if is_star or isinstance(node, exp.Columns):
            raise self._state.refusal(node, "a pattern of columns", "list the columns, with a Jinja loop")
        elements = node.expressions if isinstance(node, exp.Array) else []
        if any(isinstance(one, exp.Select | exp.SetOperation) for one in elements):
            fix = "write (select list(x order by ...) from ...)"
            raise self._state.refusal(node, "`array(select ...)`", fix)
        if isinstance(node, exp.Collate):
            raise self._state.refusal(node, "`collate`", "compare lower(x) or strip_accents(x)")
        if isinstance(node, exp.Any | exp.All) and node.find(exp.Select):
            raise self._state.refusal(node, f"`{node.key}` of a subquery", "use `in` or `exists`")

    def _name(self, node: exp.Expr, path: list[str], shadowed: Collection[str]) -> exp.Expr:
        first = path[0].lower()
        if first in shadowed:
            return with_members(exp.to_identifier(path[0], quoted=True), path[1:])
        found = self._scope.find(path)
        is_ungrouped = self.group_keys is not None and found not in self.group_keys and len(path) == 1
        if first in self.aliases and (found is None or is_ungrouped):
            alias, keys = self.aliases.pop(first), self.group_keys
            self.group_keys = None
            try:
                found = with_members(exp.paren(self.bind(alias), copy=False), path[1:])
            finally:
                self.aliases[first], self.group_keys = alias, keys
        if (found := found or self._scope.find_further(path)) is None:
            fix = "use the column's alias; reach out one subquery at most, and from `from` with `lateral`"
            raise self._state.refusal(node, f"the name `{'.'.join(path)}`", fix)
        return _at_line_of(node, found)

    def _subquery(self, node: exp.Expr, shadowed: Collection[str]) -> exp.Expr:
        self._state.combines_tables = True
        query = node.args["query"] if isinstance(node, exp.In) else node
        with self._state.nesting():
            rows = self._translate(node.this if isinstance(node, exp.Exists) else query, self._scope)
        if isinstance(node, exp.Exists):
            field = self._state.new_field("found", BOOLEAN)
            field.inline = f"exists (select 1 from ({rows.sql}))"
            return field.column
        if len(rows.fields) != 1:
            raise self._state.refusal(node, "a subquery of several columns here", "use a semi join")
        (only,) = rows.fields
        self._state.need(only)
        field = self._state.new_field("subquery", only.type)
        if not isinstance(node, exp.In):
            field.inline = f"(select {only.id} from ({rows.sql}))"
            return field.column
        field.inline, field.member = f"({rows.sql})", only.id
        return exp.In(this=self.bind(node.this, shadowed), expressions=[field.column])

    def _call(self, node: exp.Expr) -> exp.Expr:
        """Return an aggregate or a window function with its arguments bound."""
        if isinstance(node, _WRAPPERS):
            return _rebuilt(node, lambda child: self._call(child) if child is node.this else self.bind(child))
        return _rebuilt(node, self.bind)

    def _window(self, node: exp.Window) -> exp.Expr:
        whole = node.copy()
        while base := whole.args.get("alias"):
            whole.set("alias", None)
            for key, value in self.named_windows[base.name.lower()].copy().args.items():
                if key != "this" and not whole.args.get(key):
                    whole.set(key, value)
        bound = _rebuilt(whole, lambda child: self._call(child) if child is whole.this else self.bind(child))
        return self._lift(self.windows, bound, function_name(node.this) or "window")

    def _unnest(self, node: exp.Expr) -> exp.Expr:
        arguments = [self.bind(one) for one in node.iter_expressions()]
        if isinstance(node, exp.Anonymous):
            arguments = [exp.GenerateSeries(start=exp.Literal.number(1), end=exp.Length(this=arguments[0]))]
        is_nested = any(one.field in self._state.fields_in(arguments[0]) for one in self.unnests.values())
        type = self._state.type_of(arguments[0])
        if len(arguments) > 1 or is_nested or kind_of(type) not in ("list", "array", "unknown"):
            alternative = "unnest one list in each step, and spread a struct with `name.*`"
            raise self._state.refusal(node, "this use of `unnest`", alternative)
        if (sql := to_sql(arguments[0])) not in self.unnests:
            element = BIGINT if isinstance(node, exp.Anonymous) else type and type.children[0][1]
            self.unnests[sql] = Lifted(self._state.new_field("element", element), arguments[0])
            self._state.need(arguments[0])
        return self.unnests[sql].field.column

    def _lift(self, step: dict[str, Lifted], bound: exp.Expr, name: str) -> exp.Expr:
        if (sql := to_sql(bound)) not in step:
            step[sql] = Lifted(self._state.new_field(name, self._state.type_of(bound), bound), bound)
        return _at_line_of(bound, step[sql].field.column)


def _rebuilt(node: exp.Expr, bind: Callable[[exp.Expr], exp.Expr]) -> exp.Expr:
    rebuilt = map_children(node, bind)
    rebuilt.meta.update(node.meta)
    return rebuilt


def _at_line_of(origin: exp.Expr, node: exp.Expr) -> exp.Expr:
    if line := line_of(origin):
        node.meta["line"] = line
    return node


def _is_named(node: exp.Expr, name: str) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() == name


def _path(node: exp.Expr) -> list[str] | None:
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        return (start := _path(node.this)) and [*start, node.name]
    return [node.name] if isinstance(node, exp.Identifier) else None
