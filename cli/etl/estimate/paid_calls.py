"""Find what a model's paid UDFs would spend, by running its query with their `cost` functions instead."""

import re
import threading
from collections import Counter
from dataclasses import replace
from typing import Any

import pyarrow as pa

from etl.engines.duckdb_engine import DuckDBEngine
from etl.engines.udfs.calls import Udf
from etl.engines.udfs.registry import Registry
from etl.engines.udfs.types import Function
from etl.project.nodes import Node
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace


def paid_udfs(state: ProjectState, node: Node) -> list[str]:
    """Find the UDFs with a cost in a model's SQL text, which is known before its parents are built."""
    called = re.findall(r"(\w+)\s*\(", state.compiler.parsed(node).lower())
    return [name for name, one in state.project.udfs.functions.items() if one.cost and name in called]


def spending_of(workspace: Workspace, node: Node) -> dict[str, float]:
    """Total the costs of a model's UDF calls, by unit. The model's parents must be current."""
    real, limit = workspace.engine, workspace.settings.target.memory_limit
    tally, query = _Tally(real.udfs, real.loader, real.store, 1), workspace.binder.over_published(node)
    engine = DuckDBEngine(real.store, real.udfs, real.root, real.loader, real.threads, limit, tally)
    try:
        engine.fetch(query, "select count(columns(*)) from ({})")
    finally:
        engine.close()
    return dict(tally.totals)


class _Tally(Registry):
    """A registry in which a UDF with side effects only adds up its cost, and returns null."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.totals: Counter[str] = Counter()
        self._adding = threading.Lock()

    def _udf(self, name: str) -> Function:
        definition = self._udfs.functions[name]
        if not definition.side_effects:
            return super()._udf(name)
        cost = definition.cost and self._loader.load(replace(definition, name=definition.cost))

        def stand_in(*arguments: Any) -> Any:
            with self._adding:
                self.totals.update(cost(*arguments) if cost else {})
            batches = [one for one in arguments if isinstance(one, pa.Array)]
            return pa.nulls(len(batches[0])) if batches else None

        return Udf(definition, self._loader, self._store.local_folder, self.meters, stand_in)
