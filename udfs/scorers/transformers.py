"""Score texts with transformers: classifiers, taggers of entities and causal language models."""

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
from ..loaded_models import once
from ..networks.files import fetch_network, longest_input
from ..networks.network import Reader, load_network
from ..privacy.redaction import Entity
from .fasttext_models import Prediction

_WORD = re.compile(r" ?([\u3040-\u9fff]|[^\W\u3040-\u9fff]{1,40}|\S)")
# Enough for any window, so that a book is not tokenized whole for its last page.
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
    """Fetch a [transformer](library.md#transformers) from the Hugging Face hub or a folder.

    `task` is `classifier`, `entities` or `causal`. `file` chooses one of its ONNX files. For embeddings, see
    `fetch_embedder`.
    """
    fetch_network(name, check_choice("task", task, _REDUCTIONS), file, folder)
    config, reader = model_settings(name, "config.json"), Reader(folder)
    max_tokens = max(min(max_tokens, longest_input(name) or max_tokens), 8)
    (output,) = load_network(folder, _whole, max_tokens)([reader.framed(reader.encoder.ids("a b"))])
    if output.ndim != (1 if task == "classifier" else 2):
        raise ValueError(f"`{name}` does not suit the task `{task}`")
    count = 0 if task == "causal" else output.shape[-1]
    settings: dict[str, Any] = {
        "task": task,
        "labels": [config.get("id2label", {}).get(str(at), f"LABEL_{at}") for at in range(count)],
        "is_multi_label": config.get("problem_type") == "multi_label_classification",
        "max_tokens": max_tokens,
        "start_token": config.get("bos_token_id"),
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    return {"name": name, "labels": ", ".join(settings["labels"])}


@udf(gpu=True)
def predict_label(text: Batch[str], model: Artifact) -> Batch[Prediction]:
    """Predict a text's `label` and its `score`, by a `classifier` from `fetch_transformer`.

    It judges the start of a text. This covers query_intent_detection_mapper,
    query_sentiment_detection_mapper and query_topic_detection_mapper.
    """
    labels, scores = _label_scores(text, model)
    return pa.array([{"label": labels[row.argmax()], "score": row.max()} for row in scores])


@udf(gpu=True)
def label_score(text: Batch[str], model: Artifact, label: str | None = None) -> Batch[float]:
    """Return the chance of a classifier's label, by default the last.

    A model with one output, such as a grade, gives that.
    """
    labels, scores = _label_scores(text, model)
    label = label or _load(model, "classifier")[2].get("label")
    return number_array(scores[:, labels.index(check_choice("label", label, labels)) if label else -1])


@udf(gpu=True)
def causal_loss(text: Batch[str], model: Artifact, context: Batch[str | None] = None) -> Batch[float | None]:  # type: ignore[assignment]
    """Return the mean loss in nats on a text's first tokens, under a `causal` model.

    An optional `context` comes before the text. Its `exp` is the perplexity of llm_perplexity_filter. The
    loss of an answer after its question, over its loss alone, is instruction_following_difficulty_filter. A
    like ratio is in_context_influence_filter.
    """
    reader, run, settings = _load(model, "causal")
    opening = reader.opening or ([] if settings["start_token"] is None else [settings["start_token"]])
    room, sequences, firsts = settings["max_tokens"] - len(opening), [], []
    leads = reader.encoder.arrays(
        [(one or "")[-room * _CHARACTERS_PER_TOKEN :] for one in context.to_pylist()]
    )
    for ids, lead in zip(reader.starts(text.to_pylist(), room), leads, strict=True):
        ids = ids[: room - min(len(lead), room // 2)]
        lead = lead[max(len(lead) + len(ids) - room, 0) :]
        sequences.append(opening + lead.tolist() + ids.tolist() or [0])
        firsts.append(max(len(opening) + len(lead), 1))
    rows = zip(run(sequences), firsts, sequences, strict=True)
    own = (losses[first - 1 : len(sequence) - 1] for losses, first, sequence in rows)
    return pa.array([float(losses.mean()) if len(losses) else None for losses in own], pa.float64())


@udf(gpu=True)
def find_entities(text: Batch[str], model: Artifact, kinds: str = "all") -> Batch[list[Entity]]:
    """List the `kind`, `start` and `length` of the names in the whole text, by an `entities` model.

    `kinds` is `all`, or some of the model's, such as `per, loc`. `mask_spans` hides them.
    """
    reader, run, settings = _load(model, "entities")
    labels = [re.sub("^[BIESLU]-", "", label).lower() for label in settings["labels"]]
    known = sorted(set(labels) - {"o"})
    wanted = (
        known
        if kinds == "all"
        else [check_choice("kind", one, known) for one in re.findall(r"[^,\s]+", kinds.lower())]
    )
    texts, room = text.to_pylist(), settings["max_tokens"] - len(reader.opening) - len(reader.closing)
    distinct = list(dict.fromkeys(word[0] for one in texts for word in _WORD.finditer(one)))
    spelled = {
        word: ids[:room].tolist() for word, ids in zip(distinct, reader.encoder.arrays(distinct), strict=True)
    }
    windows = [(row, *window) for row, one in enumerate(texts) for window in _windows(one, spelled, room)]
    tagged = [
        tags[len(reader.opening) :].astype(int) for tags in run([reader.framed(ids) for _, ids, _ in windows])
    ]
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
    text: str, spelled: dict[str, list[int]], room: int
) -> Iterator[tuple[list[int], list[tuple[int, int, int]]]]:
    """Yield windows of tokens, with each word's first token, start and end.

    The tokenizer gives no offsets.
    """
    ids: list[int] = []
    words: list[tuple[int, int, int]] = []
    for word in _WORD.finditer(text):
        own = spelled[word[0]]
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
    reader, run, settings = _load(model, "classifier")
    room = settings["max_tokens"] - len(reader.opening) - len(reader.closing)
    logits = np.array(run(list(map(reader.framed, reader.starts(texts.to_pylist(), room)))), np.float64)
    if settings["is_multi_label"]:
        return settings["labels"], 0.5 + 0.5 * np.tanh(logits / 2)
    return settings["labels"], logits if logits.shape[1] == 1 else np.exp(
        logits - _log_sum(np, logits)[:, None]
    )


def _log_sum(xp: Any, logits: Any) -> Any:
    top = xp.amax(logits, 1)
    return top + xp.log(xp.exp(logits - top[:, None]).sum(1))


def _whole(xp: Any, logits: Any, tokens: Any, mask: Any) -> Any:
    return logits


def _tags(xp: Any, logits: Any, tokens: Any, mask: Any) -> Any:
    # As floats, so that an overflow in half precision shows and no text goes untagged.
    return logits.argmax(2) + 0 * logits[:, :, 0]


def _losses(xp: Any, logits: Any, tokens: Any, mask: Any) -> Any:
    """Return the loss of each token but the first. It goes row by row, since float32 takes twice the room."""
    rows = (
        (xp.asarray(one[:-1], dtype=xp.float32), ids[1:]) for one, ids in zip(logits, tokens, strict=True)
    )
    return xp.stack([_log_sum(xp, one) - one[xp.arange(len(ids)), ids] for one, ids in rows])


_REDUCTIONS = {"classifier": _whole, "entities": _tags, "causal": _losses}


@once
def _load(folder: Artifact, task: str) -> tuple[Reader, Any, dict[str, Any]]:
    settings = json.loads((folder / "settings.json").read_text())
    if settings["task"] != task:
        raise ValueError(f"this needs a model fetched with the task `{task}`, not `{settings['task']}`")
    return Reader(folder), load_network(folder, _REDUCTIONS[task], settings["max_tokens"]), settings
