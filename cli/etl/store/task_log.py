"""Log the parts of each finished task, in `tasks.jsonl` (docs/store.md). Only a listed part counts."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import msgspec

from etl.store.checksums import sealed, sound_lines
from etl.store.files import journal
from etl.store.folder import StoreFolder
from etl.store.records import Part


class _Line(msgspec.Struct):
    task: str
    parts: list[Part]


class TaskLog:
    def __init__(self, store: StoreFolder, relation: str) -> None:
        self._path = store.tasks_path(relation)
        lines = sound_lines(self._path, msgspec.json.Decoder(_Line).decode)
        self.finished = {line.task: line.parts for line in lines if store.holds(relation, line.parts)}
        self._adding = threading.Lock()

    @contextmanager
    def opened(self) -> Iterator["TaskLog"]:
        with journal(self._path, _lines(self.finished)) as self._append:
            yield self

    def add(self, task: str, parts: Sequence[Part]) -> None:
        """Log a finished task. Any thread may call this."""
        with self._adding:
            self.finished[task] = list(parts)
            self._append(_lines({task: self.finished[task]}))


def _lines(finished: Mapping[str, list[Part]]) -> bytes:
    return b"".join(sealed(msgspec.json.encode(_Line(*item))) for item in finished.items())
