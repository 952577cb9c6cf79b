"""The loader beside PyTorch's, and its choice of workers. Run it with a Python that has torch:

PYTHONPATH=cli python benchmarks/loader.py target/dev/export/tokenized
"""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
import torch

from etl.loader import Loader, Windows

LENGTH, BATCH = 1024, 32


class PlainWindows:
    """The same windows, as the usual dataset over one memory-mapped file gives them."""

    def __init__(self, path: Path, end_token_id: int | None) -> None:
        self._tokens = np.memmap(path, np.uint16, "r")
        self._end_token_id = end_token_id

    def __len__(self) -> int:
        return (len(self._tokens) - 1) // LENGTH

    def __getitem__(self, index: int) -> Any:
        window = torch.from_numpy(self._tokens[index * LENGTH : (index + 1) * LENGTH + 1].astype(np.int64))
        if self._end_token_id is None:
            return window[:-1], window[1:]
        is_first = np.r_[True, window.numpy()[:-2] == self._end_token_id]
        segments = is_first.cumsum() - 1
        positions = np.arange(LENGTH) - np.flatnonzero(is_first)[segments]
        return window[:-1], window[1:], torch.from_numpy(positions), torch.from_numpy(segments)


def tokens_per_second(batches: Iterable[Any]) -> float:
    """Of a new loop, after its first batches, so that no worker's start counts."""
    running = chain.from_iterable(repeat(batches))
    list(islice(running, 20))
    return BATCH * LENGTH * steps_per_second(running, 0)


def steps_per_second(batches: Iterator[Any], step_seconds: float) -> float:
    started = time.perf_counter()
    return len(list(train(batches, step_seconds, 0.7))) / (time.perf_counter() - started)


def as_tensors(batch: dict[str, Any]) -> Any:
    return [torch.from_numpy(array) for array in batch.values()]


def compare(folder: Path, joined: Path, with_positions: bool) -> None:
    windows = Windows(folder, LENGTH, positions=with_positions)
    plain: Any = PlainWindows(joined, windows.end_token_id if with_positions else None)
    loaders: dict[str, Iterable[Any]] = {
        f"DataLoader, {count} workers": torch.utils.data.DataLoader(plain, BATCH, True, num_workers=count)
        for count in (0, 1, 2, 4)
    }
    loaders["etl"] = Loader(windows, BATCH, transform=as_tensors)
    for loader in (loaders["etl"], loaders["DataLoader, 0 workers"]):
        sum(1 for _ in loader)  # maps every page
    rounds = [{name: tokens_per_second(loader) for name, loader in loaders.items()} for _ in range(9)]
    rates = {name: statistics.median(one[name] for one in rounds) for name in loaders}
    print("with positions and segments" if with_positions else "inputs and targets")
    for name, rate in rates.items():
        print(f"  {name:24} {rate / 1e6:7.1f} million tokens a second")
    print(f"  {rates.pop('etl') / max(rates.values()):.1f} times the best DataLoader")


def waits(batch: Any) -> Any:
    time.sleep(0.04)
    return batch


def computes(batch: Any) -> Any:
    sum(range(400_000))
    return batch


def train(batches: Iterator[Any], step_seconds: float, seconds: float) -> Iterator[None]:
    end = time.perf_counter() + seconds
    for _ in batches:
        if step_seconds:
            time.sleep(step_seconds)
        yield
        if time.perf_counter() > end:
            return


def settle(windows: Windows, steps: list[float], counts: range, rounds: int, **options: Any) -> None:
    """The best fixed count is the lowest within 5% of the highest rate."""
    kind = "processes" if options.get("processes") else "threads"
    print(f"a transform that {options['transform'].__name__}, on {kind}")
    best = {}
    for step in set(steps):
        runs: dict[int, list[float]] = {count: [] for count in counts}
        for count in [*counts] * rounds:
            batches = chain.from_iterable(repeat(Loader(windows, 4, workers=count, **options)))
            list(islice(train(batches, step, 60), 3 * count + 20 * bool(options.get("processes"))))
            runs[count].append(steps_per_second(batches, step))
        rates = {count: statistics.median(own) for count, own in runs.items()}
        best[step] = min(count for count in rates if rates[count] >= 0.95 * max(rates.values()))
    loader = Loader(windows, 4, workers="auto", **options)
    batches = chain.from_iterable(repeat(loader))
    for step in steps:
        seen = [loader.workers for _ in train(batches, step, 10)]
        ((settled, _),) = Counter(seen[len(seen) * 2 // 3 :]).most_common(1)
        print(f"  steps of {step * 1000:3.0f} ms: the best count is {best[step]}, and auto takes {settled}")


def main() -> None:
    parser = argparse.ArgumentParser(description="The loader beside PyTorch's, and its choice of workers.")
    parser.add_argument("folder", type=Path, help="an export of 16-bit tokens")
    parser.add_argument("--only", choices=["speed", "workers"])
    options = parser.parse_args()
    torch.set_num_threads(1)
    if options.only != "workers":
        with tempfile.NamedTemporaryFile() as joined:
            joined.writelines(path.read_bytes() for path in sorted(options.folder.glob("part-*.bin")))
            joined.flush()
            for with_positions in (False, True):
                compare(options.folder, Path(joined.name), with_positions)
    if options.only != "speed":
        windows = Windows(options.folder, LENGTH)
        settle(windows, [0.015, 0.006, 0.05], range(1, 10), 1, transform=waits)
        settle(windows, [0.002], range(1, 5), 5, transform=computes)
        settle(windows, [0.002, 0.05], range(1, 5), 5, transform=computes, processes=True)


if __name__ == "__main__":
    main()
