"""Run a relation's expectations: the common ones in one query, the others through Great Expectations."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from etl.compiler.names import qualified, quoted
from etl.display import in_units
from etl.engines.connection import SqlError
from etl.engines.duckdb_engine import DuckDBEngine
from etl.engines.engine import Engine
from etl.errors import EtlError, suggest
from etl.gates import gx
from etl.gates.measures import Measure, Verdict, measure
from etl.gates.outcome import SHOWN_ROWS, Outcome
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.store.records import Version

# `etl test` has Great Expectations itself judge a relation of at most this many rows.
_FEW_ROWS = 10_000
_BATCH_BYTES = 32 << 20
# The most that Great Expectations gets at once, for a verdict that needs all rows together.
_WHOLE_BYTES = 1 << 30
_IN_ORDER = ("expect_column_values_to_be_increasing", "expect_column_values_to_be_decreasing")
# These expectations' verdict on a row depends on the other rows.
_TOGETHER = re.compile("_to_be_unique$|z_scores|outliers")
# For these, a large sample says nearly the same as all rows.
_ESTIMATES = re.compile(
    "_(mean|median|stdev|quantile_values|kl_divergence|most_common_value|non_null_values)_"
)
_ON_COLUMNS = re.compile("expect_table_column|expect_column_t(o_exist|ype)")
_COLUMN_ARGUMENTS = ("column", "column_A", "column_B", "column_list")
_DESCRIPTIVE = ("notes", "result_format", "catch_exceptions")


@dataclass
class _Expectation:
    check: Node
    name: str
    arguments: dict[str, Any]
    measure: Measure | None
    # The columns that can hold NaN.
    floats: Sequence[str]
    size: tuple[int, int] | None = None  # costs a scan, so it is found once

    @property
    def columns(self) -> list[str]:
        return [str(name) for key in _COLUMN_ARGUMENTS for name in as_list(self.arguments.get(key))]

    @property
    def is_about_the_table(self) -> bool:
        return self.name == "expect_column_to_exist" or self.name.startswith("expect_table_")

    @property
    def rows(self) -> str:
        """Return a `with` clause that defines the rows to judge as `model`."""
        where = self.check.config.get("where", "true")
        # To Great Expectations, NaN is a missing value. A user's own query sees it as it is.
        floats = [] if self.name == "unexpected_rows_expectation" else list(map(quoted, self.floats))
        nulled = ", ".join(f"case when not isnan({name}) then {name} end as {name}" for name in floats)
        columns = f"* replace ({nulled})" if nulled else "*"
        chosen = f"select * from ({{}}) where {where}\n"
        return f"with model as not materialized (select {columns} from ({chosen}))"


class ExpectationRunner:
    def __init__(
        self, engine: Engine, local: DuckDBEngine, version: Version, announce: Callable[[str], None]
    ) -> None:
        """`local` streams the rows to Great Expectations, which runs on this machine."""
        self._engine = engine
        self._local = local
        self._version = version
        self._query = engine.whole_of(version)
        self._announce = announce

    def run(self, checks: Sequence[tuple[Node, dict[str, Any]]], prefer_gx: bool) -> list[Outcome]:
        expectations = [self._expectation(check, arguments) for check, arguments in checks]
        measured = {} if prefer_gx else self._measure_together(expectations)
        outcomes = []
        for one in expectations:
            try:
                self._check_columns(one)
                outcomes.append(self._outcome(one, measured.get(one.check), prefer_gx))
            except EtlError as error:
                error.file, error.line = str(one.check.path), one.check.line
                outcomes.append(Outcome("error", str(error)))
        return outcomes

    def _expectation(self, check: Node, arguments: dict[str, Any]) -> _Expectation:
        given = {key: value for key, value in arguments.items() if key not in _DESCRIPTIVE}
        given |= {"column": check.column} if check.column else {}
        name = check.test_name or ""
        floats = [column.name for column in self._version.columns if column.type in ("DOUBLE", "FLOAT")]
        return _Expectation(check, name, given, measure(name, given, self._version.column_names), floats)

    def _check_columns(self, one: _Expectation) -> None:
        if not one.is_about_the_table:
            for column in one.columns:
                if column not in self._version.column_names:
                    fix = suggest(column, self._version.column_names)
                    raise EtlError(f"{self._version.relation} has no column `{column}`", fix=fix)

    def _measure_together(self, expectations: list[_Expectation]) -> dict[Node, Sequence[Any]]:
        plain = [
            (one, one.measure)
            for one in expectations
            if one.measure and "where" not in one.check.config and one.name != "unexpected_rows_expectation"
        ]
        if not plain:
            return {}
        try:
            values = iter(self._aggregate(plain[0][0], [sql for _, each in plain for sql in each.aggregates]))
        except SqlError:
            return {}  # each then runs alone, so that only the faulty one fails
        return {one.check: [next(values) for _ in each.aggregates] for one, each in plain}

    def _aggregate(self, one: _Expectation, aggregates: list[str]) -> Sequence[Any]:
        sql = f"{one.rows} select {', '.join([*aggregates, 'count(*)'])} from model"
        return self._engine.fetch(self._query, sql)[1][0][:-1]

    def _outcome(self, one: _Expectation, measured: Sequence[Any] | None, prefer_gx: bool) -> Outcome:
        # GX cannot run these on a data frame.
        needs_sql = "like_pattern" in one.name or one.name == "unexpected_rows_expectation"
        if one.measure is None or (prefer_gx and not needs_sql and self._is_small(one)):
            return self._ask_gx(one)
        try:
            verdict = one.measure.judge(*(measured or self._aggregate(one, one.measure.aggregates)))
        except (SqlError, TypeError) as error:
            # GX has Python's regular expressions, and its own ways to compare unlike types.
            if needs_sql:
                raise EtlError(str(error)) from error
            return self._ask_gx(one)
        outcome = _graded(one.check, verdict)
        if not verdict.success and one.measure.failing:
            sql = f"{one.rows} select * from ({one.measure.failing}) limit {SHOWN_ROWS}"
            names, rows = self._engine.fetch(self._query, sql)
            shown = [at for at, name in enumerate(names) if name in ("doc_id", "id", "copies", *one.columns)]
            shown = shown if one.columns else list(range(len(names)))
            outcome.examples = [names[at] for at in shown], [tuple(row[at] for at in shown) for row in rows]
        return outcome

    def _needed_columns(self, one: _Expectation) -> str:
        condition, names = str(one.arguments.get("row_condition", "")), self._version.column_names
        needed = [*one.columns, *(name for name in names if name in condition)]
        is_narrow = needed and not _ON_COLUMNS.match(one.name)
        return ", ".join(map(quoted, dict.fromkeys(needed) if is_narrow else names))

    def _size(self, one: _Expectation) -> tuple[int, int]:
        """Return the number of rows to judge, and their size in bytes."""
        if one.size is None:
            size = f"coalesce(sum(strlen(cast(row({self._needed_columns(one)}) as varchar))), 0)"
            rows, size_in_bytes = self._aggregate(one, ["count(*)", size])
            one.size = rows, size_in_bytes
        return one.size

    def _is_small(self, one: _Expectation) -> bool:
        rows, size = self._size(one)
        return rows <= _FEW_ROWS and size <= 2 * _BATCH_BYTES

    def _ask_gx(self, one: _Expectation) -> Outcome:
        from etl.formats.parts import cut_by_bytes  # imports Arrow

        self._announce("Loading Great Expectations")
        if custom := self._engine.udfs.expectations.get(one.name):
            self._engine.loader.load(custom)
        has_condition = "row_condition" in one.arguments
        is_in_order = one.name in _IN_ORDER
        needs_others = _TOGETHER.search(one.name) or (is_in_order and has_condition)
        is_by_row = gx.is_about_each_row(one.name) and not needs_others
        sql, sample = f"{one.rows} select {self._needed_columns(one)} from model", None
        if _ON_COLUMNS.match(one.name) and not has_condition and "type" not in one.name:
            sql += " limit 1"
        elif "_distinct_values_" in one.name:
            sql += " group by all"
        elif (custom or not is_by_row) and self._size(one)[1] <= _WHOLE_BYTES:
            is_by_row = False  # a class of the user's may compare rows
        elif not is_by_row:
            sql, sample = self._sampled(one, sql)

        name = self._version.relation
        query = self._local.prepare(sql.replace("{}", f"from {qualified(name)}", 1), {name: self._version})
        with self._local.whole(query.tables, query.udfs) as connection:
            batches = connection.duckdb.sql(query.sql).to_arrow_reader(2048)
            tables = cut_by_bytes(batches, _BATCH_BYTES) if is_by_row else iter([batches.read_all()])
            first = next(tables, batches.schema.empty_table())
            verdict = gx.judge(one.name, one.arguments, chain([first], tables), is_in_order)
        outcome = _graded(one.check, verdict)
        outcome.message += f" (judged by Great Expectations on {sample or 'all rows'})"
        outcome.sample = sample
        if not verdict.success and (values := verdict.found.get("partial_unexpected_list")):
            outcome.examples = [", ".join(one.columns) or "value"], [(each,) for each in values[:SHOWN_ROWS]]
        return outcome

    def _sampled(self, one: _Expectation, sql: str) -> tuple[str, str]:
        rows, size = self._size(one)
        if not _ESTIMATES.search(one.name):
            limit = in_units(_WHOLE_BYTES)
            cause = f"this needs all rows at once: {in_units(size)}, over the limit of {limit}"
            raise EtlError(cause, fix="use `where` in place of a `row_condition`, or write it as a data test")
        wanted = max(1, rows * _WHOLE_BYTES // size)
        # By position, so that equal values are sampled apart.
        sql += f" qualify md5_number_lower(cast(row_number() over () as varchar)) % {rows} < {wanted}"
        sample = f"a sample of about {wanted:,} of {rows:,} rows"
        self._announce(f"{one.check.name} is judged on {sample}")
        return sql, sample


def _graded(check: Node, verdict: Verdict) -> Outcome:
    if verdict.success:
        return Outcome("pass", verdict.message, found=verdict.found)
    status = "warn" if check.config.get("severity") == "warn" else "fail"
    return Outcome(status, verdict.message, verdict.found.get("unexpected_count") or 1, found=verdict.found)
