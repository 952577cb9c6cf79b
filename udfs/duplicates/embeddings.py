"""Sentence embeddings from an ONNX model, and clusters of them."""

import json
import warnings
from functools import cache
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from etl import Artifact, Batch, trainer, udf

from ..arrays import Array, list_array, struct_array
from ..hub import model_settings
from ..loading import once
from ..scorers.network import Network, fetch_network

# Small models were trained on texts of about this length.
_WINDOW_TOKENS = 256


class Nearby(TypedDict):
    centroid: int
    closeness: float


@trainer
def fetch_embedder(rows: pa.Table, folder: Artifact, name: str, file: str = "model.onnx") -> dict[str, Any]:
    """An embedding [model](scorers.md#transformers) from the Hugging Face hub or a folder."""
    fetch_network(name, "embedding", file, folder)
    takes_first = model_settings(name, "1_Pooling/config.json").get("pooling_mode_cls_token", False)
    (folder / "pooling.json").write_text(json.dumps({"takes_first_token": takes_first}))
    return {"name": name, "dimensions": len(Embedder(folder).embed("a", 1))}


@udf
def embed(text: Batch[str], embedder: Artifact, windows: int = 4) -> Batch[list[np.float32]]:
    """A unit vector, by a model from `fetch_embedder`.

    It is the mean over so many windows, spread through the text, so that no header decides it. With
    `cosine_similarity`, this covers text_embd_similarity_filter and text_pair_similarity_filter.
    """
    if windows < 1:
        raise ValueError("a text needs one window or more")
    model = load_embedder(embedder)
    vectors = np.stack([model.embed(one.as_py(), windows) for one in text])
    return list_array(np.arange(len(text) + 1) * vectors.shape[1], vectors.ravel())


@trainer
def fit_centroids(
    rows: pa.Table, folder: Artifact, rows_per_cluster: int = 30, seed: int = 1
) -> dict[str, int]:
    """k-means on the column `embedding`."""
    from scipy.cluster.vq import kmeans2

    centroids = np.empty((0, 0), np.float32)
    if len(rows):
        vectors = _matrix(rows["embedding"].combine_chunks())
        with warnings.catch_warnings(action="ignore"):  # of an empty cluster, which does no harm
            random = np.random.default_rng(seed % 2**32)
            centroids, _ = kmeans2(vectors, -(-len(vectors) // rows_per_cluster), minit="points", seed=random)
    np.save(folder / "centroids.npy", centroids / np.linalg.norm(centroids, axis=1, keepdims=True))
    return {"clusters": len(centroids)}


@udf
def nearest_centroids(
    embedding: Batch[list[np.float32]], centroids: Artifact, count: int = 2
) -> Batch[list[Nearby]]:
    """The `centroid` and `closeness` of the nearest clusters of a model from `fit_centroids`."""
    known = _centroids(centroids)
    # Row by row, since the last digits of a matrix product depend on the size of the batch.
    closeness = np.stack([known @ vector for vector in _matrix(embedding)])
    nearest = np.argsort(-closeness, axis=1, kind="stable")[:, :count]
    fields = {"centroid": nearest.ravel(), "closeness": np.take_along_axis(closeness, nearest, 1).ravel()}
    return list_array(np.arange(len(nearest) + 1) * nearest.shape[1], struct_array(fields))


class Embedder:
    def __init__(self, folder: Artifact) -> None:
        self._network = Network(folder)
        self._takes_first = json.loads((folder / "pooling.json").read_text())["takes_first_token"]

    def embed(self, text: str, windows: int) -> Array:
        ids, opening, closing = self._network.ids(text), self._network.opening, self._network.closing
        size = _WINDOW_TOKENS - len(opening) - len(closing)
        starts = np.linspace(0, max(len(ids) - size, 0), min(windows, -(-len(ids) // size)) or 1, dtype=int)
        outputs = self._network.run([opening + ids[start : start + size] + closing for start in starts])
        states = np.stack([output for _, output in outputs])
        if states.ndim == 3:
            states = states[:, 0] if self._takes_first else states.mean(axis=1)
        vector = states.mean(axis=0, dtype=np.float32)
        return vector / np.linalg.norm(vector)


@once
def load_embedder(folder: Artifact) -> Embedder:
    return Embedder(folder)


@cache
def _centroids(folder: Artifact) -> Array:
    return np.load(folder / "centroids.npy")


def _matrix(embeddings: pa.Array) -> Array:
    return np.from_dlpack(embeddings.flatten()).reshape(len(embeddings), -1)
