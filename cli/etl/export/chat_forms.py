"""Convert a model's rows to the records of a trainer's chat form. `_FORMS` has a function for each form."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import pyarrow as pa

from etl.export.examples import KTO, Record, UnfitError, example_of
from etl.export.llama_factory_forms import alpaca, sharegpt
from etl.export.message_forms import openai, trl

_FORMS = {"trl": trl, "openai": openai, "sharegpt": sharegpt, "alpaca": alpaca}
# `datasets` takes its columns from the first rows, so a file has tools in every row or in none.
# This stands for no tools, since some chat templates write their tool prompt even for an empty list.
_NO_TOOLS = {"trl": "null", "sharegpt": "", "alpaca": ""}
# A value keeps the spelling of its input file. In JSON, a line break can only stand between tokens.
_ONE_LINE = bytes.maketrans(b"\r\n", b"  ")


class Converted(NamedTuple):
    """A record with the name of its type, or no record with the reason why its row was left out."""

    record: Record | None
    name: str


@dataclass(frozen=True)
class ChatForm:
    name: str
    columns: Collection[str]
    # The sources' tables, which give their names to records without a `source`.
    tables: Collection[str]

    def convert(self, table: pa.Table) -> Iterator[Converted]:
        for row in table.select([name for name in table.column_names if name in self.columns]).to_pylist():
            example = example_of(row, self.tables)
            try:
                example.check()
                kind, record = _FORMS[self.name](example)
            except UnfitError as reason:
                yield Converted(None, str(reason))
            else:
                yield Converted(record, kind)

    def line(self, record: Record, has_tools: bool) -> bytes:
        if has_tools and self.name in _NO_TOOLS:
            record.setdefault("tools", _NO_TOOLS[self.name])
        return msgspec.json.encode(record).translate(_ONE_LINE) + b"\n"

    def suffix(self, kind: str, is_only_kind: bool) -> str:
        is_named = not is_only_kind or self.hides_labels(kind)
        return f".{kind}" * is_named + f".{self.name}.jsonl"

    def hides_labels(self, kind: str) -> bool:
        """Say whether labelled records look like plain ones, and so need a file name that differs."""
        return kind == KTO and self.name in ("sharegpt", "alpaca")
