"""These records describe the store's data. They are the stored format: see docs/reference/store.md."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from etl._hashes import digest
from etl.store.compression import USUAL_RATIO

# Types that Parquet, written through Arrow, cannot hold.
STORED_AS_TEXT = re.compile(r"\b(INTERVAL|UHUGEINT|BIT|BIGNUM|TIME WITH TIME ZONE|UNION|VARIANT)\b")
# The materialization of an ephemeral model's stored rows, and the fact that says which part each came from.
KEPT, ORIGINS = "kept", "origins"
REJECTED_SUFFIX = "__rejected"
# The fact that marks a source whose rows are not documents.
IS_PLAIN_TABLE = "is_plain_table"


class Column(NamedTuple):
    name: str
    type: str  # as DuckDB spells it


def columns_of(types: Mapping[str, str]) -> list[Column]:
    return [Column(*column) for column in types.items()]


class Part(NamedTuple):
    key: str
    rows: int
    bytes: int
    # Empty in format 1.
    checksum: str = ""


def rows_in(parts: Iterable[Part]) -> int:
    return sum(part.rows for part in parts)


@dataclass
class Version:
    """A version is one immutable state of a relation: Parquet parts, or a query over fixed parents."""

    relation: str
    id: str
    fingerprint: str
    materialized: str
    columns: list[Column]
    rows: int | None  # an ephemeral model is never counted
    parts: list[Part] = field(default_factory=list)
    sql: str | None = None
    parents: dict[str, str] = field(default_factory=dict)
    salt: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    # The size and the checksum of each file in a fitted model's folder.
    files: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def is_plain_table(self) -> bool:
        return bool(self.facts.get(IS_PLAIN_TABLE))

    @property
    def is_source_of_documents(self) -> bool:
        """Whether this is a source of documents. A plain table's `doc_id` refers to another source's."""
        return self.materialized == "source" and "doc_id" in self.column_names and not self.is_plain_table

    @property
    def content_id(self) -> str:
        """An id shared by the versions that hold the same parts, so that work on them can be reused."""
        return self.id if self.sql else digest(self.columns, [part.key for part in self.parts])

    @property
    def checksums(self) -> list[str]:
        return [part.checksum for part in self.parts] + [self.files[name][1] for name in sorted(self.files)]

    @property
    def kept_id(self) -> str:
        """The id of the version that holds this ephemeral model's rows, if they are kept."""
        return digest(self.id, KEPT)

    @property
    def stored_bytes(self) -> int:
        return sum(part.bytes for part in self.parts)

    @property
    def usual_bytes(self) -> int:
        """The size under the default compression, so that no profile can change the order of rows."""
        return round(self.stored_bytes * self.facts.get(USUAL_RATIO, 1))

    def sql_on(self, engine: str) -> str:
        """Return a view's query, with the macros that were written for that engine."""
        return self.facts.get(f"{engine}_sql") or self.sql or ""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def shape(cls, relation: str, materialized: str, columns: list[Column]) -> "Version":
        """Return a stand-in for an unbuilt version. Its dummy part names a fitted model's folder."""
        return cls(relation, "", "", materialized, columns, 0, [Part("not built", 0, 0)])

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Version":
        columns = [Column(*column) for column in saved["columns"]]
        parts = [Part(*part) for part in saved["parts"]]
        return cls(**{**saved, "columns": columns, "parts": parts})


@dataclass
class Manifest:
    """The manifest names each relation's published version, now and before the last change."""

    published: dict[str, str] = field(default_factory=dict)
    previous: dict[str, str] = field(default_factory=dict)
    # By relation: the command-line vars that it read when it was last built.
    vars: dict[str, dict[str, Any]] = field(default_factory=dict)
    # By check: the key of what it last accepted, and its warning, if it gave one.
    passed: dict[str, list[str]] = field(default_factory=dict)
    # By node: the checksum of its definition when it last succeeded.
    checksums: dict[str, str] = field(default_factory=dict)
    # By file or folder outside the store: what it was made from.
    derived: dict[str, str] = field(default_factory=dict)
    # By relation: a version that was written but not published, kept for the next attempt.
    unpublished: dict[str, str] = field(default_factory=dict)
    # The files that failed their checksums, by their paths in the store, until they pass again.
    damaged: list[str] = field(default_factory=list)
    # What the project's own Python has read: see project/python/reads.py.
    reads: list[list[str]] = field(default_factory=list)
