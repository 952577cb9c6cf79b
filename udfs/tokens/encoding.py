"""Encode text with a fitted tokenizer."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
from tokenizers import Tokenizer, set_max_threads

from etl import Artifact, Batch, udf

from ..arrays import list_array, number_array, offsets_of
from ..loading import once
from .options import PLAIN

# The build already runs a thread for each core.
set_max_threads(1)

_NO_TEXT = "\uffff\ufdd0"


@udf
def tokenize(text: Batch[str], tokenizer: Artifact) -> Batch[list[np.int32]]:
    """The token ids, ending in one end-of-text token."""
    encodings, ending = _encode(text, tokenizer)
    pieces = [piece for encoding in encodings for piece in (np.from_dlpack(encoding.ids_dlpack), ending)]
    lengths = [len(encoding) + len(ending) for encoding in encodings]
    return list_array(offsets_of(lengths), np.concatenate(pieces, dtype=np.int32, casting="unsafe"))


@udf
def count_tokens(text: Batch[str], tokenizer: Artifact) -> Batch[int]:
    """The length of what `tokenize` gives, for token_num_filter."""
    encodings, ending = _encode(text, tokenizer)
    return number_array(np.array([len(encoding) + len(ending) for encoding in encodings], np.int64))


def piece_lengths(pieces: list[str], tokenizer: Artifact) -> list[int]:
    """Without the tokens that open and close a text."""
    return list(
        map(len, load_text_encoder(tokenizer).encode_batch(pieces, add_special_tokens=False, **PLAIN))
    )


def _encode(texts: pa.Array, tokenizer: Artifact) -> tuple[list[Any], Any]:
    return load_text_encoder(tokenizer).encode_batch(texts.to_pylist(), **PLAIN), load_encoder(tokenizer)[1]


@once
def load_encoder(folder: Artifact) -> tuple[Any, Any]:
    """The encoder, and the end token unless the encoder adds that itself."""
    encoder = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    end = encoder.token_to_id(json.loads((folder / "tokenizer_config.json").read_text())["eos_token"])
    adds_end = encoder.encode_batch(["a"], padding=None, truncation=None)[0].ids[-1:] == [end]
    return encoder, np.array([] if adds_end else [end], np.int64)


@once
def load_text_encoder(folder: Artifact) -> Any:
    """An encoder that finds no special token in a text.

    `PLAIN` is not enough where they are also pieces of the model, as in those converted from SentencePiece.
    Such pieces get names that no text spells, and keep their ids.
    """
    whole = json.loads((folder / "tokenizer.json").read_bytes())
    model = whole["model"]
    specials = {one["content"] for one in whole.get("added_tokens") or [] if one["special"]}
    # A single character has no other spelling, and the model looks its unknown token up by name.
    hidden = {one for one in specials if len(one) > 1 and one != model.get("unk_token")} & _reachable(model)
    if not hidden:
        return load_encoder(folder)[0]
    names = {one: f"{_NO_TEXT}{number}{_NO_TEXT}" for number, one in enumerate(sorted(hidden))}
    if isinstance(model["vocab"], list):
        model["vocab"] = [[names.get(piece, piece), score] for piece, score in model["vocab"]]
    else:
        model["vocab"] = {names.get(piece, piece): id for piece, id in model["vocab"].items()}
    if "merges" in model:
        model["merges"] = [pair for pair in _merges(model) if hidden.isdisjoint([*pair, "".join(pair)])]
    whole["added_tokens"] = [one for one in whole["added_tokens"] if one["content"] not in hidden]
    return Tokenizer.from_str(json.dumps(whole)).compile()


def _reachable(model: dict[str, Any]) -> set[str]:
    """The pieces of several characters that the model itself can give."""
    if "merges" in model and not model.get("ignore_merges"):
        return set(map("".join, _merges(model)))
    return set(dict(model["vocab"]))


def _merges(model: dict[str, Any]) -> list[list[str]]:
    return [pair.split(" ") if isinstance(pair, str) else pair for pair in model["merges"]]
