"""Fetch a transformer as ONNX, and run it on lists of tokens."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from ..arguments import needing_extra
from ..arrays import Array
from ..hub import model_file
from ..tokens.options import PLAIN
from . import onnx_export

_BATCH_TOKENS = 1024
_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "position_ids")


def fetch_network(name: str, task: str, file: str | None, folder: Path) -> None:
    """Leave `model.onnx` and `tokenizer.json` in the folder."""
    _onnxruntime()  # before the download
    wanted = file or "model.onnx"
    try:
        # The hub's causal files mostly want the state of an earlier call.
        found = (
            model_file(name, f"onnx/{wanted}", wanted)
            if file or task != "causal" or Path(name).is_dir()
            else None
        )
    except OSError:
        if file not in (None, "model.onnx"):
            raise
        found = None
    if not found:
        _convert(name, task, folder)
        return
    shutil.copyfile(found, folder / "model.onnx")
    shutil.copyfile(model_file(name, "tokenizer.json"), folder / "tokenizer.json")
    # Weights of over 2 GB lie beside the model, which knows them by name.
    for weights in (f"{found.name}_data", f"{found.name}.data"):
        with suppress(OSError):
            shutil.copyfile(model_file(name, f"onnx/{weights}", weights), folder / weights)


class Network:
    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        runtime = _onnxruntime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # the build already runs a thread for each core
        options.log_severity_level = 3
        self._session = runtime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        self._inputs = [one.name for one in self._session.get_inputs()]
        if unknown := [name for name in self._inputs if name not in _INPUTS]:
            raise ValueError(f"the ONNX file needs the input `{unknown[0]}`; use one that takes only tokens")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        marked, bare = self._tokenizer.encode("a", **PLAIN).ids, self.ids("a")
        at = marked.index(bare[0])
        self.opening, self.closing = marked[:at], marked[at + len(bare) :]

    def ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, **PLAIN).ids

    def run(self, sequences: list[list[int]]) -> Iterator[tuple[int, Array]]:
        """Each one's place and output. A batch holds one length, so that no padding sways a result."""
        by_length = sorted(range(len(sequences)), key=lambda place: len(sequences[place]))
        for length, alike in groupby(by_length, lambda place: len(sequences[place])):
            places, size = list(alike), max(_BATCH_TOKENS // length, 1)
            for batch in (places[start : start + size] for start in range(0, len(places), size)):
                tokens = np.array([sequences[place] for place in batch])
                given = dict(
                    zip(
                        _INPUTS,
                        (tokens, tokens * 0 + 1, tokens * 0, tokens * 0 + np.arange(length)),
                        strict=True,
                    )
                )
                outputs = self._session.run(None, {name: given[name] for name in self._inputs})[0]
                yield from zip(batch, outputs, strict=True)


def _convert(name: str, task: str, folder: Path) -> None:
    model_file(name, "config.json")  # tells a wrong name from a model without ONNX
    # transformers needs an older `tokenizers` than ours, so it cannot share this environment.
    if not (python := os.environ.get("ETL_EXPORT_PYTHON")):
        raise ValueError(
            f"`{name}` must be converted to ONNX. Run `pip install torch transformers onnxscript` in another "
            "virtual environment, and set ETL_EXPORT_PYTHON to its Python; or name an ONNX model"
        )
    command = [python, "-I", onnx_export.__file__, os.path.expanduser(name), task, str(folder)]
    quiet = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=quiet, stdin=subprocess.DEVNULL)
    if done.returncode:
        last_words = " ".join(done.stderr.strip().splitlines()[-1:])
        raise ValueError(f"{python} could not convert `{name}` to ONNX: {last_words}")


def _onnxruntime() -> Any:
    with needing_extra("semantic"):
        import onnxruntime
    onnxruntime.disable_telemetry_events()
    return onnxruntime
