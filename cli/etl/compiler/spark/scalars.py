"""Translate scalar expressions. One that Spark cannot compute exactly goes to DuckDB, on the executors.

It goes whole, since Spark would run a Python function for every row even behind a `case`, and not at all
within a lambda.
"""

from collections.abc import Collection
from contextlib import suppress

from sqlglot import exp

from etl.compiler.dispatch import SPARK_MARK
from etl.compiler.names import VOLATILE
from etl.compiler.parser import called, to_sql
from etl.compiler.spark.native import FUNCTIONS, Native, UnlikeError, converted
from etl.compiler.spark.state import OUTER, Call, Field, State, function_name, is_sparks_own, listed, restored
from etl.compiler.spark.types import BOOLEAN, Type, carrier, cast, is_plain, spark_type
from etl.errors import EtlError

# Tests check that these give DuckDB's results on Spark, where their namesakes differ or do not exist.
_TESTED = """
    array_contains array_to_string bit_count ceil chr create_sort_key error floor from_json generate_series
    hash json_extract json_extract_string list_concat list_cosine_similarity list_distinct list_extract
    list_filter list_max list_sort list_sum list_transform lower ltrim md5_number_lower nfc_normalize power
    range regexp_extract regexp_extract_all regexp_full_match regexp_matches regexp_replace repeat round row
    rtrim split_part str_split str_split_regex struct_update to_json trim upper
"""
_KNOWN = {"", *FUNCTIONS, *_TESTED.split()}


class Scalars:
    def __init__(self, state: State) -> None:
        self._state = state
        self._native = Native(state)

    def sql(self, bound: exp.Expr, runs_once: bool = False) -> str:
        """Return Spark SQL for a bound expression. `runs_once` must be off in aggregates and joins."""
        bound = bound.copy().transform(self._lifted, copy=False)
        if self._state.is_untyped(bound):
            if not isinstance(bound.unnest(), exp.Column) and not is_sparks_own(bound.unnest()):
                self._state.warn(bound, "what surrounds Spark's own function goes unchecked; cast its result")
            return self._unchecked(bound)
        with suppress(UnlikeError):
            return self._native.sql(bound)
        return self._by_duckdb(bound, runs_once and not self._state.is_nested)

    def sql_as(self, bound: exp.Expr, type: Type, runs_once: bool = False) -> str:
        is_same = type is None or str(self._state.type_of(bound)) == str(type)
        return self.sql(bound if is_same else converted(bound, type), runs_once)

    def is_native(self, bound: exp.Expr) -> bool:
        with suppress(UnlikeError):
            return self._state.is_untyped(bound) or bool(self._native.sql(bound))
        return False

    def condition(self, bound: exp.Expr) -> list[str]:
        """Split a condition into filters to apply in turn, so that Spark's drop rows before Python's."""
        terms = self._terms(bound)
        own = [self.sql_as(term, BOOLEAN) for term in terms if self.is_native(term)]
        foreign = [term.copy() for term in terms if not self.is_native(term)]
        # The fence keeps later filters behind this one, since they may fail on the rows that it drops.
        rest = [self.fenced(self.sql_as(exp.and_(*foreign), BOOLEAN))] if foreign else []
        return [" and ".join(own)] * bool(own) + rest

    def join_condition(self, bound: exp.Expr, right: Collection[str], is_inner: bool) -> str:
        """Translate a join's condition. `right` has one side's ids; only an inner join gives Python both."""
        state = self._state

        def is_one_sided(node: exp.Expr) -> bool:
            return len({one.id in right for one in state.fields_in(node)}) < 2

        def beforehand(node: exp.Expr) -> exp.Expr:
            if isinstance(node, exp.Func) and not isinstance(node, exp.If) and is_one_sided(node):
                leaf = state.new_field("side", state.type_of(node), node)
                leaf.inline = self.sql(node)
                return leaf.column
            return node

        made = []
        for term in self._terms(bound):
            if isinstance(term, exp.EQ) and is_one_sided(term.left) and is_one_sided(term.right):
                type = self.common_type(term.left, term.right)
                state.check_comparable(term, type)
                made.append(f"{self.sql_as(term.left, type)} = {self.sql_as(term.right, type)}")
                continue
            if not (is_inner or is_one_sided(term) or self.is_native(term)):
                term = term if term.find(exp.Lambda, exp.Comprehension) else term.transform(beforehand)
                if not self.is_native(term):
                    what = "a UDF or such a function on both sides of an outer, semi or anti join"
                    raise state.refusal(bound, what, "make an inner join first, in a step of its own")
            made.append(self.sql_as(term, BOOLEAN))
        return " and ".join(made)

    def _terms(self, condition: exp.Expr) -> list[exp.Expr]:
        self._state.need(condition)
        whole = condition.unnest().copy().transform(self._lifted, copy=False)
        return list(whole.flatten()) if isinstance(whole, exp.And) else [whole]

    def common_type(self, *nodes: exp.Expr) -> Type:
        try:
            return self._native.common_type(nodes)
        except UnlikeError:
            raise self._state.refusal(nodes[0], "comparing unlike types", "cast one side") from None

    def orderable(self, bound: exp.Expr) -> exp.Expr:
        """Return an expression that Spark sorts as DuckDB sorts this one."""
        if is_plain(self._state.type_of(bound)):
            return bound
        return exp.case().when(is_present(bound), sort_key([(bound, "asc nulls last")]))

    def whole_number(self, bound: exp.Expr, what: str) -> int:
        with suppress(EtlError, TypeError, ValueError):
            if self._native.is_constant(bound):
                return int(self._state.text_of(bound) or "")
        raise self._state.refusal(bound, f"{what} that is no fixed whole number", "write the number")

    def _lifted(self, node: exp.Expr) -> exp.Expr:
        """Replace what only Spark can compute with a field, which the rest treats like a column."""
        if self._state.states_a_type(node):
            typed = self._state.new_field("typed", self._state.type_of(node), node)
            inner = node.this.copy().transform(self._lifted, copy=False)
            typed.inline = cast(self._unchecked(inner), typed.type)
            return typed.column
        # Spark's own `in` gives false for null in a column, and collects a `not in` on the driver.
        first = next(iter(node.expressions), None) if isinstance(node, exp.In) else None
        if not isinstance(first, exp.Column) or not (rows := self._state.fields[first.name]).member:
            return node
        member = exp.column(rows.member)
        type = self.common_type(node.this, member)
        self._state.check_comparable(node, type)
        value, option = self.sql_as(node.this, type), self.sql_as(member, type)
        doubt = f"select if(count(*) = 0, 0, if(count({rows.member}) = count(*), 1, 2)) from {rows.inline}"
        lifted = self._state.new_field("found", BOOLEAN, node)
        lifted.inline = (
            f"case when exists (select 1 from {rows.inline} where {option} = {value}) then true "
            f"when ({doubt}) <= if({value} is null, 0, 1) then false end"
        )
        return lifted.column

    def fenced(self, sql: str) -> str:
        """Make an expression look non-deterministic, so that Spark moves nothing past it."""
        return sql if self._state.is_nested else f"if(spark_partition_id() >= 0, {sql}, null)"

    def _argument(self, field: Field) -> str:
        """Return a column that holds a field's value, since Spark cannot pass a subquery to Python."""
        if not field.inline:
            return field.id
        name = self._state.unique("argument")
        self._state.prerequisites.append(f"{self.fenced(field.inline)} as {name}")
        return name

    def _by_duckdb(self, bound: exp.Expr, runs_once: bool) -> str:
        state = self._state
        if any(column.meta.get(OUTER) for column in bound.find_all(exp.Column)):
            what = "a UDF or such a function on a column of the enclosing query"
            raise state.refusal(bound, what, "compute it in an earlier step, or make an inner join")
        for node in bound.find_all(exp.Func):
            if (name := function_name(node)) in VOLATILE:
                state.warn(node, f"`{name}` gives other values on each engine; use seeded_hash()")
            elif name not in _KNOWN and name not in state.udfs:
                outcome = "so DuckDB computes it on the executors, which is slower"
                state.warn(node, f"`{name}` is not known to agree on Spark, {outcome}")
        fields, type = state.fields_in(bound), state.type_of(bound)
        given = listed(f"{restored(one)} as {one.id}" for one in fields) or "*"
        sql = f"select cast(({to_sql(bound)}) as {carrier(type)}) from (select {given} from batch)"
        arguments, udfs = tuple(one.id for one in fields) or ("unused",), tuple(called(bound, state.udfs))
        name = state.unique(f"duckdb_{udfs[0]}" if udfs else "duckdb")
        state.calls.append(Call(name, to_sql(bound), arguments, sql, spark_type(type), udfs, runs_once))
        # Spark tells the number of rows by an argument.
        return f"{name}({listed(map(self._argument, fields)) or 'true'})"

    def _unchecked(self, bound: exp.Expr) -> str:
        """Translate what surrounds one of Spark's own functions, where types are unknown until a cast."""
        state = self._state
        if isinstance(bound, exp.Column):
            return state.fields[bound.name].inline or bound.name
        if udfs := [name for name in called(bound, state.udfs) if name == function_name(bound)]:
            what = f"the UDF `{udfs[0]}` on the result of Spark's own function"
            raise state.refusal(bound, what, "cast that result")
        node = bound.copy()
        for child in list(node.iter_expressions()):
            if isinstance(child, exp.Condition) and not isinstance(child, exp.If | exp.PropertyEQ):
                sql = self._unchecked(child) if state.is_untyped(child) else self.sql(child)
                child.replace(exp.var(f"({sql})"))
        for inner in node.find_all(exp.Anonymous):
            if is_sparks_own(inner):
                inner.set("this", inner.name.removeprefix(SPARK_MARK))
        return f"({node.sql('spark', comments=False)})"


def is_present(value: exp.Expr) -> exp.Expr:
    return exp.Not(this=exp.Is(this=exp.paren(value), expression=exp.null()))


def sort_key(keys: list[tuple[exp.Expr, str]]) -> exp.Expr:
    """Return an expression for bytes that sort as these expressions do, in these directions."""
    arguments = [one for key, direction in keys for one in (key.copy(), exp.Literal.string(direction))]
    return exp.Anonymous(this="create_sort_key", expressions=arguments)
