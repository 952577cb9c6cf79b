"""Find which tokens lie in parts of a text. The encoder gives no offsets, so they come from the spellings."""

import re
from collections.abc import Callable
from functools import cache
from itertools import accumulate, pairwise

import numpy as np

from .encoder import Encoder
from .templates import Span

_BYTE = re.compile("<0x([0-9A-F]{2})>")
_SPACES = b" \t\n\r\x0b\x0c"
_LONGEST_WORD = 256


def byte_letters() -> dict[int, str]:
    """Map each byte to the printable character that spells it in a byte-level vocabulary."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = [byte for byte in range(256) if byte not in printable]
    return {byte: chr(byte) for byte in printable} | {byte: chr(256 + at) for at, byte in enumerate(others)}


class Spellings:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._added = {id: one.content for id, one in encoder.added_tokens.items()}
        self._bytes = {ord(letter): byte for byte, letter in byte_letters().items()}
        spaced = encoder.ids("a a")
        self._is_byte_level = byte_letters()[ord(" ")] in "".join(map(encoder.id_to_token, spaced))
        self._of = cache(self._spell)

    def mask(
        self, text: str, ids: list[int], spans: list[Span], encode: Callable[[str], list[int]], ignored: str
    ) -> list[bool]:
        """Return whether each token overlaps a span.

        `encode` gave the ids, and takes `ignored` out of a text.
        """
        spelled, spans = list(map(self._of, ids)), [span for span in spans if span[0] < span[1]]
        cuts = [0, *(at for span in spans for at in span), len(text)]
        pieces = [text[start:end] for start, end in pairwise(cuts)]
        written, whole = [piece.replace(ignored, "").encode() for piece in pieces], b"".join(spelled)
        if b"".join(written) == whole:
            places = list(accumulate(map(len, written)))
        else:
            places = self._places(pieces, whole, encode)
        offsets = np.cumsum([0, *map(len, spelled)])
        mask = np.zeros(len(ids), bool)
        for start, end in zip(places[:-1:2], places[1::2], strict=True):
            mask[offsets.searchsorted(start, "right") - 1 : offsets.searchsorted(end)] = True
        return mask.tolist()

    def _places(self, pieces: list[str], whole: bytes, encode: Callable[[str], list[int]]) -> list[int]:
        """Return where each piece ends, for a tokenizer that normalizes the text or adds and drops spaces.

        The bytes that are not spaces are as many in a piece alone as they are within the whole.
        """

        def solid_bytes(text: str) -> int:
            return len(b"".join(map(self._of, encode(text))).translate(None, _SPACES))

        solid = np.flatnonzero(~np.isin(np.frombuffer(whole, np.uint8), list(_SPACES)))
        counts = list(accumulate(map(solid_bytes, pieces)))
        if counts[-1] != len(solid):  # a cut fell within an unknown word
            leads = accumulate(pieces, lambda lead, piece: (lead + piece)[-_LONGEST_WORD:], initial="")
            pairs = zip(leads, pieces, strict=False)
            sizes = (solid_bytes(lead + piece) - solid_bytes(lead) for lead, piece in pairs)
            counts = [min(count, len(solid)) for count in accumulate(sizes)]
        places = []
        for count, piece, following in zip(counts, pieces, [*pieces[1:], ""], strict=True):
            place = int(solid[count - 1]) + 1 if count else 0
            if piece[-1:].isspace() or not piece:
                next_solid = int(solid[count]) if count < len(solid) else len(whole)
                place = max(place, next_solid - (len(following) - len(following.lstrip())))
            places.append(place)
        return places

    def _spell(self, id: int) -> bytes:
        if id in self._added:
            return self._added[id].encode()
        token = self._encoder.id_to_token(id)
        if self._is_byte_level:
            return token.translate(self._bytes).encode("latin-1", "replace")
        if byte := _BYTE.fullmatch(token):
            return bytes.fromhex(byte[1])
        return token.replace("▁", " ").encode()
