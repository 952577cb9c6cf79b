"""List the entries of tar and zip files. Nothing is extracted, so no entry can land outside a folder."""

import stat
import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from etl.formats.readers.file_types import readable_name
from etl.formats.records import DamagedError, blaming
from etl.formats.streams import Stream


class Entry(NamedTuple):
    name: str
    open: Callable[[], Any] | None  # None for a link or a device


def entries(stream: Stream, format: str, scratch: Path) -> Generator[Entry, None, None]:
    """Yield each entry under a unique name that stays within the archive. Read it before taking the next."""
    uses: Counter[str] = Counter()
    with blaming(stream.place):
        for entry in _tar_entries(stream) if format == "tar" else _zip_entries(stream, scratch):
            parts = entry.name.replace("\\", "/").split("/")
            name = plain = readable_name("/".join(part for part in parts if part.strip("."))) or "_"
            while uses[name]:
                uses[plain] += 1
                name = f"({uses[plain]})/{plain}"
            uses[name] += 1
            yield entry._replace(name=name)


def _tar_entries(stream: Stream) -> Iterator[Entry]:
    is_closed = False

    class Header(tarfile.TarInfo):
        """Raises on a damaged or missing header, which tarfile would take for the archive's end."""

        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
            nonlocal is_closed
            was_closed, is_closed = is_closed, False
            try:
                return super().fromtarfile(archive)
            except tarfile.HeaderError as error:
                is_closed = str(error) == "end of file header"
                if is_closed or (was_closed and str(error) == "empty header"):
                    raise
                raise DamagedError(f"the archive is cut short or damaged: {error}") from error

    # Zeros also stand between archives that were joined.
    with tarfile.open(fileobj=stream, mode="r|", tarinfo=Header, ignore_zeros=True) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            if member.issparse():
                stream.count_unpacked(member.size)
            if not member.isdir():
                yield Entry(member.name, partial(archive.extractfile, member) if member.isfile() else None)


def _zip_entries(stream: Stream, scratch: Path) -> Iterator[Entry]:
    with stream.seeking(scratch) as file, zipfile.ZipFile(file) as archive:
        # zipfile gives no more of an entry than its stated size.
        stream.count_unpacked(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            if member.flag_bits & 1:
                raise DamagedError("the archive needs a password", fix="unpack it first")
            if not member.filename.endswith(("/", "\\")):
                is_link = stat.S_ISLNK(member.external_attr >> 16)
                yield Entry(member.filename, None if is_link else partial(archive.open, member))
