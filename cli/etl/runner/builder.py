"""Take each relation through write, gate and publish."""

import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field

from etl.errors import EtlError
from etl.project.nodes import Node
from etl.runner.artifacts import write_compiled
from etl.runner.exports import export
from etl.runner.gating import Gatekeeper
from etl.runner.plans import plan
from etl.runner.results import Report, Result
from etl.runner.workspace import Workspace, relations_of
from etl.store.records import Version


@dataclass
class Job:
    """What one command does."""

    relations: list[str]  # parents first
    selected: set[str]
    checks: list[Node] = field(default_factory=list)
    full_refresh: bool = False
    fail_fast: bool = False
    # For `etl test`: the checks to run even if they have passed on the same data.
    retest: set[str] | None = None
    warn_error: bool = False
    # Take a published parent as it is, even if it is stale.
    trust_published: bool = False


class Builder:
    def __init__(self, workspace: Workspace, job: Job, report: Report) -> None:
        self._workspace = workspace
        self._store = workspace.store
        self._job = job
        self._report = report
        self._gates = Gatekeeper(workspace, report, job.retest or set(), job.warn_error)
        self._before = dict(self._store.manifest.published)
        self.versions: dict[str, Version] = {}

    def run(self) -> None:
        job = self._job
        place = {key: at for at, key in enumerate(job.relations)}
        for key in job.relations:
            node = self._workspace.graph.nodes[key]
            # A check on several relations gates the last of them.
            checks = [
                check
                for check in job.checks
                if max(check.parents, key=place.__getitem__, default=job.relations[-1]) == key
            ]
            stopped = job.fail_fast and not self._report.succeeded
            if stopped or not self.versions.keys() >= set(node.parents):
                self._skip([node, *checks])
            else:
                self._visit(node, checks)
            self._store.save_manifest()

    def skip_the_rest(self) -> None:
        """After an interruption, so that `etl retry` knows what is left."""
        done = {result.node.key for result in self._report.results} | self.versions.keys()
        for key in self._job.relations:
            if key not in done:
                self._report.add(Result(self._workspace.graph.nodes[key], "skipped"), quietly=True)

    def _visit(self, node: Node, checks: list[Node]) -> None:
        started = time.monotonic()
        try:
            result = self._build(node, checks)
        except (EtlError, OSError) as raised:
            error = raised if isinstance(raised, EtlError) else _file_error(raised)
            if not error.file:
                error.file, error.line = str(node.path), node.line
            self._workspace.console.log("debug", traceback.format_exc())
            result = Result(node, "error", str(error))
            self.versions.pop(node.name, None)
        if result:
            result.seconds = time.monotonic() - started
            self._report.add(result)
        if result and result.status in ("error", "skipped"):
            reported = {earlier.node for earlier in self._report.results}
            self._skip([check for check in checks if check not in reported])

    def _build(self, node: Node, checks: list[Node]) -> Result | None:
        """None for a parent that needed nothing."""
        workspace, store, job = self._workspace, self._store, self._job
        is_selected, is_testing = node.key in job.selected, job.retest is not None
        published = store.published(node.name)
        if job.trust_published and published:
            self.versions |= self._with_companions(node, published)
            return None

        inputs = workspace.inputs_of(node, self.versions)
        planned = plan(workspace, node, inputs, job.full_refresh and is_selected)
        if planned.compiled:
            write_compiled(workspace, planned.compiled)
        is_unchanged = bool(published and planned.existing and planned.existing.id == published.id)
        if job.retest is not None and is_unchanged:
            checks = [check for check in checks if check.key in job.retest]
        unit_tests = [check for check in checks if check.kind == "unit_test"]
        if self._gates.unit_tests(unit_tests, node, inputs, planned.fingerprint) and not (
            is_testing and is_unchanged
        ):
            return Result(node, "skipped", "a unit test failed")

        if not is_unchanged:
            if not is_selected:
                state = "stale" if published else "missing"
                workspace.console.log(
                    "info", f"Building {node.name}: the selection needs this parent, which is {state}"
                )
            self._report.start(node)
        version = planned.existing
        if version is None:
            with workspace.console.progress(node.name) as progress:
                version = planned.build(progress)
        is_unchanged = bool(published and published.id == version.id)
        candidates = self._with_companions(node, version)
        if not is_unchanged:
            store.manifest.unpublished |= {name: one.id for name, one in candidates.items()}

        if fault := self._gates.built_in_fault(node, planned, version, inputs):
            return Result(node, "fail", str(fault), rows=version.rows)
        available = self.versions | candidates
        data_checks = [check for check in checks if check.kind == "test"]
        self._skip([check for check in data_checks if not available.keys() >= set(check.parents)])
        runnable = [check for check in data_checks if available.keys() >= set(check.parents)]
        # Testing reports on all that is published, so there one failure hides no other.
        if (failed := self._gates.data_checks(runnable, version, available)) and not (
            is_testing and is_unchanged
        ):
            kept = "The last good version stays published." if published and not is_unchanged else ""
            message = f"its gate failed: {', '.join(check.name for check in failed)}. {kept}".strip()
            return Result(node, "fail", message, rows=version.rows)

        self._publish(node, candidates, checks)
        export(workspace, node, version)
        if is_unchanged and not is_selected:
            return None
        return Result(node, "reused" if is_unchanged else "success", rows=version.rows)

    def _with_companions(self, node: Node, version: Version) -> dict[str, Version]:
        return {name: self._store.get(name, version.id) for name in relations_of(node)}

    def _publish(self, node: Node, versions: dict[str, Version], checks: Sequence[Node]) -> None:
        manifest = self._store.manifest
        for name, version in versions.items():
            manifest.unpublished.pop(name, None)
            if manifest.published.get(name) != version.id:
                manifest.previous = self._before
                manifest.published[name] = version.id
        read = node.vars_read.union(*(check.vars_read for check in checks))
        given = self._workspace.settings.given_vars
        manifest.vars[node.name] = {name: given[name] for name in sorted(read) if name in given}
        manifest.checksums[node.unique_id] = node.checksum
        self._store.save_manifest()
        self.versions |= versions

    def _skip(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self._report.add(Result(node, "skipped"), quietly=not node.is_relation)


def _file_error(error: OSError) -> EtlError:
    fix = "check the free space and the rights of the target path"
    return EtlError(error.strerror or str(error), file=error.filename, fix=fix)
