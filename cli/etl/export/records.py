"""Record what an export holds and how it was written, so that it can be written again."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from etl.credentials import without_credentials
from etl.store.checksums import read_record, write_record
from etl.store.files import Place
from etl.store.ownership import CARD, CONTENTS, POINTER, names_in_export
from etl.store.records import Version
from etl.store.s3 import S3Path
from etl.store.store import Store

# An export's `version`, `config`, `card` and `manifest`.
ExportRecord = dict[str, Any]


def export_record_path(store: Store, relation: str) -> Place:
    return store.root / relation / "export.json"


def note_export(store: Store, version: Version, config: Mapping[str, Any], folder: Place) -> None:
    record = {"version": version.id, "config": without_credentials(config), **(read_export(folder) or {})}
    record = json.loads(json.dumps(record, default=str))
    if record != noted_export(store, version):
        write_record(export_record_path(store, version.relation), record)


def noted_export(store: Store, version: Version) -> ExportRecord | None:
    record = read_record(export_record_path(store, version.relation))
    return record if record and record.get("version") == version.id else None


def read_export(folder: Place) -> dict[str, Any] | None:
    """Return an export's `card` and `manifest`, or None if the folder holds no export."""
    current = current_folder(folder)
    with suppress(FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        names_in_export(manifest := json.loads((current / CONTENTS).read_bytes()))
        return {"card": (current / CARD).read_bytes().decode(), "manifest": manifest}
    return None


def current_folder(folder: Place) -> Place:
    """Return the folder that has an export's files. On S3 that is the published prefix."""
    return folder if isinstance(folder, Path) else folder / str(published_prefix(folder))


def published_prefix(folder: S3Path) -> str | None:
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        return json.loads((folder / POINTER).read_bytes())["prefix"]
    return None
