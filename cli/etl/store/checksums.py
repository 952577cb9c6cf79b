"""Checksums of the store's files, and JSON that carries its own."""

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
# Nothing else says what these say, so each is kept twice.
_VITAL = ("manifest.json", "pin.json", "held.json")


def checksum_of(path: Place) -> str:
    """CRC-32, which finds damage at a third of the cost of a hash."""
    value = 0
    with path.open("rb") if isinstance(path, Path) else path.request("get_object")["Body"] as file:
        while block := file.read(_BLOCK_BYTES):
            value = zlib.crc32(block, value)
    return f"{value:08x}"


def sealed(json_object: bytes) -> bytes:
    """With a last key that holds the checksum of the rest, and a line end."""
    return b'%s,"#checksum":"%08x"}\n' % (json_object[:-1], zlib.crc32(json_object))


def unsealed(data: bytes) -> bytes:
    """Raises ValueError if it has changed. What format 1 wrote has no checksum."""
    if not (seal := _SEAL.search(data, max(0, len(data) - 32))):
        return data
    if zlib.crc32(content := data[: seal.start()] + b"}") != int(seal[1], 16):
        raise ValueError("its checksum is wrong")
    return content


def sound_lines(path: Place, parse: Callable[[bytes], Value]) -> Iterator[Value]:
    """Of a journal, whose other lines were cut short or damaged."""
    lines: Iterable[bytes] = ()
    with suppress(FileNotFoundError):
        lines = path.read_bytes().splitlines()
    for line in lines:
        with suppress(ValueError, TypeError):
            yield parse(unsealed(line))


def copies_of(path: Place) -> list[Place]:
    """The one that is read first is written last."""
    return [path, path.with_suffix(".copy.json")] if path.name in _VITAL else [path]


def write_record(path: Place, value: Any) -> None:
    """A JSON object, which is on the disk when this returns."""
    content = sealed(json.dumps(value, indent=1, default=str).encode())
    for copy in reversed(copies_of(path)):
        with replacing(copy, is_synced=True) as temporary:
            temporary.write_bytes(content)


def read_record(path: Place, parse: Callable[[Any], Any] = lambda saved: saved) -> Any:
    """None if it is missing or damaged."""
    for copy in copies_of(path):
        with suppress(FileNotFoundError, NotADirectoryError, ValueError, TypeError, KeyError):
            return parse(json.loads(unsealed(copy.read_bytes())))
    return None


def read_vital(path: Place, parse: Callable[[Any], Any] = lambda saved: saved) -> Any:
    """A record without which clean-up would delete what must stay. None if there is none."""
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
