"""Compute the hashes that name versions and parts."""

import hashlib
import json
from pathlib import Path

_HASHED_BYTES = 64 << 20


def digest(*values: object) -> str:
    encoded = json.dumps(values, sort_keys=True, default=str).encode()
    return hashlib.sha256(encoded).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def file_state(path: Path) -> object:
    """Return a small file's hash, or a large file's size and times, which change with its content."""
    status = path.stat()
    is_small = status.st_size <= _HASHED_BYTES
    return file_digest(path) if is_small else [status.st_size, f"{status.st_mtime_ns}:{status.st_ctime_ns}"]
