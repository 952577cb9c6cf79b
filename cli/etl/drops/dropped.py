"""The query behind `dropped`: each document that a stage lost, with every rule that it failed."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from etl.compiler.names import literal, qualified
from etl.compiler.parsing import called, to_sql
from etl.drops.findings import finding_sql, reason_sql
from etl.drops.probes import Conditions, Probe, probes_of
from etl.drops.stages import Stages
from etl.store.records import REJECTED_SUFFIX, Column

UNREADABLE = "can be read"
COLUMNS = [
    *(Column(name, "VARCHAR") for name in ("doc_id", "id", "source", "model", "reason")),
    Column("rules", "VARCHAR[]"),
    Column("details", "JSON"),
]
# A list lets DuckDB skip row groups, but a long one is slow to parse.
_MOST_LISTED = 100
_MISSING = '"missing documents"'


def among(column: str, values: Collection[object]) -> str:
    texts = list(map(str, values))
    listed = ", ".join(map(literal, texts)) or "null"
    if len(texts) > _MOST_LISTED:
        listed = f"select unnest(json_extract_string({literal(json.dumps(texts))}, '$[*]'))"
    return f"cast({column} as varchar) in ({listed})"


def attempts(stages: Stages, accepts: Callable[[str], bool], has_udfs: bool = True) -> list["Dropped"]:
    """To try in turn. Rules seldom fail to run, so they are checked one by one only then."""
    return [
        Dropped(stages, bool, has_udfs),
        Dropped(stages, accepts, has_udfs),
        Dropped(stages, accepts, has_udfs, is_cautious=True),
    ]


class Dropped:
    def __init__(
        self, stages: Stages, accepts: Callable[[str], bool], has_udfs: bool = True, is_cautious: bool = False
    ) -> None:
        """`accepts` says whether the engine can run a query. Be cautious after a UDF has raised an error."""
        self._is_cautious = is_cautious
        self._stages = stages
        self._accepts = accepts
        self._udfs = stages.udfs.functions
        # One that costs money or varies is not called a second time.
        self._withheld = {
            name
            for name, one in self._udfs.items()
            if not has_udfs or one.side_effects or not one.deterministic
        }

    def whole_sql(self) -> str:
        stages = self._stages
        losing = [name for name in stages.names if stages.may_lose(name)] or stages.names[:1]
        queries = [f"select * exclude (reasons) from ({self.sql(name)})" for name in losing]
        return " union all ".join([*queries, *(sql for name in stages.names for sql in self._rejected(name))])

    def sql(self, stage: str, documents: Collection[str] | None = None) -> str:
        """Of all documents, or of those with these doc_ids. It also has the list `reasons`."""
        only = among("doc_id", documents) if documents else None
        probes, untested = self.probes(stage)
        whole = self._sql(stage, only, probes, untested)
        if not probes or self._accepts(whole):
            return whole
        fit = [probe for probe in probes if self._accepts(self._sql(stage, only, [probe], []))]
        untested += [label for probe in probes if probe not in fit for label in probe.labels]
        return self._sql(stage, only, fit, untested)

    def probes(self, stage: str) -> tuple[list[Probe], list[str]]:
        """What can be tested, and the labels of the rest."""
        probes: list[Probe] = []
        untested: list[str] = []
        tree = self._stages.tree(stage)
        is_free = not tree or self._may_repeat(tree)
        for probe in probes_of(tree, self._stages.versions) if tree else []:
            if isinstance(probe, str):
                untested.append(probe)
                continue
            if isinstance(probe, Conditions):
                probe.is_cautious = self._is_cautious
            if isinstance(probe, Conditions) and not is_free:
                held = [rule for rule in probe.rules if not self._may_run(replace(probe, rules=[rule]))]
                untested += replace(probe, rules=held).labels
                probe = replace(probe, rules=[rule for rule in probe.rules if rule not in held])
            if probe.labels and (is_free or self._may_run(probe)):
                probes.append(probe)
            else:
                untested += probe.labels
        if self._stages.versions[stage].materialized == "incremental":
            untested.append("what it added in earlier builds")
        return probes, untested

    def _may_run(self, probe: Probe) -> bool:
        return self._may_repeat(probe.measuring(None, self._udfs))

    def _may_repeat(self, tree: exp.Expr) -> bool:
        return not called(tree, self._withheld) and not tree.find(exp.Rand, exp.Uuid)

    def _sql(self, stage: str, only: str | None, probes: Sequence[Probe], untested: Sequence[str]) -> str:
        missing = exp.condition(only or f"doc_id in (select doc_id from {_MISSING})", dialect="duckdb")
        joins = "".join(
            f" left join ({probe.findings_sql(to_sql(probe.measuring(missing, self._udfs)))}) as probe_{at}"
            f" on probe_{at}.document = doc_id"
            for at, probe in enumerate(probes)
        )
        rule, reason = self._otherwise(stage, untested)
        otherwise = f"[{finding_sql(rule, [reason])}]"
        each = ", ".join(f"probe_{at}.findings" for at in range(len(probes)))
        found = f"coalesce(nullif(flatten([{each}]), []), {otherwise})" if probes else otherwise
        return f"""
            with {_MISSING} as ({self._missing_sql(stage, only)})
            select
                doc_id, id, source, {literal(stage)} as model,
                [{reason_sql("one")} for one in found] as reasons,
                array_to_string(reasons, '; ') as reason,
                [one.rule for one in found] as rules,
                [one.details for one in found if one.details is not null][1] as details
            from (select doc_id, id, source, {found} as found from {_MISSING}{joins})"""

    def _missing_sql(self, stage: str, only: str | None) -> str:
        stages, key, parents = self._stages, self._stages.key(stage), []
        for parent in stages.parents(stage):
            known = stages.versions[parent].column_names
            named = (
                f"cast({one if one in known else 'null'} as varchar) as {one}"
                for one in ("doc_id", "id", "source")
            )
            parents.append(f"select {', '.join(named)} from {qualified(parent)} where {only or 'true'}")
        kept = f"select cast({key} as varchar) as kept from {qualified(stage)}"
        kept += f" where {only}" if only and key == "doc_id" else ""
        own_key = "id" if key == "id" else "doc_id"
        return f"from ({' union all '.join(parents)}) anti join ({kept}) on kept = {own_key}"

    def _otherwise(self, stage: str, untested: Sequence[str]) -> tuple[str, str]:
        """The rule and the reason of a document that fails no test."""
        if self._stages.is_behind(stage):
            return "out of date", f"{stage} was built before its parents last changed; run `etl build`"
        if not untested:
            return "unknown", "no condition or join explains it; the model may have given it another doc_id"
        rule = untested[0] if len(untested) == 1 else f"one of: {'; '.join(untested)}"
        return rule, f"dropped by {rule}"

    def _rejected(self, stage: str) -> Iterator[str]:
        """The funnel counts these as lost by the first stage."""
        for parent in self._stages.parents(stage):
            if self._stages.versions[parent].facts.get("rejected"):
                place = "concat(file, ':' || line, ': ', reason)"
                yield f"""select null, null, null, {literal(stage)}, {place}, [{literal(UNREADABLE)}], null
                    from {qualified(parent + REJECTED_SUFFIX)}"""
