"""Write published models to `export/<model>/`, whole or not at all."""

import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etl._hashes import digest, file_digest
from etl.compiler.queries import Query
from etl.engines.workers import Progress
from etl.export.ancestry import has_column
from etl.export.data_card import data_card, datasets_config, suffix_of
from etl.export.listing import Entry, Files, entry_of, listing
from etl.export.records import (
    ExportRecord,
    current_folder,
    export_record_path,
    note_export,
    published_prefix,
    read_export,
)
from etl.export.redaction import MASKS, origin_masks, redacted, redaction_sql
from etl.export.shards import CONTINUED, MAX_FILES, TRAIN
from etl.export.writers import REVISION, FileWriter
from etl.formats.layout import ORIGIN_COLUMNS
from etl.formats.readers.file_types import PROVENANCE_FOLDER
from etl.project.config import as_list
from etl.project.nodes import Node
from etl.store.checksums import read_record
from etl.store.files import Place, children, remove_temporaries, replacing, write_json
from etl.store.ownership import (
    CARD,
    CONTENTS,
    DATASETS_CONFIG,
    POINTER,
    README,
    check_export,
    names_in_export,
    ownership,
    remove_export,
    remove_ours,
    replacing_export,
)
from etl.store.records import Version
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from etl.engines.engine import Output

_LAYOUT_KEYS = ("token_bits", "split_by", "shard_size", "sequence_length", "packing")
# Raise this when the same rows would be exported differently.
_REVISION = 3
_TAKEN_DOWN = "\n> Documents were taken down after this card was written, and it still counts them.\n"


def export_key(state: ProjectState, name: str) -> str:
    """Return an export's key in the store's manifest, which several targets may share."""
    target = state.settings.target
    is_usual = target.owns_store and target.export == target.path / "export"
    # A relative key stays valid when the project is moved.
    relative = f"{target.export}/{name}".replace(f"{state.settings.root}/", "./", 1)
    return f"export/{name}" if is_usual else relative


def export(workspace: Workspace, node: Node, versions: Mapping[str, Version]) -> None:
    """Bring a model's export up to date. `versions` has the model's version and those of its ancestors."""
    derived, key = workspace.store.manifest.derived, export_key(workspace, node.name)
    if not (formats := as_list(node.config.get("export"))):
        if key in derived:
            withdraw_export(workspace, node.name)
        return
    folder, version = workspace.settings.target.export / node.name, versions[node.key]
    node = replace(node, config=node.config | {REVISION: _REVISION})
    if has_column(version, "doc_id") and not all(has_column(version, name) for name in ORIGIN_COLUMNS):
        node = replace(node, config=node.config | {MASKS: origin_masks(workspace, node)})

    def files_digest(names: Collection[str]) -> str:
        layout = [node.config.get(key) for key in (*_LAYOUT_KEYS, MASKS)]
        return digest(_REVISION, version.id, formats, layout, _contents(folder, names))

    def card_digest(listed: Mapping[str, Any]) -> str:
        """Hash the card without masking it, since the masks take seconds to load."""
        return digest(data_card(workspace, node, versions, listed, list), redaction_sql(workspace))

    known_files, _, known_card = derived.get(key, "").partition(" ")
    found = read_export(folder)
    if not found or known_files != files_digest(names_in_export(found["manifest"])):
        write_export(workspace, node, versions, folder)
        workspace.console.log("info", f"Exported {node.name} to {folder}", "Exported", path=str(folder))
        listed = (read_export(folder) or {})["manifest"]
        card_now = card_digest(listed)
    elif known_card != (card_now := card_digest(listed := found["manifest"])):
        # A setting or a description can change, and leave the rows as they are.
        card = data_card(workspace, node, versions, listed, partial(redacted, workspace))
        _write_card(current_folder(folder), card, listed["files"], _gets_readme(node, folder))
    derived[key] = f"{files_digest(names_in_export(listed))} {card_now}"
    note_export(workspace.store, version, node.config, folder)


def withdraw_unused_exports(state: ProjectState) -> None:
    """Remove the exports that no model asks for any more.

    A folder that a profile names may also serve other projects, and targets that enable other models.
    """
    target, derived = state.settings.target, state.store.manifest.derived
    last_names = (key.rpartition("/")[2] for key in derived)
    names = {name for name in last_names if export_key(state, name) in derived}
    if target.export == target.path / "export":
        found = ((one.name, read_export(one)) for one in children(target.export))
        names |= {name for name, export in found if export and export["manifest"].get("model") == name}
        makers = list(state.graph.nodes.values())
    else:
        makers = state.project.nodes
    for name in sorted(names - {node.name for node in makers if node.config.get("export")}):
        withdraw_export(state, name)


def withdraw_export(state: ProjectState, name: str) -> None:
    """Remove an export, which would look current if it were left in place."""
    folder = state.settings.target.export / name
    remove_export(folder, names_on_record(state, name))
    state.store.manifest.derived.pop(export_key(state, name), None)
    state.console.log("info", f"Removed the export {folder}, since this build has none of that name")


def names_on_record(state: ProjectState, name: str) -> set[str]:
    """If an export's own manifest is damaged, name the files that still match the store's record."""
    folder = state.settings.target.export / name
    if not isinstance(folder, Path) or export_key(state, name) not in state.store.manifest.derived:
        return set()
    record = read_record(export_record_path(state.store, name)) or {}
    if "manifest" not in record or read_export(folder):
        return set()
    entries = [*record["manifest"]["files"], *record["manifest"].get("provenance", [])]
    there = (one for one in entries if (folder / one["name"]).is_file())
    same = {one["name"] for one in there if one["sha256"].startswith(file_digest(folder / one["name"]))}
    return same and same | {CONTENTS, CARD, DATASETS_CONFIG}


def write_export(
    workspace: Workspace, node: Node, versions: Mapping[str, Version], folder: Place, card: str | None = None
) -> None:
    """Write an export in place of the folder. With a `card`, the graph and published build are not read."""
    version, is_own = versions[node.key], folder == workspace.settings.target.export / node.name
    known = names_on_record(workspace, node.name) if is_own else set()
    was_exported = is_own and export_key(workspace, node.name) in workspace.store.manifest.derived
    check_export(folder, known, was_exported)
    workspace.engines.verify(node, [version])
    with (
        workspace.console.progress(f"export {node.name}") as progress,
        _fresh(folder, version, known, workspace.store.confirm_lock) as fresh,
    ):
        if files := _copied_in_passing(workspace, node, versions, fresh, progress):
            listed = listing({"jsonl": files})
        else:
            stored = _as_parts(workspace, node, version, progress)
            writer = FileWriter(workspace, node, {**versions, node.key: stored}, fresh, progress)
            formats = as_list(node.config["export"])
            forms = dict.fromkeys("parquet" if form == "huggingface" else form for form in formats)
            listed = listing({form: writer.write(form) for form in forms})
        write_json(fresh / CONTENTS, {"model": node.name, "rows": version.rows, **listed})
        if card is None:
            card = data_card(workspace, node, versions, listed, partial(redacted, workspace))
        _write_card(fresh, card, listed["files"], _gets_readme(node, folder, known))
        if REVISION in node.config:
            _write_datasets_config(fresh, listed["files"], as_list(node.config["export"]))
    has_documents = any(has_column(version, name) for name in ("text", "tokens", "messages"))
    if has_documents and not has_column(version, "doc_id"):
        said = f"{node.name} has no doc_id, so its provenance holds only what its own columns say"
        workspace.console.log("info", said)


def export_again(
    workspace: Workspace, name: str, record: ExportRecord, versions: Mapping[str, Version], folder: Place
) -> bool:
    """Repeat a recorded export, and return whether it is identical. The card notes later take-downs."""
    card = record["card"]
    if versions[name].rows != record["manifest"]["rows"] and _TAKEN_DOWN not in card:
        card += _TAKEN_DOWN
    path = Path("models", f"{name}.sql")
    node = Node("model", name, workspace.settings.name, path, config=record["config"])
    write_export(workspace, node, versions, folder, card)
    workspace.console.log("info", f"Exported {name} to {folder}", "Exported", path=str(folder))
    if folder == workspace.settings.target.export / name:
        workspace.store.manifest.derived[export_key(workspace, name)] = ""  # the next build looks again
        note_export(workspace.store, versions[name], record["config"], folder)
    return read_export(folder) == {key: record[key] for key in ("card", "manifest")}


def _gets_readme(node: Node, folder: Place, known: Collection[str] = ()) -> bool:
    """Say whether to write a README for Hugging Face. One that the user has edited stays as it is."""
    is_there = isinstance(folder, Path) and (folder / README).exists()
    is_users = is_there and not ownership(folder, "export", known)(README)
    return "huggingface" in as_list(node.config["export"]) and not is_users


def _write_card(folder: Place, card: str, entries: list[Entry], with_readme: bool) -> None:
    header = f"---\n{datasets_config(entries, 'parquet')}---\n\n"
    texts = {CARD: card} | ({README: header + card} if with_readme else {})
    for name, text in texts.items():
        with replacing(folder / name) as path:
            path.write_text(text, encoding="utf-8")


def _write_datasets_config(folder: Place, entries: list[Entry], formats: list[str]) -> None:
    """Name the data files for `datasets`, which would also load the manifest and the provenance."""
    suffixes = set(map(suffix_of, entries))
    whole = (name for form in formats for name in (form, f"{form}.jsonl") if name in suffixes)
    if "huggingface" not in formats and (suffix := next(whole, None)):
        with replacing(folder / DATASETS_CONFIG) as path:
            path.write_text(datasets_config(entries, suffix))


def _contents(folder: Place, names: Collection[str]) -> object:
    if isinstance(folder, Path):
        statuses = {name: (folder / name).stat() for name in names if (folder / name).exists()}
        files = sorted((name, one.st_size, one.st_mtime_ns) for name, one in statuses.items())
        return files, (folder / README).exists()
    prefix = published_prefix(folder)
    return prefix and (prefix, (folder / prefix).sizes())


@contextmanager
def _fresh(
    folder: Place, version: Version, known: Collection[str], confirm_lock: Callable[[], None]
) -> Iterator[Place]:
    """Yield an empty folder, and publish it on success. S3 cannot rename one, so a pointer file names it."""
    if isinstance(folder, Path):
        with replacing_export(folder, known) as temporary:
            yield temporary
            remove_temporaries(temporary, "", f"{PROVENANCE_FOLDER}/")  # left by a task that was retried
        return
    previous, fresh = published_prefix(folder), folder / f"export-{uuid.uuid4().hex[:12]}"
    yield fresh
    # Readers take every file that the pointer lists for data, so these are left out.
    no_data = (CONTENTS, CARD, README, DATASETS_CONFIG, PROVENANCE_FOLDER)
    sizes = {name: size for name, size in fresh.sizes().items() if name.partition("/")[0] not in no_data}
    files = [{"url": str(fresh / name), "bytes": size} for name, size in sorted(sizes.items())]
    confirm_lock()
    write_json(folder / POINTER, {"prefix": fresh.name, "rows": version.rows, "files": files})
    for old in children(folder):
        if old.name not in (POINTER, fresh.name, previous):
            remove_ours(folder, "export", old.name)


def _as_parts(workspace: Workspace, node: Node, version: Version, progress: Progress) -> Version:
    """Store a view's rows as temporary parts, which the next clean-up removes."""
    if not version.sql:
        return version
    from etl.engines.write_plan import plan_writing

    engine, (query, output) = workspace.engines.for_node(node), _query_of(workspace, node, version, progress)
    parts, _, tasks = engine.write(plan_writing(query, output, engine.udfs), output)
    continued = [at for at in range(1, len(tasks)) if tasks[at] is tasks[at - 1]]
    stored = replace(version, sql=None, parts=parts, facts={CONTINUED: continued})
    workspace.store.verify_parts(version.relation, parts)
    return stored


def _copied_in_passing(
    workspace: Workspace, node: Node, versions: Mapping[str, Version], folder: Place, progress: Progress
) -> Files | None:
    """Stream a view straight into local JSONL files, at half the cost. Return None if it cannot be."""
    from etl.engines.spool import read
    from etl.export.provenance import givers_of, origins_sql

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

    engine = workspace.engines.for_node(node)
    query = engine.prepare(view.sql_on(engine.name), workspace.store.parents_of(view))
    return query, Output(view.relation, view.columns, progress, view.id)
