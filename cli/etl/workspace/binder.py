"""Compile a node, and bind its query to the stored versions that it reads."""

import re
from dataclasses import replace

from etl.compiler.compiler import Compiled
from etl.compiler.context import Mode, Rows
from etl.compiler.queries import Query
from etl.errors import EtlError, suggest
from etl.project.nodes import Node
from etl.store.records import Column
from etl.workspace.engines import Engines
from etl.workspace.state import Inputs, ProjectState

_ALIASED = re.compile(r"Alias .* referenced .* side effects")


class Binder:
    def __init__(self, state: ProjectState, engines: Engines) -> None:
        self._state = state
        self._engines = engines

    def mode(self, node: Node, inputs: Inputs, incremental: bool = False, first_round: bool = True) -> Mode:
        def run_query(sql: str) -> Rows:
            self._engines.verify(node, inputs.values())
            try:
                engine = self._engines.for_node(node)
                return engine.fetch(engine.prepare(sql, inputs))
            except EtlError as error:
                raise EtlError(f"run_query failed: {error.cause}", fix=error.fix) from error

        columns = {name: version.column_names for name, version in inputs.items()}
        log = self._state.console.log
        return Mode(run_query, log, incremental, first_round, inputs=inputs, columns=columns)

    def compile(self, node: Node, inputs: Inputs, **flags: bool) -> Compiled:
        return self._state.compiler.compile(node, self.mode(node, inputs, **flags))

    def bind(self, compiled: Compiled, inputs: Inputs) -> tuple[Query, list[Column]]:
        """Return the query for the node's own engine, and the query's columns."""
        query, columns = self.describe(compiled, inputs)
        if (engine := self._engines.for_node(compiled.node)).name == "spark":
            self.check_portable(compiled, inputs)
            query = engine.prepare(compiled.on("spark").tree, inputs)
        return query, columns

    def over_published(self, node: Node) -> Query:
        """Compile a node and bind its query to the published versions of its parents."""
        inputs = self._state.published_inputs(node)
        return self.bind(self.compile(node, inputs), inputs)[0]

    def describe(self, compiled: Compiled, inputs: Inputs) -> tuple[Query, list[Column]]:
        """Return DuckDB's query and its columns, or raise an error at the line of the model's file."""
        from etl.engines.connection import SqlError

        node = compiled.node
        try:
            query = self._engines.duckdb.prepare(compiled.tree, inputs)
            columns = self._engines.duckdb.describe(query)
        except SqlError as error:
            refusal = self._engines.duckdb.refusal(compiled.text, inputs, compiled.udfs)
            if refusal and _ALIASED.search(refusal.cause) and not _ALIASED.search(error.cause):
                refusal = None  # the tree has that alias expanded, so only the text fails on it
            line = compiled.written_line(refusal.line) if refusal and refusal.line else node.line
            cause = (refusal or error).cause
            raise EtlError(cause, file=node.path, line=line, fix=self._fix_for(cause, inputs)) from error
        names = [column.name.lower() for column in columns]
        if node.is_relation and (repeated := [name for name in names if names.count(name) > 1]):
            fix = f"rename one, or write `select * replace (... as {repeated[0]})`"
            raise EtlError(f"two columns are called `{repeated[0]}`", file=node.path, fix=fix)
        return query, columns

    def _fix_for(self, cause: str, inputs: Inputs) -> str:
        if _ALIASED.search(cause) or "cannot be volatile" in cause:
            return "give the call its name in a CTE, and use that name in the next select"
        if udf := re.search(r"Macro (\w+)\(\) does not support", cause):
            return f"give it the arguments that `etl ops {udf[1]}` shows"
        if function := re.search(r"Function with name \"?(\w+)\"? does not exist", cause):
            otherwise = "define it with @udf in a file under udfs/, or correct the name"
            return suggest(function[1], self._state.project.udfs.functions, otherwise)
        if column := re.search(r'(?:[Cc]olumn|column named|key) "([^"]+)"', cause):
            known = [name for version in inputs.values() for name in version.column_names]
            if not known or column[1] in known:
                return "check the column's table"
            is_source = any("." in name and "meta" in one.column_names for name, one in inputs.items())
            other = " A record's other fields are in `meta`, unless its source has `format: table`."
            return suggest(column[1], known) + other * is_source
        return "correct the SQL; `etl compile` writes it out with the Jinja filled in"

    def check_portable(self, compiled: Compiled, inputs: Inputs) -> str:
        """Translate a query to Spark SQL. Views count as tables here, since each is checked alone."""
        from etl.compiler.spark.state import NotPortableError
        from etl.engines.spark.cluster import to_spark

        compiled, node = compiled.on("spark"), compiled.node
        tables = {name: replace(version, sql=None) for name, version in inputs.items()}
        try:
            translation = to_spark(self._engines.duckdb, self._engines.duckdb.prepare(compiled.tree, tables))
        except NotPortableError as error:
            error.placed(node.path, compiled.written_line(error.line) if error.line else node.line)
            raise
        for message, line in translation.state.warnings.items():
            warning = EtlError(message, file=node.path, line=line and compiled.written_line(line))
            self._state.console.once(str(warning), "warn")
        return translation.text
