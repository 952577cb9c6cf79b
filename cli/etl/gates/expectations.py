"""Run a relation's expectations: the common ones in one query, the others through Great Expectations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from etl.compiler.names import quoted
from etl.engines.connection import SqlError
from etl.engines.engine import Engine
from etl.errors import EtlError, suggest
from etl.gates import gx
from etl.gates.measures import Measure, Verdict, measure
from etl.gates.outcome import SHOWN_ROWS, Outcome
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.store.records import Version

SAMPLE_ROWS = 10_000
SAMPLE_BYTES = 64 << 20
_COLUMN_ARGUMENTS = ("column", "column_A", "column_B", "column_list")
_DESCRIPTIVE = ("notes", "result_format", "catch_exceptions")


@dataclass
class _Expectation:
    check: Node
    name: str
    arguments: dict[str, Any]
    measure: Measure | None
    sample_size: tuple[int | None, int] | None = None  # costs a scan, so it is found once

    @property
    def columns(self) -> list[str]:
        return [str(name) for key in _COLUMN_ARGUMENTS for name in as_list(self.arguments.get(key))]

    @property
    def is_about_the_table(self) -> bool:
        return self.name == "expect_column_to_exist" or self.name.startswith("expect_table_")

    @property
    def rows(self) -> str:
        """SQL that names the rows to judge `model`."""
        where = self.check.config.get("where", "true")
        return f"with model as not materialized (select * from ({{}}) where {where}\n)"


class ExpectationRunner:
    def __init__(self, engine: Engine, version: Version, announce: Callable[[str], None]) -> None:
        self._engine = engine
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
        return _Expectation(check, name, given, measure(name, given, self._version.column_names))

    def _check_columns(self, one: _Expectation) -> None:
        if not one.is_about_the_table:
            for column in one.columns:
                if column not in self._version.column_names:
                    fix = suggest(column, self._version.column_names)
                    raise EtlError(f"{self._version.relation} has no column `{column}`", fix=fix)

    def _measure_together(self, expectations: list[_Expectation]) -> dict[Node, Sequence[Any]]:
        plain = [
            (one, one.measure) for one in expectations if one.measure and "where" not in one.check.config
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
        if one.measure is None or (prefer_gx and not needs_sql and self._sample_size(one)[0] is None):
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
        is_narrow = one.columns and not one.is_about_the_table and "row_condition" not in one.arguments
        return ", ".join(map(quoted, dict.fromkeys(one.columns) if is_narrow else self._version.column_names))

    def _sample_size(self, one: _Expectation) -> tuple[int | None, int]:
        """How many rows to sample, or None for all, and how many there are."""
        if one.sample_size is None:
            size = f"sum(strlen(cast(row({self._needed_columns(one)}) as varchar)))"
            rows, size_in_bytes = self._aggregate(one, ["count(*)", size])
            fitting = min(SAMPLE_ROWS, max(1, rows * SAMPLE_BYTES // max(size_in_bytes or 0, 1)))
            one.sample_size = (None if rows <= fitting else fitting), rows
        return one.sample_size

    def _ask_gx(self, one: _Expectation) -> Outcome:
        self._announce("Loading Great Expectations")
        if custom := self._engine.udfs.expectations.get(one.name):
            self._engine.loader.load(custom)
        wanted, rows = self._sample_size(one)
        sql = f"{one.rows} select {self._needed_columns(one)} from model"
        if wanted:
            # By position, so that the rows keep their order and equal values are sampled apart.
            position = self._engine.row_position
            sql += f" qualify md5_number_lower(cast({position} as varchar)) % {rows} < {wanted}"
        table = self._engine.arrow(self._query, sql)
        verdict = gx.judge(one.name, one.arguments, table)
        scope = f"a sample of {table.num_rows:,} of {rows:,} rows" if wanted else "all rows"
        outcome = _graded(one.check, verdict)
        outcome.message += f" (judged by Great Expectations on {scope})"
        outcome.sample = scope if wanted else None
        if not verdict.success and (values := verdict.found.get("partial_unexpected_list")):
            outcome.examples = (
                [", ".join(one.columns) or "value"],
                [(value,) for value in values[:SHOWN_ROWS]],
            )
        return outcome


def _graded(check: Node, verdict: Verdict) -> Outcome:
    if verdict.success:
        return Outcome("pass", verdict.message, found=verdict.found)
    status = "warn" if check.config.get("severity") == "warn" else "fail"
    return Outcome(status, verdict.message, verdict.found.get("unexpected_count") or 1, found=verdict.found)
