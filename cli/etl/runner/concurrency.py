"""Build small models side by side. A model of many parts keeps every core busy by itself."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import replace

from etl.engines.workers import NoProgress
from etl.errors import EtlError
from etl.project.nodes import Node
from etl.runner.plans import Plan, plan
from etl.store.records import Version
from etl.workspace.state import Inputs
from etl.workspace.workspace import Workspace

# Without a UDF, a model of fewer bytes is built sooner than another engine starts.
_WORTH_AN_ENGINE_BYTES = 4 << 20


class Companions:
    """Writes later models early, beside the current one. Each is still gated and published in its turn."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._plans: dict[str, Plan] = {}
        self._passed_over: set[str] = set()
        self.seconds: dict[str, float] = {}

    def take_plan(self, node: Node) -> Plan | None:
        """Return the plan of a model that was written early, which gives its version or its error."""
        return self._plans.pop(node.key, None)

    @contextmanager
    def beside(
        self, node: Node, planned: Plan, ready: Sequence[tuple[Node, bool]], versions: Inputs
    ) -> Iterator[None]:
        """Write some of the `ready` models in threads while the caller writes `node`."""
        chosen = [] if node.key in self.seconds else self._choose(node, planned, ready, versions)
        if not chosen:
            yield
            return
        engines = [lane.engine for _, lane, _ in chosen]
        with ThreadPoolExecutor(len(chosen)) as threads:
            running = [self._start(threads, other, own) for other, _, own in chosen]
            try:
                try:
                    yield
                except EtlError:
                    wait(running)
                    raise
                wait(running)
            except KeyboardInterrupt:
                while wait(running, timeout=0.05).not_done:
                    for engine in engines:
                        engine.interrupt()
                raise
            finally:
                threads.shutdown()
                for _, lane, _ in chosen:
                    lane.engines.close()

    def _choose(
        self, node: Node, planned: Plan, ready: Sequence[tuple[Node, bool]], versions: Inputs
    ) -> list[tuple[Node, Workspace, Plan]]:
        workspace, chosen = self._workspace, []
        idle = workspace.settings.target.workers - self._width(node, planned, versions)
        for other, is_forced in ready:
            if idle > 0 and other.key not in (*self.seconds, *self._passed_over) and self._can_share(other):
                lane = replace(workspace, uses_spark=False, lender=workspace.engines)
                with suppress(EtlError):  # reported when the model's own turn comes
                    own = plan(lane, other, workspace.inputs_of(other, versions), is_forced)
                    if not own.existing and (width := self._width(other, own, versions)) <= idle:
                        chosen.append((other, lane, own))
                        idle -= width
                        continue
                lane.engines.close()
                self._passed_over.add(other.key)
        return chosen

    def _can_share(self, node: Node) -> bool:
        is_plain = node.kind == "model" and node.materialized in ("table", "external")
        return is_plain and self._workspace.engine_name(node) == "duckdb"

    def _width(self, node: Node, planned: Plan, versions: Inputs) -> int:
        """Count the threads that a model can use, or all of them if it is better built alone."""
        workspace = self._workspace
        if not (planned.compiled and self._can_share(node)):
            return workspace.settings.target.workers
        query = workspace.engine.prepare(planned.compiled.tree, workspace.inputs_of(node, versions))
        stored = query.tables.values()
        udfs = [workspace.project.udfs.functions[name] for name in query.udfs]
        is_slow = udfs or sum(one.stored_bytes for one in stored) > _WORTH_AN_ENGINE_BYTES
        if not is_slow or any(one.side_effects or not one.deterministic for one in udfs):
            return workspace.settings.target.workers
        return max([1, *(len(one.parts) for one in stored)])

    def _start(self, threads: ThreadPoolExecutor, node: Node, planned: Plan) -> Future[Version]:
        self.seconds[node.key] = 0

        def build() -> Version:
            started = time.monotonic()
            try:
                return planned.build(NoProgress())
            finally:
                self.seconds[node.key] = time.monotonic() - started

        self._workspace.console.log("debug", f"Building {node.name} at the same time")
        future = threads.submit(build)
        self._plans[node.key] = replace(planned, build=lambda _: future.result())
        return future
