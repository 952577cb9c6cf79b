"""Divide a model's stored rows among the files of an export."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from etl.compiler.names import literal, quoted
from etl.display import excerpt
from etl.errors import EtlError
from etl.store.records import Part, Version, rows_in

if TYPE_CHECKING:
    from etl.engines.engine import Engine

MAX_FILES = 1000
TRAIN = "train"
# In the facts of a view whose rows were stored: the parts that come from the same task as the one before.
CONTINUED = "continued"


@dataclass(frozen=True)
class Shard:
    """The rows of one file: `rows` of a split's rows in the version's parts, after the first `skipped`."""

    version: Version
    number: int
    rows: int
    skipped: int = 0
    split_by: str | None = None
    split: str = TRAIN
    # For each of the parts, the number of its first row in the whole model.
    starts: Sequence[int] = ()

    @property
    def stem(self) -> str:
        """Name the files so that a glob of `part-*` never picks up held-out rows."""
        return f"{'part' if self.split == TRAIN else self.split}-{self.number:05}"

    @property
    def clauses(self) -> str:
        if self.rows == rows_in(self.version.parts):
            return ""
        where = (
            f"where cast({quoted(self.split_by)} as varchar) = {literal(self.split)}" if self.split_by else ""
        )
        return f"{where} limit {self.rows} offset {self.skipped}"

    def tables(self, engine: Any, *columns: str) -> Iterator[Any]:
        """Yield the shard's rows as an Arrow table for each part, with those of the columns that exist."""
        from etl.store.parts import open_part

        names = [name for name in self.version.column_names if name in (*columns, self.split_by)]

        def read(path: Any) -> Any:
            with open_part(path) as part:
                return part.read(names, use_threads=False)

        paths = engine.store.paths(self.version.relation, self.version.parts)
        return self.own_rows(map(read, paths), self.split_by)

    def own_rows(self, tables: Iterable[Any], split_column: str | None) -> Iterator[Any]:
        """Cut tables that each hold a whole part down to this shard's rows."""
        import pyarrow.compute as pc

        from etl.formats.arrays import strings

        skipped, wanted = self.skipped, self.rows
        for table in tables:
            if self.split_by:
                table = table.filter(pc.equal(table[split_column].cast("string"), strings([self.split])[0]))
            if own := table.slice(min(skipped, len(table)), wanted):
                yield own
            skipped, wanted = max(skipped - len(table), 0), wanted - len(own)


def plan_shards(
    engine: "Engine", version: Version, split_by: str | None, most_bytes: int | None, size_sql: str
) -> list[Shard]:
    """Divide rows into shards by split and size. `size_sql` gives the bytes of the row `exported`."""
    groups = _in_groups(version.parts, set(version.facts.get(CONTINUED, ())))
    is_measured = groups[0] and (split_by or most_bytes)
    if is_measured and most_bytes:
        groups = [[part] for group in groups for part in group]
    firsts = accumulate((part.rows for group in groups for part in group), initial=0)
    starts = [[next(firsts) for _ in group] for group in groups]
    if not is_measured:
        return [
            Shard(replace(version, parts=group), at, rows_in(group), starts=starts[at])
            for at, group in enumerate(groups)
        ]
    measure = partial(_measure, split_by, size_sql if most_bytes else "1")
    items = [(at, replace(version, parts=group)) for at, group in enumerate(groups)]
    cutters: dict[str, _Cutter] = {}
    for at, by_split in _in_order(engine.spread(measure, items)):
        for split, sizes in by_split.items():
            if split not in cutters:
                blank = Shard(version, 0, 0, 0, split_by, _checked(split, split_by))
                cutters[split] = _Cutter(blank, most_bytes)
            cutters[split].add(groups[at], starts[at], sizes)
    return [shard for split in sorted(cutters) for shard in cutters[split].shards]


class _Cutter:
    """Fills one split's shards in turn. A row that is larger than a shard gets one of its own."""

    def __init__(self, blank: Shard, most_bytes: int | None) -> None:
        self.shards: list[Shard] = []
        self._blank = blank
        self._most_bytes = most_bytes
        self._room = -1

    def add(self, parts: list[Part], starts: list[int], sizes: Any) -> None:
        ends, done = sizes.cumsum(), 0
        while done < len(ends):
            before = int(ends[done - 1]) if done else 0
            count = int(ends.searchsorted(before + self._room, "right")) - done
            if count > 0:
                last = self.shards.pop()
                version = replace(last.version, parts=[*last.version.parts, *parts])
                self.shards.append(
                    replace(last, version=version, rows=last.rows + count, starts=[*last.starts, *starts])
                )
            else:
                self._room = self._most_bytes or len(ends)
                count = max(int(ends.searchsorted(before + self._room, "right")) - done, 1)
                first = replace(self._blank, version=replace(self._blank.version, parts=parts), starts=starts)
                self.shards.append(replace(first, number=len(self.shards), rows=count, skipped=done))
            done += count
            self._room -= int(ends[done - 1]) - before
        if len(self.shards) > 99_999:
            raise EtlError("the export would have over 99,999 files", fix="raise `shard_size`")


def _measure(split_by: str | None, size_sql: str, engine: Any, item: tuple[int, Version]) -> tuple[int, Any]:
    import numpy as np

    split = f"cast({quoted(split_by)} as varchar)" if split_by else literal(TRAIN)
    by_split: dict[str, list[int]] = {}
    for name, size in engine.select(item[1], f"{split}, coalesce({size_sql}, 0)"):
        by_split.setdefault(name, []).append(size)
    return item[0], {name: np.array(sizes) for name, sizes in by_split.items()}


def _in_order(numbered: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """Yield numbered results in order, since Spark returns them as they finish."""
    early, awaited = {}, 0
    for number, value in numbered:
        early[number] = value
        while awaited in early:
            yield awaited, early.pop(awaited)
            awaited += 1


def _checked(split: str | None, column: str | None) -> str:
    if split is None or split == "part" or not re.fullmatch("[a-z0-9_]{1,100}", split):
        fix = "use lower-case letters, digits and _, but not `part`"
        raise EtlError(f"`{column}` holds {excerpt(split)}, which cannot name a split's files", fix=fix)
    return split


def _in_groups(parts: list[Part], continued: set[int]) -> list[list[Part]]:
    """Group the parts into files. A view's parts are grouped as if it had been streamed to its files."""
    units: list[list[Part]] = []
    for at, part in enumerate(parts):
        if at in continued:
            units[-1].append(part)
        elif part.rows:
            units.append([part])
    size = math.ceil(len(units) / MAX_FILES) or 1
    starts = range(0, len(units), size)
    return [[part for unit in units[start : start + size] for part in unit] for start in starts] or [[]]
