"""Block lists of domains, addresses and words in addresses."""

import json
import re
from urllib.parse import unquote

import pyarrow as pa

from etl import Artifact, Batch, trainer, udf

from ..arguments import check_choice, check_columns
from ..duplicates.keys import canonical_url
from ..loading import once

_KINDS = ("address", "word", "soft_word", "substring")
_NOT_A_WORD = re.compile(r"[\W_]+")
_HOST = re.compile(r"[^/?#:]*")


@trainer
def index_blocklist(rows: pa.Table, folder: Artifact) -> dict[str, int]:
    """A block list, from the column `entry` and an optional `kind`.

    An `address`, the default, is a domain, which blocks its subdomains too, or a URL, which blocks all
    below it. As in datatrove's URL filter, a `word` in a URL blocks it, as do two `soft_word`s or a
    `substring` of its letters and digits.
    """
    check_columns(rows, "entry")
    lists: dict[str, set[str]] = {kind: set() for kind in _KINDS}
    for batch in rows.to_batches(10_000):
        for row in batch.to_pylist():
            kind, entry = check_choice("kind", row.get("kind") or "address", _KINDS), str(row["entry"] or "")
            if kind == "address":
                lists[kind].add(_address(entry.strip().removeprefix("*").removeprefix(".")))
            else:
                lists[kind].add(_NOT_A_WORD.sub("", entry.lower()))
    entries = {kind: sorted(filter(None, found)) for kind, found in lists.items()}
    (folder / "blocklist.json").write_text(json.dumps(entries))
    return {"entries": sum(map(len, entries.values()))}


@udf
def blocking_entry(url: Batch[str], blocklist: Artifact) -> Batch[str | None]:
    """The entry of a list from `index_blocklist` that blocks the URL, or null."""
    lists = _load(blocklist)
    if not any(lists.values()):
        return pa.nulls(len(url), pa.large_string())
    return pa.array([_blocking(one, lists) for one in url.to_pylist()], pa.large_string())


@udf
def url_domains(url: str) -> list[str]:
    """The URL's host without `www.`, and each domain above it.

    Example: url_domains('https://www.blog.example.org:8080/a') => ['blog.example.org', 'example.org', 'org']
    """
    return _domains(_HOST.findall(_address(url))[0])


def _domains(host: str) -> list[str]:
    labels = host.split(".")[-20:] if host else []
    return [".".join(labels[first:]) for first in range(len(labels))]


def _blocking(url: str, lists: dict[str, frozenset[str]]) -> str | None:
    address = _address(url)[:2000]
    host = _HOST.findall(address)[0]
    path = re.sub(r"^:\d+", "", address[len(host) :])
    paths = [*(path[: mark.start()] for mark in re.finditer("[/?&]", path)), path][:20]
    for domain in _domains(host):
        if found := [domain + start for start in paths if domain + start in lists["address"]]:
            return found[0]
    words = _NOT_A_WORD.split(unquote(url).lower())
    letters, soft = "".join(words), sorted(lists["soft_word"].intersection(words))
    found = [*lists["word"].intersection(words), *filter(letters.__contains__, lists["substring"])]
    return min(found) if found else " ".join(soft) if len(soft) > 1 else None


def _address(url: str) -> str:
    """Without its scheme, and spelt as its copies are."""
    return (canonical_url(re.sub(r"^[a-zA-Z][a-zA-Z\d+.-]*://", "//", url.strip())) or "").lower().lstrip("/")


@once
def _load(folder: Artifact) -> dict[str, frozenset[str]]:
    entries = json.loads((folder / "blocklist.json").read_text())
    return {kind: frozenset(found) for kind, found in entries.items()}
