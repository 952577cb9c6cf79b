"""Tell whether two chats are copies, which they are only if both the prompts and the answers are."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import regex

from etl import Batch, udf

from ..arrays import bytes_array
from ..duplicates.minhash import signature_matrix
from .records import Chat, Turn, read_chat

# A chat's shingles are shorter than a document's, since a question may have only a few words.
_SHINGLE = 3
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[{_UNSPACED}]|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+"
# A hyphen within a word and the stars of emphasis are no operators.
_SYMBOL = r"\p{N}+(?:[.,]\p{N}+)*|!=|(?<!\p{L}{2})-|-(?!\p{L}{2})|(?<!\*)\*(?!\*)|[/%&[\p{S}--`]]"
_TOKEN = regex.compile(f"({_WORD})|({_SYMBOL})", regex.V1)
# An embedding of a longer prompt says little of the question at its end.
_LONGEST_QUESTION = 64


class _Reading(NamedTuple):
    is_answer: bool
    shingles: set[tuple[str, ...]]
    symbols: list[str]


@udf
def chat_extras(chat: str) -> str:
    """Hash what sets a chat apart besides its text: a rejected answer, label, weights, tools and attachments.

    It is empty for a chat with none of those. `chat` comes from the macro `chat_json`, here as in the other
    functions whose names start with `chat_`.
    """
    record = read_chat(chat)
    extras = [*_setting(record), [[turn.role, turn.said] for turn in record.rejected or ()]]
    return _digest(extras) if any(extras) else ""


@udf
def chat_signature(prompt: Batch[str], answers: Batch[str], permutations: int = 128) -> Batch[bytes]:
    """Return a MinHash signature whose values come alternately from the prompt and from the answers.

    So two chats share a band only if they are alike in both.
    """
    signatures = signature_matrix(prompt, _SHINGLE, permutations)
    signatures[:, 1::2] = signature_matrix(answers, _SHINGLE, permutations // 2)
    return bytes_array(np.arange(len(prompt) + 1) * 4 * permutations, signatures, pa.large_binary())


@udf
def chat_similarity(first: str, second: str) -> float:
    """Return the Jaccard similarity of two chats' least alike pair of turns.

    It compares runs of three words, numbers or symbols. What two prompts share counts only up to what their
    answers share, so a long passage does not outweigh a short question. It is 0 if a number or a symbol was
    replaced, or if the roles, labels, weights, tools or attachments differ.
    """
    (frame, ones), (other_frame, others) = _read(first), _read(second)
    pairs = list(zip(ones, others, strict=False))
    if frame != other_frame or not all(_is_within(one.symbols, other.symbols) for one, other in pairs):
        return 0.0
    counts = [
        (one.is_answer, len(one.shingles & other.shingles), len(one.shingles ^ other.shingles))
        for one, other in pairs
    ]
    answered = [shared for is_answer, shared, _ in counts if is_answer]
    capped = ((min(shared, sum(answered) if answered else shared), own) for _, shared, own in counts)
    return min((shared / (shared + own) for shared, own in capped if own), default=1.0)


@udf
def chat_facts(chat: str) -> str:
    """Hash what two chats must have in common to mean the same, but an embedding hardly sees.

    That is their roles, system prompts, tool calls, numbers and symbols, what `chat_extras` covers, and a
    prompt that is long beside its answers.
    """
    record = read_chat(chat)
    turns = [(turn, _tokens(turn)) for turn in record.turns]
    answered = sum(len(tokens) for turn, tokens in turns if turn.role == "assistant")

    def facts(turn: Turn, tokens: list[tuple[str, str]]) -> Sequence[Any]:
        is_passage = turn.role == "user" and len(tokens) > max(_LONGEST_QUESTION, 2 * answered)
        is_literal = is_passage or turn.tool_calls or turn.role not in ("user", "assistant")
        return tokens if is_literal else sorted({symbol for _, symbol in tokens if symbol})

    rejected = [_tokens(turn) for turn in record.rejected or ()]
    return _digest([_frame(record), rejected, [facts(*pair) for pair in turns]])


def _setting(chat: Chat) -> list[Any]:
    weights = [[at, turn.weight] for at, turn in enumerate(chat.turns) if turn.weight not in (None, 1)]
    return [[] if chat.label is None else [chat.label], weights, chat.tools, chat.attachments]


def _frame(chat: Chat) -> list[Any]:
    sides = (chat.messages, chat.chosen or (), chat.rejected or ())
    return [
        *_setting(chat),
        [[(turn.role, [one.name for one in turn.functions]) for turn in side] for side in sides],
    ]


def _digest(value: Any) -> str:
    return hashlib.md5(json.dumps(value, sort_keys=True).encode(), usedforsecurity=False).hexdigest()


def _tokens(turn: Turn) -> list[tuple[str, str]]:
    """Split a turn into pairs of a word and a symbol, of which one is empty."""
    return _TOKEN.findall(turn.said.casefold())


# The first chat of a bucket is compared with all the others.
@lru_cache(maxsize=8)
def _read(chat: str) -> tuple[list[Any], list[_Reading]]:
    record, readings = read_chat(chat), []
    for turn in record.turns:
        found = _tokens(turn)
        tokens = [word or symbol for word, symbol in found] or [turn.said.strip()]
        runs = zip(*(tokens[at:] for at in range(min(_SHINGLE, len(tokens)))), strict=False)
        readings.append(
            _Reading(turn.role == "assistant", set(runs), [symbol for _, symbol in found if symbol])
        )
    return _frame(record), readings


def _is_within(one: list[str], other: list[str]) -> bool:
    """Return whether the shorter list is a subsequence of the longer."""
    shorter, longer = sorted((one, other), key=len)
    rest: Iterable[str] = iter(longer)
    return all(symbol in rest for symbol in shorter)
