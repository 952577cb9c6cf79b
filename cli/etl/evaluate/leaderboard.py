"""Rank every result of `etl evaluate` among those that were measured alike."""

from pathlib import Path

from etl.display import excerpt, format_table
from etl.evaluate.ledger import read_ledger
from etl.project.profiles import Target
from etl.published.build import Record
from etl.workspace.sample_notes import sample_note

SAMPLE_NOTE = sample_note("a sample")
_CONTEST = ("proxy", "held_out_id", "budget", "higher_is_better")
_SHOWN = ("evaluated_at", "name", "version", "vars", "is_sample", "held_out", "score", "spread", "scores")


def leaderboard_path(target: Target) -> Path:
    return target.path / "leaderboard.jsonl"


def read_leaderboard(target: Target) -> list[Record]:
    return read_ledger(leaderboard_path(target), *_CONTEST, *_SHOWN)


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.2e}" if 0 < abs(value) < 1e-4 else f"{value:.4f}"


def format_leaderboard(rows: list[Record]) -> str:
    """Format a ranking for each way of measuring, with only the last result of each version."""
    contests: dict[tuple[object, ...], dict[str, Record]] = {}
    for row in rows:
        contest = contests.setdefault(tuple(row[key] for key in _CONTEST), {})
        earlier = contest.get(row["version"], {})
        contest[row["version"]] = row | {"vars": row["vars"] or earlier.get("vars")}
    tables = [_ranking(list(contest.values())) for contest in contests.values()]
    return "\n\n".join([*tables, *([SAMPLE_NOTE] if any(row["is_sample"] for row in rows) else [])])


def _ranking(rows: list[Record]) -> str:
    first = rows[0]
    scored = f", scored on {excerpt(first['held_out'])}" if first["held_out"] else ""
    cells = [
        [
            row["name"] + " (sample)" * row["is_sample"],
            row["version"][:8],
            figure(row["score"]),
            figure(row["spread"]),
            len(row["scores"]),
            row["evaluated_at"][:16].replace("T", " "),
            row["vars"] if row["vars"] not in (None, "{}") else "",
        ]
        for row in sorted(rows, key=lambda row: row["score"], reverse=first["higher_is_better"])
    ]
    table = format_table(["data", "version", "score", "spread", "seeds", "when (UTC)", "vars"], cells, 100)
    return f"{first['proxy']} on {first['budget']:,} bytes{scored}, best first:\n{table}"
