"""Run a PyTorch model over sequences of tokens, on every GPU that there is, or else on every core.

This file needs only torch and numpy, so that it can be measured alone. It imports them late.
"""

import logging
import os
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

__all__ = ["Network"]

_GPU_BATCH_TOKENS, _CPU_BATCH_TOKENS = 65_536, 512
# Tensor cores and vector units both want a multiple of this.
_LENGTH_STEP = 16
# One thread pads its next batch while the other waits for the GPU.
_THREADS_PER_GPU = 2


class _Lanes:
    """A pool of threads that each run one batch at a time on a device, shared by all networks."""

    def __init__(self, devices: list[str], dtype: Any) -> None:
        self.dtype = dtype
        self.pool = ThreadPoolExecutor(len(devices))
        self.free: queue.SimpleQueue[str] = queue.SimpleQueue()
        for device in devices:
            self.free.put(device)


class _Share(NamedTuple):
    """The threads and GPUs that this process may use."""

    threads: int = os.cpu_count() or 1
    # None is every GPU that torch sees.
    gpus: tuple[str, ...] | None = None


_share = _Share()
_lanes: dict[_Share, _Lanes] = {}
_lock = threading.Lock()


def _allot(**limits: Any) -> None:
    global _share
    _share = _share._replace(**limits)


def _current_lanes() -> _Lanes:
    import torch

    with _lock:
        if (share := _share) not in _lanes:
            found = tuple(f"cuda:{number}" for number in range(torch.cuda.device_count()))
            gpus = found if share.gpus is None or not found else share.gpus
            if gpus and torch.cuda.is_available():
                _lanes[share] = _Lanes([*gpus] * _THREADS_PER_GPU, torch.float16)
                place = f"{', '.join(gpus)} in half precision. Last digits may differ on another device"
            else:
                _lanes[share] = _Lanes(["cpu"] * share.threads, torch.float32)
                place = "the CPU, since PyTorch has no GPU here"
            logging.getLogger("etl").warning(f"Neural networks run on {place}.")
        return _lanes[share]


class Network:
    """A model that is loaded once on each device that comes to run it."""

    def __init__(
        self,
        load: Callable[[Any], Any],
        forward: Callable[[Any, Any, Any], Any],
        pad: int = 0,
        max_tokens: int | None = None,
    ) -> None:
        """Take `load(dtype)`, which gives a torch module, and `forward(module, tokens, mask)`.

        `forward` returns a row for each sequence. Sequences are padded on the right with the token `pad`, but
        not beyond `max_tokens`.
        """
        self._load, self._forward = load, forward
        self._pad, self._max_tokens = pad, max_tokens
        self._copies: dict[str, Any] = {}
        self._loading = threading.Lock()
        self._batch_tokens = _GPU_BATCH_TOKENS
        self._overflows = False

    def run(self, sequences: Any) -> list[Any]:
        """Return a numpy row for each sequence of ids, given as lists, arrays or an Arrow list array.

        Any number of threads may call this at once, so that some tokenize while the devices work for others.
        """
        import torch

        if hasattr(sequences, "to_numpy"):
            sequences = sequences.to_numpy(zero_copy_only=False)
        lengths = list(map(len, sequences))
        if 0 in lengths:
            raise ValueError("a sequence has no tokens")
        lanes = _current_lanes()
        is_exact = lanes.dtype == torch.float32
        batches = list(self._fixed_batches(lengths) if is_exact else self._full_batches(lengths))
        outputs = lanes.pool.map(
            partial(self._in_a_lane, lanes), [[sequences[at] for at in batch] for batch in batches]
        )
        results: list[Any] = [None] * len(lengths)
        for batch, rows in zip(batches, outputs, strict=True):
            for at, row in zip(batch, rows, strict=True):
                results[at] = row
        return results

    def _full_batches(self, lengths: list[int]) -> Iterator[list[int]]:
        """Batch the longest sequences first, so that padding is small and lack of memory shows at once."""
        batch, width = list[int](), 0
        for at in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
            tokens, own = len(batch) * width, self._padded(lengths[at])
            # A quarter of the most is enough to keep a GPU busy, so a batch may end there to save padding.
            is_ragged = own < 0.9 * width and 4 * tokens >= self._batch_tokens
            if batch and (is_ragged or tokens + width > self._batch_tokens):
                yield batch
                batch = []
            width = width if batch else own
            batch.append(at)
        if batch:
            yield batch

    def _fixed_batches(self, lengths: list[int]) -> Iterator[list[int]]:
        """Make batches whose shape depends only on length, so that no sequence sways another's digits."""

        def shape(at: int) -> tuple[int, bool]:
            # Without any padding, a model may take another path through its attention.
            return self._padded(lengths[at]), self._padded(lengths[at]) == lengths[at]

        for (length, _), alike in groupby(sorted(range(len(lengths)), key=shape, reverse=True), shape):
            places, size = list(alike), max(_CPU_BATCH_TOKENS // length, 1)
            for batch in (places[start : start + size] for start in range(0, len(places), size)):
                yield batch + batch[:1] * (size - len(batch))

    def _padded(self, length: int) -> int:
        rounded = -(-length // _LENGTH_STEP) * _LENGTH_STEP
        return max(min(rounded, self._max_tokens or rounded), length)

    def _in_a_lane(self, lanes: _Lanes, batch: Sequence[Any]) -> list[Any]:
        import torch

        torch.set_num_threads(1)
        device = lanes.free.get()
        try:
            return self._within_memory(device, lanes.dtype, batch)
        finally:
            lanes.free.put(device)

    def _within_memory(self, device: str, dtype: Any, batch: Sequence[Any]) -> list[Any]:
        import torch

        tokens = len(batch) * self._padded(max(map(len, batch)))
        while tokens <= self._batch_tokens or len(batch) == 1:
            # Some models were trained with values beyond float16's range. bfloat16 has it, with fewer digits.
            chosen = torch.bfloat16 if self._overflows and dtype == torch.float16 else dtype
            module = self._copy(device, chosen)
            try:
                output = self._call(module, device, batch)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self._batch_tokens = min(self._batch_tokens, tokens // 2)
                continue
            if chosen != torch.float16 or output.isfinite().all():
                return list(output.numpy())
            self._overflows = True
        halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
        return [row for half in halves for row in self._within_memory(device, dtype, half)]

    def _call(self, module: Any, device: str, batch: Sequence[Any]) -> Any:
        import numpy as np
        import torch

        lengths = np.array(list(map(len, batch)))
        mask = np.arange(self._padded(lengths.max())) < lengths[:, None]
        tokens = np.full(mask.shape, self._pad, np.int64)
        tokens[mask] = np.concatenate(batch)
        with torch.inference_mode():
            output = self._forward(
                module, *(torch.from_numpy(one).to(device).long() for one in (tokens, mask))
            )
            if len(output) != len(batch):
                raise ValueError(f"`forward` gave {len(output)} rows for {len(batch)} sequences")
            # A copy, since a slice would keep all the hidden states alive.
            return output.to("cpu", torch.float32 if output.is_floating_point() else None, copy=True)

    def _copy(self, device: str, dtype: Any) -> Any:
        with self._loading:
            if self._copies.get(device, [None])[0] != dtype:
                self._copies.pop(device, None)
                self._copies[device] = dtype, self._load(dtype).to(device).eval()
            return self._copies[device][1]
