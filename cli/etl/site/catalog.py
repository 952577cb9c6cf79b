"""Each relation's columns, its compiled SQL and its columns' origins, whether or not it is built."""

import re
from dataclasses import dataclass, field, replace

from sqlglot import exp

from etl.compiler.compiler import Compiled
from etl.compiler.fingerprints import model_fingerprint
from etl.errors import EtlError
from etl.formats.layout import REJECTED_COLUMNS
from etl.ingest.seeds import read_seed
from etl.ingest.source_columns import source_columns
from etl.project.nodes import Node
from etl.published.build import Published
from etl.site.lineage import Origin, trace_columns
from etl.store.records import Column, Version, columns_of
from etl.workspace.state import Inputs, relations_of

# These errors mean that a query needs built parents. The second comes from a pivot of no rows.
_NEEDS_ROWS = re.compile("run_query failed|SELECT list is empty")


@dataclass
class Entry:
    columns: list[Column] = field(default_factory=list)
    sql: str | None = None
    origins: dict[str, Origin] = field(default_factory=dict)
    # Why its query could not be read.
    problem: str | None = None
    # The fingerprint that a build would give it, on its published parents.
    fingerprint: str | None = None


class Catalog:
    """Describes each relation from the project's current files, which may be ahead of the store."""

    def __init__(self, published: Published) -> None:
        self._built = published.versions
        self._workspace = published.workspace
        # These versions have each relation's columns, and no rows.
        self._shapes: dict[str, Version] = {}
        graph = self._workspace.graph
        self.entries = {key: self._entry(graph.nodes[key]) for key in graph.order}

    def _entry(self, node: Node) -> Entry:
        entry = Entry(self._built[node.name].columns if node.name in self._built else [])
        try:
            if node.kind == "source":
                known = source_columns(self._workspace, node)
                entry.columns = known[0] if known else entry.columns
                self._note(node, columns_of(REJECTED_COLUMNS), relations_of(node)[1])
            elif node.kind == "seed":
                types = read_seed(self._workspace.settings.root, node)[1]
                entry.columns = columns_of(types)
            else:
                self._read_query(node, entry)
        except EtlError as error:
            is_waiting = any(parent not in self._built for parent in node.parents)
            needs_rows = bool(_NEEDS_ROWS.search(error.cause)) or not self._shapes.keys() >= set(node.parents)
            entry.problem = (
                "Its query can be read once its parents are built."
                if is_waiting and needs_rows
                else str(error.placed(node.path, node.line))
            )
        if entry.columns:
            self._note(node, entry.columns)
        return entry

    def _note(self, node: Node, columns: list[Column], name: str | None = None) -> None:
        name = name or node.name
        self._shapes[name] = Version.shape(name, node.materialized, columns)

    def _read_query(self, node: Node, entry: Entry) -> None:
        workspace = self._workspace
        compiled = self._compile(node)
        later = [self._compile(node, first_round=False)] if node.materialized == "fixpoint" else []
        if node.name in self._built:
            parents = workspace.published_inputs(node)
            entry.fingerprint = model_fingerprint(workspace.project, [compiled, *later], parents)
        entry.sql = compiled.on(workspace.engine_name(node)).text.strip()
        names = [name for parent in node.parents for name in relations_of(workspace.graph.nodes[parent])]
        if unknown := [name for name in names if name not in self._shapes]:
            raise EtlError(f"the columns of {unknown[0]} are not known")
        inputs = {name: self._shapes[name] for name in names}
        if compiled.tree.find(exp.Pivot):  # its columns may come from the rows
            inputs |= workspace.published_inputs(node)
        columns = workspace.binder.describe(compiled, inputs)[1]
        if node.materialized == "fitted":
            # Its query gives the training rows. Its own columns are what the trainer says.
            entry.columns = entry.columns or [Column("training_rows", "BIGINT")]
            return
        entry.columns, entry.origins = columns, self._trace(compiled, inputs)
        for query in later:
            self._note(node, columns)
            for name, origin in self._trace(query, inputs | {node.name: self._shapes[node.name]}).items():
                if first := entry.origins.get(name):
                    first.sources |= {source for source in origin.sources if source[0] != node.name}

    def _compile(self, node: Node, **flags: bool) -> Compiled:
        mode = self._workspace.binder.mode(node, self._workspace.published_inputs(node), **flags)
        return self._workspace.compiler.compile(node, replace(mode, log=lambda *_: None))

    def _trace(self, compiled: Compiled, inputs: Inputs) -> dict[str, Origin]:
        workspace = self._workspace

        def names_of(query: exp.Query) -> list[str]:
            return [one.name for one in workspace.engine.describe(workspace.engine.prepare(query, inputs))]

        try:
            return trace_columns(compiled.tree, inputs, workspace.project.udfs.functions, names_of)
        except Exception as error:  # DuckDB takes more than sqlglot can follow, which costs only lineage
            workspace.console.log("debug", f"No column lineage for {compiled.node.name}: {error!r}")
            return {}
