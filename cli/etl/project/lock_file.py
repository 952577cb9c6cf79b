"""Read and write `packages.lock`: each git package's commit, and each ejected file's original text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from etl.project.yaml_file import Section, load_yaml
from etl.store.files import replacing

LOCK_FILE = "packages.lock"
_HEADING = "# etl writes this file. Commit it, so that every machine builds with the same packages.\n"


class _Dumper(yaml.SafeDumper):
    """A text of several lines is written as a block, which can be read in a review."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


@dataclass
class LockFile:
    root: Path
    # By a package's address and revision.
    commits: dict[str, str]
    # By a file's path: the `release` that it came from, and its `text` there.
    ejected: dict[str, dict[str, str]]

    @classmethod
    def load(cls, root: Path) -> "LockFile":
        saved = load_yaml(root, LOCK_FILE) if (root / LOCK_FILE).is_file() else Section()
        files, keys = saved.section("ejected"), ("release", "text")
        commits = {address: str(commit) for address, commit in saved.section("commits").items()}
        ejected = {path: {key: files.section(path).required(key) for key in keys} for path in files}
        return cls(root, commits, ejected)

    def save(self) -> None:
        saved = {key: part for key, part in (("commits", self.commits), ("ejected", self.ejected)) if part}
        with replacing(self.root / LOCK_FILE) as temporary:
            text = yaml.dump(saved, Dumper=_Dumper, allow_unicode=True, width=1000)
            temporary.write_text(_HEADING + text, encoding="utf-8")
