"""All that the page shows of one document."""

import json
from contextlib import suppress
from functools import cached_property

from etl.browse.corpus import THE_DOCUMENT, Corpus
from etl.browse.index import items
from etl.browse.marks import Span, mask_spans, phrase_spans, quotation_spans, segments
from etl.browse.turns import chat_of
from etl.compiler.names import qualified
from etl.display import clipped, excerpt
from etl.drops.rules import shown
from etl.errors import EtlError
from etl.published.build import Record
from etl.published.masks import hidden, without_masked_values
from etl.published.text_diff import changes, compared, spelt

# A text of more characters than this is shown in parts.
_PART = 200_000
_MOST_HUNKS, _LONGEST_FIELD = 300, 5000
_SHOWN_ELSEWHERE = ("text", "messages", "chosen", "rejected", "row")


def find_row(corpus: Corpus, doc_id: str) -> Record | None:
    if (row := corpus.index.value("select rowid from documents where doc_id = ?", doc_id)) is None:
        return None
    return corpus.index.records(f"select *, rowid as row from documents where rowid = {row}")[0]


class Document:
    def __init__(self, corpus: Corpus, doc_id: str) -> None:
        if not (row := find_row(corpus, doc_id)):
            raise EtlError(
                f"this build has no document {excerpt(doc_id)}", fix="search for its id or its words"
            )
        self._corpus = corpus
        self._build = corpus.build
        self._doc_id = doc_id
        self.row = row
        self._way = items(row["_stages"])

    @cached_property
    def labels(self) -> Record:
        return _labels(self._corpus, self.row)

    def describe(self, phrase: str, part: int) -> Record:
        row, corpus = self.row, self._corpus
        (text,) = corpus.hide([row["text"] or ""])
        rules, leaks = self._rules(), self._leaks()

        def marks(text: str) -> list[Span]:
            quoted = [span for leak in leaks for span in quotation_spans(text, leak["matched_text"], "leak")]
            return [*phrase_spans(text, phrase), *mask_spans(text, self._texts[self._way[0]]), *quoted]

        parts = max(-(-len(text) // _PART), 1)
        start = (min(max(part, 1), parts) - 1) * _PART
        spans = [
            (first - start, last - start, kind)
            for first, last, kind in marks(text) + self._broken(text, rules)
        ]
        verdict = corpus.agreement.refresh().get(row["_hash"])
        return self.labels | {
            "fate": row["_fate"],
            "dropped_by": row["_dropped_by"],
            "reasons": corpus.hide(row["_reasons"] or []),
            "is_code": row.get("kind") == "code",
            "text": segments(text[start : start + _PART], spans),
            "part": start // _PART + 1,
            "parts": parts,
            "chat": chat_of(corpus, row, marks),
            "survivor": self._survivor(text),
            "leaks": leaks,
            "steps": self._steps(),
            "rules": rules,
            "fields": self._fields(),
            "hash": row["_hash"],
            "whole": row.get("parent_doc_id"),
            "verdict": verdict and {name: verdict[name] for name in ("verdict", "note")},
            "agrees": corpus.index.value("select agrees from judged where row = ?", row["row"]),
        }

    @cached_property
    def _texts(self) -> dict[str, str]:
        """Return the text at its source and after each stage that changed it. The index has the last."""
        *earlier, last = [self._way[0], *items(self.row["_changed"])]
        found = {}
        for name in earlier:
            sql = f"select text from {qualified(name)} where cast(doc_id as varchar) = {THE_DOCUMENT} limit 1"
            found[name] = self._corpus.look_up(sql, self._doc_id)[0]["text"] or ""
        return found | {last: self.row["text"] or ""}

    def _steps(self) -> list[Record]:
        texts, is_masked = list(self._texts.values()), self._corpus.is_masked
        texts = hidden(self._build.workspace.engines, texts) if is_masked and len(texts) > 1 else texts
        steps = {name: {"model": name, "hunks": [], "changes": 0} for name in self._way}
        for name, old, new in zip(list(self._texts)[1:], texts, texts[1:], strict=False):
            hunks = changes(old, new)
            safe = map(without_masked_values, hunks[:_MOST_HUNKS]) if is_masked else hunks[:_MOST_HUNKS]
            steps[name] = {"model": name, "hunks": list(map(spelt, safe)), "changes": len(hunks)}
        return [*list(steps.values())[:-1], steps[self._way[-1]] | {"copies": self.row["_copies"]}]

    def _rules(self) -> list[Record]:
        """Return each rule that tested the document, with its value and the threshold that applied."""
        found, keys = [], {id(one.rule): key for key, one in self._corpus.trials.thresholds.items()}
        for stage in filter(None, [*self._way[1:], self.row["_dropped_by"]]):
            for probe, sql in self._corpus.measuring_sql[stage]:
                measures = []
                with suppress(EtlError):  # a value may not exist for a row that an earlier rule drops
                    measures = self._corpus.look_up(sql, self._doc_id)
                found += [
                    {
                        "model": stage,
                        "rule": label,
                        "key": keys.get(id(rule)),
                        "passes": bool(measured[f"passes {at}"]),
                        "signal": rule.subject and shown(rule.subject),
                        "operator": rule.operator,
                        "value": measured[f"value {at} 0"] if rule.subject else None,
                        "bound": measured[f"value {at} 1"] if rule.subject else None,
                    }
                    for measured in measures[:1]
                    for at, (rule, label) in enumerate(zip(probe.rules, probe.labels, strict=True))
                ]
        for name in ("value", "bound"):
            self._corpus.hide_in([one for one in found if _is_text(one[name])], name)
        return found

    def _broken(self, text: str, rules: list[Record]) -> list[Span]:
        """Find the words and lines that the failed rules' signals count, by asking the standard library."""
        if not (signals := [one["signal"] for one in rules if one["signal"] and not one["passes"]]):
            return []
        import pyarrow as pa

        spans = "signal_spans(text, signal, language)"
        if self._build.has("flagged_terms"):
            flagged = f"term_spans(text, {qualified('flagged_terms')}, language)"
            spans = f"if(signal = 'toxicity', {flagged}, {spans})"
        sql = f"select {spans} from query_table('batch')"
        engine, language = self._build.workspace.engine, self.row["language"] or "en"
        rows = pa.table(
            {"signal": signals, "text": [text] * len(signals), "language": [language] * len(signals)}
        )
        query = engine.prepare(sql, self._build.versions)
        with engine.whole(query.tables, query.udfs) as connection:
            found = connection.over_batch(rows, query.sql).fetchall()
        places = [(span["start"] - 1, span["length"]) for (spans,) in found for span in spans]
        return [(start, start + length, "broken") for start, length in places]

    def _leaks(self) -> list[Record]:
        """Return the benchmark items that a model such as `contamination` matched in the document."""
        stages, found = self._corpus.survey.stages, []
        met = filter(None, [*self._way, self.row["_dropped_by"]])
        for name in dict.fromkeys(one for stage in met for one in stages.graph.nodes[stage].parents):
            if self._build.has(name, "doc_id", "benchmark", "item", "matched_text"):
                sql = f"""select benchmark, item, matched_text from {qualified(name)}
                    where doc_id = {THE_DOCUMENT} and matched_text is not null"""
                found += self._corpus.look_up(sql, self._doc_id)
        return self._corpus.hide_in(found, "matched_text")

    def _survivor(self, text: str) -> Record | None:
        if not (other := self.row["_other"] and find_row(self._corpus, self.row["_other"])):
            return None
        (kept,) = self._corpus.hide([other["text"] or ""])
        pieces = compared(text[:_PART], kept[:_PART])
        details = json.loads(self.row["_details"])
        return _labels(self._corpus, other) | {"pieces": pieces, "kind": details.get("kind")}

    def _fields(self) -> list[Record]:
        found = [
            {"name": name, "value": value}
            for name, value in self.row.items()
            if value not in (None, "") and not name.startswith("_") and name not in _SHOWN_ELSEWHERE
        ]
        for field in self._corpus.hide_in([one for one in found if _is_text(one["value"])], "value"):
            field["value"] = clipped(field["value"], _LONGEST_FIELD)
        return found


def _labels(corpus: Corpus, row: Record) -> Record:
    labels = {name: row[name] for name in ("doc_id", "id", "source", "url", "language")}
    return corpus.hide_in([labels], "id", "source", "url")[0]


def _is_text(value: object) -> bool:
    return isinstance(value, str | list | dict | bytes)
