"""Manage the folders for rows that do not fit in memory. Nothing there is ever renamed into the store."""

import fcntl
import os
import re
import shutil
import threading
import uuid
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from etl.errors import EtlError

_PREFIX = ".etl-spill-"
_OURS = re.compile(rf"{re.escape(_PREFIX)}[0-9a-f]{{12}}")


class Spill:
    """Hands out spill paths. In a `shared` folder each process locks its own; unlocked ones are leftovers."""

    def __init__(self, scratch: Path, shared: Path | None = None) -> None:
        self._scratch = scratch
        self._shared = shared
        self._own: tuple[Path, Callable[[], object]] | None = None
        self._claiming = threading.Lock()

    def new_path(self) -> Path:
        """Return an unused path in a folder that exists."""
        if self._shared is None:
            self._scratch.mkdir(parents=True, exist_ok=True)
            return self._scratch / uuid.uuid4().hex
        with self._claiming:
            self._own = self._own or self._claim(self._shared)
            return self._own[0] / uuid.uuid4().hex

    def release(self) -> None:
        with self._claiming:
            if self._own:
                self._own[1]()
            self._own = None

    def folders(self) -> list[Path]:
        """List the spill folders in the shared folder, of running and killed commands of any project."""
        found = self._shared.glob(f"{_PREFIX}*") if self._shared else []
        return [path for path in found if _OURS.fullmatch(path.name) and not path.is_symlink()]

    def sweep(self) -> None:
        for folder in self.folders():
            # Over NFS a process is granted a lock that it already holds.
            if not self._own or folder != self._own[0]:
                with suppress(OSError):  # in use, or another user's
                    _discard(folder, _lock(folder), os.getpid())

    def _claim(self, shared: Path) -> tuple[Path, Callable[[], object]]:
        try:
            shared.mkdir(parents=True, exist_ok=True)
            while True:
                folder = shared / f"{_PREFIX}{uuid.uuid4().hex[:12]}"
                folder.mkdir(mode=0o700)
                # Until it is locked, another build may take it for a leftover.
                with suppress(FileNotFoundError, BlockingIOError):
                    return folder, weakref.finalize(self, _discard, folder, _lock(folder), os.getpid())
        except OSError as error:
            fix = "set `spill` in the profile to a folder that you can write to"
            raise EtlError(f"cannot spill here: {error.strerror}", file=shared, fix=fix) from error


def _lock(folder: Path) -> int:
    descriptor = os.open(folder / ".lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not os.path.samestat(os.fstat(descriptor), os.stat(folder / ".lock")):
            raise FileNotFoundError
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _discard(folder: Path, descriptor: int, owner: int) -> None:
    if os.getpid() == owner:  # not in a forked worker
        shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)
        with suppress(OSError):
            folder.rmdir()  # NFS keeps a file for as long as it is open
