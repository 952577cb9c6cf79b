"""Compute the checksums of stored files, and read and write JSON that carries its own checksum."""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from etl.errors import ProjectError
from etl.store.files import Place, replacing

Value = TypeVar("Value")

_SEAL = re.compile(rb',"#checksum":"([0-9a-f]{8})"(?=}\s*\Z)')
_BLOCK_BYTES = 1 << 20
# These records cannot be derived from anything else, so each is kept twice.
_VITAL = ("manifest.json", "pin.json", "held.json")


def checksum_of(path: Place) -> str:
    """Return a file's CRC-32, which finds damage at a third of the cost of a hash."""
    value = 0
    with path.open("rb") if isinstance(path, Path) else path.request("get_object")["Body"] as file:
        while block := file.read(_BLOCK_BYTES):
            value = zlib.crc32(block, value)
    return f"{value:08x}"


def sealed(json_object: bytes) -> bytes:
    """Add a last key with the checksum of the rest to a JSON object, and end the line."""
    return b'%s,"#checksum":"%08x"}\n' % (json_object[:-1], zlib.crc32(json_object))


def unsealed(data: bytes) -> bytes:
    """Strip the checksum from a JSON object, and raise ValueError if it is wrong. Format 1 has none."""
    if not (seal := _SEAL.search(data, max(0, len(data) - 32))):
        return data
    if zlib.crc32(content := data[: seal.start()] + b"}") != int(seal[1], 16):
        raise ValueError("its checksum is wrong")
    return content


def sound_lines(path: Place, parse: Callable[[bytes], Value]) -> Iterator[Value]:
    """Parse the lines of a journal, skipping those that were cut short or damaged."""
    lines: Iterable[bytes] = ()
    with suppress(FileNotFoundError):
        lines = path.read_bytes().splitlines()
    for line in lines:
        with suppress(ValueError, TypeError):
            yield parse(unsealed(line))


def copies_of(path: Place) -> list[Place]:
    """Return the paths of a record's copies. The first is read first and written last."""
    return [path, path.with_suffix(".copy.json")] if path.name in _VITAL else [path]


def write_record(path: Place, value: Any) -> None:
    """Write a JSON object with its checksum, and sync it to the disk before returning."""
    content = sealed(json.dumps(value, indent=1, default=str).encode())
    for copy in reversed(copies_of(path)):
        with replacing(copy, is_synced=True) as temporary:
            temporary.write_bytes(content)


def read_record(path: Place, parse: Callable[[Any], Any] = lambda saved: saved) -> Any:
    """Read the first undamaged copy of a JSON record, or return None if there is none."""
    for copy in copies_of(path):
        with suppress(FileNotFoundError, NotADirectoryError, ValueError, TypeError, KeyError):
            return parse(json.loads(unsealed(copy.read_bytes())))
    return None


def read_vital(path: Place, parse: Callable[[Any], Any] = lambda saved: saved) -> Any:
    """Read a record, or None if it is absent. Damage raises, or clean-up would delete what it names."""
    if (value := read_record(path, parse)) is None and any(
        _content(one) is not None for one in copies_of(path)
    ):
        fix = "restore it from a backup; without it, the next build deletes the data that only it names"
        raise ProjectError("this file of the store is damaged", file=path, fix=fix)
    return value


def mend_copies(path: Place) -> None:
    """Write a record again if one of its copies is lost. The caller holds the lock."""
    if len(set(map(_content, copies_of(path)))) > 1 and (value := read_record(path)):
        write_record(path, value)


def _content(path: Place) -> bytes | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        return path.read_bytes()
    return None
