"""Follow documents from their source through each stage."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from etl.compiler.names import literal, qualified
from etl.console import Console
from etl.display import excerpt
from etl.drops.dropped import among
from etl.drops.stages import PIECE_OF
from etl.errors import EtlError
from etl.project.profiles import Options
from etl.published.build import Record, published
from etl.published.route import Route
from etl.store.records import REJECTED_SUFFIX

_MOST_FOUND_BY_TEXT = 5


@dataclass
class Step:
    model: str
    # The document as it came, and as it left. A source has no `before`, and a drop no `after`.
    before: Record | None
    after: Record | None
    copies: int = 0
    # The document's row in `dropped`, if this stage dropped it.
    drop: Record = field(default_factory=dict)


@dataclass
class Journey:
    steps: dict[str, Step]

    @property
    def start(self) -> Step:
        return next(iter(self.steps.values()))

    def latest(self, column: str) -> object:
        rows = [step.after for step in self.steps.values() if step.after]
        return next((row[column] for row in reversed(rows) if column in row), None)


class Tracer(Route):
    def verdict(self, journey: Journey) -> Step:
        """Return the step where a journey ended: the last model, or the one that dropped the document."""
        on_line = [step for step in journey.steps.values() if step.model in self.line]
        return (on_line or list(journey.steps.values()))[-1]

    def find(self, wanted: str, in_text: bool, limit: int | None) -> tuple[list[str], int]:
        """Return some matching doc_ids and their total, from the sources or else from a later stage."""
        names = [name for name in (*self.line, *self.branches) if self.stages.has_documents(name)]
        sources = [name for name in names if not self.stages.parents(name)]
        for group in (sources, *([name] for name in names if name not in sources)):
            selects = " union all ".join(self._finding_sql(name, wanted, in_text) for name in group)
            counted = f"select doc_id, count(*) over () as total from (select distinct * from ({selects}))"
            if rows := self.build.records(f"{counted} order by place, doc_id limit {limit or 'null'}"):
                return [row["doc_id"] for row in rows], rows[0]["total"]
        raise self._not_found(wanted, in_text, sources)

    def follow(self, doc_ids: list[str]) -> list[Journey]:
        journeys: list[Journey] = []
        for name in self.stages.graph.order:
            if name in self.line or name in self.branches:
                journeys = self._through(name, journeys)
                known = {
                    step.after.get("doc_id") for one in journeys for step in one.steps.values() if step.after
                }
                if (new := [one for one in doc_ids if one not in known]) and self.stages.has_documents(name):
                    found = self._rows(name, "doc_id", new).values()
                    journeys += [Journey({name: Step(name, None, rows[0], len(rows))}) for rows in found]
        place = {doc_id: at for at, doc_id in enumerate(doc_ids)}
        return sorted(journeys, key=lambda journey: place[(journey.start.after or {})["doc_id"]])

    def other_document(self, step: Step) -> tuple[str, Record] | None:
        """Find the document that a drop names, such as the kept duplicate, and a model that has it."""
        others = [value for name, value in step.drop.get("details", {}).items() if name.endswith("_doc_id")]
        beside = [name for name in self.stages.graph.with_inputs([step.model]) if name not in self.line]
        for name in [*self.stages.parents(step.model), *reversed(beside)] if others else []:
            if self.stages.has_documents(name):
                for rows in self._rows(name, "doc_id", others).values():
                    return name, rows[0]
        return None

    def lookups(self, step: Step) -> dict[str, list[Record]]:
        """Fetch the document's rows in the stage's other inputs, such as the passages to cut from it."""
        doc_id, stages = (step.before or {}).get("doc_id"), self.stages
        names = [name for name in stages.graph.nodes[step.model].parents if not stages.has_documents(name)]
        found = {name: self._rows(name, "doc_id", [doc_id]) for name in names if stages.key(name) == "doc_id"}
        return {name: rows[str(doc_id)] for name, rows in found.items() if rows}

    def _through(self, name: str, journeys: list[Journey]) -> list[Journey]:
        key, parents = self.stages.key(name) or "", self.stages.parents(name)
        own_key = "id" if key == "id" else "doc_id"
        arrivals = [
            next((step.after for step in one.steps.values() if step.model in parents and step.after), None)
            for one in journeys
        ]
        if not any(arrivals):
            return journeys
        found = self._rows(name, key, [row.get(own_key) for row in arrivals if row])
        drops = self._drops(
            name, [row["doc_id"] for row in arrivals if row and str(row.get(own_key)) not in found]
        )
        followed = []
        for journey, before in zip(journeys, arrivals, strict=True):
            if before is None:
                followed.append(journey)
                continue
            rows = found.get(str(before.get(own_key)), [])
            steps = [Step(name, before, rows[0], len(rows))] if rows else []
            if key == PIECE_OF:
                steps = [
                    Step(name, before, row, len(rows)) for row in (rows if name in self.line else rows[:1])
                ]
            for step in steps or [Step(name, before, None, drop=drops[before["doc_id"]])]:
                followed.append(replace(journey, steps=journey.steps | {name: step}))
        return followed

    def _rows(self, name: str, key: str, values: list[object] | list[str]) -> dict[str, list[Record]]:
        found = defaultdict(list)
        for row in self.build.records(f"from {qualified(name)} where {among(key, values)}"):
            found[str(row[key])].append(row)
        return dict(found)

    def _drops(self, name: str, doc_ids: list[str]) -> dict[str, Record]:
        if not doc_ids:
            return {}
        rows = self.with_drops(name, self.build.records, doc_ids)
        return {row["doc_id"]: row | {"details": json.loads(row["details"] or "{}")} for row in rows}

    def _finding_sql(self, name: str, wanted: str, in_text: bool) -> str:
        keys = [f"cast({key} as varchar)" for key in ("doc_id", "id", "url") if self.build.has(name, key)]
        condition = f"{literal(wanted)} in ({', '.join(keys)})"
        place = "(file, record)" if self.build.has(name, "file", "record") else "null"
        condition = f"contains(text, {literal(wanted)})" if in_text else condition
        return f"select doc_id, {place} as place from {qualified(name)} where {condition}"

    def _not_found(self, wanted: str, in_text: bool, sources: list[str]) -> EtlError:
        cause = f"no document {'holds' if in_text else 'has the id, doc_id or URL'} {excerpt(wanted)}"
        for name in (one + REJECTED_SUFFIX for one in sources if self.build.has(one + REJECTED_SUFFIX)):
            sql = f"from {qualified(name)} where contains(raw, {literal(wanted)}) order by file, line limit 1"
            for row in self.build.records(sql):
                cause += f", but a record that holds it was rejected: {row['reason']}"
                return EtlError(cause, file=row["file"], line=row["line"], fix="correct that record")
        fix = "try fewer words; case counts" if in_text else "to find it by its words, use --contains TEXT"
        return EtlError(cause, fix=fix)


def journeys(
    options: Options,
    console: Console,
    document: str | None,
    contains: str | None,
    to: str | None,
    limit: int | None,
) -> Iterator[tuple[Tracer, Journey]]:

    with published(options, console) as build:
        tracer = Tracer(build, to)
        for note in tracer.notes():
            console.log("warn", note)
        limit = limit or (_MOST_FOUND_BY_TEXT if contains else None)
        doc_ids, total = tracer.find(contains or document or "", bool(contains), limit)
        yield from ((tracer, journey) for journey in tracer.follow(doc_ids))
        if total > len(doc_ids):
            console.log("info", f"These are {len(doc_ids):,} of {total:,} documents. --limit shows more.")
