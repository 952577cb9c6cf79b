"""Open an input file, local or remote, and notice when it changes."""

import os
import re
import stat
from typing import IO, NamedTuple

from etl.credentials import bare_address
from etl.formats.readers.file_types import COMPRESSED
from etl.sources.locations import State, changed_during_build

# The suffix of the shards that `etl sample` writes, which identifies one wherever it is copied to.
SHARD_SUFFIX = ".etl-sample.jsonl"
_URL = re.compile(r"\w+://")


IMMUTABLE = State(None, "immutable")
NO_FILE = State(None, "no file")


class InputFile(NamedTuple):
    location: str  # an absolute path or a URL
    name: str  # within its source, so that moving a corpus changes no doc_id
    state: State
    # Whether the user or a list of paths named it, as opposed to its being found in a folder.
    is_named: bool

    @property
    def place(self) -> str:
        return bare_address(self.location)

    @property
    def size(self) -> int:
        """The size in bytes, or 0 if it is not known."""
        return self.state.size or 0

    @property
    def identity(self) -> tuple[object, ...]:
        """A key for the content. It omits the address only for a local file, whose times are exact."""
        return self.name, self.state, (is_url(self.location) or self.state == IMMUTABLE) and self.place

    def open(self, buffer_bytes: int = -1) -> IO[bytes]:
        if not is_url(self.location):
            return open(self.location, "rb", buffer_bytes)
        from etl.sources.remote import open_url

        return open_url(self.location)

    def check_unchanged(self) -> None:
        """Raise if the file has changed. The hub would need a listing, so there the reader checks."""
        may_ask = self.state.stamp and self.state != IMMUTABLE and not self.location.startswith("hf://")
        if may_ask and state_of(self.location) != self.state:
            raise changed_during_build(self.location)


def is_url(location: str) -> bool:
    return bool(_URL.match(location))


def is_shard(name: str) -> bool:
    return COMPRESSED.sub("", name).endswith(SHARD_SUFFIX)


def state_of(location: str) -> State | None:
    """Return a file's size and stamp, or None if there is no such file."""
    if is_url(location):
        from etl.sources.remote import state_of_url

        return state_of_url(location)
    try:
        status = os.stat(location)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    # The change time catches a copy that keeps the size and the modification time.
    return State(status.st_size, f"{status.st_mtime_ns}:{status.st_ctime_ns}")
