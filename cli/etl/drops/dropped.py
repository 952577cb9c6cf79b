"""Build the query behind `dropped`: each document that a stage lost, with every rule that it failed."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from etl.compiler.names import literal, qualified
from etl.compiler.parser import called, to_sql
from etl.drops.findings import finding_sql, reason_sql
from etl.drops.probes import Conditions, Probe, probes_of
from etl.drops.stages import Stages
from etl.store.records import REJECTED_SUFFIX, Column

UNREADABLE = "can be read"
_LABELS, _CONTENT = ("doc_id", "id", "source"), ("text", "url")
COLUMNS = [
    *(Column(name, "VARCHAR") for name in (*_LABELS, "model", "reason")),
    Column("rules", "VARCHAR[]"),
    Column("details", "JSON"),
    *(Column(name, "VARCHAR") for name in _CONTENT),
]
# A list lets DuckDB skip row groups, but a long one is slow to parse.
_MOST_LISTED = 100
_MISSING = '"missing documents"'


class _Scope(NamedTuple):
    # `only` picks doc_ids in every table that is read, and `condition` picks rows only in the parents.
    only: str | None = None
    condition: str = "true"
    has_content: bool = False


def among(column: str, values: Collection[object]) -> str:
    texts = list(map(str, values))
    listed = ", ".join(map(literal, texts)) or "null"
    if len(texts) > _MOST_LISTED:
        listed = f"select unnest(json_extract_string({literal(json.dumps(texts))}, '$[*]'))"
    return f"cast({column} as varchar) in ({listed})"


def attempts(stages: Stages, accepts: Callable[[str], bool], has_udfs: bool = True) -> list["Dropped"]:
    """Return ever more careful ways to build the query. Rules seldom fail, so the first checks none."""
    return [
        Dropped(stages, bool, has_udfs),
        Dropped(stages, accepts, has_udfs),
        Dropped(stages, accepts, has_udfs, is_cautious=True),
    ]


class Dropped:
    def __init__(
        self, stages: Stages, accepts: Callable[[str], bool], has_udfs: bool = True, is_cautious: bool = False
    ) -> None:
        """`accepts` tells whether the engine can run a query. Set `is_cautious` after a UDF has failed."""
        self._is_cautious = is_cautious
        self._stages = stages
        self._accepts = accepts
        self._udfs = stages.udfs.functions
        # A UDF that costs money or varies is not called a second time.
        self._withheld = {name for name, one in self._udfs.items() if not has_udfs or not one.is_pure}

    def whole_sql(self) -> str:
        stages = self._stages
        losing = [name for name in stages.names if stages.may_lose(name)] or stages.names[:1]
        scope = _Scope(has_content=True)
        explained = (self._explained(name, scope) for name in losing)
        queries = [f"select * exclude (reasons, usual_rules) from ({sql})" for sql in explained]
        return " union all ".join([*queries, *(sql for name in stages.names for sql in self._rejected(name))])

    def sql(self, stage: str, documents: Collection[str] | None = None) -> str:
        """Return a stage's drops, of all or of these doc_ids, with `reasons` and `usual_rules` added."""
        return self._explained(stage, _Scope(only=among("doc_id", documents) if documents else None))

    def sql_where(self, stage: str, condition: str) -> str:
        """Return the same as `sql`, for the documents whose `doc_id`, `id` and `source` meet a condition."""
        return self._explained(stage, _Scope(condition=condition))

    def _explained(self, stage: str, scope: _Scope) -> str:
        probes, untested = self.probes(stage)
        whole = self._sql(stage, scope, probes, untested)
        if not probes or self._accepts(whole):
            return whole
        fit = [probe for probe in probes if self._accepts(self._sql(stage, scope, [probe], []))]
        untested += [label for probe in probes if probe not in fit for label in probe.labels]
        return self._sql(stage, scope, fit, untested)

    def probes(self, stage: str) -> tuple[list[Probe], list[str]]:
        """Return the probes that can run on a stage, and the labels of the clauses that cannot be tested."""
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

    def _sql(self, stage: str, scope: _Scope, probes: Sequence[Probe], untested: Sequence[str]) -> str:
        missing = exp.condition(scope.only or f"doc_id in (select doc_id from {_MISSING})", dialect="duckdb")
        joins = "".join(
            f" left join ({probe.findings_sql(to_sql(probe.measuring(missing, self._udfs)))}) as probe_{at}"
            f" on probe_{at}.document = doc_id"
            for at, probe in enumerate(probes)
        )
        rule, reason = self._otherwise(stage, untested)
        otherwise = f"[{finding_sql(rule, [reason])}]"
        each = ", ".join(f"probe_{at}.findings" for at in range(len(probes)))
        found = f"coalesce(nullif(flatten([{each}]), []), {otherwise})" if probes else otherwise
        content = "".join(f", {name}" for name in _CONTENT if scope.has_content)
        return f"""
            with {_MISSING} as ({self._missing_sql(stage, scope)})
            select
                doc_id, id, source, {literal(stage)} as model,
                [{reason_sql("one")} for one in found] as reasons,
                array_to_string(reasons, '; ') as reason,
                [one.rule for one in found] as usual_rules,
                [coalesce(one.own_rule, one.rule) for one in found] as rules,
                [one.details for one in found if one.details is not null][1] as details{content}
            from (select doc_id, id, source{content}, {found} as found from {_MISSING}{joins})"""

    def _missing_sql(self, stage: str, scope: _Scope) -> str:
        key, only = self._stages.key(stage), scope.only
        parents = [self._read_sql(parent, scope) for parent in self._stages.parents(stage)]
        kept = f"select cast({key} as varchar) as kept from {qualified(stage)}"
        kept += f" where {only}" if only and key == "doc_id" else ""
        own_key = "id" if key == "id" else "doc_id"
        read = " union all ".join(parents)
        return f"from ({read}) anti join ({kept}) on kept = {own_key} where {scope.condition}"

    def _read_sql(self, parent: str, scope: _Scope) -> str:
        known = self._stages.versions[parent].column_names
        values = {
            name: f"cast({name if name in known else 'null'} as varchar)"
            for name in (*_LABELS, *_CONTENT * scope.has_content)
        }
        if scope.has_content and (is_taken_down := self._stages.taken_down_sql(parent)):
            values |= {name: f"if({is_taken_down}, null, {values[name]})" for name in _CONTENT}
        named = ", ".join(f"{value} as {name}" for name, value in values.items())
        return f"select {named} from {qualified(parent)} where {scope.only or 'true'}"

    def _otherwise(self, stage: str, untested: Sequence[str]) -> tuple[str, str]:
        """Return the rule and the reason to show for a lost document that fails no probe."""
        if self._stages.is_behind(stage):
            return "out of date", f"{stage} was built before its parents last changed; run `etl build`"
        if not untested:
            return "unknown", "no condition or join explains it; the model may have given it another doc_id"
        rule = untested[0] if len(untested) == 1 else f"one of: {'; '.join(untested)}"
        return rule, f"dropped by {rule}"

    def _rejected(self, stage: str) -> Iterator[str]:
        """Yield queries for the records that a stage's sources rejected, which count as its loss."""
        for parent in self._stages.parents(stage):
            if self._stages.versions[parent].facts.get("rejected"):
                place = "concat(file, ':' || line, ': ', reason)"
                yield f"""select null, null, null, {literal(stage)}, {place}, [{literal(UNREADABLE)}],
                    null, null, null from {qualified(parent + REJECTED_SUFFIX)}"""
