"""Convert a Word file's body and notes to Markdown."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import docx
from docx.oxml.parser import parse_xml

from etl.formats.readers.markup import fenced, is_typescript, pipe_table
from etl.formats.readers.word.elements import Element, attribute, child, members, name_of, number, value
from etl.formats.readers.word.numbering import Numbering
from etl.formats.readers.word.paragraphs import Paragraphs, is_joined
from etl.formats.readers.word.styles import Role, Styles

_PARTS = ("styles", "numbering", "footnotes", "endnotes")
# Word's own limit.
_WIDEST_SPAN = 63
# A table with a longer cell of several paragraphs lays out a page.
_LONGEST_CELL = 3000


class _Block(NamedTuple):
    text: str
    role: Role = Role()
    # The bullet or number of a list item or a numbered heading.
    mark: str | None = None
    is_fixed: bool = False
    # A table's cells on one line, for when it is nested in another table.
    flat: str = ""


def word_text(data: bytes) -> str:
    document = docx.Document(io.BytesIO(data))
    parts = {
        name: parse_xml(link.target_part.blob)
        for link in document.part.rels.values()
        if (name := link.reltype.rpartition("/")[2]) in _PARTS and not link.is_external
    }
    reader = _Reader(parts)
    blocks = list(reader.blocks(child(document.element, "body")))
    return _markdown(_with_code([*blocks, *reader.notes()]))


class _Reader:
    def __init__(self, parts: dict[str, Element]) -> None:
        self._styles, self._numbering = Styles(parts.get("styles")), Numbering(parts.get("numbering"))
        self._paragraphs = Paragraphs(self._styles)
        self._notes = {
            (kind, attribute(note, "id")): note
            for kind in ("footnote", "endnote")
            for note in members(parts.get(f"{kind}s"), kind)
        }

    def blocks(self, holder: Element) -> Iterator[_Block]:
        begun: list[str] = []
        for element in members(holder, "p", "tbl"):
            if name_of(element) == "tbl":
                yield _Block("".join(begun))
                begun = []
                yield from self._table(element)
                continue
            role = self._styles.role(element)
            text, is_fixed, boxes = self._paragraphs.read(element, role.look)
            begun.append(text)
            if not is_joined(element) and (text or len(begun) > 1 or not role.look.is_hidden):
                yield _Block(
                    "".join(begun), role, self._numbering.next_mark(role.list_id, role.level), is_fixed
                )
                begun = []
            for box in boxes:
                yield from self.blocks(box)
        yield _Block("".join(begun))

    def notes(self) -> Iterator[_Block]:
        for key, mark in list(self._paragraphs.notes.items()):
            blocks = [block for block in self.blocks(self._notes.get(key)) if block.text.strip()]
            if blocks:
                yield _Block(f"{mark} {blocks[0].text.strip()}")
                yield from blocks[1:]

    def _table(self, table: Element) -> Iterator[_Block]:
        """Convert a table. A merged cell fills its first slot, so that values stay under their headings."""
        rows: list[list[list[_Block]]] = []
        for row in members(table, "tr"):
            if child(row, "trPr", "del") is not None:
                continue
            cells: list[list[_Block]] = [[]] * min(number(row, "trPr", "gridBefore"), _WIDEST_SPAN)
            for cell in members(row, "tc"):
                settings = child(cell, "tcPr")
                merges = [name for name in ("vMerge", "hMerge") if child(settings, name) is not None]
                is_covered = any(value(settings, name) != "restart" for name in merges)
                cells.append([] if is_covered else list(self.blocks(cell)))
                cells += [[]] * (min(number(settings, "gridSpan"), _WIDEST_SPAN) - 1)
            rows.append(cells)
        grid = [[_in_line(cell) for cell in row] for row in rows]
        if max(map(len, rows), default=0) < 2 or any(_is_page(cell) for row in rows for cell in row):
            yield from (block for row in rows for cell in row for block in cell)
        else:
            flat = "; ".join(", ".join(filter(None, row)) for row in grid if any(row))
            yield _Block(pipe_table(grid), flat=flat)


def _in_line(blocks: list[_Block]) -> str:
    # A number may be all that a cell has.
    shown = (block for block in blocks if block.text.strip() or block.mark not in (None, "-"))
    return " ".join(f"{block.mark or ''} {block.flat or block.text}".strip() for block in shown)


def _is_page(cell: list[_Block]) -> bool:
    filled = [block for block in cell if block.text.strip()]
    lines_of_code = sum(block.text.count("\n") + 1 for block in filled if block.role.is_code)
    return lines_of_code > 1 or (len(filled) > 1 and sum(len(block.text) for block in filled) > _LONGEST_CELL)


def _with_code(blocks: list[_Block]) -> Iterator[_Block]:
    """Join paragraphs of code into one block. A monospaced font means code, unless all the prose has one."""
    typed = "".join(block.text for block in blocks if block.is_fixed)
    is_all_typed = is_typescript(typed, sum(len(block.text) for block in blocks))

    def is_code(block: _Block) -> bool:
        is_plain = not (block.mark or block.role.heading or is_all_typed)
        return block.role.is_code or (block.is_fixed and is_plain)

    code: list[str] = []
    for block in blocks:
        if is_code(block) or (code and not block.text.strip()):
            code.append(block.text)
        elif block.text.strip():
            yield from _listing(code)
            yield block
            code = []
    yield from _listing(code)


def _listing(lines: list[str]) -> Iterator[_Block]:
    if code := re.sub(r"\A(?:[ \t]*\n)+", "", "\n".join(lines)).rstrip():
        yield _Block(fenced(code), Role(is_code=True))


def _markdown(blocks: Iterator[_Block]) -> str:
    pieces: list[str] = []
    # The widths of the marks of the items that are open, by level.
    widths: dict[int, int] = {}
    last = _Block("")
    for block in blocks:
        role, mark, text, between = block.role, block.mark, block.text, "\n\n"
        if not role.is_code:
            text = re.sub(r"\n{3,}", "\n\n", "\n".join(line.strip() for line in text.split("\n"))).strip()
        if role.heading:
            words = f"{mark if mark and mark != '-' else ''} {text}".split()
            text, widths = f"{'#' * min(role.heading, 6)} {' '.join(words)}", {}
        elif mark is not None:
            level = max(role.level, role.depth)
            between = "\n" if widths and mark and (level or _is_same_list(last, block)) else between
            widths = {at: width for at, width in widths.items() if at < level + (not mark)}
            opening = " " * sum(widths.values()) + f"{mark} " * bool(mark)
            widths |= {level: len(mark) + 1} if mark else {}
            text = opening + text.replace("\n", "\n" + " " * len(opening))
        else:
            widths = {}
            if role.is_quote:
                text = "> " + text.replace("\n", "\n> ")
                between = "\n>\n" if last.role.is_quote else between
        pieces += [between, text]
        last = block
    return "".join(pieces[1:])


def _is_same_list(last: _Block, block: _Block) -> bool:
    return bool(last.role.level or last.role.depth) or last.role.list_id == block.role.list_id
