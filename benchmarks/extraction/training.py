"""Fit the model of main content to the labelled pages. It needs lightgbm.

python -m benchmarks.extraction.training FOLDER_OF_PAGES
"""

import hashlib
import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from scipy import optimize, sparse, special
from turbohtml import parse

from benchmarks.extraction.pages import FOLDS, HELD_OUT, Labelled, labelled_pages, words_of
from udfs.arrays import Array
from udfs.pages import blocks as of
from udfs.pages import model
from udfs.pages.blocks import Layout
from udfs.pages.extraction import laid_out
from udfs.pages.features import MOST_INLINE, context_features, own_features, surroundings_of, word_scores
from udfs.pages.model import TREE_DEPTH, Forest, Model

_RUN = 4
_BLOCKS_OF_A_PAGE = 200
_FEWEST_SITES = 4
_TREES = (80, 160)
_BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.1,
    "max_depth": TREE_DEPTH,
    "num_leaves": 40,
    "max_bin": 63,
}
_BOOSTING |= {
    "feature_fraction": 0.3,
    "min_data_in_leaf": 200,
    "lambda_l2": 100,
    "deterministic": True,
    "verbose": -1,
}


class Example(NamedTuple):
    site: str
    fold: int
    layout: Layout
    # The blocks that are learned from.
    chosen: Array
    labels: Array
    weights: Array


def example_of(page: Labelled, random: np.random.Generator) -> Example | None:
    layout = laid_out(parse(page.html, positions=False))[1]
    blocks = [words_of(layout.text_of(block)) for block in range(len(layout.blocks))]
    sizes = np.array([len(words) for words in blocks]) + 1.0
    if len(blocks) < 2:
        return None
    if page.text:
        labels = _labels(blocks, page.text)
        if (labels * sizes).sum() < 0.6 * len(words_of(page.text)):
            return None  # its text came from scripts, or was rewritten
        # Every page counts about the same, and within it a block by its share of the main text.
        weights = sizes**0.75 / (labels * sizes**0.75).sum()
        weights *= min(1, 3 / weights.sum())
        odds = np.minimum(1, _BLOCKS_OF_A_PAGE * weights / weights.sum() + 0.05)
        chosen = np.flatnonzero(random.random(len(odds)) < odds)
        weights = (weights / odds)[chosen].clip(0, 0.2)
    else:
        texts = [" ".join(words) for words in blocks]
        sides = ([" ".join(words_of(one)) for one in side] for side in (page.must_have, page.must_not_have))
        labels, others = (np.array([any(one in text for one in side) for text in texts]) for side in sides)
        chosen = np.flatnonzero(labels != others)
        weights = np.full(len(chosen), 0.04)
    return Example(page.site, page.fold, layout, chosen, labels[chosen], 50 * weights)


def _labels(blocks: Sequence[list[str]], text: str) -> Array:
    """A block is main content if runs of the main text cover half of it, or if it is one of its lines."""
    wanted, found = words_of(text), [word for words in blocks for word in words]
    runs = set(zip(*(wanted[at:] for at in range(_RUN)), strict=False))
    covered = np.zeros(len(found) + 1)
    for at in range(len(found)):
        if tuple(found[at : at + _RUN]) in runs:
            covered[at : at + _RUN] = 1
    sizes = np.array([len(words) for words in blocks])
    running = np.concatenate([[0], covered.cumsum()])
    hits = running[sizes.cumsum()] - running[sizes.cumsum() - sizes]
    lines = {tuple(words_of(line)) for line in text.splitlines()}
    near = np.convolve(hits, np.ones(9), "full")[4:-4] - hits
    labels = (hits > sizes / 2) | (
        np.array([tuple(words) in lines for words in blocks]) & (near > 0) & (sizes > 0)
    )
    # A text that the page repeats, as in a table of contents, counts only as often as the main text has it.
    joined, taken = f" {' '.join(wanted)} ", Counter[str]()
    copies = Counter(map(" ".join, blocks))
    for block in np.argsort(-near, kind="stable"):
        if labels[block] and copies[own := " ".join(blocks[block])] > 1:
            taken[own] += 1
            labels[block] = taken[own] <= max(1, joined.count(f" {own} "))
    return labels


def _word_counts(example: Example) -> list[Any]:
    """For each of the three linear models, a row for each chosen block."""
    layout = example.layout
    elements, blocks = layout.elements, layout.blocks[example.chosen]
    pointers = np.concatenate([[0], elements[:, of.WORDS_TO]])
    by_element = sparse.csr_array(
        (np.ones(len(layout.words), np.float32), layout.words, pointers), (len(elements), of.BUCKETS)
    )
    parents = elements[:, of.PARENT].tolist()
    above, own, terms = [], [], []
    for block in blocks.tolist():
        way = [block[of.OWNER]]
        while way[-1]:
            way.append(parents[way[-1]])
        above.append(way[:-1])
        inline = range(block[of.INLINE_FROM], min(block[of.INLINE_TO], block[of.INLINE_FROM] + MOST_INLINE))
        own.append(list({block[of.OWNER], *inline} - {0}))
        terms.append(layout.terms[block[of.TERMS_FROM] : block[of.TERMS_TO]].tolist())

    def matrix(rows: list[list[int]], width: int) -> Any:
        flat = np.array([one for row in rows for one in row], np.int32)
        return sparse.csr_array(
            (np.ones(len(flat), np.float32), flat, np.cumsum([0, *map(len, rows)])), (len(rows), width)
        )

    return [*(matrix(rows, len(elements)) @ by_element for rows in (above, own)), matrix(terms, of.BUCKETS)]


def _fit_words(examples: Sequence[Example], counts: Sequence[list[Any]]) -> Array:
    """A word must be in use on several sites, so that no site is learned by heart."""
    labels, weights = (
        np.concatenate([getattr(one, name) for one in examples]) for name in ("labels", "weights")
    )
    fitted = np.zeros((3, of.BUCKETS), np.float32)
    for number, penalty in enumerate((60, 30, 15)):
        sites: dict[str, set[int]] = {}
        for example, own in zip(examples, counts, strict=True):
            sites.setdefault(example.site, set()).update(np.unique(own[number].indices).tolist())
        used = np.flatnonzero(
            np.bincount([one for words in sites.values() for one in words]) >= _FEWEST_SITES
        )
        rows = sparse.vstack([own[number] for own in counts], "csr")[:, used]
        scale = (1 / np.sqrt(rows.power(2).T @ weights / 4 + penalty)).astype(np.float32)

        def loss(
            scaled: Array, rows: Any = rows, penalty: int = penalty, scale: Array = scale
        ) -> tuple[float, Array]:
            own = scaled.astype(np.float32) * scale
            sums = rows @ own
            slope = rows.T @ ((special.expit(sums) - labels) * weights).astype(np.float32) + penalty * own
            return weights @ (np.logaddexp(0, sums) - labels * sums) + penalty / 2 * own @ own, (
                slope * scale
            ).astype(float)

        found = optimize.minimize(
            loss, np.zeros(len(used)), jac=True, method="L-BFGS-B", options={"maxiter": 30}
        )
        fitted[number, used] = found.x * scale
    return fitted


def _fit_forest(examples: Sequence[Example], features: Sequence[Array], trees: int) -> Forest:
    rows = np.concatenate([own[:, one.chosen].T for one, own in zip(examples, features, strict=True)])
    labels, weights = (
        np.concatenate([getattr(one, name) for one in examples]) for name in ("labels", "weights")
    )
    booster = lightgbm.train(_BOOSTING, lightgbm.Dataset(rows, labels, weight=weights), trees)
    size = trees, 1 << TREE_DEPTH
    forest = Forest(np.zeros(size, np.uint8), np.zeros(size, np.float32), np.zeros(size, np.float32))

    def fill(tree: int, at: int, node: dict[str, Any]) -> None:
        if at >= size[1]:
            forest.leaves[tree, at - size[1]] = node["leaf_value"]
            return
        forest.features[tree, at], forest.limits[tree, at] = (
            node.get("split_feature", 0),
            node.get("threshold", 0),
        )
        fill(tree, 2 * at, node.get("left_child", node))
        fill(tree, 2 * at + 1, node.get("right_child", node))

    for tree, saved in enumerate(booster.dump_model()["tree_info"]):
        fill(tree, 1, saved["tree_structure"])
    return forest


def train(examples: Sequence[Example]) -> Model:
    """Each stage learns from what the one before says of sites that it has not seen."""
    counts, arounds = list(map(_word_counts, examples)), [surroundings_of(one.layout) for one in examples]
    others = {
        fold: [at for at, one in enumerate(examples) if one.fold != fold]
        for fold in {one.fold for one in examples}
    }

    def part(items: Sequence[Any], fold: int) -> list[Any]:
        return [items[at] for at in others[fold]]

    words = {fold: _fit_words(part(examples, fold), part(counts, fold)) for fold in others}
    own = [
        own_features(one.layout, around, word_scores(one.layout, words[one.fold]))
        for one, around in zip(examples, arounds, strict=True)
    ]
    firsts = {fold: _fit_forest(part(examples, fold), part(own, fold), _TREES[0]) for fold in others}
    both = [
        np.concatenate([rows, context_features(one.layout, around, firsts[one.fold].chances(rows))])
        for one, around, rows in zip(examples, arounds, own, strict=True)
    ]
    return Model(
        _fit_words(examples, counts),
        _fit_forest(examples, own, _TREES[0]),
        _fit_forest(examples, both, _TREES[1]),
    )


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    pages = (page for page in labelled_pages(folder) if page.fold != HELD_OUT)
    examples = [example for page in pages if (example := example_of(page, random)) and len(example.chosen)]
    print(f"Learning from {len(examples):,} pages, of {FOLDS - 1} in {FOLDS} sites")
    train(examples).save(model.WEIGHTS)
    code, digest = Path(model.__file__), hashlib.sha256(model.WEIGHTS.read_bytes()).hexdigest()
    code.write_text(re.sub(r'(?<=WEIGHTS_SHA256 = ")\w*', digest, code.read_text()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
