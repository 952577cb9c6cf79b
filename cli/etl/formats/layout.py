"""The columns of a source, and where a record keeps them."""

from dataclasses import dataclass

EVERY_FIELD = "*"

DOCUMENT_COLUMNS = {
    "doc_id": "VARCHAR",
    "id": "VARCHAR",
    "source": "VARCHAR",
    "url": "VARCHAR",
    "text": "VARCHAR",
    "meta": "VARCHAR",
    "file": "VARCHAR",
    "record": "BIGINT",
    "license": "VARCHAR",
    "kind": "VARCHAR",
}
REJECTED_COLUMNS = {"file": "VARCHAR", "line": "BIGINT", "reason": "VARCHAR", "raw": "VARCHAR"}


@dataclass(frozen=True)
class Layout:
    source: str  # as declared: `group.table`
    format: str | None = None
    text_field: str = "text"
    id_field: str = "id"
    kind: str = "web"
    license: str | None = None

    @property
    def table(self) -> str:
        return self.source.partition(".")[2]
