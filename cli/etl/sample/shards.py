"""Draw from each source, and write its shards."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from etl._hashes import digest
from etl.console import Console
from etl.display import counted
from etl.errors import EtlError, ProjectError
from etl.formats.documents import Row
from etl.ingest.pinned_sources import reads_pin
from etl.ingest.source_files import SourceFiles, is_plain_table
from etl.ingest.summary import announce
from etl.inspection.previews import selected_nodes
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.project.profiles import Options
from etl.sample.redaction import masked_documents
from etl.sources.even_draw import pick
from etl.sources.files import SHARD_SUFFIX, is_shard, is_url
from etl.sources.reader import Job
from etl.sources.shards import Document
from etl.store.compression import USUAL
from etl.store.files import children, replacing
from etl.workspace.earlier_runs import with_remembered_vars
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace, reading


@dataclass(frozen=True)
class Cut:
    folder: Path
    documents: int
    shards: int
    seed: int
    files: int | None
    select: Sequence[str]
    force: bool


def cut_sample(options: Options, console: Console, cut: Cut) -> None:
    if options.sample:
        raise ProjectError("--sample is for builds", fix=f"write --documents {options.sample}")
    with reading(with_remembered_vars(options), console) as workspace:
        sources = _sources(workspace, cut.select)
        folders = _folders(workspace, cut.folder)
        for node, files in sources.items():
            _check_folder(folders[node], cut.force)
            _check_apart(workspace, node, files, cut.folder)
        # Nothing is written until every source has been read.
        drawn = {
            node: masked_documents(workspace.engines, _draw(workspace, node, files, cut))
            for node, files in sources.items()
        }
        for node, documents in drawn.items():
            _check_folder(folders[node], cut.force)
            size = _write(folders[node], documents, cut.shards)
            wrote = f"wrote {counted(len(documents), 'document')} to {folders[node]} ({size / 1e6:.1f} MB)"
            console.log("info", f"{node.name}: {wrote}")
        _say_how_to_build(workspace, {node: folders[node] for node in drawn})


def _sources(workspace: Workspace, select: Sequence[str]) -> dict[Node, SourceFiles]:
    chosen = [node for node in selected_nodes(workspace, select, (), None) if node.kind == "source"]
    for node in filter(is_plain_table, chosen):
        workspace.console.log(
            "info", f"{node.name} is a plain table, so it is not cut, and CI reads it whole"
        )
    chosen = [node for node in chosen if not reads_pin(node) and not is_plain_table(node)]
    found = {node: SourceFiles(workspace, node, is_forced=True) for node in chosen}
    if not (sources := {node: files for node, files in found.items() if files.files}):
        fix = "select one like source:raw.corpus, or all that a model reads with +MODEL"
        raise ProjectError("there is no source with files to sample", fix=fix if select else "declare one")
    return sources


def _folders(state: ProjectState, root: Path) -> dict[Node, Path]:
    """Name each source's folder after its table, and after its group too if the table is ambiguous."""
    tables = {
        node: node.name.partition(".")[2] for node in state.graph.nodes.values() if node.kind == "source"
    }
    uses = Counter(table.lower() for table in tables.values())
    return {node: root / (table if uses[table.lower()] == 1 else node.name) for node, table in tables.items()}


def _check_folder(folder: Path, force: bool) -> None:
    held = sorted(path.name for path in children(folder))
    if folder.is_file() or folder.is_symlink():
        raise ProjectError("a file or a link is in the way", file=folder, fix="choose a new folder")
    if others := [name for name in held if not is_shard(name)]:
        cause = f"it holds files that `etl sample` did not write, like {others[0]}"
        raise ProjectError(cause, file=folder, fix="choose a new folder")
    if held and not force:
        raise ProjectError("it already holds a sample", file=folder, fix="pass --force to replace that")


def _check_apart(state: ProjectState, node: Node, source: SourceFiles, folder: Path) -> None:
    if shard := next((file for file in source.files if is_shard(file.name)), None):
        fix = "give the real corpus with --target or --vars, or choose other sources with --select"
        raise ProjectError(f"{node.name} reads a sample already", file=shard.place, fix=fix)
    for entry in as_list(node.config.get("path")):
        read = (state.settings.root / Path(entry).expanduser()).resolve()
        if not is_url(entry) and folder.resolve().is_relative_to(read):
            cause = f"{node.name} reads this folder, and would take the shards for more of the corpus"
            raise ProjectError(cause, file=folder, fix=f"choose a folder outside {entry}")


def _draw(state: ProjectState, node: Node, source: SourceFiles, cut: Cut) -> list[Row]:
    console, scratch = state.console, state.store.scratch
    by_lot = sorted(source.files, key=lambda file: digest(cut.seed, file.name))
    files = sorted(by_lot[: cut.files], key=lambda file: file.name)
    console.log("info", f"{node.name}: reading {len(files):,} of {counted(len(source.files), 'file')}")
    job = Job(source.layout, source.sets_damage_aside, scratch, scratch, scratch, USUAL, source.extractor)
    with console.progress(node.name) as progress:
        progress.expect(sum(file.size for file in files))
        rows, note, has_every_source = pick(
            job,
            files,
            cut.documents,
            cut.seed,
            lambda step: progress.advance(step.documents, step.input_bytes),
        )
    announce(console, node.name, note.tallies, note.left_out)
    if not rows and (not node.config.get("allow_empty") or any(tally.rejected for tally in note.tallies)):
        fix = "check its `path` and `text_field`" + (", or raise --files" if cut.files else "")
        raise EtlError(f"{node.name} gave no documents", file=node.path, line=node.line, fix=fix)
    if not has_every_source:
        console.log("warn", f"{node.name}: `source` has more values than --documents, so some are missing")
    return rows


def _write(folder: Path, documents: Sequence[Document], shards: int) -> int:
    """Write the documents as shards, and return the bytes written."""
    count = max(1, min(shards, len(documents)))
    with replacing(folder) as fresh:
        fresh.mkdir()
        encode = msgspec.json.Encoder().encode_lines
        return sum(
            (fresh / f"shard-{number:03}{SHARD_SUFFIX}").write_bytes(encode(documents[number::count]))
            for number in range(count)
        )


def _say_how_to_build(state: ProjectState, folders: dict[Node, Path]) -> None:
    log, settings = state.console.log, state.settings
    variables = {}
    for node, folder in folders.items():
        path, read = os.path.relpath(folder.resolve(), settings.root), as_list(node.config.get("path"))
        names = [name for name in sorted(node.vars_read) if as_list(settings.vars.get(name)) == read]
        if names := names or [name for name in node.vars_read if name == node.name.partition(".")[2]]:
            variables[names[0]] = path
        else:
            log("info", f"{node.name}: make its `path` in {node.path} a var, and set that to {path} for CI")
    if variables:
        log("info", f"To build on them, put these vars in profiles/ci.yml: {json.dumps(variables)}")
    log("warn", "Masking finds no names or postal addresses. Read the shards before you share them.")
