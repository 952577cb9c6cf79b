"""Estimate what input files will take in the store, from the first documents of a few of them."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

import pyarrow.parquet as pq

from etl.errors import EtlError
from etl.formats.documents import Extract
from etl.formats.layout import Layout
from etl.formats.parts import row_sizes
from etl.formats.readers.file_types import COMPRESSED
from etl.sources.files import InputFile
from etl.sources.reader import Job
from etl.sources.samples import read_sample
from etl.store.compression import USUAL
from etl.store.files import remove

_KINDS, _FILES, _DOCUMENTS = 4, 8, 400
# The compression ratio and document size to assume for files that cannot be read now.
TEXT_PACKS, _DOCUMENT_BYTES = 2.7, 4000


class Amount(NamedTuple):
    stored: float = 0  # with the usual compression
    unpacked: float = 0
    rows: float = 0

    def times(self, factor: float) -> "Amount":
        return Amount(*(one * factor for one in self))

    def plus(self, other: "Amount") -> "Amount":
        return Amount(*map(sum, zip(self, other, strict=True)))


def probe(layout: Layout, extract: Extract, files: Sequence[InputFile], scratch: Path) -> Amount:
    """Read a few files of each kind, and scale up. Files of an unknown size count as nothing."""
    by_kind = defaultdict(list)
    for file in files:
        if file.state.size:
            by_kind[tuple(PurePath(file.name).suffixes[-1 - _is_packed(file) :])].append(file)
    kinds = sorted(by_kind.values(), key=_size, reverse=True)
    total = Amount()
    for kind in (*kinds[:_KINDS], [file for rare in kinds[_KINDS:] for file in rare]):
        # The files at even steps through the bytes, so that large ones weigh as they should.
        step, passed, chosen = _size(kind) / _FILES, 0, []
        for file in kind:
            before, passed = passed, passed + _size([file])
            chosen += [file] * (round(passed / step) > round(before / step))
        if chosen:
            total = total.plus(_read(layout, extract, chosen, scratch).times(_size(kind) / _size(chosen)))
    return total


def _read(layout: Layout, extract: Extract, files: list[InputFile], scratch: Path) -> Amount:
    folder = scratch / uuid.uuid4().hex
    try:
        note = read_sample(
            Job(layout, True, folder, folder, folder, USUAL, extract), files, _DOCUMENTS, lambda _: None
        )
        total = Amount()
        for part in note.documents:
            batch = pq.read_table(folder / f"{part.key}.parquet").combine_chunks().to_batches()[0]
            sizes, scales = row_sizes(batch), [note.scales.get(name, 1) for name in batch["file"].to_pylist()]
            unpacked = float(sizes @ scales)
            total = total.plus(Amount(unpacked * part.bytes / float(sizes.sum()), unpacked, sum(scales)))
        return total
    except (EtlError, OSError):  # for the build to report
        unpacked = sum(_size([file]) * (TEXT_PACKS if _is_packed(file) else 1) for file in files)
        return Amount(unpacked / TEXT_PACKS, unpacked, unpacked / _DOCUMENT_BYTES)
    finally:
        remove(folder)


def _is_packed(file: InputFile) -> bool:
    return bool(COMPRESSED.search(file.name))


def _size(files: Sequence[InputFile]) -> int:
    return sum(file.size for file in files)
