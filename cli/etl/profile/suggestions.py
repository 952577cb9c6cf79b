"""Suggest thresholds and expectations that fit the data. What each would drop is counted with its own SQL."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any, NamedTuple

from etl.compiler.names import literal, quoted
from etl.profile.spelling import number, sql_name
from etl.profile.summaries import Scanner, Summary

_LABEL = re.compile(r"file|record|line|position|(.*_)?(id|hash)")
_KEY = re.compile(r"(.*_)?id")
_LARGEST_SET = 12
# The share of the values by which later data may fall short of this data.
_SLACK = 0.03


class Range(NamedTuple):
    low: Decimal
    high: Decimal


@dataclass
class Threshold:
    summary: Summary
    low: Decimal | None
    high: Decimal | None
    dropped: int = 0

    def sql(self, spelled: Callable[[str], str] = sql_name) -> str:
        column = spelled(self.summary.name)
        low, high = (None if limit is None else number(limit) for limit in (self.low, self.high))
        test = column + (
            f" between {low} and {high}" if low and high else f" >= {low}" if low else f" <= {high}"
        )
        return f"({column} is null or {test})" if self.summary.nulls else test


@dataclass
class Filter:
    thresholds: list[Threshold]
    kept: int = 0


class Expectation(NamedTuple):
    name: str
    arguments: dict[str, Any]


def sigma_filter(scanner: Scanner, signals: Sequence[Summary], sigma: float) -> Filter:
    def limits(summary: Summary) -> Range:
        mean, reach = summary.mean or 0, sigma * (summary.deviation or 0)
        if summary.is_whole:  # 3.6 would otherwise become 4, and keep what is beyond it
            return _rounded(summary, math.ceil(mean - reach), math.floor(mean + reach))
        return _rounded(summary, mean - reach, mean + reach)

    return _filter(scanner, [summary for summary in signals if summary.deviation], limits)


def quantile_filter(scanner: Scanner, signals: Sequence[Summary]) -> Filter:
    return _filter(scanner, signals, _usual_range)


def _filter(scanner: Scanner, signals: Sequence[Summary], limits: Callable[[Summary], Range]) -> Filter:
    thresholds = []
    for summary in (one for one in signals if one.varies):
        low, high = limits(summary)
        # A limit that drops nothing is left out.
        has_infinities = summary.finite < summary.present
        cuts_low, cuts_high = has_infinities or low > summary.least, has_infinities or high < summary.most
        if cuts_low or cuts_high:
            thresholds.append(Threshold(summary, low if cuts_low else None, high if cuts_high else None))
    if not thresholds:
        return Filter([], scanner.rows)
    conditions = [threshold.sql(quoted) for threshold in thresholds]
    conditions.append(" and ".join(conditions))
    *each, together = scanner.scan(dict(enumerate(f"count(*) filter ({one})" for one in conditions))).values()
    for threshold, kept in zip(thresholds, each, strict=True):
        threshold.dropped = scanner.rows - kept
    return Filter([threshold for threshold in thresholds if threshold.dropped], together)


def _usual_range(summary: Summary) -> Range:
    return _rounded(summary, summary.quantiles[0], summary.quantiles[2])


def _rounded(summary: Summary, low: float, high: float) -> Range:
    """Round a range outward to three digits, or to more where it is narrow for the size of its ends."""

    def rounded(value: float, rounding: str) -> Decimal:
        exact = Decimal(repr(value))
        if not (scale := min(abs(value), abs(high - low) or abs(value))):
            return Decimal()
        digit = max(math.floor(math.log10(scale)) - 2, exact.adjusted() - 15)
        step = Decimal(1).scaleb(max(digit, 0) if summary.is_whole else digit)
        return (exact / step).to_integral_value(rounding) * step

    return Range(rounded(low, ROUND_FLOOR), rounded(high, ROUND_CEILING))


def expectations(
    scanner: Scanner, summaries: Sequence[Summary], signals: Collection[str]
) -> list[Expectation]:
    """Suggest expectations that pass on this data, with some room for later data."""
    ranges = {
        summary.name: _usual_range(summary)
        for summary in summaries
        if summary.varies and (summary.name in signals or _is_free_text(summary))
    }
    by_name = {summary.name: summary for summary in summaries}
    inside = scanner.scan({name: _count_inside(by_name[name], limits) for name, limits in ranges.items()})
    found = [Expectation("expect_table_row_count_to_be_between", {"min_value": max(1, scanner.rows // 2)})]
    for summary in summaries:
        own = _on_presence(summary) + _on_categories(summary)
        if limits := ranges.get(summary.name):
            name = "values" if summary.kind == "number" else "value_lengths"
            arguments = {"min_value": limits.low, "max_value": limits.high}
            if mostly := _with_slack(inside[summary.name], summary.present):
                own.append(Expectation(f"expect_column_{name}_to_be_between", arguments | {"mostly": mostly}))
        found += [Expectation(name, {"column": summary.name} | arguments) for name, arguments in own]
    return found


def _count_inside(summary: Summary, limits: Range) -> str:
    """Return SQL that counts the values within the limits, compared as the gate will compare them."""
    value = quoted(summary.name) if summary.kind == "number" else f"length({quoted(summary.name)})"
    bounds = (literal(float(one) if "." in one else int(one)) for one in map(number, limits))
    return f"count(*) filter ({value} between {' and '.join(bounds)})"


def _is_free_text(summary: Summary) -> bool:
    return summary.type == "VARCHAR" and not summary.values and not is_label(summary.name)


def _is_key(summary: Summary) -> bool:
    """Say whether a column is unique and named like an id. A text that happens not to repeat is no key."""
    return summary.distinct == summary.present > 1 and bool(_KEY.fullmatch(summary.name.lower()))


def is_label(name: str) -> bool:
    """Say whether a column's name shows that it identifies a row, and does not measure it."""
    return bool(_LABEL.fullmatch(name.lower()))


def _on_presence(summary: Summary) -> list[Expectation]:
    found = []
    if not summary.nulls:
        found.append(Expectation("expect_column_values_to_not_be_null", {}))
    elif (mostly := _with_slack(summary.present, summary.rows)) >= 0.5:
        found.append(Expectation("expect_column_values_to_not_be_null", {"mostly": mostly}))
    if _is_key(summary):
        found.append(Expectation("expect_column_values_to_be_unique", {}))
    return found


def _on_categories(summary: Summary) -> list[Expectation]:
    is_few = 0 < len(summary.values) <= min(_LARGEST_SET, summary.present // 2)
    # A masked value would match nothing.
    if not is_few or summary.type != "VARCHAR" or summary.is_masked or is_label(summary.name):
        return []
    return [Expectation("expect_column_values_to_be_in_set", {"value_set": sorted(summary.values)})]


def _with_slack(passing: int, judged: int) -> float:
    return max(0, math.floor(100 * (passing / judged - _SLACK) + 1e-9)) / 100
