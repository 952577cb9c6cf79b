"""Format what a search found, for a reader or a script."""

import io
import json
import shlex
from dataclasses import asdict, dataclass
from statistics import fmean

from etl.display import format_table
from etl.evaluate.differences import Difference
from etl.evaluate.evaluation import verdict
from etl.evaluate.leaderboard import figure
from etl.published.build import Record
from etl.tune.space import Space
from etl.tune.study import ENOUGH_FOR_IMPORTANCE, Outcome, Study
from etl.workspace.workspace import Workspace


@dataclass(frozen=True)
class Check:
    """The scores of the current and the best settings, on held-out text that the search did not see."""

    current: list[float]
    best: list[float]
    difference: Difference


def describe(outcome: Outcome) -> str:
    kept = None if outcome.kept is None else f"{outcome.kept:.1%} kept"
    settings = " ".join(f"{name}={_written(value)}" for name, value in outcome.settings.items())
    return ", ".join(filter(None, [outcome.problem or figure(outcome.score), kept, settings]))


def _written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


@dataclass(frozen=True)
class Findings:
    workspace: Workspace
    space: Space
    study: Study
    unit: str
    check: Check | None
    note: str | None

    def to_json(self) -> Record:
        def shown(outcome: Outcome) -> Record:
            return {key: value for key, value in asdict(outcome).items() if key != "picks"}

        return {
            "best": shown(self.study.ranked[0]),
            "front": list(map(shown, self.study.front)),
            "importance": self.study.importance(),
            "check": self.check and asdict(self.check.difference),
            "trials": list(map(shown, self.study.outcomes)),
            "note": self.note,
        }

    def to_text(self) -> str:
        sections = [self._front(), self._importance(), self._best(), self._checked(), self._how_to_apply()]
        return "\n\n".join(filter(None, [*sections, f"Every trial is in {self.study.path}", self.note]))

    def _front(self) -> str:
        dimensions = self.space.dimensions
        cells = [
            [
                outcome.trial or "current",
                figure(outcome.score),
                f"{outcome.kept:.1%}",
                *(_written(outcome.settings.get(one.name, one.current)) for one in dimensions),
            ]
            for outcome in self.study.front
        ]
        table = format_table(["trial", self.unit, "kept", *(one.name for one in dimensions)], cells)
        return f"Quality against volume. No other trial scores as well and keeps as much:\n{table}"

    def _importance(self) -> str | None:
        if len(self.space.dimensions) == 1:
            return None
        if not (shares := self.study.importance()):
            return f"To say which settings mattered takes {ENOUGH_FOR_IMPORTANCE} trials whose scores differ."
        cells = [[name, f"{share:.0%}"] for name, share in shares.items()]
        return f"Which settings mattered:\n{format_table(['setting', 'importance'], cells)}"

    def _best(self) -> str:
        best, current = self.study.ranked[0], self.study.outcomes[0]
        if not best.trial:
            return f"No trial beat the current settings: {describe(current)}"
        return f"Current settings: {describe(current)}\nBest, trial {best.trial}: {describe(best)}"

    def _checked(self) -> str | None:
        if not (check := self.check):
            return None
        means = f"{figure(fmean(check.current))} to {figure(fmean(check.best))}"
        outcome = verdict(f"trial {self.study.ranked[0].trial}", "the current settings", check.difference)
        return f"On what the search did not see: {means}, a change of {check.difference}\n{outcome}"

    def _how_to_apply(self) -> str | None:
        if not (values := self.study.ranked[0].settings):
            return None
        steps = []
        for name, rows in self.space.seeds(values).items():
            self.space.write_seed(name, rows, content := io.StringIO())
            steps.append(f"Make this {self.workspace.graph.nodes[name].path}:\n{content.getvalue()}")
        options = self.workspace.settings.options
        given = self.workspace.settings.given_vars | self.space.vars(values)
        flags = {
            "--project-dir": options.project_dir,
            "--target": options.target,
            "--target-path": options.target_path,
            "--vars": given and _written(given),
        }
        words = [str(word) for flag, value in flags.items() if value for word in (flag, value)]
        return "\n".join([*steps, f"Build it with: {shlex.join(['etl', 'build', *words])}"])
