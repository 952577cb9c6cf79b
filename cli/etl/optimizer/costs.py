"""Keep UDFs' measured costs and conditions' pass rates between builds. The file is safe to delete."""

import json
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from etl.engines.udfs.meters import Usage
from etl.project.python.udf_index import UdfIndex
from etl.store.files import write_json
from etl.store.ownership import claim

_MOST_RECORDS = 2000
# A measure of this many rows replaces an earlier one of more.
_TELLING_ROWS = 1000


class Trial(NamedTuple):
    """A trial is the result of running some conditions, and the calls that they need, on a sample."""

    # This identifies the stored rows that the sample came from.
    content_id: str
    rows: int
    # For each condition, the rows that passed it and those before it.
    passed: list[int]
    # For each UDF, the bytes that one call of it is given for each row.
    bytes_per_row: dict[str, float]


class CostHistory:
    def __init__(self, path: Path, udfs: UdfIndex) -> None:
        self._path = path
        self._udfs = udfs
        self._lock = threading.Lock()
        self._is_changed = False
        self._usages: dict[str, Usage] = {}
        self._trials: dict[str, Trial] = {}
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            saved = json.loads(path.read_bytes())
            self._usages = {key: Usage(**one) for key, one in saved["udfs"].items()}
            self._trials = {key: Trial(**one) for key, one in saved["conditions"].items()}

    def usage(self, udf: str) -> Usage | None:
        return self._usages.get(self._key(udf))

    def trial(self, key: str) -> Trial | None:
        return self._trials.get(key)

    def note_usages(self, usages: Mapping[str, Usage]) -> None:
        with self._lock:
            for udf, usage in usages.items():
                if usage.rows and usage.rows >= min((self.usage(udf) or usage).rows, _TELLING_ROWS):
                    self._usages.pop(self._key(udf), None)
                    self._usages[self._key(udf)], self._is_changed = usage, True

    def note_trial(self, key: str, trial: Trial) -> Trial:
        """Record a trial, adding earlier ones at half weight so that rates sharpen yet follow the data."""
        with self._lock:
            if earlier := self._trials.pop(key, None):
                passed = [new + old // 2 for new, old in zip(trial.passed, earlier.passed, strict=True)]
                trial = trial._replace(rows=trial.rows + earlier.rows // 2, passed=passed)
            self._trials[key], self._is_changed = trial, True
        return trial

    def save(self) -> None:
        if self._is_changed:
            self._is_changed = False
            newest = {"udfs": _newest(self._usages), "conditions": _newest(self._trials)}
            write_json(claim(self._path.parent, self._path.name), newest)

    def _key(self, udf: str) -> str:
        return f"{udf} {self._udfs.functions[udf].fingerprint}"


def _newest(records: Mapping[str, Usage | Trial]) -> dict[str, object]:
    return {key: one._asdict() for key, one in list(records.items())[-_MOST_RECORDS:]}
