"""Convert a PDF's text to Markdown."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from statistics import median

import pypdfium2

from etl.formats.readers.markup import fenced, is_typescript
from etl.formats.readers.pdf.blocks import Block, blocks_of, is_new_column
from etl.formats.readers.pdf.hyphens import with_hyphens_settled
from etl.formats.readers.pdf.lines import BULLET, Line, lines_of
from etl.formats.readers.pdf.margins import without_margins
from etl.formats.readers.pdf.runs import runs_of
from etl.formats.readers.pdf.wrapping import Spacing, set_margins, unwrapped

_SECTION = re.compile(r"\d+(?:\.\d+)+\.? +\w")
_LONGEST_HEADING, _WIDEST_GAP = 150, 200


def pdf_text(data: bytes) -> str:
    pages, widths, heights = [], [], []
    with closing(pypdfium2.PdfDocument(data)) as document:
        for number, page in enumerate(document):
            with closing(page):
                left, bottom, right, top = page.get_bbox()
                pages.append([line for line in lines_of(runs_of(page), number) if line.text])
                widths.append(right - left)
                heights.append(top - bottom)
    body_size = _settle_body([line for lines in pages for line in lines])
    pages = without_margins(pages, heights, body_size)
    lines = [line for page in pages for line in page]
    spacing = Spacing(lines)
    for page, width in zip(pages, widths, strict=True):
        set_margins(page, width, spacing)
    text = with_hyphens_settled("".join(_pieces(blocks_of(lines, spacing, body_size), spacing, body_size)))
    # PDFium gives a character beyond the first plane as two.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()


def _settle_body(lines: list[Line]) -> float:
    """Return the font size of most prose. If the whole document is monospaced, first mark it as prose."""
    typed = "".join(line.text for line in lines if line.is_code)
    if is_typescript(typed, sum(len(line.text) for line in lines)):
        for line in lines:
            line.is_code = False
    sizes: Counter[float] = Counter()
    for line in [line for line in lines if not line.is_code] or lines:
        sizes[line.size] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=10)


def _pieces(blocks: list[Block], spacing: Spacing, body_size: float) -> Iterator[str]:
    headings = {id(block) for block in blocks if _is_heading(block, body_size)}
    sizes = sorted({round(block.lines[0].size) for block in blocks if id(block) in headings}, reverse=True)
    above: Block | None = None
    # The left edges of the items that are open, and the widths of their marks.
    items: list[tuple[float, int]] = []
    for block in blocks:
        first = block.lines[0]
        if block.table or block.is_code or id(block) in headings:
            if id(block) in headings:
                level = min(sizes.index(round(first.size)) + 1, 6)
                yield f"\n\n{'#' * level} {unwrapped([line.text for line in block.lines])}"
            else:
                yield f"\n\n{block.table or fenced(_listing(block.lines))}"
            above, items = None, []
            continue
        text = unwrapped([line.text for line in block.lines])
        if bullet := BULLET.match(text):
            text = f"- {text[bullet.end() :]}".rstrip()
        if not above or not block.is_item or is_new_column(above.lines[-1], first):
            items = []
        if block.is_item:
            items = [item for item in items if item[0] < first.left - first.size]
            indent = sum(width for _, width in items)
            items.append((first.left, len(text[:6].partition(" ")[0]) + 1))
            text = " " * indent + text
        yield ("\n" if above and _is_tight(above, block, spacing) else "\n\n") + text
        above = block


def _is_heading(block: Block, body_size: float) -> bool:
    first, last = block.lines[0], block.lines[-1]
    if block.table or block.is_code or first.is_entry or len(first.cells) > 2 or last.text[-1] in ".,;":
        return False
    is_large = first.size > 1.15 * body_size and not first.runs[0].is_fixed
    stands_out = is_large or (first.is_bold and len(first.cells) == 1 and _SECTION.match(first.text))
    is_short = sum(len(line.text) for line in block.lines) < _LONGEST_HEADING
    is_contents = len(first.cells) > 1 and first.cells[-1].text.isdigit()
    return bool(stands_out and is_short and not is_contents and re.search(r"[^\W\d_]{2}", first.text))


def _is_tight(above: Block, block: Block, spacing: Spacing) -> bool:
    """Return whether no blank line parts two blocks, as with list items or lines that the author broke."""
    last, first = above.lines[-1], block.lines[0]
    if (above.is_item and block.is_item) or (last.is_entry and first.is_entry):
        return True
    return len(above.lines) == len(block.lines) == 1 and spacing.is_next(last, first)


def _listing(lines: list[Line]) -> str:
    """Lay out a code listing. Spaces are counted from positions, since a PDF need not hold any."""
    runs = (run for line in lines for run in line.runs if run.is_fixed)
    pitch = max(median((run.right - run.left) / len(run.text) for run in runs), 1)
    columns = [[lines[0]]]
    for above, line in pairwise(lines):
        if is_new_column(above, line):
            columns.append([])
        columns[-1].append(line)
    rows, edge = [], min(line.left for line in columns[0])
    for column in columns:
        left = min(line.left for line in column)
        # On a new page all lines may be indented. The edge has moved if they are off its grid.
        offset = (left - edge) / pitch
        edge = edge if 0 <= offset < 17 and abs(offset - round(offset)) < 0.1 else left
        steps = [above.y - line.y for above, line in pairwise(column)]
        usual = min([1.5 * column[0].size, *(step for step in steps if step > 0.8 * column[0].size)])
        for line, step in zip(column, [0, *steps], strict=True):
            rows += [""] * (round(step / usual) - 1)
            row, right = "", edge
            for run in line.runs:
                spaces = min(round((run.left - right) / pitch), _WIDEST_GAP)
                row += " " * max(spaces, bool(row) and run.lead == " " and run.left - right > 0.3 * pitch)
                row, right = row + run.text, run.right
            rows.append(row)
    return "\n".join(rows)
