"""Measure what takes the disk, for `etl du`. Each file is counted once, at its actual size."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from etl._user_cache import answers_path, cache_folder
from etl.display import format_table, in_units, printable
from etl.project.profiles import EMPTY_AREA, TRIAL_AREA, Target
from etl.store.files import TEMPORARY_PREFIX, Place, free_bytes, sizes_below
from etl.store.store import PUBLISHED, Store
from etl.workspace.stored_failures import FAILURES

_AREAS = {
    "store": "what the builds hold",
    "unreached": "of stopped or running builds; a build that succeeds deletes it",
    "remembered": "UDFs' results",
    "exports": "",
    "warehouse": "with the tests' stored failures",
    "sample": "of --sample and --empty",
    "tune": "of etl tune",
    "other": "manifests, compiled SQL, pages, and files that are not ours",
}
_STORED_KINDS = ("versions", "parts", "artifacts")
# Smaller models share a line of the text.
_LISTED_SHARE = 0.001


@dataclass
class Model:
    published: int = 0
    # What only other builds, or an append-only source itself, hold.
    kept: int = 0
    unreached: int = 0
    export: int = 0

    @property
    def total(self) -> int:
        return self.published + self.kept + self.unreached + self.export


@dataclass
class Build:
    bytes: int = 0
    # What giving it up would free.
    exclusive: int = 0


@dataclass
class Usage:
    models: dict[str, Model] = field(default_factory=dict)
    builds: dict[str, Build] = field(default_factory=dict)
    areas: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_AREAS, 0))
    total: int = 0
    # Shared with other projects, and so not in the total.
    shared: dict[str, int] = field(default_factory=dict)
    free: dict[str, int] = field(default_factory=dict)


def measure(target: Target) -> Usage:
    counter = _Counter(target)
    places = (target.path, target.store, target.export)
    files = {
        f"{place}/{name}": size for place in _outermost(places) for name, size in sizes_below(place).items()
    }
    usage = counter.usage
    for path, size in files.items():
        usage.areas[counter.count(path, size)] += size
    usage.total = sum(files.values())
    usage.models = dict(sorted(usage.models.items(), key=lambda item: (-item[1].total, item[0])))
    usage.shared = _shared(counter.store)
    named = zip(("target_path", "store", "export", "spill"), (*places, target.spill), strict=True)
    usage.free = {name: free_bytes(place) for name, place in named if isinstance(place, Path)}
    return usage


class _Counter:
    def __init__(self, target: Target) -> None:
        self._target = target
        self.store = target.open_store()
        self.usage = Usage()
        # By relation, and the key of a part or the id of a version.
        self._holders: dict[tuple[str, str], set[str]] = defaultdict(set)
        for label, build in _builds(self.store).items():
            self.usage.builds[label] = Build()
            for version in self.store.reachable(build.items()):
                for key in (version.id, *(part.key for part in version.parts)):
                    self._holders[version.relation, key].add(label)
        for folder in self.store.relation_folders():
            for part in self.store.held_parts(folder.name):
                self.usage.builds.setdefault("append-only sources", Build())
                self._holders[folder.name, part.key].add("append-only sources")

    def count(self, path: str, size: int) -> str:
        """Add a file to its model and its builds, and name its area."""
        target = self._target
        top, stored, exported = (_within(path, one) for one in (target.path, target.store, target.export))
        if top[:1] in (["sample"], [EMPTY_AREA]) or [".sample"] in (stored[:1], exported[:1]):
            return "sample"
        if top[:1] == [FAILURES] and not stored and not exported:
            return "warehouse"
        if top[:1] == [TRIAL_AREA]:
            return "tune"
        if any(name.startswith(TEMPORARY_PREFIX) for name in (*top, *stored, *exported)):
            return "unreached"
        if stored[:1] == [".remembered"] or (stored[1:2] == ["results"] and stored[0] != ".pins"):
            return "remembered"
        if len(stored) > 2 and stored[1] in _STORED_KINDS and not stored[0].startswith("."):
            return self._count_stored(stored[0], stored[2].partition(".")[0], size)
        # The store may lie within the exports' folder.
        if len(exported) > 1 and not 0 < len(stored) < len(exported):
            self.usage.models.setdefault(exported[0], Model()).export += size
            return "exports"
        return "warehouse" if len(top) == 1 and top[0].startswith("warehouse.duckdb") else "other"

    def _count_stored(self, relation: str, key: str, size: int) -> str:
        model, holders = self.usage.models.setdefault(relation, Model()), self._holders.get((relation, key))
        if not holders:
            model.unreached += size
            return "unreached"
        if PUBLISHED in holders:
            model.published += size
        else:
            model.kept += size
        for build in map(self.usage.builds.__getitem__, holders):
            build.bytes += size
            build.exclusive += size * (len(holders) == 1)
        return "store"


def _builds(store: Store) -> dict[str, dict[str, str]]:
    """Return the store's builds by label, and the other versions that clean-up spares."""
    builds = store.builds()
    earlier = {pair for label, one in builds.items() if not label.startswith("pin ") for pair in one.items()}
    replaced = dict(store.replaced().items() - earlier)
    others = {"replaced versions": replaced, "failed a gate": store.manifest.unpublished}
    return builds | {label: build for label, build in others.items() if build}


def _within(path: str, folder: Place) -> list[str]:
    prefix = f"{str(folder).rstrip('/')}/"
    return path.removeprefix(prefix).split("/") if path.startswith(prefix) else []


def _outermost(places: Sequence[Place]) -> list[Place]:
    """Drop the places that lie inside another. A symlink stays, since a walk does not follow it."""
    return [
        place
        for place in places
        if (isinstance(place, Path) and place.is_symlink())
        or not any(_within(str(place), other) for other in places if other != place)
    ]


def _shared(store: Store) -> dict[str, int]:
    sizes = {"spill": sum(size for folder in store.spill.folders() for size in sizes_below(folder).values())}
    with suppress(RuntimeError):  # the user has no home
        answers = [Path(f"{answers_path()}{ending}") for ending in ("", "-wal", "-shm")]
        sizes["llm_cache"] = sum(path.stat().st_size for path in answers if path.is_file())
        cache = cache_folder("")
        sizes["code_cache"] = sum(
            size for name, size in sizes_below(cache).items() if cache / name not in answers
        )
    return sizes


def as_text(usage: Usage) -> str:
    large = {name: one for name, one in usage.models.items() if one.total >= usage.total * _LISTED_SHARE}
    if len(small := [one for name, one in usage.models.items() if name not in large]) > 1:
        columns = zip(*(vars(one).values() for one in small), strict=True)
        large[f"({len(small)} smaller)"] = Model(*map(sum, columns))
    else:
        large = usage.models
    models = [[name, *map(_cell, [*vars(one).values(), one.total])] for name, one in large.items()]
    builds = [[label, _cell(one.bytes), _cell(one.exclusive)] for label, one in usage.builds.items()]
    areas = [[name, _cell(size), _AREAS[name]] for name, size in usage.areas.items()]
    tables = [
        format_table(["model", "published", "also kept", "unreached", "export", "total"], models),
        format_table(["build", "holds", "only it holds"], builds),
    ]
    lines = (
        f"{title}: {', '.join(f'{name} {in_units(size)}' for name, size in sizes.items()).replace('_', ' ')}"
        for title, sizes in (("Shared with other projects", usage.shared), ("Free", usage.free))
    )
    total = format_table(["area", "size", ""], [*areas, ["total", _cell(usage.total), ""]], width=80)
    return printable("\n\n".join([*(tables if models else ["Nothing is built."]), total, "\n".join(lines)]))


def _cell(size: int) -> str:
    return f"{in_units(size) if size else '-':>9}"
