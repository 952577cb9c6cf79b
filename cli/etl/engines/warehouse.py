"""`warehouse.duckdb`: every published relation under its own name, for any DuckDB client."""

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import duckdb

from etl.compiler.names import literal, quoted
from etl.compiler.parser import parse_query
from etl.compiler.queries import STORED_SCHEMA, resolve
from etl.engines.connection import create_sql, interruptible, open_database, version_sql
from etl.errors import EtlError
from etl.store.files import remove, replacing
from etl.store.records import Version
from etl.store.store import Store


def write_warehouse(
    path: Path,
    versions: Sequence[Version],
    native: Collection[str],
    store: Store,
    memory_limit: int | None,
    add_views: Callable[[Callable[[str], bool]], None],
) -> None:
    """Write the warehouse as a new file, since a reader locks the old one against writers.

    `add_views` gets a function that runs a statement there, and says whether that worked.
    """
    with replacing(path) as temporary:
        try:
            with interruptible(), open_database(store, memory_limit) as database:
                database.execute(f"attach {literal(str(temporary))} as warehouse (row_group_size 8192)")
                database.execute(f"use warehouse; create schema {STORED_SCHEMA}")
                for version in versions:
                    _add(database, version, version.relation in native, store)
                add_views(lambda sql: _runs(database, sql))
                database.execute("use memory; detach warehouse")
        except duckdb.Error as error:
            raise EtlError(f"cannot write the warehouse: {error}", file=path) from error
        finally:
            remove(temporary.with_name(f"{temporary.name}.wal"))
        # A client's log belongs to the old file, and would be replayed into the new one.
        if (log := path.with_name(f"{path.name}.wal")).exists():
            os.replace(log, log.with_name(f"{log.name}.old"))


def _runs(database: duckdb.DuckDBPyConnection, sql: str) -> bool:
    try:
        database.execute(sql)
    except duckdb.Error:
        return False
    return True


def _add(database: duckdb.DuckDBPyConnection, version: Version, is_native: bool, store: Store) -> None:
    if not version.sql:
        kind = "table" if is_native else "view"
        database.execute(create_sql(kind, version.relation, version_sql(version, store)))
        return
    query = resolve(parse_query(version.sql, ()), store.parents_of(version), store, (), "duckdb")
    for stored, parent in query.tables.items():
        view = f"{STORED_SCHEMA}.{quoted(stored)}"
        database.execute(f"create view if not exists {view} as {version_sql(parent, store)}")
    database.execute(create_sql("view", version.relation, query.sql))
