"""Write the files of an export, in each of its formats."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from etl.engines.workers import Progress
from etl.errors import EtlError, suggest
from etl.project.config import CHAT_FORMS
from etl.project.nodes import Node
from etl.project.profiles import bytes_in
from etl.runner.provenance import ancestors_of
from etl.runner.shards import Shard, plan_shards
from etl.runner.workspace import Workspace
from etl.store.files import Place, copy, replacing, write_json
from etl.store.records import Version
from etl.store.store import artifact_name

# A file's line in the manifest.
Entry = dict[str, Any]
Writer = Callable[[Any, Shard, dict[str, Path]], dict[str, int] | None]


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

    def write(self, form: str) -> list[Entry]:
        if form == "megatron":
            return self._write_token_files()
        size_sql = "strlen(to_json(exported)) + 1"
        if form not in CHAT_FORMS:
            return self._write_shards(partial(_documents, form), [f".{form}"], size_sql)
        if not dict(self._version.columns).get("messages", "").endswith(")[]"):
            raise EtlError(
                f"the {form} form needs a chat's turns, in the column `messages`", fix="select it too"
            )
        return self._write_shards(partial(_chats, form), [f".{form}.jsonl"], size_sql)

    def _write_shards(self, writer: Writer, suffixes: list[str], size_sql: str) -> list[Entry]:
        config, version = self._node.config, self._version
        most_bytes = bytes_in(config["shard_size"]) if "shard_size" in config else None
        is_view = self._node.materialized == "view"
        shards = plan_shards(self._engine, version, is_view, config.get("split_by"), most_bytes, size_sql)
        self._progress.expect(version.stored_bytes)
        entries = []
        for own in self._engine.spread(partial(_write_shard, writer, suffixes, self._folder), shards):
            self._progress.advance(
                own[0]["rows"], version.stored_bytes * own[0]["rows"] // (version.rows or 1)
            )
            entries += own
        return sorted(entries, key=lambda entry: entry["name"])

    def _write_token_files(self) -> list[Entry]:
        from etl.formats.megatron import TokenFormat, id_type

        config, columns = self._node.config, dict(self._version.columns)
        if not columns.get("tokens", "").endswith(("INT[]", "INTEGER[]")):
            raise EtlError(
                "Megatron files need a column `tokens`, a list of integers",
                fix="add it, or export as jsonl or parquet",
            )
        tokenizer = _tokenizer(self._version, self._versions)
        facts, length = tokenizer.facts if tokenizer else {}, config.get("sequence_length")
        has_loss_mask = columns.get("loss_mask") == "BOOLEAN[]"
        format = TokenFormat(
            id_type(facts.get("vocab_size"), config.get("token_bits")),
            has_loss_mask or bool(length),
            length,
            config.get("packing", "concatenate") if length else None,
            facts.get("end_token_id") or 0,
        )
        entries = self._write_shards(
            partial(_tokens, format, ["tokens", "phase", "loss_mask"][: 2 + has_loss_mask]),
            [".bin", ".idx", ".mask"][: 2 + format.has_masks],
            f"len(tokens) * {2 if format.dtype == 'uint16' else 4}",
        )
        totals = {
            name: sum(one.get(name, 0) for one in entries) for name in ("sequences", "tokens", "padding")
        }
        layout = {"has_masks": format.has_masks, "sequence_length": length, "packing": format.packing}
        with replacing(self._folder / "metadata.json") as path:
            write_json(path, {"dtype": format.dtype, **totals, **layout, "tokenizer": facts})
            entries.append(entry_of("metadata.json", path))
        if length:
            waste = totals["padding"] / max(totals["tokens"], 1)
            said = f"{totals['sequences']:,} sequences of {length:,} tokens, of which {waste:.2%} is padding"
            self._workspace.console.log("info", f"{self._node.name}: {said}")
        if tokenizer:
            name = artifact_name(tokenizer.relation, tokenizer.parts[0].key)
            for path in sorted(self._workspace.store.local_folder(name).iterdir()):
                copy(path, self._folder / path.name)
                entries += [entry_of(path.name, path)] if path.is_file() else []
        return entries


def _write_shard(
    writer: Writer, suffixes: list[str], folder: Place, engine: Any, shard: Shard
) -> list[Entry]:
    if isinstance(folder, Path) and not folder.is_dir():
        fix = "set `export` in the profile to a place on S3, or to a folder that every machine has"
        raise EtlError("an executor cannot see this folder", file=folder.parent, fix=fix)
    with ExitStack() as stack:
        paths = {
            suffix: stack.enter_context(replacing(folder / (shard.stem + suffix))) for suffix in suffixes
        }
        counts = writer(engine, shard, paths) or {}
        first, *others = (entry_of(shard.stem + suffix, path) for suffix, path in paths.items())
    return [first | {"split": shard.split, "rows": shard.rows, **counts}, *others]


def _documents(form: str, engine: Any, shard: Shard, paths: dict[str, Path]) -> None:
    engine.copy(shard.version, paths[f".{form}"], form, shard.clauses)


def _chats(form: str, engine: Any, shard: Shard, paths: dict[str, Path]) -> None:
    from etl.formats.chat_export import write_chats

    write_chats(form, shard.tables(engine, "doc_id", "messages", "meta"), *paths.values())


def _tokens(
    format: Any, columns: list[str], engine: Any, shard: Shard, paths: dict[str, Path]
) -> dict[str, int]:
    return format.write(shard.tables(engine, *columns), paths)


def _tokenizer(version: Version, versions: Mapping[str, Version]) -> Version | None:
    """The nearest fitted ancestor that states a vocabulary size."""
    fitted = (one for one in ancestors_of(version, versions) if one.materialized == "fitted")
    return next((one for one in fitted if "vocab_size" in one.facts), None)
