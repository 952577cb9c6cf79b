"""Read the files that `etl sample` writes. Each line is a document with the columns of a source."""

import msgspec

from etl.formats.documents import Converter, Row
from etl.formats.fields import RejectedError
from etl.formats.layout import UNKNOWN_LICENSE

SHARD_FORMAT = "sample"


class Function(msgspec.Struct):
    name: str
    arguments: str


class ToolCall(msgspec.Struct):
    function: Function
    id: str | None = None
    type: str | None = None


class Turn(msgspec.Struct, omit_defaults=True):
    role: str
    content: str | None = None
    name: str | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None
    meta: str | None = None
    reasoning: str | None = None
    weight: float | None = None


class Document(msgspec.Struct, omit_defaults=True):
    """A line of a shard has these fields, in the order of DOCUMENT_COLUMNS."""

    doc_id: str
    id: str | None
    source: str
    url: str | None
    text: str
    meta: msgspec.Raw
    file: str
    record: int
    license: str | None
    kind: str
    messages: list[Turn] | None
    chosen: list[Turn] | None = None
    rejected: list[Turn] | None = None
    label: bool | None = None


class ShardConverter(Converter):
    def convert(self, data: bytes, number: int) -> tuple[Row, str | None]:
        try:
            one = msgspec.json.decode(data, type=Document)
            meta = bytes(one.meta).decode()
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise RejectedError(f"not a line that `etl sample` wrote: {error}") from None
        license = one.license if one.license and one.license != UNKNOWN_LICENSE else self._default_license
        kind = self.layout.kind or one.kind
        content = one.id, one.source, one.url, one.text.encode(), meta
        chat = msgspec.to_builtins([one.messages, one.chosen, one.rejected, one.label])
        return (one.doc_id, *content, one.file, one.record, license, kind, *chat), None
