"""What the default rules drop of labelled pages. With --fit, it first fits `junk_score` and writes its model.

    python -m benchmarks.junk DATA CORPUS [--fit]

DATA has the folders labelled, web and eval. CORPUS is the benchmark corpus, of which the manuals are used.
No page is scored by a model that saw its language (HPLT), its site (WCXB) or its fold (GSM8K).
"""

import argparse
import json
import re
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import optimize, special

from benchmarks.commands import HERE, build, new_project, query
from benchmarks.labelled import labelled, records
from udfs.arrays import Array
from udfs.signals import junk, junk_model

_FOLDS, _PENALTY, _KNOTS = 7, 8, (0.02, 0.35, 0.7, 0.9, 0.99)
# A language in which fewer words are stop words has too poor a list to judge by.
_FEWEST_STOP_WORDS = 0.1
# How much a page counts in the fit. The other sets are only reported.
_WEIGHTS = {"hplt clean": 1, "hplt unnatural": 1, "gsm8k": 0.3, "manuals": 0.15}
_WEIGHTS |= {"wcxb documentation": 1.5, "wcxb article": 0.2, "wcxb forum": 0.2}


def _others(data: Path, corpus: Path) -> Iterator[dict[str, Any]]:
    pages = [
        one for path in sorted(corpus.glob("*.jsonl")) for one in records(path) if one["source"][:4] == "web-"
    ]
    yield from ({"source": "manuals", "group": one["source"][:9], "text": one["text"]} for one in pages[::8])
    sentences: dict[str, list[str]] = {}
    for one in records(data / "labelled/flores-sib200.jsonl.gz"):
        sentences.setdefault(one["lang"], []).append(one["text"])
    for own in sentences.values():
        yield from ({"source": "flores", "text": " ".join(own[at : at + 9])} for at in range(0, len(own), 9))


def fit(found: junk.Measured, is_junk: Array, weights: Array) -> tuple[float, junk.Curves]:
    """A logistic regression with a broken line for each feature, which is 0 for the average good page."""
    weights = (weights / np.bincount(found.rows, minlength=len(weights)).clip(1))[found.rows]
    is_used = weights > 0
    weights, labels = weights[is_used], is_junk[found.rows][is_used]
    features = {name: values[is_used] for name, values in found.features.items()}
    knots = {name: np.unique(np.quantile(values, _KNOTS).round(3)) for name, values in features.items()}
    ramps = np.column_stack(
        [np.ones(len(labels))]
        + [
            np.interp(features[name], own[at : at + 2], [0, 1])
            for name, own in knots.items()
            for at in range(len(own) - 1)
        ]
    )

    def loss(rises: Array) -> tuple[float, Array]:
        odds, penalised = ramps @ rises, np.append(0, rises[1:])
        value = weights @ (np.logaddexp(0, odds) - labels * odds) + _PENALTY * penalised @ penalised / 2
        return value, ramps.T @ (weights * (special.expit(odds) - labels)) + _PENALTY * penalised

    intercept, *rises = optimize.minimize(loss, np.zeros(ramps.shape[1]), jac=True, method="L-BFGS-B").x
    curves = {}
    for name, own in knots.items():
        heights, rises = np.cumsum([0, *rises[: len(own) - 1]]), rises[len(own) - 1 :]
        usual = np.average(np.interp(features[name], own, heights), weights=weights * ~labels)
        curves[name], intercept = (own.tolist(), ((heights - usual).round(2) + 0).tolist()), intercept + usual
    return round(float(intercept), 2), curves


def _usual_stop_words(texts: pa.Array, languages: pa.Array) -> dict[str, float]:
    codes = np.array(languages.to_pylist())
    found = junk.measure(texts, languages, dict.fromkeys(codes.tolist(), 1))
    shares = {
        code: np.median(found.features["stop_words"][codes[found.rows] == code])
        for code in sorted(set(codes))
    }
    return {
        str(code): round(float(share), 2) for code, share in shares.items() if share >= _FEWEST_STOP_WORDS
    }


def _write_model(usual: dict[str, float], intercept: float, curves: junk.Curves) -> None:
    (HERE.parent / "udfs/signals/junk_model.py").write_text(
        '"""The model of `junk_score`. `python -m benchmarks.junk --fit` writes it."""\n\n'
        f"INTERCEPT = {intercept}\n# What a feature adds to the log odds, at each of its values.\n"
        f"CURVES: dict[str, tuple[list[float], list[float]]] = {curves}\n"
        f"# The share of stop words in a language's sentences of FLORES.\nUSUAL_STOP_WORDS = {usual}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pages, project = Path(folder) / "pages.jsonl", new_project(Path(folder) / "project")
        given = [*labelled(options.data), *_others(options.data, options.corpus)]
        pages.write_text("".join(json.dumps(one) + "\n" for one in given))
        build(project, project / "target", {"corpus": pages, "max_junk_score": None}, "--select", "+filtered")
        columns = "source, coalesce(meta ->> 'group', ''), text, language, junk_score"
        sql = f"select {columns}, doc_id not in (select doc_id from filtered) from scored order by record"
        sources, groups, texts, languages, shipped, by_rules = zip(
            *query(project / "target", sql), strict=True
        )
        limit = float(re.findall(r"max_junk_score: (\S+)", (project / "project.yml").read_text())[0])

    source, text, language = np.array(sources), pa.array(texts), pa.array(languages)
    usual = junk_model.USUAL_STOP_WORDS
    if options.fit:
        usual = _usual_stop_words(text.filter(source == "flores"), language.filter(source == "flores"))
    found, is_junk = junk.measure(text, language, usual), source == "hplt unnatural"
    weights = np.array([_WEIGHTS.get(name, 0) for name in sources])
    folds = np.array([zlib.crc32(group.encode()) % _FOLDS for group in groups])
    scores = np.zeros(len(source))
    for fold in range(_FOLDS):
        scores[folds == fold] = junk.score(found, *fit(found, is_junk, weights * (folds != fold)))[0][
            folds == fold
        ]
    if options.fit:
        _write_model(usual, *fit(found, is_junk, weights))

    # An error page has the score 1, by no model.
    by_rules = np.array(by_rules) | (np.array(shipped) == 1)
    print(f"{'':22}{'pages':>7}{'held out':>10}{'as shipped':>12}{'by the other rules':>20}")
    for name in sorted(set(sources)):
        own = source == name
        held_out, as_shipped = ((by_rules | (np.array(one) > limit))[own].mean() for one in (scores, shipped))
        print(f"{name:22}{own.sum():7,}{held_out:10.1%}{as_shipped:12.1%}{by_rules[own].mean():20.1%}")


if __name__ == "__main__":
    main()
