"""Count verbs and dependencies with a spaCy pipeline."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from etl import Artifact, trainer, udf

from ..arguments import needing_extra
from ..loaded_models import once

# The tags of English and of Chinese.
_VERB_TAGS = {"VV", "VB", "VBP", "VBZ", "VBD", "VBG", "VBN"}
_NOUN_TAGS = {"NN", "NR", "PN", "NNS", "NNP", "NNPS", "PRP"}
# The parser takes about 1 GB for so many characters.
_WINDOW = 100_000


@trainer
def fetch_spacy(rows: pa.Table, folder: Artifact, name: str) -> dict[str, Any]:
    """Fetch a spaCy pipeline: a folder, or one installed like `en_core_web_md`.

    It needs the extra `spacy`.
    """
    pipeline = _library().load(Path(name).expanduser() if name.startswith("~") else name, exclude=["ner"])
    pipeline.to_disk(folder / "pipeline")
    return {"name": name, "language": pipeline.lang}


@udf
def count_verbs(text: str, model: Artifact) -> int:
    """Count the verbs, auxiliaries aside, by a model from `fetch_spacy`, as in text_action_filter."""
    return sum(word.pos_ == "VERB" and word.tag_ in _VERB_TAGS for word in _words(text, model))


@udf
def noun_dependencies(text: str, model: Artifact) -> list[int]:
    """Count the words that each noun and pronoun is tied to, as in text_entity_dependency_filter."""
    return [
        (word.dep_ != "ROOT") + sum(child.pos_ != "PUNCT" for child in word.children)
        for word in _words(text, model)
        if word.pos_ in ("NOUN", "PROPN", "PRON") and word.tag_ in _NOUN_TAGS
    ]


def _words(text: str, model: Artifact) -> Iterator[Any]:
    for start in range(0, len(text), _WINDOW):
        yield from _load(model)(text[start : start + _WINDOW])


@once
def _load(folder: Artifact) -> Any:
    return _library().load(folder / "pipeline")


def _library() -> Any:
    with needing_extra("spacy"):
        import spacy
    return spacy
