"""Record how long each relation took when it was last built. `run_results.json` has only the last command."""

import json
from collections.abc import Sequence
from pathlib import Path

from etl.runner.results import Result
from etl.store.files import write_json
from etl.store.ownership import claim

_FILE = "timings.json"


def note_timings(target: Path, results: Sequence[Result]) -> None:
    if built := {one.node.name: round(one.seconds, 3) for one in results if one.status == "success"}:
        write_json(claim(target, _FILE), read_timings(target) | built)


def read_timings(target: Path) -> dict[str, float]:
    try:
        return json.loads((target / _FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
