"""A check's result for the page, with personal data masked in whatever came from the rows."""

from dataclasses import replace
from numbers import Number
from typing import Any

from etl.display import clipped
from etl.errors import EtlError
from etl.gates.outcome import Outcome
from etl.project.nodes import Node
from etl.published.masks import masked
from etl.site.data_docs import as_written, worded
from etl.workspace.engines import Engines
from etl.workspace.workspace import Workspace

_WIDEST_CELL = 300
_KINDS = {"test": "data test", "unit_test": "unit test"}
_COUNTS = ("element_count", "missing_count", "unexpected_count", "unexpected_percent")


def describe_check(workspace: Workspace, check: Node, outcome: Outcome) -> dict[str, Any]:
    names, rows = outcome.examples
    # An expectation's result says the same, and its message may hold a value that is cut short.
    says_more = outcome.status == "error" or not check.is_expectation
    described = {
        "name": check.name,
        "kind": "expectation" if check.is_expectation else _KINDS[check.kind],
        "column": check.column or _text(check.arguments.get("column") or check.arguments.get("column_name")),
        "description": check.description,
        "place": f"{check.path}:{check.line}" if check.line else str(check.path),
        "where": check.config.get("where"),
        "onlyWarns": check.config.get("severity") == "warn",
        "status": outcome.status,
        "message": _masked(workspace.engines, outcome.message) if says_more else "",
        "sample": outcome.sample,
        "examples": {
            "names": names,
            "rows": [[_cell(workspace.engines, value) for value in row] for row in rows],
        },
        "says": [{"code": check.test_name or check.name}],
        "observed": [],
    }
    if check.is_expectation:
        described["says"], described["observed"] = _worded(workspace, check, outcome)
    elif check.test_name and (arguments := workspace.compiler.arguments(check)):
        described["says"] = [{"code": as_written(check.test_name, arguments)}]
    return described


def _worded(workspace: Workspace, check: Node, outcome: Outcome) -> tuple[object, object]:
    name = check.test_name or ""
    arguments = {"column": check.column} if check.column else {}
    arguments = workspace.compiler.arguments(check) | arguments
    if custom := workspace.project.udfs.expectations.get(name):
        try:
            workspace.engine.loader.load(custom)
        except EtlError:
            return [{"code": name}], []
    # The lists of unexpected values are left out: the examples show them beside their documents' ids.
    found = {key: outcome.found[key] for key in _COUNTS if key in outcome.found}
    if "observed_value" in outcome.found:
        found["observed_value"] = _masked(workspace.engines, outcome.found["observed_value"])
    return worded(name, arguments, replace(outcome, found=found))


def _masked(engines: Engines, value: Any) -> Any:
    if hasattr(value, "tolist"):  # from numpy
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _masked(engines, inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | set):
        return [_masked(engines, inner) for inner in value]
    if value is None or value == "" or isinstance(value, Number):
        return value
    return masked(engines, [str(value)])[0]


def _cell(engines: Engines, value: object) -> str | None:
    if value is None:
        return None
    # A card number may be stored as an integer.
    text = str(_masked(engines, str(value) if isinstance(value, int) else value))
    return clipped(text, _WIDEST_CELL)


def _text(value: object) -> str | None:
    return None if value is None else str(value)
