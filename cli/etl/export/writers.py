"""Write the files of an export. `FileWriter.write` picks the writer for each format.

The code for a new format goes into one of three places, and `export/__init__.py` lists the other steps:

- If DuckDB's COPY can write it, add its options to `_COPY_OPTIONS` in `engines/connection.py`. Nothing
  changes here.
- For a chat form, write a function like those in `message_forms.py`, and add it to `_FORMS` in
  `chat_forms.py`. Nothing changes here.
- For any other, write a `Writer` like `_tokens` below, and give it a branch in `FileWriter.write`.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etl.display import counted
from etl.engines.workers import Progress
from etl.errors import EtlError, suggest
from etl.export.ancestry import ancestors_of
from etl.export.listing import Files, entry_of
from etl.export.redaction import MASKS, redacted
from etl.export.shards import Shard, plan_shards
from etl.formats.layout import ORIGIN_COLUMNS
from etl.project.config import CHAT_FORMS, as_list
from etl.project.nodes import Node
from etl.project.profiles import bytes_in
from etl.store.files import Place, copy, replacing, write_json
from etl.store.folder import artifact_name
from etl.store.records import Version
from etl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from etl.export.megatron import Written
    from etl.export.provenance import Origins
    from etl.export.provenance_table import ProvenanceWriter

# A key in an export's recorded config. Records of store format 1 lack it, and are exported the old way.
REVISION = "export_revision"
_JSON_BYTES = "strlen(to_json(exported)) + 1"

# Writes the files of one shard, given an engine.
ShardWriter = Callable[[Any, Shard, "Origins"], Files]
# Fills the files of one shard, given their paths by suffix, and adds the rows' origins to the provenance.
Writer = Callable[[Any, Shard, dict[str, Path], Iterator[Any], "ProvenanceWriter"], "Written | None"]


class FileWriter:
    def __init__(
        self,
        workspace: Workspace,
        node: Node,
        versions: Mapping[str, Version],
        folder: Place,
        progress: Progress,
    ) -> None:
        from etl.export.provenance import find_origins, givers_of

        self._workspace = workspace
        self._node = node
        self._versions = versions
        self._version = version = versions[node.key]
        self._folder = folder
        self._progress = progress
        self._engine = workspace.engines.for_node(node)
        if self._engine.unseen([folder]):
            workspace.console.once("Executors cannot see the exports' folder, so this machine writes them.")
            self._engine = workspace.engine
        if (split_by := node.config.get("split_by")) and split_by not in version.column_names:
            fix = suggest(split_by, version.column_names)
            raise EtlError(f"`split_by` names no column: `{split_by}`", fix=fix)
        givers = [giver for givers in givers_of(version, versions).values() for giver in givers]
        workspace.engines.verify(node, givers)
        masks = node.config.get(MASKS, {})
        self._origins = find_origins(workspace.engines.for_node(node), version, versions, masks)

    def write(self, form: str) -> Files:
        if form == "megatron":
            files = self._write_token_files()
        elif form in CHAT_FORMS and REVISION in self._node.config:
            files = self._write_chats(form)
        else:
            suffix = f".{form}" + ".jsonl" * (form in CHAT_FORMS)
            writer = partial(_write_shard, partial(_rows, form), [suffix], self._folder)
            files = self._write_shards(writer, self._plan(_JSON_BYTES))
        for reason, rows in sorted(files.left_out.items()):
            self._warn(f"the {form} export leaves out {counted(rows, 'row')} with {reason}")
        return files

    def _warn(self, said: str) -> None:
        self._workspace.console.log("warn", f"{self._node.name}: {said}")

    def _plan(self, size_sql: str) -> list[Shard]:
        config = self._node.config
        most_bytes = bytes_in(config["shard_size"]) if "shard_size" in config else None
        return plan_shards(self._engine, self._version, config.get("split_by"), most_bytes, size_sql)

    def _write_shards(self, writer: ShardWriter, shards: list[Shard]) -> Files:
        version = self._version
        self._progress.expect(version.stored_bytes)
        files, tasks = Files(), [(shard, self._origins.for_shard(shard)) for shard in shards]
        for rows, own in self._engine.spread(partial(_run_task, writer, self._folder), tasks):
            self._progress.advance(rows, version.stored_bytes * rows // (version.rows or 1))
            files.add(own)
        for entries in (files.data, files.provenance):
            entries.sort(key=lambda entry: entry["name"])
        return files

    def _write_chats(self, name: str) -> Files:
        from etl.export.chat_files import Survey, chat_form, survey_shard, write_chats

        form, survey = chat_form(name, self._version, self._versions), Survey()
        shards = self._plan(_JSON_BYTES)
        for own in self._engine.spread(partial(survey_shard, form), shards):
            survey.add(own)
        if survey.left_out and not survey.has_tools and as_list(self._node.config["export"]) == [name]:
            found = "; ".join(
                f"{counted(rows, 'row')} with {why}" for why, rows in sorted(survey.left_out.items())
            )
            fix = "export as trl, which holds pairs and labels, or as jsonl, which holds everything"
            raise EtlError(f"the {name} form can hold none of the rows: {found}", fix=fix)
        files = self._write_shards(partial(write_chats, form, survey, self._folder), shards)
        files.left_out = survey.left_out
        if any(map(form.hides_labels, survey.has_tools)):
            self._warn(f"declare `kto_tag` for *.kto.{name}.jsonl, or LLaMA-Factory learns bad answers")
        return files

    def _write_token_files(self) -> Files:
        from etl.export.megatron import TokenFormat, id_type

        config, columns = self._node.config, dict(self._version.columns)
        if not columns.get("tokens", "").endswith(("INT[]", "INTEGER[]")):
            fix = "add it, or export as jsonl or parquet"
            raise EtlError("Megatron files need a column `tokens`, a list of integers", fix=fix)
        size = self._workspace.settings.roles.vocabulary_size
        tokenizer = _tokenizer(self._version, self._versions, size)
        self._workspace.engines.verify(self._node, [tokenizer] if tokenizer else [])
        facts, length = dict(tokenizer.facts if tokenizer else {}), config.get("sequence_length")
        if tokenizer:
            facts["vocab_size"] = facts[size]  # the name that `metadata.json` has for it
        if isinstance(facts.get("name"), str):  # a path, which may name its owner
            facts["name"] = redacted(self._workspace, [facts["name"]])[0]
        has_loss_mask = columns.get("loss_mask") == "BOOLEAN[]"
        format = TokenFormat(
            id_type(facts.get("vocab_size"), config.get("token_bits")),
            has_loss_mask or bool(length),
            length,
            config.get("packing", "concatenate") if length else None,
            facts.get("end_token_id") or 0,
            keeps_every_row=REVISION not in config,
        )
        read = ["tokens", "phase", "loss_mask"][: 2 + has_loss_mask]
        suffixes = [".bin", ".idx", ".mask"][: 2 + format.has_masks]
        files = self._write_shards(
            partial(_write_shard, partial(_tokens, format, read), suffixes, self._folder),
            self._plan(f"len(tokens) * {2 if format.dtype == 'uint16' else 4}"),
        )
        if cut := sum(one.get("cut_chats", 0) for one in files.data):
            self._warn(
                f"packing cuts {counted(cut, 'chat')} between sequences; `packing: best_fit` cuts none"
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


def _run_task(
    writer: ShardWriter, folder: Place, engine: Any, task: tuple[Shard, "Origins"]
) -> tuple[int, Files]:
    if isinstance(folder, Path) and not folder.is_dir():
        fix = "set `export` in the profile to a place on S3, or to a folder that every machine has"
        raise EtlError("an executor cannot see this folder", file=folder.parent, fix=fix)
    return task[0].rows, writer(engine, *task)


def _write_shard(
    writer: Writer, suffixes: list[str], folder: Place, engine: Any, shard: Shard, origins: "Origins"
) -> Files:
    files = Files()
    with ExitStack() as stack:
        paths = {
            suffix: stack.enter_context(replacing(folder / (shard.stem + suffix))) for suffix in suffixes
        }
        with files.tracing(folder, shard.stem + suffixes[0]) as provenance:
            written = writer(engine, shard, paths, origins.tables(engine, shard), provenance)
        counts, left_out = written or ({}, {})
        first, *others = (entry_of(shard.stem + suffix, path) for suffix, path in paths.items())
    files.left_out.update(left_out)
    rows = shard.rows - files.left_out.total()
    files.data = [first | {"split": shard.split, "rows": rows, **counts}, *others]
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
        from etl.export.older_exports import write_chats

        write_chats(form, shard.tables(engine, "messages", "meta"), path)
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
) -> "Written":
    from etl.export.provenance import beside

    own = [name for name in columns if name in shard.version.column_names]
    pairs = zip(shard.tables(engine, *own), origins, strict=True)
    tables = (beside(tokens.select(own), origin.select(list(ORIGIN_COLUMNS))) for tokens, origin in pairs)
    return format.write(tables, paths, provenance.add)


def _tokenizer(version: Version, versions: Mapping[str, Version], size: str) -> Version | None:
    """Find the nearest fitted ancestor that states its vocabulary's size, in the column `size`."""
    fitted = (one for one in ancestors_of(version, versions) if one.materialized == "fitted")
    return next((one for one in fitted if size in one.facts), None)
