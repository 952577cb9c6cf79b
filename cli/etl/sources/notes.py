"""What reading gave, kept so that no file is read twice: `inputs.jsonl` in docs/store.md."""

from collections.abc import Iterable

import msgspec

from etl.formats.documents import LISTED_FIELDS
from etl.store.checksums import sealed, sound_lines
from etl.store.files import Place
from etl.store.records import Part


class Finding(msgspec.Struct, array_like=True):
    """How often something was met, and where first."""

    times: int
    file: str
    line: int


class Tally(msgspec.Struct, omit_defaults=True):
    """The counts of one file, or of several that were read alike and without trouble."""

    name: str
    format: str
    text_field: str = "text"
    files: int = 1
    records: int = 0
    # Rejected as faulty, and for being of another kind.
    rejected: int = 0
    excused: int = 0
    first_rejected: tuple[int, str] | None = None
    fields: list[str] = []
    repairs: dict[str, Finding] = {}
    damage: str | None = None
    # Of the fields that the settings name, those that none of the records has.
    missing_fields: list[str] = []
    # Unpacked, of a file that gave no document.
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
    """Of a file, a batch of small files, or a span of a large one."""

    key: str
    files: list[str]
    # The span's number from 0, and whether the file ends with it.
    span: int
    is_last: bool
    documents: list[Part]
    rejected: list[Part]
    tallies: list[Tally]
    left_out: list[str]
    # Of a sample: by file, how many documents of the whole source each of its own stands for.
    scales: dict[str, float] = {}
    # If there were pages among them, the fingerprint of how those were read.
    pages: str = ""
    # Of the records of a span that was relayed.
    checksum: str = ""

    def to_line(self) -> bytes:
        return sealed(msgspec.json.encode(self))


def read_notes(path: Place) -> list[Note]:
    return list(sound_lines(path, msgspec.json.Decoder(Note).decode))


def summed(tallies: Iterable[Tally]) -> list[Tally]:
    """One for each name, where the nameless are told apart by how they were read."""
    sums: dict[tuple[str, str, str], Tally] = {}
    for tally in tallies:
        key = tally.name, tally.format, tally.text_field
        sums.setdefault(key, Tally(*key, files=0)).add(tally)
        sums[key].damage = tally.damage
    return list(sums.values())
