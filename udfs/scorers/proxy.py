"""Give `etl evaluate` a byte n-gram model, and a test for texts that overlap the held-out ones."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, text_array
from ..kernels import kernel
from ..lookup import look_up, slots_for
from .kneser_ney import chances_at, estimate, keys_by_size, levels_of
from .ngrams import LINE_END, word_stream

_ORDER = 6
# No UTF-8 text holds this byte.
_START = 0xFF
_BYTE_HASHES = np.random.default_rng(1).integers(0, 1 << 64, 256, np.uint64)

# A text overlaps if it shares one long run of words, or if many of its short runs in a row are shared.
_LONG_RUN, _SHORT_RUN = 13, 5
_PASSAGE_RUNS, _SHARED_RUNS = 50, 15
_TEXTS_AT_ONCE = 500


def ngram_bits_per_byte(training: list[str], held_out: list[str]) -> float:
    """Train a byte n-gram model, and return its bits per byte on the held-out texts.

    Bytes need no vocabulary, so a corpus gains nothing by knowing few words.
    """
    levels = levels_of(estimate(*_byte_stream(training), _ORDER))
    return float(-np.log2(chances_at(*_byte_stream(held_out), levels, 256)).mean())


def _byte_stream(texts: list[str]) -> tuple[Array, Array]:
    data = np.frombuffer(b"".join(bytes([_START]) * _ORDER + text.encode() for text in texts), np.uint8)
    return _BYTE_HASHES[data], np.flatnonzero(data != _START)


class Overlap:
    """Finds texts that share passages with held-out ones, ignoring case, punctuation and line breaks."""

    shortest = _LONG_RUN

    def __init__(self, held_out: list[str]) -> None:
        words, owners = _words(held_out)
        # A shorter text could not be told from a common phrase.
        self.is_findable: list[bool] = (np.bincount(owners, minlength=len(held_out)) >= _LONG_RUN).tolist()
        runs = {size: np.unique(keys) for size, keys, _ in _runs(words, owners)}
        self._runs = {size: (keys, slots_for(keys)) for size, keys in runs.items()}

    def holds(self, texts: list[str]) -> list[bool]:
        starts = range(0, len(texts), _TEXTS_AT_ONCE)
        return [found for at in starts for found in self._holds(texts[at : at + _TEXTS_AT_ONCE])]

    def _holds(self, texts: list[str]) -> list[bool]:
        found = np.zeros(len(texts), bool)
        for size, keys, owners in _runs(*_words(texts)):
            _mark_known(*self._runs[size], keys, is_shared := np.empty(len(keys), bool))
            shared = np.flatnonzero(is_shared)
            needed = _SHARED_RUNS if size == _SHORT_RUN else 1
            lasts = shared[needed - 1 :]
            firsts = shared[: len(lasts)]
            found[owners[lasts[(lasts - firsts < _PASSAGE_RUNS) & (owners[firsts] == owners[lasts])]]] = True
        return found.tolist()


def _words(texts: list[str]) -> tuple[Array, Array]:
    """Return the hashes of the texts' words, and the number of each word's text."""
    stream, places, counts = word_stream(text_array(texts), 1)
    is_word = stream[places] != LINE_END
    return stream[places][is_word], np.repeat(np.arange(len(texts)), counts)[is_word]


def _runs(words: Array, owners: Array) -> Iterator[tuple[int, Array, Array]]:
    """Yield, for the short and the long size, the hash and the text's number of each n-gram within a text."""
    for size, keys in enumerate(keys_by_size(words, _LONG_RUN)):
        if size in (_SHORT_RUN, _LONG_RUN):
            lasts = owners[size - 1 :]
            is_within = lasts == owners[: len(lasts)]
            yield size, keys[size - 1 :][is_within], lasts[is_within]


@kernel
def _mark_known(known: Array, slots: Array, keys: Array, marks: Array) -> None:
    for at in range(len(keys)):
        marks[at] = look_up(known, slots, keys[at]) >= 0
