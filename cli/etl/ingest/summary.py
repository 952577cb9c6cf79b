"""Summarize the reading of a source: log lines for the user, and versions with facts for its gate."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from etl._hashes import digest
from etl.console import Console
from etl.display import counted, first_few
from etl.formats.layout import DOCUMENT_COLUMNS, REJECTED_COLUMNS
from etl.sources.notes import Note, Tally, summed
from etl.sources.shards import SHARD_FORMAT
from etl.store.records import REJECTED_SUFFIX, Part, Version, columns_of, rows_in
from etl.store.store import Store

_SHOWN = 5


def versions_of(
    store: Store,
    source: str,
    notes: Sequence[Note],
    fingerprint: str,
    columns: dict[str, str] = DOCUMENT_COLUMNS,
) -> tuple[Version, Version]:
    """Return the version of a source's documents, and the version of its rejected rows."""
    notes = sorted(notes, key=lambda note: (note.files[:1], note.span))
    documents = [part for note in notes for part in note.documents]
    rejected = [part for note in notes for part in note.rejected]
    facts = _facts_of(summed(tally for note in notes for tally in note.tallies))
    facts |= {"files": len({name for note in notes for name in note.files}), "rejected": rows_in(rejected)}
    facts |= {"scales": notes[0].scales} if notes and notes[0].scales else {}
    # Named by content, so that a file which is only touched or moved rebuilds nothing.
    version_id = digest(columns, *([part.key for part in parts] for parts in (documents, rejected)))
    # A purged version keeps its id. What was made from it must not pass for being made from these rows.
    while _has_other_parts(store, version_id, {source: documents, source + REJECTED_SUFFIX: rejected}):
        version_id = digest(version_id)

    def version(name: str, types: dict[str, str], parts: list[Part]) -> Version:
        typed = columns_of(types)
        return Version(name, version_id, fingerprint, "source", typed, rows_in(parts), parts, facts=facts)

    return version(source, columns, documents), version(source + REJECTED_SUFFIX, REJECTED_COLUMNS, rejected)


def _has_other_parts(store: Store, version_id: str, parts: Mapping[str, list[Part]]) -> bool:
    stored = store.reachable((name, version_id) for name in parts)
    return any(
        [part.key for part in one.parts] != [part.key for part in parts[one.relation]] for one in stored
    )


def _facts_of(tallies: Sequence[Tally]) -> dict[str, Any]:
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
            "size": tally.size,
            "damage": tally.damage,
        }
        for tally in tallies
        if tally.is_troubled
    ]
    total = _total(tallies)
    facts = {"records": total.records, "repaired": total.repaired, "troubled_files": troubled}
    if total.missing_fields:
        facts |= {"missing_fields": total.missing_fields, "fields": total.fields}
    return facts | ({"is_sample": True} if any(tally.format == SHARD_FORMAT for tally in tallies) else {})


def _total(tallies: Sequence[Tally]) -> Tally:
    total = Tally("", "")
    for tally in tallies:
        total.add(tally)
    return total


def announce(console: Console, source: str, tallies: Sequence[Tally], left_out: Sequence[str]) -> None:
    def warn(message: str) -> None:
        console.log("warn", f"{source}: {message}")

    total = _total(tallies)
    ways: Counter[tuple[str, str]] = Counter()
    for tally in tallies:
        ways[tally.format, tally.text_field] += tally.files
    if ways:
        described = (
            counted(files, f"{format} file") + ("" if field in ("text", "*") else f" (text from `{field}`)")
            for (format, field), files in ways.most_common(_SHOWN * 2)
        )
        console.log("info", f"{source}: {counted(total.records, 'record')} in {', '.join(described)}")
    if left_out:
        warn(f"left out {counted(len(left_out), 'file')} of other types: {first_few(left_out)}")
    if damaged := [tally.name for tally in tallies if tally.damage]:
        warn(f"set aside {counted(len(damaged), 'damaged file')}: {first_few(damaged)}")
    if empty := [tally.name for tally in tallies if not tally.records]:
        warn(f"no records in {first_few(empty)}")
    if (rejected := total.rejected + total.excused) or total.repaired:
        warn(f"{counted(rejected, 'record')} rejected, and {total.repaired:,} repaired")
    if first := next((tally for tally in tallies if tally.first_rejected), None):
        warn("  the first fault is at {}:{}: {}".format(first.name, *first.first_rejected or ()))
    for cause, finding in islice(total.repairs.items(), 2 * _SHOWN):
        warn(f"  {counted(finding.times, 'repair')}, first at {finding.file}:{finding.line}: {cause}")
