"""Hold a query while the optimizer's passes change it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import duckdb
from sqlglot import exp

from etl.compiler.parser import called, named_tables, to_sql
from etl.compiler.queries import INLINED, Query
from etl.engines.duckdb_engine import DuckDBEngine
from etl.engines.udfs.variants import Variant
from etl.optimizer.chains import Chain
from etl.optimizer.costs import CostHistory
from etl.optimizer.hints import Hints, hints_of
from etl.optimizer.lineage import Surroundings, read_chains
from etl.optimizer.samples import Sampler
from etl.project.graph import Graph
from etl.project.nodes import Node
from etl.project.python.udf_index import Definition
from etl.store.records import Column, Version


@dataclass(frozen=True)
class Setting:
    """A Setting is what the passes know besides the query."""

    model: str
    graph: Graph
    # DuckDB gives types and runs samples, whichever engine runs the query.
    duckdb: DuckDBEngine
    history: CostHistory
    sampler: Sampler
    is_on_spark: bool
    # Whether the engine's Python runs on this machine alone.
    is_local: bool
    # This goes into the keys of remembered UDF results.
    salt: str
    # This stores an ephemeral model's rows, and returns None if that fails.
    keep: Callable[[Version], Version | None]


class Note(NamedTuple):
    pass_name: str
    text: str
    is_change: bool = True


class Plan:
    def __init__(self, query: Query, setting: Setting) -> None:
        self.setting = setting
        self.query = replace(query, tree=query.tree.copy(), tables=dict(query.tables))
        self.notes: list[Note] = []
        # How each UDF or bundle is to be called, by its name in the tree.
        self.variants = {name: Variant((name,)) for name in query.udfs}
        self.reads_kept_rows = False

    @property
    def is_rearranged(self) -> bool:
        """Tell whether a UDF or a cast may now meet a row that it would not in the query as written."""
        return self.reads_kept_rows or any(chain.is_changed for chain in self.known_chains)

    @property
    def is_changed(self) -> bool:
        return self.is_rearranged or any(name != variant.name for name, variant in self.variants.items())

    @property
    def known_chains(self) -> list[Chain]:
        """Return the chains if they have been read already, and otherwise an empty list."""
        return vars(self).get("chains", [])

    @property
    def chains_with_choices(self) -> list[Chain]:
        """Return the chains, but do not spend time reading them for one call with no `where` after it."""
        calls = [one for one in self.query.tree.find_all(exp.Anonymous) if one.name.lower() in self.variants]
        select = calls[0].parent_select if calls else None
        while select and not select.args.get("where"):
            select = select.parent_select
        is_in_cte = bool(calls and calls[0].find_ancestor(exp.CTE))
        return self.chains if len(calls) > 1 or select or is_in_cte else self.known_chains

    @cached_property
    def hints(self) -> Hints:
        return hints_of(self.models())

    @cached_property
    def chains(self) -> list[Chain]:
        udfs = self.setting.duckdb.udfs.functions
        return read_chains(Surroundings(self.query, self.setting.model, udfs, self.hints, self._describe))

    def _describe(self, tree: exp.Query) -> list[Column]:
        return self.setting.duckdb.describe(self.query_of(tree))

    def models(self) -> list[Node]:
        """Return the model that is being built, and those that are inlined in its query."""
        names = [self.setting.model, *(name for _, name, _ in self.inlined_models())]
        return [node for name in names if (node := self.setting.graph.nodes.get(name))]

    def inlined_models(self) -> list[tuple[exp.Query, str, str]]:
        """Return each inlined view or ephemeral model's query, name and version id, outermost first."""
        nodes = self.query.tree.find_all(exp.Query)
        return [(node, mark[0], mark[1]) for node in nodes if (mark := node.meta.get(INLINED))]

    def definitions(self, name: str) -> list[Definition]:
        return [self.setting.duckdb.udfs.functions[udf] for udf in self.variants[name].udfs]

    def may_try(self, tree: exp.Expr) -> bool:
        """Tell whether the UDFs in a tree may be called an extra time, on sample rows."""
        udfs = (one for name in called(tree, self.variants) for one in self.definitions(name))
        return all(one.is_pure for one in udfs)

    def query_of(self, tree: exp.Query) -> Query:
        """Turn a tree over this plan's tables and calls into a Query that an engine can run."""
        tree = tree.copy()
        renamed = {name: variant.name for name, variant in self.variants.items() if variant.name != name}
        for item in [item for select in tree.find_all(exp.Select) for item in select.expressions]:
            if _is_named_by_its_sql(item) and called(item, renamed):
                name = duckdb.SQLExpression(to_sql(item)).get_name()
                alias = item.replace(exp.Alias(alias=exp.to_identifier(name, quoted=True)))
                alias.set("this", item)
        for call in tree.find_all(exp.Anonymous):
            if other_name := renamed.get(call.name.lower()):
                call.set("this", other_name)
        tables = {table.name: self.query.tables[table.name] for table in named_tables(tree)}
        return Query(tree, tables, called(tree, [variant.name for variant in self.variants.values()]))

    def finished(self) -> Query:
        holder = exp.Subquery(this=self.query.tree)
        # The inner ones first, since each copies the rows that it reads.
        for chain in reversed(self.known_chains):
            if chain.is_changed:
                chain.select.replace(chain.rewritten())
        return self.query_of(holder.this)


def _is_named_by_its_sql(item: exp.Expr) -> bool:
    return not (isinstance(item, exp.Alias) or item.is_star or item.find(exp.Columns))
