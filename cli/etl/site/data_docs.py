"""Word an expectation and its result as Great Expectations' Data Docs do.

Its renderer makes a tree of content blocks, and its templates would turn that into HTML that escapes only
some values and loads scripts from several hosts. So the tree is taken instead, and the page shows it as text.
"""

import html
import json
import logging
import re
import warnings
from typing import Any, NamedTuple

from etl.display import clipped
from etl.gates.outcome import Outcome

# Each piece is text, {"code": text}, {"strong": [...]} or {"table": rows, "header": names}.
Content = list[Any]
_PARAMETER = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_PLAIN = (int, float, str, list)
_WIDEST_VALUE = 500


class Wording(NamedTuple):
    expectation: Content
    observed: Content


def worded(name: str, arguments: dict[str, Any], outcome: Outcome) -> Wording:
    plain = json.loads(json.dumps(arguments, default=str))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            _, expectation, observed, *_ = _row(name, plain, outcome)
        except Exception:  # the renderer refuses arguments that the gate has already reported
            return Wording([{"code": as_written(name, arguments)}], [])
    return Wording(_content(expectation), _content(observed) if outcome.found and observed != "--" else [])


def as_written(name: str, arguments: dict[str, Any]) -> str:
    listed = ", ".join(f"{key} = {value}" for key, value in arguments.items())
    return clipped(f"{name}: {listed}", _WIDEST_VALUE)


def _row(name: str, arguments: dict[str, Any], outcome: Outcome) -> list[Any]:
    from great_expectations.core import ExpectationValidationResult
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
    from great_expectations.expectations.registry import get_expectation_impl
    from great_expectations.render.renderer.content_block import ValidationResultsTableContentBlockRenderer

    logging.getLogger("great_expectations").setLevel(logging.CRITICAL)
    if not (kind := get_expectation_impl(name)).__module__.startswith("great_expectations."):
        # A custom expectation may be a stock one with other defaults, which the renderer would not see.
        defaults = {key: field.default for key, field in kind.__fields__.items()}
        arguments = {key: one for key, one in defaults.items() if type(one) in _PLAIN} | arguments
    if arguments.get("mostly") == 1:  # the renderer would leave a gap in its sentence
        del arguments["mostly"]
    result = ExpectationValidationResult(
        success=outcome.status == "pass",
        expectation_config=ExpectationConfiguration(name, arguments),
        result=outcome.found,
    )
    table = ValidationResultsTableContentBlockRenderer.render([result], include_column_name=False)
    return table.to_json_dict()["table"][0]


def _content(block: Any) -> Content:
    if isinstance(block, list):
        return [piece for inner in block for piece in _content(inner)]
    if not isinstance(block, dict):
        return [] if block is None else [clipped(str(block), _WIDEST_VALUE)]
    match block.get("content_block_type"):
        case "string_template":
            return _filled(block["string_template"])
        case "table":
            rows = [[_content(cell) for cell in row] for row in block["table"]]
            return [{"table": rows, "header": [_content(cell) for cell in block.get("header_row") or []]}]
        case "bullet_list" | "text" | "value_list" | "content_block_container" as kind:
            return _content(block.get(kind) or block.get("content_blocks"))
    return []  # a chart, or something folded away


def _filled(template: dict[str, Any]) -> Content:
    parameters, text = template.get("params") or {}, template.get("template", "").strip("\n")
    pieces: Content = []
    start = 0
    for found in _PARAMETER.finditer(text):
        if (name := found[1] or found[2]) in parameters:
            value = str(parameters[name])
            if name == "formatted_json":  # the only parameter that comes as HTML
                value = html.unescape(value.removeprefix("<pre>").removesuffix("</pre>"))
            pieces += [text[start : found.start()], {"code": clipped(value, _WIDEST_VALUE)}]
            start = found.end()
    pieces.append(text[start:])
    return [{"strong": pieces}] if template.get("tag") == "strong" else pieces
