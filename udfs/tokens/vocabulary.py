"""Look into a fitted tokenizer."""

import json
from typing import TypedDict

import numpy as np

from etl import Artifact, Batch, udf

from ..arrays import number_array
from ..loaded_models import once
from .encoder import Encoder
from .encoding import load_encoder


class Token(TypedDict):
    id: int
    token: str
    text: str
    is_special: bool


@udf
def list_vocabulary(tokenizer: Artifact) -> list[Token]:
    """List each token's `id`, its spelling as `token`, the `text` that it decodes to, and `is_special`."""
    encoder = load_encoder(tokenizer)
    special = {id for id, added in encoder.added_tokens.items() if added.special}
    return [
        {"id": id, "token": token, "text": encoder.decode([id], False), "is_special": id in special}
        for token, id in sorted(encoder.get_vocab().items(), key=lambda entry: entry[1])
    ]


@udf
def decode_tokens(tokens: list[int], tokenizer: Artifact, skip_special: bool = True) -> str:
    """Decode token ids to text, by default without special tokens such as the end of the text."""
    return load_encoder(tokenizer).decode(tokens, skip_special)


@udf
def count_tokens_with_fewer(text: Batch[str], tokenizer: Artifact, vocab_size: int) -> Batch[int]:
    """Count a text's tokens as if a tokenizer that was trained here had stopped at `vocab_size`."""
    return number_array(np.array(_cut_down(tokenizer, vocab_size).lengths(text.to_pylist()), np.int64))


@once
def _cut_down(folder: Artifact, size: int) -> Encoder:
    whole = json.loads((folder / "tokenizer.json").read_bytes())
    model, ordinary = whole["model"], size - len(whole["added_tokens"])
    if model.get("type") != "BPE" or ordinary < 256:
        raise ValueError("this needs a tokenizer that was trained here, and a size above 256")
    model["vocab"] = {token: id for token, id in model["vocab"].items() if id < ordinary}
    model["merges"] = [pair for pair in model["merges"] if "".join(pair) in model["vocab"]]
    return Encoder(json.dumps(whole | {"added_tokens": []}))
