"""Run checks against versions, and remember those that passed."""

import time
from collections.abc import Sequence

from etl._hashes import digest
from etl.compiler.fingerprints import model_fingerprint
from etl.errors import EtlError
from etl.gates.outcome import Outcome
from etl.gates.sources import source_fault
from etl.project.nodes import Node
from etl.runner.plans import Plan
from etl.runner.results import Report, Result
from etl.store.integrity import DamageError
from etl.store.records import Version
from etl.workspace.state import Inputs
from etl.workspace.stored_failures import (
    discard_failures,
    failure_table,
    failures_path,
    store_failures,
    stores_failures,
)
from etl.workspace.workspace import Workspace


class Gatekeeper:
    def __init__(self, workspace: Workspace, report: Report, retest: set[str], warn_error: bool) -> None:
        """The checks in `retest` run even if they have passed on the same data."""
        self._workspace = workspace
        self._report = report
        self._retest = retest
        self._warn_error = warn_error
        self._prefer_gx = bool(retest) and workspace.settings.target.test_with_great_expectations

    def unit_tests(self, checks: Sequence[Node], model: Node, inputs: Inputs, fingerprint: str) -> list[Node]:
        """Run the unit tests among the checks, and return those that failed."""
        workspace = self._workspace
        failed = []
        for check in self._unsettled([one for one in checks if one.kind == "unit_test"], fingerprint):
            from etl.gates.unit_tests import run_unit_test

            started = time.monotonic()
            workspace.engines.verify(model, [one for one in inputs.values() if one.materialized == "fitted"])
            try:
                engine, mode = workspace.engines.for_node(model), workspace.binder.mode(model, inputs)
                outcome = run_unit_test(engine, workspace.compiler, check, model, inputs, mode)
            except EtlError as error:
                outcome = _could_not_run(check, error)
            failed += self._record(check, outcome, fingerprint, time.monotonic() - started)
        return failed

    def data_checks(self, checks: Sequence[Node], versions: Inputs) -> list[Node]:
        """Run expectations and data tests on `versions`, and return those that failed."""
        failed = []
        if expectations := [check for check in checks if check.is_expectation]:
            failed += self._expectations(expectations, versions[expectations[0].parents[0]])
        for check in checks:
            if not check.is_expectation:
                failed += self._data_test(check, self._workspace.inputs_of(check, versions))
        return failed

    def built_in_fault(self, node: Node, plan: Plan, version: Version, inputs: Inputs) -> EtlError | None:
        """Apply the gates that need no declaring: a source's lost or rejected records, and no rows."""
        settings = self._workspace.settings
        if settings.options.empty:
            return None
        if node.kind == "source" and (fault := source_fault(node, version)):
            return fault
        # dbt has no such gate.
        if version.rows != 0 or node.config.get("allow_empty", node.kind == "seed" or settings.is_dbt):
            return None
        if plan.compiled is None:
            fix = "check its files, or set `allow_empty: true`"
            return EtlError(f"{node.name} has no rows", file=node.path, line=node.line, fix=fix)
        from etl.gates.emptiness import explain_empty

        engine = self._workspace.engines.for_node(node)
        reason = explain_empty(engine, engine.prepare(plan.compiled.on(engine.name).tree, inputs))
        fix = "loosen the rule, or add {{ config(allow_empty=true) }} if the model may be empty"
        return EtlError(f"{node.name} is empty. {reason}", file=node.path, fix=fix)

    def _expectations(self, checks: Sequence[Node], version: Version) -> list[Node]:
        project = self._workspace.project
        custom = [project.udfs.expectations.get(check.test_name or "") for check in checks]
        read = [*project.reads.named(filter(None, custom)), *project.reads.changed(filter(None, custom))]
        data = digest(version.id, read) if read else version.id
        if not (pending := self._unsettled(checks, data)):
            return []
        from etl.gates.expectations import ExpectationRunner

        workspace, started = self._workspace, time.monotonic()
        workspace.engines.verify(checks[0], [version])
        engine = workspace.engines.for_node(checks[0])
        runner = ExpectationRunner(engine, workspace.engine, version, workspace.console.once)
        outcomes = runner.run([(one, workspace.compiler.arguments(one)) for one in pending], self._prefer_gx)
        seconds = (time.monotonic() - started) / len(outcomes)
        judged = zip(pending, outcomes, strict=True)
        return [one for check, outcome in judged for one in self._record(check, outcome, data, seconds)]

    def _data_test(self, check: Node, inputs: Inputs) -> list[Node]:
        workspace, started, data = self._workspace, time.monotonic(), ""
        is_stored, path = stores_failures(workspace, check), failures_path(workspace, check)
        try:
            compiled = workspace.binder.compile(check, inputs)
            data = model_fingerprint(workspace.project, [compiled], inputs)
            if (not is_stored or path.exists()) and not self._unsettled([check], data):
                return []
            from etl.gates.data_tests import run_data_test

            discard_failures(workspace, path)
            workspace.engines.verify(check, inputs.values())
            engine = workspace.engines.for_node(check)
            outcome = run_data_test(engine, check, workspace.binder.bind(compiled, inputs)[0])
            if is_stored:
                store_failures(workspace, check, workspace.binder.describe(compiled, inputs)[0])
                outcome.message += f", stored as {failure_table(workspace, check)}" * bool(outcome.message)
        except EtlError as error:
            discard_failures(workspace, path)
            outcome = _could_not_run(check, error)
        return self._record(check, outcome, data, time.monotonic() - started)

    def _unsettled(self, checks: Sequence[Node], data: str) -> list[Node]:
        pending = []
        for check in checks:
            key, warning = self._workspace.store.manifest.passed.get(check.unique_id, ("", ""))
            has_passed = key == digest(check.checksum, data) and not (warning and self._warn_error)
            if check.key in self._retest or not has_passed:
                pending.append(check)
            elif warning:
                self._report.add(Result(check, "warn", warning))
        return pending

    def _record(self, check: Node, outcome: Outcome, data: str, seconds: float) -> list[Node]:
        if outcome.status == "warn" and self._warn_error:
            outcome.status = "fail"
        result = Result.of_check(check, outcome, seconds)
        self._report.add(result)
        manifest = self._workspace.store.manifest
        if outcome.blocks:
            manifest.passed.pop(check.unique_id, None)
            return [check]
        warning = result.message if outcome.status == "warn" else ""
        manifest.passed[check.unique_id] = [digest(check.checksum, data), warning]
        manifest.checksums[check.unique_id] = check.checksum
        return []


def _could_not_run(check: Node, error: EtlError) -> Outcome:
    if isinstance(error, DamageError):
        raise error
    return Outcome("error", str(error.placed(check.path, check.line)))
