"""Compute the common expectations as SQL aggregates, with Great Expectations' verdicts and counts.

Each function takes the expectation's own arguments. The SQL reads the rows as `model`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from etl.compiler.names import literal, quoted
from etl.display import counted, excerpt
from etl.gates.regexes import to_re2


class Verdict(NamedTuple):
    success: bool
    message: str
    # What was measured, under the keys of Great Expectations' results.
    found: dict[str, Any]


@dataclass(frozen=True)
class Measure:
    aggregates: list[str]
    judge: Callable[..., Verdict]
    # A query for the rows at fault.
    failing: str | None = None


class _Range(NamedTuple):
    min_value: Any = None
    max_value: Any = None
    strict_min: bool = False
    strict_max: bool = False

    def sql(self, value: str) -> str:
        return " and ".join(f"{value} {sign} {literal(bound)}" for sign, bound in self._bounds())

    def verdict(self, what: str, observed: Any) -> Verdict:
        low, high = self.min_value, self.max_value
        within = observed is not None and not (isinstance(observed, float) and math.isnan(observed))
        within = within and (low is None or (observed > low if self.strict_min else observed >= low))
        within = within and (high is None or (observed < high if self.strict_max else observed <= high))
        needs = " and ".join(f"{sign} {bound}" for sign, bound in self._bounds())
        return Verdict(within, f"{what} is {excerpt(observed)}, needs {needs}", {"observed_value": observed})

    def _bounds(self) -> list[tuple[str, Any]]:
        signs = (">" if self.strict_min else ">=", "<" if self.strict_max else "<=")
        return [(sign, bound) for sign, bound in zip(signs, self[:2], strict=True) if bound is not None]


def _range(**bounds: Any) -> _Range:
    limits = _Range(**bounds)
    if limits.min_value is None and limits.max_value is None:
        raise TypeError("no bound is given")
    if None not in limits[:2] and limits.min_value > limits.max_value:
        raise TypeError("the bounds are crossed")
    return limits


def share_judge(mostly: float) -> Callable[[int, int], Verdict]:
    if not 0 <= mostly <= 1:
        raise TypeError("`mostly` is out of range")

    def judge(judged: int, unexpected: int) -> Verdict:
        allowed = f", and {1 - mostly:.2%} may be" if mostly < 1 else ""
        share = f"{unexpected / max(judged, 1):.2%}{allowed}"
        message = f"{unexpected:,} of {counted(judged, 'row')} unexpected ({share})"
        found = {
            "element_count": judged,
            "unexpected_count": unexpected,
            "unexpected_percent": 100 * unexpected / max(judged, 1),
        }
        return Verdict(not judged or (judged - unexpected) / judged >= mostly, message, found)

    return judge


def _rows(judged: str, expected: str, mostly: float) -> Measure:
    unexpected = f"{judged} and not ({expected})"
    counts = [f"count(*) filter ({condition})" for condition in (judged, unexpected)]
    return Measure(counts, share_judge(mostly), f"select * from model where {unexpected}")


def _values(column: str, expected: str, mostly: float) -> Measure:
    """Measure a condition on a column's values, leaving out its nulls."""
    return _rows(f"{quoted(column)} is not null", expected, mostly)


def _nulls(test: str, column: str, mostly: float = 1) -> Measure:
    return _rows("true", f"{quoted(column)} {test}", mostly)


def _between(form: str, column: str, mostly: float = 1, **bounds: Any) -> Measure:
    return _values(column, _range(**bounds).sql(form.format(quoted(column))), mostly)


def _length_is(column: str, value: int, mostly: float = 1) -> Measure:
    return _values(column, f"length({quoted(column)}) = {literal(value)}", mostly)


def _in_set(negation: str, column: str, value_set: list[Any], mostly: float = 1) -> Measure:
    members = ", ".join(literal(value) for value in _listed(value_set) if value is not None)
    test = f"{quoted(column)} in ({members})" if members else "false"
    return _values(column, f"{negation} ({test})", mostly)


def _patterns(form: str, column: str, patterns: list[str], match_on: str, mostly: float) -> Measure:
    tests = [form.format(f"cast({quoted(column)} as varchar)", literal(one)) for one in _listed(patterns)]
    return _values(column, {"any": " or ", "all": " and "}[match_on].join(tests), mostly)


def _regex(negation: str, column: str, regex: str, mostly: float = 1) -> Measure:
    return _regexes(column, [regex], "all", mostly, negation=negation)


def _regexes(
    column: str, regex_list: list[str], match_on: str = "any", mostly: float = 1, *, negation: str = ""
) -> Measure:
    patterns = list(map(to_re2, _listed(regex_list)))
    return _patterns(negation + " regexp_matches({}, {})", column, patterns, match_on, mostly)


def _like(negation: str, column: str, like_pattern: str, mostly: float = 1, escape: str = "") -> Measure:
    return _likes(column, [like_pattern], "all", mostly, escape, negation=negation)


def _likes(
    column: str,
    like_pattern_list: list[str],
    match_on: str = "any",
    mostly: float = 1,
    escape: str = "",
    *,
    negation: str = "",
) -> Measure:
    escaping = literal(escape).replace("{", "{{").replace("}", "}}")
    form = f"{{}} {negation} like {{}} escape {escaping}"
    return _patterns(form, column, like_pattern_list, match_on, mostly)


def _unique(column_list: list[str], mostly: float = 1) -> Measure:
    """Measure uniqueness. Every member of a group of equal rows counts as unexpected."""
    names = list(map(quoted, _listed(column_list)))
    judged = "(" + " or ".join(f"{name} is not null" for name in names) + ")"
    groups = (
        f"select {', '.join(names)}, "
        f"count(*) as copies from model where {judged} group by all having count(*) > 1"
    )
    counts = [f"count(*) filter ({judged})", f"(select coalesce(sum(copies), 0) from ({groups}))"]
    return Measure(counts, share_judge(mostly), groups)


def _pair(sign: str, column_A: str, column_B: str, mostly: float = 1) -> Measure:
    first, second = quoted(column_A), quoted(column_B)
    judged = f"({first} is not null or {second} is not null)"
    return _rows(judged, f"coalesce({first} {sign} {second}, false)", mostly)


def _statistic(what: str, form: str, column: str, **bounds: Any) -> Measure:
    return Measure([form.format(quoted(column))], partial(_range(**bounds).verdict, f"the {what}"))


def _row_count(**bounds: Any) -> Measure:
    return Measure(["count(*)"], partial(_range(**bounds).verdict, "the row count"))


def _unexpected_rows(unexpected_rows_query: str) -> Measure:
    query = unexpected_rows_query.replace("{batch}", "model").strip().rstrip(";") + "\n"

    def judge(rows: int) -> Verdict:
        found = {"observed_value": rows, "unexpected_count": rows}
        return Verdict(not rows, f"the query gave {counted(rows, 'row')}", found)

    return Measure([f"(select count(*) from ({query}))"], judge, query)


def _listed(values: object) -> list[Any]:
    if not isinstance(values, list):
        raise TypeError("a list is needed")
    return values


_STATISTICS = {
    "min": "min({0})",
    "max": "max({0})",
    "mean": "avg({0})",
    "median": "median({0})",
    "sum": "coalesce(sum({0}), 0)",
    "stdev": "stddev_samp({0})",
    "unique_value_count": "count(distinct {0})",
    "proportion_of_unique_values": "count(distinct {0}) / greatest(count({0}), 1)",
    "proportion_of_non_null_values": "count({0}) / greatest(count(*), 1)",
}
_ON_VALUES: dict[str, Callable[..., Measure]] = {
    "not_be_null": partial(_nulls, "is not null"),
    "be_null": partial(_nulls, "is null"),
    "be_between": partial(_between, "{}"),
    "be_in_set": partial(_in_set, ""),
    "not_be_in_set": partial(_in_set, "not"),
    "be_unique": lambda column, mostly=1: _unique([column], mostly),
    "match_regex": partial(_regex, ""),
    "not_match_regex": partial(_regex, "not"),
    "match_regex_list": _regexes,
    "not_match_regex_list": partial(_regexes, match_on="all", negation="not"),
    "match_like_pattern": partial(_like, ""),
    "not_match_like_pattern": partial(_like, "not"),
    "match_like_pattern_list": _likes,
    "not_match_like_pattern_list": partial(_likes, match_on="all", negation="not"),
}
MEASURES: dict[str, Callable[..., Measure]] = {
    **{f"expect_column_values_to_{name}": build for name, build in _ON_VALUES.items()},
    **{
        f"expect_column_{name}_to_be_between": partial(_statistic, name.replace("_", " "), form)
        for name, form in _STATISTICS.items()
    },
    "expect_column_value_lengths_to_be_between": partial(_between, "length({})"),
    "expect_column_value_lengths_to_equal": _length_is,
    "expect_compound_columns_to_be_unique": _unique,
    "expect_column_pair_values_to_be_equal": partial(_pair, "="),
    "expect_column_pair_values_a_to_be_greater_than_b": lambda or_equal=False, **rest: _pair(
        ">=" if or_equal else ">", **rest
    ),
    "expect_table_row_count_to_be_between": _row_count,
    "expect_table_row_count_to_equal": lambda value: _row_count(min_value=value, max_value=value),
    "unexpected_rows_expectation": _unexpected_rows,
}


def measure(name: str, arguments: dict[str, Any], columns: Sequence[str]) -> Measure | None:
    """Return an expectation as SQL, or None if Great Expectations must judge it or fault its arguments."""
    if name == "expect_column_to_exist" and arguments.keys() == {"column"}:
        found = arguments["column"] in columns
        return Measure([], lambda: Verdict(found, f"the columns are {', '.join(columns)}", {}))
    try:
        return MEASURES[name](**arguments)
    except (KeyError, TypeError, AttributeError):
        return None
