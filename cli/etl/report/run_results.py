"""How the checks came out, and how long each model took."""

from etl.published.build import Record
from etl.report.survey import Survey
from etl.runner.timings import read_timings


def gates(survey: Survey) -> list[Record]:
    """Return each check's last result. A build skips checks that passed before, so the store has those."""
    workspace = survey.build.workspace
    place, found = {name: at for at, name in enumerate(workspace.graph.order)}, []
    for check in workspace.graph.checks:
        result = survey.build.last_results.get(check.unique_id, {})
        status, message = result.get("status", "not passed"), result.get("message") or ""
        if status in ("not passed", "skipped") and (
            passed := workspace.store.manifest.passed.get(check.unique_id)
        ):
            status, message = "warn" if passed[1] else "pass", passed[1]
        # Leave out the message's sample rows: they are clipped, and half an address cannot be masked.
        message = message.partition("\n|")[0][:2000] if survey.with_examples and status != "pass" else ""
        model = max(check.parents, key=place.__getitem__, default="")
        found.append({"model": model, "check": check.name[:200], "status": status, "message": message})
    return survey.mask(sorted(found, key=lambda row: place.get(row["model"], -1)), "message")


def times(survey: Survey) -> list[Record]:
    timings, versions = read_timings(survey.build.workspace.path), survey.build.versions
    found = [{"model": name, "seconds": seconds} for name, seconds in timings.items() if name in versions]
    return sorted(found, key=lambda row: -timings[str(row["model"])])
