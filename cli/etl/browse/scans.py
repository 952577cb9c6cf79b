"""Searches that read every text. They go on a slice at a time, so that their first hits show at once."""

import json
import re
import time
from dataclasses import dataclass
from itertools import count

from etl.browse.index import Index
from etl.compiler.names import literal
from etl.errors import EtlError

_SLICE_ROWS, _SECONDS_AT_ONCE, _MOST_KEPT = 16_384, 0.5, 8


@dataclass
class Scan:
    # This temporary table has the `row` of each hit so far.
    table: str
    done: int = 0


def phrase_pattern(phrase: str) -> str:
    """Return a regex, valid in Python and DuckDB, that finds a phrase in any case and across lines."""
    return "(?i)" + r"\s+".join(re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", word) for word in phrase.split())


class Scans:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._scans: dict[str, Scan] = {}
        self._numbers = count()

    def of_phrase(self, phrase: str) -> Scan:
        wanted = literal(phrase.strip())
        # URLs are searched only for a phrase that looks like one, since "news" is in too many.
        in_address = f"contains(url, {wanted})" if re.search(r"\w[./:]+\w", phrase) else "false"
        named = f"doc_id = {wanted} or id = {wanted} or {in_address}"
        return self._advance(f"regexp_matches(text, {literal(phrase_pattern(phrase))})", named)

    def of_condition(self, condition: str) -> Scan:
        # The line break ends a comment.
        written = f"({condition}\n)"
        alone, enclosed = (self._parsed(f"select 1 where {one}") for one in (condition, written))
        if alone != enclosed:
            raise EtlError("that is more than one condition", fix="write only what would follow `where`")
        if '"class": "SUBQUERY"' in alone:
            raise EtlError("a condition cannot hold a query", fix="test the document's own columns")
        return self._advance(written, "false")

    def _parsed(self, sql: str) -> str:
        """Return DuckDB's syntax tree of a query as JSON, without the positions of its nodes."""
        tree = json.loads(
            self._index.value("select json_serialize_sql(cast(? as varchar))", sql),
            object_hook=lambda node: {key: one for key, one in node.items() if "query_location" not in key},
        )
        if tree["error"]:
            cause = f"that is no SQL condition: {tree['error_message']}"
            raise EtlError(cause, fix="write what would follow `where`, like word_count > 100")
        return json.dumps(tree)

    def _advance(self, condition: str, at_once: str) -> Scan:
        run, hits = self._index.records, "select rowid as row from documents where"
        if not (scan := self._scans.pop(key := f"{condition} or {at_once}", None)):
            run(f"{hits} {condition} limit 0")
            scan = Scan(f"hits_{next(self._numbers)}")
            run(f"create temp table {scan.table} as {hits} {at_once}")
        self._scans[key] = scan
        if len(self._scans) > _MOST_KEPT:
            run(f"drop table {self._scans.pop(next(iter(self._scans))).table}")
        deadline = time.monotonic() + _SECONDS_AT_ONCE
        while scan.done < self._index.size and time.monotonic() < deadline:
            end = min(scan.done + _SLICE_ROWS, self._index.size)
            run(f"insert into {scan.table} {hits} rowid >= {scan.done} and rowid < {end} and {condition}")
            scan.done = end
        return scan
