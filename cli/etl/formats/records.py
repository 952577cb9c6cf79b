"""Every reader yields `Record`s, and raises `DamagedError` for a damaged file."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec

from etl.errors import EtlError, file_error
from etl.formats.limits import RECORD_BYTES

# So much is kept of a record that is too large.
KEPT_BYTES = 64 << 10
_MEND = "fetch or mend it, or go on without it by setting `on_damaged_file: set_aside`"

encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode


# A scan is a sound file, so it is rejected without being taken for damage.
NO_TEXT = "it holds no text; a scan needs OCR first"


class Record(NamedTuple):
    line: int
    data: bytes  # a JSON object, or what stood in the file if there is a fault
    repair: str | None = None
    fault: str | None = None
    # Set aside for what it is, like an image in a crawl, so that it says nothing of the file's health.
    is_excused: bool = False
    # The HTML of a file or a response, which stands for the field `text` and so need not pass through JSON.
    page: str | None = None

    @property
    def size(self) -> int:
        return len(self.data) + len(self.page or "")


def too_large(line: int, start: bytes) -> Record:
    return Record(line, start[:KEPT_BYTES], fault=f"larger than the limit of {RECORD_BYTES >> 20} MiB")


class DamagedError(EtlError):
    def __init__(
        self, cause: str, *, file: str | None = None, line: int | None = None, fix: str = _MEND
    ) -> None:
        super().__init__(cause, file=file, line=line, fix=fix)


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Turn any exception that a library raises into damage at `place`, except a fault of the machine."""
    try:
        yield
    except EtlError as error:
        raise error.placed(place, error.line) from error.__cause__
    except MemoryError as error:
        fix = "check that the file is whole, or lower --threads"
        raise EtlError("there is too little memory to read the file", file=place, fix=fix) from error
    except Exception as error:
        # A damaged offset shows as a seek with an invalid argument.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise file_error(error).placed(place) from error
        raise DamagedError(f"cannot read the file: {str(error) or 'it is cut short'}", file=place) from error
