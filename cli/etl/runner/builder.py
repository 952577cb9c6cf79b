"""Take each relation through write, gate and publish."""

import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field

from etl._interrupts import stop_if_interrupted
from etl.credentials import without_credentials
from etl.errors import EtlError, TrainingError, file_error
from etl.export.exporter import export
from etl.project.nodes import Node
from etl.runner.artifacts import write_compiled
from etl.runner.concurrency import Companions
from etl.runner.gatekeeper import Gatekeeper
from etl.runner.plans import Plan, plan
from etl.runner.results import Report, Result
from etl.runner.timings import note_timings
from etl.store.integrity import DamageError
from etl.store.records import REJECTED_SUFFIX, Version
from etl.workspace.definitions import note_definition
from etl.workspace.state import relations_of
from etl.workspace.stored_failures import discard_failures, failures_path
from etl.workspace.workspace import Workspace


@dataclass
class Job:
    """The relations and checks that one command runs, and how it runs them."""

    relations: list[str]  # parents first
    selected: set[str]
    checks: list[Node] = field(default_factory=list)
    full_refresh: bool = False
    fail_fast: bool = False
    # For `etl test`: the checks to run even if they have passed on the same data.
    retest: set[str] | None = None
    warn_error: bool = False
    # The relations to take as they are published, even if they are stale.
    trusted: set[str] = field(default_factory=set)


class Builder:
    def __init__(self, workspace: Workspace, job: Job, report: Report) -> None:
        self._workspace = workspace
        self._store = workspace.store
        self._job = job
        self._report = report
        self._gates = Gatekeeper(workspace, report, job.retest or set(), job.warn_error)
        self._before = dict(self._store.manifest.published)
        self._companions = Companions(workspace)
        self._places = {key: at for at, key in enumerate(job.relations)}
        self._to_refresh = set(job.selected) if job.full_refresh else set()
        self._visited: set[str] = set()
        self._damaged: set[str] = set()
        self.versions: dict[str, Version] = {}

    def run(self) -> None:
        job = self._job
        self._store.save_manifest()  # marks a new store as ours, even if the process is killed next
        self._gates.data_checks([check for check in job.checks if not check.parents], {})
        self._visit_all()

    def mend(self, damage: DamageError) -> None:
        """Rebuild what is damaged, when the damage shows only after the run."""
        self._visited -= self._give_up(damage)
        self._visit_all()

    def _visit_all(self) -> None:
        while True:
            try:
                for key in (key for key in self._job.relations if key not in self._visited):
                    stop_if_interrupted()
                    self._take(key)
                    self._visited.add(key)
                break
            except DamageError as damage:
                self._visited -= self._give_up(damage)
        note_timings(self._workspace.path, self._report.results)

    def _take(self, key: str) -> None:
        job, node = self._job, self._workspace.graph.nodes[key]
        # A check on several relations gates the last of them.
        checks = [
            one for one in job.checks if max(one.parents, key=self._places.__getitem__, default="") == key
        ]
        stopped = job.fail_fast and not self._report.succeeded
        if stopped or not self.versions.keys() >= set(node.parents):
            self._skip([node, *checks])
        else:
            self._visit(node, checks)
        self._store.save_manifest()
        self._workspace.engines.note_costs()

    def _give_up(self, damage: DamageError) -> set[str]:
        """Forget the damaged versions and their descendants, and return the relations to visit again."""
        if self._damaged.issuperset(damage.names):
            raise damage
        self._damaged.update(damage.names)
        graph = self._workspace.graph
        lost = {
            name.removesuffix(REJECTED_SUFFIX) if "." in name else name
            for name, version in self.versions.items()
            if not self._store.find(name, version.id)
        }
        again = lost | graph.descendants(lost)
        for name in (name for key in again for name in relations_of(graph.nodes[key])):
            self.versions.pop(name, None)
        self._companions = Companions(self._workspace)
        return again

    def skip_the_rest(self) -> None:
        """Report the unfinished relations as skipped after an interruption, for `etl retry`."""
        done = {result.node.key for result in self._report.results} | self.versions.keys()
        for key in self._job.relations:
            if key not in done:
                self._report.add(Result(self._workspace.graph.nodes[key], "skipped"), quietly=True)

    def _visit(self, node: Node, checks: list[Node]) -> None:
        started = time.monotonic()
        try:
            result = self._build(node, checks)
        except (EtlError, OSError) as raised:
            if isinstance(raised, DamageError) and not self._damaged.issuperset(raised.names):
                raise
            error = raised if isinstance(raised, EtlError) else file_error(raised)
            self._workspace.console.log("debug", traceback.format_exc())
            result = Result(node, "error", str(error.placed(node.path, node.line)))
            if self._workspace.settings.options.empty and isinstance(error, TrainingError):
                result.status = "skipped"
                skipped = f"--empty skips {node.name} and all that reads it"
                self._report.warn(f"{skipped}, since it cannot be fitted on no rows: {error.cause}")
        if result:
            result.seconds = time.monotonic() - started + self._companions.seconds.get(node.key, 0)
            self._report.add(result)
        if result and result.status in ("error", "skipped"):
            reported = {earlier.node for earlier in self._report.results}
            self._skip([check for check in checks if check not in reported])

    def _build(self, node: Node, checks: list[Node]) -> Result | None:
        """Write, gate and publish one relation. Return None if it needed nothing worth reporting."""
        workspace, job = self._workspace, self._job
        is_selected = node.key in job.selected
        published = self._store.published(node.name)
        if node.key in job.trusted and published:
            self.versions |= workspace.with_rejected_rows(node, published)
            return None

        inputs = workspace.inputs_of(node, self.versions)
        is_forced = node.key in self._to_refresh
        planned = self._companions.take_plan(node) or plan(workspace, node, inputs, is_forced)
        if planned.compiled:
            write_compiled(workspace, node, planned.compiled.on(workspace.engine_name(node)).text)
        is_current = published is not None and planned.existing == published
        if published and is_current and job.retest is not None:
            self._test_published(node, planned, published, [one for one in checks if one.key in job.retest])
            return None
        if self._gates.unit_tests(checks, node, inputs, planned.fingerprint):
            return Result(node, "skipped", "a unit test failed")

        if not is_current:
            needed = f"the selection needs this parent, which is {'stale' if published else 'missing'}"
            self._report.start(node, "" if is_selected else needed)
        if not published and not planned.existing and node.name in self._store.manifest.published:
            workspace.console.log(
                "warn", f"{node.name}: stored files are missing or damaged, and are made again"
            )
        version = planned.existing or self._write(node, planned)
        self._to_refresh.discard(node.key)
        is_new = not published or published.id != version.id
        candidates = workspace.with_rejected_rows(node, version)
        if is_new:
            self._store.manifest.unpublished |= {name: one.id for name, one in candidates.items()}
        if fault := self._gates.built_in_fault(node, planned, version, inputs):
            return Result(node, "fail", str(fault), rows=version.rows)
        if failed := self._run_checks(checks, candidates):
            kept = " The last good version stays published." if published and is_new else ""
            message = f"its gate failed: {', '.join(check.name for check in failed)}.{kept}"
            return Result(node, "fail", message, rows=version.rows)

        planned.accept()
        if not workspace.settings.options.empty:
            if node.kind == "source":
                self._report.note_source(node, version)
            # The export goes first, so that a model which cannot be exported is not published.
            export(workspace, node, self.versions | candidates)
        self._publish(node, candidates, checks)
        # Failures stored from the earlier version may hold rows that have since been taken down.
        for check in set(workspace.graph.checks_on(node.key)) - set(checks) if is_new else ():
            discard_failures(workspace, failures_path(workspace, check))
        if is_new and planned.compiled:
            note_definition(workspace, version, planned.compiled)
        status = "success" if is_new else "reused"
        return Result(node, status, rows=version.rows) if is_new or is_selected else None

    def _test_published(self, node: Node, planned: Plan, version: Version, checks: list[Node]) -> None:
        """Test a published version. Nothing is held back, so one failure hides no other."""
        inputs = self._workspace.inputs_of(node, self.versions)
        self.versions |= self._workspace.with_rejected_rows(node, version)
        self._gates.unit_tests(checks, node, inputs, planned.fingerprint)
        self._run_checks(checks, {})

    def _write(self, node: Node, planned: Plan) -> Version:
        with (
            self._companions.beside(node, planned, self._ready_after(node), self.versions),
            self._workspace.console.progress(node.name) as progress,
        ):
            return planned.build(progress)

    def _ready_after(self, node: Node) -> list[tuple[Node, bool]]:
        """List the later relations that could be written now, each with whether it is fully refreshed."""
        job, nodes = self._job, self._workspace.graph.nodes
        tested = {parent for check in job.checks if check.kind == "unit_test" for parent in check.parents}
        later = [] if job.fail_fast or job.trusted else job.relations[job.relations.index(node.key) + 1 :]
        return [
            (nodes[key], key in self._to_refresh)
            for key in later
            if key not in tested and self.versions.keys() >= set(nodes[key].parents)
        ]

    def _run_checks(self, checks: list[Node], candidates: dict[str, Version]) -> list[Node]:
        """Run the data checks, and return those that failed. One that reads a failed relation is skipped."""
        available = self.versions | candidates
        data_checks = [check for check in checks if check.kind == "test"]
        runnable = [check for check in data_checks if available.keys() >= set(check.parents)]
        self._skip([check for check in data_checks if check not in runnable])
        return self._gates.data_checks(runnable, available)

    def _publish(self, node: Node, versions: dict[str, Version], checks: Sequence[Node]) -> None:
        manifest = self._store.manifest
        for name, version in versions.items():
            manifest.unpublished.pop(name, None)
            if manifest.published.get(name) != version.id:
                manifest.previous = self._before
                manifest.published[name] = version.id
        read = node.vars_read.union(*(check.vars_read for check in checks))
        given = self._workspace.settings.given_vars
        manifest.vars[node.name] = without_credentials(
            {name: given[name] for name in sorted(read) if name in given}
        )
        manifest.checksums[node.unique_id] = node.checksum
        self.versions |= versions

    def _skip(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self._report.add(Result(node, "skipped"), quietly=not node.is_relation)
