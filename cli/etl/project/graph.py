"""Hold the graph of which node reads which, and the order in which to build them."""

from collections.abc import Callable, Iterable

from etl.errors import ProjectError
from etl.project.nodes import Node


class Graph:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = {node.key: node for node in nodes}
        self.children: dict[str, list[str]] = {key: [] for key in self.nodes}
        for node in self.nodes.values():
            for parent in node.parents:
                self.children[parent].append(node.key)
        self.checks = [node for node in self.nodes.values() if not node.is_relation]
        self.order = self._sorted_relations()

    def ancestors(self, keys: Iterable[str], depth: int | None = None) -> set[str]:
        return _reach(keys, lambda key: self.nodes[key].parents, depth)

    def descendants(self, keys: Iterable[str], depth: int | None = None) -> set[str]:
        return _reach(keys, self.children.__getitem__, depth)

    def with_inputs(self, keys: Iterable[str]) -> list[str]:
        """Return these relations and all that building and gating them reads, parents first."""
        wanted = set(keys)
        wanted |= _reach(wanted, lambda key: [*self.nodes[key].parents, *self._gate_inputs(key)], None)
        return [key for key in self.order if key in wanted]

    def checks_on(self, key: str) -> list[Node]:
        return [self.nodes[child] for child in self.children[key] if not self.nodes[child].is_relation]

    def _gate_inputs(self, key: str) -> list[str]:
        """Return what a relation's own checks compare it with, except for its descendants."""
        read = {parent for check in self.checks_on(key) if check.subject == key for parent in check.parents}
        return sorted(read - {key} - self.descendants([key])) if len(read) > 1 else []

    def _sorted_relations(self) -> list[str]:
        done: dict[str, None] = {}

        def visit(key: str, trail: list[str]) -> None:
            if key in done:
                return
            if key in trail:
                cycle = " -> ".join([*trail[trail.index(key) :], key])
                reader = self.nodes[trail[-1]]
                lines = enumerate(reader.code.splitlines(), 1)
                line = next((number for number, text in lines if "ref(" in text and key in text), None)
                fix = "remove one of these ref() calls"
                raise ProjectError(f"models form a cycle: {cycle}", file=reader.path, line=line, fix=fix)
            for parent in self.nodes[key].parents:
                visit(parent, [*trail, key])
            for other in self._gate_inputs(key):
                if not {other, *self.ancestors([other])} & set(trail):
                    visit(other, [*trail, key])
            done[key] = None

        # Near the inputs first, so that a fault there stops a build early.
        relations = [key for key, node in self.nodes.items() if node.is_relation]
        for key in sorted(relations, key=lambda key: (len(self.ancestors([key])), key)):
            visit(key, [])
        return list(done)


def enabled_nodes(nodes: list[Node]) -> list[Node]:
    """Return the enabled nodes. A check or package model goes with a disabled parent; other models fail."""
    relations = {node.name: node for node in nodes if node.is_relation}
    while losing := [
        (node, relations[parent])
        for node in nodes
        for parent in node.parents
        if node.is_enabled and not relations[parent].is_enabled
    ]:
        for node, parent in losing:
            node.lacks = f"it reads `{parent.name}`, which is {why_disabled(parent)}"
            if node.is_relation and not node.feature:
                fix = f"enable `{parent.name}`, or read another model"
                raise ProjectError(node.lacks, file=node.path, fix=fix)
    return [node for node in nodes if node.is_enabled]


def why_disabled(node: Node) -> str:
    return f"disabled, since {node.lacks}" if node.lacks else "disabled"


def _reach(start: Iterable[str], step: Callable[[str], Iterable[str]], depth: int | None) -> set[str]:
    found: set[str] = set()
    frontier = set(start)
    while frontier and depth != 0:
        frontier = {other for key in frontier for other in step(key)} - found
        found |= frontier
        depth = None if depth is None else depth - 1
    return found
