"""Round numbers between a histogram's bars. They are also the thresholds that its slider offers."""

import math
from collections.abc import Callable
from typing import NamedTuple

from etl.published.build import Record

_BARS = 40
_LOG_STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)


class Spread(NamedTuple):
    least: float
    low: float
    median: float
    high: float
    most: float
    is_whole: bool


def spread_of(rows: str, records: Callable[[str], list[Record]]) -> Spread | None:
    """Return the quantiles of the column `value` in `rows`, or None if empty. `records` runs the query."""
    (found,) = records(
        f"""select quantile_disc(value, [0, 0.005, 0.5, 0.995, 1]) as quantiles,
            bool_and(value = floor(value)) as is_whole from {rows}"""
    )
    return found["quantiles"] and Spread._make([*found["quantiles"], found["is_whole"]])


def edges_for(spread: Spread, threshold: float | None) -> list[float]:
    """Return a histogram's edges. They include the threshold, and extend past it as far as values do."""
    if threshold is None:
        return _round_edges(spread, spread.low, spread.high, 0)
    low = min(spread.low, threshold, max(threshold - abs(threshold), spread.least))
    high = max(spread.high, threshold, min(threshold + abs(threshold), spread.most))
    # A score or a share can be tried from 0, though few values lie there.
    if spread.least >= 0 and spread.most <= 1:
        low = min(low, 0)
    return sorted({*_round_edges(spread, low, high, threshold), threshold})


def _round_edges(spread: Spread, low: float, high: float, threshold: float) -> list[float]:
    if low == high:
        low, high = min(low, spread.least), max(high, spread.most)
    is_skewed = low >= 0 and high >= 100 and (high > 20 * spread.median or 0 < 10 * threshold < high)
    edges = _logarithmic(max(low, 1), high) if is_skewed else _linear(low, high, spread.is_whole)
    return sorted({float(round(edge)) if spread.is_whole else float(f"{edge:.12g}") for edge in edges})


def _linear(low: float, high: float, is_whole: bool) -> list[float]:
    rough = max((high / _BARS - low / _BARS) or 1, 1 if is_whole else 1e-300)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * 0.7)
    return [at * step for at in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _logarithmic(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    edges = [step * 10.0**power for power in powers for step in _LOG_STEPS]
    edges = [edge for edge in edges if low <= edge <= high * 1.3] or [low]
    return edges[:: 1 + len(edges) // (2 * _BARS)]
