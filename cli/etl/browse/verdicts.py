"""The seed of verdicts, which is the only file that browsing writes."""

import csv
from pathlib import Path

from etl.errors import EtlError
from etl.formats.header import find_header
from etl.formats.seeds import parse_csv, rows_by_line
from etl.formats.text import read_text
from etl.store.files import replacing

COLUMNS = ["text_hash", "verdict", "enforced", "document", "note"]
Row = dict[str, str]


class VerdictFile:
    """The CSV file is read again before each change, since an editor or git may have changed it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Row]:
        """Return the rows by `text_hash`, with any columns that the user added."""
        if not self.path.exists() or not (text := read_text(self.path)).strip():
            return {}
        header = find_header(text, None, COLUMNS)
        columns = {
            name.lower() if name.lower() in COLUMNS else name: cells
            for name, cells in parse_csv(text, self.path, header).items()
        }
        found: dict[str, Row] = {}
        for at, (line, _) in enumerate(rows_by_line(text, self.path, header)[1:]):
            row = dict.fromkeys(COLUMNS, "") | {name: cells[at] or "" for name, cells in columns.items()}
            row |= {name: row[name].strip().lower() for name in ("text_hash", "verdict", "enforced")}
            if row["verdict"] not in ("keep", "drop") or row["enforced"] not in ("true", "false", ""):
                fix = "give `verdict` as keep or drop, and `enforced` as true or false"
                raise EtlError("this row is no verdict", file=self.path, line=line, fix=fix)
            if not row["text_hash"] or row["text_hash"] in found:
                cause = "this row's `text_hash` is blank, or stands twice"
                raise EtlError(cause, file=self.path, line=line, fix="keep one row for each text")
            found[row["text_hash"]] = row
        return found

    def write(self, rows: dict[str, Row]) -> None:
        """Write the rows sorted by hash, so that two people's verdicts seldom conflict in git."""
        names = dict.fromkeys([*COLUMNS, *(name for row in rows.values() for name in row)])
        with replacing(self.path.resolve()) as new, new.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(names), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows[key] for key in sorted(rows))
