"""Cut texts into chunks exactly where Data-Juicer and Dataverse cut them."""

import regex

from etl import udf

from ..cleaning.matches import PATTERN_SECONDS


@udf
def datajuicer_chunks(text: str, size: int | None, pattern: str | None, overlap: int = 0) -> list[str]:
    r"""Cut a text as text_chunk_mapper does: at the matches of `pattern`, every `size` characters, or both.

    With both, a piece ends at the last match within its size. One without a match is cut at its size, and the
    next starts `overlap` earlier.

    Example: datajuicer_chunks('a, b, c, d', 7, ', ') => ['a, b', 'c, d']
    Example: datajuicer_chunks('abcde', 3, null, 1) => ['abc', 'cde', 'e']
    """
    if size is None:
        if pattern is None:
            raise ValueError("it needs a size, a pattern or both")
        return [one for one in regex.split(pattern, text, timeout=PATTERN_SECONDS) if one and one.strip()]
    if not 0 <= overlap < size:
        raise ValueError("a chunk's size must be 1 or more, and above its overlap")
    if pattern is None and len(text) > size:
        return [text[start : start + size] for start in range(0, len(text), size - overlap)]
    chunks, start = [], 0
    while len(text) - start > size:
        window = text[start : start + size]
        cuts = [one.span() for one in regex.finditer(pattern or "", window, timeout=PATTERN_SECONDS)]
        end, step = cuts[-1] if cuts and cuts[-1][1] else (size, size - overlap)
        if window[:end].strip():
            chunks.append(window[:end])
        start += step
    return [*chunks, text[start:]]


@udf
def dataverse_chunks(text: str, size: int, delimiter: str = " ") -> list[str]:
    """Cut a text into runs of `size` pieces between delimiters, as in document___split_by_word.

    Example: dataverse_chunks('a,b,c', 2, ',') => ['a,b', 'c']
    """
    if size < 1 or not delimiter:
        raise ValueError("it needs a size of 1 or more, and a delimiter")
    words = text.split(delimiter)
    return [delimiter.join(words[start : start + size]) for start in range(0, len(words), size)]
