"""Hold a recipe as it was read, whichever tool it was written for."""

import glob
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from etl.display import excerpt
from etl.project.yaml_file import Section


class NotCarried(Exception):
    """A part of the recipe has no counterpart here, for the reason in the message."""


@dataclass(frozen=True)
class Step:
    name: str
    arguments: Section
    line: int | None = None


@dataclass(frozen=True)
class Gap:
    name: str
    reason: str
    line: int | None = None


@dataclass
class Source:
    paths: list[str]
    # Further keys of the source's table, such as `format`.
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass
class Recipe:
    file: Path
    peer: str
    steps: list[Step] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    text_field: str = "text"
    required_fields: list[str] = field(default_factory=list)
    # The config of the model that is exported.
    export: dict[str, Any] = field(default_factory=dict)
    keeps_statistics: bool = False
    spark: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    def located(self, path: str) -> str:
        """Resolve a path from the current folder, as both tools do, or else from the recipe's folder."""
        if "://" in path:
            return path
        here, beside = Path(path).expanduser(), self.file.parent / path
        return str((beside if beside.exists() and not here.exists() else here).absolute())

    def dataset(self, name: str, subset: str | None = None, split: str | None = None) -> str:
        """Return the path of what Hugging Face's `load_dataset` would read, from the disk or the hub."""
        if split and not re.fullmatch(r"[\w.-]+", split):
            raise NotCarried(
                f"the split {excerpt(split)} is no plain name: name one split, and sample it in a step"
            )
        path = self.located(name)
        if "://" not in name and not Path(path).exists() and _may_be_on_the_hub(name):
            path = f"hf://datasets/{name}"
            self.notes.append(
                f"{name} is read from its files on the hub, by their names. No loading script is run."
            )
        elif not Path(path).is_dir():
            return path
        elif split:
            path = glob.escape(path)
        return "/".join(filter(None, [path, subset, split and f"**/*{split}*"]))


def files_ending_in(path: str, suffixes: list[str]) -> list[str]:
    """Return globs for the files below a folder that have one of the suffixes, in upper or lower case."""
    if not suffixes or Path(path).is_file() or path.endswith(tuple(suffixes)):
        return [path]
    # A pattern that matches no file is an error.
    present = endings_below(path, suffixes)
    folder = glob.escape(path) if present else path
    return [f"{folder}/**/*{glob.escape(suffix)}" for suffix in present or suffixes]


def endings_below(folder: str, suffixes: list[str]) -> list[str]:
    """Return the suffixes that files below a folder have, as those files spell them."""
    names = (name for _, _, files in os.walk(folder) for name in files)
    return sorted(
        {name[-len(one) :] for name in names for one in suffixes if name.lower().endswith(one.lower())}
    )


def _may_be_on_the_hub(name: str) -> bool:
    is_data = name.endswith(("/", ".json", ".jsonl", ".csv", ".tsv", ".txt", ".parquet", ".gz", ".zst"))
    return name.count("/") <= 1 and not name.startswith((".", "/", "~")) and not is_data
