"""Count what was gained, lost and changed, and measure how the signals moved."""

from typing import Any

from etl.diff.digests import Digests
from etl.diff.findings import Group, ModelDiff, Signal, Statistics

# The table of the keys that differ, with their `kind`, and whether that `is_inherited` from an earlier model.
DIFFERING = "differing"
# An exact quantile holds all its values in memory, and an approximate one differs from run to run.
_QUANTILE_ROWS = 200_000
_MOST_GROUPS = 50


def count_rows(digests: Digests, found: ModelDiff) -> None:
    """Count gained, lost and changed documents. Rows with one key are one document, in any order."""
    old, new = digests.on_both("(select key, count(*) as copies, sum(whole) as total from {} group by key)")
    # Without a key, a row is its own, and one more copy of it is one row gained.
    is_gained, is_lost = ("old = 0", "new = 0") if digests.key else ("new > old", "new < old")
    digests.fetch(
        f"""create table if not exists earlier (key uuid, kind varchar, is_inherited boolean);
        create or replace table {DIFFERING} as
        with counted as (
            select key, coalesce(a.copies, 0) as old, coalesce(b.copies, 0) as new,
                case when {is_gained} then 'gained' when {is_lost} then 'lost' else 'changed' end as kind
            from {old} as a full join {new} as b using (key)
            where a.copies is distinct from b.copies or a.total <> b.total
        )
        select key, kind, abs(new - old) as rows, is_inherited is true as is_inherited
        from counted left join earlier using (key, kind);
        insert into earlier select key, kind, true from {DIFFERING} where not is_inherited"""
    )
    amount = "1" if digests.key else "rows"
    sums = f"select kind, sum({amount}), sum(if(is_inherited, {amount}, 0)) from {DIFFERING} group by kind"
    for kind, count, inherited in digests.fetch(sums):
        setattr(found, kind, count)
        found.inherited += 0 if kind == "changed" else inherited
    if found.lost:
        documents = "count(distinct key)" if digests.key else "count(*)"
        ((before,),) = digests.fetch(digests.on_both(f"select {documents} from {{}}")[0])
        found.lost_share = found.lost / before
    if found.changed:
        _count_columns(digests, found)


def _count_columns(digests: Digests, found: ModelDiff) -> None:
    places = range(len(digests.hashed))
    sums = "".join(f", sum(h{at}) as h{at}" for at in places)
    changed = f"semi join (from {DIFFERING} where kind = 'changed') as changed using (key) group by key"
    old, new = digests.on_both(f"(select key, count(*) as copies{sums} from {{}} {changed})")
    # The means of the hashes, so that one more copy of a row changes no column.
    counts = "".join(f", count_if(a.h{at} * b.copies <> b.h{at} * a.copies)" for at in places)
    ((found.repeated_differently, *by_column),) = digests.fetch(
        f"select count_if(a.copies <> b.copies){counts} from {old} as a join {new} as b using (key)"
    )
    found.changed_columns = {
        name: count for name, count in zip(digests.hashed, by_column, strict=True) if count
    }


def signals(digests: Digests, rows: int) -> list[Signal]:
    """List the numeric columns that moved, largest shift first. `rows` is the larger side's row count."""
    if not digests.signals:
        return []
    # Both sides take the same documents, where they have them.
    is_drawn = f"hash(key) % {rows // _QUANTILE_ROWS + 1} = 0"
    measures = []
    for at in range(len(digests.signals)):
        usable = f"abs(v{at}) < 1e100"  # not NaN, an infinity, or what would overflow the variance
        measures.append(
            f"""{{'nulls': count(*) - count(v{at}),
            'mean': favg(v{at}) filter ({usable}), 'spread': stddev_pop(v{at}) filter ({usable}),
            'quantiles': quantile_disc(v{at}, [0.1, 0.5, 0.9]) filter ({usable} and {is_drawn})}}"""
        )
    (olds,), (news,) = map(digests.fetch, digests.on_both(f"select {', '.join(measures)} from {{}}"))
    moved = [
        Signal(name, _statistics(old), _statistics(new), _shift(old, new))
        for name, old, new in zip(digests.signals, olds, news, strict=True)
        if _statistics(old) != _statistics(new) and {old["mean"], new["mean"]} != {None}
    ]
    return sorted(moved, key=lambda signal: -abs(signal.shift))


def _shift(old: dict[str, Any], new: dict[str, Any]) -> float:
    if None in (old["mean"], new["mean"]) or not (step := new["mean"] - old["mean"]):
        return 0.0
    return round(step / (max(old["spread"], new["spread"]) or abs(step)), 4)


def _statistics(measured: dict[str, Any]) -> Statistics:
    p10, median, p90 = measured["quantiles"] or (None, None, None)
    mean = measured["mean"] and float(f"{measured['mean']:.9g}")  # the last digits depend on the threads
    return Statistics(mean, p10, median, p90, measured["nulls"])


def groups(digests: Digests) -> list[Group]:
    """List the sources, languages and so on that have more or fewer rows, largest change first."""
    found = []
    old, new = digests.on_both("{}")
    for at, name in enumerate(digests.grouped):
        rows = digests.fetch(
            f"""select value, count_if(is_old) as old, count_if(not is_old) as new
            from (
                select g{at} as value, true as is_old from {old}
                union all select g{at}, false from {new}
            )
            group by value having old <> new order by abs(new - old) desc, value limit {_MOST_GROUPS}"""
        )
        found += [Group(name, *row) for row in rows]
    return found
