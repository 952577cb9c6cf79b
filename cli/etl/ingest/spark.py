"""Read input files on Spark's executors."""

import os
import uuid
from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from etl.display import counted
from etl.engines.engine import Engine
from etl.errors import EtlError
from etl.ingest.extractors import Extractor
from etl.sources.files import InputFile, is_url
from etl.sources.locations import State
from etl.sources.notes import Note
from etl.sources.reader import Job, Step, read_unit
from etl.sources.samples import read_sample
from etl.sources.spans import AnySpan, is_large, relayed, spans_of
from etl.sources.units import Unit
from etl.store.files import copy


class SparkReader:
    def __init__(
        self, engine: Engine, job: Job, report: Callable[[Step], None], announce: Callable[[str], None]
    ) -> None:
        self._engine = engine
        self._job = job
        self._report = report
        self._announce = announce
        self._copies = engine.store.staging / uuid.uuid4().hex
        self._copied: dict[str, InputFile] = {}

    def share(self, files: Collection[InputFile]) -> None:
        """Copy to the store the files that only this machine has, such as the project's own."""
        local = [file for file in files if not is_url(file.location)]
        one_per_folder = {os.path.dirname(file.location): Path(file.location) for file in local}
        unseen = self._engine.unseen(list(one_per_folder.values()))
        hidden = [file for file in local if one_per_folder[os.path.dirname(file.location)] in unseen]
        if hidden:
            self._announce(
                f"Executors cannot see {counted(len(hidden), 'input file')}, which go by the store."
            )
        for file in hidden:
            place = self._copies / file.location.lstrip("/")
            copy(Path(file.location), place)
            file.check_unchanged()
            self._copied[file.name] = file._replace(location=str(place), state=State(file.state.size, None))

    def spans(self, files: Collection[InputFile]) -> Callable[[InputFile], list[AnySpan] | None]:
        large = [self._seen(file) for file in files if is_large(file) and not is_url(file.location)]
        found = dict(self._spread(_cut, large))
        return lambda file: found.get(file.name)

    def read(self, units: Sequence[Unit], may_relay: bool) -> Generator[Note, None, None]:
        seen = [unit._replace(files=list(map(self._seen, unit.files))) for unit in units]
        for notes, step in self._spread(partial(_read, may_relay), seen):
            self._report(step)
            yield from notes

    def sample(self, files: Sequence[InputFile], wanted: int) -> Note:
        (note,) = self._spread(partial(_sample, wanted), [list(map(self._seen, files))])
        return note

    def _seen(self, file: InputFile) -> InputFile:
        return self._copied.get(file.name, file)

    def _spread(self, function: Callable[..., Any], items: Sequence[Any]) -> Generator[Any, None, None]:
        try:
            yield from self._engine.spread(partial(_on_executor, function, self._job), items)
        except EtlError as error:
            error.file = error.file and error.file.removeprefix(str(self._copies))
            raise


def _on_executor(function: Callable[..., Any], job: Job, engine: Engine, item: Any) -> Any:
    extract = job.extract.on(engine) if isinstance(job.extract, Extractor) else job.extract
    return function(replace(job, scratch=engine.store.scratch, extract=extract), item)


def _cut(job: Job, file: InputFile) -> tuple[str, list[AnySpan]]:
    return file.name, list(spans_of(file, job.layout, job.sets_damage_aside))


def _read(may_relay: bool, job: Job, unit: Unit) -> tuple[list[Note], Step]:
    for file in unit.files:
        if not is_url(file.location) and not os.path.exists(file.location):
            fix = "put the corpus on S3, or in a folder that every machine has"
            raise EtlError("an executor cannot see this file", file=file.place, fix=fix)
    steps: list[Step] = []
    # One task reads them all, but they make the same parts as on DuckDB.
    is_relayed = may_relay and not unit.span and is_large(unit.files[0])
    spans = relayed(unit.files[0], job.layout, job.scratch) if is_relayed else ()
    notes = [read_unit(job, unit._replace(span=span), steps.append) for span in spans]
    notes = notes or [read_unit(job, unit, steps.append)]
    return notes, Step("", sum(step.documents for step in steps), sum(step.input_bytes for step in steps))


def _sample(wanted: int, job: Job, files: list[InputFile]) -> Note:
    return read_sample(job, files, wanted, lambda step: None)
