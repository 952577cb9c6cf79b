"""Which blocks stay. The model judges each alone, and these rules keep what belongs together."""

import numpy as np

from ..arrays import Array
from . import blocks as of
from .blocks import Layout
from .features import surroundings_of
from .model import Model


def main_blocks(layout: Layout, model: Model) -> Array:
    around = surroundings_of(layout)
    chances = model.chances(layout, around)
    return chances >= _best_limit(chances, around.words)


def _best_limit(chances: Array, words: Array) -> float:
    """The one at which the expected F1 of the page's words is highest, so that no page is left empty."""
    order = np.argsort(-chances)
    found, taken = (chances * words)[order].cumsum(), words[order].cumsum()
    return float(chances[order[(found / (taken + found[-1])).argmax()]])
