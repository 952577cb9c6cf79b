"""How each check stands on the newest data: a version that its gate held back, or else the published one."""

from etl._hashes import digest
from etl.compiler.fingerprints import model_fingerprint
from etl.errors import EtlError
from etl.gates.data_tests import run_data_test
from etl.gates.expectations import ExpectationRunner
from etl.gates.outcome import Outcome
from etl.project.nodes import Node
from etl.published.build import Published
from etl.store.records import Version
from etl.workspace.state import Inputs, relations_of

NOT_RUN = "not run"


class Judge:
    """Finds the outcome of each check. The store notes only a pass, so observed values are measured again."""

    def __init__(self, published: Published) -> None:
        self._published = published
        self._workspace = published.workspace

    def last_failure(self, node: Node) -> Outcome | None:
        result = self._published.last_results.get(node.unique_id)
        if result and result["status"] in ("fail", "error"):
            return Outcome(result["status"], result["message"] or "")
        return None

    def held_back(self, name: str) -> Version | None:
        store = self._workspace.store
        return store.find(name, store.manifest.unpublished.get(name))

    def outcomes(self, node: Node) -> dict[Node, Outcome]:
        """Return the outcome of each check that gates this relation."""
        held = {name: version for name in relations_of(node) if (version := self.held_back(name))}
        versions = self._published.versions | held
        checks = [check for check in self._workspace.graph.checks_on(node.key) if self._gated(check) is node]
        found = {check: self._without_measuring(check, node, versions) for check in checks}
        if pending := [check for check, outcome in found.items() if outcome is None]:
            workspace = self._workspace
            runner = ExpectationRunner(
                workspace.engine, workspace.engine, versions[node.name], lambda _: None
            )
            outcomes = runner.run([(check, workspace.compiler.arguments(check)) for check in pending], False)
            found |= zip(pending, outcomes, strict=True)
        return {check: outcome for check, outcome in found.items() if outcome}

    def _gated(self, check: Node) -> Node:
        graph = self._workspace.graph
        return graph.nodes[check.subject or max(check.parents, key=graph.order.index)]

    def _without_measuring(self, check: Node, node: Node, versions: Inputs) -> Outcome | None:
        """Return a check's outcome, or None for an expectation that has to run."""
        if check.kind == "unit_test":
            return self._unit_test(check, versions.get(node.name))
        if not versions.keys() >= set(check.parents):
            return Outcome(NOT_RUN)
        if not check.is_expectation:
            return self._data_test(check, self._workspace.inputs_of(check, versions))
        # What Spark built may be too much for this machine.
        is_on_spark = self._workspace.engine_name(node) == "spark"
        return Outcome("pass") if is_on_spark and self._has_passed(check, versions[node.name].id) else None

    def _unit_test(self, check: Node, version: Version | None) -> Outcome:
        if failure := self.last_failure(check):
            return failure
        return Outcome("pass" if version and self._has_passed(check, version.fingerprint) else NOT_RUN)

    def _data_test(self, check: Node, inputs: Inputs) -> Outcome:
        workspace = self._workspace
        try:
            compiled = workspace.binder.compile(check, inputs)
            if self._has_passed(check, model_fingerprint(workspace.project, [compiled], inputs)):
                return Outcome("pass")
            return run_data_test(workspace.engine, check, workspace.binder.describe(compiled, inputs)[0])
        except EtlError as error:
            return Outcome("error", str(error.placed(check.path, check.line)))

    def _has_passed(self, check: Node, data: str) -> bool:
        """Tell whether the check has passed on this data without a warning."""
        passed = self._workspace.store.manifest.passed.get(check.unique_id)
        return passed == [digest(check.checksum, data), ""]
