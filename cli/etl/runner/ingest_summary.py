"""What reading a source gave: lines for the user, and facts for its gate."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any

from etl.errors import counted
from etl.runner.console import Console
from etl.sources.notes import Tally
from etl.sources.shards import SHARD_FORMAT

_SHOWN = 5


def facts_of(tallies: Sequence[Tally]) -> dict[str, Any]:
    troubled = [
        {
            "name": tally.name,
            "format": tally.format,
            "documents": tally.documents,
            "rejected": tally.rejected,
            "excused": tally.excused,
            "fields": tally.fields,
            "text_field": tally.text_field,
            "first_rejected": tally.first_rejected,
        }
        for tally in tallies
        if tally.is_troubled
    ]
    return {
        "records": sum(tally.records for tally in tallies),
        "repaired": sum(tally.repaired for tally in tallies),
        "troubled_files": troubled,
    } | ({"is_sample": True} if any(tally.format == SHARD_FORMAT for tally in tallies) else {})


def announce(console: Console, source: str, tallies: Sequence[Tally], left_out: Sequence[str]) -> None:
    def warn(message: str) -> None:
        console.log("warn", f"{source}: {message}")

    total = Tally("", "")
    ways: Counter[tuple[str, str]] = Counter()
    for tally in tallies:
        total.add(tally)
        ways[tally.format, tally.text_field] += tally.files
    if ways:
        described = (
            counted(files, f"{format} file") + ("" if field in ("text", "*") else f" (text from `{field}`)")
            for (format, field), files in ways.most_common(_SHOWN * 2)
        )
        console.log("info", f"{source}: {counted(total.records, 'record')} in {', '.join(described)}")
    if left_out:
        warn(f"left out {counted(len(left_out), 'file')} of other types: {_first(left_out)}")
    if damaged := [tally.name for tally in tallies if tally.damage]:
        warn(f"set aside {counted(len(damaged), 'damaged file')}: {_first(damaged)}")
    if empty := [tally.name for tally in tallies if not tally.records]:
        warn(f"no records in {_first(empty)}")
    if (rejected := total.rejected + total.excused) or total.repaired:
        warn(f"{counted(rejected, 'record')} rejected, and {total.repaired:,} repaired")
    if first := next((tally for tally in tallies if tally.first_rejected), None):
        warn("  the first fault is at {}:{}: {}".format(first.name, *first.first_rejected or ()))
    for cause, finding in islice(total.repairs.items(), 2 * _SHOWN):
        warn(f"  {counted(finding.times, 'repair')}, first at {finding.file}:{finding.line}: {cause}")


def _first(names: Sequence[str]) -> str:
    return ", ".join([*names[:_SHOWN], *(["..."] if len(names) > _SHOWN else [])])
