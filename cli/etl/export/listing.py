"""List an export's files, their licences and the rows that were left out, for its manifest."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etl.formats.readers.file_types import provenance_name
from etl.store.files import Place, replacing

if TYPE_CHECKING:
    from etl.export.provenance_table import ProvenanceWriter

# A file's line in the manifest.
Entry = dict[str, Any]


@dataclass
class Files:
    """The manifest's entries for some files of one format, with their documents and tokens by licence."""

    data: list[Entry] = field(default_factory=list)
    provenance: list[Entry] = field(default_factory=list)
    documents: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    # How many rows were left out, by reason.
    left_out: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Files") -> None:
        self.data += other.data
        self.provenance += other.provenance
        self.documents.update(other.documents)
        self.tokens.update(other.tokens)
        self.left_out.update(other.left_out)

    @contextmanager
    def tracing(self, folder: Place, export_file: str) -> Iterator["ProvenanceWriter"]:
        from etl.export.provenance_table import ProvenanceWriter

        name = provenance_name(export_file)
        with replacing(folder / name) as path:
            with ProvenanceWriter(path, export_file) as table:
                yield table
            entry = entry_of(name, path) | {"export_file": export_file, "rows": table.rows}
        self.add(Files([], [entry], table.documents, table.tokens))


def listing(by_format: Mapping[str, Files]) -> dict[str, list[Entry]]:
    """Merge the formats' files for the manifest. A licence is counted in the format that has most of it."""
    forms = by_format.values()
    tokens = next((one.tokens for one in forms if one.tokens), None)
    documents = reduce(or_, (one.documents for one in forms))
    licenses = sorted(documents.items(), key=lambda pair: (-pair[1], pair[0]))
    left_out = [
        {"format": form, "reason": reason, "rows": rows}
        for form, files in by_format.items()
        for reason, rows in sorted(files.left_out.items())
    ]
    return {
        "files": [entry for one in forms for entry in one.data],
        "provenance": [entry for one in forms for entry in one.provenance],
        "licenses": [
            {"license": name, "documents": count} | ({"tokens": tokens[name]} if tokens else {})
            for name, count in licenses
        ],
    } | ({"left_out": left_out} if left_out else {})


def entry_of(name: str, path: Path) -> Entry:
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return {"name": name, "bytes": path.stat().st_size, "sha256": sha256}
