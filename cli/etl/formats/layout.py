"""Define the columns of a source, and the settings that say how its files are read."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

EVERY_FIELD = "*"
# Fields of a record that fill the columns of their names.
OWN_FIELDS = ("source", "url", "license")
# What `chat_fields` can name: fields of a record, fields of a turn, and roles.
RECORD_NAMES = (
    *("messages", "system", "history", "prompt", "context", "completion", "reasoning"),
    *("chosen", "rejected", "label", "tools"),
)
CHAT_NAMES = (*RECORD_NAMES, "role", "content", "weight", "user", "assistant", "tool")

_TOOL_CALL = 'STRUCT(id VARCHAR, "type" VARCHAR, "function" STRUCT("name" VARCHAR, arguments VARCHAR))'
_TURN = (
    'STRUCT("role" VARCHAR, "content" VARCHAR, "name" VARCHAR, '
    f"tool_calls {_TOOL_CALL}[], tool_call_id VARCHAR, meta VARCHAR, reasoning VARCHAR, weight DOUBLE)"
)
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
    "messages": f"{_TURN}[]",
    "chosen": f"{_TURN}[]",
    "rejected": f"{_TURN}[]",
    "label": "BOOLEAN",
}
# The columns that say where a document came from.
ORIGIN_COLUMNS = ("doc_id", "id", "source", "file", "record", "url", "license")
UNKNOWN_LICENSE = "unknown"
REJECTED_COLUMNS = {"file": "VARCHAR", "line": "BIGINT", "reason": "VARCHAR", "raw": "VARCHAR"}
# The reason of a rejected row that stands for an erased record.
PURGED = "purged"


@dataclass(frozen=True)
class Layout:
    """A layout has the settings of a source that shape its rows. None means that the content decides."""

    source: str  # as declared: `group.table`
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    exclude: Sequence[str] = ()
    text_field: str | list[str] | None = None
    id_field: str = "id"
    extract_html: bool | None = None
    kind: str | None = None
    license: str | None = None
    license_field: str | list[str] | None = None
    url_field: str | list[str] | None = None
    keep_html: bool = False
    chat_fields: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def identity(self) -> dict[str, object]:
        """The settings to fingerprint. `keep_html` is left out, since it counts only for files with pages."""
        return {name: value for name, value in asdict(self).items() if name != "keep_html"}

    @property
    def text_names(self) -> list[str]:
        return [self.text_field] if isinstance(self.text_field, str) else self.text_field or []

    @property
    def license_names(self) -> list[str]:
        return [self.license_field] if isinstance(self.license_field, str) else self.license_field or []

    @property
    def url_names(self) -> list[str]:
        return [self.url_field] if isinstance(self.url_field, str) else self.url_field or []

    @property
    def chat_names(self) -> list[str]:
        """The fields of a record that `chat_fields` names."""
        return list(filter(None, map(self.chat_fields.get, RECORD_NAMES)))

    @property
    def named_fields(self) -> dict[str, str]:
        """Map each field that a setting names to that setting. A lone `text_field` is checked per record."""
        named = dict.fromkeys(self.text_field if isinstance(self.text_field, list) else [], "text_field")
        named |= dict.fromkeys(self.license_names, "license_field")
        named |= dict.fromkeys(self.url_names, "url_field")
        named |= dict.fromkeys(self.chat_names, "chat_fields")
        return named | ({} if self.id_field == "id" else {self.id_field: "id_field"})

    @property
    def table(self) -> str:
        return self.source.partition(".")[2]
