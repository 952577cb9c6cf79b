"""`warehouse.duckdb`: every published relation under its own name, for any DuckDB client."""

import os
from collections.abc import Sequence
from pathlib import Path

import duckdb

from etl.compiler.names import literal, qualified, quoted
from etl.compiler.parsing import parse_query
from etl.compiler.resolving import STORED_SCHEMA, resolve
from etl.engines.connection import OFFLINE, version_sql
from etl.errors import EtlError
from etl.store.files import remove, replacing
from etl.store.records import Version
from etl.store.store import Store

_NATIVE = ("table", "incremental", "seed")


def write_warehouse(path: Path, versions: Sequence[Version], store: Store, memory_limit: int | None) -> None:
    """A reader locks the file against writers, so a new file takes its place."""
    config = OFFLINE | {"temp_directory": str(store.scratch)}
    if memory_limit:
        config["memory_limit"] = f"{memory_limit}B"
    with replacing(path) as temporary:
        try:
            with duckdb.connect(config=config) as database:
                database.execute(f"attach {literal(str(temporary))} as warehouse (row_group_size 8192)")
                database.execute(f"use warehouse; create schema {STORED_SCHEMA}")
                for version in versions:
                    _add(database, version, store)
                database.execute("use memory; detach warehouse")
        except duckdb.Error as error:
            raise EtlError(f"cannot write the warehouse: {error}", file=path) from error
        finally:
            remove(temporary.with_name(f"{temporary.name}.wal"))
        # A client's log belongs to the old file, and would be replayed into the new one.
        if (log := path.with_name(f"{path.name}.wal")).exists():
            os.replace(log, log.with_name(f"{log.name}.old"))


def _add(database: duckdb.DuckDBPyConnection, version: Version, store: Store) -> None:
    name = qualified(version.relation)
    database.execute(f"create schema if not exists {quoted(version.relation.rpartition('.')[0] or 'main')}")
    if not version.sql:
        kind = "table" if version.materialized in _NATIVE else "view"
        database.execute(f"create {kind} {name} as {version_sql(version, store)}")
        return
    query = resolve(parse_query(f"select * from {name}", ()), {version.relation: version}, store, ())
    for stored, parent in query.tables.items():
        view = f"{STORED_SCHEMA}.{quoted(stored)}"
        database.execute(f"create view if not exists {view} as {version_sql(parent, store)}")
    database.execute(f"create view {name} as {query.sql}")
