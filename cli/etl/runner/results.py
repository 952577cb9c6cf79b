"""Report what happened to each node, on the console and in `run_results.json`."""

import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from etl._version import __version__
from etl.console import Console
from etl.credentials import without_credentials
from etl.display import counted, format_table
from etl.errors import EtlError
from etl.gates.outcome import Outcome
from etl.gates.sources import source_warnings
from etl.project.graph import Graph
from etl.project.nodes import Node
from etl.store.files import write_json
from etl.store.ownership import claim
from etl.store.records import Version

BAD_STATUSES = ("fail", "error", "skipped")
STRICT_RESULTS = "dbt_run_results.json"
# The release of dbt whose schemas these are. It is the first to know the status `reused`.
_DBT_VERSION = "1.12.0"
_WORDS = {"success": "OK", "skipped": "SKIP"}
_COLORS = {
    "success": "green",
    "pass": "green",
    "warn": "yellow",
    "skipped": "yellow",
    "fail": "red",
    "error": "red",
}
_LINE_WIDTH = 76
# A model that takes longer than this is shown even if it is not a main stage.
_NOTABLE_SECONDS = 10


def artifact_metadata(schema: str, invocation_id: str) -> dict[str, Any]:
    return {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{schema}.json",
        "dbt_version": _DBT_VERSION,
        "env": {"etl_version": __version__},
        "generated_at": datetime.now(UTC).isoformat(),
        "invocation_id": invocation_id,
    }


@dataclass
class Result:
    node: Node
    status: str
    message: str = ""
    seconds: float = 0.0
    rows: int | None = None
    failures: int | None = None
    ended: datetime = field(default_factory=lambda: datetime.now(UTC))

    @classmethod
    def of_check(cls, check: Node, outcome: Outcome, seconds: float) -> "Result":
        names, rows = outcome.examples
        message = f"{outcome.message}\n{format_table(names, rows)}" if rows else outcome.message
        return cls(check, outcome.status, message, seconds, failures=outcome.failures)

    def to_json(self) -> dict[str, Any]:
        return {
            "unique_id": self.node.unique_id,
            "status": self.status,
            "rows": self.rows,
            "execution_time": round(self.seconds, 4),
            "message": self.message or None,
            "failures": self.failures,
        }

    def to_dbt(self) -> dict[str, Any]:
        entry, started = self.to_json(), self.ended - timedelta(seconds=self.seconds)
        rows = entry.pop("rows")
        return entry | {
            "adapter_response": {} if rows is None else {"rows_affected": rows},
            "timing": [
                {"name": "execute", "started_at": started.isoformat(), "completed_at": self.ended.isoformat()}
            ],
            "thread_id": "main",
            **dict.fromkeys(("compiled", "compiled_code", "relation_name")),
        }


def main_stages(graph: Graph, keys: Sequence[str], selected: Collection[str]) -> list[str]:
    """Pick the relations that get a numbered line: the project's own, without a package's seeds.

    If none of those is selected, the selected relations are numbered too.
    """
    own = {
        key
        for key in keys
        if not (node := graph.nodes[key]).package and not (node.kind == "seed" and node.replaces)
    }
    return [key for key in keys if key in own or (key in selected and own.isdisjoint(selected))]


class Report:
    def __init__(self, console: Console, numbered: Sequence[str], may_skip: bool = False) -> None:
        """Relations outside `numbered`, and all checks, get a line only if something is amiss."""
        self.results: list[Result] = []
        self._console = console
        self._bad = set(BAD_STATUSES) - ({"skipped"} if may_skip else set())
        self._numbers = {key: f"{at} of {len(numbered)}" for at, key in enumerate(numbered, 1)}
        self._started = time.monotonic()
        # Warnings that belong to no check, and each source's count of rejected records.
        self._warnings: dict[str, None] = {}
        self._rejected: dict[str, int] = {}

    @property
    def succeeded(self) -> bool:
        return not any(result.status in self._bad for result in self.results)

    def start(self, node: Node, reason: str = "") -> None:
        level = "info" if node.key in self._numbers else "detail"
        if reason:
            self._console.log(level, f"Building {node.name}: {reason}")
        self._console.log(level, self._line(node, "START", "RUN"), "NodeStart", unique_id=node.unique_id)

    def warn(self, message: str) -> None:
        """Add a warning that is shown at the end, and counts in the closing line."""
        self._warnings[message] = None

    def note_source(self, source: Node, version: Version) -> None:
        self._rejected[source.name] = version.facts["rejected"]
        for warning in source_warnings(source, version):
            self.warn(warning)

    def add(self, result: Result, quietly: bool = False) -> None:
        # After damage is found, a node may have a second turn.
        if earlier := next((one for one in self.results if one.node is result.node), None):
            if result.status == "reused":
                return
            self.results.remove(earlier)
        self.results.append(result)
        word = _WORDS.get(result.status, result.status.upper())
        word += f" {result.failures:,}" if result.failures and result.status != "pass" else ""
        detail = word
        if result.rows is not None and result.status not in BAD_STATUSES:
            detail = counted(result.rows, "row")
        detail += f" in {result.seconds:.2f}s" if result.status not in ("skipped", "reused") else ""
        line = self._line(result.node, "OK created" if word == "OK" else word, detail)
        is_shown = result.node.key in self._numbers or result.status in ("warn", "fail", "error")
        is_shown |= result.node.is_relation and result.seconds > _NOTABLE_SECONDS
        level = "debug" if quietly else "info" if is_shown else "detail"
        self._console.log(level, line, "NodeFinished", _COLORS.get(result.status), **result.to_json())

    def give_up(self, relations: Sequence[Node], faults: Mapping[Node, EtlError]) -> None:
        """Report the faulty relations as errors and the rest as skipped, before any is built."""
        self._console.log("info", "Nothing was built, since some SQL has a mistake.")
        for node in relations:
            if node in faults:
                self.add(Result(node, "error", str(faults[node])))
            else:
                self.add(Result(node, "skipped"), quietly=True)

    def summarize(self) -> None:
        log = self._console.log
        for result in self.results:
            heading = {"warn": "Warning", "fail": "Failure", "error": "Error"}.get(result.status)
            if heading:
                node = result.node
                place = f"{node.path}:{node.line}" if node.line else node.path
                lines = "".join(f"\n  {line}" for line in result.message.split("\n"))
                log("info", "")
                level = "warn" if result.status == "warn" else "error"
                title = f"{heading} in {node.kind.replace('_', ' ')} {node.name} ({place})"
                log(level, title + lines, "NodeProblem", **result.to_json())
        for warning in self._warnings:
            log("info", "")
            log("warn", f"Warning: {warning}", "Warning")
        counts = Counter(result.status for result in self.results)
        totals = {
            "PASS": counts["success"] + counts["pass"],
            "WARN": counts["warn"] + len(self._warnings),
            "ERROR": counts["fail"] + counts["error"],
            "SKIP": counts["skipped"],
            "REUSED": counts["reused"],
            "TOTAL": len(self.results) + len(self._warnings),
        }
        if rejected := sum(self._rejected.values()):
            totals["REJECTED"] = rejected
        log("info", "")
        passed = f" {counted(counts['pass'], 'check')} passed." if counts["pass"] else ""
        log("info", f"Finished in {time.monotonic() - self._started:.2f}s.{passed}")
        stats = " ".join(f"{name}={count}" for name, count in totals.items())
        log("info", f"Done. {stats}", "Done", stats=totals)

    def write(self, folder: Path, arguments: dict[str, Any], is_dbt: bool) -> None:
        """Write the results twice, since dbt's schema lacks the `rows` and `warnings` that scripts read."""
        warnings = list(self._warnings)
        strict: dict[str, Any] = {
            "metadata": artifact_metadata("run-results/v6", self._console.invocation_id),
            "args": without_credentials(arguments) | {"warnings": warnings},
            "elapsed_time": time.monotonic() - self._started,
            "results": [result.to_dbt() for result in self.results],
        }
        write_json(claim(folder, "run_results.json" if is_dbt else STRICT_RESULTS), strict)
        if not is_dbt:
            results = [
                entry | one.to_json() for entry, one in zip(strict["results"], self.results, strict=True)
            ]
            ours = {"metadata": {"etl_version": __version__} | strict["metadata"], "results": results}
            write_json(claim(folder, "run_results.json"), strict | ours | {"warnings": warnings})

    def _line(self, node: Node, verb: str, detail: str) -> str:
        if node.kind == "model":
            what = f"sql {node.materialized} model main.{node.name}"
        else:
            what = f"{node.kind} {node.name}" if node.is_relation else node.name
        number = self._numbers.get(node.key, " " * 4)
        return f"{f'{number} {verb} {what} ':.<{_LINE_WIDTH}} [{detail}]"
