"""Track what an append-only source keeps after its files go: `held.json` in docs/reference/store.md."""

import hashlib
import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import msgspec

from etl._hashes import digest, file_digest
from etl.errors import EtlError
from etl.sources.files import IMMUTABLE, InputFile, is_url
from etl.sources.notes import Note, Tally
from etl.store.checksums import read_vital, write_record
from etl.store.records import REJECTED_SUFFIX, Part, rows_in
from etl.store.store import Store

_HASHED = "sha256:"
_MARKED_BYTES = 1 << 16


class HeldFile(msgspec.Struct, array_like=True):
    place: str
    # While the stamp is unchanged, the file need not be opened.
    stamp: str | None
    # A digest that tells it from another file of the same name.
    mark: str


class Held(msgspec.Struct):
    files: dict[str, HeldFile] = {}
    # Here a note's key is the digest of the settings that its files were read with.
    notes: list[Note] = []

    @classmethod
    def load(cls, store: Store, source: str) -> "Held":
        return msgspec.convert(read_vital(store.held_path(source)) or {}, cls)

    @property
    def noted_files(self) -> set[str]:
        return {name for note in self.notes for name in note.files}

    def save(self, store: Store, source: str) -> None:
        store.confirm_lock()
        write_record(store.held_path(source), self.to_json())

    def to_json(self) -> object:
        return msgspec.to_builtins(self)

    def recognize(
        self, located: Sequence[InputFile], source: str, will_hold: bool
    ) -> dict[InputFile, HeldFile]:
        """Match files to held ones. Each keeps its held name, which a namesake would otherwise change."""
        names = {held.place: name for name, held in self.files.items()}
        files = [file._replace(name=names.get(file.place, file.name)) for file in located]
        with ThreadPoolExecutor() as threads:
            found = dict(zip(files, threads.map(partial(self._as_held, will_hold), files), strict=True))
        for file, now in found.items():
            held = self.files.get(file.name)
            if held and held.mark != now.mark and not _had_those_ends(file, held):
                raise EtlError(
                    f"{source} is append-only, and holds another file called {file.name}, from {held.place}",
                    file=file.place,
                    fix="give this one a new name, or put each crawl in a folder below the one that `path` "
                    f"names. To replace the earlier one, first run `etl forget {source} NAME`",
                )
        return found

    def _as_held(self, will_hold: bool, file: InputFile) -> HeldFile:
        held = self.files.get(file.name)
        if held and file.state == IMMUTABLE and held.place == file.place:
            return held
        if is_url(file.location) or file.state == IMMUTABLE:
            return HeldFile(file.place, file.state.stamp, digest(file.place, file.state))
        is_untouched = held and (held.place, held.stamp) == (file.place, file.state.stamp)
        if held and is_untouched and (held.mark.startswith(_HASHED) or not will_hold):
            return held
        if not held and not will_hold:  # a command that only looks need not read a new file
            return HeldFile(file.place, file.state.stamp, "")
        return HeldFile(file.place, file.state.stamp, _HASHED + file_digest(Path(file.location)))


def _had_those_ends(file: InputFile, held: HeldFile) -> bool:
    """Check a mark of format 1, made of a file's size and both ends. The file is then reread and hashed."""
    if held.mark.startswith(_HASHED) or is_url(file.location):
        return False
    with file.open() as opened:
        start = opened.read(_MARKED_BYTES)
        size = opened.seek(0, os.SEEK_END)
        opened.seek(max(0, size - _MARKED_BYTES))
        return held.mark == digest(size, hashlib.sha256(start + opened.read()).hexdigest())


def without_files(store: Store, source: str, notes: Sequence[Note], names: Collection[str]) -> list[Note]:
    return [
        note if set(note.files).isdisjoint(names) else _rest_of_batch(store, source, note, names)
        for note in notes
        if not all(name in names for name in note.files)
    ]


def _rest_of_batch(store: Store, source: str, note: Note, names: Collection[str]) -> Note:
    import pyarrow as pa

    from etl.store.part_erasure import read_part, without_rows

    def is_named(entry: str) -> bool:
        """Return whether an entry is one of the named files, or lies within a named archive."""
        steps = entry.split("/")
        return any("/".join(steps[:end]) in names for end in range(1, len(steps) + 1))

    def rest(relation: str, parts: list[Part]) -> list[Part]:
        left = []
        for part in parts:
            files = read_part(store, relation, part, ["file"])["file"].to_pylist()
            left += without_rows(store, relation, part, pa.chunked_array([list(map(is_named, files))]))
        return left

    files = [name for name in note.files if name not in names]
    documents, rejected = rest(source, note.documents), rest(source + REJECTED_SUFFIX, note.rejected)
    # Files that were read without trouble were counted together.
    troubled = [tally for tally in note.tallies if tally.name and not is_named(tally.name)]
    records = rows_in(documents + rejected) - sum(tally.records for tally in troubled)
    plain = [
        Tally("", tally.format, tally.text_field, len(files) - len(troubled), records)
        for tally in note.tallies
        if records and not tally.name
    ]
    return Note(note.key, files, 0, True, documents, rejected, [*troubled, *plain[:1]], [], pages=note.pages)
