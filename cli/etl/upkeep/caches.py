"""Find and erase texts in the SQLite caches: the UDFs' remembered results, and a language model's answers."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from etl._user_cache import answers_path
from etl.errors import EtlError
from etl.store.files import children
from etl.store.store import Store
from etl.upkeep.likeness import Likeness


@dataclass
class Cached:
    path: Path
    table: str
    rows: list[int]

    def erase(self) -> None:
        with _opened(self.path) as database:
            database.execute("pragma secure_delete = on")
            with database:
                for row in self.rows:
                    database.execute(f"delete from {self.table} where rowid = ?", [row])
                if self.table == "blocks":
                    database.execute("delete from arguments where block not in (select id from blocks)")
            database.execute("vacuum")  # earlier copies of a row may lie in free pages


def find_cached(store: Store, likeness: Likeness) -> list[Cached]:
    folders = children(store.memory_folder(""))
    places = [
        (path, "blocks", "results")
        for folder in folders
        for path in children(folder)
        if path.suffix == ".sqlite"
    ]
    found = []
    for path, table, column in [*places, (answers_path(), "answers", "answer")]:
        if likeness and isinstance(path, Path) and path.is_file() and path.stat().st_size:
            with _opened(path) as database:
                values = database.execute(
                    f"select rowid, cast({column} as blob) from {table} where {column} is not null"
                )
                rows = [row for row, value in values if likeness.is_in(value.decode(errors="ignore"))]
            found += [Cached(path, table, rows)] if rows else []
    return found


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=120)) as database:
            yield database
    except sqlite3.Error as error:
        raise EtlError(
            f"this cache cannot be searched: {error}", file=path, fix="delete it, and purge again"
        ) from error
