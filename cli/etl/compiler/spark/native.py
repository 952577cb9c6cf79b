"""Translate the scalar expressions that Spark computes itself. A rule holds only for the types it checks."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from sqlglot import exp

from etl.compiler.names import VOLATILE
from etl.compiler.parser import called
from etl.compiler.spark.state import State, function_name, is_sparks_own, listed
from etl.compiler.spark.types import (
    BOOLEAN,
    INTEGERS,
    NUMBERS,
    SIGNED,
    VARCHAR,
    Type,
    backticked,
    carrier,
    cast,
    is_plain,
    kind_of,
    members,
    spark_text,
)
from etl.errors import EtlError

_COMPARISONS: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "is not distinct from",
    exp.NullSafeNEQ: "is distinct from",
}
_ARITHMETIC: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*"}
_ON_INTEGERS: dict[type, str] = {
    exp.IntDiv: "div",
    exp.Mod: "%",
    exp.BitwiseAnd: "&",
    exp.BitwiseOr: "|",
    exp.BitwiseXor: "^",
}
# By DuckDB's name, for arguments that are all text.
_ON_TEXT = {
    "contains": "contains({}, {})",
    "ends_with": "endswith({}, {})",
    "length": "cast(length({}) as bigint)",
    "md5": "md5({})",
    "replace": "replace({}, {}, {})",
    "sha256": "sha2({}, 256)",
    "starts_with": "startswith({}, {})",
    "strlen": "cast(octet_length({}) as bigint)",
}
FUNCTIONS = {*_ON_TEXT, "abs", "array_length", "cast", "try_cast", "coalesce", "concat", "concat_ws"}
FUNCTIONS |= {"greatest", "least", "nullif", "substring", "xor"}


class UnlikeError(Exception):
    """Spark has no exact counterpart of an expression, so DuckDB must compute it."""


def _require(condition: object) -> None:
    if not condition:
        raise UnlikeError


def converted(node: exp.Expr, type: Type) -> exp.Cast:
    return exp.Cast(this=node.copy(), to=exp.DataType(this=exp.DataType.Type.USERDEFINED, kind=str(type)))


class Native:
    def __init__(self, state: State) -> None:
        self._state = state
        self._rules: dict[type, Callable[[Any], str]] = {
            exp.Paren: lambda node: self.sql(node.this),
            exp.Column: self._column,
            exp.Not: lambda node: f"(not {self._as(node.this, BOOLEAN)})",
            exp.Is: self._is,
            exp.Between: self._between,
            exp.In: self._in,
            exp.Case: self._case,
            exp.If: lambda node: self._case(exp.Case(ifs=[node.copy()], default=node.args.get("false"))),
            exp.Nullif: self._nullif,
            exp.Div: self._division,
            exp.DPipe: lambda node: f"({' || '.join(self._texts([node.this, node.expression]))})",
            exp.Substring: self._substring,
            exp.Like: self._like,
            exp.Dot: self._member,
            exp.Array: self._list,
            exp.Struct: self._struct,
            exp.Cast: lambda node: self._as(node.this, self._state.type_of(node)),
            **dict.fromkeys((exp.And, exp.Or), self._connective),
            **dict.fromkeys((exp.Coalesce, exp.Greatest, exp.Least), self._choice),
            **dict.fromkeys((exp.Neg, exp.Abs), self._sign),
            **dict.fromkeys((exp.Concat, exp.ConcatWs), self._concat),
            **dict.fromkeys((exp.Length, exp.ArraySize), self._length),
            **dict.fromkeys(_COMPARISONS, self._comparison),
            **dict.fromkeys((*_ARITHMETIC, *_ON_INTEGERS), self._arithmetic),
        }

    def sql(self, node: exp.Expr) -> str:
        """Return Spark SQL for an expression, of the type that `spark_type` gives for its DuckDB type."""
        if self.is_constant(node) and (literal := self._literal(node)):
            return literal
        return self._rules.get(type(node), self._text_function)(node)

    def is_constant(self, node: exp.Expr) -> bool:
        if node.find(exp.Column) or called(node, self._state.udfs) or any(map(is_sparks_own, node.walk())):
            return False
        return not any(function_name(inner) in VOLATILE for inner in node.find_all(exp.Func))

    def common_type(self, nodes: Sequence[exp.Expr]) -> Type:
        """Return the type in which DuckDB compares these expressions."""
        first, *others = (node.copy() for node in nodes)
        try:
            return self._state.type_of(exp.Coalesce(this=first, expressions=others))
        except EtlError:
            raise UnlikeError from None

    def _literal(self, node: exp.Expr) -> str | None:
        type = self._state.type_of(node)
        try:
            text = self._state.text_of(node)
        except EtlError:
            raise UnlikeError from None  # an error only for the rows that reach it
        if text is None or type == BOOLEAN:
            return text or cast("null", type)
        if carrier(type) == "VARCHAR":
            return spark_text(text)
        if type.id in ("integer", "bigint"):
            return f"({text}{'L' * (type.id == 'bigint')})".replace("(-2147483648)", "int(-2147483648)")
        return cast(spark_text(text), type) if type.id in NUMBERS else None

    def _as(self, node: exp.Expr, wanted: Type) -> str:
        given = self._state.type_of(node)
        if str(given) == str(wanted):
            return self.sql(node)
        if self.is_constant(node) and (literal := self._literal(converted(node, wanted))):
            return literal
        source, target = kind_of(given), kind_of(wanted)
        if source == "null":
            return cast("null", wanted)
        if source == "double" and target in SIGNED:  # Spark would cut the fraction off
            return cast(f"rint({self.sql(node)})", wanted)
        _require(
            (source in INTEGERS and target in (*SIGNED, "hugeint", "double", "varchar"))
            or (source == "boolean" and target in (*SIGNED, "hugeint", "varchar"))
            or (source, target) in (("float", "double"), ("json", "varchar"))
        )
        return cast(self.sql(node), wanted)

    def _alike(self, nodes: Sequence[exp.Expr]) -> list[str]:
        type = self.common_type(nodes)
        _require(is_plain(type))
        return [self._as(node, type) for node in nodes]

    def _texts(self, nodes: Sequence[exp.Expr]) -> list[str]:
        _require(all(kind_of(self._state.type_of(node)) == "varchar" for node in nodes))
        return [self.sql(node) for node in nodes]

    def _column(self, node: exp.Column) -> str:
        field = self._state.fields[node.name]
        return field.inline or field.id

    def _connective(self, node: exp.Connector) -> str:
        return "(" + f" {node.key} ".join(self._as(one, BOOLEAN) for one in node.flatten()) + ")"

    def _comparison(self, node: exp.Binary) -> str:
        return "(" + f" {_COMPARISONS[type(node)]} ".join(self._alike([node.left, node.right])) + ")"

    def _is(self, node: exp.Is) -> str:
        negation = "not " * bool(node.args.get("negate"))
        if isinstance(node.expression, exp.Null):
            return f"({self.sql(node.this)} is {negation}null)"
        return f"({negation}({self._as(node.this, BOOLEAN)} <=> {self._as(node.expression, BOOLEAN)}))"

    def _between(self, node: exp.Between) -> str:
        _require(not node.args.get("symmetric"))
        return "({} between {} and {})".format(*self._alike([node.this, node.args["low"], node.args["high"]]))

    def _in(self, node: exp.In) -> str:
        _require(node.expressions)
        value, *options = self._alike([node.this, *node.expressions])
        return f"({value} in ({listed(options)}))"

    def _case(self, node: exp.Case) -> str:
        type = self._state.type_of(node)
        branches = []
        for branch in node.args["ifs"]:
            test = exp.EQ(this=node.this.copy(), expression=branch.this.copy()) if node.this else branch.this
            branches.append(f"when {self._as(test, BOOLEAN)} then {self._as(branch.args['true'], type)}")
        otherwise = f" else {self._as(node.args['default'], type)}" if node.args.get("default") else ""
        return f"case {' '.join(branches)}{otherwise} end"

    def _nullif(self, node: exp.Nullif) -> str:
        value, other = self._alike([node.this, node.expression])
        return f"if({value} = {other}, null, {self._as(node.this, self._state.type_of(node))})"

    def _choice(self, node: exp.Func) -> str:
        type = self._state.type_of(node)
        _require(node.expressions and (is_plain(type) or isinstance(node, exp.Coalesce)))
        return f"{node.key}({listed(self._as(one, type) for one in [node.this, *node.expressions])})"

    def _operands(self, node: exp.Expr, results: Sequence[str]) -> list[str]:
        type, operands = self._state.type_of(node), list(node.iter_expressions())
        _require(type.id in results and all(self._state.type_of(one).id in NUMBERS for one in operands))
        return [self._as(one, type) for one in operands]

    def _arithmetic(self, node: exp.Binary) -> str:
        results = SIGNED if type(node) in _ON_INTEGERS else (*SIGNED, "hugeint", "double")
        sql = f" {(_ARITHMETIC | _ON_INTEGERS)[type(node)]} ".join(self._operands(node, results))
        return cast(sql, self._state.type_of(node)) if isinstance(node, exp.IntDiv) else f"({sql})"

    def _sign(self, node: exp.Expr) -> str:
        (operand,) = self._operands(node, (*SIGNED, "hugeint", "double"))
        return f"{'abs' if isinstance(node, exp.Abs) else 'negative'}({operand})"

    def _division(self, node: exp.Div) -> str:
        top, bottom = self._operands(node, ["double"])
        if node.right.is_number and node.right.to_py():
            return f"({top} / {bottom})"
        # By zero, DuckDB gives an infinity or NaN. Saying so repeats the operands, which must not pile up.
        _require(len(top + bottom) < 1000)
        return f"if({bottom} = 0, {top} * pow({bottom}, -1), {top} / {bottom})"

    def _concat(self, node: exp.Func) -> str:
        _require(self._state.type_of(node) == VARCHAR)
        pieces = [self._as(one, VARCHAR) for one in node.expressions]
        return f"concat_ws({listed(pieces if isinstance(node, exp.ConcatWs) else [spark_text(''), *pieces])})"

    def _length(self, node: exp.Func) -> str:
        if self._state.type_of(node.this).id == "list" and not node.expression:
            return f"cast(array_size({self.sql(node.this)}) as bigint)"
        return self._text_function(node)

    def _substring(self, node: exp.Substring) -> str:
        bounds = [node.args[key] for key in ("start", "length") if node.args.get(key)]
        _require(bounds and all(one.is_int and 0 < one.to_py() < 1 << 30 for one in bounds))
        return f"substring({listed([*self._texts([node.this]), *(one.name for one in bounds)])})"

    def _like(self, node: exp.Like) -> str:
        """Translate a `like` with `%` only at its ends. Spark runs others as Java regular expressions."""
        shape = re.fullmatch(r"(%?)([^%_]*)(%?)", node.expression.name) if node.expression.is_string else None
        if not shape:
            raise UnlikeError
        forms = "({} = {})", "startswith({}, {})", "endswith({}, {})", "contains({}, {})"
        sql = forms[2 * len(shape[1]) + len(shape[3])].format(*self._texts([node.this]), spark_text(shape[2]))
        return f"(not {sql})" if node.args.get("negate") else sql

    def _text_function(self, node: exp.Expr) -> str:
        form = _ON_TEXT.get(function_name(node), "")
        arguments = [node.this] if isinstance(node, exp.SHA2) else list(node.iter_expressions())
        _require(form and form.count("{}") == len(arguments) and node.name.lower() not in self._state.udfs)
        return form.format(*self._texts(arguments))

    def _member(self, node: exp.Dot) -> str:
        _require(isinstance(node.expression, exp.Identifier))
        _require(self._state.type_of(node.this).id == "struct")
        return f"({self.sql(node.this)}).{backticked(node.name)}"

    def _list(self, node: exp.Array) -> str:
        _require(not node.find(exp.Comprehension))
        type = self._state.type_of(node)
        return cast(f"array({listed(self._as(one, type.children[0][1]) for one in node.expressions)})", type)

    def _struct(self, node: exp.Struct) -> str:
        _require(all(isinstance(one, exp.PropertyEQ) for one in node.expressions))
        pairs = zip(members(self._state.type_of(node)), node.expressions, strict=True)
        named = (f"{spark_text(name)}, {self._as(one.expression, type)}" for (name, type), one in pairs)
        return f"named_struct({listed(named)})"
