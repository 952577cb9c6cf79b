"""Score a trial by a SQL metric or a proxy model, and measure how much data it keeps."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal

from etl._hashes import digest
from etl.display import excerpt
from etl.errors import EtlError, ProjectError
from etl.evaluate.corpus import Corpus, has_text, training_rows
from etl.evaluate.judge import Judge
from etl.published.build import Published

# `etl evaluate` counts its seeds from 1, so it never repeats a draw that the search has fitted.
_FIRST_SEARCH_SEED = 1_000_001


class NoScoreError(EtlError):
    pass


@dataclass(frozen=True)
class Metric:
    sql: str
    higher_is_better: bool
    unit = "metric"

    @property
    def identity(self) -> str:
        return digest(self.sql, self.higher_is_better)

    def score(self, built: Published) -> float:
        workspace = built.workspace
        query = workspace.binder.over_published(workspace.compiler.inline(self.sql))
        names, rows = workspace.engine.fetch(query, "select * from ({}) limit 2")
        value = rows[0][0] if rows else None
        if len(names) > 1 or len(rows) > 1 or not isinstance(value, int | float | Decimal | None):
            fix = "select one row with one number, like `select avg(word_count) from filtered`"
            raise ProjectError(f"the metric gives {excerpt(rows[:2])}", fix=fix)
        if value is None or not math.isfinite(value):
            raise NoScoreError(f"the metric is {'null' if value is None else value}")
        return float(value)


@dataclass(frozen=True)
class ProxyLoss:
    """Scores a trial on half of the held-out text. The other half checks what the search found."""

    judge: Judge
    model: str
    budget: int
    seeds: int

    @property
    def unit(self) -> str:
        return self.judge.proxy.unit

    @property
    def higher_is_better(self) -> bool:
        return self.judge.proxy.higher_is_better

    @property
    def identity(self) -> str:
        judge = self.judge
        return digest(judge.proxy.name, self.higher_is_better, judge.held_out.id, self.budget, self.seeds)

    def score(self, built: Published) -> float:
        return math.fsum(self._scores(built, 0, _FIRST_SEARCH_SEED)) / self.seeds

    def unseen_scores(self, built: Published) -> list[float]:
        return self._scores(built, 1, 1)

    def _scores(self, built: Published, half: int, first_seed: int) -> list[float]:
        held_out = replace(self.judge.held_out, texts=self.judge.held_out.texts[half::2])
        seeds = range(first_seed, first_seed + self.seeds)
        judge = replace(self.judge, held_out=held_out)
        return judge.scores(corpus_of(built, self.model), self.budget, seeds).by_seed


def corpus_of(built: Published, model: str) -> Corpus:
    return Corpus(model, built.workspace, training_rows(built.workspace.engines, built.get(model)))


def volume_of(built: Published, model: str) -> int:
    """Count the bytes of distinct text, so that repeats cannot make up for losses, or else the rows."""
    version = built.get(model)
    sql = "select count(*) from ({})"
    if has_text(version.columns):
        sql = "select coalesce(sum(size), 0) from (select distinct hash(text), strlen(text) size from ({}))"
    return built.workspace.engine.fetch(training_rows(built.workspace.engines, version), sql)[1][0][0]
