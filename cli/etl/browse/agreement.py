"""Judging documents, and how well the pipeline agrees with the verdicts."""

from collections import Counter

import pyarrow as pa

from etl.browse.index import Index, enclosed, items
from etl.browse.verdicts import Row, VerdictFile
from etl.compiler.names import literal
from etl.errors import EtlError
from etl.published.build import Record

_LONGEST_NOTE = 2000


class Agreement:
    """Keeps the table `judged`: each judged document's `row`, its `verdict`, and if the build `agrees`.

    As in the package's data test, a text is kept if it or a piece of it reaches `stage`. For a verdict of
    `keep`, it is enough that the copy which stays in its place does.
    """

    def __init__(self, index: Index, file: VerdictFile, stage: str) -> None:
        self._index = index
        self.file = file
        self.stage = stage
        self._rows: dict[str, Row] | None = None

    def refresh(self) -> dict[str, Row]:
        if (rows := self.file.read()) != self._rows:
            self._compare(rows)
        return rows

    def judge(self, text_hash: str, name: str, verdict: str | None, note: str) -> None:
        """Save a verdict on a text, or remove it if `verdict` is None."""
        if len(note) > _LONGEST_NOTE:
            raise EtlError(f"a note can have {_LONGEST_NOTE:,} characters", fix="shorten it")
        rows = self.file.read()
        row = rows.pop(text_hash, {})
        if verdict:
            is_new = row.get("verdict") != verdict
            # A spreadsheet would take an id such as =1+1 for a formula.
            name = "'" * name.startswith(tuple("=+-@")) + name
            note = " ".join(note.split())
            rows[text_hash] = row | {
                "text_hash": text_hash,
                "verdict": verdict,
                "document": name,
                "note": note,
            }
            if is_new:
                self._compare(rows)
                agrees = self._index.value("select agrees from judged where _hash = ?", text_hash)
                rows[text_hash]["enforced"] = "true" if agrees else "false"
        self.file.write(rows)

    def enforce(self) -> None:
        """Mark as enforced the verdicts that the pipeline now agrees with."""
        rows = self.refresh()
        for met in self._index.records("select distinct _hash from judged where agrees"):
            rows[met["_hash"]] = rows[met["_hash"]] | {"enforced": "true"}
        self.file.write(rows)

    def summary(self) -> Record:
        rows = self.refresh()
        judged = self._index.records("select _hash, verdict, agrees, _dropped_by, _rules from judged")
        texts = {one["_hash"]: one for one in judged}
        waiting = [key for key, one in texts.items() if one["agrees"] and rows[key]["enforced"] == "false"]
        # Documents are counted here, since each count leads to a list of them.
        cells = Counter((one["verdict"], one["agrees"]) for one in judged)
        by_rule = Counter(
            (one["_dropped_by"], rule, one["agrees"]) for one in judged for rule in items(one["_rules"])
        )
        rules = [
            {"model": model, "rule": rule, "against": by_rule[model, rule, False]}
            | {"with": by_rule[model, rule, True]}
            for model, rule in sorted({key[:2] for key in by_rule})
        ]
        return {
            "verdicts": len(texts),
            "agreeing": sum(one["agrees"] for one in texts.values()),
            "unmatched": len(rows) - len(texts),
            "enforceable": len(waiting),
            "cells": {verdict: [cells[verdict, True], cells[verdict, False]] for verdict in ("keep", "drop")},
            "rules": sorted(rules, key=lambda one: -one["against"]),
        }

    def _compare(self, rows: dict[str, Row]) -> None:
        given = {"_hash": list(rows), "verdict": [row["verdict"] for row in rows.values()]}
        sql = f"""with own as (
                select documents.rowid as row, _hash, given.verdict, _other, _dropped_by, _rules
                from documents join given using (_hash)
            ),
            survivors as (
                select doc_id as _other, _hash as other_hash from documents
                where doc_id in (select _other from own)
            ),
            kept as (
                select _hash from documents
                where _hash in (select _hash from own union all select other_hash from survivors)
                    and contains(_stages, {literal(enclosed(self.stage))})
            ),
            marked as (
                select *, _hash in (from kept) as is_kept,
                    coalesce(other_hash in (from kept), false) as is_stood_for
                from own left join survivors using (_other)
            )
            select *, if(verdict = 'drop', not is_kept,
                is_kept or bool_or(is_stood_for) over (partition by _hash)) as agrees
            from marked"""
        self._index.keep("judged", sql, pa.table(given, pa.schema(dict.fromkeys(given, pa.string()))))
        self._rows = {key: dict(row) for key, row in rows.items()}
