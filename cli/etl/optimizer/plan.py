"""A query on its way through the passes."""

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
    """What the passes know besides the query."""

    model: str
    graph: Graph
    # It gives types and runs samples, whichever engine runs the query.
    duckdb: DuckDBEngine
    history: CostHistory
    sampler: Sampler
    is_on_spark: bool
    # Whether the engine's Python runs on this machine alone.
    is_local: bool
    # Of remembered results.
    salt: str
    # Stores an ephemeral model's rows. None if that fails.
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
        # By the name that is called: how it is to be called.
        self.variants = {name: Variant((name,)) for name in query.udfs}
        self.reads_kept_rows = False

    @property
    def is_rearranged(self) -> bool:
        """Whether a UDF or a cast may now meet a row that it would not as written."""
        return self.reads_kept_rows or any(chain.is_changed for chain in self.known_chains)

    @property
    def is_changed(self) -> bool:
        return self.is_rearranged or any(name != variant.name for name, variant in self.variants.items())

    @property
    def known_chains(self) -> list[Chain]:
        """None, unless they have been asked for."""
        return vars(self).get("chains", [])

    @property
    def chains_with_choices(self) -> list[Chain]:
        """Reading them takes time, and one call with no `where` at or after it leaves nothing to choose."""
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
        """The query of each view and ephemeral model, with its name and version, outermost first."""
        nodes = self.query.tree.find_all(exp.Query)
        return [(node, *node.meta[INLINED]) for node in nodes if INLINED in node.meta]

    def definitions(self, name: str) -> list[Definition]:
        return [self.setting.duckdb.udfs.functions[udf] for udf in self.variants[name].udfs]

    def may_try(self, tree: exp.Expr) -> bool:
        """Whether its UDFs may be called once more, on rows of our choosing."""
        udfs = (one for name in called(tree, self.variants) for one in self.definitions(name))
        return all(one.is_pure for one in udfs)

    def query_of(self, tree: exp.Query) -> Query:
        """A tree of this plan's tables and calls, as an engine takes it."""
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
