"""Write published models to `export/<model>/`, whole or not at all."""

import itertools
import json
import math
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etl._hashing import digest
from etl.compiler.resolving import Query
from etl.engines.workers import Progress
from etl.errors import EtlError
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.runner.workspace import Workspace
from etl.store.files import Place, children, copy, remove, remove_temporaries, replacing, write_json
from etl.store.records import Part, Version
from etl.store.s3 import S3Path
from etl.store.store import artifact_name

if TYPE_CHECKING:
    from etl.engines.engine import Output

_MAX_FILES = 1000
_MANIFEST = "manifest.json"
_PREFIX = "export-"


def export_key(workspace: Workspace, name: str) -> str:
    """Its name in the store's manifest, which several targets may share."""
    target = workspace.settings.target
    is_usual = target.owns_store and target.export == target.path / "export"
    return f"export/{name}" if is_usual else f"{target.export}/{name}"


def export(workspace: Workspace, node: Node, version: Version) -> None:
    if not (formats := as_list(node.config.get("export"))):
        return
    folder = workspace.settings.target.export / node.name
    derived, key = workspace.store.manifest.derived, export_key(workspace, node.name)

    def state() -> str:
        return digest(version.id, formats, node.config.get("token_bits"), _contents(folder))

    if derived.get(key) == state():
        return
    with (
        workspace.console.progress(f"export {node.name}") as progress,
        _fresh(folder, version, workspace.store.confirm_lock) as fresh,
    ):
        if formats != ["jsonl"] or not _copied_in_passing(workspace, node, version, fresh, progress):
            stored = _as_parts(workspace, node, version, progress)
            exporter = _Exporter(workspace, node, stored, fresh, progress)
            for form in formats:
                exporter.write(form)
    derived[key] = state()
    workspace.console.log("info", f"Exported {node.name} to {folder}", "Exported", path=str(folder))


def _contents(folder: Place) -> object:
    if isinstance(folder, Path):
        return sorted((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in folder.glob("*"))
    prefix = _published_prefix(folder)
    return prefix and (prefix, (folder / prefix).sizes())


def _published_prefix(folder: S3Path) -> str | None:
    with suppress(FileNotFoundError, ValueError, KeyError):
        return json.loads((folder / _MANIFEST).read_bytes())["prefix"]
    return None


@contextmanager
def _fresh(folder: Place, version: Version, confirm_lock: Callable[[], None]) -> Iterator[Place]:
    """An empty folder, which is published on success. S3 cannot rename one, so a manifest names it."""
    if isinstance(folder, Path):
        with replacing(folder) as temporary:
            temporary.mkdir()
            yield temporary
            remove_temporaries(temporary, "")  # of a task that was tried twice
        return
    previous, fresh = _published_prefix(folder), folder / f"{_PREFIX}{uuid.uuid4().hex[:12]}"
    yield fresh
    files = [{"url": str(fresh / name), "bytes": size} for name, size in sorted(fresh.sizes().items())]
    confirm_lock()
    write_json(folder / _MANIFEST, {"prefix": fresh.name, "rows": version.rows, "files": files})
    for old in children(folder):
        if re.fullmatch(f"{_PREFIX}[0-9a-f]{{12}}", old.name) and old.name not in (fresh.name, previous):
            remove(old)


def _as_parts(workspace: Workspace, node: Node, version: Version, progress: Progress) -> Version:
    """A view's rows are written out first. The next clean-up removes them."""
    if not version.sql:
        return version
    written = workspace.engine_for(node).write(*_query_of(workspace, node, version, progress))
    return replace(version, sql=None, parts=written.parts)


def _copied_in_passing(
    workspace: Workspace, node: Node, version: Version, folder: Place, progress: Progress
) -> bool:
    """A view that streams on this machine goes straight into its files, at half the cost."""
    if not (version.sql and version.rows and isinstance(folder, Path)) or workspace.on_spark([node]):
        return False
    paths = workspace.engine.copy_in_passing(
        *_query_of(workspace, node, version, progress), folder, _MAX_FILES
    )
    numbers = itertools.count()
    for path in paths or []:
        path.rename(folder / f"part-{next(numbers):05}.jsonl") if path.stat().st_size else path.unlink()
    return bool(paths)


def _query_of(workspace: Workspace, node: Node, view: Version, progress: Progress) -> tuple[Query, "Output"]:
    from etl.engines.engine import Output

    engine = workspace.engine_for(node)
    query = engine.prepare(view.sql_on(engine.name), workspace.store.parents_of(view))
    return query, Output(view.relation, view.columns, progress, view.id)


class _Exporter:
    def __init__(
        self, workspace: Workspace, node: Node, version: Version, folder: Place, progress: Progress
    ) -> None:
        self._workspace = workspace
        self._node = node
        self._version = version
        self._folder = folder
        self._progress = progress
        self._engine = workspace.engine_for(node)
        if self._engine.unseen([folder]):
            workspace.console.once("Executors cannot see the exports' folder, so this machine writes them.")
            self._engine = workspace.engine

    def write(self, form: str) -> None:
        if form == "megatron":
            self._write_token_files()
        else:
            self._write_shards(partial(_documents, form))

    def _write_shards(self, writer: Callable[[Any, Version, Place], int]) -> int:
        groups = _in_groups(self._version.parts, joins_pieces=self._node.materialized == "view")
        shards = [(at, replace(self._version, parts=group)) for at, group in enumerate(groups)]
        self._progress.expect(self._version.stored_bytes)
        total = 0
        for number, count in self._engine.spread(partial(_write_shard, writer, self._folder), shards):
            self._progress.advance(sum(part.rows for part in groups[number]), shards[number][1].stored_bytes)
            total += count
        return total

    def _write_token_files(self) -> None:
        from etl.formats import megatron

        if not dict(self._version.columns).get("tokens", "").endswith(("INT[]", "INTEGER[]")):
            raise EtlError(
                "Megatron files need a column `tokens`, a list of integers",
                fix="add it, or export as jsonl or parquet",
            )
        tokenizer = _tokenizer(self._workspace, self._node)
        facts = tokenizer.facts if tokenizer else {}
        dtype = megatron.id_type(facts.get("vocab_size"), self._node.config.get("token_bits"))
        tokens = self._write_shards(partial(_tokens, dtype))
        write_json(
            self._folder / "metadata.json",
            {"dtype": dtype, "sequences": self._version.rows, "tokens": tokens, "tokenizer": facts},
        )
        if tokenizer:
            name = artifact_name(tokenizer.relation, tokenizer.parts[0].key)
            for path in self._workspace.store.local_folder(name).iterdir():
                copy(path, self._folder / path.name)


def _in_groups(parts: list[Part], joins_pieces: bool) -> list[list[Part]]:
    """The parts of each file. Those of a view are joined as they would be if it were copied in passing."""
    units: list[list[Part]] = []
    for part in (part for part in parts if part.rows):
        if joins_pieces and "-" in part.key:
            units[-1].append(part)
        else:
            units.append([part])
    size = math.ceil(len(units) / _MAX_FILES) or 1
    starts = range(0, len(units), size)
    return [[part for unit in units[start : start + size] for part in unit] for start in starts] or [[]]


def _write_shard(
    writer: Callable[[Any, Version, Place], int], folder: Place, engine: Any, shard: tuple[int, Version]
) -> tuple[int, int]:
    if isinstance(folder, Path) and not folder.is_dir():
        fix = "set `export` in the profile to a place on S3, or to a folder that every machine has"
        raise EtlError("an executor cannot see this folder", file=folder.parent, fix=fix)
    number, version = shard
    return number, writer(engine, version, folder / f"part-{number:05}")


def _documents(form: str, engine: Any, shard: Version, stem: Place) -> int:
    with replacing(stem.with_suffix(f".{form}")) as path:
        engine.copy(shard, path, form)
    return 0


def _tokens(dtype: str, engine: Any, shard: Version, stem: Place) -> int:
    from etl.formats import megatron
    from etl.store.parts import open_part

    parts = map(open_part, engine.store.paths(shard.relation, shard.parts))
    with replacing(stem.with_suffix(".bin")) as ids, replacing(stem.with_suffix(".idx")) as index:
        return megatron.write_pair(parts, ids, index, dtype)


def _tokenizer(workspace: Workspace, node: Node) -> Version | None:
    """The nearest fitted ancestor that states a vocabulary size."""
    for depth in range(1, len(workspace.graph.order)):
        for key in sorted(workspace.graph.ancestors([node.key], depth)):
            version = workspace.store.published(key)
            if version and version.materialized == "fitted" and "vocab_size" in version.facts:
                return version
    return None
