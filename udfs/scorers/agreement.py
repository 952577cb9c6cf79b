"""Measure how well a model's predictions agree with held-out labels: 0 by chance, and 1 at best."""

import numpy as np

from ..arrays import Array


def of_yes_or_no(scores: Array, labels: Array) -> dict[str, float]:
    chosen, others = scores >= 0.5, np.sort(scores[~labels])
    right = (chosen & labels).sum()
    # How many of the others each true example beats, with a tie as half.
    beaten = sum(np.searchsorted(others, scores[labels], side).sum() for side in ("left", "right")) / 2
    auc = beaten / (labels.sum() * len(others))
    return {
        "agreement": 2 * auc - 1,
        "precision": right / max(chosen.sum(), 1),
        "recall": right / labels.sum(),
        "f1": 2 * right / (chosen.sum() + labels.sum()),
        "auc": auc,
    }


def of_numbers(scores: Array, labels: Array) -> dict[str, float]:
    """Measure the agreement with numeric labels, by Spearman's rank correlation."""
    from scipy import stats

    can_rank = np.ptp(scores) > 0 and np.ptp(labels) > 0
    return {
        "agreement": stats.spearmanr(scores, labels).statistic if can_rank else 0,
        "mean_error": np.abs(scores - labels).mean(),
    }


def of_classes(chosen: Array, labels: Array) -> dict[str, float]:
    """Measure the agreement with class labels, by Cohen's kappa."""
    accuracy = (chosen == labels).mean()
    chance = sum((chosen == one).mean() * (labels == one).mean() for one in np.unique(labels))
    return {"agreement": (accuracy - chance) / (1 - chance) if chance < 1 else 0, "accuracy": accuracy}
