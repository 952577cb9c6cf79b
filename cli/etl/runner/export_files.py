"""Write the files of an export, in each of its formats."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etl.engines.workers import Progress
from etl.errors import EtlError, suggest
from etl.formats.file_types import provenance_name
from etl.formats.layout import ORIGIN_COLUMNS
from etl.project.config import CHAT_FORMS
from etl.project.nodes import Node
from etl.project.profiles import bytes_in
from etl.runner.ancestry import ancestors_of
from etl.runner.redaction import MASKS, redacted
from etl.runner.shards import Shard, plan_shards
from etl.runner.workspace import Workspace
from etl.store.files import Place, copy, replacing, write_json
from etl.store.records import Version
from etl.store.store import artifact_name

if TYPE_CHECKING:
    from etl.formats.provenance import ProvenanceWriter
    from etl.runner.provenance import Origins

# A file's line in the manifest.
Entry = dict[str, Any]
# Also gets a table of origins for each of the shard's tables, and where to note them.
Writer = Callable[[Any, Shard, dict[str, Path], Iterator[Any], "ProvenanceWriter"], dict[str, int] | None]


@dataclass
class Files:
    """Some files of one format, and by licence what they hold."""

    data: list[Entry] = field(default_factory=list)
    provenance: list[Entry] = field(default_factory=list)
    documents: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Files") -> None:
        self.data += other.data
        self.provenance += other.provenance
        self.documents.update(other.documents)
        self.tokens.update(other.tokens)

    @contextmanager
    def tracing(self, folder: Place, export_file: str) -> Iterator["ProvenanceWriter"]:
        from etl.formats.provenance import ProvenanceWriter

        name = provenance_name(export_file)
        with replacing(folder / name) as path:
            with ProvenanceWriter(path, export_file) as table:
                yield table
            entry = entry_of(name, path) | {"export_file": export_file, "rows": table.rows}
        self.add(Files([], [entry], table.documents, table.tokens))


def listing(forms: Sequence[Files]) -> dict[str, list[Entry]]:
    """For the manifest. Every format holds the same documents."""
    tokens = next((one.tokens for one in forms if one.tokens), None)
    licenses = sorted(forms[0].documents.items(), key=lambda pair: (-pair[1], pair[0]))
    return {
        "files": [entry for one in forms for entry in one.data],
        "provenance": [entry for one in forms for entry in one.provenance],
        "licenses": [
            {"license": name, "documents": count} | ({"tokens": tokens[name]} if tokens else {})
            for name, count in licenses
        ],
    }


def entry_of(name: str, path: Path) -> Entry:
    with path.open("rb") as file:
        return {
            "name": name,
            "bytes": path.stat().st_size,
            "sha256": hashlib.file_digest(file, "sha256").hexdigest(),
        }


class FileWriter:
    def __init__(
        self,
        workspace: Workspace,
        node: Node,
        versions: Mapping[str, Version],
        folder: Place,
        progress: Progress,
    ) -> None:
        from etl.runner.provenance import find_origins, givers_of

        self._workspace = workspace
        self._node = node
        self._versions = versions
        self._version = version = versions[node.key]
        self._folder = folder
        self._progress = progress
        self._engine = workspace.engine_for(node)
        if self._engine.unseen([folder]):
            workspace.console.once("Executors cannot see the exports' folder, so this machine writes them.")
            self._engine = workspace.engine
        if (split_by := node.config.get("split_by")) and split_by not in version.column_names:
            raise EtlError(
                f"`split_by` names no column: `{split_by}`", fix=suggest(split_by, version.column_names)
            )
        workspace.verify(
            node, [giver for givers in givers_of(version, versions).values() for giver in givers]
        )
        self._origins = find_origins(
            workspace.engine_for(node), version, versions, node.config.get(MASKS, {})
        )

    def write(self, form: str) -> Files:
        if form == "megatron":
            return self._write_token_files()
        size_sql = "strlen(to_json(exported)) + 1"
        if form not in CHAT_FORMS:
            return self._write_shards(partial(_rows, form), [f".{form}"], size_sql)
        if not dict(self._version.columns).get("messages", "").endswith(")[]"):
            raise EtlError(
                f"the {form} form needs a chat's turns, in the column `messages`", fix="select it too"
            )
        return self._write_shards(partial(_rows, form), [f".{form}.jsonl"], size_sql)

    def _write_shards(self, writer: Writer, suffixes: list[str], size_sql: str) -> Files:
        config, version = self._node.config, self._version
        most_bytes = bytes_in(config["shard_size"]) if "shard_size" in config else None
        shards = plan_shards(self._engine, version, config.get("split_by"), most_bytes, size_sql)
        self._progress.expect(version.stored_bytes)
        files, tasks = Files(), [(shard, self._origins.for_shard(shard)) for shard in shards]
        for own in self._engine.spread(partial(_write_shard, writer, suffixes, self._folder), tasks):
            rows = own.data[0]["rows"]
            self._progress.advance(rows, version.stored_bytes * rows // (version.rows or 1))
            files.add(own)
        for entries in (files.data, files.provenance):
            entries.sort(key=lambda entry: entry["name"])
        return files

    def _write_token_files(self) -> Files:
        from etl.formats.megatron import TokenFormat, id_type

        config, columns = self._node.config, dict(self._version.columns)
        if not columns.get("tokens", "").endswith(("INT[]", "INTEGER[]")):
            raise EtlError(
                "Megatron files need a column `tokens`, a list of integers",
                fix="add it, or export as jsonl or parquet",
            )
        tokenizer = _tokenizer(self._version, self._versions)
        self._workspace.verify(self._node, [tokenizer] if tokenizer else [])
        facts, length = dict(tokenizer.facts if tokenizer else {}), config.get("sequence_length")
        if isinstance(facts.get("name"), str):  # a path, which may name its owner
            facts["name"] = redacted(self._workspace, [facts["name"]])[0]
        has_loss_mask = columns.get("loss_mask") == "BOOLEAN[]"
        format = TokenFormat(
            id_type(facts.get("vocab_size"), config.get("token_bits")),
            has_loss_mask or bool(length),
            length,
            config.get("packing", "concatenate") if length else None,
            facts.get("end_token_id") or 0,
        )
        files = self._write_shards(
            partial(_tokens, format, ["tokens", "phase", "loss_mask"][: 2 + has_loss_mask]),
            [".bin", ".idx", ".mask"][: 2 + format.has_masks],
            f"len(tokens) * {2 if format.dtype == 'uint16' else 4}",
        )
        totals = {
            name: sum(one.get(name, 0) for one in files.data) for name in ("sequences", "tokens", "padding")
        }
        layout = {"has_masks": format.has_masks, "sequence_length": length, "packing": format.packing}
        with replacing(self._folder / "metadata.json") as path:
            write_json(path, {"dtype": format.dtype, **totals, **layout, "tokenizer": facts})
            files.data.append(entry_of("metadata.json", path))
        if length:
            waste = totals["padding"] / max(totals["tokens"], 1)
            said = f"{totals['sequences']:,} sequences of {length:,} tokens, of which {waste:.2%} is padding"
            self._workspace.console.log("info", f"{self._node.name}: {said}")
        if tokenizer:
            name = artifact_name(tokenizer.relation, tokenizer.parts[0].key)
            folder = self._workspace.store.local_folder(name)
            for inner in sorted(tokenizer.files):
                copy(folder / inner, self._folder / inner)
                files.data.append(entry_of(inner, folder / inner))
        return files


def _write_shard(
    writer: Writer, suffixes: list[str], folder: Place, engine: Any, task: tuple[Shard, "Origins"]
) -> Files:
    if isinstance(folder, Path) and not folder.is_dir():
        fix = "set `export` in the profile to a place on S3, or to a folder that every machine has"
        raise EtlError("an executor cannot see this folder", file=folder.parent, fix=fix)
    files, (shard, origins) = Files(), task
    with ExitStack() as stack:
        paths = {
            suffix: stack.enter_context(replacing(folder / (shard.stem + suffix))) for suffix in suffixes
        }
        with files.tracing(folder, shard.stem + suffixes[0]) as provenance:
            counts = writer(engine, shard, paths, origins.tables(engine, shard), provenance) or {}
        first, *others = (entry_of(shard.stem + suffix, path) for suffix, path in paths.items())
    files.data = [first | {"split": shard.split, "rows": shard.rows, **counts}, *others]
    return files


def _rows(
    form: str,
    engine: Any,
    shard: Shard,
    paths: dict[str, Path],
    origins: Iterator[Any],
    provenance: "ProvenanceWriter",
) -> None:
    (path,) = paths.values()
    if form in CHAT_FORMS:
        from etl.formats.chat_export import write_chats

        write_chats(form, shard.tables(engine, "doc_id", "messages", "meta"), path)
    else:
        engine.copy(shard.version, path, form, shard.clauses)
    for table in origins:
        provenance.add(table)


def _tokens(
    format: Any,
    columns: list[str],
    engine: Any,
    shard: Shard,
    paths: dict[str, Path],
    origins: Iterator[Any],
    provenance: "ProvenanceWriter",
) -> dict[str, int]:
    from etl.runner.provenance import beside

    own = [name for name in columns if name in shard.version.column_names]
    pairs = zip(shard.tables(engine, *own), origins, strict=True)
    tables = (beside(tokens.select(own), origin.select(list(ORIGIN_COLUMNS))) for tokens, origin in pairs)
    return format.write(tables, paths, provenance.add)


def _tokenizer(version: Version, versions: Mapping[str, Version]) -> Version | None:
    """The nearest fitted ancestor that states a vocabulary size."""
    fitted = (one for one in ancestors_of(version, versions) if one.materialized == "fitted")
    return next((one for one in fitted if "vocab_size" in one.facts), None)
