"""Hold the engines of one command. Each starts on first use, so a build with nothing to do imports none."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from etl.project.nodes import Node
from etl.store.records import Version
from etl.workspace.state import ProjectState

if TYPE_CHECKING:
    from etl.engines.duckdb_engine import DuckDBEngine
    from etl.engines.engine import Engine
    from etl.optimizer.costs import CostHistory


class Engines:
    def __init__(self, state: ProjectState, uses_spark: bool, lender: "Engines | None") -> None:
        """With a `lender`, they share its UDFs and its costs, and get one thread's share of the memory."""
        self._lender = lender
        self._state = state
        self._uses_spark = uses_spark
        self._duckdb: DuckDBEngine | None = None
        self._spark: Engine | None = None
        self._costs: CostHistory | None = None

    @property
    def duckdb(self) -> "DuckDBEngine":
        self._duckdb = self._duckdb or self._start_duckdb()
        return self._duckdb

    def _start_duckdb(self) -> "DuckDBEngine":
        from etl import devices
        from etl.engines.duckdb_engine import DuckDBEngine
        from etl.engines.udfs.loader import UdfLoader

        state, target = self._state, self._state.settings.target
        if self._lender:
            return self._lender.duckdb.sibling(target.memory_limit and target.memory_limit // target.workers)
        devices._allot(threads=target.workers)
        loader = UdfLoader(state.console.once, None if state.lazy_store.scratch else state.store)
        return DuckDBEngine(
            state.store, state.project.udfs, state.settings.root, loader, target.workers, target.memory_limit
        )

    @property
    def spark(self) -> "Engine":
        if self._spark is None:
            from etl.engines.spark.engine import SparkEngine

            self._spark = SparkEngine(self.duckdb, self._state.settings, self._state.console.once)
        return self._spark

    @property
    def costs(self) -> "CostHistory":
        if self._lender:
            return self._lender.costs
        if self._costs is None:
            from etl.optimizer.costs import CostHistory

            self._costs = CostHistory(self._state.path / "profile.json", self._state.project.udfs)
        return self._costs

    def for_node(self, node: Node) -> "Engine":
        return self.spark if self._uses_spark and self._state.engine_name(node) == "spark" else self.duckdb

    def note_costs(self) -> None:
        """Record the time that UDFs have taken since the last call."""
        if self._duckdb and (usages := self._duckdb.registry.meters.take()):
            self.costs.note_usages(usages)
        if self._costs:
            self._costs.save()

    def verify(self, node: Node, versions: Iterable[Version]) -> None:
        """Verify the checksums of the files that a node is about to read. On Spark the executors do it."""
        is_on_spark = self._state.engine_name(node) == "spark"
        self._state.store.verify(
            versions, (lambda *work: self.for_node(node).spread(*work)) if is_on_spark else None
        )

    def close(self) -> None:
        started, self._spark, self._duckdb = (self._spark, self._duckdb), None, None
        for engine in filter(None, started):
            engine.close()
