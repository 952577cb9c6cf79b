"""A pin is a build that has a name, and that clean-up spares."""

import re
from dataclasses import asdict, dataclass, field
from typing import Any

from etl.display import excerpt
from etl.errors import ProjectError, suggest
from etl.store.checksums import copies_of, read_vital, write_record
from etl.store.files import Place, children, remove
from etl.store.ownership import remove_ours
from etl.store.records import Manifest

PIN_PREFIX = "pin:"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")


@dataclass
class Pin:
    name: str
    pinned_at: str
    manifest: Manifest
    # By exported model: its `config`, its `card`, and its `manifest` with each file's checksum.
    exports: dict[str, dict[str, Any]]
    # Where `etl export` wrote it, so that a purge can name those copies.
    exported_to: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return f"pin {self.name}"


class Pins:
    def __init__(self, store: Place) -> None:
        self._store = store
        self._folder = store / ".pins"

    def paths(self) -> list[Place]:
        return [folder / "pin.json" for folder in children(self._folder)]

    def all(self) -> list[Pin]:
        """Return every pin, the oldest first."""
        pins = filter(None, (self.find(path.name) for path in children(self._folder)))
        return sorted(pins, key=lambda pin: (pin.pinned_at, pin.name))

    def find(self, name: str) -> Pin | None:
        def parse(saved: dict[str, Any]) -> Pin:
            return Pin(manifest=Manifest(**saved.pop("manifest")), **saved)

        return read_vital(self._folder / name / "pin.json", parse) if _NAME.fullmatch(name) else None

    def get(self, name: str) -> Pin:
        if pin := self.find(name):
            return pin
        names = [pin.name for pin in self.all()]
        fix = suggest(name, names) if names else "`etl pin NAME` makes one; check --target and --target-path"
        raise ProjectError(f"there is no pin {excerpt(name)}", file=self._folder, fix=fix)

    def check_free(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            fix = "start with a letter or digit, and go on with those, `.`, `_` and `-`"
            raise ProjectError(f"{excerpt(name)} cannot name a pin", fix=fix)
        if self.find(name):
            fix = f"choose another name, or give that build up with `etl unpin {name}`"
            raise ProjectError(f"there already is a pin `{name}`", fix=fix)

    def save(self, pin: Pin) -> None:
        write_record(self._folder / pin.name / "pin.json", asdict(pin))

    def remove(self, name: str) -> None:
        for copy in copies_of(self._folder / name / "pin.json"):
            remove(copy)
        remove_ours(self._store, "store", f".pins/{name}")

    def making(self, name: str) -> dict[str, Any]:
        """Return the vars, code and libraries that the pinned build was made with."""
        if (making := read_vital(path := self.making_path(self.get(name).name))) is None:
            raise ProjectError("this file of the store is missing", file=path, fix="restore it from a backup")
        return making

    def making_path(self, name: str) -> Place:
        return self._folder / name / "making.json"

    def definition_path(self, name: str, relation: str) -> Place:
        return self._folder / name / "recipes" / f"{relation}.json"
