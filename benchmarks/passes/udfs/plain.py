"""UDFs as an analyst would write them."""

import zlib
from collections import Counter
from itertools import pairwise

from etl import shared, udf


@udf
def variety(text: str) -> float:
    """The share of the pairs of words that stand only once."""
    words = text.lower().split()
    pairs = Counter(pairwise(words))
    return sum(count == 1 for count in pairs.values()) / max(len(pairs), 1)


@udf(remember=True)
def remembered_variety(text: str) -> float:
    return variety(text)


@udf
def bucket(text: str) -> int:
    """From 0 to 9."""
    return zlib.crc32(text[:200].encode()) % 10


@shared
def words_in(text: str) -> list[str]:
    return text.lower().split()


@udf
def word_total(text: str) -> int:
    return len(words_in(text))


@udf
def the_count(text: str) -> int:
    return words_in(text).count("the")


@udf
def longest_word(text: str) -> int:
    return max(map(len, words_in(text)), default=0)
