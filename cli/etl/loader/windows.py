"""Cut samples from the stream of tokens with a sliding window."""

import operator
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from etl.formats.sequences import FIRST, LEARNED
from etl.loader.files import Array, TokenStream

Batch = dict[str, Array]
Folder = str | os.PathLike[str]


class Order(NamedTuple):
    """An order says what to read for one batch."""

    samples: Array
    places: Array
    targets_left: Array
    is_padded: bool


class Windows:
    """Gives `length` inputs and their targets every `stride` tokens, also as a PyTorch map-style dataset."""

    def __init__(
        self,
        folders: Folder | Sequence[Folder],
        length: int,
        *,
        stride: int | None = None,
        split: str = "train",
        positions: bool = True,
    ) -> None:
        named = [folders] if isinstance(folders, str | os.PathLike) else folders
        if not named:
            raise ValueError("name at least one folder of token files")
        self._folders = [Path(folder).expanduser().absolute() for folder in named]
        self.length = whole_number("length", length, 1)
        self.stride = self.length if stride is None else whole_number("stride", stride, 1)
        self._split, self._has_positions = split, positions
        self._stream = TokenStream(self._folders, split)
        self.vocab_size, self.end_token_id = self._stream.vocab_size, self._stream.end_token_id
        self._identity = self._stream.identity()

    def __len__(self) -> int:
        """Count the windows. The last one is padded, so that no token is left out."""
        inputs = self._stream.size - 1
        covering = 1 + max(-(-(inputs - self.length) // self.stride), 0)
        return min(covering, -(-inputs // self.stride))

    def __getitem__(self, index: int) -> Batch:
        (batch,) = map(self._batch, self._orders(np.array([[range(len(self))[index]]])))
        return {name: rows[0] for name, rows in batch.items()}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_stream": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _stream=TokenStream(state["_folders"], state["_split"]))
        if self._stream.identity() != self._identity:
            raise ValueError(
                f"{self._folders[0]} changed after it was opened; train from a copy of the export"
            )

    def _orders(self, samples: Array) -> Iterator[Order]:
        """Plan a batch for each row of samples, where -1 is padding. Many cost little more than one."""
        starts = np.where(samples < 0, self._stream.size, samples * self.stride)
        targets_left = self._stream.size - 1 - starts
        is_padded = (targets_left.min(axis=1) < self.length).tolist()
        return map(Order, samples, self._stream.locate(starts), targets_left, is_padded)

    def _batch(self, order: Order) -> Batch:
        length = self.length
        tokens = self._stream.read(order.places, length + 1)
        batch = {
            "input_ids": tokens[:, :-1].astype(np.int64),
            "target_ids": tokens[:, 1:].astype(np.int64),
            "loss_mask": np.ones((len(tokens), length), bool),
            "sample_ids": order.samples.copy(),
        }
        flags = self._stream.read(order.places, length + 1, of_masks=True) if self._stream.has_masks else None
        if flags is not None:
            # What comes before a first token is another document, or padding.
            batch["loss_mask"] = flags[:, 1:] == LEARNED
        elif order.is_padded:
            batch["loss_mask"] = np.arange(length) < order.targets_left[:, None]
        if not self._has_positions:
            return batch
        return batch | _positions(
            tokens[:, :-2] == self.end_token_id if flags is None else flags[:, 1:-1] >= FIRST
        )


def _positions(starts_document: Array) -> Batch:
    """Compute position and segment ids, which restart in each row. The argument omits a row's first input."""
    is_first = np.ones((len(starts_document), starts_document.shape[1] + 1), bool)
    is_first[:, 1:] = starts_document
    firsts, length = np.flatnonzero(is_first), is_first.shape[1]
    sizes = np.concatenate([firsts[1:], [is_first.size]]) - firsts
    rows, columns = np.divmod(firsts, length)
    positions = np.repeat(columns, sizes).reshape(is_first.shape)
    segments = np.arange(len(firsts)) - np.searchsorted(rows, rows)
    return {
        "position_ids": np.subtract(np.arange(length), positions, out=positions),
        "segment_ids": np.repeat(segments.astype(np.int32), sizes).reshape(is_first.shape),
    }


def whole_number(name: str, value: Any, least: int) -> int:
    if not hasattr(value, "__index__") or value < least:
        raise ValueError(f"`{name}` is {value!r}, and must be a whole number of {least} or more")
    return operator.index(value)
