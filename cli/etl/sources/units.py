"""Divide the reading into units of about one part: batches of small files, files, and spans of large ones."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from etl.formats.detect import detect_format
from etl.formats.json_files import Span, cut_into_spans, is_plain_utf8
from etl.formats.layout import Layout
from etl.formats.limits import PART_BYTES
from etl.formats.records import DamagedError
from etl.formats.streams import CHUNK_BYTES, Stream, is_compressed
from etl.sources.files import InputFile, is_shard, is_url

_SMALL_BYTES = 1 << 20
# With no more small files than this, each has a part of its own, and a change to one redoes no other.
_FEW_FILES = 32
_BATCH_FILES = 1000
_BATCH_BYTES = PART_BYTES // 2
_LARGE_BYTES = 2 * PART_BYTES


class Unit(NamedTuple):
    files: list[InputFile]
    span: Span | None = None


def plan_units(
    files: Sequence[InputFile], done: Collection[str], cut: Callable[[InputFile], Iterable[Span] | None]
) -> Iterator[Unit]:
    """Where a batch ends depends on its own files, so that a build which resumes makes the same ones."""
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
            size += file.state.size or 0
        else:
            spans = iter((is_large(file) and cut(file)) or ())
            yield Unit([file], next(spans, None))
            yield from (Unit([file], span) for span in spans)
    if batch:
        yield Unit(batch)


def is_large(file: InputFile) -> bool:
    return not is_url(file.location) and (file.state.size or 0) > _LARGE_BYTES


def spans_of(file: InputFile, layout: Layout) -> Iterator[Span]:
    """None at all if the file can only be read whole."""
    if not is_shard(file.name) and _can_be_cut(file, layout):
        with file.open(CHUNK_BYTES) as lines:
            spans = cut_into_spans(lines)
            first = list(islice(spans, 2))
            if sum(span.records for span in first) > 1:  # one line may wrap many records
                yield from chain(first, spans)


def _is_small(file: InputFile) -> bool:
    return file.state.size is not None and file.state.size < _SMALL_BYTES


def _can_be_cut(file: InputFile, layout: Layout) -> bool:
    with file.open() as raw:
        stream = Stream(raw, file.place)
    try:
        is_plain = not is_compressed(stream) and is_plain_utf8(stream.head, layout.encoding)
        return is_plain and detect_format(file.name, stream, layout) == "jsonl"
    except DamagedError:  # its reader will say so
        return False
