"""Parse small CSV tables, as analysts save them, and infer their types."""

import csv
import io
import re
from datetime import datetime

from etl.errors import EtlError
from etl.formats.header import Header

# A leading zero marks a code, not a number.
TYPES = {
    "BOOLEAN": re.compile(r"true|false", re.IGNORECASE),
    "BIGINT": re.compile(r"-?(0|[1-9][0-9]{0,17})"),
    "DOUBLE": re.compile(r"-?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?"),
}
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?(Z|[-+]\d\d(:?\d\d)?)?)?)?", re.ASCII)
_DECIMAL_COMMA = re.compile(r" *-?(0|[1-9][0-9]*)(,[0-9]+)?([eE][-+]?[0-9]+)? *")
_PERCENT = re.compile(r" *(-?[0-9]+(\.[0-9]+)?)\s*% *")
_FRACTION_TYPE = re.compile(r"double|float|real|decimal|numeric", re.IGNORECASE)


def rows_by_line(text: str, file: object, header: Header) -> list[tuple[int, list[str]]]:
    """Return each row that is not blank with its line number, starting with the header."""
    # Blank lines keep the numbers of the others.
    table = "\n" * header.lines_above + text.split("\n", header.lines_above)[-1]
    reader = header.reader(io.StringIO(table))
    try:
        return [(reader.line_num, row) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        fix = "close each quote, and double a quote inside a cell"
        raise EtlError(f"not valid CSV: {error}", file=file, line=reader.line_num, fix=fix) from error


def parse_csv(text: str, file: object, header: Header) -> dict[str, list[str | None]]:
    """Return the cells of each column by its name. An empty cell is null."""
    if not (rows := rows_by_line(text, file, header)):
        raise EtlError("the file is empty", file=file, fix="start it with a row of column names")
    names = [name.strip() for name in rows[0][1]]
    for line, row in rows:
        if len(row) != len(names):
            cause = f"this row has {len(row)} cells, and the header has {len(names)}"
            fix = f"put quotes around a cell that holds `{header.delimiter}`, and nothing above the header"
            raise EtlError(cause, file=file, line=line, fix=fix)
    # Spreadsheets add columns that hold nothing at all.
    used = [at for at in range(len(names)) if any(row[at].strip() for _, row in rows)]
    if len({names[at].lower() for at in used} - {""}) < len(used):
        fix = "give each column its own name, in the first row"
        raise EtlError("a column name is blank or repeated", file=file, line=rows[0][0], fix=fix)
    return {names[at]: [row[at] or None for _, row in rows[1:]] for at in used}


def with_decimal_points(
    cells: list[str | None], delimiter: str, declared_type: str | None
) -> list[str | None]:
    """Turn 0,5 into 0.5 in a file with semicolons between cells, as such spreadsheets write numbers."""
    is_number = not declared_type or _FRACTION_TYPE.match(declared_type)
    if delimiter == ";" and is_number and all(_DECIMAL_COMMA.fullmatch(cell) for cell in cells if cell):
        return [cell and cell.replace(",", ".") for cell in cells]
    return cells


def without_percent_signs(
    cells: list[str | None], delimiter: str, declared_type: str | None
) -> list[str | None]:
    """Turn 60% into 0.6, if every cell has the sign. Beside a plain 40, it is not clear what either means."""
    if not _FRACTION_TYPE.match(declared_type or ""):
        return cells
    found = [
        cell and _PERCENT.fullmatch(cell.replace(",", ".") if delimiter == ";" else cell) for cell in cells
    ]
    if any(cell and not match for cell, match in zip(cells, found, strict=True)):
        return cells
    return [f"{match[1]}e-2" if match else None for match in found]


def infer_type(cells: list[str | None]) -> str:
    present = [cell.strip() for cell in cells if cell is not None]
    fitting = (name for name, form in TYPES.items() if present and all(map(form.fullmatch, present)))
    return next(fitting, None) or _moment_type(present) or "VARCHAR"


def _moment_type(cells: list[str]) -> str | None:
    try:
        if cells and all(_MOMENT.fullmatch(cell) and datetime.fromisoformat(cell) for cell in cells):
            if any(datetime.fromisoformat(cell).utcoffset() for cell in cells):  # TIMESTAMP would drop it
                return "TIMESTAMPTZ"
            return "TIMESTAMP" if any(":" in cell for cell in cells) else "DATE"
    except ValueError:  # no such day
        pass
    return None


def may_hold_dates(content: bytes) -> bool:
    """Return whether a file has anything like a date. Zero bytes are dropped, so that UTF-16 works too."""
    return bool(re.search(rb"-(?<=\d{4}-)\d\d-\d\d", content.replace(b"\0", b"")))
