"""Test whether one set of scores beats another by more than the seeds differ."""

from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.special import stdtrit


@dataclass(frozen=True)
class Difference:
    change: float
    # Half of the 95% interval, if there was more than one seed.
    margin: float | None
    verdict: str  # better, worse or unclear

    def __str__(self) -> str:
        return f"{self.change:+.4f}" + ("" if self.margin is None else f" ± {self.margin:.4f}")


def difference(first: list[float], second: list[float], higher_is_better: bool) -> Difference:
    """Run a paired t-test by seed, since a seed draws the same documents from both where it can."""
    changes = [after - before for before, after in zip(first, second, strict=True)]
    change, count = fmean(changes), len(changes)
    margin = float(stdtrit(count - 1, 0.975)) * stdev(changes) / count**0.5 if count > 1 else None
    if margin is None or abs(change) <= margin:
        return Difference(change, margin, "unclear")
    return Difference(change, margin, "better" if (change > 0) == higher_is_better else "worse")
