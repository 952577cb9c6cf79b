"""Write a command's results as JUnit XML, which CI services show test by test."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from etl.console import Console
from etl.display import printable
from etl.errors import EtlError, worded
from etl.project.nodes import Node
from etl.project.profiles import Options
from etl.project.settings import load_settings
from etl.published.build import published
from etl.published.masks import masked
from etl.workspace.earlier_runs import read_json
from etl.workspace.engines import Engines
from etl.workspace.workspace import Workspace

_ELEMENTS = {"fail": "failure", "error": "error", "skipped": "skipped"}
_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
# What XML forbids, and `printable` lets through.
_NOT_XML = re.compile("[\ufffe\uffff]")
# The last word or number before a cut, which no longer has the form that masking knows it by.
_CUT_SHORT = re.compile(r"(?<![^\s'\"])(?:[^\s|]{0,20}[\d)] ){0,8}[^\s|]{0,400}?(?=['\"]?\.\.\.)")


def with_junit(path: Path, options: Options, console: Console, command: Callable[[], bool]) -> bool:
    """Run the command, and write the file however it ends, so that CI never shows an earlier run's."""
    _write(path, [_stopped("The command did not finish.")])
    try:
        succeeded = command()
    except Exception as error:
        _write(path, [_stopped(str(worded(error)))])
        raise
    results = read_json(load_settings(options).target.path / "run_results.json")["results"]
    with published(options, console) as data:
        _write(path, _suites(data.workspace, results), data.sample_note)
    return succeeded


def _suites(workspace: Workspace, results: Sequence[dict[str, Any]]) -> list[Element]:
    """Make a test suite for each relation, with the checks on it as test cases."""
    nodes = {node.unique_id: node for node in workspace.graph.nodes.values()}
    cases: dict[str, list[Element]] = defaultdict(list)
    messages = _messages(workspace.engines, results)
    for result in results:
        node = nodes[result["unique_id"]]
        suite = f"{node.project}.{node.name if node.is_relation else node.subject or 'data_tests'}"
        cases[suite].append(_case(suite, node, result, messages.get(node.unique_id, "")))
    return [_suite(name, members) for name, members in cases.items()]


def _messages(engines: Engines, results: Sequence[dict[str, Any]]) -> dict[str, str]:
    """Return the results' messages by unique id, masked because they quote the rows that failed."""
    said = {one["unique_id"]: one["message"] for one in results if one["message"] and one["status"] != "pass"}
    with suppress(EtlError):
        whole_values = [_CUT_SHORT.sub("", message) for message in said.values()]
        return dict(zip(said, masked(engines, whole_values), strict=True))
    return dict.fromkeys(said, "The message could not be masked. It is in the command's output.")


def _case(suite: str, node: Node, result: dict[str, Any], message: str) -> Element:
    case = Element("testcase", classname=_text(suite), name=_text(node.name), file=_text(str(node.path)))
    case.set("time", f"{result['execution_time']:.3f}")
    if node.line:
        case.set("line", str(node.line))
    if tag := _ELEMENTS.get(result["status"]):
        _explain(case, tag, message or "Something that it needs failed, or the command stopped.")
    elif result["status"] == "warn":
        SubElement(case, "system-out").text = _text(f"Warning: {message}")
    return case


def _stopped(message: str) -> Element:
    case = Element("testcase", classname="etl", name="command", time="0")
    _explain(case, "error", message)
    return _suite("etl", [case])


def _explain(case: Element, tag: str, message: str) -> None:
    SubElement(case, tag, message=_text(message.partition("\n")[0])).text = _text(message)


def _suite(name: str, cases: Sequence[Element]) -> Element:
    suite = Element("testsuite", name=_text(name))
    suite.extend(cases)
    return _with_totals(suite)


def _with_totals(element: Element) -> Element:
    cases = list(element.iter("testcase"))
    element.set("tests", str(len(cases)))
    for name, tag in _TOTALS.items():
        element.set(name, str(len(list(element.iter(tag)))))
    element.set("time", f"{sum(float(case.attrib['time']) for case in cases):.3f}")
    return element


def _write(path: Path, suites: Sequence[Element], note: str | None = None) -> None:
    root = Element("testsuites", name="etl")
    root.extend(suites)
    for suite in suites if note else ():
        suite.insert(0, properties := Element("properties"))
        SubElement(properties, "property", name="sample", value=str(note))
    indent(_with_totals(root))
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))
