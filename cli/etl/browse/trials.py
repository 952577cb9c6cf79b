"""The build's thresholds, and which documents another value would let in or keep out."""

from dataclasses import dataclass, replace
from functools import cached_property

from etl.browse.index import Index, enclosed
from etl.compiler.names import literal
from etl.compiler.parser import to_sql
from etl.drops.probes import Conditions, Probe
from etl.drops.rules import Rule, shown
from etl.errors import EtlError
from etl.published.build import Record
from etl.published.route import Route
from etl.published.thresholds import as_number, var_of


@dataclass
class Threshold:
    stage: str
    label: str
    probe: Conditions
    rule: Rule

    @property
    def key(self) -> str:
        """Return the rule's name in a URL, which stays the same when the threshold changes."""
        return f"{self.stage}: {shown(self.rule.values[0])} {self.rule.operator}"

    def change_sql(self, side: str, value: float | None) -> str:
        """Return SQL for whether a document would `come` or `go` at this threshold. None means no limit."""
        passes = "true" if value is None else f"(_value {self.rule.operator} cast('{value!r}' as double))"
        stage = literal(self.stage)
        if side == "come":
            alone = f"_dropped_by = {stage} and _rules = {literal(enclosed(self.label))}"
            return f"(_row is not null and {alone} and {passes} is true)"
        return f"(_row is not null and _dropped_by is distinct from {stage} and {passes} is not true)"


class Trials:
    def __init__(self, route: Route, index: Index) -> None:
        self._route = route
        self._index = index
        self._measured: Threshold | None = None

    @cached_property
    def probes(self) -> dict[str, list[Probe]]:
        stages = filter(self._route.stages.parents, self._route.line)
        return {stage: self._route.dropped.probes(stage)[0] for stage in stages}

    def conditions(self, stage: str) -> list[Conditions]:
        return [one for one in self.probes.get(stage, []) if isinstance(one, Conditions)]

    @cached_property
    def thresholds(self) -> dict[str, Threshold]:
        found: dict[str, Threshold] = {}
        for stage in self.probes:
            for probe in self.conditions(stage):
                for label, rule in zip(probe.labels, probe.rules, strict=True):
                    if rule.threshold is not None:
                        one = Threshold(stage, label, probe, rule)
                        found[f"{stage}: {label}" if one.key in found else one.key] = one
        return found

    def describe(self) -> list[Record]:
        nodes = self._route.stages.graph.nodes
        return [
            {
                "key": key,
                "model": one.stage,
                "path": str(nodes[one.stage].path),
                "rule": one.label,
                "signal": shown(one.rule.values[0]),
                "operator": one.rule.operator,
                "threshold": one.rule.threshold,
                "var": var_of(nodes[one.stage], one.rule),
                "foretells": one.probe.is_final and nodes[one.stage].materialized != "incremental",
            }
            for key, one in self.thresholds.items()
        ]

    def measure(self, key: str) -> Threshold:
        """Fill the table `measured` with the `_row` and `_value` of each document that the rule tests."""
        if not (threshold := self.thresholds.get(key)):
            raise EtlError(f"this build has no threshold `{key}`", fix="choose another")
        if threshold is not self._measured:
            build, udfs = self._route.build, self._route.stages.udfs.functions
            measures = replace(threshold.probe, rules=[threshold.rule]).measuring(None, udfs, exempt=True)
            sql = f"""select cast(document as varchar) as doc_id, {as_number('"value 0 0"')} as value
                from ({to_sql(measures)}) where "exempt 0" is not true"""
            rows = build.workspace.engine.arrow(build.workspace.engine.prepare(sql, build.versions))
            joined = "from documents join given using (doc_id) group by 1"
            values = f"select documents.rowid as _row, min(given.value) as _value {joined}"
            self._index.keep("measured", values, rows)
            self._measured = threshold
        return threshold
