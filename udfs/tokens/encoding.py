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
    return list(map(len, load_encoder(tokenizer)[0].encode_batch(pieces, add_special_tokens=False, **PLAIN)))


def _encode(texts: pa.Array, tokenizer: Artifact) -> tuple[list[Any], Any]:
    encoder, ending = load_encoder(tokenizer)
    return encoder.encode_batch(texts.to_pylist(), **PLAIN), ending


@once
def load_encoder(folder: Artifact) -> tuple[Any, Any]:
    """The encoder, and the end token unless the encoder adds that itself."""
    encoder = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    end = encoder.token_to_id(json.loads((folder / "tokenizer_config.json").read_text())["eos_token"])
    adds_end = encoder.encode_batch(["a"], padding=None, truncation=None)[0].ids[-1:] == [end]
    return encoder, np.array([] if adds_end else [end], np.int64)
