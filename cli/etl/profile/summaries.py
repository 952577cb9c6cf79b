"""Aggregate each column's distribution in the engine, with one scan for its range and one for its shape."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from etl.compiler.names import literal, quoted
from etl.engines.engine import Engine
from etl.store.records import Column, Version

Key = TypeVar("Key")
BINS = 16
# An exact quantile holds every value in memory.
EXACT_ROWS = 1_000_000
_MOST_CATEGORIES = 1000
_LONGEST_CATEGORY = 200
# Beyond it, a sum of squares could overflow.
_LARGEST = 1e140
_WHOLE = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)")
NUMBER = re.compile(rf"{_WHOLE.pattern}|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)")
_KINDS = {
    "number": NUMBER.pattern,
    "boolean": "BOOLEAN",
    "list": r".*\[\d*\]",
    "text": r"VARCHAR|JSON|UUID|ENUM\(.*\)",
    "time": r"DATE|TIME.*",
}


@dataclass
class Summary:
    """One column's statistics. Those of a text or a list are about its length."""

    name: str
    type: str
    rows: int = 0
    present: int = 0
    finite: int = 0
    distinct: int | None = None
    least: Any = None
    most: Any = None
    mean: float | None = None
    deviation: float | None = None
    # The lower quantile, the median and the upper quantile.
    quantiles: list[float] = field(default_factory=list)
    # Each bin's start. The first and the last also hold what is beyond the quantiles.
    edges: list[float] = field(default_factory=list)
    bins: list[int] = field(default_factory=list)
    # Most common first.
    values: dict[str, int] = field(default_factory=dict)
    is_masked: bool = False

    @property
    def kind(self) -> str:
        return next((kind for kind, form in _KINDS.items() if re.fullmatch(form, self.type, re.S)), "other")

    @property
    def is_whole(self) -> bool:
        return self.kind != "number" or bool(_WHOLE.fullmatch(self.type))

    @property
    def nulls(self) -> int:
        return self.rows - self.present

    @property
    def varies(self) -> bool:
        return self.least != self.most


class Scanner:
    def __init__(self, engine: Engine, version: Version) -> None:
        self._engine = engine
        self._query = engine.whole_of(version)
        self.rows: int = self.scan({0: "count(*)"})[0] if version.rows is None else version.rows

    def scan(self, aggregates: Mapping[Key, str]) -> dict[Key, Any]:
        if not aggregates:
            return {}
        sql = f"with model as not materialized ({{}}) select {', '.join(aggregates.values())} from model"
        return dict(zip(aggregates, self._engine.fetch(self._query, sql)[1][0], strict=True))


def summarize(scanner: Scanner, columns: Sequence[Column], quantile: float) -> list[Summary]:
    summaries = [Summary(name, kind, scanner.rows) for name, kind in columns]
    figures = {
        (at, figure): sql
        for at, summary in enumerate(summaries)
        for figure, sql in _figures(summary, quantile).items()
    }
    for (at, figure), value in scanner.scan(figures).items():
        if value is not None:
            setattr(summaries[at], figure, value)

    shapes = {}
    for at, summary in enumerate(summaries):
        if summary.quantiles:
            summary.edges = _edges(summary)
            # The engine's bins hold their upper end, so the values are negated.
            starts = literal([-edge for edge in summary.edges[1:]] + [math.inf])
            shapes[at, "bins"] = f"histogram(-cast({_measured(summary)} as double), {starts})"
        if _is_category(summary):
            shapes[at, "values"] = f"histogram({_text(summary)})"
    for (at, shape), counts in scanner.scan(shapes).items():
        summary = summaries[at]
        if shape == "bins":
            summary.bins = [counts[start] for start in sorted(counts, reverse=True)]
        else:
            summary.values = dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))
    return summaries


def _text(summary: Summary) -> str:
    return f"cast({quoted(summary.name)} as varchar)"


def _measured(summary: Summary) -> str | None:
    """Return SQL for a column's value or length, with NaN and the infinities as null."""
    column = quoted(summary.name)
    if summary.kind == "number" and not summary.is_whole:
        return f"case when abs(cast({column} as double)) < {_LARGEST} then cast({column} as double) end"
    return {"number": column, "text": f"length({_text(summary)})", "list": f"len({column})"}.get(summary.kind)


def _figures(summary: Summary, quantile: float) -> dict[str, str]:
    column = quoted(summary.name)
    figures = {"present": f"count({column})"}
    if summary.kind == "text":
        # Counting the texts themselves would hold them all.
        figures["distinct"] = f"count(distinct hash({column})) filter ({column} is not null)"
    if summary.kind == "time":
        figures |= {"least": f"cast(min({column}) as varchar)", "most": f"cast(max({column}) as varchar)"}
    if value := _measured(summary):
        function = "quantile_disc" if summary.rows <= EXACT_ROWS else "approx_quantile"
        real = f"cast({value} as double)"
        figures |= {
            "finite": f"count({value})",
            "least": f"min({value})",
            "most": f"max({value})",
            "mean": f"avg({real})",
            "deviation": f"stddev_samp({real})",
            "quantiles": f"{function}({real}, [{quantile:.9f}, 0.5, {1 - quantile:.9f}])",
        }
    return figures


def _is_category(summary: Summary) -> bool:
    if summary.kind == "text" and summary.distinct:
        return summary.distinct <= _MOST_CATEGORIES and summary.most <= _LONGEST_CATEGORY
    return summary.kind == "boolean" and summary.present > 0


def _edges(summary: Summary) -> list[float]:
    """Lay the bins between the quantiles, so that one outlier does not push the rest into one bin."""
    low, _, high = summary.quantiles
    if low == high or (summary.is_whole and summary.most - summary.least < BINS):
        low, high = float(summary.least), float(summary.most)
    width = (high - low) / BINS
    if summary.is_whole:
        low, width = low // 1, (high - low) // BINS + 1
    return list(dict.fromkeys(edge for at in range(BINS) if (edge := low + at * width) <= high))
