"""Get a tokenizer: from a file, from the Hugging Face hub, or by training byte-level BPE."""

import json
import shutil
from itertools import pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa
from tokenizers import Tokenizer

from etl import Artifact, trainer

from ..hub import model_file, model_settings

_END_OF_TEXT = "<|endoftext|>"
_USUAL_END_TOKENS = (_END_OF_TEXT, "<|end_of_text|>", "</s>", "<eos>", "[EOS]", "[SEP]")
# How the ByteLevel pre-tokenizer splits text. Training must split it the same way.
_PIECES = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


@trainer
def fit_tokenizer(
    rows: pa.Table,
    folder: Artifact,
    name: str | None = None,
    vocab_size: int = 32768,
    end_token: str | None = None,
) -> dict[str, Any]:
    """A [tokenizer](pipeline.md#tokens) from a file or the hub, or without a `name` trained on `text`."""
    path = folder / "tokenizer.json"
    if name:
        original, declared_end = _fetch(name)
        shutil.copyfile(original, path)
        end_token = end_token or declared_end
    else:
        trained = _train(rows["text"].to_pylist(), vocab_size, end_token or _END_OF_TEXT)
        path.write_text(json.dumps(trained, ensure_ascii=False), encoding="utf-8")

    tokenizer = Tokenizer.from_file(str(path)).compile()
    options = [end_token] if end_token else _USUAL_END_TOKENS
    known = [token for token in options if tokenizer.token_to_id(token) is not None]
    if not known:
        raise ValueError(
            f"the tokenizer has no token {' or '.join(options)}. Name its end token in the var `end_token`"
        )
    (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": known[0]}))
    return {
        "name": name or "trained",
        "vocab_size": tokenizer.get_vocab_size(),
        "end_token": known[0],
        "end_token_id": tokenizer.token_to_id(known[0]),
    }


def _fetch(name: str) -> tuple[Path, str | None]:
    """The tokenizer.json, and the end token that the config beside it names."""
    local = Path(name).expanduser()
    if local.is_file() or name.endswith(".json"):
        file, name = model_file(str(local.absolute().parent), local.name), str(local.absolute().parent)
    else:
        file = model_file(name, "tokenizer.json")
    end = model_settings(name, "tokenizer_config.json").get("eos_token")
    return file, end["content"] if isinstance(end, dict) else end


def _train(texts: list[str], vocab_size: int, end_token: str) -> dict[str, Any]:
    import rustbpe

    if vocab_size <= 256:
        raise ValueError("a byte-level vocabulary needs more than 256 tokens")
    learner = rustbpe.Tokenizer()
    learner.train_from_iterator(iter(texts), vocab_size - 1, pattern=_PIECES)
    learned = (bytes(token) for token, _ in sorted(learner.get_mergeable_ranks(), key=lambda entry: entry[1]))
    ranks = {token: rank for rank, token in enumerate(dict.fromkeys(learned))}
    letters = _byte_letters()

    def spell(token: bytes) -> str:
        return "".join(letters[byte] for byte in token)

    merges = (_last_merge(token, ranks) for token in ranks if len(token) > 1)
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    matching = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [{"id": len(ranks), "content": end_token, "special": True, **matching}],
        "normalizer": None,
        "pre_tokenizer": byte_level,
        "post_processor": None,
        "decoder": byte_level,
        "model": {
            "type": "BPE",
            "vocab": {spell(token): rank for token, rank in ranks.items()} | {end_token: len(ranks)},
            "merges": [list(map(spell, pair)) for pair in merges if len(pair) == 2],
        },
    }


def _last_merge(token: bytes, ranks: dict[bytes, int]) -> list[bytes]:
    """The two pieces that the earlier merges leave of a token. rustbpe gives only the tokens."""
    pieces = [bytes([byte]) for byte in token]
    while len(pieces) > 2:
        rank, at = min(
            (ranks.get(left + right, len(ranks)), at) for at, (left, right) in enumerate(pairwise(pieces))
        )
        if rank >= ranks[token]:
            break
        pieces[at : at + 2] = [pieces[at] + pieces[at + 1]]
    return pieces


def _byte_letters() -> dict[int, str]:
    """The format spells each byte as a printable character."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = [byte for byte in range(256) if byte not in printable]
    return {byte: chr(byte) for byte in printable} | {byte: chr(256 + at) for at, byte in enumerate(others)}
