"""What each rule drops, how its signal is spread, and how the signals go together."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from etl.compiler.names import literal, qualified
from etl.compiler.parser import called, to_sql
from etl.drops.probes import Conditions
from etl.drops.rules import Rule, shown
from etl.errors import EtlError
from etl.published.build import Record
from etl.published.thresholds import as_number, failure_names, var_of
from etl.report.edges import edges_for, spread_of
from etl.report.survey import Survey

# This many documents are sampled for correlations, and for a signal that a UDF must compute again.
_SAMPLE = 20_000
_EXAMPLES_BYTES, _LONGEST_EXAMPLE, _SHORTEST_EXAMPLE = 1_000_000, 600, 120
_MOST_CORRELATED = 40


def rules(survey: Survey) -> list[Record]:
    """Describe each stage that has rules or lost documents, with examples."""
    found = [_Stage(survey, name).describe() for name in survey.line if survey.stages.parents(name)]
    stages = [stage for stage in found if stage["rules"]]
    wanted = [{doc_id for rule in stage["rules"] for doc_id in _shown_documents(rule)} for stage in stages]
    total = sum(map(len, wanted))
    size = min(_LONGEST_EXAMPLE, max(_SHORTEST_EXAMPLE, _EXAMPLES_BYTES // (total or 1) - 200))
    for stage, doc_ids in zip(stages, wanted, strict=True):
        # If the examples exceed their budget, each stage keeps a share of its own.
        most = len(doc_ids) * _EXAMPLES_BYTES // (size + 200) // (total or 1)
        stage["documents"] = survey.examples(
            survey.stages.parents(stage["model"]), sorted(doc_ids)[:most], size
        )
    return stages


def _shown_documents(rule: Record) -> list[str]:
    return [*rule["examples"], *(doc_id for bar in rule.get("bars", []) for doc_id, *_ in bar["examples"])]


class _Stage:
    def __init__(self, survey: Survey, name: str) -> None:
        self._survey = survey
        self._records = survey.build.records
        self._name = name
        self._node = survey.stages.graph.nodes[name]
        self._parents = survey.stages.parents(name)
        self._read = sum(survey.stages.versions[parent].rows or 0 for parent in self._parents)
        self._drops = survey.drops(name)
        self._examples = 3 if survey.with_examples else 0

    def describe(self) -> Record:
        probes, untested = self._survey.dropped.probes(self._name)
        labels = [*(label for probe in probes for label in probe.labels), *untested]
        found: dict[str, Record] = {
            one: {"rule": one, "drops": 0, "only": 0, "examples": []} for one in labels
        }
        counts = f"""select rule, count(*) as drops, count(*) filter (where alone) as only,
                [one.doc_id for one in min({{'others': not alone, 'doc_id': doc_id}}, 3)][:{self._examples}]
                as examples
            from (select doc_id, len(list_distinct(rules)) = 1 as alone, unnest(list_distinct(rules)) as rule
                from {self._drops})
            group by rule order by rule"""
        found |= {row["rule"]: row for row in self._records(counts)}
        names = failure_names(probes)
        found = {label: rule | {"name": names.get(label, label)} for label, rule in found.items()}
        correlations = []
        for probe in probes:
            if isinstance(probe, Conditions) and any(rule.threshold is not None for rule in probe.rules):
                with suppress(EtlError):  # a value may not exist for rows that an earlier rule drops
                    correlations += self._measure(probe, found)
        return {
            "model": self._name,
            "path": str(self._node.path),
            "read": self._read,
            "dropped": self._records(f"select count(*) as total from {self._drops}")[0]["total"],
            "rules": sorted(found.values(), key=lambda rule: -rule["drops"]),
            "correlations": correlations,
        }

    def _measure(self, probe: Conditions, found: dict[str, Record]) -> list[Record]:
        udfs = self._survey.stages.udfs.functions
        scale = -(-self._read // _SAMPLE) if called(probe.measuring(None, udfs), udfs) else 1
        sampled = f"hash({{}}) % {scale} = 0"
        only = exp.condition(sampled.format("doc_id"), dialect="duckdb") if scale > 1 else None
        limits = {at: rule for at, rule in enumerate(probe.rules) if rule.threshold is not None}
        columns = ", ".join(
            f"""{as_number(f'"value {at} 0"')} as value_{at},
            "exempt {at}" is not true as applies_{at},
            rules is null or list_distinct(rules) = [{literal(probe.labels[at])}] as decides_{at}"""
            for at, rule in limits.items()
        )
        measures = self._survey.keep(
            f"""select document, {columns} from ({to_sql(probe.measuring(only, udfs, exempt=True))})
            left join (select distinct * from {self._drops}) on doc_id = document
            where {sampled.format("document")}"""
        )
        # A join or an `unnest` may have made several rows of a document.
        parents = " union all ".join(f"select doc_id from {qualified(one)}" for one in self._parents)
        repeats = "select count(*) - count(distinct {}) as repeats from {}"
        (made,), (given,) = (
            self._records(repeats.format(*one))
            for one in (("document", measures), ("doc_id", f"({parents})"))
        )
        foretells = (
            probe.is_final
            and made["repeats"] <= given["repeats"]
            and self._node.materialized != "incremental"
        )
        for at, rule in limits.items():
            found[probe.labels[at]] |= self._histogram(measures, at, rule, scale) | {"foretells": foretells}
        return self._correlations(measures, {shown(rule.values[0]): at for at, rule in limits.items()})

    def _histogram(self, measures: str, at: int, rule: Rule, scale: int) -> Record:
        """Return a signal's histogram, over only the documents that the usual threshold applies to."""
        rows = f"""(select document, value_{at} as value, decides_{at} as decides from {measures}
            where applies_{at} and isfinite(value_{at}))"""
        if not (spread := spread_of(rows, self._records)) or (threshold := rule.threshold) is None:
            return {}
        edges = edges_for(spread, threshold)
        # A value that equals an edge lies on the side where that threshold would put it.
        past = ">=" if rule.operator in (">=", "<") else ">"
        counted = self._records(
            f"""select coalesce(bar, 0) as bar, count(*) as documents,
                count(*) filter (where decides) as decided,
                min({{'others': not decides, 'doc_id': document, 'value': value}}, 3) as examples
            from {rows} asof left join (
                select unnest(cast({literal(str(edges))} as double[])) as edge,
                    unnest(range(1, {len(edges) + 1})) as bar
            ) on value {past} edge
            group by 1"""
        )
        place = edges.index(threshold)
        bars: list[Record] = [{"documents": 0, "decided": 0, "examples": []} for _ in range(len(edges) + 1)]
        for row in counted:
            most = min(self._examples, 3 if place in (row["bar"], row["bar"] - 1) else 1)
            bars[row["bar"]] = {
                "documents": row["documents"] * scale,
                "decided": row["decided"] * scale,
                "examples": [(one["doc_id"], one["value"], one["others"]) for one in row["examples"][:most]],
            }
        signal, var = shown(rule.values[0]), var_of(self._node, rule)
        described = {"signal": signal, "operator": rule.operator, "var": var}
        return described | {"edges": edges, "place": place, "bars": bars, "scale": scale}

    def _correlations(self, measures: str, signals: dict[str, int]) -> list[Record]:
        """Return Spearman's correlations between the signals, since word counts are far from normal."""
        names = list(signals)[:_MOST_CORRELATED]
        columns = ", ".join(f"value_{signals[name]}" for name in names)
        rows = self._records(f"select {columns} from {measures} order by hash(document) limit {_SAMPLE}")
        values = np.array([list(row.values()) for row in rows], float).reshape(len(rows), len(names))
        varied = [at for at, column in enumerate(values.T) if len(np.unique(column[~np.isnan(column)])) > 1]
        if len(varied) < 2:
            return []
        matrix = np.corrcoef([_ranks(values[:, at]) for at in varied])
        return [
            {"signals": [names[at] for at in varied], "matrix": matrix.round(2).tolist(), "rows": len(rows)}
        ]


def _ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rank values without SciPy, which is slow to import. Ties share a mean rank; NaN takes the middle."""
    known = np.sort(values[~np.isnan(values)])
    ends = np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")
    return np.where(np.isnan(values), len(known), ends) / 2
