"""Write and delete files, on a disk or on S3, so that a crash cannot leave the work half done."""

import ctypes
import errno
import json
import os
import re
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from etl.store.s3 import S3Path

Place = Path | S3Path

_APPEND_SECONDS = 30
TEMPORARY_PREFIX = ".tmp-"
SCRATCH = f"{TEMPORARY_PREFIX}scratch"
TEMPORARY = re.compile(rf"{SCRATCH}$|{TEMPORARY_PREFIX}[0-9a-f]{{12}}(\.|$)")


def temporary_beside(path: Place) -> Path:
    folder = path.parent if isinstance(path, Path) else Path(tempfile.gettempdir())
    if not folder.is_dir():
        standing = nearest_existing(folder)
        folder.mkdir(parents=True, exist_ok=True)
        _sync(outer for outer in folder.parents if outer.is_relative_to(standing))
    return folder / f"{TEMPORARY_PREFIX}{uuid.uuid4().hex[:12]}{path.suffix}"


def size_of(path: Place) -> int:
    return path.size() if isinstance(path, S3Path) else path.stat().st_size


def sizes_below(folder: Place) -> dict[str, int]:
    """Return each file's size by its relative path, without following links. Files may vanish meanwhile."""
    if isinstance(folder, S3Path):
        return folder.sizes()
    sizes = {}
    for parent, _, names in os.walk(folder):
        within = os.path.relpath(parent, folder)
        for name in names:
            with suppress(FileNotFoundError):
                sizes[name if within == "." else f"{within}/{name}"] = os.lstat(f"{parent}/{name}").st_size
    return sizes


def nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if os.path.exists(folder))


def free_bytes(path: Path) -> int:
    """Return the free space of the file system that holds the path, or will hold it."""
    return shutil.disk_usage(nearest_existing(path)).free


def tells_its_size(path: Path) -> bool:
    """Return whether the file system reports its size. Some remote mounts claim to have no blocks."""
    return shutil.disk_usage(nearest_existing(path)).total > 0


def children(folder: Place) -> list[Place]:
    return list(folder.iterdir()) if isinstance(folder, S3Path) or folder.is_dir() else []


def put(temporary: Path, path: Place, is_synced: bool = False) -> None:
    """Move a temporary file or folder into place. On S3, a folder appears file by file.

    With `is_synced`, the result outlasts a power cut.
    """
    if isinstance(path, S3Path):
        path.upload(temporary)
        return
    standing = nearest_existing(path.parent)
    if is_synced:
        _sync([temporary, *(temporary.rglob("*") if temporary.is_dir() else ())])
    if temporary.is_dir() and path.exists():
        _exchange(temporary, path)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.replace(temporary, path)
    if is_synced:
        _sync(folder for folder in path.parents if folder.is_relative_to(standing))


def copy(source: Path, path: Place) -> None:
    if isinstance(path, S3Path):
        path.upload(source)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, path)


def remove(path: Place) -> None:
    if isinstance(path, S3Path):
        path.remove()
    elif path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_temporaries(root: Path, *folders: str) -> None:
    """Delete the temporary files that a killed process left in the folders that match these globs."""
    for folder in folders:
        for path in list(root.glob(f"{folder}{TEMPORARY_PREFIX}*")):
            if TEMPORARY.match(path.name):
                remove(path)


@contextmanager
def replacing(path: Place, is_synced: bool = False) -> Iterator[Path]:
    """Yield a temporary path for a file or folder, which takes the place of `path` on success."""
    temporary = temporary_beside(path)
    try:
        yield temporary
        put(temporary, path, is_synced)
    except OSError as error:
        error.filename = error.filename or str(path)  # a full disk names no file
        raise
    finally:
        remove(temporary)


def make_once(folder: Path, fill: Callable[[Path], object]) -> None:
    """Make a folder that other processes may be making too. The first one stays, as it may be in use."""
    if folder.exists():
        return
    temporary = temporary_beside(folder)
    try:
        fill(temporary)
        temporary.rename(folder)
    except OSError as error:
        if not folder.exists():
            error.filename = error.filename or str(folder)  # a full disk names no file
            raise
    finally:
        remove(temporary)


@contextmanager
def journal(path: Place, start: bytes) -> Iterator[Callable[[bytes], None]]:
    """Replace a file, and yield a function that appends to it. On S3 it is uploaded whole now and then."""
    with replacing(path) as fresh:
        fresh.write_bytes(start)
    if isinstance(path, Path):
        with path.open("ab", buffering=0) as file:
            yield lambda line: file.writelines([line])
        return
    content, sent = bytearray(start), time.monotonic()

    def add(line: bytes) -> None:
        nonlocal sent
        content.extend(line)
        if time.monotonic() - sent > _APPEND_SECONDS:
            path.request("put_object", Body=bytes(content))
            sent = time.monotonic()

    try:
        yield add
    finally:
        path.request("put_object", Body=bytes(content))


def write_json(path: Place, value: object) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(value, indent=1, default=str) + "\n", encoding="utf-8")


def _sync(paths: Iterable[Path]) -> None:
    for path in (path for path in paths if path.is_dir() or path.is_file()):
        # Some file systems cannot sync a folder, and a folder above ours may be closed to us.
        with suppress(PermissionError):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                    raise
            finally:
                os.close(descriptor)


def _exchange(first: Path, second: Path) -> None:
    """Swap two folders, in one step where the file system can."""
    libc = ctypes.CDLL(None)
    one, other = os.fsencode(first), os.fsencode(second)
    swap, current_folder = 2, -100  # RENAME_EXCHANGE or RENAME_SWAP; AT_FDCWD
    if sys.platform == "darwin":
        swapped = libc.renamex_np(one, other, swap) == 0
    else:
        rename = getattr(libc, "renameat2", None)
        swapped = rename is not None and rename(current_folder, one, current_folder, other, swap) == 0
    if not swapped:
        # Not a temporary's name: after a kill, this may be the only copy of a user's file.
        aside = second.with_name(f"{second.name}.{uuid.uuid4().hex[:12]}.old")
        os.rename(second, aside)
        os.rename(first, second)
        os.rename(aside, first)
