"""Translate aggregates and window functions to Spark SQL."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from etl.compiler.spark.native import converted
from etl.compiler.spark.scalars import Scalars, is_present, sort_key
from etl.compiler.spark.state import Key, State, direction, function_name, listed
from etl.compiler.spark.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    INTEGERS,
    NUMBERS,
    SIGNED,
    VARCHAR,
    Type,
    cast,
    is_plain,
)

_ON_DOUBLES = {"avg": "avg", "mean": "avg", "stddev": "stddev_samp", "variance": "var_samp"}
_ON_DOUBLES |= {name: name for name in ("stddev_samp", "stddev_pop", "var_samp", "var_pop")}
_RANKS = ("row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile")
_OFFSETS = ("lag", "lead")
_PICKS = ("first_value", "last_value", "nth_value")
_UNTESTED = ("corr", "covar_pop", "covar_samp", "mode", "regr_slope", "regr_intercept", "regr_r2")
_BY_KEY = "(one, other) -> if(one.key < other.key, -1, if(one.key > other.key, 1, 0))"
_EXACT_FORMS = {"approx_quantile": "quantile_cont(x, q)", "approx_count_distinct": "count(distinct x)"}


@dataclass
class _Call:
    node: exp.Expr
    name: str
    arguments: list[exp.Expr]
    order: list[exp.Ordered]
    filter: exp.Expr | None
    is_distinct: bool
    ignores_nulls: bool


def _direction(item: exp.Expr) -> str:
    return direction(bool(item.args.get("desc")), bool(item.args.get("nulls_first")))


class Aggregates:
    def __init__(self, state: State, scalars: Scalars, order: list[Key]) -> None:
        """`order` is the order in which DuckDB would meet the rows."""
        self._state = state
        self._scalars = scalars
        self._order = order
        self._rules: dict[str, Callable[[_Call, Type, str], str]] = {
            "count": self._count,
            "count_star": self._count,
            **dict.fromkeys(("sum", "count_if", "bit_and", "bit_or", "bit_xor"), self._sum),
            **dict.fromkeys(("bool_and", "bool_or"), self._sum),
            **dict.fromkeys(_ON_DOUBLES, self._statistic),
            **dict.fromkeys(("min", "max", "arg_min", "arg_max"), self._extreme),
            **dict.fromkeys(("any_value", "arbitrary", "first", "last"), self._one),
            **dict.fromkeys(("array_agg", "list", "listagg", "string_agg"), self._gathered),
            **dict.fromkeys(("median", "quantile_cont", "quantile_disc"), self._quantile),
            **dict.fromkeys(_UNTESTED, self._untested),
        }

    def aggregate(self, bound: exp.Expr, type: Type, over: str = "") -> str:
        call = _taken_apart(bound)
        if call.name not in self._rules:
            general = f"list_aggregate(list(x order by ...), '{call.name}') on small groups"
            raise self._refusal(call, f"use {_EXACT_FORMS.get(call.name, general)}")
        if call.is_distinct:
            self._state.check_comparable(bound, *map(self._state.type_of, call.arguments))
        if over and call.is_distinct and call.name == "count":
            return cast(f"array_size(collect_set({self._filtered(call, call.arguments[0])}){over})", type)
        if over and (call.is_distinct or call.order):
            raise self._refusal(call, "take `distinct` and `order by` out of the window function")
        return cast(self._rules[call.name](call, type, over), type)

    def window(self, bound: exp.Window, type: Type) -> str:
        call, spec, scalars = _taken_apart(bound.this), bound.args.get("spec"), self._scalars
        written = bound.args["order"].expressions if bound.args.get("order") else []
        order = [f"{scalars.sql(scalars.orderable(item.this))} {_direction(item)}" for item in written]
        frame = self._frame(spec) if spec and call.name not in (*_RANKS, *_OFFSETS) else ""
        if not order and (frame.startswith("rows") or call.name in (*_RANKS, *_OFFSETS, *_PICKS)):
            has_peers = "rank" in call.name or call.name == "cume_dist"
            order = [] if has_peers else list(map(str, self._order))
            if call.name in _PICKS and not frame.startswith("rows"):
                frame = "rows between unbounded preceding and unbounded following"
            order = order or ["true"]
        keys = bound.args.get("partition_by") or []
        self._state.check_comparable(bound, *map(self._state.type_of, keys))
        partition = listed(map(scalars.sql, keys))
        clauses = [f"partition by {partition}"] * bool(partition)
        over = f" over ({' '.join(clauses + [f'order by {listed(order)}', frame] * bool(order))})"
        if call.name not in (*_RANKS, *_OFFSETS, *_PICKS):
            return self.aggregate(bound.this, type, over)
        if call.order or call.filter:
            raise self._refusal(call, "put the order in `over (...)`")
        counts = call.arguments if call.name == "ntile" else call.arguments[1:2]
        values = [] if call.name in _RANKS else [call.arguments[0], *call.arguments[2:]]
        arguments = [scalars.sql_as(one, type) for one in values]
        arguments[1:1] = [str(scalars.whole_number(one, "an offset")) for one in counts]
        return cast(f"{call.name}({listed(arguments)}){' ignore nulls' * call.ignores_nulls}{over}", type)

    def _frame(self, spec: exp.WindowSpec) -> str:
        kind = spec.text("kind").lower()
        if kind not in ("rows", "range") or spec.args.get("exclude"):
            raise self._state.refusal(spec, "a frame with `groups` or `exclude`", "use a `rows` frame")

        def edge(name: str) -> str:
            value = spec.args.get(name) or "current row"
            text = value if isinstance(value, str) else self._scalars.whole_number(value, "a frame's edge")
            return f"{text} {spec.text(f'{name}_side')}".strip().lower()

        return f"{kind} between {edge('start')} and {edge('end')}"

    def _refusal(self, call: _Call, alternative: str) -> Exception:
        return self._state.refusal(call.node, f"this use of `{call.name}`", alternative)

    def _filtered(self, call: _Call, value: exp.Expr, type: Type = None) -> str:
        """Apply a call's `filter` by making the other values null, since Spark's windows lack `filter`."""
        value = exp.case().when(call.filter, value) if call.filter else value
        return self._scalars.sql_as(value, type)

    def _simple(self, name: str, call: _Call, type: Type, over: str) -> str:
        value = self._filtered(call, call.arguments[0], type)
        return f"{name}({'distinct ' * call.is_distinct}{value}){over}"

    def _count(self, call: _Call, type: Type, over: str) -> str:
        call.arguments = [one for one in call.arguments if not isinstance(one, exp.Star)] or [exp.true()]
        return self._simple("count", call, None, over)

    def _sum(self, call: _Call, type: Type, over: str) -> str:
        if call.name == "count_if":
            call.arguments = [converted(call.arguments[0], BOOLEAN)]
        allowed = SIGNED if call.name.startswith("bit") else (*NUMBERS, "boolean")
        if type is not None and type.id not in allowed:
            raise self._refusal(call, "cast its argument to bigint or double")
        return self._simple("sum" if call.name == "count_if" else call.name, call, type, over)

    def _statistic(self, call: _Call, type: Type, over: str) -> str:
        if type is not None and type != DOUBLE:
            raise self._refusal(call, "cast its argument to double")
        return self._simple(_ON_DOUBLES[call.name], call, DOUBLE, over)

    def _extreme(self, call: _Call, type: Type, over: str) -> str:
        value, measure = call.arguments[0], call.arguments[-1]
        if len(call.arguments) != 1 + call.name.startswith("arg"):
            raise self._refusal(call, "use list(x order by ...)[1:n]")
        if value is measure and is_plain(type):
            return self._simple(call.name, call, type, over)
        key = exp.case().when(is_present(value), self._scalars.orderable(measure))
        return f"{call.name[-3:]}_by({self._scalars.sql_as(value, type)}, {self._filtered(call, key)}){over}"

    def _sorting(self, call: _Call) -> str | None:
        if call.order:
            return self._scalars.sql(sort_key([(item.this, _direction(item)) for item in call.order]))
        if all(key.field.type == BIGINT and not key.descending for key in self._order):
            return f"struct({listed(key.field.id for key in self._order)})" if self._order else None
        return self._scalars.sql(sort_key([(key.field.column, key.direction) for key in self._order]))

    def _guarded(self, call: _Call, sql: str, skips_nulls: bool) -> str:
        tests = [*filter(None, [call.filter]), *([is_present(call.arguments[0])] if skips_nulls else [])]
        return f"if({self._scalars.sql_as(exp.and_(*tests), BOOLEAN)}, {sql}, null)" if tests else sql

    def _one(self, call: _Call, type: Type, over: str) -> str:
        if over:
            raise self._refusal(call, "use first_value or last_value")
        value, key = self._scalars.sql_as(call.arguments[0], type), self._sorting(call) or "0"
        pick = "max_by" if call.name == "last" else "min_by"
        return f"{pick}({value}, {self._guarded(call, key, call.name == 'any_value')})"

    def _gathered(self, call: _Call, type: Type, over: str) -> str:
        is_text = call.name in ("listagg", "string_agg")
        value = self._scalars.sql_as(call.arguments[0], VARCHAR if is_text else None)
        # A window meets its rows in its own order. The struct keeps a null, which Spark would drop.
        key = None if " order by " in over.replace("(", " ") else self._sorting(call)
        pair = f"named_struct('key', {key or 0}, 'value', {value})"
        entry = self._guarded(call, pair, is_text or call.ignores_nulls)
        entries = f"collect_list({entry}){over}"
        values = f"array_sort({entries}, {_BY_KEY}).value" if key else f"({entries}).value"
        values = f"array_distinct({values})" if call.is_distinct else values
        if is_text:
            separator = self._scalars.sql_as(call.arguments[1], VARCHAR) if call.arguments[1:] else "','"
            values = f"array_join({values}, {separator})"
        return f"if(array_size({entries}) > 0, {values}, null)"

    def _quantile(self, call: _Call, type: Type, over: str) -> str:
        share = [*call.arguments[1:], exp.Literal.number(0.5)][0]
        is_discrete = call.name == "quantile_disc"
        is_number = type is not None and type.id in ("double", *((*INTEGERS, "float") * is_discrete))
        if not is_number or call.order or call.is_distinct or "order by" in over or share.find(exp.Neg):
            fix = "write quantile_cont(cast(x as double), q), for one q and a whole group"
            raise self._refusal(call, fix)
        name = "percentile_disc" if is_discrete else "percentile_cont"
        value = self._filtered(call, call.arguments[0], DOUBLE)
        if type.id in INTEGERS:
            failure = "raise_error('quantile_disc is not exact on Spark beyond 2^53')"
            value = f"if(abs({value}) >= {1 << 53}D, {failure}, {value})"
        return f"{name}({self._scalars.sql_as(share, DOUBLE)}) within group (order by {value}){over}"

    def _untested(self, call: _Call, type: Type, over: str) -> str:
        self._state.warn(call.node, f"`{call.name}` is not known to agree on Spark; compare the results")
        values = listed(self._filtered(call, one) for one in call.arguments)
        return f"{call.name}({'distinct ' * call.is_distinct}{values}){over}"


def _taken_apart(node: exp.Expr) -> _Call:
    call = _Call(node, "", [], [], None, False, False)
    while isinstance(node, exp.Filter | exp.IgnoreNulls | exp.RespectNulls | exp.WithinGroup):
        call.ignores_nulls |= isinstance(node, exp.IgnoreNulls)
        if isinstance(node, exp.Filter):
            call.filter = node.expression.this
        elif isinstance(node, exp.WithinGroup):
            call.order = node.expression.expressions
        node = node.this
    call.name = function_name(node)
    values = (node.args.get(key) for key in node.arg_types)
    pending = [one for value in values for one in (value if isinstance(value, list) else [value])]
    while pending:
        if isinstance(argument := pending.pop(0), exp.Order):
            call.order = argument.expressions
            pending.insert(0, argument.this)
        elif isinstance(argument, exp.Distinct):
            call.is_distinct = True
            pending[:0] = argument.expressions
        elif isinstance(argument, exp.Expr):
            call.arguments.append(argument)
    return call
