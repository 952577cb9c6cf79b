"""Note what each file gave, so that no file is read twice: `inputs.jsonl` in docs/reference/store.md."""

from collections.abc import Iterable

import msgspec

from etl.formats.documents import LISTED_FIELDS
from etl.store.checksums import sealed, sound_lines
from etl.store.files import Place
from etl.store.records import Part


class Finding(msgspec.Struct, array_like=True):
    """A finding counts how often a repair was needed, and says where it first was."""

    times: int
    file: str
    line: int


class Tally(msgspec.Struct, omit_defaults=True):
    """A tally has the counts of one file, or of several that were read alike and without trouble."""

    name: str
    format: str
    text_field: str = "text"
    files: int = 1
    records: int = 0
    # Faulty records count as `rejected`; those of another kind, like images in a crawl, as `excused`.
    rejected: int = 0
    excused: int = 0
    first_rejected: tuple[int, str] | None = None
    fields: list[str] = []
    repairs: dict[str, Finding] = {}
    damage: str | None = None
    # Of the fields that the settings name, those that none of the records has.
    missing_fields: list[str] = []
    # The unpacked size, only if the file gave no document.
    size: int = 0
    has_pages: bool = False
    has_purged: bool = False

    @property
    def documents(self) -> int:
        return self.records - self.rejected - self.excused

    @property
    def repaired(self) -> int:
        return sum(finding.times for finding in self.repairs.values())

    @property
    def is_troubled(self) -> bool:
        return bool(self.rejected or self.damage) or not self.documents

    def add(self, later: "Tally") -> None:
        if later.records:
            earlier = self.missing_fields if self.records else later.missing_fields
            self.missing_fields = [name for name in earlier if name in later.missing_fields]
        self.size += later.size
        self.has_pages |= later.has_pages
        self.has_purged |= later.has_purged
        self.files += later.files
        self.records += later.records
        self.rejected += later.rejected
        self.excused += later.excused
        self.first_rejected = self.first_rejected or later.first_rejected
        self.fields = sorted({*self.fields, *later.fields})[:LISTED_FIELDS]
        for cause, finding in later.repairs.items():
            self.repairs.setdefault(cause, Finding(0, finding.file, finding.line)).times += finding.times


class Note(msgspec.Struct):
    """A note lists the parts and counts of a file, a batch of small files, or a span of a large file."""

    key: str
    files: list[str]
    # The span's number from 0, and whether the file ends with it.
    span: int
    is_last: bool
    documents: list[Part]
    rejected: list[Part]
    tallies: list[Tally]
    left_out: list[str]
    # In a sample: by file, how many documents of the whole source each sampled document stands for.
    scales: dict[str, float] = {}
    # The extractor's fingerprint, if the files held web pages.
    pages: str = ""
    # The checksum of the records, if this is a `Relayed` span.
    checksum: str = ""

    def to_line(self) -> bytes:
        return sealed(msgspec.json.encode(self))


def read_notes(path: Place) -> list[Note]:
    return list(sound_lines(path, msgspec.json.Decoder(Note).decode))


def summed(tallies: Iterable[Tally]) -> list[Tally]:
    """Add up tallies by name. Those without a name are grouped by their format and text field."""
    sums: dict[tuple[str, str, str], Tally] = {}
    for tally in tallies:
        key = tally.name, tally.format, tally.text_field
        sums.setdefault(key, Tally(*key, files=0)).add(tally)
        sums[key].damage = tally.damage
    return list(sums.values())
