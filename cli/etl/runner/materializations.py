"""Make a new version of a model or a seed."""

import contextlib
import textwrap
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from etl._hashes import digest, file_digest
from etl.compiler.compiler import Compiled
from etl.compiler.names import qualified, quoted
from etl.compiler.parser import files_read, pivots_on_data
from etl.compiler.queries import Query
from etl.engines.connection import SqlError
from etl.engines.engine import Engine, Output
from etl.engines.udfs.loader import python_failure
from etl.engines.udfs.watcher import Watcher
from etl.engines.workers import Progress
from etl.engines.write_plan import plan_writing
from etl.errors import EtlError, TrainingError
from etl.formats.arrays import strings
from etl.ingest.seeds import read_seed, refuse_unfit_cells
from etl.project.nodes import Node
from etl.runner.incremental import merge_sql, unique_key
from etl.runner.optimized_writes import Optimizer
from etl.runner.validation import view_calls_udf
from etl.store.checksums import checksum_of
from etl.store.files import put, remove, size_of
from etl.store.folder import artifact_name
from etl.store.part_erasure import read_part
from etl.store.parts import store_table
from etl.store.records import Column, Version, rows_in
from etl.workspace.state import Inputs
from etl.workspace.workspace import Workspace

_MAX_ROUNDS = 100


class Materializer:
    def __init__(
        self,
        workspace: Workspace,
        node: Node,
        inputs: Inputs,
        blank: Version,
        progress: Progress,
        optimizer: Optimizer,
    ) -> None:
        self._workspace = workspace
        self._engine = workspace.engines.for_node(node)
        self._store = workspace.store
        self._log = workspace.console.log
        self._node = node
        self._inputs = inputs
        self._blank = blank
        self._progress = progress
        self._optimizer = optimizer

    def build(self, queries: Sequence[Compiled], base: Version | None) -> Version:
        """Make the new version. `base` is the version that an incremental model adds to."""
        kind = self._node.materialized
        if kind == "seed":
            return self._seed()
        if base:
            return self._increment(base)
        query, columns = self._workspace.binder.bind(queries[0], self._inputs)
        if kind == "incremental":
            unique_key(self._node, [column.name for column in columns])
        if kind in ("view", "ephemeral"):
            return self._view(queries[0], query, columns)
        if kind == "fitted":
            return self._fit(query)
        if kind == "fixpoint":
            return self._repeat(self._last_round() or self._round(1, query, columns), queries[1])
        return self._write(query, columns)

    def _write(
        self, query: Query, columns: list[Column] | None = None, engine: Engine | None = None
    ) -> Version:
        columns = columns or self._engine.describe(query)
        output = Output(self._node.name, columns, self._progress, self._blank.salt)
        if engine:
            parts, reused, _ = engine.write(plan_writing(query, output, engine.udfs), output)
        else:
            parts, reused, _ = self._optimizer.write(query, output)
        if reused:
            self._log("info", f"{self._node.name}: {reused} of {len(parts)} parts were already stored")
        return replace(self._blank, columns=columns, rows=rows_in(parts), parts=parts)

    def _view(self, compiled: Compiled, query: Query, columns: list[Column]) -> Version:
        version = replace(self._blank, columns=columns, rows=None, sql=compiled.sql)
        if compiled.for_spark:
            version.facts = {"spark_sql": compiled.for_spark.sql}
        if self._node.materialized == "ephemeral":
            return version
        if query.udfs:
            raise view_calls_udf(self._node, query.udfs[0])
        if paths := files_read(query.tree):
            fix = "make it a seed or a source, or add {{ config(materialized='table') }}"
            raise EtlError(
                f"a view cannot read the file {paths[0]}, which could change without a gate", fix=fix
            )
        if pivots_on_data(query.tree):
            fix = "list them, as in `on language in ('en', 'de')`, or add {{ config(materialized='table') }}"
            raise EtlError("a view cannot take the columns of a `pivot` from its rows", fix=fix)
        return replace(version, rows=self._engine.fetch(query, "select count(*) from ({})")[1][0][0])

    def _seed(self) -> Version:
        root = self._workspace.settings.root
        cells, types = read_seed(root, self._node, partial(self._log, "warn"))
        try:
            return self._typed(cells, types)
        except SqlError:
            refuse_unfit_cells(root, self._node, self._workspace.engine)
            raise

    def _typed(self, cells: dict[str, list[str | None]], types: dict[str, str]) -> Version:
        table = pa.Table.from_arrays(list(map(strings, cells.values())), list(cells))
        part = store_table(self._store.parts_folder(self._node.name), table, self._store.compression)
        text = replace(self._blank, columns=[Column(name, "VARCHAR") for name in cells], parts=[part])
        casts = ", ".join(f"cast({quoted(name)} as {kind}) as {quoted(name)}" for name, kind in types.items())
        sql = f"select {casts} from {qualified(text.relation)}"
        return self._write(self._engine.prepare(sql, {text.relation: text}), engine=self._workspace.engine)

    def _increment(self, base: Version) -> Version:
        binder, inputs = self._workspace.binder, {**self._inputs, self._node.name: base}
        new = self._write(*binder.bind(binder.compile(self._node, inputs, incremental=True), inputs))
        sql = merge_sql(self._node, base, new)
        if sql is None:
            return replace(new, rows=(base.rows or 0) + (new.rows or 0), parts=base.parts + new.parts)
        return self._write(self._engine.prepare(sql, {"old": base, "new": new}))

    def _repeat(self, version: Version, step: Compiled) -> Version:
        """Feed the query its own result until that stops changing."""
        limit = self._node.config.get("max_rounds", _MAX_ROUNDS)
        before = self._contents(version)
        for rounds in range(version.facts["rounds"] + 1, limit + 1):
            inputs = {**self._inputs, self._node.name: version}
            version = self._round(rounds, *self._workspace.binder.bind(step, inputs))
            before, previous = self._contents(version), before
            if before == previous:
                return replace(version, id=self._blank.id)
        fix = "make each round a step toward a result that repeats, or raise `max_rounds` in config()"
        raise EtlError(f"the rows still changed after {limit} rounds", fix=fix)

    def _round(self, number: int, query: Query, columns: list[Column]) -> Version:
        """Run one round of a fixpoint, and save it unpublished so that a stopped build can resume."""
        version = self._write(query, columns)
        self._log("debug", f"{self._node.name}: round {number} has {version.rows:,} rows")
        return self._store.save(replace(version, id=self._round_id(number), facts={"rounds": number}))

    def _last_round(self) -> Version | None:
        rounds: list[Version] = []
        while stored := self._store.find(self._node.name, self._round_id(len(rounds) + 1)):
            rounds.append(stored)
        # If the rounds had converged, the last one runs again, so that their count comes out the same.
        if len(rounds) > 1 and self._contents(rounds[-1]) == self._contents(rounds[-2]):
            rounds.pop()
        self._workspace.engines.verify(self._node, rounds[-1:])
        if rounds:
            self._log("info", f"{self._node.name}: going on after round {len(rounds)}")
        return rounds[-1] if rounds else None

    def _round_id(self, number: int) -> str:
        return digest(self._blank.id, "round", number)

    def _contents(self, version: Version) -> Any:
        sql = "select count(*), sum(hash(all_columns)) from ({}) as all_columns"
        return self._engine.fetch(self._engine.whole_of(version), sql)[1]

    def _fit(self, query: Query) -> Version:
        definition = self._workspace.project.udfs.trainers[self._node.config["trainer"]]
        arguments = self._node.config.get("arguments", {})
        function = self._engine.loader.load(definition)
        rows = self._engine.arrow(query)
        folder = self._store.scratch / uuid.uuid4().hex
        folder.mkdir(parents=True)
        try:
            # So that a relative path in `arguments` means what it does everywhere else.
            with contextlib.chdir(self._workspace.settings.root):
                facts = {"training_rows": rows.num_rows, **(function(rows, folder, **arguments) or {})}
                Watcher.given(definition, arguments.values())
                Watcher.flush()
        except Exception as error:
            failure = python_failure(f"the trainer `{definition.name}`", error, definition)
            if type(failure) is not EtlError:  # such as damage, which the build mends
                raise failure from error
            raise TrainingError(
                failure.cause, file=failure.file, line=failure.line, fix=failure.fix
            ) from error

        files = {
            str(path.relative_to(folder)): file_digest(path) for path in folder.rglob("*") if path.is_file()
        }
        if len(facts) > 1:
            said = ", ".join(f"{name} {value}" for name, value in facts.items() if value not in (None, ""))
            level = "detail" if self._node.package and not rows.num_rows else "info"
            self._log(level, f"{self._node.name}: {textwrap.shorten(said, 200)}")
        kinds = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE"}
        cells = {name: [None if value is None else str(value)] for name, value in facts.items()}
        types = {name: kinds.get(type(value), "VARCHAR") for name, value in facts.items()}
        version = self._typed(cells, types)
        # An artifact is named after its part, so the part's key must change with the artifact's files.
        row = read_part(self._store, self._node.name, version.parts[0])
        part = store_table(
            self._store.parts_folder(self._node.name), row, self._store.compression, digest(files)
        )
        version = replace(version, parts=[part])
        if self._workspace.settings.roles.vocabulary_size in facts:
            self._warn_of_other_ids(files)
        artifact = self._store.artifact_path(self._node.name, version.parts[0].key)
        sums = {name: [size_of(folder / name), checksum_of(folder / name)] for name in sorted(files)}
        put(folder, artifact, is_synced=True)
        remove(folder)
        return replace(version, facts=facts, files=sums)

    def _warn_of_other_ids(self, files: Mapping[str, str]) -> None:
        name, size = self._node.name, self._workspace.settings.roles.vocabulary_size
        if not (published := self._store.published(name)) or size not in published.facts:
            return
        earlier = self._store.local_folder(artifact_name(name, published.parts[0].key)) / "tokenizer.json"
        if earlier.is_file() and file_digest(earlier) != files.get(earlier.name):
            said = "its token ids change, so earlier token files and checkpoints will not fit the new ones"
            self._log("warn", f"{name}: {said}. To keep a tokenizer, freeze it before a build.")
