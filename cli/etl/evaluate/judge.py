"""Score a corpus: draw a budget of text that overlaps nothing held out, and train the proxy on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from etl.engines.workers import map_in_order
from etl.errors import ProjectError
from etl.evaluate.corpus import Corpus
from etl.evaluate.held_out import HeldOut, load_held_out
from etl.evaluate.proxies import Proxy, command_proxy, ngram_proxy, transformer_proxy
from etl.published.build import Published

_LARGEST_DEFAULT_BUDGET = 2_000_000
# The n-gram model takes over a hundred times its text in memory.
_MOST_BYTES_AT_ONCE = 10_000_000


@dataclass(frozen=True)
class Judging:
    """The command line's settings for how to score data."""

    held_out: str | None
    proxy: str | None
    command: str | None
    higher_is_better: bool
    budget: int | None
    seeds: int


@dataclass(frozen=True)
class Scores:
    by_seed: list[float]
    # The share of the drawn text that overlapped the held-out text.
    removed: float

    @property
    def mean(self) -> float:
        return fmean(self.by_seed)

    @property
    def spread(self) -> float | None:
        return stdev(self.by_seed) if len(self.by_seed) > 1 else None


class TooLittleTextError(ProjectError):
    pass


@dataclass(frozen=True)
class Judge:
    proxy: Proxy
    held_out: HeldOut

    def default_budget(self, corpus: Corpus, share: float = 1) -> int:
        """Pick at most half of `share` of the text, so that seeds differ, rounded so that runs agree."""
        _, removed = self._draw(corpus, 0, min(corpus.bytes, _LARGEST_DEFAULT_BUDGET))
        most = min(corpus.bytes * (1 - removed) * share / 2, _LARGEST_DEFAULT_BUDGET)
        if most < 100:
            raise self._too_little(corpus, round(corpus.bytes * (1 - removed)), "build it from more text")
        power = 10 ** int(math.log10(most))
        return max(step * power for step in (1, 2, 5) if step * power <= most)

    def scores(self, corpus: Corpus, budget: int, seeds: Sequence[int]) -> Scores:
        def train(draw: tuple[int, list[str], float]) -> tuple[float, float]:
            seed, texts, removed = draw
            return self.proxy.score(texts, self.held_out.texts, seed), removed

        draws = ((seed, *self.training_texts(corpus, seed, budget)) for seed in seeds)
        threads = min(self.proxy.threads, _MOST_BYTES_AT_ONCE // budget)
        trained = map_in_order(train, draws, threads) if threads > 1 else map(train, draws)
        by_seed, removed = zip(*trained, strict=True)
        return Scores(list(by_seed), fmean(removed))

    def training_texts(self, corpus: Corpus, seed: int, budget: int) -> tuple[list[str], float]:
        """Draw texts that fill the budget exactly, and return the share removed for overlap too."""
        texts, removed = self._draw(corpus, seed, budget)
        if (excess := sum(len(text.encode()) for text in texts) - budget) < 0:
            raise self._too_little(corpus, budget + excess, f"lower --budget, which is {budget:,} bytes")
        last = texts.pop().encode()
        return [*texts, last[: len(last) - excess].decode(errors="ignore")], removed

    def _draw(self, corpus: Corpus, seed: int, budget: int) -> tuple[list[str], float]:
        texts: list[str] = []
        kept = removed = 0
        for batch in corpus.passages(seed, max(budget, 1)):
            for text, overlaps in zip(batch, self.held_out.overlaps(batch), strict=True):
                if overlaps:
                    removed += len(text.encode())
                    continue
                texts.append(text)
                if (kept := kept + len(text.encode())) >= budget:
                    return texts, removed / (kept + removed)
        return texts, removed / max(kept + removed, 1)

    def _too_little(self, corpus: Corpus, size: int, fix: str) -> TooLittleTextError:
        cause = f"{corpus.name} has only {size:,} bytes of text to train on"
        if size < corpus.bytes:
            cause += f", since {corpus.bytes - size:,} overlap the held-out text"
            fix += ", or hold out other text"
        return TooLittleTextError(cause, fix=fix)


def choose_judge(built: Published, asked: Judging, held_out: str | None) -> Judge:
    console = built.workspace.console
    if asked.command is not None:
        proxy = command_proxy(console, asked.command, asked.higher_is_better)
    else:
        proxy = transformer_proxy(console) if asked.proxy == "transformer" else ngram_proxy(built.workspace)
    if held_out:
        return Judge(proxy, load_held_out(built, held_out))
    if asked.command is None:
        fix = "name trusted text with --held-out or the var `held_out`: files, a model or a query"
        raise ProjectError("there is no held-out text to score on", fix=fix)
    return Judge(proxy, HeldOut("", [], lambda texts: [False] * len(texts)))
