"""Find the two builds to compare, among those that are already stored."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from etl.drops.stages import Stages
from etl.engines.duckdb_engine import DuckDBEngine
from etl.errors import ProjectError, suggest
from etl.project.settings import load_settings
from etl.store.pins import PIN_PREFIX
from etl.store.records import Version
from etl.store.store import Store
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace


@dataclass
class Side:
    label: str
    versions: Mapping[str, Version]
    engine: DuckDBEngine
    failed: list[str] = field(default_factory=list)
    # Only the newer side has stages, which are asked why they drop a document.
    stages: Stages | None = None

    def run(self, model: str, start: str, end: str = "") -> list[tuple[Any, ...]]:
        """Run SQL that has the model's rows as a subquery between `start` and `end`."""
        query = self.engine.whole_of(self.versions[model])
        with self.engine.whole(query.tables, query.udfs) as connection:
            return connection.duckdb.execute(f"{start} ({query.sql}) as model {end}").fetchall()


def last_two(workspace: Workspace, models: Sequence[str]) -> tuple[Side, Side]:
    """Pair the named models' last two versions, however old. Without names, pair the last two builds."""
    store = workspace.store
    after, before = _published(store, "this target"), store.found(store.manifest.previous)
    if models:
        earlier = store.found({name: one for name, one in store.replaced().items() if name in models})
        lone = [name for name in models if name in after and name not in earlier]
        before |= earlier
    else:
        _reach_back(store, before, after)
        lone = [] if before else ["this target"]
    if lone:
        fix = "change something and build again, or compare with --base REVISION or --against TARGET"
        raise ProjectError(f"{lone[0]} has only one version", file=store.root, fix=fix)
    noun = "version" if models else "build"
    return (
        Side(f"the previous {noun}", before, workspace.engine),
        Side(f"the latest {noun}", after, workspace.engine),
    )


def _reach_back(store: Store, before: dict[str, Version], after: Mapping[str, Version]) -> None:
    """Add the parents that replaced versions read, since with --select a change takes several builds."""
    pending = [version for name, version in before.items() if name in after and version.id != after[name].id]
    while pending:
        for name, parent in store.found(pending.pop().parents).items():
            if name in before and name in after and before[name].id == after[name].id != parent.id:
                before[name] = parent
                pending.append(parent)


@contextmanager
def two_targets(workspace: Workspace, other: str) -> Iterator[tuple[Side, Side]]:
    settings, ours = workspace.settings, workspace.engine
    pin = settings.options.pin
    if other.startswith(PIN_PREFIX):
        pinned, store = workspace.store.pins.get(other.removeprefix(PIN_PREFIX)), workspace.store
        own = f"pin {pin}" if pin else "the published build"
        yield (
            Side(pinned.label, store.found(pinned.manifest.published), ours),
            Side(own, _published(store, own), ours),
        )
        return
    label, store = _store_of(workspace, other)
    if str(store.root) == str(workspace.store.root):
        raise ProjectError(
            f"{label} is the one in use", fix="name another, or choose this side with --target"
        )
    own = f"target {settings.target.name}"
    if path := settings.options.target_path:
        own = f"target path {path}"
    own = f"pin {pin}" if pin else own
    before, after = _published(store, label), _published(workspace.store, own)
    target = settings.target
    theirs = DuckDBEngine(store, ours.udfs, ours.root, ours.loader, target.workers, target.memory_limit)
    with closing(theirs):
        yield Side(label, before, theirs), Side(own, after, ours)


def _store_of(state: ProjectState, other: str) -> tuple[str, Store]:
    options, scratch = state.settings.options, state.store.scratch
    targets = state.settings.target_names
    if other in targets:
        target = load_settings(replace(options, target=other, target_path=None)).target
        return f"target {other}", target.open_store(scratch)
    if not other or not Path(other).is_dir():
        fix = suggest(other, targets, "name a file in profiles/, the target path of a build, or pin:NAME")
        raise ProjectError(f"`{other}` is neither a target nor a folder", fix=fix)
    path = Path(other).resolve()
    return f"target path {other}", Store((path / "sample" if options.sample else path) / "store", scratch)


def _published(store: Store, label: str) -> dict[str, Version]:
    if not (versions := store.all_published()):
        fix = "run `etl build` there first, with the same --sample"
        raise ProjectError(f"{label} has nothing built", file=store.root, fix=fix)
    return versions
