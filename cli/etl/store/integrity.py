"""Check that stored files are still as they were written."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from etl.errors import EtlError
from etl.store.checksums import checksum_of
from etl.store.files import Place, size_of
from etl.store.records import Part
from etl.store.s3 import S3Path

# Runs a function on other machines, as an engine's `spread` does.
Spread = Callable[[Callable[[Any, Any], Any], Sequence[Any]], Iterator[Any]]

# Below this size, reading the files here takes less time than starting a job.
_WORTH_SPREADING_BYTES = 1 << 30
_FILES_TO_A_TASK = 8


class DamageError(EtlError):
    """A stored file is missing or fails its checksum. A build responds by making it again."""

    def __init__(self, root: Place, names: Sequence[str]) -> None:
        more = f", and so are {len(names) - 1:,} more" if names[1:] else ""
        fix = "run `etl build`, which makes it again if it can; otherwise restore it from a backup"
        cause = f"this stored file is missing or does not match its checksum{more}"
        super().__init__(cause, file=root / names[0], fix=fix)
        self.names = names


class StoredFile(NamedTuple):
    name: str  # its path in the store
    bytes: int
    checksum: str


def part_files(relation: str, parts: Iterable[Part]) -> list[StoredFile]:
    return [StoredFile(f"{relation}/parts/{part.key}.parquet", part.bytes, part.checksum) for part in parts]


class Integrity:
    def __init__(self, root: Place, damaged: Callable[[], list[str]]) -> None:
        """`damaged` returns the manifest's list of the files that have failed their checksums."""
        self._root = root
        self._damaged = damaged
        self._verified: set[StoredFile] = set()
        self._listed: dict[str, dict[str, int]] = {}

    def are_there(self, files: Iterable[StoredFile], record: Place | None = None) -> bool:
        """Check files by their sizes. Only one that failed before, or is newer than `record`, is read."""
        recorded = os.stat(record).st_mtime_ns if isinstance(record, Path) else None
        known, doubtful = set(self._damaged()), []
        for file in files:
            try:
                size, written = self._status(file.name)
            except (FileNotFoundError, NotADirectoryError):
                return False
            if size != file.bytes:
                return False
            if file.name in known or (recorded is not None and written > recorded and file.checksum):
                doubtful.append(file)
        if self.failing(doubtful):
            return False
        if doubtful and isinstance(record, Path):
            with suppress(OSError):  # the store may be read-only
                os.utime(record)
        return True

    def failing(self, files: Iterable[StoredFile], spread: Spread | None = None) -> list[str]:
        """Return the names of the files that fail their checksums. One that passes is not read again."""
        if not (unread := [file for file in dict.fromkeys(files) if file not in self._verified]):
            return []
        if spread and sum(file.bytes for file in unread) > _WORTH_SPREADING_BYTES:
            tasks = [unread[at : at + _FILES_TO_A_TASK] for at in range(0, len(unread), _FILES_TO_A_TASK)]
            failed = {file for found in spread(partial(_failing, self._root), tasks) for file in found}
        else:
            with ThreadPoolExecutor() as threads:
                verdicts = list(threads.map(partial(_is_sound, self._root), unread))
            failed = {file for file, is_sound in zip(unread, verdicts, strict=True) if not is_sound}
        self._verified.update(sound := set(unread) - failed)
        names, damaged = {file.name for file in failed}, self._damaged()
        damaged[:] = sorted(set(damaged) - {file.name for file in sound} | names)
        return sorted(names)

    def forget_listings(self) -> None:
        self._listed.clear()

    def _status(self, name: str) -> tuple[int, int]:
        """Return a file's size and its modification time, which is 0 on S3."""
        if not isinstance(self._root, S3Path):
            status = os.stat(f"{self._root}/{name}")
            return status.st_size, status.st_mtime_ns
        relation, _, within = name.partition("/")
        if relation not in self._listed:
            self._listed[relation] = (self._root / relation).sizes()  # a thousand to a request
        return self._listed[relation].get(within) or size_of(self._root / name), 0


def _failing(root: Place, engine: object, files: list[StoredFile]) -> list[StoredFile]:
    return [file for file in files if not _is_sound(root, file)]


def _is_sound(root: Place, file: StoredFile) -> bool:
    if not file.checksum:
        from etl.store.parts import may_be_sound  # imports Arrow

        return may_be_sound(root / file.name, is_of_source="." in file.name.partition("/")[0])
    try:
        return checksum_of(root / file.name) == file.checksum
    except FileNotFoundError:
        return False
