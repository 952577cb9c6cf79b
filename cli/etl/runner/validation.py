"""Mistakes in a project that are refused before anything runs."""

import json
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from etl.errors import EtlError, ProjectError, suggest
from etl.project.nodes import Node
from etl.runner.console import Console
from etl.runner.plans import plan
from etl.runner.workspace import Workspace

_FIRST_GATE = """
models:
  - name: {}
    expectations:
      - expect_table_row_count_to_be_between: {{min_value: 1}}"""


def check_models(workspace: Workspace, nodes: Iterable[Node]) -> None:
    trainers = workspace.project.udfs.trainers
    for node in (node for node in nodes if node.kind == "model"):
        config = node.config
        if node.materialized == "fitted" and config.get("trainer") not in trainers:
            fix = suggest(
                config.get("trainer"), trainers, "set `trainer` to a function in udfs/ that has @trainer"
            )
            raise ProjectError(f"unknown trainer `{config.get('trainer')}`", file=node.path, fix=fix)
        if config.get("incremental_strategy", "append") != "append" and not config.get("unique_key"):
            raise ProjectError(
                "this strategy needs a `unique_key`", file=node.path, fix="add one to config()"
            )
        checks = workspace.graph.checks_on(node.key)
        is_gated = any(check.kind == "test" and check.subject in (node.key, None) for check in checks)
        if workspace.settings.require_gates and not is_gated and node.materialized != "ephemeral":
            raise ProjectError(
                f"`{node.name}` has no expectation or data test, and project.yml sets `require_gates`",
                file=node.path,
                fix=f"put this in {node.path.with_suffix('.yml')}:{_FIRST_GATE.format(node.name)}",
            )


def view_calls_udf(node: Node, udf: str) -> ProjectError:
    return ProjectError(
        f"a view cannot call the Python UDF `{udf}`, since other DuckDB clients lack it",
        file=node.path,
        line=next((at for at, line in enumerate(node.code.lower().splitlines(), 1) if udf in line), None),
        fix="add {{ config(materialized='external') }} at the top",
    )


def refuse_forgotten_vars(workspace: Workspace, parents: Sequence[str]) -> None:
    """Stop if unselected parents would be rebuilt only because a var was left off the command line."""
    given = workspace.settings.given_vars
    earlier = workspace.store.manifest.vars
    missing = {
        name: value for key in parents for name, value in earlier.get(key, {}).items() if name not in given
    }
    if not missing:
        return
    as_before = Workspace(replace(workspace.settings.options, remembered_vars=missing), Console(quiet=True))
    try:
        lost = _current(as_before, parents) - _current(workspace, parents)
    finally:
        as_before.close_engine()
    if forgotten := {name: missing[name] for key in lost for name in earlier.get(key, {}) if name in missing}:
        flag = shlex.quote(json.dumps(forgotten | given, default=str, ensure_ascii=False))
        raise ProjectError(
            f"the last build had the var {', '.join(f'`{name}`' for name in forgotten)}, and without it "
            f"these unselected parents would be rebuilt: {', '.join(key for key in parents if key in lost)}",
            fix=f"pass --vars {flag}, or select the parents too (+name) to rebuild them",
        )


def _current(workspace: Workspace, keys: Sequence[str]) -> set[str]:
    """Those whose published version is what a build would make."""
    current: set[str] = set()
    for key in keys:
        node, published = workspace.graph.nodes.get(key), workspace.store.published(key)
        if node and published and current.issuperset(set(node.parents).intersection(keys)):
            with suppress(EtlError):
                if (
                    plan(workspace, node, workspace.published_inputs(node)).fingerprint
                    == published.fingerprint
                ):
                    current.add(key)
    return current
