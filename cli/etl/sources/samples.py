"""Read a sample of a source, and estimate how much of the whole each document stands for."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from etl.errors import EtlError
from etl.formats.documents import Converter
from etl.formats.records import Record
from etl.formats.streams import Stream
from etl.sources.files import InputFile
from etl.sources.notes import Note, Tally
from etl.sources.reader import EnoughError, Job, Reader, Step

_SKIMMED_BYTES = 4 << 20


def read_sample(job: Job, files: Sequence[InputFile], wanted: int, report: Callable[[Step], None]) -> Note:
    """Read the first documents of files from all through the source. Large files make up for small ones."""
    reader = _Sampler(job, report)
    stride = max(1, len(files) // wanted)
    for start in range(stride):
        chosen = sorted(files[start::stride], key=lambda file: file.size)
        for done, file in enumerate(chosen):
            if reader.documents < wanted:
                reader.read(file, limit=-((reader.documents - wanted) // (len(chosen) - done)))
    note = reader.finish()
    note.scales = _scales(job, files, reader)
    return note


class _Sampler(Reader):
    def __init__(self, job: Job, report: Callable[[Step], None]) -> None:
        super().__init__(job, report)
        # By input file, and by the name that its documents have: the bytes of the records that were read.
        self.taken: dict[str, Counter[str]] = {}
        self.unfinished: set[str] = set()

    def _take(
        self, records: Iterator[Record], converter: Converter, tally: Tally, first: int, file: Stream | None
    ) -> None:
        def counted() -> Iterator[Record]:
            for record in records:
                self.taken.setdefault(self._files[-1], Counter())[tally.name] += record.size
                yield record

        try:
            super()._take(counted(), converter, tally, first, file)
        except EnoughError:
            self.unfinished.add(self._files[-1])
            raise


class _Skimmer(Reader):
    """Measures the bytes of records per byte of a file, whatever its format and its compression."""

    record_bytes = 0
    file_bytes: int | None = None

    def _take(
        self, records: Iterator[Record], converter: Converter, tally: Tally, first: int, file: Stream | None
    ) -> None:
        pulled = file.pulled if file else 0
        for record in records:
            # A reader pulls more just when it has used up what it had.
            if file and file.pulled > pulled >= _SKIMMED_BYTES:
                self.file_bytes = pulled
                raise EnoughError
            self.record_bytes, pulled = self.record_bytes + record.size, file.pulled if file else 0


def _scales(job: Job, files: Sequence[InputFile], sample: _Sampler) -> dict[str, float]:
    if not all(file.state.size is not None for file in files):
        return {}
    read = [file for file in files if file.name in sample.taken]
    by_unread_files = sum(file.size for file in files) / max(sum(file.size for file in read), 1)
    densities: dict[str, float] = {}
    scales: dict[str, float] = {}
    for file in sorted(read, key=lambda file: file.size):
        taken, scale = sample.taken[file.name], 1.0
        if file.name in sample.unfinished:
            kind = file.name.rpartition(".")[2][:8] * ("." in file.name)
            densities[kind] = densities.get(kind) or _density(job, file)
            scale = max(file.size * densities[kind] / max(taken.total(), 1), 1)
        scales |= dict.fromkeys(taken, scale * by_unread_files)
    return scales


def _density(job: Job, file: InputFile) -> float:
    skimmer = _Skimmer(job, lambda step: None)
    with suppress(EtlError):  # a fault further on is for the full build to report
        skimmer.read(file)
    return skimmer.record_bytes / max(skimmer.file_bytes or file.size, 1)
