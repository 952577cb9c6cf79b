"""Write an export's chats for a trainer, with a file for each shard and type of record."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import IO, Any, NamedTuple

from etl.errors import EtlError
from etl.export.chat_forms import ChatForm
from etl.export.examples import SFT
from etl.export.listing import Files, entry_of
from etl.export.provenance import Origins
from etl.export.provenance_table import ProvenanceWriter
from etl.export.shards import Shard
from etl.formats.arrays import integers
from etl.formats.layout import OWN_FIELDS
from etl.store.files import Place, replacing
from etl.store.records import Version


@dataclass
class Survey:
    """The record types in some shards. File names depend on them, and S3 cannot rename a file later."""

    # By type of record, whether any has tools.
    has_tools: dict[str, bool] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)

    def note(self, kind: str, has_tools: bool) -> None:
        self.has_tools[kind] = has_tools or self.has_tools.get(kind, False)

    def add(self, other: "Survey") -> None:
        for kind, has_tools in other.has_tools.items():
            self.note(kind, has_tools)
        self.left_out.update(other.left_out)


def chat_form(name: str, version: Version, versions: Mapping[str, Version]) -> ChatForm:
    """Choose the columns that make up a chat. One with another type than in a source is the user's own."""
    types = dict(version.columns)
    turns = [one for one in ("messages", "chosen", "rejected") if types.get(one, "").endswith(")[]")]
    if "messages" not in turns:
        raise EtlError(f"the {name} form needs a chat's turns, in the column `messages`", fix="select it too")
    label = ["label"] if types.get("label") == "BOOLEAN" else []
    tables = {one.relation.partition(".")[2] for one in versions.values() if one.materialized == "source"}
    return ChatForm(name, [*turns, *label, "doc_id", "id", *OWN_FIELDS, "meta"], tables)


def survey_shard(form: ChatForm, engine: Any, shard: Shard) -> Survey:
    survey = Survey()
    for table in shard.tables(engine, *form.columns):
        for record, name in form.convert(table):
            if record is None:
                survey.left_out[name] += 1
            else:
                survey.note(name, "tools" in record)
    return survey


class _File(NamedTuple):
    lines: IO[bytes]
    provenance: ProvenanceWriter


def write_chats(
    form: ChatForm, survey: Survey, folder: Place, engine: Any, shard: Shard, origins: Origins
) -> Files:
    files = Files()
    with ExitStack() as stack:

        @cache
        def file_for(kind: str) -> _File:
            name = shard.stem + form.suffix(kind, len(survey.has_tools) <= 1)
            return stack.enter_context(_writing(files, folder, name, shard.split))

        if not shard.rows:
            file_for(SFT)
        tables = shard.tables(engine, *form.columns)
        for table, origin in zip(tables, origins.tables(engine, shard), strict=True):
            rows: dict[str, list[int]] = {}
            for at, (record, kind) in enumerate(form.convert(table)):
                if record is not None:
                    file_for(kind).lines.write(form.line(record, survey.has_tools[kind]))
                    rows.setdefault(kind, []).append(at)
            for kind, numbers in rows.items():
                file_for(kind).provenance.add(origin.take(integers(numbers)))
    return files


@contextmanager
def _writing(files: Files, folder: Place, name: str, split: str) -> Iterator[_File]:
    with replacing(folder / name) as path:
        with path.open("wb") as lines, files.tracing(folder, name) as provenance:
            yield _File(lines, provenance)
        files.data.append(entry_of(name, path) | {"split": split, "rows": provenance.rows})
