"""Fetch and run embedding models as sentence-transformers and model2vec save them, with their settings."""

import json
import shutil
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ..arguments import check_choice, needing_extra
from ..arrays import Array, offsets_of
from ..hub import model_file, model_settings
from ..loaded_models import once
from .files import fetch_network, longest_input
from .network import Reader, load_network

# For a model that states nothing: small ones were trained on texts of about this length.
_DEFAULTS = {"max_tokens": 256, "prompt": "", "pools_prompt": True, "lower_case": False, "layers": []}
# As in model2vec.
_STATIC_TOKENS = 512
_POOLINGS = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}
_ACTIVATIONS: dict[str, Any] = {
    "Identity": lambda rows: rows,
    "Tanh": np.tanh,
    "ReLU": lambda rows: np.maximum(rows, 0),
}
# Tokens take many times the room of their text.
_TEXTS_AT_ONCE = 1024


def fetch_embedding_model(name: str, file: str | None, folder: Path) -> None:
    modules = [
        (one["type"].rpartition(".")[2], PurePosixPath(one["path"]))
        for one in model_settings(name, "modules.json") or []
    ]
    first, place = modules[0] if modules else ("Transformer", PurePosixPath())
    settings: dict[str, Any] = {**_DEFAULTS, "layers": []}
    if first == "StaticEmbedding" or model_settings(name, "config.json").get("model_type") == "model2vec":
        _fetch_table(name, place, folder)
        settings["max_tokens"] = _STATIC_TOKENS
    else:
        check_choice("first module", first, ("Transformer", "StaticEmbedding"))
        fetch_network(name, "embedding", file, folder)
        settings |= _transformer_settings(name, dict(modules).get("Pooling"))
    for number, (kind, place) in enumerate(modules[1:]):
        if check_choice("module that is known here", kind, ("Pooling", "Dense", "Normalize")) == "Dense":
            settings["layers"].append(_fetch_dense(name, place, folder / f"dense_{number}.npz"))
        elif kind == "Normalize":
            settings["layers"].append({})
    prompts = model_settings(name, "config_sentence_transformers.json")
    settings["prompt"] = (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name")) or ""
    (folder / "pooling.json").write_text(json.dumps(settings))


class Embedder:
    def __init__(self, folder: Path) -> None:
        self._settings = settings = _DEFAULTS | json.loads((folder / "pooling.json").read_text())
        # An artifact in store format 1 has only this key.
        settings.setdefault("pooling", ["cls" if settings.get("takes_first_token") else "mean"])
        self._reader = reader = Reader(folder)
        self._prompt = len(reader.encoder.ids(settings["prompt"]))
        self._layers = [one and {**one, **np.load(folder / one["file"])} for one in settings["layers"]]
        if (folder / "table.npy").exists():
            reader.opening = reader.closing = []
            self._table, self._run = np.load(folder / "table.npy"), self._look_up
        else:
            self._run = load_network(folder, self._pool, settings["max_tokens"])  # type: ignore[assignment]

    def embed(self, texts: list[str], windows: int = 1) -> Array:
        """Return a unit vector for each text: the mean over so many `windows`, spread evenly through it."""
        slices = range(0, len(texts), _TEXTS_AT_ONCE)
        return np.concatenate([self._embed(texts[at : at + _TEXTS_AT_ONCE], windows) for at in slices])

    def _embed(self, texts: list[str], windows: int) -> Array:
        reader, settings = self._reader, self._settings
        texts = [settings["prompt"] + text for text in texts]
        texts = [text.lower() for text in texts] if settings["lower_case"] else texts
        room = settings["max_tokens"] - len(reader.opening) - len(reader.closing)
        size, firsts = max(room - self._prompt, 1), []
        sequences: list[Array] = []
        for ids in reader.starts(texts, room) if windows == 1 else reader.encoder.arrays(texts):
            prompt, ids = ids[: self._prompt], ids[self._prompt :]
            count, spare = min(windows, -(-len(ids) // size)) or 1, max(len(ids) - size, 0)
            starts = (spare * number // max(count - 1, 1) for number in range(count))
            firsts.append(len(sequences))
            sequences += [reader.framed(prompt, ids[start : start + size]) for start in starts]
        vectors = np.asarray(self._run(sequences), np.float32)
        for layer in self._layers:
            vectors = _dense(vectors, layer) if layer else _unit(vectors)
        return _unit(np.add.reduceat(vectors, firsts))

    def _look_up(self, sequences: list[Array]) -> Array:
        from scipy import sparse

        lengths = np.array(list(map(len, sequences)))
        shares = np.repeat(1 / lengths, lengths).astype(np.float32)
        shape = len(sequences), len(self._table)
        return sparse.csr_array((shares, np.concatenate(sequences), offsets_of(lengths)), shape) @ self._table

    def _pool(self, xp: Any, states: Any, tokens: Any, mask: Any) -> Any:
        if states.ndim == 2:  # some ONNX files pool by themselves
            return states
        states, places = xp.asarray(states, dtype=xp.float32), mask.cumsum(1)
        if self._prompt and not self._settings["pools_prompt"]:
            lead = len(self._reader.opening) + self._prompt
            mask = mask * ((places > lead) | (places[:, -1:] <= lead))
        counts = mask.cumsum(1)

        def pooled(mode: str) -> Any:
            if mode == "max":
                return xp.amax(states - 1e9 * (1 - mask[:, :, None]), 1)
            chosen = {"cls": counts == 1, "lasttoken": counts == counts[:, -1:], "weightedmean": places}
            weights = xp.asarray(mask * chosen.get(mode, 1), dtype=xp.float32)[:, :, None]
            total = weights.sum(1)
            return (states * weights).sum(1) / (xp.sqrt(total) if mode == "mean_sqrt_len_tokens" else total)

        return xp.concatenate(list(map(pooled, self._settings["pooling"])), 1)


@once
def load_embedder(folder: Path) -> Embedder:
    return Embedder(folder)


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _dense(vectors: Array, layer: dict[str, Any]) -> Array:
    # Row by row, since the last digits of a matrix product depend on the size of the batch.
    products = np.stack([layer["weight"] @ vector for vector in vectors])
    return _ACTIVATIONS[layer["activation"]](products + layer.get("bias", 0))


def _transformer_settings(name: str, pooling_place: PurePosixPath | None) -> dict[str, Any]:
    own = model_settings(name, "sentence_bert_config.json")
    pooling = model_settings(name, f"{pooling_place or '1_Pooling'}/config.json")
    flagged = [mode for mode, flag in _POOLINGS.items() if pooling.get(f"pooling_mode_{flag}")]
    modes = pooling.get("pooling_mode") or flagged or "mean"
    stated = own.get("max_seq_length") or (longest_input(name) if pooling_place else None)
    return {
        "pooling": [
            check_choice("pooling mode", one, _POOLINGS)
            for one in ([modes] if isinstance(modes, str) else modes)
        ],
        "pools_prompt": pooling.get("include_prompt", True),
        "lower_case": own.get("do_lower_case", False),
        "max_tokens": min(stated or _DEFAULTS["max_tokens"], longest_input(name) or 1 << 30),  # type: ignore[type-var]
    }


def _fetch_dense(name: str, place: PurePosixPath, path: Path) -> dict[str, str]:
    config = model_settings(name, str(place / "config.json"))
    if config.get("use_residual"):
        raise ValueError(f"`{name}` has a Dense module with `use_residual`, which is not supported")
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    tensors = _tensors(name, place)
    np.savez(path, **{key.removeprefix("linear."): one.astype(np.float32) for key, one in tensors.items()})
    return {"file": path.name, "activation": check_choice("known activation", activation, _ACTIVATIONS)}


def _fetch_table(name: str, place: PurePosixPath, folder: Path) -> None:
    """Save a static model as a table with one vector for each token."""
    tensors = _tensors(name, place)
    shutil.copyfile(model_file(name, str(place / "tokenizer.json")), folder / "tokenizer.json")
    table = tensors.get("embeddings", tensors.get("embedding.weight", np.empty(0))).astype(np.float32)
    if table.ndim != 2:
        raise ValueError(f"`{name}` has no table of embeddings in its model.safetensors")
    table = table[tensors["mapping"]] if "mapping" in tensors else table
    table *= tensors["weights"][:, None] if "weights" in tensors else 1
    if "embeddings" in tensors:  # model2vec leaves the unknown token out
        model = json.loads((folder / "tokenizer.json").read_bytes())["model"]
        with suppress(KeyError):
            unknown = model.get("unk_id")
            table[model["vocab"][model["unk_token"]] if unknown is None else unknown] = 0
    np.save(folder / "table.npy", table)


def _tensors(name: str, place: PurePosixPath) -> dict[str, Any]:
    with needing_extra("semantic"):
        import safetensors

    def array(tensor: dict[str, Any]) -> Array:
        if tensor["dtype"] == "BF16":  # numpy lacks it, but it is the upper half of a float32
            return (np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4")
        return np.frombuffer(tensor["data"], f"<{tensor['dtype'][0].lower()}{int(tensor['dtype'][1:]) // 8}")

    content = model_file(name, str(place / "model.safetensors")).read_bytes()
    return {key: array(tensor).reshape(tensor["shape"]) for key, tensor in safetensors.deserialize(content)}
