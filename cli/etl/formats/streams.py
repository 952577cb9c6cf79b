"""Read streams whose start can be inspected first, and decompress them within limits."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from etl.formats.limits import PACKING_LAYERS, UNPACKED_ALLOWANCE, UNPACKED_RATIO
from etl.formats.records import DamagedError, blaming

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HEAD_BYTES = 64 << 10
CHUNK_BYTES = 1 << 20

_COMPRESSION = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
    rb"|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\x00)"
)


class Stream(io.BufferedIOBase):
    """A stream is an input file, or an unpacked layer within its `parent`. `place` names it in errors."""

    def __init__(
        self, inner: Any, place: str, parent: "Stream | None" = None, is_unpacking: bool = False
    ) -> None:
        self.place = place
        self.file: Stream = parent.file if parent else self
        self.layer: int = parent.layer + 1 if parent else 0
        self.tail = b""
        self.pulled = 0
        self._inner = inner
        self.is_unpacking = is_unpacking
        self._ahead: deque[bytes] = deque()
        self._position = self._unpacked = 0
        self._has_ended = False
        if self.layer > PACKING_LAYERS:
            cause = f"it is packed in more layers than the limit of {PACKING_LAYERS}"
            raise DamagedError(cause, file=self.file.place, fix="unpack it first")
        self.head = self._pull(HEAD_BYTES)

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        wanted = 1 << 62 if size is None or size < 0 else size
        pieces = []
        while wanted and (self._ahead or self._pull(min(wanted, CHUNK_BYTES))):
            piece = self._ahead.popleft()
            if len(piece) > wanted:
                self._ahead.appendleft(piece[wanted:])
            pieces.append(piece[:wanted])
            wanted -= len(pieces[-1])
        # Parsing is far slower than unpacking, so find out now whether the limit will be passed.
        while self.is_unpacking and self.file._excess > 0 and self._pull(CHUNK_BYTES):
            pass
        data = b"".join(pieces)
        self._position += len(data)
        return data

    read1 = read

    def drain(self) -> None:
        """Read to the end, where a compressed stream's checksum is verified."""
        while self.read(CHUNK_BYTES):
            pass

    def count_unpacked(self, size: int) -> None:
        file = self.file
        file._unpacked += size
        if file._excess > UNPACKED_ALLOWANCE:
            cause = f"it unpacks to more than the limit of {UNPACKED_RATIO} times its size"
            raise DamagedError(cause, file=file.place, fix="if that is as it should be, unpack it first")

    @contextmanager
    def seeking(self, scratch: Path) -> Iterator[IO[bytes]]:
        """Yield the whole content as a seekable file, for a format whose index comes last."""
        if self is self.file and self._inner.seekable():
            self.pulled, self._has_ended = self._inner.seek(0, io.SEEK_END), True
            self._inner.seek(0)
            yield self._inner
            return
        scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=scratch) as copy:
            shutil.copyfileobj(self, copy, CHUNK_BYTES)
            copy.seek(0)
            yield copy

    @property
    def _excess(self) -> int:
        return self._unpacked - UNPACKED_RATIO * self.pulled

    def _pull(self, size: int) -> bytes:
        if self._has_ended:
            return b""
        with blaming(self.place):
            data: bytes = self._inner.read(size)
        self._has_ended = len(data) < size
        self.pulled += len(data)
        self.tail = (self.tail + data[-8:])[-8:]
        if self.is_unpacking:
            self.count_unpacked(len(data))
        if data:
            self._ahead.append(data)
        return data


def is_compressed(stream: Stream) -> bool:
    return bool(_COMPRESSION.match(stream.head))


def decompressed(stream: Stream) -> Stream:
    while found := _COMPRESSION.match(stream.head):
        stream = Stream(_decompressor(stream, found.lastgroup), stream.place, stream, is_unpacking=True)
    return stream


def _decompressor(packed: Any, compression: str | None) -> Any:
    if compression == "gzip":
        return gzip.GzipFile(fileobj=packed)
    if compression == "zstd":
        # As much as `zstd --long=31` asks for. Memory is taken only as the window fills.
        options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
        return io.BufferedReader(_Streams(packed, partial(zstd.ZstdDecompressor, options=options)))
    start = bz2.BZ2Decompressor if compression == "bz2" else partial(lzma.LZMADecompressor, lzma.FORMAT_XZ)
    return io.BufferedReader(_Streams(packed, start))


class _Streams(io.RawIOBase):
    """Decompresses joined streams. The libraries refuse padding, or take later damage for the end."""

    def __init__(self, packed: Stream, start: Callable[[], Any]) -> None:
        self._packed = packed
        self._start = start
        self._decoder = start()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            if self._decoder.eof:
                given = self._decoder.unused_data.lstrip(b"\0")
                while not given and (more := self._packed.read(HEAD_BYTES)):
                    given = more.lstrip(b"\0")
                if not given:
                    break
                self._decoder = self._start()
            elif not self._decoder.needs_input:
                given = b""
            elif not (given := self._packed.read(HEAD_BYTES)):
                raise EOFError
            data = self._decoder.decompress(given, len(buffer))
        buffer[: len(data)] = data
        return len(data)
