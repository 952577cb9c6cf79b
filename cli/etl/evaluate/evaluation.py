"""Score each side, and compare the others with the first."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from etl.console import Console
from etl.display import counted, excerpt, format_table
from etl.errors import ProjectError
from etl.evaluate.differences import Difference, difference
from etl.evaluate.held_out import held_out_name
from etl.evaluate.judge import Judge, Judging, choose_judge
from etl.evaluate.leaderboard import SAMPLE_NOTE, figure, leaderboard_path
from etl.evaluate.ledger import add_to_ledger
from etl.evaluate.sides import PREVIOUS, Side, open_side
from etl.project.profiles import Options
from etl.published.build import Record, published


@dataclass(frozen=True)
class Evaluation:
    unit: str
    # The leaderboard's new rows.
    rows: list[Record]

    @property
    def differences(self) -> list[Difference]:
        first, *others = self.rows
        return [difference(first["scores"], row["scores"], row["higher_is_better"]) for row in others]

    @property
    def note(self) -> str | None:
        return SAMPLE_NOTE if any(row["is_sample"] for row in self.rows) else None

    def to_json(self) -> Record:
        changes = [dict.fromkeys(("change", "margin", "verdict")), *map(asdict, self.differences)]
        sides = [row | change for row, change in zip(self.rows, changes, strict=True)]
        return {"sides": sides, "note": self.note}

    def to_text(self) -> str:
        first, differences = self.rows[0], self.differences
        cells = [
            [row["name"], figure(row["score"]), figure(row["spread"]), change, f"{row['removed']:.1%}"]
            for row, change in zip(self.rows, ["", *differences], strict=True)
        ]
        lines = [format_table(["data", self.unit, "spread", "change (95%)", "overlap removed"], cells), ""]
        for row, change in zip(self.rows[1:], differences, strict=True):
            lines.append(verdict(row["name"], first["name"], change))
        return "\n".join([*lines, *filter(None, [self.note])])


def verdict(name: str, other: str, change: Difference) -> str:
    if change.margin is None:
        return f"One seed cannot tell whether {name} is better than {other}."
    if change.verdict == "unclear":
        return f"No clear difference between {name} and {other}: it is within the noise of the seeds."
    return f"{name} is {change.verdict} than {other}."


def evaluate(options: Options, console: Console, names: Sequence[str], asked: Judging) -> Evaluation:
    if len(names) == 1 and "@" in names[0]:
        raise ProjectError(f"there is nothing to compare {names[0]} with", fix="name a second model after it")
    names = [f"{names[0]}@{PREVIOUS}", names[0]] if len(names) == 1 else names
    with published(options, console) as here, ExitStack() as stack:
        sides = [open_side(name, here, stack) for name in names]
        judge = choose_judge(here, asked, held_out_name(here.workspace, asked.held_out))
        budget = asked.budget or min(judge.default_budget(side.corpus) for side in sides)
        for side in sides if asked.budget else ():
            judge.training_texts(side.corpus, 1, budget)  # refuses a short side before any other is trained
        console.log("info", describe_training(judge, budget, asked.seeds))
        rows = []
        for side in sides:
            rows.append(_row(side, judge, budget, asked.seeds))
            add_to_ledger(leaderboard_path(here.workspace.settings.target), rows[-1])
            console.log("info", f"{side.corpus.name}: {figure(rows[-1]['score'])}")
        return Evaluation(judge.proxy.unit, rows)


def describe_training(judge: Judge, budget: int, seeds: int) -> str:
    held_out = judge.held_out
    scored = f", scored on {held_out.bytes:,} bytes of {excerpt(held_out.name)}" if held_out.texts else ""
    return f"Training {judge.proxy.name} on {budget:,} bytes with {counted(seeds, 'seed')}{scored}"


def _row(side: Side, judge: Judge, budget: int, seeds: int) -> Record:
    scores = judge.scores(side.corpus, budget, range(1, seeds + 1))
    return {
        "evaluated_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "name": side.corpus.name,
        "model": side.version.relation,
        "version": side.version.id,
        "target_path": str(side.target_path),
        "vars": None if side.vars is None else json.dumps(side.vars, ensure_ascii=False, default=str),
        "is_sample": side.is_sample,
        "proxy": judge.proxy.name,
        "higher_is_better": judge.proxy.higher_is_better,
        "held_out": judge.held_out.name,
        "held_out_id": judge.held_out.id,
        "budget": budget,
        "score": scores.mean,
        "spread": scores.spread,
        "scores": scores.by_seed,
        "removed": scores.removed,
    }
