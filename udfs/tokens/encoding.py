"""Encode text with a fitted tokenizer."""

import json
from typing import Any

import numpy as np

from etl import Artifact, Batch, udf

from ..arrays import list_array, number_array, offsets_of
from ..loaded_models import once
from .encoder import Encoder, say_if_slow

say_if_slow()

_NO_TEXT = "\uffff\ufdd0"


@udf
def tokenize(text: Batch[str], tokenizer: Artifact) -> Batch[list[np.int32]]:
    """Encode a text as token ids, ending in one end-of-text token."""
    arrays, ending = load_text_encoder(tokenizer).arrays(text.to_pylist(), framed=True), end_of(tokenizer)
    pieces = [piece for ids in arrays for piece in (ids, ending)]
    lengths = [len(ids) + len(ending) for ids in arrays]
    return list_array(offsets_of(lengths), np.concatenate(pieces, dtype=np.int32, casting="unsafe"))


@udf
def count_tokens(text: Batch[str], tokenizer: Artifact) -> Batch[int]:
    """Count the tokens that `tokenize` gives for a text, for token_num_filter."""
    lengths = load_text_encoder(tokenizer).lengths(text.to_pylist(), framed=True)
    return number_array(np.array(lengths, np.int64) + len(end_of(tokenizer)))


def piece_lengths(pieces: list[str], tokenizer: Artifact) -> list[int]:
    """Count the tokens of each piece, without those that open and close a text."""
    return load_text_encoder(tokenizer).lengths(pieces)


@once
def end_of(folder: Artifact) -> Any:
    """Return an array of the end token's id, or an empty one if the encoder adds that token itself."""
    encoder = load_encoder(folder)
    end = encoder.token_to_id(json.loads((folder / "tokenizer_config.json").read_text())["eos_token"])
    return np.array([] if encoder.ids("a", framed=True)[-1:] == [end] else [end], np.int64)


@once
def load_encoder(folder: Artifact) -> Encoder:
    return Encoder.of(folder)


@once
def load_text_encoder(folder: Artifact) -> Encoder:
    """Load an encoder that finds no special token in a text.

    `load_encoder` finds those that are also pieces of the model, as after a conversion from SentencePiece.
    Such pieces get names that no text spells, and keep their ids.
    """
    whole = json.loads((folder / "tokenizer.json").read_bytes())
    model = whole["model"]
    specials = {one["content"] for one in whole.get("added_tokens") or [] if one["special"]}
    # A single character has no other spelling, and the model looks its unknown token up by name.
    hidden = {one for one in specials if len(one) > 1 and one != model.get("unk_token")} & _reachable(model)
    if not hidden:
        return load_encoder(folder)
    names = {one: f"{_NO_TEXT}{number}{_NO_TEXT}" for number, one in enumerate(sorted(hidden))}
    if isinstance(model["vocab"], list):
        model["vocab"] = [[names.get(piece, piece), score] for piece, score in model["vocab"]]
    else:
        model["vocab"] = {names.get(piece, piece): id for piece, id in model["vocab"].items()}
    if "merges" in model:
        model["merges"] = [pair for pair in _merges(model) if hidden.isdisjoint([*pair, "".join(pair)])]
    whole["added_tokens"] = [one for one in whole["added_tokens"] if one["content"] not in hidden]
    return Encoder(json.dumps(whole))


def _reachable(model: dict[str, Any]) -> set[str]:
    """Return the pieces of several characters that the tokenizer's model itself can produce."""
    if "merges" in model and not model.get("ignore_merges"):
        return set(map("".join, _merges(model)))
    return set(dict(model["vocab"]))


def _merges(model: dict[str, Any]) -> list[list[str]]:
    return [pair.split(" ") if isinstance(pair, str) else pair for pair in model["merges"]]
