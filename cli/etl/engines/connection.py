"""One DuckDB instance, with views over stored parts and the UDFs that queries need."""

import glob
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

import duckdb
from duckdb.func import FunctionNullHandling, PythonUDFType
from duckdb.sqltypes import DuckDBPyType

from etl.compiler.names import literal, qualified, quoted, split_relation
from etl.compiler.queries import STORED_SCHEMA
from etl.display import excerpt
from etl.errors import EtlError, file_error
from etl.store.files import Place
from etl.store.records import STORED_AS_TEXT, Column, Version
from etl.store.s3 import S3Path
from etl.store.store import Store

_CTRL_C = re.compile(r"Query interrupted|.*executing the UDF: KeyboardInterrupt")
_FLOATING = re.compile(r"\b(FLOAT|DOUBLE)\b")
# Few enough for their buffer to be reused, and to stay in the processor's cache.
_LINES_AT_ONCE = 128
_COPY_OPTIONS = {
    "parquet": "format parquet, compression zstd, compression_level 1, row_group_size 8192",
    "jsonl.gz": "format json, compression gzip",
    "jsonl.zst": "format json, compression zstd",
}


class SqlError(EtlError):
    """DuckDB refused or failed a query. `line` is that of the SQL that it was given."""


def open_database(store: Store, memory_limit: int | None, **settings: Any) -> duckdb.DuckDBPyConnection:
    store.scratch.mkdir(parents=True, exist_ok=True)
    settings["temp_directory"] = str(store.spill.new_path())
    if memory_limit:
        settings["memory_limit"] = f"{memory_limit}B"
        # What it has freed but keeps would come on top of the limit.
        settings["allocator_bulk_deallocation_flush_threshold"] = f"{memory_limit // 32}B"
        settings["allocator_background_threads"] = True
    # Nothing reaches the network unless the user names a remote thing.
    offline = {"autoinstall_known_extensions": False, "python_enable_replacements": False}
    database = duckdb.connect(config=settings | offline)
    if isinstance(store.root, S3Path):
        from etl.engines.s3_files import S3Files

        database.register_filesystem(S3Files(store.root.bucket))
    return database


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt again where DuckDB has turned a Ctrl-C into an error of its own."""
    try:
        yield
    except (RuntimeError, duckdb.Error, OSError) as error:
        if _CTRL_C.match(str(error)):
            raise KeyboardInterrupt from error
        raise


def create_sql(kind: str, relation: str, query: str) -> str:
    """Return statements that create a view or a table under a relation's own name."""
    schema, _ = split_relation(relation)
    return f"create schema if not exists {quoted(schema)}; create {kind} {qualified(relation)} as {query}"


def scan_sql(columns: Sequence[Column], paths: Sequence[Place], rows: range | None = None) -> str:
    if not paths:
        nulls = ", ".join(f"cast(null as {column.type}) as {quoted(column.name)}" for column in columns)
        return f"select {nulls} where false"
    files = literal([glob.escape(str(path)) for path in paths])
    window = "" if rows is None else f" limit {len(rows)} offset {rows.start}"
    return f"select {_casts(columns)} from read_parquet({files}, hive_partitioning = false){window}"


def _casts(columns: Sequence[Column]) -> str:
    return ", ".join(f"cast({quoted(name)} as {kind}) as {quoted(name)}" for name, kind in columns)


def version_sql(version: Version, store: Store) -> str:
    return scan_sql(version.columns, store.paths(version.relation, [p for p in version.parts if p.rows]))


def storable(sql: str, columns: Sequence[Column]) -> str:
    unfit = [quoted(name) for name, kind in columns if STORED_AS_TEXT.search(kind)]
    casts = ", ".join(f"cast({name} as varchar) as {name}" for name in unfit)
    return f"select * replace ({casts}) from ({sql})" if unfit else sql


class Connection:
    def __init__(self, store: Store, root: Path, threads: int, memory_limit: int | None) -> None:
        self._store = store
        self.duckdb = open_database(store, memory_limit, threads=threads)
        self.duckdb.execute(
            f"""set enable_progress_bar = false; set arrow_large_buffer_size = true;
            set enable_external_file_cache = false; set TimeZone = 'UTC';
            set file_search_path = {literal(str(root))}; create schema {STORED_SCHEMA}"""
        )
        # It would gather 2,048 rows after each filter or join, however long their texts.
        self.duckdb.execute("set enable_caching_operators = false")
        self._joins_as_written = False
        self._views: set[str] = set()
        self._functions: set[str] = set()
        self._udf_error: EtlError | None = None
        # By name, what calls a UDF in its place during one query.
        self.callers: Mapping[str, Callable[[Any, Sequence[Any]], Any]] = {}

    def define(self, name: str, sql: str) -> None:
        self.duckdb.execute(f"create or replace view {STORED_SCHEMA}.{quoted(name)} as {sql}")

    def define_rows(self, name: str, rows: Any, columns: Sequence[Column]) -> None:
        """Define a view over an Arrow table, sorted so that its order does not depend on how it was made."""
        self.duckdb.register(f"rows of {name}", rows)
        self.define(name, f"select {_casts(columns)} from {quoted(f'rows of {name}')} order by all")

    def join_as_written(self, is_on: bool) -> None:
        if is_on != self._joins_as_written:
            names = "join_order,build_side_probe_side" if is_on else ""
            self.duckdb.execute(f"set disabled_optimizers = '{names}'")
            self._joins_as_written = is_on

    def copy(
        self, sql: str, columns: Sequence[Column], destination: Path, format: str, aside: str = ""
    ) -> int:
        """Write a query's rows as one JSONL or Parquet file, and count them.

        For plain JSONL, the values of the expressions `aside` go to a file with the suffix `.arrow`.
        """
        if format.startswith("jsonl"):
            changed = [
                f"{_finite(quoted(name), duckdb.sqltype(type))} as {quoted(name)}"
                for name, type in columns
                if _FLOATING.search(type)
            ]
            if Column("meta", "VARCHAR") in columns:
                changed += [
                    "case when json_valid(meta) then cast(meta as json) else to_json(meta) end as meta"
                ]
            if changed:
                sql = f"select * replace ({', '.join(changed)}) from ({sql})"
        if format == "jsonl":
            return self._write_lines(sql, destination, aside)
        statement = f"copy ({sql}) to {literal(str(destination))} ({_COPY_OPTIONS[format]})"
        return self.duckdb.execute(statement).fetchall()[0][0]

    def _write_lines(self, sql: str, destination: Path, aside: str) -> int:
        """Write the same bytes as DuckDB's `copy`, which would scan each line again for what to quote."""
        import pyarrow as pa

        lines, rows = f'select to_json("whole row") || chr(10), {aside} from ({sql}) as "whole row"', 0
        batches = self.duckdb.sql(lines).to_arrow_reader(_LINES_AT_ONCE)
        with ExitStack() as stack:
            file, path = stack.enter_context(destination.open("wb")), str(destination.with_suffix(".arrow"))
            others = aside and stack.enter_context(pa.ipc.new_stream(path, batches.schema.remove(0)))
            for batch in batches:
                if others:
                    others.write_batch(batch.remove_column(0))
                _, offsets, data = batch[0].buffers()
                ends = memoryview(offsets).cast("q")
                file.write(memoryview(data)[ends[0] : ends[batch.num_rows]])
                rows += batch.num_rows
        return rows

    def over_batch(self, rows: Any, sql: str) -> Any:
        """Return the relation for SQL that reads an Arrow table as `batch`."""
        return self.duckdb.from_arrow(rows).query("batch", sql)

    def bind(self, tables: Mapping[str, Version]) -> None:
        for name in tables.keys() - self._views:
            self.define(name, version_sql(tables[name], self._store))
            self._views.add(name)

    def register(self, name: str, udf: Any) -> None:
        """Register a UDF behind a macro, which supplies its defaults and casts its arguments."""
        if name in self._functions:
            return

        def call(*columns: Any) -> Any:
            try:
                return self.callers[name](udf, columns) if name in self.callers else udf(*columns)
            except EtlError as error:
                self._udf_error = error  # DuckDB keeps only an exception's text
                raise

        slots, result, defaults = udf.signature
        # DuckDB counts the function's parameters.
        counted = [Parameter(f"column_{number}", Parameter.POSITIONAL_ONLY) for number in range(len(slots))]
        vars(call)["__signature__"] = Signature(counted)
        self.duckdb.create_function(
            f"udf_{name}",
            call,
            [duckdb.sqltype(slot.sql_type) for slot in slots],
            duckdb.sqltype(result.sql_type),
            type=PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.SPECIAL,
            # Otherwise DuckDB copies the call into each condition that uses its result.
            side_effects=True,
        )
        forms = []
        for given in range(len(slots) - len(defaults), len(slots) + 1):
            names = [f"argument_{number}" for number in range(1, given + 1)]
            values = [*names, *map(literal, defaults[given - len(slots) + len(defaults) :])]
            casts = ", ".join(
                f"cast({one} as {slot.sql_type})" for one, slot in zip(values, slots, strict=True)
            )
            forms.append(f"({', '.join(names)}) as {quoted(f'udf_{name}')}({casts})")
        self.duckdb.execute(f"create macro {quoted(name)}{', '.join(forms)}")
        self._functions.add(name)

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        self._udf_error = None
        try:
            with interruptible():
                yield
        except (duckdb.Error, OSError) as error:
            if self._udf_error:
                raise self._udf_error from self._udf_error.__cause__
            raise _explained(error) from error


def _explained(error: Exception) -> EtlError:
    message, _, pointer = str(error).partition("\n\nLINE ")
    message = message.strip() if len(message) < 1500 else excerpt(message, 1500)
    if "Out of Memory" in message:
        fix = "raise --memory-limit, lower --threads, or keep `text` out of joins, groups and windows"
        return EtlError(message.partition("\n")[0], fix=fix)
    if isinstance(error, OSError) and error.errno:
        return file_error(error)
    line = re.match(r"\d+", pointer)
    return SqlError(message, line=int(line[0]) if line else None)


def _finite(value: str, type: DuckDBPyType) -> str:
    """Replace each NaN or infinity by null. DuckDB would write them, but they are not valid JSON."""
    if type.id in ("float", "double"):
        return f"case when isfinite({value}) then {value} end"
    if type.id not in ("list", "array", "struct", "map") or not _FLOATING.search(str(type)):
        return value
    children: dict[str, Any] = dict(type.children)
    if type.id == "struct":
        fields = (
            f"{literal(name)}: {_finite(f'({value}).{quoted(name)}', one)}" for name, one in children.items()
        )
        return f"case when {value} is not null then {{{', '.join(fields)}}} end"
    if type.id == "map":
        values = f"list_transform(map_values({value}), lambda item: {_finite('item', children['value'])})"
        return f"map(map_keys({value}), {values})"
    return f"list_transform({value}, lambda item: {_finite('item', children['child'])})"
