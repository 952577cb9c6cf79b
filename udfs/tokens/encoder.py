"""Provide one interface to both generations of the `tokenizers` library, which give the same ids.

Version 1 is many times faster, but `transformers` cannot be installed beside it.
"""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers

from ..arrays import Array

_IS_FAST = hasattr(tokenizers.Tokenizer, "compile")

if _IS_FAST:
    # The build already runs a thread for each core.
    tokenizers.set_max_threads(1)


class Encoder:
    """Wraps a tokenizer so that it never pads or truncates, whatever the tokenizer's file asks for."""

    def __init__(self, definition: str, finds_specials: bool = False) -> None:
        """Load a tokenizer.json's text.

        By default a special token that a text spells out stays text, so that the text cannot end itself
        early.
        """
        tokenizer: Any = tokenizers.Tokenizer.from_str(definition)
        self._options: dict[str, Any] = {}
        if _IS_FAST:
            tokenizer = tokenizer.compile()
            self._options = {"encode_special_tokens": not finds_specials, "padding": None, "truncation": None}
        else:
            tokenizer.no_padding()
            tokenizer.no_truncation()
            tokenizer.encode_special_tokens = not finds_specials
        self._tokenizer = tokenizer
        self._encode_batch = tokenizer.encode_batch if _IS_FAST else tokenizer.encode_batch_fast
        self.added_tokens = tokenizer.get_added_tokens_decoder()
        self.decode = tokenizer.decode
        self.get_vocab, self.get_vocab_size = tokenizer.get_vocab, tokenizer.get_vocab_size
        self.id_to_token, self.token_to_id = tokenizer.id_to_token, tokenizer.token_to_id

    @classmethod
    def of(cls, folder: Path, finds_specials: bool = False) -> "Encoder":
        return cls((folder / "tokenizer.json").read_text(encoding="utf-8"), finds_specials)

    def ids(self, text: str, framed: bool = False) -> list[int]:
        """Encode a text. With `framed`, add the tokens that the tokenizer opens and closes a text with."""
        return self._tokenizer.encode(text, add_special_tokens=framed, **self._options).ids

    def arrays(self, texts: list[str], framed: bool = False) -> list[Array]:
        encodings = self._encode_batch(texts, add_special_tokens=framed, **self._options)
        if _IS_FAST:
            return [np.from_dlpack(one.ids_dlpack) for one in encodings]
        return [np.array(one.ids, np.uint32) for one in encodings]

    def lengths(self, texts: list[str], framed: bool = False) -> list[int]:
        return list(map(len, self._encode_batch(texts, add_special_tokens=framed, **self._options)))

    def frame(self) -> tuple[list[int], list[int]]:
        """Return the tokens that open a text, and those that close it."""
        framed, bare = self.ids("a", framed=True), self.ids("a")
        at = framed.index(bare[0])
        return framed[:at], framed[at + len(bare) :]


def say_if_slow() -> None:
    if not _IS_FAST:
        logging.getLogger("etl").warning(
            f"Tokenizing with tokenizers {tokenizers.__version__}. Version 1 gives the same ids many times "
            "faster, but transformers cannot be installed beside it."
        )
