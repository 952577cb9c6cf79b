"""Judge whether a page is spam, a listing, an error page or pornography.

docs/reference/pipeline.md#junk has the method.
"""

from typing import NamedTuple, TypedDict

import numpy as np
import pyarrow as pa

from etl import Batch, udf

from ..arrays import Array, offsets_and_bytes, share, struct_array, text_array
from ..loaded_models import once
from ..terms.lists import PAGE_LABELS, PAGE_WORDS, terms_in
from ..terms.matcher import match_terms, rows_by_language
from .junk_features import shape_features
from .junk_model import CURVES, INTERCEPT, USUAL_STOP_WORDS

Curves = dict[str, tuple[list[float], list[float]]]
REASONS = {
    "repeated keywords": "pairs triples fives long_again shared top often",
    "a list or a menu": """dividers in_fragments capitalized capitals colons joined brackets numbers symbols
        foreign""",
    "few sentences": """endings commas quotes in_sentences longest_run stop_words short_words small_openings
        loose_marks""",
    "teasers or offers": "ellipses luring",
}
_EXPLICIT, _NAMING, _SUGGESTIVE, _ERROR, _LURING, _STOP = range(len(PAGE_LABELS))
# An article about an error names it too, but has much else to say.
_ERROR_BYTES, _ERROR_SHARE = 2000, 0.1
_LOWEST_WITH_REASON, _STUFFED_SHARE = 0.15, 0.06


class JunkSignals(TypedDict):
    junk_score: float
    junk_reason: str
    adult_share: float


class Measured(NamedTuple):
    # For each excerpt.
    rows: Array
    features: dict[str, Array]
    # For each text: its words, and by label its words in terms and its different terms.
    words: Array
    covered: Array
    distinct: Array


@udf
def junk_signals(text: Batch[str], language: Batch[str]) -> Batch[JunkSignals]:
    """Return a page's [`junk_score`](pipeline.md#junk) from 0 to 1, its `junk_reason`, and its `adult_share`.

    Example: junk_signals(repeat('Not found. Access denied. ', 5), 'en').junk_reason => 'an error page'
    """
    found = measure(text, language, USUAL_STOP_WORDS)
    scores, reasons = score(found, INTERCEPT, CURVES)
    is_error = (
        (np.diff(offsets_and_bytes(text)[0]) <= _ERROR_BYTES)
        & (found.distinct[:, _ERROR] >= 2)
        & (found.covered[:, _ERROR] >= _ERROR_SHARE * found.words)
    )
    reasons = np.where(is_error, "an error page", np.where(scores >= _LOWEST_WITH_REASON, reasons, ""))
    scores = np.where(is_error, 1, scores.round(3))
    signals = {
        "junk_score": scores,
        "junk_reason": text_array(reasons.tolist()),
        "adult_share": _adult_share(found),
    }
    return struct_array(signals)


def measure(texts: pa.Array, languages: pa.Array, usual_stop_words: dict[str, float]) -> Measured:
    rows, excerpts, features = shape_features(texts)
    words, usual = np.zeros((2, len(rows)))
    covered, distinct = np.zeros((len(rows), len(PAGE_LABELS))), np.zeros((len(texts), len(PAGE_LABELS)))
    for code, own in rows_by_language(languages).items():
        if not len(places := np.flatnonzero(np.isin(rows, own))):
            continue
        words[places], _, matches = match_terms(excerpts, places.tolist(), PAGE_WORDS, code)
        usual[places], labels = usual_stop_words.get(code or "", 0), _labels(code)
        place, term, _, length = matches.T
        cells = place * len(PAGE_LABELS) + labels[term]
        covered += np.bincount(cells, length, covered.size).reshape(covered.shape)
        is_rare = labels[term] <= _ERROR
        row, term = np.divmod(np.unique(rows[place[is_rare]] * len(labels) + term[is_rare]), len(labels))
        np.add.at(distinct, (row, labels[term]), 1)
    features["luring"] = share(covered[:, _LURING], words)
    features["stop_words"] = np.where(usual > 0, share(covered[:, _STOP], words) / usual.clip(0.01), 1)
    totals = [np.bincount(rows, values, len(texts)) for values in (words, *covered.T)]
    return Measured(rows, features, totals[0], np.column_stack(totals[1:]), distinct)


def score(found: Measured, intercept: float, curves: Curves) -> tuple[Array, Array]:
    """Return each text's score and the reason for it.

    Each feature adds to the log odds by a curve of its own, so the group with the largest sum is the reason.
    """
    excerpts = np.bincount(found.rows, minlength=len(found.words))
    added = {
        name: share(np.bincount(found.rows, np.interp(found.features[name], *curve), len(excerpts)), excerpts)
        for name, curve in curves.items()
    }
    by_reason = np.array([sum(added[name] for name in names.split()) for names in REASONS.values()])
    scores = (excerpts > 0) / (1 + np.exp(-intercept - sum(added.values())))
    return scores, np.array(list(REASONS))[by_reason.argmax(axis=0)]


def _adult_share(found: Measured) -> Array:
    """Return the share of pornographic words in each text, or 0 unless they are varied or dense enough.

    Medicine and sex education have only suggestive terms, and writing about pornography only names it.
    """
    explicit, varied = found.distinct[:, _EXPLICIT], found.distinct[:, :_ERROR].sum(axis=1)
    coarse = found.covered[:, _EXPLICIT] + found.covered[:, _NAMING]
    is_stuffed = (varied >= 3) & (coarse >= _STUFFED_SHARE * found.words)
    is_adult = ((explicit >= 1) & (explicit + varied >= 5)) | is_stuffed
    weighted = coarse + np.minimum(found.covered[:, _SUGGESTIVE] / 2, coarse)
    return (is_adult * share(weighted, found.words)).round(4)


@once
def _labels(language: str | None) -> Array:
    return np.array([PAGE_LABELS.index(one.label or "") for one in terms_in(PAGE_WORDS, language)])
