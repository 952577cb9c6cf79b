"""What the report and the document browser both need to know of a rule's threshold."""

import re
from collections.abc import Iterable

from sqlglot import exp

from etl.drops.probes import Conditions, Probe
from etl.drops.rules import Rule, shown
from etl.project.nodes import Node

_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">", "=": "<>", "<>": "="}


def var_of(node: Node, rule: Rule) -> str | None:
    """Return the var that holds a rule's threshold, if the model's SQL or the var's name reveals it."""
    signal, operator = shown(rule.values[0]), rule.operator or ""
    is_lowest = operator.startswith(">")
    name = r"\{\{\s*\w+\(\s*['\"](\w+)['\"][^{}|*+/-]*\}\}"
    skipped = "" if is_lowest else r"\S[^\n]*?\sand\s+"
    written = rf"(?<!\w){re.escape(signal)}\s*(?:{operator}\s*|between\s+{skipped}){name}"
    names = set(re.findall(written, node.code, re.IGNORECASE))
    if not names and re.search(rf"(?<!\w){re.escape(signal)}\s*{operator}\s*\{{\{{\s*\w+\(\)", node.code):
        names = {f"{'min' if is_lowest else 'max'}_{signal}"}
    names &= node.vars_read
    return names.pop() if len(names) == 1 else None


def as_number(value: str) -> str:
    """Return SQL that casts a value to DOUBLE. A FLOAT goes through text, so that 0.2 stays 0.2."""
    by_text = f"try_cast(cast({value} as varchar) as double)"
    return f"if(typeof({value}) = 'FLOAT', {by_text}, try_cast({value} as double))"


def failure_names(probes: Iterable[Probe]) -> dict[str, str]:
    """Map each rule's label, which says what it keeps, to what it drops, like `word_count < 50`."""
    names: dict[str, str] = {}
    for probe in probes:
        if isinstance(probe, Conditions):
            names |= {rule.label + probe.suffix: _failure(rule) + probe.suffix for rule in probe.rules}
        else:
            names[probe.label] = probe.reason
    return names


def _failure(rule: Rule) -> str:
    test = rule.test or rule.condition
    if rule.subject is not None and rule.bound is not None:
        failure = f"{shown(rule.subject)} {_OPPOSITES[rule.operator or '']} {shown(rule.bound)}"
    elif isinstance(test, exp.In):
        failure = shown(test).replace(" IN (", " NOT IN (", 1)
    elif isinstance(test, exp.Not):
        failure = shown(test.this.unnest())
    elif isinstance(test, exp.Is) and isinstance(test.expression, exp.Null):
        failure = f"{shown(test.this)} IS NOT NULL"
    else:
        failure = f"NOT ({shown(test)})"
    return f"{failure}, unless {' or '.join(map(shown, rule.exemptions))}" if rule.exemptions else failure
