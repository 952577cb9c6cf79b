"""Write a model's two versions as narrow files of hashes and numbers, so that no join carries text."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etl.compiler.names import literal, quoted
from etl.diff.sides import Side

_INTEGER = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)")
_NUMBER = re.compile(rf"{_INTEGER.pattern}|FLOAT|DOUBLE|DECIMAL\(\d+, ?\d+\)")
_LIST_OF_NUMBERS = re.compile(rf"({_NUMBER.pattern})\[\]")
# Numbers that measure nothing.
_LABEL = re.compile(r"record|line|(.*_)?(id|hash|key)", re.IGNORECASE)
_GROUPED = ("source", "language", "kind", "split")


@dataclass
class Digests:
    """Writes and queries one narrow Parquet file for each version of a model.

    Each has `key`, the row's hash `whole`, and `h0`, `v0` and `g0` onwards for the columns in `hashed`,
    `signals` and `grouped`.
    """

    model: str
    sides: tuple[Side, Side]
    key: Sequence[str]
    folder: Path

    def __post_init__(self) -> None:
        old, new = (dict(side.versions[self.model].columns) for side in self.sides)
        self._types = {name: (old[name], kind) for name, kind in new.items() if name in old}
        # One lost document moves every later position.
        self.hashed = [name for name in self._types if name not in (*self.key, "position")]
        self.signals = [name for name in self.hashed if self._is_signal(name)]
        self.grouped = [name for name in _GROUPED if name in self._types]
        self._paths = [str(self.folder / f"{name}.parquet") for name in ("before", "after")]

    def write(self) -> None:
        """Write both files, reading each side once."""
        columns = [
            f"{self.key_sql} as key",
            *(f"{self._hash(name)} as h{at}" for at, name in enumerate(self.hashed)),
            *(f"cast({quoted(name)} as double) as v{at}" for at, name in enumerate(self.signals)),
            *(f"cast({quoted(name)} as varchar) as g{at}" for at, name in enumerate(self.grouped)),
        ]
        whole = _combined([f"h{at}" for at in range(len(self.hashed))])
        key = "key" if self.key else _as_key(whole)
        start = f"copy (select * replace ({key} as key), {whole} as whole from (select {', '.join(columns)}"
        for side, path in zip(self.sides, self._paths, strict=True):
            side.run(self.model, f"{start} from", f")) to {literal(path)} (format parquet, compression lz4)")

    def on_both(self, sql: str) -> tuple[str, str]:
        """Return the SQL twice, with each side's file in place of its `{}`."""
        old, new = (sql.replace("{}", f"read_parquet({literal(glob.escape(path))})") for path in self._paths)
        return old, new

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with self.sides[1].engine.whole({}, []) as connection:
            return connection.duckdb.execute(sql).fetchall()

    @property
    def key_sql(self) -> str:
        values = ", ".join(f"cast({self._comparable(name)} as varchar)" for name in self.key)
        return f"cast(md5(to_json([{values}])) as uuid)" if self.key else "null"

    @property
    def row_key_sql(self) -> str:
        """Return SQL that computes the files' `key` from the model's columns."""
        return self.key_sql if self.key else _as_key(self.whole_sql)

    @property
    def whole_sql(self) -> str:
        return _combined([self._hash(name) for name in self.hashed])

    def is_readable(self, name: str) -> bool:
        """Say whether a change in this column is worth an example. Lists of numbers are not."""
        return not _LIST_OF_NUMBERS.fullmatch(self._types[name][1])

    def _is_signal(self, name: str) -> bool:
        is_measure = all(kind == "BOOLEAN" or _NUMBER.fullmatch(kind) for kind in self._types[name])
        return is_measure and not _LABEL.fullmatch(name)

    def _hash(self, name: str) -> str:
        old, new = self._types[name]
        if old == new and _LIST_OF_NUMBERS.fullmatch(new):
            return f"hash({quoted(name)}, len({quoted(name)}))"  # [], [0] and [0, 0] may hash alike
        is_nested = new.endswith(("]", ")")) and not _NUMBER.fullmatch(new)
        return f"hash(cast({quoted(name)} as varchar))" if is_nested else f"hash({self._comparable(name)})"

    def _comparable(self, name: str) -> str:
        """Cast a column whose type changed, so that it is compared by value: 1 equals 1.0 and '1'."""
        old, new = kinds = self._types[name]
        if old == new:
            return quoted(name)
        are_numbers = all(map(_NUMBER.fullmatch, kinds)) and not all(map(_INTEGER.fullmatch, kinds))
        return f"cast({quoted(name)} as {'double' if are_numbers else 'varchar'})"


def _as_key(whole: str) -> str:
    return f"cast(md5(cast({whole} as varchar)) as uuid)"


def _combined(hashes: Sequence[str]) -> str:
    return f"hash({', '.join(hashes) or '0'})"
