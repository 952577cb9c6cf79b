"""Find the rows of some documents in stored versions, and make versions without them."""

from collections.abc import Collection
from dataclasses import replace
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from etl.compiler.names import quoted
from etl.drops.stages import PIECE_OF
from etl.store.part_erasure import read_part, without_rows
from etl.store.parts import store_table
from etl.store.records import Column, Part, Version, rows_in
from etl.store.store import Store
from etl.workspace.engines import Engines

# By the key of a part: whether each of its rows must go. A part that loses none is not in it.
Marks = dict[str, pa.ChunkedArray]


def id_columns(version: Version) -> list[str]:
    """Name the columns that identify a row's document. Beside `doc_id`, `kept_doc_id` names another."""
    names = [name for name, kind in version.columns if name.endswith("doc_id") and kind == "VARCHAR"]
    return [name for name in names if name in ("doc_id", PIECE_OF)] or names


def marks_by_id(store: Store, version: Version, doc_ids: pa.Array) -> Marks:
    marks, columns = {}, id_columns(version)
    for part in version.parts:
        if part.rows and columns and len(doc_ids):
            table = read_part(store, version.relation, part, columns)
            marked = reduce(pc.or_, (pc.is_in(column.cast(pa.string()), doc_ids) for column in table.columns))
            if pc.any(marked).as_py():
                marks[part.key] = marked
    return marks


def marked_rows(
    store: Store, version: Version, marks: Marks, columns: list[str] | None = None
) -> list[pa.Table]:
    parts = (part for part in version.parts if part.key in marks)
    return [read_part(store, version.relation, part, columns).filter(marks[part.key]) for part in parts]


def parts_without(store: Store, version: Version, marks: Marks, done: dict[str, list[Part]]) -> list[Part]:
    """Return the parts less the marked rows. `done` caches them for versions that share parts."""
    for part in version.parts:
        if part.key in marks and part.key not in done:
            done[part.key] = without_rows(store, version.relation, part, marks[part.key])
    return [new for part in version.parts for new in done.get(part.key, [part])]


def with_parts(version: Version, parts: list[Part]) -> Version:
    return replace(version, parts=parts, rows=rows_in(parts))


def recounted(engines: Engines, view: Version) -> Version:
    if view.materialized == "ephemeral":
        return view
    rows = engines.duckdb.fetch(engines.duckdb.whole_of(view), "select count(*) from ({})")[1][0][0]
    return replace(view, rows=rows, facts=view.facts | ({"records": rows} if "records" in view.facts else {}))


def stored_ids(store: Store, relation: str, doc_ids: Collection[str]) -> Version:
    """Store the ids as a part, and return an unsaved version of it for a query to join."""
    table = pa.table({"doc_id": pa.array(sorted(doc_ids), pa.string())})
    part = store_table(store.parts_folder(relation), table, store.compression)
    return Version(relation, part.key, part.key, "external", [Column("doc_id", "VARCHAR")], part.rows, [part])


def count_among(engines: Engines, version: Version, ids: Version) -> int:
    """Count the rows of a table or a view that belong to the documents in `ids`."""
    if not (columns := id_columns(version)) or not ids.rows:
        return 0
    listed = " or ".join(f"{quoted(name)} in (select doc_id from ids)" for name in columns)
    inputs = {"model": version, "ids": ids}
    query = engines.duckdb.prepare(f"select count(*) from model where {listed}", inputs)
    return engines.duckdb.fetch(query)[1][0][0]
