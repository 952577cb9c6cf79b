"""Select nodes with dbt's selector syntax."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from etl.errors import ProjectError, suggest
from etl.project.config import KEYS, as_list
from etl.project.graph import Graph
from etl.project.nodes import Node

_TERM = re.compile(r"(?P<at>@)?(?P<up>\d*\+)?(?:(?P<method>[\w.]+):)?(?P<value>[^+]+)(?P<down>\+\d*)?")
_STATUSES = ("success", "reused", "fail", "error", "skipped", "pass", "warn")


@dataclass(frozen=True)
class Selection:
    keys: set[str]
    # Checks that a term names itself. The others only come along with their relations.
    named_checks: set[str]
    excluded_checks: set[str]


@dataclass(frozen=True)
class Selector:
    graph: Graph
    root: Path
    # Both give their values by unique id, and are called only if a term asks for them.
    earlier_checksums: Callable[[], dict[str, str]]
    earlier_statuses: Callable[[], dict[str, str]]

    def select(
        self, select: Sequence[str], exclude: Sequence[str] = (), indirect: str = "eager"
    ) -> Selection:
        direct = self._union(select, False) if select else set(self.graph.nodes)
        chosen = self._union(select, True) if select else direct
        if indirect != "eager":
            covered = {"cautious": direct, "buildable": direct | self.graph.ancestors(direct), "empty": set()}
            nodes = self.graph.nodes
            chosen = {key for key in chosen if key in direct or covered[indirect] >= set(nodes[key].parents)}
        keys = chosen - self._union(exclude, True)
        relations = {key for key, node in self.graph.nodes.items() if node.is_relation}
        named = {key for key in direct & keys - relations if keys.isdisjoint(self.graph.nodes[key].parents)}
        return Selection(keys, named, self._union(exclude, False) - relations)

    def _union(self, expressions: Sequence[str], with_checks: bool) -> set[str]:
        found: set[str] = set()
        for intersection in " ".join(expressions).split():
            found |= set.intersection(*(self._term(term, with_checks) for term in intersection.split(",")))
        return found

    def _term(self, term: str, with_checks: bool) -> set[str]:
        parsed = _TERM.fullmatch(term)
        if not parsed or (parsed["at"] and (parsed["up"] or parsed["down"])):
            raise ProjectError(f"`{term}` is not a selector", fix="write name, +name, name+, 2+name or @name")
        matched = self._match(parsed["method"], parsed["value"])
        found = set(matched)
        if parsed["at"]:
            found |= self.graph.descendants(matched)
            found |= self.graph.ancestors(key for key in found if self.graph.nodes[key].is_relation)
        if parsed["up"]:
            found |= self.graph.ancestors(matched, _depth(parsed["up"]))
        if parsed["down"]:
            found |= self.graph.descendants(matched, _depth(parsed["down"]))
        if with_checks:
            found |= {check.key for key in found for check in self.graph.checks_on(key)}
        return found

    def _match(self, method: str | None, value: str) -> set[str]:
        if method is None:
            method = "path" if "/" in value else "file" if value.endswith((".sql", ".csv")) else "fqn"
        # That nothing changed or failed is an answer, not a mistake.
        if method == "state":
            return self._changed(value)
        if method == "result":
            _expect(value, _STATUSES, "status")
            statuses = self.earlier_statuses()
            return {key for key, node in self.graph.nodes.items() if statuses.get(node.unique_id) == value}
        if method == "path":
            value = os.path.relpath(self.root / value, self.root)
        names_of = _names_by(method)
        names = {key: names_of(node) for key, node in self.graph.nodes.items()}
        matched = {key for key, own in names.items() if any(fnmatchcase(name, value) for name in own)}
        if not matched:
            visible = [key for key, node in self.graph.nodes.items() if node.is_relation or method != "fqn"]
            known = [name for key in visible for name in names[key]]
            written = value if method == "fqn" else f"{method}:{value}"
            fix = suggest(value, known, "`etl ls` lists what can be selected")
            raise ProjectError(f"the selector `{written}` matches nothing", fix=fix)
        return matched

    def _changed(self, value: str) -> set[str]:
        _expect(value, ("modified", "new", "unmodified", "old"), "state")
        earlier = self.earlier_checksums()
        found = {
            key
            for key, node in self.graph.nodes.items()
            if node.unique_id not in earlier
            or (value.endswith("modified") and earlier[node.unique_id] != node.checksum)
        }
        return found if value in ("modified", "new") else set(self.graph.nodes) - found


def _names_by(method: str) -> Callable[[Node], list[str]]:
    """Return a function that lists the names which a node matches under a selector method."""
    if method.startswith("config."):
        first, *rest = method.split(".")[1:]
        _expect(first, [key for keys in KEYS.values() for key in keys], "config key")
        return lambda node: _config_values(node, first, rest)
    methods: dict[str, Callable[[Node], list[str]]] = {
        "fqn": _dotted_names,
        "tag": lambda node: node.config.get("tags", []),
        "path": lambda node: [str(one) for path in (node.place, node.path) for one in (path, *path.parents)],
        "file": lambda node: [node.path.name, node.path.stem],
        "source": lambda node: _prefixes(node.fqn) + _prefixes(node.fqn[1:]) if node.kind == "source" else [],
        "package": lambda node: [node.project, *([node.package.name] if node.package else [])],
        "resource_type": lambda node: [node.kind],
        "test_name": lambda node: as_list(node.test_name),
        "test_type": _test_types,
    }
    _expect(method, [*methods, "config", "state", "result"], "selector method")
    if method == "config":
        raise ProjectError("`config:` needs a key", fix="write it like config.materialized:table")
    return methods[method]


def _dotted_names(node: Node) -> list[str]:
    if node.kind == "source":
        return []
    if node.subject:
        return [node.name]
    return [node.name, *_prefixes(node.fqn), *_prefixes(node.fqn[1:])]


def _prefixes(parts: list[str]) -> list[str]:
    return [".".join(parts[: count + 1]) for count in range(len(parts))]


def _config_values(node: Node, first: str, rest: list[str]) -> list[str]:
    value = node.materialized if first == "materialized" else node.config.get(first)
    for key in rest:
        value = value.get(key) if isinstance(value, dict) else None
    return [str(item).lower() if isinstance(item, bool) else str(item) for item in as_list(value)]


def _test_types(node: Node) -> list[str]:
    if node.kind != "test":
        return ["unit"] if node.kind == "unit_test" else []
    return ["data", "generic" if node.subject else "singular", *["expectation"] * node.is_expectation]


def _depth(operator: str) -> int | None:
    return int(digits) if (digits := operator.strip("+")) else None


def _expect(value: str, known: Sequence[str], what: str) -> None:
    if value not in known:
        raise ProjectError(f"unknown {what} `{value}` in a selector", fix=suggest(value, known))
