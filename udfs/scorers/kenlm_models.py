"""Fetch and run KenLM and SentencePiece models, such as CCNet's."""

import re
import shutil
import unicodedata
from typing import Any

import pyarrow as pa

from etl import Artifact, trainer, udf

from ..arguments import needing_extra
from ..hub import chosen_file
from ..loaded_models import once

# The replacements with which CCNet's models were trained.
_CCNET_MARKS = {
    ",": "，、",
    ".": "。",
    '"': "„”“«»」「《》",
    "'": "´’",
    ":": "∶：",
    "?": "？",
    "!": "！",
    "(": "（",
    ")": "）",
    ";": "；",
    "-": "–━►",
    " - ": "—",
    ". ": "．",
    "~": "～",
    "...": "…",
    "<": "〈",
    ">": "〉",
    "[": "【",
    "]": "】",
    "%": "％",
    "": "".join(map(chr, [*range(32), *range(127, 160)])),
}
_CCNET_TABLE = {ord(mark): plain for plain, marks in _CCNET_MARKS.items() for mark in marks}


@trainer
def fetch_kenlm(
    rows: pa.Table, folder: Artifact, name: str, file: str | None = None, pieces: str | None = None
) -> dict[str, Any]:
    """Fetch a KenLM model, binary or ARPA, and the SentencePiece model that its words come from.

    `file` and `pieces` are in the hub repository or the folder `name`, as with `edugp/kenlm`,
    `wikipedia/en.arpa.bin` and `wikipedia/en.sp.model`. Either may be left out. It needs the extra `kenlm`.
    """
    if not file and not pieces:
        raise ValueError("name a KenLM model in `file`, a SentencePiece model in `pieces`, or both")
    facts = {"name": name}
    if pieces:
        shutil.copyfile(chosen_file(name, pieces), folder / "pieces.model")
        facts["pieces"] = _read_splitter(folder).vocab_size()
    if file:
        shutil.copyfile(chosen_file(name, file), folder / "model.kenlm")
        facts["order"] = _read_model(folder).order
    return facts


@udf
def kenlm_perplexity(text: str, model: Artifact) -> float | None:
    """Return a text's perplexity under a model from `fetch_kenlm`, line by line, as in perplexity_filter.

    An empty text gives null.
    """
    scorer, splitter = _loaded(model)
    if not scorer:
        raise ValueError("this model was fetched without a KenLM `file`")
    lines = (
        (" ".join(splitter.encode(text, out_type=str)) if splitter else text).replace("\0", " ").splitlines()
    )
    words = sum(len(line.split()) + 1 for line in lines)
    return 10 ** (-sum(map(scorer.score, lines)) / words) if words else None


@udf
def ccnet_normalize(text: str) -> str:
    """Normalize a text as CCNet does for its KenLM models, so that its `kenlm_perplexity` limits carry over.

    The result is one line in lower case, without accents, with 0 for each digit and with plain punctuation.

    Example: ccnet_normalize(' Café «42» ') => 'cafe "00"'
    """
    import regex

    bare = regex.sub(r"\p{Mn}+", "", unicodedata.normalize("NFD", text.strip().lower()))
    return re.sub(r"\d", "0", bare).translate(_CCNET_TABLE)


@udf
def sentence_pieces(text: str, model: Artifact) -> str:
    """Split a text into the pieces of a SentencePiece model from `fetch_kenlm`, with spaces between them.

    Measuring this gives the word counts of Data-Juicer's `tokenization: true`.
    """
    if not (splitter := _loaded(model)[1]):
        raise ValueError("this model was fetched without SentencePiece's `pieces`")
    return " ".join(splitter.encode(text, out_type=str))


@once
def _loaded(folder: Artifact) -> tuple[Any, Any]:
    return (
        _read_model(folder) if (folder / "model.kenlm").exists() else None,
        _read_splitter(folder) if (folder / "pieces.model").exists() else None,
    )


def _read_model(folder: Artifact) -> Any:
    with needing_extra("kenlm"):
        import kenlm
    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    return kenlm.Model(str(folder / "model.kenlm"), config)


def _read_splitter(folder: Artifact) -> Any:
    with needing_extra("kenlm"):
        import sentencepiece
    return sentencepiece.SentencePieceProcessor(model_file=str(folder / "pieces.model"))
