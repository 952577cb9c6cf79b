"""Write the tables that hold data as Markdown. Those that lay out a page are read as any other box is."""

import re
from collections.abc import Callable, Iterator

from . import blocks as of
from .outline import Outline
from .tags import HEADINGS, HIDDEN

# Larger spans are mistakes, and must not multiply the size of the text.
_WIDEST_SPAN = 50
# A table with a longer cell of several paragraphs lays out a page, as a forum's does.
_LONGEST_CELL = 1000
_ORDER = {"thead": 0, "tfoot": 2}
_ICON = re.compile(
    r"(?i)(?<![a-z])(?:(?P<no>cross|xmark|fa-times|icon-no|no\.(?:png|gif|svg))"
    r"|check|checkmark|tick|icon-yes|yes\.(?:png|gif|svg))(?![a-z])"
)
_ANSWER = re.compile(r"(?i)yes|no|(not )?(included|supported|available)|[✓✔✗✘✅❌]\ufe0f?")


def holds_data(page: Outline, table: int) -> bool:
    rows = [row for group in _groups(page, table) for row in group]
    if max(map(len, rows), default=0) < 2 or page.nodes[table].attr("role") == "presentation":
        return False
    is_headed = any(page.tag(cell) == "th" for row in rows[:2] for cell in row)
    filled = [blocks for row in rows for cell in row if (blocks := page.blocks(cell))]
    nested = (inner for inner in range(table + 1, page.ends[table]) if page.tag(inner) == "table")
    if _has_listing(page, table):
        is_named = len(rows) > 1 and len(rows[0]) > 1 and all(page.tag(cell) == "th" for cell in rows[0])
        # A forum heads its posts in this way too, and spans its columns between them.
        return is_named and all(len(row) == len(rows[0]) for row in rows) and not any(nested)
    boxes = 0
    for blocks in filled:
        size = page.finishes[blocks[-1]] - page.starts[blocks[0]]
        if size > _LONGEST_CELL * (3 if is_headed else 1) and (len(blocks) > 1 or not is_headed):
            return False
        is_titled = len(blocks) > 1 and page.tag(page.owners[blocks[0]]) in HEADINGS
        is_box = is_titled or len(blocks) + page.text(blocks[0]).count("\n") > 2
        if is_box and not is_headed and len(rows) < 4 and size > _LONGEST_CELL // 5:
            return False  # a forum's post, beside its author
        boxes += is_box
    # In a table of pairs, the names are half of the cells.
    if not is_headed and 2 * boxes > len(filled):
        return False
    kept = sum(any(page.kept[blocks.start : blocks.stop]) for blocks in filled)
    return kept > 1 and not any(len(page.blocks(inner)) > 1 for inner in nested)


def _has_listing(page: Outline, table: int) -> bool:
    columns = page.layout.blocks[page.firsts[table] : page.stops[table]]
    return bool((columns[:, of.IS_PRE] * columns[:, of.LINES]).any())


def _records(page: Outline, table: int, fenced: Callable[[int], str]) -> str:
    """Write each row as a list item with its columns' names, since a cell cannot hold lines of code."""
    head, *rows = (row for group in _groups(page, table) for row in group)
    names, items = [_cell(page, cell) for cell in head], []
    for row in rows:
        parts = []
        for name, cell in zip(names, row, strict=True):
            label, blocks = f"{name.removesuffix(':')}:" * bool(name), page.blocks(cell)
            if any(is_pre := page.layout.blocks[blocks.start : blocks.stop, of.IS_PRE].tolist()):
                texts = zip(blocks, is_pre, strict=True)
                parts += [label, *(fenced(block) if pre else page.text(block) for block, pre in texts)]
            elif text := _cell(page, cell):
                parts.append(f"{label} {text}".lstrip())
        if item := "\n\n".join(filter(None, parts)):
            items.append("- " + re.sub(r"\n(?=[^\n])", "\n  ", item))
    return "\n\n".join(items) or " ".join(names)


def table_of(page: Outline, table: int, fenced: Callable[[int], str]) -> str:
    if _has_listing(page, table):
        return _records(page, table, fenced)
    grid: list[list[str]] = []
    groups = list(_groups(page, table))
    # Rows under named columns are data, even those that are all links.
    head = next((row for group in groups for row in group if row), [table])
    is_named = len(head) > 1 and all(page.tag(cell) == "th" for cell in head)
    is_named = is_named and any(page.kept[page.firsts[head[0]] : page.stops[head[-1]]])
    regions = page.layout.elements[:, of.REGION]
    for group in groups:
        for cells, row in zip(group, _spread(page, group), strict=True):
            # A row stays or goes whole, and the first names the columns.
            if not row:
                continue
            is_data = is_named and not regions[cells[0]] & HIDDEN
            if not grid or is_data or any(page.kept[page.firsts[cells[0]] : page.stops[cells[-1]]]):
                grid.append(row)
    # Old pages space their columns with empty ones.
    used = {column for row in grid for column, text in enumerate(row) if text}
    if len(grid) > 2:
        grid = [[text for column, text in enumerate(row) if column in used] for row in grid]
    if (width := max(map(len, grid), default=0)) < 2:
        return "\n".join(row[0] for row in grid)
    # One very wide row must not multiply the size of all the others.
    grid = [row + [""] * (min(width, _WIDEST_SPAN) - len(row)) for row in grid]
    grid[0] += [""] * (width - len(grid[0]))
    grid.insert(1, ["---"] * width)
    return "\n".join("| " + " | ".join(text.replace("|", "\\|") for text in row) + " |" for row in grid)


def _groups(page: Outline, table: int) -> Iterator[list[list[int]]]:
    """Yield the rows of a table's head, its bodies and its foot, in the order in which they are shown."""
    for part in sorted(page.children(table), key=lambda part: _ORDER.get(page.tag(part), 1)):
        rows = (row for row in page.children(part) if page.tag(row) == "tr")
        yield [[cell for cell in page.children(row) if page.tag(cell) in ("td", "th")] for row in rows]


def _spread(page: Outline, rows: list[list[int]]) -> Iterator[list[str]]:
    """Yield each row's texts.

    A spanning cell fills only its first slot, so values stay under their headings.
    """
    regions = page.layout.elements[:, of.REGION]
    covered: dict[int, int] = {}  # by column, the last row that a cell above reaches
    for number, cells in enumerate(rows):
        row: list[str] = []
        for cell in cells:
            if regions[cell] & HIDDEN and not regions[page.parents[cell]] & HIDDEN:
                continue  # it takes no column
            while covered.get(len(row), -1) >= number:
                row.append("")
            width = min(max(page.number(cell, "colspan", 1), 1), _WIDEST_SPAN)
            if (height := page.number(cell, "rowspan", 1) or len(rows)) > 1:
                columns = range(len(row), min(len(row) + width, 2 * _WIDEST_SPAN))
                covered |= dict.fromkeys(columns, number + height - 1)
            row += [_cell(page, cell), *[""] * (width - 1)]
        while row and not row[-1]:
            row.pop()
        yield row


def _cell(page: Outline, cell: int) -> str:
    if not (blocks := page.blocks(cell)):
        return _icon(page, cell)
    words = []
    for block in blocks:
        owner = page.owners[block]
        item = owner if page.tag(owner) == "li" else page.parents[owner]
        if len(blocks) > 1 and item > cell and page.tag(item) == "li" and page.firsts[item] == block:
            # A hyphen before a number would read as a minus.
            words.append(page.marker(item).replace("- ", "•").strip())
        words += page.text(block).split()
    return " ".join(words)


def _icon(page: Outline, cell: int) -> str:
    """Return the yes or no that a cell shows as a picture, as in tables that compare things."""
    for node in page.nodes[cell + 1 : min(page.ends[cell], cell + 5)]:
        label = (node.attr("alt") or node.attr("aria-label") or node.attr("title") or "").strip()
        if _ANSWER.fullmatch(label):
            return label
        names = f"{(node.attr('src') or '').rpartition('/')[2][:80]} {node.attr('class')}"
        if node.tag in ("img", "i", "span") and (found := _ICON.search(names)):
            return "✗" if found["no"] else "✓"
    return ""
