"""Refuse mistakes in the models' config before anything runs."""

import re
from collections.abc import Iterable

from etl.errors import ProjectError, suggest
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.workspace.dbt_names import namesakes
from etl.workspace.state import ProjectState

# Each view is inlined into the next, and an engine limits how deep a query may nest.
_MOST_VIEWS = 100
_FIRST_GATE = """
models:
  - name: {}
    expectations:
      - expect_table_row_count_to_be_between: {{min_value: 1}}"""


def check_models(state: ProjectState, nodes: Iterable[Node]) -> None:
    namesakes(state.settings.target, state.graph)
    trainers, depths = state.project.udfs.trainers, dict[str, int]()
    for node in map(state.graph.nodes.__getitem__, state.graph.order):
        is_inlined = node.materialized in ("view", "ephemeral")
        depths[node.key] = 1 + max(map(depths.__getitem__, node.parents), default=0) if is_inlined else 0
    for node in (node for node in nodes if node.kind == "model"):
        config = node.config
        if node.materialized == "fitted" and config.get("trainer") not in trainers:
            trainer = config.get("trainer")
            fix = suggest(trainer, trainers, "set `trainer` to a function in udfs/ that has @trainer")
            raise ProjectError(f"unknown trainer `{trainer}`", file=node.path, fix=fix)
        if config.get("incremental_strategy", "append") != "append" and not config.get("unique_key"):
            raise ProjectError(
                "this strategy needs a `unique_key`", file=node.path, fix="add one to config()"
            )
        _check_hints(state, node)
        if depths[node.key] > _MOST_VIEWS:
            fix = "store one of them, with {{ config(materialized='external') }}"
            raise ProjectError(f"this ends a chain of more than {_MOST_VIEWS} views", file=node.path, fix=fix)
        checks = state.graph.checks_on(node.key)
        is_gated = any(check.kind == "test" and check.subject in (node.key, None) for check in checks)
        if state.settings.require_gates and not is_gated and node.materialized != "ephemeral":
            raise ProjectError(
                f"`{node.name}` has no expectation or data test, and project.yml sets `require_gates`",
                file=node.path,
                fix=f"put this in {node.path.with_suffix('.yml')}:{_FIRST_GATE.format(node.name)}",
            )


def _check_hints(state: ProjectState, node: Node) -> None:
    commuting = [one for pair in node.config.get("commute", []) for one in pair]
    written = [*as_list(node.config.get("pin")), *commuting]
    if not (names := [name.lower() for name in written if isinstance(name, str)]):
        return
    code = "\n".join([*state.compiler.macro_sources, *(one.code for one in state.graph.nodes.values())])
    ctes = re.findall(r"(\w+)\"?\s+as\s*\(", code.lower())
    known = {*state.project.udfs.functions, *map(str.lower, state.graph.order), *ctes}
    if unknown := [name for name in names if name not in known]:
        fix = suggest(unknown[0], known, "name a UDF, a model or a CTE")
        raise ProjectError(f"a hint names `{unknown[0]}`, which is no step", file=node.path, fix=fix)


def view_calls_udf(node: Node, udf: str) -> ProjectError:
    return ProjectError(
        f"a view cannot call the Python UDF `{udf}`, since other DuckDB clients lack it",
        file=node.path,
        line=next((at for at, line in enumerate(node.code.lower().splitlines(), 1) if udf in line), None),
        fix="add {{ config(materialized='external') }} at the top, or make the call in a stored parent",
    )
