"""File operations that a crash cannot leave half done."""

import ctypes
import json
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TEMPORARY_PREFIX = ".tmp-"
SCRATCH = f"{TEMPORARY_PREFIX}scratch"
# A target path may hold the user's files too.
_OURS = re.compile(rf"{SCRATCH}$|{TEMPORARY_PREFIX}[0-9a-f]{{12}}(\.|$)")


def temporary_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f"{TEMPORARY_PREFIX}{uuid.uuid4().hex[:12]}{path.suffix}")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_temporaries(root: Path, *folders: str) -> None:
    """What a killed process left in these globs of folders."""
    for folder in folders:
        for path in list(root.glob(f"{folder}{TEMPORARY_PREFIX}*")):
            if _OURS.match(path.name):
                remove(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or folder, which takes the place of `path` on success."""
    temporary = temporary_beside(path)
    try:
        yield temporary
        if temporary.is_dir() and path.exists():
            _exchange(temporary, path)
        else:
            os.replace(temporary, path)
    except OSError as error:
        error.filename = error.filename or str(path)  # a full disk names no file
        raise
    finally:
        remove(temporary)


def write_json(path: Path, value: object) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(value, indent=1, default=str) + "\n", encoding="utf-8")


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
        aside = temporary_beside(second)
        os.rename(second, aside)
        os.rename(first, second)
        os.rename(aside, first)
