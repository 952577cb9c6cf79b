"""Read what earlier commands left behind: their vars, and the checksums and results that selectors use."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from etl.errors import ProjectError
from etl.project.profiles import Options
from etl.project.selectors import Selector
from etl.project.settings import load_settings
from etl.workspace.state import ProjectState


def with_remembered_vars(options: Options) -> Options:
    store = load_settings(options).target.open_store()
    if options.pin:
        return replace(options, remembered_vars=store.pins.making(options.pin)["vars"])
    remembered = {name: value for read in store.manifest.vars.values() for name, value in read.items()}
    return replace(options, remembered_vars=remembered | options.remembered_vars)


def selector_of(state: ProjectState, earlier: Path | None) -> Selector:
    def checksums() -> dict[str, str]:
        if earlier is None:
            return state.settings.target.open_store().manifest.checksums
        manifest = read_json(earlier / "manifest.json")
        sections = (manifest.get(key, {}) for key in ("nodes", "sources", "unit_tests"))
        # Models, seeds and tests have it under `meta.etl`, unless an earlier release wrote them.
        return {
            unique_id: node.get("meta", {}).get("etl", node).get("checksum")
            for section in sections
            for unique_id, node in section.items()
        }

    def statuses() -> dict[str, str]:
        results = read_json((earlier or state.path) / "run_results.json")["results"]
        return {result["unique_id"]: result["status"] for result in results}

    return Selector(state.graph, state.settings.root, checksums, statuses)


def read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        fix = "run `etl build` first, or point --state at the target path of an earlier build"
        raise ProjectError("there is no record of an earlier run here", file=path, fix=fix) from error
