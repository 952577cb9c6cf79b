"""The commands that look after a project's folder: clean and debug."""

import importlib.metadata
import platform
import tempfile
from pathlib import Path

from etl import __version__
from etl.engines.spark.requirements import require_spark
from etl.errors import ProjectError, counted
from etl.project.profiles import TRIAL_AREA, Options, Target
from etl.project.settings import load_settings
from etl.runner.console import Console
from etl.runner.validation import check_models
from etl.runner.workspace import reading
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


def debug(options: Options, console: Console) -> None:
    console.log("info", f"etl {__version__}, Python {platform.python_version()}, {platform.platform()}")
    libraries = ("duckdb", "sqlglot", "pyarrow", "numba", "great-expectations", "tokenizers")
    console.log("info", ", ".join(f"{name} {importlib.metadata.version(name)}" for name in libraries))
    with reading(options, console) as workspace:
        settings, target = workspace.settings, workspace.settings.target
        check_models(workspace, workspace.graph.nodes.values())
        udfs = counted(len(workspace.project.udfs.functions), "UDF")
        console.log(
            "info",
            (
                f"Project {settings.name} in {settings.root}: "
                f"{counted(len(workspace.graph.nodes), 'node')}, {udfs} [OK]"
            ),
        )
        memory = f"{target.memory_limit / 1e9:g} GB" if target.memory_limit else "DuckDB's default"
        console.log(
            "info", f"Target {target.name}: {counted(target.workers, 'thread')}, memory limit {memory} [OK]"
        )
        tempfile.TemporaryFile(
            dir=next(folder for folder in (target.path, *target.path.parents) if folder.exists())
        ).close()
        published = counted(len(workspace.store.manifest.published), "published relation")
        console.log("info", f"Target path {target.path}: writable, {published} [OK]")
        workspace.engine.fetch(workspace.engine.prepare("select 1", {}))
        console.log("info", "Connection test [OK]")
        if target.emr is not None:
            from etl.engines.emr.config import read_config

            read_config(target, target.emr)
            console.log("info", "EMR settings [OK]")
        elif workspace.on_spark(workspace.graph.nodes.values()):
            require_spark()
            with workspace.writing():
                list(workspace.spark.spread(_nothing, [None]))
                workspace.close_engine()
                workspace.store.sweep()
            console.log("info", "Spark starts, and an executor sees the store [OK]")
    console.log("info", "All checks passed.")


def _nothing(engine: object, item: None) -> None:
    pass
