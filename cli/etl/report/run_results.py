"""How the checks came out, and how long each model took."""

from contextlib import suppress

from etl.errors import ProjectError
from etl.published.build import Record
from etl.report.survey import Survey
from etl.runner.timings import read_timings
from etl.workspace.earlier_runs import read_json


def gates(survey: Survey) -> list[Record]:
    """A build leaves out what has passed before, so the store fills in for the last run."""
    workspace, results = survey.build.workspace, {}
    with suppress(ProjectError):
        results = {one["unique_id"]: one for one in read_json(workspace.path / "run_results.json")["results"]}
    place, found = {name: at for at, name in enumerate(workspace.graph.order)}, []
    for check in workspace.graph.checks:
        result = results.get(check.unique_id, {})
        status, message = result.get("status", "not passed"), result.get("message") or ""
        if status in ("not passed", "skipped") and (
            passed := workspace.store.manifest.passed.get(check.unique_id)
        ):
            status, message = "warn" if passed[1] else "pass", passed[1]
        # Its sample rows are cut short, and half an address could not be masked.
        message = message.partition("\n|")[0][:2000] if survey.with_examples and status != "pass" else ""
        model = max(check.parents, key=place.__getitem__, default="")
        found.append({"model": model, "check": check.name[:200], "status": status, "message": message})
    return survey.mask(sorted(found, key=lambda row: place.get(row["model"], -1)), "message")


def times(survey: Survey) -> list[Record]:
    timings, versions = read_timings(survey.build.workspace.path), survey.build.versions
    found = [{"model": name, "seconds": seconds} for name, seconds in timings.items() if name in versions]
    return sorted(found, key=lambda row: -timings[str(row["model"])])
