"""Write PDF and Word text in the same Markdown as web pages. Prose is never escaped."""

import re

# Ordinals' endings and signs read the same on the line.
_NO_SCRIPT = re.compile(r"[®™©℠°ºª*∗†‡§¶′″'’.,]+")
_ORDINAL = re.compile("st|nd|rd|th|er|re|ème|nde")
_TICKS = re.compile("`{3,}")
_CODE_SIGNS = re.compile(r"[{}=<>_\[\]();$\\]")
_LONGEST_SCRIPT = 40


def scripted(mark: str, text: str, before: str, after: str) -> str:
    """Mark a superscript or subscript, as `^2` or `_{n+1}`. A letter or digit after it calls for braces."""
    core = text.strip()
    is_ordinal = mark == "^" and before[-1:].isdigit() and _ORDINAL.fullmatch(core)
    is_small_print = len(core) > _LONGEST_SCRIPT or (" " in core and not before[-1:].strip())
    if not core or is_ordinal or _NO_SCRIPT.fullmatch(core) or re.fullmatch(r"\[.*\]", core):
        return text
    if is_small_print:
        return " " * (before[-1:].isalnum() and text[0].isalnum()) + text
    is_followed = not text[-1].isspace() and after[:1].isalnum() and after[:1].isascii()
    is_bare = len(core) == 1 and core.isalnum() and not is_followed
    return text.replace(core, mark + (core if is_bare else f"{{{core}}}"), 1)


def fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in _TICKS.findall(code))])
    return f"{fence}\n{code}\n{fence}"


def pipe_table(rows: list[list[str]]) -> str:
    grid = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    grid = [row for row in grid if any(row)]
    if not grid:
        return ""
    width = max(map(len, grid))
    # One very wide row must not multiply the size of all the others. Word's own limit is 63.
    grid = [row + [""] * ((min(width, 64) if at else width) - len(row)) for at, row in enumerate(grid)]
    grid.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(row)} |" for row in grid)


def is_typescript(typed: str, whole_length: int) -> bool:
    """Return whether monospaced text is nearly all of a document, and is prose rather than code."""
    return len(typed) > 0.85 * whole_length and len(_CODE_SIGNS.findall(typed)) < 0.02 * len(typed)
