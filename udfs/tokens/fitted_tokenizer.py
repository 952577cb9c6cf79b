"""Get a tokenizer: from a file, from the Hugging Face hub, or by training byte-level BPE."""

import json
import shutil
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa

from etl import Artifact, trainer

from ..hub import model_file, model_settings
from .encoder import Encoder
from .offsets import byte_letters
from .templates import CHATML, CHATML_TOKENS, ChatTemplate

_END_OF_TEXT = "<|endoftext|>"
_USUAL_END_TOKENS = (_END_OF_TEXT, "<|end_of_text|>", "</s>", "<eos>", "[EOS]", "[SEP]")
_TEMPLATE_FILES = {"default": "chat_template.jinja", "tool_use": "additional_chat_templates/tool_use.jinja"}
# How the ByteLevel pre-tokenizer splits text. Training must split it the same way.
_PIECES = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


@trainer
def fit_tokenizer(
    rows: pa.Table,
    folder: Artifact,
    name: str | None = None,
    vocab_size: int = 32768,
    end_token: str | None = None,
    chat_template: str | None = None,
) -> dict[str, Any]:
    """Fetch a [tokenizer](../guides/mix.md#choose-a-tokenizer) from a file or the hub, or train one.

    Without a `name`, it is trained on `text`.
    """
    path = folder / "tokenizer.json"
    declared: dict[str, Any] = {}
    model = None
    if name:
        original, model = _fetch(name)
        shutil.copyfile(original, path)
        declared = _special_tokens(model, bool(chat_template))
        end_token = end_token or declared.get("eos_token")
    else:
        specials = [end_token or _END_OF_TEXT, *(CHATML_TOKENS if chat_template == "chatml" else [])]
        trained = _train(rows["text"].to_pylist(), vocab_size, list(dict.fromkeys(specials)))
        path.write_text(json.dumps(trained, ensure_ascii=False), encoding="utf-8")

    tokenizer = Encoder.of(folder)
    options = [end_token] if end_token else _USUAL_END_TOKENS
    known = [token for token in options if tokenizer.token_to_id(token) is not None]
    if not known:
        raise ValueError(
            f"the tokenizer has no token {' or '.join(options)}. Name its end token in the var `end_token`"
        )
    settings: dict[str, Any] = {"eos_token": known[0]}
    if chat_template:
        settings = declared | settings | {"chat_template": _template(chat_template, model)}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return {
        "name": name or "trained",
        "vocab_size": tokenizer.get_vocab_size(),
        "end_token": known[0],
        "end_token_id": tokenizer.token_to_id(known[0]),
    }


def _fetch(name: str) -> tuple[Path, str]:
    """Return the path of the tokenizer.json, and the folder or the repository that holds it."""
    local = Path(name).expanduser()
    if local.is_file() or name.endswith(".json"):
        file, name = model_file(str(local.absolute().parent), local.name), str(local.absolute().parent)
    else:
        file = model_file(name, "tokenizer.json")
    return file, name


def _special_tokens(model: str, for_template: bool) -> dict[str, str]:
    """Return a model's special tokens, by the names under which a chat template reads them."""
    config = model_settings(model, "tokenizer_config.json")
    if for_template and "added_tokens_decoder" not in config:  # older models keep them apart
        config = model_settings(model, "special_tokens_map.json") | config
    named = {name: token for name, token in config.items() if name.endswith("_token")}
    if isinstance(extra := config.get("extra_special_tokens"), dict):
        named |= extra
    spelled = {
        name: token.get("content") if isinstance(token, dict) else token for name, token in named.items()
    }
    return {name: token for name, token in spelled.items() if token and isinstance(token, str)}


def _own_templates(model: str) -> dict[str, str]:
    """Return the chat templates that transformers chooses between.

    Files come before tokenizer_config.json, as they do there.
    """
    found = {}
    for name, file in _TEMPLATE_FILES.items():
        with suppress(OSError):
            found[name] = model_file(model, file).read_text(encoding="utf-8")
    declared = model_settings(model, "tokenizer_config.json").get("chat_template") or {}
    if isinstance(declared, str):
        declared = {"default": declared}
    elif isinstance(declared, list):
        declared = {one["name"]: one["template"] for one in declared}
    return found or {name: declared[name] for name in _TEMPLATE_FILES if name in declared}


def _template(choice: str, model: str | None) -> str | list[dict[str, str]]:
    """Return the chosen chat template, in the form in which tokenizer_config.json holds it."""
    if choice == "chatml":
        return CHATML
    if choice == "tokenizer":
        sources = _own_templates(model) if model else {}
    else:
        path = Path(choice).expanduser()
        sources = {"default": path.read_text(encoding="utf-8")} if path.is_file() else {}
    if not sources.get("default"):
        cause = (
            "the tokenizer has no chat template" if choice == "tokenizer" else f"there is no file {choice}"
        )
        raise ValueError(f"{cause}; `chat_template` takes chatml, tokenizer, or a Jinja file")
    for source in sources.values():
        ChatTemplate(source, {})
    named = [{"name": name, "template": source} for name, source in sources.items()]
    return named if len(named) > 1 else sources["default"]


def _train(texts: list[str | None], vocab_size: int, specials: list[str]) -> dict[str, Any]:
    import rustbpe

    if vocab_size < 256 + len(specials):
        raise ValueError(f"a byte-level vocabulary needs more than {255 + len(specials)} tokens")
    learner = rustbpe.Tokenizer()
    learner.train_from_iterator(filter(None, texts), vocab_size - len(specials), pattern=_PIECES)
    learned = (bytes(token) for token, _ in sorted(learner.get_mergeable_ranks(), key=lambda entry: entry[1]))
    ranks = {token: rank for rank, token in enumerate(dict.fromkeys(learned))}
    letters = byte_letters()

    def spell(token: bytes) -> str:
        return "".join(letters[byte] for byte in token)

    merges = (_last_merge(token, ranks) for token in ranks if len(token) > 1)
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    matching = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    added = {token: id for id, token in enumerate(specials, len(ranks))}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": id, "content": token, "special": True, **matching} for token, id in added.items()
        ],
        "normalizer": None,
        "pre_tokenizer": byte_level,
        "post_processor": None,
        "decoder": byte_level,
        "model": {
            "type": "BPE",
            "vocab": {spell(token): rank for token, rank in ranks.items()} | added,
            "merges": [list(map(spell, pair)) for pair in merges if len(pair) == 2],
        },
    }


def _last_merge(token: bytes, ranks: dict[bytes, int]) -> list[bytes]:
    """Return the two pieces that the earlier merges leave of a token. rustbpe gives only the tokens."""
    pieces = [bytes([byte]) for byte in token]
    while len(pieces) > 2:
        rank, at = min(
            (ranks.get(left + right, len(ranks)), at) for at, (left, right) in enumerate(pairwise(pieces))
        )
        if rank >= ranks[token]:
            break
        pieces[at : at + 2] = [pieces[at] + pieces[at + 1]]
    return pieces
