"""Write Megatron's indexed token files: `.bin` holds the ids, and `.idx` says where each sequence is."""

import os
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from etl.errors import EtlError
from etl.export.provenance_table import Spans
from etl.formats.arrays import integers
from etl.formats.sequences import FIRST, LEARNED, Tokens, best_fit, concatenated

_TYPE_CODES = {"uint16": 8, "int32": 4}


def id_type(vocab_size: int | None, bits: int | None) -> str:
    fits_16 = vocab_size is not None and vocab_size <= 1 << 16
    if bits == 16 and vocab_size is not None and not fits_16:
        raise EtlError(
            f"a vocabulary of {vocab_size:,} does not fit 16 bits", fix="remove `token_bits`, or set it to 32"
        )
    return "uint16" if bits == 16 or (bits is None and fits_16) else "int32"


class Written(NamedTuple):
    counts: dict[str, int]
    # How many rows were left out, by reason.
    left_out: Counter[str]


@dataclass(frozen=True)
class TokenFormat:
    dtype: str
    # A `.mask` file holds each token's flags.
    has_masks: bool
    sequence_length: int | None
    packing: str | None
    pad_id: int
    keeps_every_row: bool = False

    def write(
        self, tables: Iterable[pa.Table], paths: Mapping[str, Path], note: Callable[[pa.Table, Spans], None]
    ) -> Written:
        """Write the tokens to the path for each suffix, and tell `note` where each row's tokens went."""
        given: list[int] = []
        unnoted: list[pa.Table] = []
        left_out: Counter[str] = Counter()

        def documents() -> Iterator[Tokens]:
            for phase in (phase for table in tables for phase in _phases(self._fitting(table, left_out))):
                run = self._documents(phase)
                given.append(len(run.ids))
                unnoted.append(phase)
                yield run

        sequences = tokens = cut = 0
        runs, lengths = documents(), [np.zeros(0, np.int32)]
        if self.sequence_length:
            pack = best_fit if self.packing == "best_fit" else concatenated
            runs = pack(runs, self.sequence_length, self.pad_id)
        with paths[".bin"].open("wb") as ids, paths.get(".mask", Path(os.devnull)).open("wb") as flags:
            for run in runs:
                ids.write(run.ids.astype(self.dtype).data)
                flags.write(run.flags.data)
                lengths.append(run.lengths.astype(np.int32))
                if unnoted:  # the last run may be only padding
                    rows, spans = unnoted.pop(), self._spans(run, sequences, tokens)
                    note(rows, spans)
                    if len(continued := np.unique(spans.document[spans.offset > 0])):
                        cut += int(_are_chats(rows)[continued].sum())
                sequences, tokens = sequences + len(run.lengths), tokens + len(run.ids)
        sizes = np.concatenate(lengths)
        self._write_index(sizes, paths[".idx"])
        counts = {"sequences": sequences, "tokens": tokens, "padding": tokens - sum(given)}
        return Written(counts | ({"cut_chats": cut} if cut and not self.keeps_every_row else {}), left_out)

    def _fitting(self, table: pa.Table, left_out: Counter[str]) -> pa.Table:
        """Drop fully masked rows, which Megatron would learn anyway, and chats too long for best fit."""
        lengths = _flat(table, "tokens")[1]
        masked = _masked_counts(table) if "loss_mask" in table.column_names else 0
        if self.keeps_every_row:
            return table
        unfit = {"no token to learn": lengths == masked}
        if self.sequence_length and self.packing == "best_fit":
            reason = f"a chat of over {self.sequence_length:,} tokens"
            unfit[reason] = _are_chats(table) & (lengths > self.sequence_length)
        kept = np.ones(len(table), bool)
        for reason, rows in unfit.items():
            left_out += Counter({reason: int((rows & kept).sum())})
            kept &= ~rows
        return table if kept.all() else table.take(integers(np.flatnonzero(kept)))

    def _spans(self, run: Tokens, sequences_before: int, tokens_before: int) -> Spans:
        if run.pieces is None or not self.sequence_length:
            documents, zeros = np.arange(len(run.lengths)), np.zeros(len(run.lengths), np.int64)
            return Spans(documents, documents + sequences_before, zeros, run.lengths, zeros)
        documents, offsets, places, sizes = run.pieces.T
        sequences, starts = np.divmod(places + tokens_before, self.sequence_length)
        return Spans(documents, sequences, starts, sizes, offsets)

    def _write_index(self, sizes: NDArray[np.int32], path: Path) -> None:
        starts = (np.cumsum(sizes, dtype=np.int64) - sizes) * np.dtype(self.dtype).itemsize
        with path.open("wb") as file:
            file.write(
                b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, _TYPE_CODES[self.dtype], len(sizes), len(sizes) + 1)
            )
            for array in (sizes, starts, np.arange(len(sizes) + 1, dtype=np.int64)):
                file.write(array.data)

    def _documents(self, table: pa.Table) -> Tokens:
        ids, lengths = _flat(table, "tokens")
        if len(ids) and (ids.min() < 0 or ids.max() > np.iinfo(self.dtype).max):
            raise EtlError(f"token ids from {ids.min()} to {ids.max()} do not fit {self.dtype}")
        if not self.has_masks:
            return Tokens(ids, np.zeros(0, np.uint8), lengths)
        flags = np.full(len(ids), LEARNED, np.uint8)
        if "loss_mask" in table.column_names:
            flags *= _flat(table, "loss_mask")[0]
        flags[(np.cumsum(lengths) - lengths)[lengths > 0]] |= FIRST
        return Tokens(ids, flags, lengths)


def _masked_counts(table: pa.Table) -> NDArray[np.int64]:
    """Count the tokens of each row that are not learned."""
    learned, lengths = _flat(table, "loss_mask")
    if not np.array_equal(lengths, _flat(table, "tokens")[1]):
        raise EtlError("`loss_mask` and `tokens` differ in length", fix="give each token one true or false")
    return np.diff(np.flatnonzero(learned == 0).searchsorted(np.cumsum(lengths)), prepend=0)


def _are_chats(table: pa.Table) -> NDArray[np.bool_]:
    """Mark the rows with masked tokens. Other documents, and chats without a template, are learned whole."""
    return _masked_counts(table) > 0 if "loss_mask" in table.column_names else np.zeros(len(table), bool)


def _phases(table: pa.Table) -> Iterator[pa.Table]:
    """Split a table at each change of `phase`, so that best fit moves no document into another phase."""
    phases = table["phase"].to_pylist() if "phase" in table.column_names else [None] * len(table)
    start = 0
    for _, rows in groupby(phases):
        yield table.slice(start, count := len(list(rows)))
        start += count


def _flat(table: pa.Table, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the values of a column of lists, and the lists' lengths."""
    lists = table[name].combine_chunks()
    values = lists.flatten()
    if lists.null_count or values.null_count:
        raise EtlError(f"the column `{name}` holds a null", fix="filter those rows out in the model")
    values = values.cast(pa.uint8()) if pa.types.is_boolean(values.type) else values
    return np.from_dlpack(values), np.from_dlpack(pc.list_value_length(lists))
