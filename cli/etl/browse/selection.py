"""The documents that an address asks for, and their order."""

import math
from collections.abc import Mapping

from etl.browse.corpus import Corpus
from etl.browse.index import enclosed
from etl.compiler.names import literal, quoted
from etl.display import excerpt
from etl.errors import EtlError
from etl.published.thresholds import as_number

_BOUNDS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}
_LABELS = ("source", "language")
# A label that holds personal data is named by its hash.
HASHED = "md5:"


class Selection:
    """`rows` is the FROM and WHERE clauses. `around_trial` omits the range and the side of a threshold."""

    def __init__(self, corpus: Corpus, asked: Mapping[str, str]) -> None:
        self._corpus = corpus
        self.asked = asked
        self.searched = 1.0
        self.trial = corpus.trials.measure(asked["try"]) if asked.get("try") else None
        # The number whose histogram is drawn, and whose range can be asked for.
        self.value = "_value" if self.trial else self._signal(asked.get("signal"))
        source = "from documents" + " left join measured on _row = documents.rowid" * bool(self.trial)
        self.around_trial = f"{source} where {' and '.join(['true', *self._conditions()])}"
        self.rows = " and ".join([self.around_trial, *self._ranges()])

    def number(self, name: str, default: float | None = None) -> float | None:
        if (written := self.asked.get(name, "")) in ("", "null"):
            return None if written else default
        try:
            if math.isfinite(number := float(written)):
                return number
        except ValueError:
            pass
        raise EtlError(f"{excerpt(written)} is no number")

    @property
    def tried_value(self) -> float | None:
        return self.number("value", self.trial.rule.threshold if self.trial else None)

    @property
    def key(self) -> str:
        """Return SQL for the number that sorts the documents. Those without a value come last."""
        order, value = self.asked.get("sort"), "_margin"
        if order in ("rising", "falling") and self.value:
            value = f"{'-' * (order == 'falling')}{self.value}"
        elif order != "nearest":
            value = f"hash(doc_id, {literal(self.asked.get('draw', ''))}) >> 11"
        return f"coalesce(cast({value} as double), cast('inf' as double))"

    def _signal(self, name: str | None) -> str | None:
        if not name:
            return None
        if name not in self._corpus.signals:
            raise EtlError(f"this build has no signal {excerpt(name)}", fix="choose another")
        column = quoted(name)
        return as_number(column) if self._corpus.index.types[name] == "FLOAT" else f"cast({column} as double)"

    def _ranges(self) -> list[str]:
        bounds = {sign: self.number(name) for name, sign in _BOUNDS.items() if self.value}
        found = [
            f"{self.value} {sign} cast('{one!r}' as double)"
            for sign, one in bounds.items()
            if one is not None
        ]
        if self.trial and (side := self.asked.get("side")):
            found.append(self.trial.change_sql(side, self.tried_value))
        return found

    def _conditions(self) -> list[str]:
        asked, found = self.asked, list[str]()
        for name, column in (("fate", "_fate"), ("dropped_by", "_dropped_by"), ("hash", "_hash")):
            found += [f"{column} = {literal(asked[name])}"] if asked.get(name) else []
        for name, column in (("stage", "_stages"), ("changed_by", "_changed"), ("rule", "_rules")):
            found += [f"contains({column}, {literal(enclosed(asked[name]))})"] if asked.get(name) else []
        for name in filter(asked.__contains__, _LABELS):
            label = (
                f"'{HASHED}' || md5({name})" if asked[name].startswith(HASHED) else f"coalesce({name}, '')"
            )
            found.append(f"{label} = {literal(asked[name])}")
        return [*found, *self._verdict_conditions(), *self._scan_conditions()]

    def _verdict_conditions(self) -> list[str]:
        verdict, agrees = self.asked.get("verdict"), self.asked.get("agrees")
        if verdict == "none":
            return ["documents.rowid not in (select row from judged)"]
        tests = [f"verdict = {literal(verdict)}"] if verdict and verdict != "any" else ["true"]
        tests += [f"agrees = {agrees == 'yes'}"] if agrees else []
        judged = f"documents.rowid in (select row from judged where {' and '.join(tests)})"
        return [judged] if verdict or agrees else []

    def _scan_conditions(self) -> list[str]:
        scans, found = self._corpus.scans, []
        for name, start in (("q", scans.of_phrase), ("where", scans.of_condition)):
            if written := self.asked.get(name, "").strip():
                scan = start(written)
                self.searched = min(
                    self.searched, scan.done / size if (size := self._corpus.index.size) else 1
                )
                found.append(f"documents.rowid in (select row from {scan.table})")
        return found
