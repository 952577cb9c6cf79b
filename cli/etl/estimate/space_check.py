"""Stop a long build before it starts, if it will not fit on its disks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from etl.console import Console
from etl.display import in_units
from etl.engines.spark.requirements import is_submitted
from etl.errors import EtlError, ProjectError
from etl.ingest.pinned_sources import reads_pin
from etl.ingest.source_files import SourceFiles
from etl.project.nodes import Node
from etl.runner.builder import Job
from etl.sources.files import is_url
from etl.store.files import free_bytes, nearest_existing, tells_its_size
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace, reading

if TYPE_CHECKING:
    from etl.estimate.disk_plan import Step

# With smaller sources, a build takes little longer than estimating it would.
_LONG_BYTES = 10_000_000
# With this many times the sources' size free, nothing is estimated.
_AMPLE = 100


@dataclass
class Disk:
    path: Path
    free: int
    # The most that the build adds at one time: in all, and for each use.
    needed: int = 0
    uses: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        uses = ", ".join(f"{use} {in_units(size)}" for use, size in self.uses.items() if size)
        return f"about {in_units(self.needed)} at {self.path} ({uses}), where {in_units(self.free)} is free"


def check_space(workspace: Workspace, job: Job) -> None:
    """Refuse a build that is estimated not to fit. The caller must hold the lock."""
    if workspace.settings.options.sample or workspace.settings.options.empty or is_submitted():
        return
    if (volume := _volume_if_stale(workspace, job)) < _LONG_BYTES:
        return
    if all(free_bytes(place) > volume * _AMPLE for place in _places(workspace).values()):
        return
    workspace.store.sweep()  # what a killed build left is not in the way
    disks, basis = _estimate(workspace, job)
    if short := [disk for disk in disks if disk.needed > disk.free]:
        cause = f"this build needs {'; and '.join(map(str, short))}. {basis} Nothing was built"
        raise ProjectError(cause, fix=_ways_out(short))


def show_estimate(state: ProjectState, job: Job) -> None:
    if state.settings.options.sample:
        return
    disks, basis = _estimate(state, job)
    for disk in disks:
        fits = disk.needed <= disk.free
        said = f"Would need {disk}. {basis}" + ("" if fits else f"\nIt will not fit: {_ways_out([disk])}")
        state.console.log("info" if fits else "warn", said, "WouldNeed", **vars(disk), fits=fits)


def _volume_if_stale(workspace: Workspace, job: Job) -> int:
    """Return the bytes of the sources, or 0 if the records alone show that nothing is stale."""
    volume, is_stale = 0, job.full_refresh
    for node in map(workspace.graph.nodes.__getitem__, job.relations):
        published = workspace.store.published(node.name)
        if node.kind != "source":
            is_stale = is_stale or _may_be_stale(workspace, node)
        elif reads_pin(node):
            with suppress(EtlError):
                reached = workspace.store.reachable(published.parents.items() if published else [])
                volume += sum(version.stored_bytes for version in reached)
        else:
            volume += published.stored_bytes if published else 0
            with suppress(EtlError, OSError):  # for the build to report
                files = SourceFiles(workspace, node, job.full_refresh and node.key in job.selected)
                # Asking again would list a remote folder twice.
                if files.existing() or any(is_url(file.location) for file in files.files):
                    workspace.located[node.key] = files
                if not files.existing():
                    volume, is_stale = volume + sum(file.size for file in files.unread), True
    return volume if is_stale else 0


def _may_be_stale(state: ProjectState, node: Node) -> bool:
    manifest, published = state.store.manifest, state.store.published(node.name)
    if not published or manifest.checksums.get(node.unique_id) != node.checksum:
        return True
    exports = state.settings.target.export
    if node.config.get("export") and isinstance(exports, Path) and not (exports / node.name).exists():
        return True
    is_behind = any(manifest.published.get(name) != read for name, read in published.parents.items())
    return is_behind and not node.config.get("frozen")


def _places(state: ProjectState) -> dict[str, Path]:
    target = state.settings.target
    spill = target.spill or (target.store if isinstance(target.store, Path) else target.path)
    places = {"store": target.store, "exports": target.export, "spill": spill, "warehouse": target.path}
    return {use: place for use, place in places.items() if isinstance(place, Path) and tells_its_size(place)}


def _estimate(state: ProjectState, job: Job) -> tuple[list[Disk], str]:
    from etl.estimate.disk_plan import Sizer  # imports the engine

    with reading(state.settings.options, Console(quiet=True)) as looking:
        sizer = Sizer(looking, job)
        steps = sizer.steps()
    by_device: dict[int, Disk] = {}
    places = _places(state)
    for use, place in places.items():
        disk = by_device.setdefault(nearest_existing(place).stat().st_dev, Disk(place, free_bytes(place)))
        disk.uses[use] = _peak(steps, [use])
        if use == "warehouse" and disk.path.is_relative_to(place):
            disk.path = place
    for disk in by_device.values():
        disk.needed = _peak(steps, list(disk.uses))
    return [disk for disk in by_device.values() if disk.needed], sizer.basis


def _peak(steps: Sequence["Step"], uses: Sequence[str]) -> int:
    used = peak = 0.0
    for step in steps:
        used += step.bytes * (step.use in uses)
        peak = max(peak, used)
    return round(peak)


def _ways_out(disks: Sequence[Disk]) -> str:
    uses = {use for disk in disks for use, size in disk.uses.items() if size > disk.needed / 20}
    keys = [f"`{use.removesuffix('s')}`" for use in ("store", "exports", "spill") if use in uses]
    ways = ["free some space (`etl du` shows what holds it)"]
    ways += [f"put {' or '.join(keys)} on another disk in the profile"] if keys else []
    ways += ["set `compression: zstd:9` there"] if "store" in uses else []
    return f"{'; '.join(ways)}; or select less. If the estimate is wrong, pass --no-space-check"
