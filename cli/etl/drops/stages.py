"""Find the models that documents pass through, and which of their parents the documents come from."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property

from sqlglot import exp

from etl.compiler.names import qualified
from etl.compiler.parser import parse_query
from etl.compiler.sql_trees import has_recursive_cte
from etl.drops.spine import mark_spine, with_ephemerals
from etl.project.graph import Graph
from etl.project.python.udf_index import UdfIndex
from etl.store.records import Version

# The column that names the original of a document that is one piece of it, with a doc_id of its own.
PIECE_OF = "parent_doc_id"
_REPEATING = re.compile(r"\b(join|unnest|union)\b", re.IGNORECASE)
_NO_ROWS = ("ephemeral", "fitted")


class Stages:
    """A stage has `doc_id` and `text`, and reads documents. An ephemeral model is a part of its readers."""

    def __init__(
        self,
        graph: Graph,
        versions: Mapping[str, Version],
        udfs: UdfIndex,
        sql_of: Callable[[str], str | None],
        taken_down: str,
    ) -> None:
        self._taken_down = taken_down
        self.graph = graph
        self.versions = versions
        self.udfs = udfs
        self._sql_of = sql_of
        self._trees: dict[str, tuple[exp.Query | None, list[str]]] = {}

    @cached_property
    def names(self) -> list[str]:
        return [name for name in self.graph.order if self.has_documents(name) and self.parents(name)]

    def has_documents(self, name: str) -> bool:
        return self._has(name, "doc_id", "text") and self.versions[name].materialized not in _NO_ROWS

    def taken_down_sql(self, name: str) -> str | None:
        """Return SQL that is true for a relation's taken-down rows, or None if there can be none."""
        listed = f"(select cast(doc_id as varchar) from {qualified(self._taken_down)})"
        keys = [f"cast({key} as varchar) in {listed}" for key in ("doc_id", PIECE_OF) if self._has(name, key)]
        return " or ".join(keys) if keys and self._has(self._taken_down, "doc_id") else None

    def key(self, name: str) -> str | None:
        """Return the column by which a parent's document is found in this relation."""
        is_split = not any(self._has(parent, PIECE_OF) for parent in self._candidates(name))
        keys = [key for key in (*[PIECE_OF] * is_split, "doc_id", "id") if self._has(name, key)]
        return keys[0] if keys and self.versions[name].materialized not in _NO_ROWS else None

    def parents(self, name: str) -> list[str]:
        """Return the parents whose documents flow into this model, without those that it only joins to."""
        if self.graph.nodes[name].config.get("new_documents"):
            return []
        candidates = self._candidates(name)
        return candidates if len(candidates) < 2 else self._read(name)[1] or candidates

    def tree(self, name: str) -> exp.Query | None:
        """Return a model's tree with its spine marked, or None if its SQL is recursive or no longer known."""
        return self._read(name)[0]

    def leading_to(self, end: str) -> list[str]:
        """Return `end` and the sources and stages that its documents come through, in build order."""
        found, pending = set[str](), [end]
        while pending:
            found.add(name := pending.pop())
            pending += set(self.parents(name)) - found
        return [name for name in self.graph.order if name in found]

    @cached_property
    def end(self) -> str | None:
        """Return the last stage of the longest path, preferring one that is exported or whose reader is."""

        def standing(name: str) -> tuple[bool, int]:
            readers = [name, *(one for one in self.graph.children[name] if not self.has_documents(one))]
            is_exported = any(self.graph.nodes[one].config.get("export") for one in readers)
            return is_exported, self._depth(name)

        return max(reversed(self.names), key=standing, default=None)

    def branches(self, end: str) -> list[str]:
        """Return the models with text beside or after the path to `end`, which `end` does not read."""
        needed = set(self.graph.with_inputs([end]))
        others = (name for name in self.graph.order if name not in needed and self._has(name, "text"))
        return [name for name in others if self.key(name) and self.parents(name)]

    def may_lose(self, name: str) -> bool:
        """Tell whether a stage may lose documents. Equal row counts rule that out, unless rows can repeat."""
        read = sum(self.versions[parent].rows or 0 for parent in self.parents(name))
        is_direct = set(self.parents(name)) <= set(self.graph.nodes[name].parents)
        is_plain = is_direct and not _REPEATING.search(self._sql_of(name) or "join")
        is_incremental = self.versions[name].materialized == "incremental"
        return self.versions[name].rows != read or not is_plain or is_incremental or self.is_behind(name)

    def is_behind(self, name: str) -> bool:
        """Tell whether one of a model's parents has been built again since the model was."""
        read = self.versions[name].parents
        return any(parent in self.versions and self.versions[parent].id != read[parent] for parent in read)

    def _has(self, name: str, *columns: str) -> bool:
        return name in self.versions and set(columns) <= set(self.versions[name].column_names)

    def _depth(self, name: str) -> int:
        return 1 + max(map(self._depth, self.parents(name)), default=0)

    def _candidates(self, name: str) -> list[str]:
        found = []
        for parent in self.graph.nodes[name].parents:
            if self.has_documents(parent):
                found.append(parent)
            elif parent in self.versions and self.versions[parent].materialized == "ephemeral":
                found += self._candidates(parent)
        return list(dict.fromkeys(found))

    def _read(self, name: str) -> tuple[exp.Query | None, list[str]]:
        if name not in self._trees:
            query = self._query(name)
            tree = query and with_ephemerals(query, self._ephemeral)
            if tree and has_recursive_cte(tree):
                tree = None
            self._trees[name] = tree, mark_spine(tree, self._candidates(name)) if tree else []
        return self._trees[name]

    def _query(self, name: str) -> exp.Query | None:
        return parse_query(sql, self.udfs.functions) if (sql := self._sql_of(name)) else None

    def _ephemeral(self, name: str) -> exp.Query | None:
        is_ephemeral = name in self.versions and self.versions[name].materialized == "ephemeral"
        return self._query(name) if is_ephemeral else None
