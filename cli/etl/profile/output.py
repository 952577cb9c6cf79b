"""Format distributions as lines of text."""

from collections.abc import Sequence
from textwrap import wrap

from etl.display import aligned, counted, one_line
from etl.profile.summaries import Summary

_BLOCKS = "▁▂▃▄▅▆▇█"
_WIDTH = 118
_BAR = 40
_SHOWN_VALUES = 20


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    if 1000 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0:.3g}" if abs(value) < 999.5 or abs(value) >= 1e12 else "1,000"


def share(part: int, whole: int) -> str:
    shown = f"{part / whole:.1%}"
    return "<0.1%" if part and shown == "0.0%" else ">99.9%" if part < whole and shown == "100.0%" else shown


def label(text: str, width: int = 40) -> str:
    return one_line(text, width) or "''"


def overview(summaries: Sequence[Summary], quantile: float) -> list[list[str]]:
    """Format blocks of lines, with one line for each column that varies."""
    fixed = {one.name: value for one in summaries if (value := _only_value(one))}
    varied = [one for one in summaries if one.name not in fixed]
    blocks = []
    if numbers := [one for one in varied if one.kind == "number"]:
        low, high = (f"p{100 * end:g}" for end in (quantile, 1 - quantile))
        rows = [["number", f"{low} to {high}", "min", low, "median", high, "max", "mean", "stdev", ""]]
        for one in numbers:
            quantiles: Sequence[float | None] = one.quantiles or (None, None, None)
            values = [one.least, *quantiles, one.most, one.mean, one.deviation]
            rows.append([label(one.name), _sparkline(one.bins), *map(figure, values), ", ".join(_gaps(one))])
        blocks.append(aligned(rows, "<<>>>>>>><"))
    if others := [one for one in varied if one.kind != "number"]:
        rows = [["column", "kind", "distinct", "values"]]
        for one in others:
            distinct = "" if one.distinct is None else f"{one.distinct:,}"
            kind = one.type.partition("(")[0].lower() if one.kind == "other" else one.kind
            rows.append([label(one.name), kind, distinct, "; ".join([*_contents(one), *_gaps(one)])])
        blocks.append(aligned(rows, "<<><"))
    if fixed:
        pairs = ", ".join(f"{label(name)}={value}" for name, value in fixed.items())
        blocks.append(wrap(f"The same in every row: {pairs}", _WIDTH, subsequent_indent="  "))
    return blocks


def close_up(summary: Summary) -> list[str]:
    """Format one column's histogram, with the counts."""
    if summary.values:
        counts = [(label(value), count) for value, count in summary.values.items()][:_SHOWN_VALUES]
        if rest := len(summary.values) - len(counts):
            counts.append((f"({rest:,} more)", summary.present - sum(count for _, count in counts)))
    else:
        counts = list(zip(_bin_labels(summary), summary.bins, strict=True))
    if len(counts) < 2:
        return []
    most = max(count for _, count in counts)
    rows = [
        [
            f"  {name}",
            f"{count:,}",
            share(count, summary.rows),
            "█" * round(_BAR * count / most) or "▏" * bool(count),
        ]
        for name, count in counts
    ]
    is_length = summary.kind != "number" and not summary.values
    return [label(summary.name) + ", by length" * is_length, *aligned(rows, "<>><")]


def _bin_labels(summary: Summary) -> list[str]:
    if not summary.edges:
        return []
    starts = [summary.least, *summary.edges[1:]]
    ends = [*(edge - summary.is_whole for edge in summary.edges[1:]), summary.most]
    if summary.is_whole:
        return [
            f"{start:,.0f}" + f" to {end:,.0f}" * (start != end)
            for start, end in zip(starts, ends, strict=True)
        ]
    digits = next(
        (one for one in range(3, 17) if len({f"{start:.{one}g}" for start in starts}) == len(starts)), 17
    )
    return [f"{start:.{digits}g} to {end:.{digits}g}" for start, end in zip(starts, ends, strict=True)]


def _only_value(summary: Summary) -> str | None:
    if not summary.present:
        return "null"
    if summary.nulls:
        return None
    if len(summary.values) == 1:
        return label(next(iter(summary.values)))
    is_constant = summary.kind == "number" and summary.finite == summary.rows and not summary.varies
    return figure(summary.least) if is_constant else None


def _sparkline(bins: Sequence[int]) -> str:
    """Draw a histogram on one line. Only an empty bin is blank."""
    return "".join(_BLOCKS[round(7 * count / max(bins))] if count else " " for count in bins)


def _gaps(summary: Summary) -> list[str]:
    odd = summary.present - summary.finite if summary.kind == "number" else 0
    nulls = [f"{share(summary.nulls, summary.rows)} null"] if summary.nulls else []
    return nulls + ([f"{odd:,} NaN or inf"] if odd else [])


def _contents(summary: Summary) -> list[str]:
    if summary.values and (summary.kind == "boolean" or len(summary.values) < summary.present):
        shown = [
            f"{label(value, 24)} {share(count, summary.rows)}" for value, count in summary.values.items()
        ]
        fitting = max(at for at in range(1, 7) if at == 1 or len(", ".join(shown[:at])) <= 70)
        return [", ".join(shown[:fitting] + ["…"] * (len(shown) > fitting))]
    if summary.kind == "time":
        return [f"{summary.least} to {summary.most}"]
    if not summary.quantiles:
        return []
    unit = "character" if summary.kind == "text" else "item"
    if not summary.varies:
        return [counted(summary.most, unit)]
    return [f"{summary.least:,} to {counted(summary.most, unit)}, median {figure(summary.quantiles[1])}"]
