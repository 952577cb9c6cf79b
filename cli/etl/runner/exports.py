"""Write published models to `export/<model>/`, whole or not at all."""

import math
import shutil
from dataclasses import replace
from pathlib import Path

from etl._hashing import digest
from etl.engines.workers import Progress
from etl.errors import EtlError
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.runner.workspace import Workspace
from etl.store.files import replacing, write_json
from etl.store.records import Part, Version

_MAX_FILES = 1000


def export(workspace: Workspace, node: Node, version: Version) -> None:
    if not (formats := as_list(node.config.get("export"))):
        return
    folder = workspace.path / "export" / node.name
    derived = workspace.store.manifest.derived

    def state() -> str:
        files = sorted((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in folder.glob("*"))
        return digest(version.id, formats, node.config.get("token_bits"), files)

    if derived.get(f"export/{node.name}") == state():
        return
    with workspace.console.progress(f"export {node.name}") as progress, replacing(folder) as fresh:
        fresh.mkdir()
        stored = _as_parts(workspace, version, progress)
        parts = [part for part in stored.parts if part.rows]
        size = math.ceil(len(parts) / _MAX_FILES) or 1
        shards = [parts[start : start + size] for start in range(0, len(parts), size)] or [[]]
        progress.expect(stored.stored_bytes * len(formats))
        for form in formats:
            if form == "megatron":
                _write_token_files(workspace, node, stored, shards, fresh, progress)
            else:
                _write_documents(workspace, stored, shards, fresh, form, progress)
    derived[f"export/{node.name}"] = state()
    workspace.console.log("info", f"Exported {node.name} to {folder}", "Exported", path=str(folder))


def _as_parts(workspace: Workspace, version: Version, progress: Progress) -> Version:
    """A view's rows are written out first. The next clean-up removes them."""
    if not version.sql:
        return version
    from etl.engines.writing import Writer

    query = workspace.engine.prepare(version.sql, workspace.store.parents_of(version))
    return replace(
        version,
        sql=None,
        parts=Writer(workspace.engine, version.relation, version.columns, progress, version.id).write(query),
    )


def _write_documents(
    workspace: Workspace,
    version: Version,
    shards: list[list[Part]],
    folder: Path,
    form: str,
    progress: Progress,
) -> None:
    def write(number: int) -> None:
        paths = workspace.store.paths(version.relation, shards[number])
        workspace.engine.copy(version, paths, folder / f"part-{number:05}.{form}", form)
        _advance(progress, shards[number])

    list(workspace.engine.map(write, range(len(shards))))


def _write_token_files(
    workspace: Workspace,
    node: Node,
    version: Version,
    shards: list[list[Part]],
    folder: Path,
    progress: Progress,
) -> None:
    from etl.formats import megatron

    if not dict(version.columns).get("tokens", "").endswith(("INT[]", "INTEGER[]")):
        raise EtlError(
            "Megatron files need a column `tokens`, a list of integers",
            fix="add it, or export as jsonl or parquet",
        )
    store = workspace.store
    tokenizer = _tokenizer(workspace, node)
    facts = tokenizer.facts if tokenizer else {}
    dtype = megatron.id_type(facts.get("vocab_size"), node.config.get("token_bits"))

    def write(number: int) -> int:
        tokens = megatron.write_pair(
            store.paths(version.relation, shards[number]), folder / f"part-{number:05}", dtype
        )
        _advance(progress, shards[number])
        return tokens

    tokens = sum(workspace.engine.map(write, range(len(shards))))
    write_json(
        folder / "metadata.json",
        {"dtype": dtype, "sequences": version.rows, "tokens": tokens, "tokenizer": facts},
    )
    if tokenizer:
        shutil.copytree(
            store.artifact_path(tokenizer.relation, tokenizer.parts[0].key), folder, dirs_exist_ok=True
        )


def _tokenizer(workspace: Workspace, node: Node) -> Version | None:
    """The nearest fitted ancestor that states a vocabulary size."""
    for depth in range(1, len(workspace.graph.order)):
        for key in sorted(workspace.graph.ancestors([node.key], depth)):
            version = workspace.store.published(key)
            if version and version.materialized == "fitted" and "vocab_size" in version.facts:
                return version
    return None


def _advance(progress: Progress, parts: list[Part]) -> None:
    progress.advance(sum(part.rows for part in parts), sum(part.bytes for part in parts))
