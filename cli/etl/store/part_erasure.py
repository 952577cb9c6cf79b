"""Read parts, and store copies of them without some of their rows. The originals stay until clean-up."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from etl.store.parts import open_part, store_table
from etl.store.records import Part
from etl.store.store import Store


def read_part(store: Store, relation: str, part: Part, columns: Sequence[str] | None = None) -> pa.Table:
    store.verify_parts(relation, [part])
    with open_part(store.part_path(relation, part.key)) as file:
        return file.read(columns)


def without_rows(store: Store, relation: str, part: Part, unwanted: pa.ChunkedArray) -> list[Part]:
    """Return a list with the part minus the unwanted rows, or an empty list if no row is left."""
    if not pc.any(unwanted).as_py():
        return [part]
    left = read_part(store, relation, part).filter(pc.invert(unwanted))
    return [store_table(store.parts_folder(relation), left, store.compression)] if len(left) else []
