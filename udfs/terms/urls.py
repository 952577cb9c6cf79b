"""Match URLs against block lists of domains, addresses and words in addresses."""

import json
import re
from urllib.parse import unquote

import pyarrow as pa

from etl import Artifact, Batch, trainer, udf

from ..arguments import check_choice, check_columns
from ..duplicates.keys import canonical_url
from ..loaded_models import once

_KINDS = ("address", "word", "soft_word", "substring")
_NOT_A_WORD = re.compile(r"[\W_]+")
_HOST = re.compile(r"[^/?#:]*")
_PLAIN_DOMAIN = re.compile(r"(?!www\.)[a-z\d_-]+(\.[a-z\d_-]+)+")
# A rule with other options blocks only some requests, such as those of other sites.
_ADBLOCK_RULE = re.compile(r"\|\|([\w-]+(?:\.[\w-]+)+)\^(?:\$(?:all|doc|document|important))?")
_COMMENT = re.compile(r"(?:^|\s)[#!;]")
_SINK = re.compile(r"0(\.0\.0\.0)?|127\.0\.0\.1|::1?")
_LISTED = re.compile(r"(?:\*?\.)?((?:(?i:https?)://)?[\w-]+(?:\.[\w-]+)+\.?(?::\d+)?(?:[/?]\S*)?)")


@trainer
def index_blocklist(rows: pa.Table, folder: Artifact) -> dict[str, int]:
    """Index a block list, from the column `entry` and an optional `kind`.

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
    """Return the entry of a list from `index_blocklist` that blocks the URL, or null."""
    lists = _load(blocklist)
    if not any(lists.values()):
        return pa.nulls(len(url), pa.large_string())
    return pa.array([_blocking(one, lists) for one in url.to_pylist()], pa.large_string())


@udf
def url_domains(url: str) -> list[str]:
    """List a URL's host without `www.`, and each domain above it.

    Example: url_domains('https://www.blog.example.org:8080/a') => ['blog.example.org', 'example.org', 'org']
    """
    return _domains(_HOST.findall(_address(url))[0])


@udf
def url_scopes(url: str) -> list[str]:
    """List each address that would block the URL: its domains, alone and with each start of its path.

    Example: url_scopes('https://www.example.org/a/b') => ['example.org', 'example.org/a', 'example.org/a/b']
    """
    return [scope for scope in _scopes(url) if "." in _HOST.findall(scope)[0]]


@udf
def listed_addresses(line: str) -> list[str]:
    """Return the domains or the URL on a line of a block list, spelt as in `url_scopes`.

    It reads plain lists, hosts files, and Adblock's rules for a whole domain. Other lines give none.

    Example: listed_addresses('0.0.0.0 www.Spam.example  # a comment') => ['spam.example']
    """
    if _PLAIN_DOMAIN.fullmatch(line):
        return [line]
    if rule := _ADBLOCK_RULE.fullmatch(line):
        return [_address(rule[1])]
    words = _COMMENT.split(line)[0].split()
    is_hosts_line = len(words) > 1 and _SINK.fullmatch(words[0])
    named = map(_LISTED.fullmatch, words[1:] if is_hosts_line else words[: len(words) == 1])
    return [_address(one[1]) for one in named if one]


def _scopes(url: str) -> list[str]:
    address = _address(url)[:2000]
    host = _HOST.findall(address)[0]
    path = re.sub(r"^:\d+", "", address[len(host) :])
    paths = [*(path[: mark.start()] for mark in re.finditer("[/?&]", path)), path][:20]
    return [domain + start for domain in _domains(host) for start in paths]


def _domains(host: str) -> list[str]:
    labels = host.split(".")[-20:] if host else []
    return [".".join(labels[first:]) for first in range(len(labels))]


def _blocking(url: str, lists: dict[str, frozenset[str]]) -> str | None:
    if entry := next(filter(lists["address"].__contains__, _scopes(url)), None):
        return entry
    words = _NOT_A_WORD.split(unquote(url).lower())
    letters, soft = "".join(words), sorted(lists["soft_word"].intersection(words))
    found = [*lists["word"].intersection(words), *filter(letters.__contains__, lists["substring"])]
    return min(found) if found else " ".join(soft) if len(soft) > 1 else None


def _address(url: str) -> str:
    """Return a URL without its scheme, in the canonical spelling and in lower case."""
    return (canonical_url(re.sub(r"^[a-zA-Z][a-zA-Z\d+.-]*://", "//", url.strip())) or "").lower().lstrip("/")


@once
def _load(folder: Artifact) -> dict[str, frozenset[str]]:
    entries = json.loads((folder / "blocklist.json").read_text())
    return {kind: frozenset(found) for kind, found in entries.items()}
