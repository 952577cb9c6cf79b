"""Divide the reading into units of about one part: batches of small files, files, and spans of large ones."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from etl.formats.limits import PART_BYTES
from etl.sources.files import InputFile
from etl.sources.spans import AnySpan, is_large

_SMALL_BYTES = 1 << 20
# With no more small files than this, each has a part of its own, and a change to one redoes no other.
_FEW_FILES = 32
_BATCH_FILES = 1000
_BATCH_BYTES = PART_BYTES // 2


class Unit(NamedTuple):
    files: list[InputFile]
    span: AnySpan | None = None


def plan_units(
    files: Sequence[InputFile], done: Collection[str], cut: Callable[[InputFile], Iterable[AnySpan] | None]
) -> Iterator[Unit]:
    """Yield the units to read. A batch's end depends on its own files, so a resumed build cuts alike."""
    is_batching = len(list(islice(filter(_is_small, files), _FEW_FILES + 1))) > _FEW_FILES
    batch: list[InputFile] = []
    size = 0
    for file in files:
        joins_batch = is_batching and _is_small(file)
        if batch and (not joins_batch or size >= _BATCH_BYTES or len(batch) == _BATCH_FILES):
            yield Unit(batch)
            batch, size = [], 0
        if file.name in done:
            continue
        if joins_batch:
            batch.append(file)
            size += file.size
        else:
            spans = iter((is_large(file) and cut(file)) or ())
            yield Unit([file], next(spans, None))
            yield from (Unit([file], span) for span in spans)
    if batch:
        yield Unit(batch)


def _is_small(file: InputFile) -> bool:
    return file.state.size is not None and file.state.size < _SMALL_BYTES
