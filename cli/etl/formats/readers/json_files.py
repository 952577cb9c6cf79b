"""Split JSONL and JSON files into records, without parsing them."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from etl.formats.limits import PART_BYTES, RECORD_BYTES, ROW_BYTES
from etl.formats.records import KEPT_BYTES, DamagedError, Record, too_large
from etl.formats.streams import CHUNK_BYTES, Stream
from etl.formats.text import as_text, encoding_of

_STRING = rb'"(?:[^"\\\n]++|\\.)*+"'
_UP_TO_A_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|%s)*+' % _STRING)
_SCALAR = re.compile(rb'%s|[^\s,"\[\]{}]++' % _STRING)
_GAP = re.compile(rb"[\s,]*+")


class Span(NamedTuple):
    """A span is a run of whole lines in a JSONL file. `line` and `record` number the first of them."""

    number: int
    offset: int
    line: int
    record: int
    records: int
    size: int
    is_last: bool


def read_lines(stream: Stream, encoding: str | None) -> Iterator[Record]:
    return _records_in_lines(_as_utf8(stream, encoding))


def _records_in_lines(file: IO[bytes], first_line: int = 1) -> Iterator[Record]:
    number = first_line
    while line := file.readline(RECORD_BYTES + 1):
        if len(line) > RECORD_BYTES:
            yield too_large(number, line)
            while line and not line.endswith(b"\n"):
                line = file.readline(CHUNK_BYTES)
        elif not line.isspace():
            yield Record(number, line)
        number += 1


def is_plain_utf8(head: bytes, encoding: str | None) -> bool:
    ends_lines_in_returns = b"\r" in head[:-1] and b"\n" not in head
    return encoding_of(head, encoding).startswith("utf-8") and not ends_lines_in_returns


def cut_into_spans(file: IO[bytes]) -> Iterator[Span]:
    """Cut a JSONL file into spans of about one part each, so that it can be read on many cores."""
    offset = file.seek(3 if file.read(3) == codecs.BOM_UTF8 else 0)
    span, size = Span(0, offset, 1, 1, 0, 0, False), 0
    lines = 0
    for sizes, is_record in _line_sizes(file):
        while len(sizes):
            is_sound = is_record & (sizes <= RECORD_BYTES)
            weights = np.where(is_sound, sizes, KEPT_BYTES) + ROW_BYTES
            running = size + np.cumsum(weights * is_record)
            ends = np.flatnonzero(is_sound & (running >= PART_BYTES))
            taken = int(ends[0]) + 1 if len(ends) else len(sizes)
            records, length = int(is_record[:taken].sum()), int(sizes[:taken].sum())
            span = span._replace(records=span.records + records, size=span.size + length)
            lines, size = lines + taken, int(running[taken - 1])
            if len(ends):
                yield span
                start, first = span.offset + span.size, span.record + span.records
                span, size = Span(span.number + 1, start, lines + 1, first, 0, 0, False), 0
            sizes, is_record = sizes[taken:], is_record[taken:]
    yield span._replace(is_last=True)


def _line_sizes(file: IO[bytes]) -> Iterator[tuple[NDArray[np.int64], NDArray[np.bool_]]]:
    """Yield arrays of each line's size and whether it is a record. With numpy it keeps up with a disk."""
    open_bytes, is_open_blank = 0, True
    while chunk := file.read(CHUNK_BYTES):
        data = np.frombuffer(chunk, np.uint8)
        ends = np.flatnonzero(data == ord("\n")) + 1
        if len(ends):
            sizes, starts = np.diff(ends, prepend=-open_bytes), np.append(0, ends[:-1])
            is_record = sizes > RECORD_BYTES
            is_record[0] |= not is_open_blank
            is_record |= data[starts] > ord(" ")
            for at in np.flatnonzero(~is_record & (ends - starts > 1)).tolist():
                is_record[at] = not chunk[starts[at] : ends[at]].isspace()
            yield sizes, is_record
            open_bytes, is_open_blank, chunk = 0, True, chunk[ends[-1] :]
        open_bytes, is_open_blank = open_bytes + len(chunk), is_open_blank and (not chunk or chunk.isspace())
    if open_bytes:
        yield np.array([open_bytes]), np.array([not is_open_blank or open_bytes > RECORD_BYTES])


def read_span(file: IO[bytes], span: Span) -> Iterator[Record]:
    file.seek(span.offset)
    return islice(_records_in_lines(file, span.line), span.records)


def read_values(stream: Stream, encoding: str | None, chunk_bytes: int = CHUNK_BYTES) -> Iterator[Record]:
    """Yield the items of a list, or consecutive JSON values. Only brackets and quotes must be right."""
    file = _as_utf8(stream, encoding)
    held, at, line = b"", 0, 1
    is_in_list = has_ended = False
    while True:
        start = _end_of(_GAP, held, at)
        line += held.count(b"\n", at, start)
        at = start
        if held.startswith(b"]" if is_in_list else b"[", at):
            is_in_list, at = not is_in_list, at + 1
        elif (end := _end_of_value(held, at, line)) and (end < len(held) or has_ended):
            yield Record(line, _compact(held[at:end]))
            line += held.count(b"\n", at, end)
            at = end
        elif len(held) - at > RECORD_BYTES:
            raise DamagedError(
                f"a record does not end within the limit of {RECORD_BYTES >> 20} MiB", line=line
            )
        elif not has_ended:
            # Doubling keeps the rescanning of a long record linear.
            more = file.read(max(chunk_bytes, min(len(held) - at, RECORD_BYTES + 1 - len(held) + at)))
            held, at, has_ended = held[at:] + more, 0, not more
        elif is_in_list or at < len(held):
            raise DamagedError("the JSON is cut short, or a bracket is not closed", line=line)
        else:
            return


def _end_of_value(held: bytes, start: int, line: int) -> int | None:
    """Return where the JSON value at `start` ends, or None if more input is needed."""
    at, depth = start, 0
    if scalar := _SCALAR.match(held, at):
        return scalar.end()
    while at < len(held):
        if held[at] == ord('"'):
            if held.find(b"\n", at) < 0:
                return None
            raise DamagedError("a quote in the JSON is not closed", line=line + held.count(b"\n", start, at))
        depth += 1 if held[at] in b"[{" else -1
        if depth <= 0:
            return at + 1
        if depth > CHUNK_BYTES:
            raise DamagedError("a record is nested too deeply to find its end", line=line)
        at = _end_of(_UP_TO_A_BRACKET, held, at + 1)
    return None


def _end_of(pattern: re.Pattern[bytes], held: bytes, at: int) -> int:
    found = pattern.match(held, at)
    return found.end() if found else at


def _compact(value: bytes) -> bytes:
    with suppress(msgspec.DecodeError, RecursionError):  # it is mended or rejected later
        return msgspec.json.format(value, indent=-1)
    return value


def _as_utf8(stream: Stream, encoding: str | None) -> Any:
    if not is_plain_utf8(stream.head, encoding):
        return _Recoded(as_text(stream, encoding_of(stream.head, encoding)))
    if stream.head.startswith(codecs.BOM_UTF8):
        stream.read(3)
    return io.BufferedReader(stream, CHUNK_BYTES)


class _Recoded:
    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        return self._text.read(size).encode(errors="surrogateescape")

    def readline(self, size: int) -> bytes:
        return self._text.readline(size).encode(errors="surrogateescape")
