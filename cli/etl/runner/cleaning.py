"""`etl clean`, and which files under a target path are ours to delete."""

from pathlib import Path

from etl.errors import ProjectError, counted
from etl.project.profiles import TRIAL_AREA, Options, Target
from etl.project.settings import load_settings
from etl.runner.console import Console
from etl.sources.files import is_url
from etl.sources.held import Held
from etl.store.files import Place, remove, remove_temporaries
from etl.store.lock import locked
from etl.store.store import Store

DERIVED = (
    "compiled",
    "manifest.json",
    "run_results.json",
    "report.html",
    "docs.html",
    "spark.log",
    "warehouse.duckdb.wal.old",
)
_COSTLY = ("store", "export", "profile.json", "timings.json", "warehouse.duckdb", "warehouse.duckdb.wal")


def clean(options: Options, console: Console, everything: bool, is_forced: bool = False) -> None:
    """Only the tool's own files go, since --target-path may be any folder."""
    target = load_settings(options).target
    path = target.path
    if everything and target.owns_store and not is_forced:
        _refuse_to_lose(target.open_store())
    for area in (path / "sample", path):
        # Each build leaves the lock file, so a folder without one is not ours.
        if (area / ".lock").exists() or (area == path and (area / "compiled").exists()):
            with locked(area, console.once):
                for name in (*DERIVED, *(_COSTLY if everything else ())):
                    remove(area / name)
    if everything and (path / TRIAL_AREA / ".lock").exists():
        with locked(path / TRIAL_AREA, console.once):
            for name in ("compiled", "searches", *_COSTLY):
                remove(path / TRIAL_AREA / name)
    kept = "" if everything else " The store, the warehouse and the exports stay; --all removes them."
    if named := [
        str(place) for place in (target.store, target.export) if not str(place).startswith(f"{path}/")
    ]:
        kept += f" What the profile names is never removed: {', '.join(named)}."
    console.log("info", f"Cleaned {path}.{kept}")


def _refuse_to_lose(store: Store) -> None:
    """What no build could make again."""
    kept = [f"the pin {pin.name}" for pin in store.pins.all()]
    for source in (folder.name for folder in store.relation_folders() if "." in folder.name):
        places = [file.place for file in Held.load(store, source).files.values()]
        if gone := sum(not is_url(place) and not Path(place).exists() for place in places):
            kept.append(f"the only copy of {counted(gone, 'file')} of {source}")
        if remote := sum(map(is_url, places)):
            kept.append(f"what may be the only copy of {counted(remote, 'remote file')} of {source}")
    if kept:
        fix = "to delete these too, pass --force"
        raise ProjectError(f"the store holds {', '.join(kept)}", file=store.root, fix=fix)


def side_areas(target: Target) -> list[Place]:
    """Where samples, trials and comparisons have left data of their own."""
    local = [
        area for name in ("sample", TRIAL_AREA, ".diff") if ((area := target.path / name) / ".lock").exists()
    ]
    return [*local, *(place / ".sample" for place in (target.store, target.export))]


def empty_area(area: Place, console: Console) -> None:
    """A search's trials stay, since they are only settings and scores."""
    if not isinstance(area, Path) or area.name == ".sample":
        remove(area)
        return
    with locked(area, console.once):
        remove_temporaries(area, "")
        for name in (*DERIVED, *_COSTLY, "work"):
            remove(area / name)
