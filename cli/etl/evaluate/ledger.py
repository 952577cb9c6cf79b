"""Keep results in a JSONL file that only grows."""

import fcntl
import json
from pathlib import Path

from etl.errors import ProjectError
from etl.published.build import Record
from etl.store.files import replacing


def read_ledger(path: Path, *keys: str) -> list[Record]:
    """Read the records, and refuse a line that lacks any of the keys."""
    records = []
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        try:
            record = json.loads(line) if line.strip() else None
        except ValueError:
            record = {}
        if isinstance(record, dict) and record.keys() >= set(keys):
            records.append(record)
        elif line.strip():
            raise ProjectError("this line is no result", file=path, line=number, fix="mend it, or delete it")
    return records


def add_to_ledger(path: Path, record: Record) -> None:
    """Append a record by replacing the file, so that a reader or a full disk never meets half a line."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lines = path.read_bytes().splitlines() if path.exists() else []
        with replacing(path) as fresh:
            fresh.write_bytes(b"\n".join([*lines, json.dumps(record, default=str).encode(), b""]))
