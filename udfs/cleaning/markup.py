"""Clean up HTML, tables, LaTeX and the comments that open source files."""

import re
from itertools import groupby

from turbohtml import Element, Node, parse

from etl import udf

_DEFINITION = re.compile(r"\\(?:newcommand\*?\{(\\[a-zA-Z0-9]+)\}|def\s*(\\[a-zA-Z0-9]+)\s*)\{")
_COMMAND = re.compile(r"\\[a-zA-Z0-9]+")
_LEGAL = re.compile(r"copyright|licen[cs]e|all rights reserved|\(c\) *\d|©", re.IGNORECASE)
_PREAMBLE = re.compile(r"(?:(?:#!|<\?|#.{0,20}coding[:=]).*\n)*\s*")
_LINE_COMMENTS = re.compile(r"(?=(#|//|--|;|%))(?:(?!#[a-z\[!]|--\[|%\{)\1.*(?:\n|\Z))+")
# Comments that a compiler or a tool obeys.
_DIRECTIVE = re.compile(
    r"(?m)^(?:#.*coding[:=]|# *(?:frozen_string_literal|cython|distutils|syntax|type):|# *syntax=|"
    r"//go:|// \+build|/// *<|// *@|# +(?:include|define|ifn?def|pragma) )"
)
_TERMS = re.compile(_LEGAL.pattern + "|warrant|permission|redistribut|liab|damage", re.IGNORECASE)
_EMPTY_COMMENT = re.compile(r"(?m)^[#/;%-]+[ \t\r]*$\n?")
_BLOCK_COMMENTS = {"/*": "*/", "<!--": "-->", "(*": "*)", "{-": "-}"}


@udf
def html_to_text(html: str, main_content: bool = False) -> str:
    r"""Return the visible text of HTML, laid out in lines, as in html___extract_plain_text.

    With `main_content` it is the Markdown of `extract_page`, without menus and footers.

    Example: html_to_text('<h1>Tea</h1><p>Hot &amp; sweet</p><script>x()</script>') => e'Tea\n\nHot & sweet'
    """
    if main_content:
        from ..pages.extraction import extract_page

        return extract_page(html)["text"]
    return parse(html).to_text()


@udf
def datajuicer_html_to_text(html: str) -> str:
    r"""Join all text nodes of HTML, scripts too, with a star for each list item, as in clean_html_mapper.

    Example: datajuicer_html_to_text('<p>Buy:</p><ul><li>tea</li></ul>') => e'Buy:\n*tea'
    """
    starred = re.sub("</(?:li|ol)>", "", re.sub("<(?:li|ol)>", "\n*", html))
    return parse(starred).text


@udf
def html_tables(html: str, headers: bool = True) -> list[list[list[str]]]:
    """Return each HTML table as rows of cells, as in extract_tables_from_html_mapper.

    Example: html_tables('<table><tr><th>a<th>b<tr><td>1<td>2</table>', false) => [[['1', '2']]]
    """
    tables = []
    for table in parse(html).remove("script, style").select("table"):
        parts = [table, *table]
        rows = [_children(row, "td", "th") for part in parts for row in _children(part, "tr")]
        wanted = [row for row in rows if row and (headers or all(cell.tag == "td" for cell in row))]
        tables.append([[" ".join(cell.text.split()) for cell in row] for row in wanted])
    return list(filter(None, tables))


@udf
def remove_table_text(text: str, min_columns: int = 2, max_columns: int = 20) -> str:
    r"""Remove each run of two or more lines that have equally many cells.

    Spaces, tabs and `|` part the cells, so it can hit prose too.

    Example: remove_table_text(e'Prices:\ntea | 2\nmilk | 3\nAsk for more.') => e'Prices:\nAsk for more.'
    """
    kept = []
    for cells, run in groupby(re.findall(".*\n|.+", text), lambda line: len(re.findall(r"[^\s|]+", line))):
        lines = list(run)
        kept += [] if len(lines) > 1 and min_columns <= cells <= max_columns else lines
    return "".join(kept)


@udf
def datajuicer_remove_table_text(text: str, min_columns: int = 2, max_columns: int = 20) -> str:
    r"""Remove tables as remove_table_text_mapper does, where one space, tab or `|` separates two cells.

    A run goes on over blank lines, and spares the text's first line and an unended last one.

    Example: datajuicer_remove_table_text(e'a b\nc d\n\ne|f\ng h') => e'a b\ng h'
    """
    first, *rows = re.findall(r".+\n*|\n+", text) or [""]
    counted = [(row, _cell_counts(row)) for row in rows]
    for cells in range(min_columns, min(max_columns, len(text)) + 1):
        counted = _without_runs_of(cells, counted)
    return first + "".join(row for row, _ in counted)


@udf
def expand_latex_macros(text: str) -> str:
    r"""Expand each LaTeX macro that takes no arguments, as in expand_macro_mapper.

    A definition must end its line, and stays as it is.

    Example: expand_latex_macros(e'\\def\\R{reals}\nIn \\R.') => e'\\def\\R{reals}\nIn reals.'
    """
    macros: dict[str, str] = {}

    def expanded(piece: str) -> str:
        return _COMMAND.sub(lambda command: macros.get(command[0], command[0]), piece)

    lines, definitions = text.split("\n"), set()
    for number, line in enumerate(lines):
        if line.endswith("}") and (found := _DEFINITION.search(line)):
            body = line[found.end() : -1]
            # Macros that double each other would otherwise fill the memory.
            macros[found[1] or found[2]] = longer if len(longer := expanded(body)) <= 2000 else body
            definitions.add(number)
    return "\n".join(line if at in definitions else expanded(line) for at, line in enumerate(lines))


@udf
def remove_license_header(text: str) -> str:
    r"""Remove a source file's opening comment, if it speaks of a copyright or a licence.

    A `#!` line stays, as do line comments that a compiler obeys, or that follow the terms as a new paragraph.

    Example: remove_license_header(e'# Copyright 2020 Ann\n# MIT\n\nx = 1') => 'x = 1'
    Example: remove_license_header(e'# Adds one.\nx += 1') => e'# Adds one.\nx += 1'
    """
    start = end = _end_of(_PREAMBLE, text, 0)
    for opening, closing in _BLOCK_COMMENTS.items():
        if text.startswith(opening, start) and (close := text.find(closing, start + len(opening))) >= 0:
            end = close + len(closing)
    end = end if end > start else _end_of_terms(text, start)
    return text[:start] + text[end:].lstrip("\r\n") if _LEGAL.search(text, start, end) else text


@udf
def datajuicer_remove_copyright(text: str) -> str:
    """Remove a source file's copyright comment, as in clean_copyright_mapper.

    The first `/* */` comment goes if it says "copyright". In a text without one, the opening comment
    lines go, whatever they say.

    Example: datajuicer_remove_copyright('/* Copyright Ann */int x;') => 'int x;'
    """
    start = text.find("/*")
    if start >= 0 and (close := text.find("*/", start + 2)) >= 0:
        return text[:start] + text[close + 2 :] if "copyright" in text[start:close].lower() else text
    return text[_end_of(re.compile(r"(?:(?://|#|--).*(?:\n|\Z)|\n)*"), text, 0) :]


def _end_of_terms(text: str, start: int) -> int:
    end = _end_of(_LINE_COMMENTS, text, start)
    end = directive.start() if (directive := _DIRECTIVE.search(text, start, end)) else end
    last = max((term.end() for term in _TERMS.finditer(text, start, end)), default=start)
    return gap.end() if (gap := _EMPTY_COMMENT.search(text, last, end)) else end


def _without_runs_of(cells: int, rows: list[tuple[str, range]]) -> list[tuple[str, range]]:
    runs = [(fits, list(run)) for fits, run in groupby(rows, lambda row: cells in row[1])]
    return [row for fits, run in runs if not fits or len(run) < 2 for row in run]


def _cell_counts(row: str) -> range:
    """Return how many cells a row may have, since a `|` may separate two cells or lie within one."""
    if not re.fullmatch(r"\S++(?:[ \t]\S++)*+\n+", row):
        return range(0)
    words = len(row.split())
    return range(words, words + len(re.findall(r"\S\|(?=\S)", row)) + 1)


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    return found.end() if (found := pattern.match(text, start)) else start


def _children(node: Node, *tags: str) -> list[Element]:
    return [child for child in node if isinstance(child, Element) and child.tag in tags]
