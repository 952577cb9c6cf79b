"""Find out whether a model's documents can come from a source without passing a given stage."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from sqlglot import exp

from etl.compiler.conditions import rules_of, terms_of
from etl.compiler.parser import find_cte, relation_name
from etl.project.nodes import Node

_KEY, _TEXT = "doc_id", "text"


class _Flow(NamedTuple):
    """A flow says where rows come from. If it is empty they are no documents, as a seed's or a count's."""

    # A route that avoids the stage: the relations that it passes, from a source on.
    around: tuple[str, ...] = ()
    is_through: bool = False

    def __or__(self, other: "_Flow") -> "_Flow":
        return _Flow(self.around or other.around, self.is_through or other.is_through)

    @property
    def is_only_through(self) -> bool:
        return self.is_through and not self.around


class Routes:
    def __init__(
        self,
        nodes: Mapping[str, Node],
        stage: str,
        columns: Callable[[str], list[str] | None],
        query: Callable[[str], exp.Query | None],
    ) -> None:
        """`columns` and `query` return None for a model that is known only once its parents are built."""
        self._nodes, self._columns, self._query = nodes, columns, query
        self._flows = {stage: _Flow(is_through=True)} if stage in nodes else {}
        self._open: set[int] = set()

    def around(self, model: str) -> tuple[str, ...]:
        return self._relation(model).around

    def _relation(self, name: str) -> _Flow:
        if name not in self._flows and (node := self._nodes.get(name)):
            self._flows[name] = flow = _Flow()  # for a model that reads itself
            columns = self._columns(name)
            if node.kind == "source":
                self._flows[name] = _Flow((name,)) if columns and {_KEY, _TEXT} <= set(columns) else flow
            elif node.kind == "model" and node.materialized != "fitted":
                if query := self._query(name):
                    flow = self._rows(query)
                elif flows := [one for one in map(self._relation, node.parents) if any(one)]:
                    flow = next((one for one in flows if one.is_only_through), flows[0])
                self._flows[name] = flow._replace(around=flow.around and (*flow.around, name))
        return self._flows.get(name, _Flow())

    def _rows(self, node: exp.Expr) -> _Flow:
        if id(node) in self._open:  # a recursive `with`
            return _Flow()
        self._open.add(id(node))
        try:
            return self._rows_of(node)
        finally:
            self._open.remove(id(node))

    def _rows_of(self, node: exp.Expr) -> _Flow:
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            cte = find_cte(node)
            flow = self._rows(cte.this) if cte else self._relation(relation_name(node.db, node.name))
        elif isinstance(node, exp.Union):
            flow = self._rows(node.this) | self._rows(node.expression)
        elif isinstance(node, exp.Intersect):
            flow = _limited(self._rows(node.this), self._rows(node.expression))
        elif isinstance(node, exp.Subquery | exp.Except | exp.Lateral):
            flow = self._rows(node.this)
        elif isinstance(node, exp.Select) and (source := node.args.get("from_")):
            flow = self._rows(source.this) if self._has_documents(source.this) else _Flow()
        else:
            return _Flow()
        for join in node.args.get("joins") or []:
            flow = self._joined(flow, join, node)
        for rule in rules_of(node):
            if isinstance(rule, exp.In) and _is_key(rule.this) and rule.args.get("query"):
                flow = _limited(flow, self._rows(rule.args["query"]))
            elif isinstance(rule, exp.Exists) and any(map(_joins_keys, rules_of(rule.this))):
                flow = _limited(flow, self._rows(rule.this))
        return flow

    def _joined(self, flow: _Flow, join: exp.Join, select: exp.Expr) -> _Flow:
        if join.kind == "ANTI":
            return flow
        other = self._rows(join.this)
        conditions = [*(terms_of(on) if (on := join.args.get("on")) else []), *rules_of(select)]
        is_keyed = any(map(_is_key, join.args.get("using") or [])) or any(map(_joins_keys, conditions))
        is_keyed = is_keyed or join.method == "NATURAL"
        if join.kind == "SEMI":
            return _limited(flow, other) if is_keyed else flow
        if not any(flow) or join.side in ("RIGHT", "FULL"):
            return flow | other if self._has_documents(join.this) else flow
        if is_keyed:
            return flow if join.side else _limited(flow, other)
        return flow | other if self._has_documents(join.this, (_TEXT,)) else flow

    def _has_documents(self, node: exp.Expr, marks: tuple[str, ...] = (_KEY, _TEXT)) -> bool:
        """Tell whether rows may be documents and not a summary. A star or a renamed column counts."""
        if isinstance(node, exp.Table) and not (cte := find_cte(node)):
            name = relation_name(node.db, node.name)
            columns = self._columns(name) if name in self._nodes else []
            return columns is None or any(mark in columns for mark in marks)
        query = (cte.this if isinstance(node, exp.Table) and cte else node).unnest()
        while isinstance(query, exp.SetOperation):
            query = query.this.unnest()
        if not isinstance(query, exp.Select):
            return True
        named = {one.name.lower() for item in query.selects for one in item.find_all(exp.Column)}
        is_summary = any(item.find(exp.AggFunc) and not item.find(exp.Window) for item in query.selects)
        shown = {*map(str.lower, query.named_selects), *(() if is_summary else named)}
        return query.is_star or not shown.isdisjoint(marks)


def _limited(flow: _Flow, other: _Flow) -> _Flow:
    """Return the flow of rows that are kept only if they are also among the `other` rows."""
    return other if other.is_only_through else flow


def _is_key(node: exp.Expr) -> bool:
    return isinstance(node, exp.Column | exp.Identifier) and node.name.lower().endswith(_KEY)


def _joins_keys(condition: exp.Expr) -> bool:
    return isinstance(condition, exp.EQ) and _is_key(condition.left) and _is_key(condition.right)
