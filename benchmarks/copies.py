"""A larger corpus, made of shuffled copies of the benchmark's."""

import json
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from numba import njit

from benchmarks.commands import WORKERS

# Shuffled words are junk, and the later stages should still have them to work on.
KEEP_SHUFFLED = {"max_junk_score": None}
_SPACE, _NEWLINE = b" \n"
_MULTIPLIER = np.uint64(6364136223846793005)


def write_copies(corpus: Path, folder: Path, copies: int) -> None:
    """Each copy shuffles the words of each line in its own way, so no text is like one of another copy."""
    shutil.copytree(corpus, folder / "0")
    with ProcessPoolExecutor(WORKERS) as pool:
        for job in [pool.submit(_write_copies_of, path, folder, copies) for path in corpus.glob("*.jsonl")]:
            job.result()


def _write_copies_of(path: Path, folder: Path, copies: int) -> None:
    records = [json.loads(line) for line in path.read_bytes().splitlines()]
    texts = [np.frombuffer(record["text"].encode(), np.uint8) for record in records]
    for copy in range(1, copies):
        with (folder / f"{copy}-{path.name}").open("w", encoding="utf-8") as out:
            for record, text in zip(records, texts, strict=True):
                changed = {"id": f"{copy}/{record['id']}", "text": _shuffled(text, copy).tobytes().decode()}
                print(json.dumps(record | changed, ensure_ascii=False), file=out)


@njit
def _shuffled(text: np.ndarray, copy: int) -> np.ndarray:
    out, starts, start = text.copy(), np.empty(len(text) + 1, np.int64), 0
    while start < len(text):
        while start < len(text) and text[start] <= _SPACE:
            start += 1
        # Seeded by the line, so that duplicates within a copy remain.
        end, state, spaces, is_ascii = start, np.uint64(copy), 0, True
        while end < len(text) and text[end] != _NEWLINE:
            state = state * _MULTIPLIER + text[end]
            spaces += text[end] == _SPACE
            is_ascii &= text[end] < 0x80
            end += 1
        is_spaced, count = is_ascii or end - start < 40 * (spaces + 1), 0
        for at in range(start, end):
            if at == start or (text[at - 1] == _SPACE if is_spaced else text[at] & 0xC0 != 0x80):
                starts[count] = at
                count += 1
        for left in range(count, 0, -1):
            state = state * _MULTIPLIER + np.uint64(1)
            chosen = np.int64(state >> np.uint64(33)) % left
            at, starts[chosen] = starts[chosen], starts[left - 1]
            first = at
            while at < end and (text[at] != _SPACE if is_spaced else at == first or text[at] & 0xC0 == 0x80):
                out[start] = text[at]
                start, at = start + 1, at + 1
            if is_spaced and start < end:
                out[start] = _SPACE
                start += 1
        out[start:end] = _SPACE
        start = end
    return out
