"""Keep the trials in a file that a search resumes from, and ask Optuna for the next one."""

import math
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import optuna

from etl.evaluate.ledger import add_to_ledger, read_ledger
from etl.tune.space import Space, Values

# With fewer, which settings mattered is a guess.
ENOUGH_FOR_IMPORTANCE = 10
_MOST_DRAWS = 500


@dataclass(frozen=True)
class Outcome:
    """The result of one trial. Trial 0 has the current settings."""

    trial: int
    settings: Values
    score: float | None
    kept: float | None
    # Why it has no score.
    problem: str | None
    # Optuna's own form of the settings.
    picks: Values


class Study:
    def __init__(self, path: Path, space: Space, higher_is_better: bool, floor: float) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.path = path
        self._space = space
        self._sign = -1 if higher_is_better else 1
        self._floor = floor
        self._distributions = {one.name: one.distribution for one in space.dimensions}
        keys = [field.name for field in fields(Outcome)]
        self.outcomes = [Outcome(*(record[key] for key in keys)) for record in read_ledger(path, *keys)]

    @property
    def scored(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.score is not None]

    @property
    def ranked(self) -> list[Outcome]:
        """Sort the trials best first. A tie goes to the one that keeps more, and then to the earlier."""
        return sorted(self.scored, key=lambda outcome: (self._loss(outcome), -(outcome.kept or 0)))

    @property
    def front(self) -> list[Outcome]:
        """Return the Pareto front of score and volume, from the best score on."""
        front: list[Outcome] = []
        for outcome in self.ranked:
            if not front or (outcome.kept or 0) > (front[-1].kept or 0):
                front.append(outcome)
        return front

    def add(self, outcome: Outcome) -> None:
        add_to_ledger(self.path, asdict(outcome))
        self.outcomes.append(outcome)

    def ask(self) -> tuple[Values, Values] | None:
        """Return untried picks and their values, or None. They depend only on the trials in the file."""
        seed, tried = len(self.outcomes), [outcome.settings for outcome in self.outcomes]
        study = self._replayed(self.outcomes, optuna.samplers.TPESampler(seed=seed))
        at_random = optuna.samplers.RandomSampler(seed)
        for _ in range(_MOST_DRAWS):
            picks = study.ask(self._distributions).params
            values = {one.name: one.value(picks[one.name]) for one in self._space.dimensions}
            if values not in tried:
                return picks, values
            # The same settings would give the same score.
            study.sampler = at_random
        return None

    def importance(self) -> dict[str, float]:
        """Return each setting's importance, or nothing if the trials are too few or too alike."""
        scored = [outcome for outcome in self.scored if outcome.trial]
        if len(scored) < ENOUGH_FOR_IMPORTANCE or len({outcome.score for outcome in scored}) < 2:
            return {}
        # By default it looks at the best tenth, which in a search of this size is two or three trials.
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.5)
        return optuna.importance.get_param_importances(self._replayed(scored), evaluator=evaluator)

    def _loss(self, outcome: Outcome) -> float:
        return math.inf if outcome.score is None else self._sign * outcome.score

    def _replayed(
        self, outcomes: list[Outcome], sampler: optuna.samplers.BaseSampler | None = None
    ) -> optuna.Study:
        study = optuna.create_study(sampler=sampler)
        for outcome in (outcome for outcome in outcomes if outcome.trial):
            study.enqueue_trial(outcome.picks)
            trial = study.ask(self._distributions)
            # How far a trial is under the floor shows the sampler the way back.
            trial.set_constraint("kept", self._floor - (outcome.kept or 0))
            study.tell(trial, self._loss(outcome))
        return study
