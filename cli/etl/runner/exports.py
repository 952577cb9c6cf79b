"""Write published models to `export/<model>/`, whole or not at all."""

import json
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etl._hashing import digest
from etl.compiler.resolving import Query
from etl.engines.workers import Progress
from etl.formats.file_types import PROVENANCE_FOLDER
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.runner.ancestry import has_column
from etl.runner.data_card import data_card, hub_header
from etl.runner.export_files import Entry, Files, FileWriter, entry_of, listing
from etl.runner.shards import MAX_FILES, TRAIN
from etl.runner.workspace import Workspace
from etl.store.files import Place, children, remove, remove_temporaries, replacing, write_json
from etl.store.records import Version
from etl.store.s3 import S3Path

if TYPE_CHECKING:
    from etl.engines.engine import Output

_LAYOUT_KEYS = ("token_bits", "split_by", "shard_size", "sequence_length", "packing")
_MANIFEST = "manifest.json"
# Spark and Arrow pass over names that start with _, when they read a folder.
_CONTENTS, _CARD = "_manifest.json", "_card.md"
_README = "README.md"
_PREFIX = "export-"
# Raise this when the same rows would be exported differently.
_REVISION = 2


def export_key(workspace: Workspace, name: str) -> str:
    """Its name in the store's manifest, which several targets may share."""
    target = workspace.settings.target
    is_usual = target.owns_store and target.export == target.path / "export"
    return f"export/{name}" if is_usual else f"{target.export}/{name}"


def export(workspace: Workspace, node: Node, versions: Mapping[str, Version]) -> None:
    """`versions` has the node's own, and those of its ancestors."""
    if not (formats := as_list(node.config.get("export"))):
        return
    folder, version = workspace.settings.target.export / node.name, versions[node.key]
    derived, key = workspace.store.manifest.derived, export_key(workspace, node.name)

    def state() -> str:
        layout = [node.config.get(key) for key in _LAYOUT_KEYS]
        return digest(_REVISION, version.id, formats, layout, _contents(folder))

    if derived.get(key) == state():
        # A setting or a description can change, and leave the rows as they are.
        current = current_folder(folder)
        listed = json.loads((current / _CONTENTS).read_bytes())
        card = data_card(workspace, node, versions, listed)
        if card.encode() != (current / _CARD).read_bytes():
            _write_card(node, current, card, listed["files"])
            derived[key] = state()
        return
    write_export(workspace, node, versions, folder)
    derived[key] = state()
    workspace.console.log("info", f"Exported {node.name} to {folder}", "Exported", path=str(folder))


def write_export(
    workspace: Workspace, node: Node, versions: Mapping[str, Version], folder: Place, card: str | None = None
) -> list[Entry]:
    """Replace the folder. Given a `card`, it reads neither the graph nor what is published."""
    version = versions[node.key]
    with (
        workspace.console.progress(f"export {node.name}") as progress,
        _fresh(folder, version, workspace.store.confirm_lock) as fresh,
    ):
        if files := _copied_in_passing(workspace, node, versions, fresh, progress):
            listed = listing([files])
        else:
            stored = _as_parts(workspace, node, version, progress)
            writer = FileWriter(workspace, node, {**versions, node.key: stored}, fresh, progress)
            formats = as_list(node.config["export"])
            forms = dict.fromkeys("parquet" if form == "huggingface" else form for form in formats)
            listed = listing([writer.write(form) for form in forms])
        write_json(fresh / _CONTENTS, {"model": node.name, "rows": version.rows, **listed})
        card = data_card(workspace, node, versions, listed) if card is None else card
        _write_card(node, fresh, card, listed["files"])
    has_documents = any(has_column(version, name) for name in ("text", "tokens", "messages"))
    if has_documents and not has_column(version, "doc_id"):
        said = f"{node.name} has no doc_id, so its provenance holds only what its own columns say"
        workspace.console.log("info", said)
    return listed["files"]


def current_folder(folder: Place) -> Place:
    """Where an export's files are."""
    return folder if isinstance(folder, Path) else folder / str(_published_prefix(folder))


def read_export(folder: Place) -> dict[str, Any] | None:
    """Its `card` and its `manifest`. None if the folder holds no export."""
    current = current_folder(folder)
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        manifest = json.loads((current / _CONTENTS).read_bytes())
        return {"card": (current / _CARD).read_bytes().decode(), "manifest": manifest}
    return None


def _write_card(node: Node, folder: Place, card: str, entries: list[Entry]) -> None:
    is_for_hub = "huggingface" in as_list(node.config["export"])
    texts = {_CARD: card} | ({_README: hub_header(entries) + card} if is_for_hub else {})
    for name, text in texts.items():
        with replacing(folder / name) as path:
            path.write_text(text, encoding="utf-8")


def _contents(folder: Place) -> object:
    if isinstance(folder, Path):
        paths = [*folder.glob("*"), *folder.glob(f"{PROVENANCE_FOLDER}/*")]
        return sorted((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths)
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
            remove_temporaries(temporary, "", f"{PROVENANCE_FOLDER}/")  # of a task that was tried twice
        return
    previous, fresh = _published_prefix(folder), folder / f"{_PREFIX}{uuid.uuid4().hex[:12]}"
    yield fresh
    # Readers take each of these for data.
    no_data = (_CONTENTS, _CARD, _README, PROVENANCE_FOLDER)
    sizes = {name: size for name, size in fresh.sizes().items() if name.partition("/")[0] not in no_data}
    files = [{"url": str(fresh / name), "bytes": size} for name, size in sorted(sizes.items())]
    confirm_lock()
    write_json(folder / _MANIFEST, {"prefix": fresh.name, "rows": version.rows, "files": files})
    for old in children(folder):
        if re.fullmatch(f"{_PREFIX}[0-9a-f]{{12}}", old.name) and old.name not in (fresh.name, previous):
            remove(old)


def _as_parts(workspace: Workspace, node: Node, version: Version, progress: Progress) -> Version:
    """A view's rows are written out first. The next clean-up removes them."""
    if not version.sql:
        return version
    from etl.engines.write_plan import plan_writing

    engine, (query, output) = workspace.engine_for(node), _query_of(workspace, node, version, progress)
    written = engine.write(plan_writing(query, output, engine.udfs), output)
    return replace(version, sql=None, parts=written.parts)


def _copied_in_passing(
    workspace: Workspace, node: Node, versions: Mapping[str, Version], folder: Place, progress: Progress
) -> Files | None:
    """A view that streams on this machine goes straight into its files, at half the cost."""
    from etl.engines.spool import read
    from etl.runner.provenance import givers_of, origins_sql

    version = versions[node.key]
    is_plain = as_list(node.config["export"]) == ["jsonl"] and not node.config.keys() & _LAYOUT_KEYS
    if not (is_plain and version.sql and version.rows and isinstance(folder, Path)):
        return None
    if workspace.on_spark([node]) or givers_of(version, versions):
        return None
    query, output = _query_of(workspace, node, version, progress)
    written = workspace.engine.copy_in_passing(query, output, folder, MAX_FILES, origins_sql(version.columns))
    if not written:
        return None

    def finish(numbered: tuple[int, tuple[Path, int]]) -> Files:
        number, (path, rows) = numbered
        name = f"part-{number:05}.jsonl"
        own = Files([entry_of(name, path) | {"split": TRAIN, "rows": rows}])
        with own.tracing(folder, name) as provenance:
            provenance.add(read(path.with_suffix(".arrow")))
        path.rename(folder / name)
        return own

    files = Files()
    for own in workspace.engine.map(finish, enumerate(one for one in written if one[1])):
        files.add(own)
    for path, _ in written:
        path.unlink(missing_ok=True)
        path.with_suffix(".arrow").unlink()
    return files


def _query_of(workspace: Workspace, node: Node, view: Version, progress: Progress) -> tuple[Query, "Output"]:
    from etl.engines.engine import Output

    engine = workspace.engine_for(node)
    query = engine.prepare(view.sql_on(engine.name), workspace.store.parents_of(view))
    return query, Output(view.relation, view.columns, progress, view.id)
