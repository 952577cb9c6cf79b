"""Collect what models say, in the config keys `pin` and `commute`, about the order of their steps."""

from collections.abc import Iterable
from typing import NamedTuple

from etl.project.config import as_list
from etl.project.nodes import Node


class Hints(NamedTuple):
    fixed: set[str]
    commuting: set[frozenset[str]]


def hints_of(nodes: Iterable[Node]) -> Hints:
    hints = Hints(set(), set())
    for node in nodes:
        named = node.config.get("pin") or None
        hints.fixed.update(map(str.lower, [node.name] if named is True else as_list(named)))
        hints.commuting.update(frozenset(map(str.lower, pair)) for pair in node.config.get("commute", []))
    return hints
