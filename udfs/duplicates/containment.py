"""Find known texts, whole, within longer ones, from nothing but their MinHash signatures.

Each of a signature's permutations can be undone, which gives the hash of one of the text's shingles.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from etl import Artifact, Batch, trainer, udf

from ..arguments import check_columns
from ..arrays import Array, text_array
from ..kernels import kernel
from ..loaded_models import once
from .minhash import mixed, permutations_of
from .shingles import Shingler, hash_shingles

_SHINGLE_WORDS, _PERMUTATIONS, _SEED = 5, 128, 1
# A text of under ten words is a phrase that anyone may write.
_LEAST_SHINGLES = 6
_WHOLE = 0.9
# A shingle that more texts share is their template.
_MOST_OWNERS = 100
_FILTER_BITS = 24
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")


class _Index(NamedTuple):
    hashes: Array
    owners: Array
    # By text: how many of its shingles must be found.
    needed: Array
    # By the first bits of a hash: whether any has them.
    known: Array


@trainer
def index_signatures(rows: pa.Table, folder: Artifact) -> None:
    """Index texts for `text_within`, from the columns `label` and `signature`.

    The latter is `minhash_signature(text)`.
    """
    check_columns(rows, "label", "signature")
    factors, terms = permutations_of(_PERMUTATIONS, _SEED)
    inverses = np.array([pow(int(factor), -1, 2**32) for factor in factors], np.uint32)
    signatures = np.frombuffer(b"".join(rows["signature"].to_pylist()), np.uint32).reshape(-1, _PERMUTATIONS)
    shingles = ((signatures - terms) * inverses).astype(np.uint64)
    pairs = np.unique(shingles << np.uint64(32) | np.arange(len(shingles), dtype=np.uint64)[:, None])
    hashes, owners = (pairs >> np.uint64(32)).astype(np.uint32), pairs.astype(np.uint32)
    kept = np.arange(len(hashes)) - hashes.searchsorted(hashes) < _MOST_OWNERS
    np.save(folder / "pairs.npy", np.stack([hashes[kept], owners[kept]]))
    (folder / "labels.json").write_text(json.dumps(rows["label"].to_pylist()))


@udf
def text_within(text: Batch[str], index: Artifact) -> Batch[str | None]:
    """Return the label of a text from `index_signatures` that this text contains whole, or null.

    Case, punctuation and JSON's escapes do not count. A text of under ten words is not looked for.
    """
    found, labels = _load(index)
    plain = text_array([_ESCAPE.sub(_unescaped, one) if "\\" in one else one for one in text.to_pylist()])
    owners = np.full(len(text), -1, np.int64)
    counts, seen = np.zeros((2, len(labels)), np.int64), np.zeros(len(found.hashes), np.int64)
    _search(Shingler.of(plain, _SHINGLE_WORDS, "word"), found, counts[0], counts[1], seen, owners)
    return text_array(labels).take(pa.array(owners, mask=owners < 0))


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)).encode(errors="replace").decode() if escape[1] else " "


@once
def _load(folder: Path) -> tuple[_Index, list[str]]:
    labels = json.loads((folder / "labels.json").read_text())
    hashes, owners = np.load(folder / "pairs.npy")
    sizes = np.bincount(owners, minlength=len(labels))
    needed = np.where(sizes < _LEAST_SHINGLES, _PERMUTATIONS + 1, np.ceil(sizes * _WHOLE)).astype(np.int64)
    known = np.zeros(1 << _FILTER_BITS, np.bool_)
    known[hashes >> (32 - _FILTER_BITS)] = True
    return _Index(hashes, owners, needed, known), labels


@kernel
def _search(
    shingler: Shingler, index: _Index, counts: Array, counted: Array, seen: Array, found: Array
) -> None:
    """Write to `found` the indexed text that each row contains.

    `counted` and `seen` hold the last row, from 1, in which a text or one of its shingles came up.
    """
    for row in range(len(found)):
        for shingle in shingler.hashes[: hash_shingles(shingler, row)]:
            value = mixed(shingle)
            if not index.known[value >> (32 - _FILTER_BITS)]:
                continue
            at = np.searchsorted(index.hashes, value)
            while at < len(index.hashes) and index.hashes[at] == value and seen[at] != row + 1:
                owner = index.owners[at]
                counts[owner] = counts[owner] + 1 if counted[owner] == row + 1 else 1
                counted[owner] = seen[at] = row + 1
                if counts[owner] == index.needed[owner] and found[row] < 0:
                    found[row] = owner
                at += 1
