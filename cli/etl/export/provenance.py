"""Find the document, file, record, URL and licence of each row of an export."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from etl.compiler.names import literal, quoted
from etl.engines.connection import scan_sql
from etl.engines.engine import Engine, Output
from etl.engines.workers import NoProgress
from etl.engines.write_plan import plan_writing
from etl.export.ancestry import ancestors_of, has_column, only_passes_on
from etl.export.redaction import ORIGIN
from etl.export.shards import Shard
from etl.formats.arrays import integers
from etl.formats.layout import DOCUMENT_COLUMNS, ORIGIN_COLUMNS, UNKNOWN_LICENSE
from etl.store.parts import open_part, store_table
from etl.store.records import Column, Part, Version

_SPLIT = "split name"


def origins_sql(columns: Sequence[Column], names: Sequence[str] = ORIGIN_COLUMNS) -> str:
    """Select the origin columns with a source's types, even where a model changed or dropped them."""
    known = {column.name.lower() for column in columns}

    def value(name: str) -> str:
        text = f"cast({quoted(name) if name in known else 'null'} as varchar)"
        if name == "license":
            return f"coalesce({text}, {literal(UNKNOWN_LICENSE)})"
        kind = DOCUMENT_COLUMNS[name]
        return text if kind == "VARCHAR" else f"try_cast({text} as {kind})"

    return ", ".join(f"{value(name)} as {quoted(name)}" for name in names)


@dataclass(frozen=True)
class _Stored:
    """Some parts of a relation, each with the row number at which it starts."""

    relation: str
    columns: list[Column]
    starts: Sequence[int]
    parts: Sequence[Part]

    @classmethod
    def of(cls, version: Version) -> "_Stored":
        parts = [part for part in version.parts if part.rows]
        starts = [0, *accumulate(part.rows for part in parts)][:-1]
        return cls(version.relation, version.columns, starts, parts)

    def ranges(self) -> list[range]:
        return [range(start, start + part.rows) for start, part in zip(self.starts, self.parts, strict=True)]

    def around(self, rows: range) -> "_Stored":
        held = slice(bisect_right(self.starts, rows.start) - 1, bisect_left(self.starts, rows.stop))
        return replace(self, starts=self.starts[held], parts=self.parts[held])

    def read(self, engine: Any, names: Sequence[str], rows: range) -> pa.Table:
        """Read these rows and columns with the types that they are stored in."""
        own, tables = self.around(rows), []
        for path in engine.store.paths(self.relation, own.parts):
            with open_part(path) as part:
                tables.append(part.read(names, use_threads=False))
        joined = pa.concat_tables(tables, promote_options="permissive")
        return joined.slice(rows.start - own.starts[0], len(rows))

    def origins(self, engine: Any, names: Sequence[str], rows: range) -> pa.Table:
        """Read what `origins_sql` selects. Columns that need no cast are read directly, which is faster."""
        if all(Column(name, DOCUMENT_COLUMNS[name]) in self.columns for name in names):
            table = self.read(engine, names, rows)
            if "license" not in names or not table["license"].null_count:
                return table
        own = self.around(rows)
        window = range(rows.start - own.starts[0], rows.stop - own.starts[0])
        scan = scan_sql(self.columns, engine.store.paths(self.relation, own.parts), window)
        with engine.worker({}, []) as connection:
            sql = f"select {origins_sql(self.columns, names)} from ({scan})"
            return connection.duckdb.sql(sql).to_arrow_table()


@dataclass(frozen=True)
class Origins:
    """The origin columns that a model lacks, `names`, and a relation that has them row for row, `found`."""

    names: Sequence[str] = ()
    found: _Stored | None = None

    def for_shard(self, shard: Shard) -> "Origins":
        """Keep only the parts that a shard needs, so that little is sent with its task."""
        if not self.found:
            return self
        rows = range(shard.starts[0], shard.starts[-1] + shard.version.parts[-1].rows)
        return replace(self, found=self.found.around(rows))

    def tables(self, engine: Any, shard: Shard) -> Iterator[pa.Table]:
        """Yield the origins of a shard's rows, in tables that line up with those of `Shard.tables`."""
        version = shard.version
        stored = _Stored(version.relation, version.columns, shard.starts, version.parts)
        own = [name for name in ORIGIN_COLUMNS if name not in self.names]

        def read(rows: range) -> pa.Table:
            table = stored.origins(engine, own, rows)
            if self.found:
                table = beside(table, self.found.origins(engine, self.names, rows))
            if shard.split_by:
                table = table.append_column(_SPLIT, stored.read(engine, [shard.split_by], rows)[0])
            return table

        return shard.own_rows(map(read, stored.ranges()), _SPLIT)


def beside(left: pa.Table, right: pa.Table) -> pa.Table:
    return pa.Table.from_arrays([*left.columns, *right.columns], [*left.column_names, *right.column_names])


def givers_of(model: Version, versions: Mapping[str, Version]) -> dict[str, list[Version]]:
    """For each origin column that the model lacks, list the ancestors that have it, the nearest first."""
    if not has_column(model, "doc_id") or not model.rows:
        return {}
    unfitted = (one for one in ancestors_of(model, versions) if one.materialized != "fitted")
    ancestors = [one for one in unfitted if has_column(one, "doc_id")]
    # A table of scores may have a `source` or a `file` that means something else.
    ancestors.sort(key=lambda one: one.is_plain_table)
    lacking = (name for name in ORIGIN_COLUMNS if not has_column(model, name))
    return {name: found for name in lacking if (found := [one for one in ancestors if has_column(one, name)])}


def find_origins(
    engine: Engine, model: Version, versions: Mapping[str, Version], masks: Mapping[str, str]
) -> Origins:
    """Look up the origins that a stored model lacks. `masks` has masking SQL over `ORIGIN`, by ancestor."""
    if not (givers := givers_of(model, versions)):
        return Origins()

    @cache
    def has_its_own(relation: str) -> bool:
        """Say whether a relation must be read. A view is avoided, since it may read text or call a UDF."""
        return not only_passes_on(versions[relation], givers, versions, engine.udfs.functions)

    def chain(name: str) -> Iterator[str]:
        return filter(has_its_own, (one.relation for one in givers[name]))

    nearest, *others = {next(chain(name), "") for name in givers}
    is_usable = nearest and not others and nearest not in masks
    if is_usable and _has_the_same_rows(engine, model, versions[nearest]):
        return Origins(list(givers), _Stored.of(versions[nearest]))
    found = _Lookup(engine, model, versions).write({name: chain(name) for name in givers}, masks)
    return Origins(list(givers), _Stored.of(found))


def _has_the_same_rows(engine: Engine, model: Version, ancestor: Version) -> bool:
    if ancestor.sql or ancestor.rows != model.rows:
        return False
    own, other = _Stored.of(model), _Stored.of(ancestor)
    pairs = [(own.around(one), other.around(one)) for one in own.ranges()]
    return all(list(engine.spread(_ids_agree, pairs)))


def _ids_agree(engine: Any, pair: tuple[_Stored, _Stored]) -> bool:
    own, other = (one.origins(engine, ["doc_id"], *pair[0].ranges())[0] for one in pair)
    return bool(own.cast(other.type).equals(other))


def _store_ids(engine: Any, part: _Stored) -> Part:
    (rows,) = part.ranges()
    ids = part.origins(engine, ["doc_id"], rows)
    placed = ids.append_column("place", integers(np.arange(rows.start, rows.stop)))
    return store_table(engine.store.parts_folder(part.relation), placed, engine.store.compression)


class _Lookup:
    """Joins a model to its ancestors by `doc_id`, in the model's order, into parts that clean-up removes."""

    def __init__(self, engine: Engine, model: Version, versions: Mapping[str, Version]) -> None:
        self._engine = engine
        self._versions = versions
        stored = _Stored.of(model)
        parts = sorted(engine.spread(_store_ids, [stored.around(rows) for rows in stored.ranges()]))
        columns = [Column("doc_id", "VARCHAR"), Column("place", "BIGINT")]
        self._ids = replace(model, columns=columns, parts=parts)
        self._unfound: dict[tuple[str, ...], int] = {}

    def write(self, chains: Mapping[str, Iterator[str]], masks: Mapping[str, str]) -> Version:
        """Store the looked-up columns. `chains` has for each column the relations to try in turn."""
        asked = {name: self._needed(chain) for name, chain in chains.items()}
        relations = sorted({relation for chain in asked.values() for relation in chain})
        values, joins = [], []
        for name, chain in asked.items():
            tables = (f"found_{relations.index(relation)}" for relation in chain)
            cases = " ".join(f"when {one}.doc_id is not null then {one}.{quoted(name)}" for one in tables)
            value = f"case {cases} end" if cases else "null"
            mask = next(filter(None, map(masks.get, chain)), None)
            value = mask.replace(ORIGIN, value) if mask and DOCUMENT_COLUMNS[name] == "VARCHAR" else value
            values.append(f"cast({value} as {DOCUMENT_COLUMNS[name]}) as {quoted(name)}")
        for at, relation in enumerate(relations):
            names = [name for name, chain in asked.items() if relation in chain]
            selected = origins_sql(self._versions[relation].columns, ["doc_id", *names])
            first = f"row_number() over (partition by doc_id order by {', '.join(map(quoted, names))}) = 1"
            found = f"(select * from (select {selected} from giver_{at}) qualify {first}) as found_{at}"
            joins.append(f"left join {found} on ids.doc_id = found_{at}.doc_id")
        sql = f"select ids.place, {', '.join(values)} from ids {' '.join(joins)} order by place"
        columns = [Column("place", "BIGINT"), *(Column(name, DOCUMENT_COLUMNS[name]) for name in asked)]
        query = self._prepared(sql, relations)
        output = Output(self._ids.relation, columns, NoProgress(), None)
        written = self._engine.write(plan_writing(query, output, self._engine.udfs), output)
        return replace(self._ids, columns=columns, parts=written.parts)

    def _needed(self, chain: Iterator[str]) -> tuple[str, ...]:
        """Keep the relations that find documents which nearer ones do not, as the sides of a union will."""
        needed: tuple[str, ...] = ()
        for relation in chain:
            if (unfound := self._count_unfound((*needed, relation))) < self._count_unfound(needed):
                needed += (relation,)
            if not unfound:
                break
        return needed

    def _count_unfound(self, relations: tuple[str, ...]) -> int:
        if relations not in self._unfound:
            joins = " ".join(
                f"anti join giver_{at} on ids.doc_id = cast(giver_{at}.doc_id as varchar)"
                for at in range(len(relations))
            )
            sql = f"select count(*) from ids {joins} where ids.doc_id is not null"
            self._unfound[relations] = self._engine.fetch(self._prepared(sql, relations))[1][0][0]
        return self._unfound[relations]

    def _prepared(self, sql: str, relations: Sequence[str]) -> Any:
        givers = {f"giver_{at}": self._versions[relation] for at, relation in enumerate(relations)}
        return self._engine.prepare(sql, {"ids": self._ids, **givers})
