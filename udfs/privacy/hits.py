"""Define a hit, which is a piece of personal data in a text's UTF-8 bytes, and read what stands around it."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ..arguments import check_choice

# Where hits overlap, the earlier kind wins.
KINDS = ("secret", "email", "example_email", "iban", "ip", "private_ip", "card", "rrn", "ssn", "phone")
# These identify nobody, so `personal` leaves them out. If asked for, each has the mask of its form.
LOOKALIKES = {"example_email": "email", "private_ip": "ip"}
_GROUPS = {"personal": [kind for kind in KINDS if kind not in LOOKALIKES], "all": list(KINDS)}
_MASK = re.compile(rb"<[A-Z_]+(?:_[0-9a-f]+)?>")


class Hit(NamedTuple):
    start: int
    end: int
    kind: str


def chosen_kinds(kinds: str) -> Collection[str]:
    named = [
        check_choice("kind of personal data", one, (*_GROUPS, *KINDS))
        for one in kinds.replace(",", " ").split()
    ]
    return {kind for one in named for kind in _GROUPS.get(one, [one])}


def without_overlaps(hits: list[Hit], length: int) -> list[Hit]:
    if len(hits) < 2:
        return hits
    taken, kept = bytearray(length), []
    for hit in sorted(hits, key=lambda hit: (KINDS.index(hit.kind), hit.start)):
        if taken.find(1, hit.start, hit.end) < 0:
            taken[hit.start : hit.end] = b"\1" * (hit.end - hit.start)
            kept.append(hit)
    return sorted(kept)


def caseless(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode(), re.IGNORECASE)


def within(pattern: re.Pattern[bytes], text: bytes, start: int, end: int) -> Iterator[re.Match[bytes]]:
    """Yield the matches that start between `start` and `end`. The pattern sees a little more, to end them."""
    return (found for found in pattern.finditer(text, start, end + 16) if found.start() < end)


def text_before(text: bytes, at: int) -> bytes:
    """Return the bytes just before `at`, back to a blank line at most.

    It stops there because a chat's turns are judged both apart and joined.
    """
    near = _MASK.sub(b"\0", text[max(at - 60, 0) : at].rpartition(b"\n\n")[2])
    return near.replace(b"\\n", b"\n").replace(b"\xc2\xa0", b" ").replace(b"\xe2\x80\xaf", b" ")
