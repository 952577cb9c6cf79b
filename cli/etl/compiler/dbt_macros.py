"""Implement dbt's cross-database macros, such as `dbt.dateadd`, for DuckDB. Their arguments are SQL."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from etl.errors import ProjectError, suggest

_TYPES = {
    "string": "text",
    "timestamp": "timestamp",
    "float": "float",
    "numeric": "numeric(28,6)",
    "bigint": "bigint",
    "int": "integer",
    "boolean": "boolean",
}


def _dateadd(datepart: str, interval: object, from_date_or_timestamp: str) -> str:
    return f"(({from_date_or_timestamp}) + cast({interval} as bigint) * interval 1 {datepart})"


def _datediff(first_date: str, second_date: str, datepart: str) -> str:
    """Count the boundaries between two dates. dbt's weeks start on Sunday, and DuckDB's on Monday."""
    start, end = (f"cast({one} as timestamp)" for one in (first_date, second_date))
    if datepart.lower() != "week":
        return f"date_diff('{datepart}', {start}, {end})"
    return f"((date_diff('day', {start}, {end}) + dayofweek({start}) - dayofweek({end})) // 7)"


def _last_day(date: str, datepart: str) -> str:
    following = _dateadd(datepart, 1, f"date_trunc('{datepart}', {date})")
    return f"cast({following} - interval 1 day as date)"


def _listagg(
    measure: str,
    delimiter_text: str = "','",
    order_by_clause: str | None = None,
    limit_num: int | None = None,
) -> str:
    order = order_by_clause or ""
    if limit_num:
        return f"array_to_string(list_slice(array_agg({measure} {order}), 1, {limit_num}), {delimiter_text})"
    return f"string_agg({measure}, {delimiter_text} {order})"


def _array_construct(inputs: Sequence[object] = (), data_type: str = "integer") -> str:
    return f"[{', '.join(map(str, inputs))}]" if inputs else f"cast([] as {data_type}[])"


def _date_spine(datepart: str, start_date: str, end_date: str) -> str:
    start, day = f"cast({start_date} as timestamp)", f"date_{datepart}"
    steps = f"range({_datediff(start_date, end_date, datepart)}) as steps(step)"
    return f"select {_dateadd(datepart, 'step', start)} as {day} from {steps}"


def _constant(sql: str) -> Callable[[], str]:
    return lambda: sql


MACROS: dict[str, Callable[..., str]] = {
    **{f"type_{name}": _constant(sql) for name, sql in _TYPES.items()},
    "any_value": lambda expression: f"any_value({expression})",
    "array_append": lambda array, new_element: f"list_append({array}, {new_element})",
    "array_concat": lambda array_1, array_2: f"list_concat({array_1}, {array_2})",
    "array_construct": _array_construct,
    "bool_or": lambda expression: f"bool_or({expression})",
    "cast": lambda field, type: f"cast({field} as {type})",
    "cast_bool_to_text": lambda field: f"cast({field} as text)",
    "concat": lambda fields: " || ".join(map(str, fields)),
    "current_timestamp": _constant("now()"),
    "date": lambda year, month, day: f"make_date({year}, {month}, {day})",
    "date_spine": _date_spine,
    "date_trunc": lambda datepart, date: f"date_trunc('{datepart}', {date})",
    "dateadd": _dateadd,
    "datediff": _datediff,
    "equals": lambda expr1, expr2: f"(({expr1}) = ({expr2}))",
    "escape_single_quotes": lambda expression: str(expression).replace("'", "''"),
    "except": _constant("except"),
    "generate_series": lambda upper_bound: (
        f"select generated_number from generate_series(1, {upper_bound}) as numbers(generated_number)"
    ),
    "hash": lambda field: f"md5(cast({field} as text))",
    "intersect": _constant("intersect"),
    "last_day": _last_day,
    "length": lambda expression: f"length({expression})",
    "listagg": _listagg,
    "position": lambda substring_text, string_text: f"strpos({string_text}, {substring_text})",
    "replace": lambda field, old_chars, new_chars: f"replace({field}, {old_chars}, {new_chars})",
    "right": lambda string_text, length_expression: f"right({string_text}, {length_expression})",
    # dbt-duckdb's is a plain cast as well.
    "safe_cast": lambda field, type: f"cast({field} as {type})",
    "split_part": lambda string_text, delimiter_text, part_number: (
        f"list_extract(string_split({string_text}, {delimiter_text}), {part_number})"
    ),
    "string_literal": lambda value: f"'{value}'",
}


class DbtMacros:
    """This is `dbt` in Jinja. A unit test's override of a macro wins, and then the project's own form."""

    def __init__(self, context: Mapping[str, Any]) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Callable[..., str]:
        if name.startswith(("_", "jinja_")):
            raise AttributeError(name)
        if name not in MACROS:
            fix = suggest(name, MACROS, "write the SQL, or a macro of your own in macros/")
            raise ProjectError(f"`dbt.{name}` is not supported", fix=fix)
        forms = (f"dbt.{name}", f"duckdb__{name}", f"default__{name}")
        return next((self._context[form] for form in forms if form in self._context), MACROS[name])
