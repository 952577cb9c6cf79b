"""A private copy of the build's documents, one row for each, in a database that can reach nothing else."""

import threading
from pathlib import Path
from typing import Any

import duckdb

from etl.display import excerpt
from etl.engines.connection import interruptible
from etl.errors import EtlError
from etl.published.build import Record

# `_stages`, `_changed` and `_rules` are lists, written with this around each item so that they group quickly.
SEPARATOR = "\x1f"
_LONGEST_QUERY_SECONDS = 60


def items(joined: str | None) -> list[str]:
    return [item for item in (joined or "").split(SEPARATOR) if item]


def enclosed(item: str) -> str:
    return f"{SEPARATOR}{item}{SEPARATOR}"


class Index:
    """The table `documents` has each document's columns as its last stage had them, and these:

    `_fate` (kept, dropped or split), `_stages` that hold it, those that `_changed` its text, its `_copies`
    in the last one, `_dropped_by` with `_rules`, `_reasons` and `_details`, the `_other` document that
    stays in its place, its `_margin` to the nearest threshold, and the `_hash` of its source text.
    """

    def __init__(self, path: Path, threads: int, memory_limit: int | None) -> None:
        self._database = duckdb.connect(path, read_only=True)
        # The open file stays readable, and no copy of the corpus can outlive this process.
        path.unlink()
        settings = {
            "temp_directory": str(path.with_suffix(".spill")),
            "threads": threads,
            "memory_limit": f"{memory_limit}B",
            "TimeZone": "UTC",
            "enable_progress_bar": False,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "enable_external_access": False,
            "lock_configuration": True,
        }
        for name, value in settings.items():
            self._database.execute(f"set {name} = ?", [value])
        described = self.records("describe documents")
        self.types: dict[str, str] = {row["column_name"]: row["column_type"] for row in described}
        self.size: int = self.value("select count(*) from documents")

    def records(self, sql: str, *parameters: object) -> list[Record]:
        deadline = threading.Timer(_LONGEST_QUERY_SECONDS, self._database.interrupt)
        deadline.daemon = True
        deadline.start()
        try:
            result = self._database.execute(sql, parameters)
            names = [column[0] for column in result.description]
            return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
        except duckdb.InterruptException as error:
            raise EtlError(f"the query took over {_LONGEST_QUERY_SECONDS} seconds") from error
        except duckdb.Error as error:
            with interruptible():
                cause = str(error).partition("\n\nLINE ")[0]
                raise EtlError(cause if len(cause) < 600 else excerpt(cause, 600)) from error
        finally:
            deadline.cancel()

    def value(self, sql: str, *parameters: object) -> Any:
        return next((next(iter(row.values())) for row in self.records(sql, *parameters)), None)

    def keep(self, name: str, sql: str, rows: Any) -> None:
        """Make a temporary table of a query that reads an Arrow table as `given`."""
        self._database.register("given", rows)
        try:
            self.records(f"create or replace temp table {name} as {sql}")
        finally:
            self._database.unregister("given")

    def close(self) -> None:
        self._database.close()
