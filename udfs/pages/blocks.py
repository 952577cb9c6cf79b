"""Scan a page into flat tables of its elements and its blocks, which are the runs of text between block tags.

The parser has built the tree and written it out again, so the markup that is scanned here is well formed.
Walking the tree in Python would take several times as long.
"""

import html
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels import kernel
from .tags import (
    APART,
    BLOCK,
    BOLD,
    BREAK,
    CODE,
    FLAGS,
    HIDDEN,
    IN_NOTE,
    KEEPS_LINES,
    LINK,
    NAMES,
    PRE,
    REGION_BITS,
    VOID,
)

BUCKETS = 1 << 16
# The columns of an element. Its blocks, its descendants and the words of its attributes are ranges.
# WIDER is the nearest ancestor that has more blocks, and SHAPE hashes the tags and classes on its path.
TAG, PARENT, FIRST, STOP, END, WORDS_FROM, WORDS_TO, REGION, SHAPE, DEPTH, WIDER, OPENED_AT = range(12)
# The columns of a block. It also has a range of inline elements, and one of the words at its two ends.
OWNER, START, FINISH, INLINE_FROM, INLINE_TO, TERMS_FROM, TERMS_TO, IS_PRE = range(8)
LINKED, LINKS, BOLDED, CODED, LETTERS, WORDS, DIGITS, CAPITALS, MARKS, LINES = range(8, 18)
ENDS_SENTENCE, HASH = 18, 19
# The fields of the scan's state.
_OUT, _BLOCKS, _TERMS, _SPACE, _IN_LINK, _IN_BOLD, _IN_CODE, _IN_PRE, _JOINT, _TICK = range(10)
# The values of _JOINT: the inline tags that have come since the last text.
_AFTER_END, _AFTER_LINK, _BETWEEN_LINKS, _BETWEEN_ELEMENTS, _BESIDE_LINK = range(1, 6)
# A value of _SPACE: a space is due, unless punctuation holds the two sides together.
_SOFT = 2
_MOST_WORDS, _MOST_TERMS = 16, 14
# A hidden span that is longer is mostly the rest of a text, behind "read more".
_HIDDEN_BYTES = 60


def _hash_of(name: str) -> int:
    hashed = 0
    for byte in name.encode():
        hashed = (hashed * 131 + byte) % (1 << 55)
    return hashed


_TAG_HASHES = np.array([_hash_of(name) for name in NAMES])
_TAG_ORDER = np.argsort(_TAG_HASHES)
_TAG_TABLE = np.stack([_TAG_HASHES[_TAG_ORDER], _TAG_ORDER])
_CLASS, _ID, _ROLE, _ITEMPROP, _STYLE, _HIDDEN, _HREF = map(
    _hash_of, ("class", "id", "role", "itemprop", "style", "hidden", "href")
)
_DISPLAY, _NONE, _SPACING, _PRE = map(_hash_of, ("display", "none", "space", "pre"))
_BLOCK, _D, _NOSCRIPT = map(_hash_of, ("block", "d", "noscript"))
_NOTE, _NOTES, _END_NOTE, _END_NOTES = map(_hash_of, ("footnote", "footnotes", "endnote", "endnotes"))
_ANCHOR, _BUTTON = NAMES.index("a"), NAMES.index("button")


class Layout(NamedTuple):
    """Holds a page's tables of elements and blocks, and its text. The first element is the body."""

    elements: Array
    blocks: Array
    text: bytes
    # Hashed: the words of each element's tag, class, id and role, and the words at the ends of each block.
    words: Array
    terms: Array
    # The same terms of the page's title and of its description.
    cues: tuple[Array, ...] = ()

    def text_of(self, block: int) -> str:
        return self.text[self.blocks[block, START] : self.blocks[block, FINISH]].decode()


def layout_of(markup: bytes) -> Layout:
    data = np.frombuffer(markup, np.uint8)
    tags = np.count_nonzero(data == ord("<"))
    elements, blocks = np.zeros((tags + 1, 12), np.int32), np.zeros((tags + 1, 20), np.int32)
    text = np.empty(len(markup) + 2, np.uint8)
    words = np.empty((tags + 1) * _MOST_WORDS, np.int32)
    terms = np.empty((tags + 1) * _MOST_TERMS, np.int32)
    state = np.zeros(10, np.int64)
    count = _scan(data, _TAG_TABLE, FLAGS, REGION_BITS, elements, blocks, text, words, terms, state)
    return Layout(
        elements[:count],
        blocks[: state[_BLOCKS]],
        text[: state[_OUT]].tobytes(),
        words[: elements[count - 1, WORDS_TO]],
        terms[: state[_TERMS]],
    )


def terms_of(text: str) -> Array:
    return layout_of(f"<body>{html.escape(text, False)}</body>".encode(errors="replace")).terms


@kernel
def _scan(
    data: Array,
    tag_table: Array,
    flags: Array,
    regions: Array,
    elements: Array,
    blocks: Array,
    text: Array,
    words: Array,
    terms: Array,
    state: Array,
) -> int:
    at, count, current, owner = 0, 0, -1, 0
    while at < len(data):
        if data[at] != 60:
            at = _copy_text(data, at, elements[current, REGION] & KEEPS_LINES, blocks, text, state)
            continue
        is_end, element = data[at + 1] == 47, current
        if data[at + 1] == 33 or data[at + 1] == 63:
            at = _after_comment(data, at)
            continue
        if is_end:
            while data[at] != 62:
                at += 1
            at += 1
        else:
            element, count = count, count + 1
            at = _read_tag(data, at, tag_table, regions, elements, element, current, words)
        own, step = flags[elements[element, TAG]], -1 if is_end else 1
        if elements[element, TAG] == _ANCHOR and elements[element, WIDER] == 0:
            own = 0  # it has no address, and only marks a place

        if state[_IN_PRE] and not (own & PRE and is_end and state[_IN_PRE] == 1):
            is_line_open = state[_OUT] > blocks[state[_BLOCKS], START] and text[state[_OUT] - 1] != 10
            if own & BREAK or (own & BLOCK and is_line_open):
                text[state[_OUT]] = 10
                state[_OUT] += 1
        elif own & BLOCK:
            _close_block(owner, count - (not is_end), blocks, text, terms, state)
        elif own & BREAK and state[_OUT] > blocks[state[_BLOCKS], START]:
            if text[state[_OUT] - 1] == 10:
                _close_block(owner, count, blocks, text, terms, state)
            else:
                text[state[_OUT]] = 10
                state[_OUT] += 1
                state[_SPACE] = 0
        elif is_end:
            _close_inline(own, elements, element, blocks, text, state)
        else:
            _open_inline(own, blocks, state)
        state[_SPACE] |= elements[element, TAG] == _BUTTON
        if elements[element, REGION] & APART and not state[_IN_CODE]:
            state[_SPACE] |= _SOFT

        if not is_end:
            elements[element, FIRST], elements[element, OPENED_AT] = state[_BLOCKS], state[_OUT]
        if not own & VOID:
            state[_IN_LINK] += step * (own & LINK != 0)
            state[_IN_BOLD] += step * (own & BOLD != 0)
            state[_IN_CODE] += step * (own & CODE != 0)
            state[_IN_PRE] += step * (own & PRE != 0)
            current = elements[element, PARENT] if is_end else element
            if own & BLOCK and not (state[_IN_PRE] - (own & PRE != 0 and not is_end)):
                owner = current
                while owner > 0 and not flags[elements[owner, TAG]] & BLOCK:
                    owner = elements[owner, PARENT]
        if is_end or own & VOID:
            elements[element, STOP], elements[element, END] = state[_BLOCKS], count
        if current < 0:
            break
    _find_wider(elements, count)
    return count


@kernel
def _open_inline(flags: int, blocks: Array, state: Array) -> None:
    if state[_JOINT] and not state[_IN_CODE] and not flags & CODE:
        if state[_JOINT] == _AFTER_LINK and flags & LINK:
            state[_JOINT] = _BETWEEN_LINKS
        elif state[_JOINT] in (_AFTER_END, _BETWEEN_ELEMENTS) and not flags & LINK:
            state[_JOINT] = _BETWEEN_ELEMENTS
        else:
            state[_JOINT] = _BESIDE_LINK
    blocks[state[_BLOCKS], LINKS] += flags & LINK != 0


@kernel
def _close_inline(
    flags: int, elements: Array, element: int, blocks: Array, text: Array, state: Array
) -> None:
    opened = elements[element, OPENED_AT]
    # The block's start moves back over white space, so the element may have opened after it and hold a block.
    is_whole = blocks[state[_BLOCKS], INLINE_FROM] <= element
    is_hidden = elements[element, REGION] & ~elements[elements[element, PARENT], REGION] & HIDDEN
    if flags & CODE and state[_IN_CODE] == 1 and state[_TICK]:
        text[state[_OUT]] = 96
        state[_OUT] += 1
        state[_TICK] = 0
    if is_hidden and is_whole and 0 < state[_OUT] - opened < _HIDDEN_BYTES and not state[_IN_CODE]:
        state[_SPACE] |= text[opened] == 32
        state[_OUT] = opened
    earlier = state[_JOINT] if state[_JOINT] <= _AFTER_LINK else 0
    state[_JOINT] = max(earlier, _AFTER_LINK if flags & LINK else _AFTER_END)


@kernel
def _find_wider(elements: Array, count: int) -> None:
    elements[0, WIDER] = 0
    for element in range(1, count):
        parent = elements[element, PARENT]
        size = elements[element, STOP] - elements[element, FIRST]
        is_wider = elements[parent, STOP] - elements[parent, FIRST] > size
        elements[element, WIDER] = parent if is_wider else elements[parent, WIDER]


@kernel
def _after_comment(data: Array, at: int) -> int:
    is_comment = data[at + 1] == 33
    at += 6 if is_comment else 2
    while at < len(data) - 1 and not (
        data[at] == 62 and (not is_comment or data[at - 1] == data[at - 2] == 45)
    ):
        at += 1
    return at + 1


@kernel
def _read_tag(
    data: Array,
    at: int,
    table: Array,
    regions: Array,
    elements: Array,
    element: int,
    parent: int,
    words: Array,
) -> int:
    """Read a start tag into its element's row, and return the position after it.

    Until the scan ends, the column WIDER says whether the element has an `href`.
    """
    name, at = 0, at + 1
    while data[at] != 32 and data[at] != 62:
        name, at = (name * 131 + data[at]) % (1 << 55), at + 1
    low, high = 0, table.shape[1] - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if table[0, middle] < name else (low, middle)
    tag = table[1, low] if table[0, low] == name else 0
    first = used = elements[element - 1, WORDS_TO] if element else 0
    words[used], used = _bucket(name), used + 1
    region, shape = regions[tag] | (elements[parent, REGION] & ~APART if element else 0), name
    region |= APART * (name == _NOSCRIPT)

    while data[at] != 62:
        name, at = 0, at + 2
        name = data[at - 1] + 0
        while data[at] != 61 and data[at] != 32 and data[at] != 62:
            name, at = (name * 131 + data[at]) % (1 << 55), at + 1
        region |= HIDDEN * (name == _HIDDEN)
        elements[element, WIDER] |= name == _HREF
        if data[at] != 61:
            continue
        at += 2
        is_wordy = name in (_CLASS, _ID, _ROLE, _ITEMPROP)
        word, length, earlier, is_first_class = 0, 0, 0, name == _CLASS
        while (is_wordy or name == _STYLE) and (data[at] != 34 or length):
            letter = data[at] | 32
            is_letter = 97 <= letter <= 122
            if length and (not is_letter or (data[at] < 97 <= data[at - 1] and length > 1)):
                if name == _STYLE:
                    region |= HIDDEN * (earlier == _DISPLAY and word == _NONE)
                    region |= KEEPS_LINES * (earlier == _SPACING and word == _PRE)
                    region |= APART * (earlier == _DISPLAY and word == _BLOCK)
                elif length > 1 and used - first < _MOST_WORDS:
                    words[used], used = _bucket(word), used + 1
                    shape = (shape * 131 + word) % (1 << 55) if is_first_class else shape
                if word == _BLOCK and name == _CLASS and data[at] <= 34:
                    # Tailwind's `block` and Bootstrap's `d-block`, and not `inline-block`.
                    region |= APART * (data[at - 6] <= 34 or earlier == _D)
                elif word in (_NOTE, _NOTES, _END_NOTE, _END_NOTES) and name != _STYLE:
                    region |= IN_NOTE
                earlier, word, length = word, 0, 0
                is_first_class &= data[at] != 32
                continue
            if is_letter:
                word, length = (word * 131 + letter) % (1 << 55), length + 1
            at += 1
        while data[at] != 34:
            at += 1
        at += 1

    row = elements[element]
    row[TAG], row[PARENT], row[WORDS_FROM], row[WORDS_TO], row[REGION] = tag, parent, first, used, region
    if element:
        row[DEPTH] = elements[parent, DEPTH] + 1
        row[SHAPE] = (shape + elements[parent, SHAPE] * 8191) % 2147483647
    else:
        row[REGION] = 0  # a page is hidden until its scripts have run
    return at + 1


@kernel
def _bucket(hashed: Any) -> int:
    return (hashed % 1000003 * 40503 + hashed // 1000003) % BUCKETS


@kernel
def _copy_text(data: Array, at: int, keeps_lines: int, blocks: Array, text: Array, state: Array) -> int:
    block, out, is_pre = blocks[state[_BLOCKS]], state[_OUT], state[_IN_PRE] > 0
    begun = out
    while at < len(data) and data[at] != 60:
        byte, is_fixed = data[at], False
        at += 1
        if byte == 38:  # the serializer writes only &amp; &lt; &gt; and &nbsp;
            byte, is_fixed = 38 if data[at] == 97 else 60 if data[at] == 108 else 62, data[at] == 110
            byte = 32 if is_fixed else byte
            while data[at - 1] != 59:
                at += 1
        opens_line = out == block[START] or text[out - 1] == 10
        if byte <= 32 and not is_pre:
            if out > block[START] and (keeps_lines and byte == 10):
                text[out], out, state[_SPACE] = 10, out + 1, 0
            elif out > block[START] and (is_fixed or keeps_lines) and (opens_line or text[out - 1] == 32):
                text[out], out = 32, out + 1  # the indent of a verse
            else:
                state[_SPACE] = 1
            continue
        if not is_pre:
            may_part = (state[_SPACE] | state[_JOINT]) != 0 and not opens_line and text[out - 1] != 32
            if may_part and (state[_SPACE] & 1 or _is_apart(text, block[START], out, byte, data, at, state)):
                text[out], out = 32, out + 1
            state[_SPACE] = state[_JOINT] = 0
            if state[_IN_CODE] and not state[_TICK]:
                text[out], out, state[_TICK] = 96, out + 1, 1
        text[out], out = byte, out + 1
    block[LINKED] += (out - begun) * (state[_IN_LINK] > 0)
    block[BOLDED] += (out - begun) * (state[_IN_BOLD] > 0)
    block[CODED] += (out - begun) * (state[_IN_CODE] > 0)
    block[IS_PRE] |= is_pre
    state[_OUT] = out
    return at


@kernel
def _is_apart(text: Array, start: int, out: int, byte: int, data: Array, at: int, state: Array) -> bool:
    """Return whether a style sheet must set `byte` apart from the text before the tags.

    `at` is just after it.
    """
    last, joint = text[out - 1], state[_JOINT]
    if state[_SPACE] and byte not in (33, 41, 44, 46, 58, 59, 63, 93) and last not in (40, 91):
        return True
    if joint == _BETWEEN_LINKS:
        return bool(byte < 128 and 48 <= last < 128)
    if joint < _BETWEEN_LINKS:
        return False
    if 48 <= last <= 57:
        # Editors split a number anywhere, but not at a link's end, and no number runs on into a price.
        if byte == 36:
            return bool(48 <= data[at] <= 57 or data[at] == 60)
        return bool(joint == _BESIDE_LINK and 48 <= byte <= 57)
    # The first letters of iPhone and McCoy are no word.
    is_word = out - start > 2 and 97 <= last <= 122 and min(text[out - 2], text[out - 3]) > 32
    return bool(is_word and (65 <= byte <= 90 or (joint == _BESIDE_LINK and 48 <= byte <= 57)))


@kernel
def _close_block(owner: int, elements: int, blocks: Array, text: Array, terms: Array, state: Array) -> None:
    block, out, used = blocks[state[_BLOCKS]], state[_OUT], state[_TERMS]
    while out > block[START] and text[out - 1] <= 32:
        out -= 1
    if state[_TICK] and out > block[START]:
        text[out], out = 96, out + 1
    state[_SPACE] = state[_JOINT] = state[_TICK] = 0
    start, word, hashed = block[START], 0, 0
    for at in range(start, out + (out > start)):
        byte = text[at] if at < out else 32
        hashed = (hashed * 131 + byte) & 2147483647
        is_digit, is_wide = 48 <= byte <= 57, 227 <= byte <= 233
        is_letter = 97 <= byte | 32 <= 122 or (byte > 127 and byte != 226 and (word != 0 or byte > 191))
        # Each character of Chinese or Japanese counts as a word.
        if word and (is_wide or not (is_letter or is_digit)):
            block[WORDS] += 1
            used += used - state[_TERMS] < _MOST_TERMS
            terms[used - 1], word = _bucket(word), 0
        if is_letter or is_digit:
            word = (word * 131 + (48 if is_digit else byte | 32)) % (1 << 55)
        block[LETTERS] += byte > 32 and not 128 <= byte < 192
        block[DIGITS] += is_digit
        block[CAPITALS] += 65 <= byte <= 90
        block[LINES] += byte == 10
        block[MARKS] += byte == 44 or byte == 46 or byte == 239 or (byte == 227 and text[at + 1] == 128)
    if out > start:
        last = text[out - 1]
        is_wide_stop = out - start > 2 and (
            text[out - 3] == 239 or (text[out - 3] == 227 and text[out - 2] == 128)
        )
        block[ENDS_SENTENCE] = (
            1 if last == 46 or last == 33 or is_wide_stop else 2 if last == 63 else 3 * (last == 58)
        )
        block[OWNER], block[FINISH], block[INLINE_TO], block[HASH] = owner, out, elements, hashed
        block[TERMS_FROM], block[TERMS_TO] = state[_TERMS], used
        state[_BLOCKS] += 1
        state[_TERMS] = used
    block = blocks[state[_BLOCKS]]
    for column in range(len(block)):
        block[column] = 0
    block[START], block[INLINE_FROM], state[_OUT] = out, elements, out
