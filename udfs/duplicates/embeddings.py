"""Embed texts, and cluster the embeddings."""

import warnings
from functools import cache
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from etl import Artifact, Batch, trainer, udf

from ..arrays import Array, list_array, struct_array
from ..networks.embedders import Embedder, fetch_embedding_model, load_embedder


class Nearby(TypedDict):
    centroid: int
    closeness: float


@trainer
def fetch_embedder(rows: pa.Table, folder: Artifact, name: str, file: str | None = None) -> dict[str, Any]:
    """Fetch an [embedding model](library.md#embeddings) from the Hugging Face hub or a folder.

    It may be a transformer or static. `file` chooses one of its ONNX files.
    """
    fetch_embedding_model(name, file, folder)
    static = {"is_static": True} if (folder / "table.npy").exists() else {}
    return {"name": name, "dimensions": Embedder(folder).embed(["a"]).shape[1], **static}


@udf(gpu=True)
def embed(text: Batch[str], embedder: Artifact, windows: int = 4) -> Batch[list[np.float32]]:
    """Embed a text as a unit vector, by a model from `fetch_embedder`.

    It is the mean over so many windows, spread through the text, so that no header decides it. With
    `cosine_similarity`, this covers text_embd_similarity_filter and text_pair_similarity_filter.
    """
    if windows < 1:
        raise ValueError("a text needs one window or more")
    vectors = load_embedder(embedder).embed(text.to_pylist(), windows)
    return list_array(np.arange(len(text) + 1) * vectors.shape[1], vectors.ravel())


@trainer
def fit_centroids(
    rows: pa.Table, folder: Artifact, rows_per_cluster: int = 30, seed: int = 1
) -> dict[str, int]:
    """Cluster the column `embedding` by k-means, for `nearest_centroids`."""
    from scipy.cluster.vq import kmeans2

    centroids = np.empty((0, 0), np.float32)
    if len(rows):
        vectors = matrix_of(rows["embedding"].combine_chunks())
        with warnings.catch_warnings(action="ignore"):  # of an empty cluster, which does no harm
            random = np.random.default_rng(seed % 2**32)
            centroids, _ = kmeans2(vectors, -(-len(vectors) // rows_per_cluster), minit="points", seed=random)
    lengths = np.linalg.norm(centroids, axis=1, keepdims=True)
    np.save(folder / "centroids.npy", centroids / np.maximum(lengths, 1e-12))
    return {"clusters": len(centroids)}


@udf
def nearest_centroids(
    embedding: Batch[list[np.float32]], centroids: Artifact, count: int = 2
) -> Batch[list[Nearby]]:
    """Return the `centroid` and `closeness` of the nearest clusters of a model from `fit_centroids`."""
    known = _centroids(centroids)
    # Row by row, since the last digits of a matrix product depend on the size of the batch.
    closeness = np.stack([known @ vector for vector in matrix_of(embedding)])
    nearest = np.argsort(-closeness, axis=1, kind="stable")[:, :count]
    fields = {"centroid": nearest.ravel(), "closeness": np.take_along_axis(closeness, nearest, 1).ravel()}
    return list_array(np.arange(len(nearest) + 1) * nearest.shape[1], struct_array(fields))


@cache
def _centroids(folder: Artifact) -> Array:
    return np.load(folder / "centroids.npy")


def matrix_of(embeddings: pa.Array) -> Array:
    return np.from_dlpack(embeddings.flatten()).reshape(len(embeddings), -1)
