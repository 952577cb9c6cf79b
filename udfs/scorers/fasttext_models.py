"""Fetch and run fastText classifiers of language, quality or topic."""

import shutil
from typing import Any, TypedDict

import pyarrow as pa

from etl import Artifact, trainer, udf

from ..arguments import check_choice, needing_extra
from ..hub import chosen_file, model_settings
from ..language import Language
from ..language_codes import usual_code
from ..loaded_models import once


class Prediction(TypedDict):
    label: str
    score: float


@trainer
def fetch_fasttext(rows: pa.Table, folder: Artifact, name: str, file: str = "model.bin") -> dict[str, Any]:
    """Fetch a fastText classifier: a file, or `file` in a hub repository or a folder.

    It needs the extra `fasttext`.
    """
    _library()  # before the download
    shutil.copyfile(chosen_file(name, file), folder / "model.bin")
    try:
        labels = _chances(_library().load_model(str(folder / "model.bin")), "a", -1)
    except ValueError as error:
        raise ValueError(f"`{name}` is no fastText classifier") from error
    return {"name": name, "labels": len(labels)}


@udf
def fasttext_label(text: str, model: Artifact) -> Prediction | None:
    """Predict a text's `label`, without `__label__`, and its `score`, by a model from `fetch_fasttext`.

    On `lower(text)` and with lid.176, this is language_id_score_filter.
    """
    best = _chances(_load(model), text, 1)
    return next((Prediction(label=label, score=score) for label, score in best.items()), None)


@udf
def fasttext_labels(text: str, model: Artifact, count: int) -> list[str]:
    """List the `count` likeliest labels, the best first, as with `top_k` of language___fasttext_filter."""
    return list(_chances(_load(model), text, count))


@udf
def fasttext_language(text: str, model: Artifact) -> Language:
    """Detect a language as `detect_language` does, but by a model from `fetch_fasttext`.

    It reads the first 10,000 characters. A label with a script, as GlotLID, OpenLID and NLLB have, becomes
    the usual code: `deu_Latn` is `de`, and `srp_Latn` is `sr-Latn`. Other labels stay.
    """
    label, score = next(iter(_chances(_load(model), text[:10_000], 1).items()), ("und", 0.0))
    code = usual_code(label) if "_" in label or label == "eng" else None
    return {"language": code or label, "language_score": score}


@udf
def fasttext_score(text: str, model: Artifact, label: str | None = None) -> float:
    """Return the chance of one label, as with the quality and toxicity classifiers of DCLM and dolma.

    A model from `fetch_scorer` needs no `label`.
    """
    label = label or _good_label(model)
    return _chances(_load(model), text, -1).get(check_choice("label", label, labels_of(model)), 0.0)


def _chances(model: Any, text: str, count: int) -> dict[str, float]:
    # A threshold below 0 keeps the labels that a hierarchical softmax would prune.
    labels, scores = model.predict(text.replace("\n", " "), count, -1e-5 + 1e-12)
    return {
        label.removeprefix("__label__"): min(score, 1.0) for label, score in zip(labels, scores, strict=True)
    }


@once
def labels_of(folder: Artifact) -> list[str]:
    return sorted(_chances(_load(folder), "a", -1))


@once
def _good_label(folder: Artifact) -> str:
    return model_settings(str(folder), "settings.json").get("label", "")


@once
def _load(folder: Artifact) -> Any:
    return _library().load_model(str(folder / "model.bin"))


def _library() -> Any:
    with needing_extra("fasttext"):
        import fasttext
    return fasttext
