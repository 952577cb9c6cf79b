"""Draw documents evenly from the whole of a source, without storing the others."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from etl._hashes import digest
from etl.formats.documents import Row
from etl.formats.layout import DOCUMENT_COLUMNS
from etl.sources.files import InputFile
from etl.sources.notes import Note
from etl.sources.reader import Job, Reader, Step
from etl.sources.sink import Sink
from etl.store.records import Part

_DOC_ID, _SOURCE = map(list(DOCUMENT_COLUMNS).index, ("doc_id", "source"))
# So many documents are reserved for each value of `source`, however rare, so that some outlast the filters.
_FEW = 10


class Picked(NamedTuple):
    rows: list[Row]
    # The counts of everything that was read. It has no parts.
    note: Note
    has_every_source: bool


def pick(
    job: Job, files: Sequence[InputFile], wanted: int, seed: int, report: Callable[[Step], None]
) -> Picked:
    lottery = _Lottery(job, wanted, seed)
    reader = Reader(job, report, sinks=(lottery, _Bin(job.rejected_folder, {}, job.compression)))
    for file in files:
        reader.read(file)
    note = reader.finish()
    return Picked(lottery.winners(), note, lottery.has_every_source)


class _Bin(Sink):
    def flush(self) -> list[Part]:
        self._rows, self._held_bytes = [], 0
        return []


class _Lottery(Sink):
    """Keeps the documents whose ids hash lowest, so that a growing corpus keeps most of its sample."""

    def __init__(self, job: Job, wanted: int, seed: int) -> None:
        super().__init__(job.documents_folder, DOCUMENT_COLUMNS, job.compression)
        self._wanted = wanted
        self._seed = seed
        self.has_every_source = True

    def flush(self) -> list[Part]:
        """Drop the rows that can no longer be drawn."""
        self._rows = sorted(self._rows, key=lambda row: digest(self._seed, row[_DOC_ID]))
        reserved = {at for places in self._rounds() for at in places}
        self._rows = [row for at, row in enumerate(self._rows) if at < self._wanted or at in reserved]
        self._held_bytes = 0
        return []

    def winners(self) -> list[Row]:
        """Draw one row of each source, then more of each for up to half the sample, then by hash alone."""
        self.flush()
        rounds = self._rounds()
        most = max(self._wanted // 2, len(rounds[0])) if rounds else 0
        reserved = {*[at for places in rounds for at in places][:most]}
        others = [at for at in range(len(self._rows)) if at not in reserved][: self._wanted - len(reserved)]
        return [self._rows[at] for at in sorted([*reserved, *others])]

    def _rounds(self) -> list[list[int]]:
        """Return the indices of each source's first row, then of each one's second, and so on."""
        places: dict[str, list[int]] = defaultdict(list)
        for at, row in enumerate(self._rows):
            places[row[_SOURCE]].append(at)
        self.has_every_source &= len(places) <= self._wanted
        firsts = [each[:_FEW] for each in places.values() if self.has_every_source]
        return [[at for at in each if at is not None] for each in zip_longest(*firsts)]
