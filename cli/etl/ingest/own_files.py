"""Tell a build's own output from the input around it, where one folder holds both."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from etl.project.profiles import EMPTY_AREA, TRIAL_AREA
from etl.project.settings import Settings
from etl.store.files import children
from etl.store.ownership import Kind, ownership


class OwnFiles:
    def __init__(self, settings: Settings) -> None:
        target, options = settings.target, settings.options
        self._top = target.path.parent if options.sample or options.empty or options.is_trial else target.path
        areas = [self._top, self._top / "sample", self._top / EMPTY_AREA, self._top / TRIAL_AREA]
        self._usual_exports = [area / "export" for area in areas]
        stores = [area / "store" for area in areas]
        self._exports = list(self._usual_exports)
        for places, named in ((stores, target.store), (self._exports, target.export)):
            places += [named.parent if named.name == ".sample" else named] if isinstance(named, Path) else []
        self._folders: list[tuple[Path, Kind]] = [(area, "target") for area in areas]
        self._folders += [(store, "store") for store in stores]
        self._prefixes = tuple(f"{folder}/" for folder in (self._top, *stores, *self._exports))
        self._real: dict[str, str] = {}

    def is_output(self, base: str, file: str) -> bool:
        """Return whether a build wrote a file, unless the source's `base` points into an export or store."""
        real_base = self._real.get(base) or self._real.setdefault(base, os.path.realpath(base))
        if not (path := real_base + file.removeprefix(base)).startswith(self._prefixes):
            return False
        if any(map(Path(real_base).is_relative_to, self._usual_exports)):
            return False
        if path.startswith((f"{self._top}/receipts/purge-", f"{self._top}/leaderboard.jsonl")):
            return path != real_base
        return any(
            path.startswith(prefix)
            and not (real_base + "/" * (kind == "export")).startswith(prefix)
            and is_ours(path.removeprefix(prefix))
            for prefix, kind, is_ours in self._owners
        )

    @cached_property
    def _owners(self) -> list[tuple[str, Kind, Callable[[str], bool]]]:
        exports: list[tuple[Path, Kind]] = [
            (Path(str(one)), "export") for folder in self._exports for one in children(folder)
        ]
        return [(f"{folder}/", kind, ownership(folder, kind)) for folder, kind in (*self._folders, *exports)]
