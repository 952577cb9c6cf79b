"""Find and stream remote files, trying again when the network fails."""

import glob
import io
import re
from contextlib import suppress
from typing import IO, Any

from etl.credentials import bare_address
from etl.errors import EtlError
from etl.formats.readers.file_types import is_hidden
from etl.sources.locations import State, changed_during_build, is_web, nothing_at
from etl.sources.retries import retrying
from etl.sources.services import Service, service_for

_BUFFER_BYTES = 8 << 20


def state_of_url(url: str) -> State | None:
    try:
        return retrying(url, lambda service: service.state(url))
    except FileNotFoundError:
        return None


def expand_url(url: str) -> tuple[str, dict[str, State]]:
    """Return the base that names are relative to, and each file's state. A named file is its own base."""
    from fsspec.utils import glob_translate

    parts = url.rstrip("/").split("/")
    fixed = next((at for at, part in enumerate(parts) if glob.has_magic(part)), len(parts))
    if is_web(url) and (url.endswith("/") or "*" in bare_address(url)):
        fix = "name each file, or put their paths in a file and set `base_url`"
        raise EtlError("a web server's folder cannot be listed", file=bare_address(url), fix=fix)
    may_be_file = is_web(url) or fixed == len(parts)
    if may_be_file and (state := state_of_url(url if is_web(url) else url.rstrip("/"))):
        return url, {url: state}

    base, pattern = "/".join(parts[:fixed]), "/".join(parts[fixed:]) or "*"
    matches = re.compile(f"{glob_translate(pattern)}|{glob_translate(f'{pattern}/**')}").match
    with suppress(FileNotFoundError):
        is_recursive = "/" in pattern or "." not in pattern
        found = retrying(base, lambda service: service.listing(base, is_recursive))
        if files := {
            f"{base}/{path}": found[path] for path in found if matches(path) and not is_hidden(path)
        }:
            return base, files
    raise nothing_at(url, service_for(url).advice)


def open_url(url: str) -> IO[bytes]:
    return io.BufferedReader(_Resuming(url), _BUFFER_BYTES)


class _Resuming(io.RawIOBase):
    """Reads a remote file, and after a failure goes on where it stopped."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._position = 0
        self._stream: Any = None
        self._size: int | None = None
        self._tag: str | None = None
        self._read(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._size is not None

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + (0, self._position, self._size or 0)[whence]
        if target != self._position:
            self._drop()
            self._position = target
        return target

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._drop()
        super().close()

    def _read(self, size: int) -> bytes:
        def attempt(service: Service) -> bytes:
            try:
                if self._stream is None:
                    self._stream, known, tag = service.open_at(self._url, self._position)
                    self._size = known if self._size is None else self._size
                    if tag and self._tag not in (None, tag):
                        raise changed_during_build(self._url)
                    self._tag = tag
                return self._stream.read(size) if size else b""
            except Exception:
                self._drop()
                raise

        if self._size is not None and not 0 <= self._position < self._size:
            return b""
        try:
            return retrying(self._url, attempt)
        except FileNotFoundError:
            raise nothing_at(self._url, service_for(self._url).advice) from None

    def _drop(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            stream.close()
