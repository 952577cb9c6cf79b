"""Carry out `etl clean`, and empty the side areas of a target path that hold copies of the data."""

from collections.abc import Collection
from pathlib import Path

from etl.console import Console
from etl.display import counted
from etl.errors import ProjectError
from etl.project.folders import folders_of
from etl.project.profiles import EMPTY_AREA, TRIAL_AREA, Options, Target
from etl.project.settings import load_settings
from etl.runner.results import STRICT_RESULTS
from etl.runner.takedown_binding import names_doc_ids
from etl.sources.files import is_url
from etl.sources.held import Held
from etl.store.files import Place, children, remove, remove_temporaries
from etl.store.lock import locked
from etl.store.ownership import is_target, remove_export, remove_ours
from etl.store.store import Store
from etl.workspace.dbt_names import WAREHOUSE, unlink_database
from etl.workspace.stored_failures import FAILURES

DERIVED = (
    "compiled",
    "manifest.json",
    "run_results.json",
    STRICT_RESULTS,
    "report.html",
    "docs.html",
    "spark.log",
)
_COSTLY = ("profile.json", "timings.json", FAILURES, WAREHOUSE)


def clean_target(options: Options, console: Console, everything: bool, is_forced: bool = False) -> None:
    """Remove a target's files, but only those that etl wrote, since --target-path may be any folder."""
    settings = load_settings(options)
    target, path = settings.target, settings.target.path
    if everything and target.owns_store and not is_forced:
        lists = (
            folder / f"{settings.roles.takedown_list}.csv"
            for folder in folders_of(settings.root, settings.written, "seeds")
        )
        has_purged = any(path.glob("receipts/purge-*.json"))
        _refuse_to_lose(target.open_store(), has_purged or any(map(names_doc_ids, lists)))
    named = [place for place in (target.store, target.export) if not str(place).startswith(f"{path}/")]
    for area in filter(is_target, (path / "sample", path / EMPTY_AREA, path)):
        with locked(area, console.once):
            _remove_data(area) if everything else remove_derived(area)
    if everything:
        unlink_database(target)
    if everything and is_target(trials := path / TRIAL_AREA):
        with locked(trials, console.once):
            _remove_data(trials, ["searches"])
    kept = "" if everything else " The store, the warehouse and the exports stay; --all removes them."
    if named:
        kept += f" What the profile names is never removed: {', '.join(map(str, named))}."
    console.log("info", f"Cleaned {path}.{kept}")


def remove_derived(area: Path) -> None:
    for name in DERIVED:
        remove_ours(area, "target", name)
    remove_ours(area, "target", f"{WAREHOUSE}.wal.old")


def _remove_data(area: Path, more: Collection[str] = ()) -> None:
    remove_temporaries(area, "")
    remove_derived(area)
    for name in (f"{WAREHOUSE}.wal", *_COSTLY, *more):
        remove_ours(area, "target", name)
    _remove_exports(area / "export")
    remove_ours(area / "store", "store")


def _remove_exports(folder: Place) -> None:
    for export in children(folder):
        remove_export(export)
    if isinstance(folder, Path):
        remove_temporaries(folder, "")
        if folder.is_dir() and not folder.is_symlink() and not children(folder):
            folder.rmdir()


def _refuse_to_lose(store: Store, remembers: bool) -> None:
    """Refuse to delete a store that holds something which no build could make again."""
    kept = [f"the pin {pin.name}" for pin in store.pins.all()]
    for source in (folder.name for folder in store.relation_folders() if "." in folder.name):
        places = [file.place for file in Held.load(store, source).files.values()]
        if gone := sum(not is_url(place) and not Path(place).exists() for place in places):
            kept.append(f"the only copy of {counted(gone, 'file')} of {source}")
        if remote := sum(map(is_url, places)):
            kept.append(f"what may be the only copy of {counted(remote, 'remote file')} of {source}")
    if remembers and any(one.materialized == "incremental" for one in store.all_published().values()):
        kept.append("what the take-downs remember of the texts that were purged or listed by doc_id")
    if kept:
        fix = "to delete these too, pass --force"
        raise ProjectError(f"the store holds {', '.join(kept)}", file=store.root, fix=fix)


def side_areas(target: Target) -> list[Place]:
    """List the folders where samples, trials and comparisons keep data of their own."""
    local = [
        area for name in ("sample", EMPTY_AREA, TRIAL_AREA, ".diff") if is_target(area := target.path / name)
    ]
    return [*local, *(place / ".sample" for place in (target.store, target.export))]


def empty_area(area: Place, console: Console) -> None:
    """Delete a side area's data. A search's trials stay, since they are only settings and scores."""
    if not isinstance(area, Path) or area.name == ".sample":
        remove_ours(area, "store")
        _remove_exports(area)
        return
    with locked(area, console.once):
        _remove_data(area)
        if area.name == ".diff":
            remove(area / "work")
