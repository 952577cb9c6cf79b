"""Read the token files of one or more exports as one memory-mapped stream."""

import hashlib
import json
import mmap
import re
import resource
import struct
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_HEADER = struct.Struct("<9sQBQQ")
_TYPES = {8: np.uint16, 4: np.int32}
_AGAIN = "copy the export again, or rebuild it"


class TokenStream:
    """Maps all files at once, so that a build which replaces the export leaves a running job alone."""

    def __init__(self, folders: Sequence[Path], split: str) -> None:
        paths = [path for folder in folders for path in _token_files(folder, split)]
        described = {folder: _metadata(folder) for folder in folders}
        tokenizers = [_tokenizer_of(folder, described[folder]["tokenizer"]) for folder in folders]
        for folder, tokenizer in zip(folders, tokenizers, strict=True):
            if tokenizer != tokenizers[0]:
                raise ValueError(
                    f"{folders[0]} and {folder} come from different tokenizers, so their ids do not mean "
                    "the same; build both with one `tokenizer`"
                )
        self._tokenizer, self.end_token_id, self.vocab_size = tokenizers[0]
        if len(with_masks := {one.get("has_masks", False) for one in described.values()}) > 1:
            raise ValueError("only some of these exports have masks; give all a `sequence_length`, or none")
        self.has_masks = with_masks.pop()
        paths = [path for path in paths if path.stat().st_size]
        _allow_open_files(len(paths) * (1 + self.has_masks))
        self._shards = [_mapped(path, _id_type(path)) for path in paths]
        self._masks = [
            _mask(path, len(ids)) for path, ids in zip(paths, self._shards, strict=True) if self.has_masks
        ]
        sizes = np.array(list(map(len, self._shards)), np.int64)
        self._starts, self.size = sizes.cumsum() - sizes, int(sizes.sum())
        if self.size < 2:
            raise ValueError(f"{folders[0]} holds too few tokens to predict one; check the model's rows")

    def locate(self, starts: Array) -> Array:
        """Return a pair for each position in the stream: the number of its file, and its offset there."""
        numbers = self._starts.searchsorted(starts, "right") - 1
        return np.stack([numbers, starts - self._starts[numbers]], axis=-1)

    def read(self, located: Array, length: int, of_masks: bool = False) -> Array:
        """Read a row from each located position. Past the stream's end come end tokens, without flags."""
        shards, places = self._masks if of_masks else self._shards, located.tolist()
        tokens = np.concatenate([shards[number][at : at + length] for number, at in places])
        if len(tokens) < len(places) * length:
            padding = 0 if of_masks else self.end_token_id or 0
            tokens = np.array([_across_files(shards[number:], at, length, padding) for number, at in places])
        return tokens.reshape(-1, length)

    def identity(self) -> str:
        """Hash probes from all through the stream. The result is the same however it is cut into files."""
        probes = self.read(self.locate(np.arange(64) * self.size // 64), 64).astype("<i4")
        return hashlib.sha256(f"{self._tokenizer} {self.size}".encode() + probes.tobytes()).hexdigest()[:16]


def _across_files(shards: list[Array], at: int, length: int, padding: int) -> Array:
    row = shards[0][at : at + length]
    for shard in shards[1:]:
        if len(row) == length:
            return row
        row = np.concatenate([row, shard[: length - len(row)]])
    return np.concatenate([row, np.full(length - len(row), padding, np.int32)])


def _token_files(folder: Path, split: str) -> list[Path]:
    if not (paths := sorted(folder.glob("*-*.bin"))):
        raise FileNotFoundError(
            f"{folder} has no token files; name the folder of an export on this machine, such as "
            "target/dev/export/tokenized"
        )
    splits = [re.sub("^part$", "train", path.stem.rpartition("-")[0]) for path in paths]
    if split not in splits:
        raise ValueError(f"{folder} has no split {split!r}; it has: {', '.join(sorted(set(splits)))}")
    return [path for path, own in zip(paths, splits, strict=True) if own == split]


def _metadata(folder: Path) -> dict[str, Any]:
    try:
        metadata = json.loads((folder / "metadata.json").read_bytes())
        written = metadata["tokens"] * np.dtype(metadata["dtype"]).itemsize
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{folder / 'metadata.json'} cannot be read ({error}); {_AGAIN}") from None
    if (found := sum(path.stat().st_size for path in folder.glob("*-*.bin"))) != written:
        raise ValueError(f"{folder} has {found:,} bytes of tokens, and {written:,} were written; {_AGAIN}")
    return metadata


def _tokenizer_of(folder: Path, facts: dict[str, Any]) -> tuple[str | None, int | None, int | None]:
    """Return a digest of the tokenizer's file, its end token and the size of its vocabulary."""
    file = folder / "tokenizer.json"
    digest = hashlib.sha256(file.read_bytes()).hexdigest() if file.exists() else None
    return digest, facts.get("end_token_id"), facts.get("vocab_size")


def _id_type(path: Path) -> type:
    with path.with_suffix(".idx").open("rb") as index:
        magic, _, code, _, _ = _HEADER.unpack(index.read(_HEADER.size).ljust(_HEADER.size))
    if magic != b"MMIDIDX\0\0" or code not in _TYPES:
        raise ValueError(f"{path.with_suffix('.idx')} is no Megatron index; {_AGAIN}")
    return _TYPES[code]


def _mask(path: Path, tokens: int) -> Array:
    if (file := path.with_suffix(".mask")).stat().st_size != tokens:
        raise ValueError(f"{file} does not have a byte for each token; {_AGAIN}")
    return _mapped(file, np.uint8)


def _mapped(path: Path, dtype: type) -> Array:
    with path.open("rb") as file:
        return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), dtype)


def _allow_open_files(count: int) -> None:
    """Raise the limit on open files, usually 1,024, since Python keeps a descriptor for each memory map."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < 4 * count:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (soft + count, hard))
