"""Fetch a transformer's weights and tokenizer, for PyTorch or for ONNX Runtime."""

import json
import os
import shutil
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..arguments import needing_extra
from ..hub import model_file, model_settings

HEADS = {
    "embedding": "AutoModel",
    "classifier": "AutoModelForSequenceClassification",
    "entities": "AutoModelForTokenClassification",
    "causal": "AutoModelForCausalLM",
}
_WEIGHTS = (
    "model.safetensors.index.json",
    "model.safetensors",
    "pytorch_model.bin.index.json",
    "pytorch_model.bin",
)


def fetch_network(name: str, task: str, file: str | None, folder: Path) -> None:
    """Fetch a transformer into `folder`.

    Only PyTorch uses a GPU, so its weights come first, unless `file` names an ONNX file.
    """
    has_torch = all(map(find_spec, ("torch", "transformers")))
    if not file and has_torch and _has(name, *_WEIGHTS):
        _fetch_weights(name, task, folder)
    # The hub's causal ONNX files mostly want the state of an earlier call.
    elif file or ((task != "causal" or Path(name).is_dir()) and _has(name, "onnx/model.onnx", "model.onnx")):
        _fetch_onnx(name, file or "model.onnx", folder)
    else:
        model_file(name, "config.json")  # tells a wrong name from a model without ONNX
        transformers_library()
        model_file(name, *_WEIGHTS[1:])


def longest_input(name: str) -> int | None:
    """Return the most tokens that a model takes, if it says.

    RoBERTa has two positions more than it takes, and its tokenizer knows that.
    """
    positions = (config := model_settings(name, "config.json")).get("max_position_embeddings")
    limits = (
        positions or config.get("n_positions"),
        model_settings(name, "tokenizer_config.json").get("model_max_length"),
        positions - 2 if positions and "roberta" in config.get("model_type", "") else None,
    )
    return min((int(one) for one in limits if one and 0 < one < 1e9), default=None)


def transformers_library() -> Any:
    with needing_extra("transformers"):
        import torch  # noqa: F401
        import transformers
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def onnx_runtime() -> Any:
    with needing_extra("semantic"):
        import onnxruntime
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _has(name: str, *files: str) -> bool:
    with suppress(OSError):
        return bool(model_file(name, *files))
    return False


def _fetch_weights(name: str, task: str, folder: Path) -> None:
    library, place = transformers_library(), os.path.expanduser(name)
    config = library.AutoConfig.from_pretrained(place, trust_remote_code=False)
    # Such as sentence-t5, which has no decoder.
    head = "AutoModelForTextEncoding" if task == "embedding" and "t5" in config.model_type else HEADS[task]
    model, report = getattr(library, head).from_pretrained(
        place, trust_remote_code=False, output_loading_info=True
    )
    # transformers would fill these with random numbers.
    if absent := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"`{name}` was not trained for the task `{task}`, and lacks {absent[0]}")
    model.save_pretrained(folder / "torch")
    tokenizer = library.AutoTokenizer.from_pretrained(place, trust_remote_code=False)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    # A classifier made from a causal model reads the last token that is not this one.
    pad = getattr(config, "pad_token_id", None)
    pad = pad if pad is not None and pad >= 0 else model.get_input_embeddings().num_embeddings - 1
    (folder / "torch.json").write_text(json.dumps({"head": head, "pad": pad}))


def _fetch_onnx(name: str, file: str, folder: Path) -> None:
    onnx_runtime()
    shutil.copyfile(found := model_file(name, f"onnx/{file}", file), folder / "model.onnx")
    shutil.copyfile(model_file(name, "tokenizer.json"), folder / "tokenizer.json")
    # Weights of over 2 GB lie beside the model, which knows them by name.
    for weights in (f"{found.name}_data", f"{found.name}.data"):
        with suppress(OSError):
            shutil.copyfile(model_file(name, f"onnx/{weights}", weights), folder / weights)
