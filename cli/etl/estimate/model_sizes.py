"""Estimate a model's size from an earlier build of it, or else from its columns."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sqlglot import exp

from etl.compiler.queries import Query
from etl.errors import EtlError
from etl.estimate.input_sizes import Amount
from etl.store.files import Place, sizes_below
from etl.store.parts import open_part, unpacked_bytes, usual_bytes
from etl.store.records import Column, Version
from etl.store.store import Store

# In a smaller build, the files' footers outweigh the rows.
_LEAST_ROWS = 100
# The stored and the unpacked bytes of one value: a list or a blob, a string, and any other type.
_LIST_BYTES, _STRING_BYTES, _VALUE_BYTES = (400, 500), (12, 32), (3, 8)
# The size of token ids, relative to the text that they encode.
_TOKENS_STORED, _TOKENS_UNPACKED = 0.9, 1.0
# An export's size by format, as weights of the stored and of the unpacked bytes of its rows.
_EXPORTED = {
    "jsonl.gz": (1, 0),
    "jsonl.zst": (1, 0),
    "parquet": (1, 0),
    "huggingface": (1, 0),
    "megatron": (0, 0.5),
}
_AS_JSON = (0, 1.05)
_SUFFIXES = {"megatron": ".bin", "huggingface": ".parquet"}


def amount_of(store: Store, version: Version) -> Amount:
    """Measure a version. A view counts as its share, by rows, of the largest relation that it reads."""
    if version.sql:
        read = max(store.reachable(version.parents.items()), key=lambda one: one.stored_bytes, default=None)
        if not read or read.sql or not read.rows:
            return Amount()
        return amount_of(store, read).times(1 if version.rows is None else version.rows / read.rows)
    if not (part := max(version.parts, key=lambda one: one.bytes, default=None)):
        return Amount()
    path = store.part_path(version.relation, part.key)
    scale = version.stored_bytes / part.bytes
    return Amount(usual_bytes([path]) * scale, _in_memory(path) * scale, version.rows or 0)


def _in_memory(path: Place) -> int:
    """Measure a part in memory, since Parquet packs numbers and repeats even without compression."""
    if isinstance(path, Path):
        with open_part(path) as file:
            return int(file.read(use_threads=False).nbytes)
    return unpacked_bytes(path)


class Measures:
    """Predicts sizes from the published build of one store."""

    def __init__(self, store: Store, exports: Place) -> None:
        self._store = store
        self._exports = exports

    def foresee(self, relation: str, sources: Mapping[str, Amount]) -> Amount | None:
        """Scale a relation's published size by the growth of its sources, or return None if it cannot be."""
        with suppress(EtlError, OSError):
            if version := self._store.published(relation):
                read = self._sources_of(version)
                then = [one for name in sources if (one := read.get(name) or self._store.published(name))]
                stored = sum(one.usual_bytes or amount_of(self._store, one).stored for one in then)
                if stored and sum(one.rows or 0 for one in then) >= _LEAST_ROWS:
                    growth = sum(amount.stored for amount in sources.values()) / stored
                    return amount_of(self._store, version).times(growth)
        return None

    def export_ratio(self, model: str, formats: Sequence[str]) -> float | None:
        """Divide an export's size by its rows' unpacked bytes, if it exists in these formats."""
        with suppress(EtlError, OSError, ValueError, KeyError):
            files = json.loads((self._exports / model / "_manifest.json").read_bytes())["files"]
            suffixes = [_SUFFIXES.get(form, f".{form}") for form in formats]
            version = self._store.published(model)
            if version and all(any(suffix in file["name"] for file in files) for suffix in suffixes):
                # A tokenizer's files do not grow.
                size = sum(file["bytes"] for file in files if not file["name"].endswith(".json"))
                return size / max(amount_of(self._store, version).unpacked, 1)
        return None

    def _sources_of(self, version: Version) -> dict[str, Version]:
        """Find the versions of the ancestors that a version read, which may have been rebuilt since."""
        found: dict[str, Version] = {}
        pending = [version]
        while pending:
            for name, read in pending.pop().parents.items():
                if name not in found and (parent := self._store.find(name, read)):
                    pending.append(found.setdefault(name, parent))
        return found


def guess(query: Query, columns: Sequence[Column], parent: Amount) -> Amount:
    """Guess a model's size from its columns, as if it kept every row of its largest parent."""
    if query.tree.args.get("limit"):
        return Amount()
    names = {column.name.lower() for column in columns}
    if "text" in names:
        return parent
    if "tokens" in names and any(kind.endswith("]") for _, kind in columns):
        return Amount(parent.stored * _TOKENS_STORED, parent.unpacked * _TOKENS_UNPACKED, parent.rows)
    if "doc_id" not in names and query.tree.find(exp.AggFunc):
        return Amount()
    widths = [
        _LIST_BYTES if kind.endswith(("]", "BLOB")) else _STRING_BYTES if kind == "VARCHAR" else _VALUE_BYTES
        for _, kind in columns
    ]
    stored, unpacked = map(sum, zip(*widths, strict=True))
    return Amount(stored, unpacked, 1).times(parent.rows)


def guess_export(formats: Sequence[str], amount: Amount) -> float:
    weights = (_EXPORTED.get(form, _AS_JSON) for form in formats)
    return sum(stored * amount.stored + unpacked * amount.unpacked for stored, unpacked in weights)


def exported_bytes(exports: Place, model: str) -> int:
    return sum(sizes_below(exports / model).values()) if isinstance(exports, Path) else 0
