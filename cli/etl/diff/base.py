"""Build the working tree and a git revision on the same files, apart from all that is published."""

import glob
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from etl._processes import Child
from etl.console import Console
from etl.diff.revisions import Revision
from etl.diff.sides import Side
from etl.drops.stages import Stages
from etl.errors import EtlError, unknown_model, worded
from etl.project.config import as_list
from etl.project.profiles import Options
from etl.project.settings import Settings
from etl.runner.builder import Builder, Job
from etl.runner.results import Report
from etl.runner.validation import check_models
from etl.sources.files import is_url
from etl.store.files import remove
from etl.store.lock import locked
from etl.workspace.definitions import query_of
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace, open_workspace

# The version of each relation that was built, and the names of those that could not be.
Built = tuple[dict[str, str], list[str]]


@dataclass(frozen=True)
class _Order:
    """The instructions for the child process that builds the revision."""

    options: Options
    console: Console
    area: Path
    models: Sequence[str]
    working_root: Path
    # By source: where the working tree reads it.
    places: dict[str, dict[str, Any]]


@contextmanager
def built_with_base(state: ProjectState, name: str, models: Sequence[str]) -> Iterator[tuple[Side, Side]]:
    settings, console = state.settings, state.console
    revision = Revision(settings.root, name)
    label = f"{name} ({revision.commit[:7]})"
    with _area(state) as area:
        root = revision.copy_to(area / "revision")
        _lend_profile(settings.root, root, settings.target.name)
        _lend_packages(settings, root)
        ours = _apart(settings.options, console, area)
        # The revision may not know a var that the working tree added.
        options = replace(
            settings.options,
            project_dir=root,
            target_path=settings.target.path,
            vars={},
            remembered_vars=settings.given_vars,
        )
        places = {
            key: {one: node.config.get(one) for one in ("path", "base_url")}
            for key, node in ours.graph.nodes.items()
            if node.kind == "source"
        }
        # Python can hold only one `udfs` package. The fork comes before this process has any thread.
        order = _Order(options, console, area, models, settings.root, places)
        child = Child("fork" if sys.platform == "linux" else "spawn", _serve, order)
        try:
            known = {*_receive(child, label), *ours.graph.order}
            if unknown := [model for model in models if model not in known]:
                raise unknown_model(unknown[0], known)
            console.log("info", "Building the working tree")
            new, new_failed = _build(ours, models)
            # The other side's SQL is about to take its place in the store.
            built = ours.store.found(new)
            queries = {
                key: query_of(ours, built[key])
                for key, node in ours.graph.nodes.items()
                if node.kind == "model" and key in built
            }
            console.log("info", f"Building {label}")
            child.pipe.send(None)
            old, old_failed = _receive(child, label)
            child.end(patience_seconds=10)
            before = Side(label, ours.store.found(old), ours.engine, old_failed)
            after = Side("the working tree", built, ours.engine, new_failed)
            taken_down = settings.roles.taken_down
            after.stages = Stages(ours.graph, built, ours.project.udfs, queries.get, taken_down)
            yield before, after
        finally:
            child.end()
            ours.engines.close()


@contextmanager
def _area(state: ProjectState) -> Iterator[Path]:
    """Yield a temporary target path that starts with what the real one has built."""
    home = state.path / ".diff"
    with locked(home, state.console.once):
        remove(area := home / "work")  # left by a process that was killed
        try:
            area.mkdir()
            if isinstance(store := state.store.root, Path):
                _share(store, area / "store")
            with suppress(FileNotFoundError):
                shutil.copy(state.path / "profile.json", area)
            yield area
        finally:
            remove(area)


def _share(store: Path, copy: Path) -> None:
    """Copy a store by hard links, which is safe because its files are replaced and never written to.

    The UDFs' remembered results are the exception, and are copied. What cannot be linked is built again.
    """
    for folder, inner, names in os.walk(store):
        inner[:] = [name for name in inner if name in (".pins", ".reads") or not name.startswith(".")]
        (there := copy / Path(folder).relative_to(store)).mkdir()
        for name in names:
            if not name.startswith("."):
                with suppress(OSError):
                    os.link(Path(folder, name), there / name)
    with suppress(FileNotFoundError):
        shutil.copytree(store / ".remembered", copy / ".remembered")


def _lend_profile(working_root: Path, root: Path, target: str) -> None:
    """Copy the target's profile into a revision from before that target was added."""
    pattern = f"profiles/{glob.escape(target)}.y*ml"
    if not any(root.glob(pattern)) and not (root / "profiles").is_symlink():
        for profile in working_root.glob(pattern):
            (root / "profiles").mkdir(exist_ok=True)
            shutil.copy(profile, root / "profiles")


def _lend_packages(settings: Settings, root: Path) -> None:
    """Link in the local packages that the revision lacks, so that they are read as they are now."""
    for package in (one for one in settings.packages if not one.version):
        there = (root / os.path.relpath(package.folder, settings.root)).resolve()
        if not there.is_dir() and not (root / package.copy_at.parent).is_symlink():
            (root / package.copy_at).parent.mkdir(exist_ok=True)
            (root / package.copy_at).symlink_to(package.folder)


def _apart(options: Options, console: Console, area: Path) -> Workspace:
    """Open a workspace that writes only in the area, whatever the profile names, and exports nothing."""
    workspace = open_workspace(options, console, area=area)
    for node in workspace.graph.nodes.values():
        if node.kind == "model":
            node.config = node.config | {"export": None, "allow_empty": True}  # an empty one is a finding
    return workspace


def _build(workspace: Workspace, models: Sequence[str]) -> Built:
    """Build one side without checks, and without clean-up, since the other side shares this store."""
    graph, store = workspace.graph, workspace.store
    relations = graph.with_inputs([name for name in models or graph.order if name in graph.order])
    nodes = [graph.nodes[key] for key in relations]
    check_models(workspace, nodes)
    for node in nodes:
        if node.materialized == "incremental":  # or it would add to the rows of the other side
            store.manifest.published.pop(node.name, None)
    report = Report(workspace.console, relations)
    builder = Builder(workspace, Job(relations, set(relations)), report)
    try:
        builder.run()
    finally:
        workspace.engines.close()
    if not report.succeeded:
        report.summarize()
    failed = [key for key in relations if key not in builder.versions]
    return {name: version.id for name, version in builder.versions.items()}, failed


def _serve(pipe: Connection, order: _Order) -> None:
    try:
        workspace = _apart(order.options, order.console, order.area)
        _read_as_the_working_tree(workspace, order)
        os.chdir(workspace.settings.root)
        pipe.send(list(workspace.graph.order))
        pipe.recv()
        pipe.send(_build(workspace, order.models))
    except (EOFError, ConnectionError):
        raise
    except Exception as error:
        pipe.send(worded(error))


def _read_as_the_working_tree(state: ProjectState, order: _Order) -> None:
    def moved(entry: str) -> str:
        if is_url(entry) or Path(entry).expanduser().is_absolute():
            return entry
        for start in (order.working_root, Path.cwd()):
            if (start / entry).exists() or glob.glob(entry, root_dir=start, recursive=True):
                return os.path.relpath(start / entry, state.settings.root)
        return entry

    for key, node in state.graph.nodes.items():
        if node.kind == "source":
            config = node.config | order.places.get(key, {})
            if (base := config.get("base_url")) and not is_url(base):
                config["base_url"] = str(order.working_root / base)
            node.config = config | {"path": list(map(moved, as_list(config.get("path"))))}


def _receive(child: Child, label: str) -> Any:
    try:
        message = child.pipe.recv()
    except (EOFError, ConnectionError):
        raise EtlError(f"the process that built {label} ended: {child.ending()}") from None
    if isinstance(message, EtlError):
        message.cause = f"in {label}: {message.cause}"
        raise message
    return message
