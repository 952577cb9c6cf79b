"""Hugging Face and ONNX models as scorers: classifiers, taggers of entities and causal language models."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from etl import Artifact, Batch, trainer, udf

from ..arguments import check_choice
from ..arrays import Array, number_array
from ..hub import model_settings
from ..loading import once
from ..privacy.redaction import Entity
from .fasttext_models import Prediction
from .network import Network, fetch_network

_TASKS = ("classifier", "entities", "causal")
_WORD = re.compile(r" ?([\u3040-\u9fff]|[^\W\u3040-\u9fff]{1,40}|\S)")
# Enough for any window, so that a book is not tokenized whole for its first page.
_CHARACTERS_PER_TOKEN = 20


@trainer
def fetch_transformer(
    rows: pa.Table,
    folder: Artifact,
    name: str,
    task: str = "classifier",
    file: str | None = None,
    max_tokens: int = 512,
) -> dict[str, Any]:
    """A [model](scorers.md#transformers) from the Hugging Face hub or a folder, under the extra `semantic`.

    `task` is `classifier`, `entities` or `causal`. `file` chooses among its ONNX files. For embeddings, see
    `fetch_embedder`.
    """
    fetch_network(name, check_choice("task", task, _TASKS), file, folder)
    config, network = model_settings(name, "config.json"), Network(folder)
    _, output = next(network.run([network.opening + network.ids("a b") + network.closing]))
    if output.ndim != (1 if task == "classifier" else 2):
        raise ValueError(f"`{name}` does not suit the task `{task}`")
    count = 0 if task == "causal" else output.shape[-1]
    settings: dict[str, Any] = {
        "task": task,
        "labels": [config.get("id2label", {}).get(str(at), f"LABEL_{at}") for at in range(count)],
        "is_multi_label": config.get("problem_type") == "multi_label_classification",
        "max_tokens": max(min(max_tokens, config.get("max_position_embeddings") or max_tokens), 8),
        "start_token": config.get("bos_token_id"),
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    return {"name": name, "labels": ", ".join(settings["labels"])}


@udf
def predict_label(text: Batch[str], model: Artifact) -> Batch[Prediction]:
    """The likeliest `label` and its `score`, by a `classifier` from `fetch_transformer`.

    It judges the start of a text. This covers query_intent_detection_mapper,
    query_sentiment_detection_mapper and query_topic_detection_mapper.
    """
    labels, scores = _label_scores(text, model)
    return pa.array([{"label": labels[row.argmax()], "score": row.max()} for row in scores])


@udf
def label_score(text: Batch[str], model: Artifact, label: str | None = None) -> Batch[float]:
    """How likely the label is, by default the last. A model with one output, such as a grade, gives that."""
    labels, scores = _label_scores(text, model)
    return number_array(scores[:, labels.index(check_choice("label", label, labels)) if label else -1])


@udf
def causal_loss(text: Batch[str], model: Artifact, context: Batch[str | None] = None) -> Batch[float | None]:  # type: ignore[assignment]
    """The mean loss in nats on the first tokens of a text, under a `causal` model, after an optional context.

    Its `exp` is the perplexity of llm_perplexity_filter. The loss of an answer after its question, over its
    loss alone, is instruction_following_difficulty_filter. A like ratio is in_context_influence_filter.
    """
    network, settings = _load(model, "causal")
    opening = network.opening or ([] if settings["start_token"] is None else [settings["start_token"]])
    room, sequences, firsts = settings["max_tokens"] - len(opening), [], []
    for own, before in zip(text.to_pylist(), context.to_pylist(), strict=True):
        lead = network.ids((before or "")[-room * _CHARACTERS_PER_TOKEN :])
        ids = network.ids(own[: room * _CHARACTERS_PER_TOKEN])[: room - min(len(lead), room // 2)]
        lead = lead[max(len(lead) + len(ids) - room, 0) :]
        sequences.append(opening + lead + ids or [0])
        firsts.append(max(len(opening) + len(lead), 1))
    losses: list[float | None] = [None] * len(text)
    for row, logits in network.run(sequences):
        if targets := sequences[row][firsts[row] :]:
            chances = _log_softmax(logits[firsts[row] - 1 : -1])
            losses[row] = -float(chances[np.arange(len(targets)), targets].mean())
    return pa.array(losses, pa.float64())


@udf
def find_entities(text: Batch[str], model: Artifact, kinds: str = "all") -> Batch[list[Entity]]:
    """The `kind`, `start` and `length` of the names in the whole text, by an `entities` model.

    `kinds` is `all`, or some of the model's, such as `per, loc`. `mask_spans` hides them.
    """
    network, settings = _load(model, "entities")
    labels = [re.sub("^[BIESLU]-", "", label).lower() for label in settings["labels"]]
    known = sorted(set(labels) - {"o"})
    wanted = (
        known
        if kinds == "all"
        else [check_choice("kind", one, known) for one in re.findall(r"[^,\s]+", kinds.lower())]
    )
    texts, room = text.to_pylist(), settings["max_tokens"] - len(network.opening) - len(network.closing)
    windows = [(row, *window) for row, one in enumerate(texts) for window in _windows(one, network, room)]
    tagged = {
        at: logits[len(network.opening) :].argmax(axis=1)
        for at, logits in network.run([network.opening + ids + network.closing for _, ids, _ in windows])
    }
    found: list[list[Entity]] = [[] for _ in texts]
    for at, (row, _, words) in enumerate(windows):
        for token, start, end in words:
            if (kind := labels[tag := tagged[at][token]]) in wanted:
                last = found[row][-1] if found[row] else None
                goes_on = not settings["labels"][tag].startswith(("B-", "S-", "U-"))
                if last and goes_on and last["kind"] == kind and start - last["start"] - last["length"] <= 0:
                    last["length"] = end + 1 - last["start"]
                else:
                    found[row].append({"kind": kind, "start": start + 1, "length": end - start})
    fields = [("kind", pa.large_string()), ("start", pa.int64()), ("length", pa.int64())]
    return pa.array(found, pa.large_list(pa.struct(fields)))


def _windows(
    text: str, network: Network, room: int
) -> Iterator[tuple[list[int], list[tuple[int, int, int]]]]:
    """Tokens, and for each word its first token and its place. The tokenizer itself tells no places."""
    ids: list[int] = []
    words: list[tuple[int, int, int]] = []
    for word in _WORD.finditer(text):
        own = network.ids(word[0])[:room]
        if len(ids) + len(own) > room:
            yield ids, words
            ids, words = [], []
        if own:
            words.append((len(ids), *word.span(1)))
            ids += own
        # A model sees most in whole sentences.
        if len(ids) > room // 2 and word[1] in ".!?。":
            yield ids, words
            ids, words = [], []
    if ids:
        yield ids, words


def _label_scores(texts: pa.Array, model: Artifact) -> tuple[list[str], Array]:
    network, settings = _load(model, "classifier")
    room = settings["max_tokens"] - len(network.opening) - len(network.closing)
    starts = (network.ids(text[: room * _CHARACTERS_PER_TOKEN])[:room] for text in texts.to_pylist())
    logits = np.empty((len(texts), len(settings["labels"])))
    for row, output in network.run([network.opening + ids + network.closing or [0] for ids in starts]):
        logits[row] = output
    if settings["is_multi_label"]:
        return settings["labels"], 0.5 + 0.5 * np.tanh(logits / 2)
    return settings["labels"], logits if logits.shape[1] == 1 else np.exp(_log_softmax(logits))


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


@once
def _load(folder: Artifact, task: str) -> tuple[Network, dict[str, Any]]:
    settings = json.loads((folder / "settings.json").read_text())
    if settings["task"] != task:
        raise ValueError(f"this needs a model fetched with the task `{task}`, not `{settings['task']}`")
    return Network(folder), settings
