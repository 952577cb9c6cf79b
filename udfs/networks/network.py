"""Run a fetched transformer on sequences of tokens."""

import json
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from etl import devices

from ..arrays import Array
from ..tokens.encoder import Encoder
from .files import onnx_runtime, transformers_library

# Takes numpy or torch, a batch's output, its tokens and its mask, and gives a small row for each sequence.
# It runs on the device, since the whole output would take longer to move than to compute.
Reduction = Callable[[Any, Any, Any, Any], Any]

_ONNX_BATCH_TOKENS = 1024
_ONNX_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "position_ids")
# Enough for most texts, and for nearly all.
_CHARACTERS_PER_TOKEN = (6, 100)
# The last few tokens before a cut may differ from those of the whole text.
_MARGIN_TOKENS = 8


class Reader:
    """Turns texts into a model's input, with the model's own tokenizer."""

    def __init__(self, folder: Path) -> None:
        self.encoder = Encoder.of(folder)
        self.opening, self.closing = self.encoder.frame()

    def starts(self, texts: list[str], count: int) -> list[Array]:
        """Return the first `count` tokens of each text, without tokenizing a book for its first page."""
        usual, most = ((count + _MARGIN_TOKENS) * ratio for ratio in _CHARACTERS_PER_TOKEN)
        found = self.encoder.arrays([text[:usual] for text in texts])
        short = [
            at for at, ids in enumerate(found) if len(ids) < count + _MARGIN_TOKENS and len(texts[at]) > usual
        ]
        for at, ids in zip(short, self.encoder.arrays([texts[at][:most] for at in short]), strict=True):
            found[at] = ids
        return [ids[:count] for ids in found]

    def framed(self, *pieces: Any) -> Array:
        """Join the pieces between the opening and closing tokens.

        The result is never empty, as no model takes that.
        """
        ids = np.concatenate([self.opening, *pieces, self.closing], dtype=np.int64, casting="unsafe")
        return ids if len(ids) else np.zeros(1, np.int64)


def load_network(folder: Path, reduce: Reduction, max_tokens: int) -> Callable[[Sequence[Any]], list[Array]]:
    """Return a function that runs the model on token sequences, and gives a reduced row for each.

    A row that has a value for each token may be longer than its sequence.
    """
    if not (folder / "torch.json").exists():
        return _Onnx(folder, reduce).run
    library, settings = transformers_library(), json.loads((folder / "torch.json").read_text())

    def load(dtype: Any) -> Any:
        model = getattr(library, settings["head"]).from_pretrained(folder / "torch", dtype=dtype)
        model.config.use_cache, model.config.pad_token_id = False, settings["pad"]
        return model

    def forward(model: Any, tokens: Any, mask: Any) -> Any:
        import torch

        return reduce(torch, model(input_ids=tokens, attention_mask=mask)[0], tokens, mask)

    return devices.Network(load, forward, settings["pad"], max_tokens).run


class _Onnx:
    def __init__(self, folder: Path, reduce: Reduction) -> None:
        runtime = onnx_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # the build already runs a thread for each core
        options.log_severity_level = 3
        self._session = runtime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        self._reduce = reduce
        self._inputs = [one.name for one in self._session.get_inputs()]
        if unknown := [name for name in self._inputs if name not in _ONNX_INPUTS]:
            raise ValueError(f"the ONNX file needs the input `{unknown[0]}`; use one that takes only tokens")

    def run(self, sequences: Sequence[Any]) -> list[Array]:
        """Run the sequences in batches of one length each, so that no padding sways a result."""
        results: dict[int, Array] = {}
        by_length = sorted(range(len(sequences)), key=lambda place: len(sequences[place]))
        for length, alike in groupby(by_length, lambda place: len(sequences[place])):
            places, size = list(alike), max(_ONNX_BATCH_TOKENS // length, 1)
            for batch in (places[start : start + size] for start in range(0, len(places), size)):
                tokens = np.array([sequences[place] for place in batch], np.int64)
                mask = np.ones_like(tokens)
                given = dict(
                    zip(_ONNX_INPUTS, (tokens, mask, mask * 0, mask * np.arange(length)), strict=True)
                )
                output = self._session.run(None, {name: given[name] for name in self._inputs})[0]
                results.update(zip(batch, self._reduce(np, output, tokens, mask), strict=True))
        return [results[place] for place in range(len(sequences))]
