"""Choose the files of a Hugging Face data set's subsets and splits, as `datasets.load_dataset` does."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import yaml

from etl.errors import EtlError, suggest
from etl.formats.readers.file_types import RECORD_FORMATS, may_be_beside_data, may_hold_data, type_of
from etl.formats.text import decode
from etl.sources.files import InputFile

ALL = "*"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(\n|\Z)", re.DOTALL)
_CARD_KEYS = {"dataset_info", "task_categories", "size_categories", "pretty_name", "annotations_creators"}
_KEYWORDS = {
    "train": "train|training",
    "validation": "validation|valid|dev|val",
    "test": "test|testing|eval|evaluation",
}
_SHARDED = re.compile(r"data/(\w+)-\d{5}-of-\d{5}")


class Choice(NamedTuple):
    """The subsets and splits to read. Empty lists mean the default subset and the split `train`."""

    subsets: Sequence[str] = ()
    splits: Sequence[str] = ()


class Chosen(NamedTuple):
    files: set[InputFile]
    # The files of the other splits and subsets. A file in neither set belongs to no split.
    others: set[InputFile]


def chosen_files(entry: str, files: Sequence[InputFile], choice: Choice) -> Chosen:
    """Choose all files, except that a data set in this folder or below gives only its chosen splits."""
    if own := _of_data_set(entry, files, choice):
        return own
    whole = Chosen(set(files), set())
    cards = {file.name.removesuffix("README.md") for file in files if file.name.endswith("/README.md")}
    below: dict[str, dict[InputFile, InputFile]] = {}
    for file in files if cards else ():
        folders = (file.name[: slash.end()] for slash in re.finditer("/", file.name))
        if folder := next(filter(cards.__contains__, folders), None):
            below.setdefault(folder, {})[file._replace(name=file.name.removeprefix(folder))] = file
    for folder, inner in below.items():
        has_records = any(type_of(file.name) in RECORD_FORMATS for file in inner)
        if has_records and (own := _of_data_set(f"{entry.rstrip('/')}/{folder}", list(inner), choice)):
            whole.files.difference_update(inner[file] for file in inner.keys() - own.files)
            whole.others.update(map(inner.__getitem__, own.others))
    if set(choice.subsets) - {ALL} and len(whole.files) == len(files):
        raise EtlError("no README.md here lists subsets, under `configs:`", file=entry, fix="remove `subset`")
    return whole


def _of_data_set(entry: str, files: Sequence[InputFile], choice: Choice) -> Chosen | None:
    card = _card(files)
    configs = card.get("configs")
    is_saved = any(file.name == "dataset_dict.json" for file in files)
    if not (isinstance(configs, list) and configs and all(isinstance(one, dict) for one in configs)):
        is_sharded = card and any(_SHARDED.match(file.name) for file in files)
        is_data_set = is_saved or is_sharded or entry.startswith("hf://") or card.keys() & _CARD_KEYS
        if set(choice.subsets) - {ALL} or not (is_data_set or choice.splits):
            return None
        configs = [{}]
    by_name = {str(config.get("config_name", "default")): config for config in configs}
    by_split: dict[str, set[InputFile]] = {}
    for name in _named(entry, "subset", choice.subsets or _default(entry, by_name), list(by_name)):
        for split, own in _splits(by_name[name], files, is_saved).items():
            by_split.setdefault(split, set()).update(own)
    splits = _named(entry, "split", choice.splits or ["train"], list(by_split))
    if not (chosen := {file for split in splits for file in by_split[split]}):
        cause = f"its README.md names no file that is there, for the split {', '.join(splits)}"
        raise EtlError(cause, file=entry, fix="fetch them, or name the files with a glob")
    # What a card does not list is left out on purpose.
    known = files if card.get("configs") else [file for own in by_split.values() for file in own]
    return Chosen(chosen, {file for file in known if file not in chosen and may_be_data(file.name)})


def may_be_data(name: str) -> bool:
    return may_hold_data(name, None) and not (may_be_beside_data(name) or type_of(name) == "code")


def _card(files: Sequence[InputFile]) -> dict[str, Any]:
    if not (readme := next((file for file in files if file.name == "README.md" and file.state.size), None)):
        return {}
    with readme.open() as opened:
        front = _FRONT_MATTER.match(decode(opened.read())[0])
    try:
        card = front and yaml.load(front[1], getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError as error:
        if front and "configs:" in front[1]:
            fix = "correct it, or name the data files with a glob"
            raise EtlError(
                "the YAML that lists its subsets is not valid", file=readme.place, fix=fix
            ) from error
        return {}
    return card if isinstance(card, dict) else {}


def _default(entry: str, configs: dict[str, Any]) -> list[str]:
    marked = [name for name, one in configs.items() if str(one.get("default")).lower() == "true"]
    if default := marked or [name for name in configs if name == "default" or len(configs) == 1]:
        return default[:1]
    fix = f"give the source a `subset`, or `subset: '*'` for all. There are: {', '.join(list(configs)[:40])}"
    raise EtlError("this data set has several subsets, and none is its default", file=entry, fix=fix)


def _named(entry: str, key: str, wanted: Sequence[str], known: list[str]) -> Sequence[str]:
    for name in (name for name in wanted if name not in (ALL, *known)):
        fix = f"set the source's `{key}`; {suggest(name, known)}"
        raise EtlError(f"this data set has no {key} `{name}`", file=entry, fix=fix)
    return known if ALL in wanted else wanted


def _splits(config: dict[str, Any], files: Sequence[InputFile], is_saved: bool) -> dict[str, set[InputFile]]:
    from fsspec.utils import glob_translate

    folder = re.sub(r"^\.?/*|/*$", "", str(config.get("data_dir") or ""))
    prefix = f"{folder}/" if folder else ""
    within = {file.name.removeprefix(prefix): file for file in files if file.name.startswith(prefix)}
    if not (listed := config.get("data_files")):
        return _by_names(within, is_saved)
    if isinstance(listed, dict):
        listed = [{"split": split, "path": path} for split, path in listed.items()]
    found: dict[str, set[InputFile]] = {}
    for item in listed if isinstance(listed, list) else [listed]:
        split, paths = (item.get("split"), item.get("path")) if isinstance(item, dict) else ("train", item)
        for path in paths if isinstance(paths, list) else [paths]:
            # `datasets` takes `**` within a name for `*`, which fsspec refuses.
            pattern = re.sub(r"(?<=[^/])\*\*|\*\*(?=[^/])", "*", str(path).removeprefix("./"))
            matches = re.compile(glob_translate(pattern)).match
            found.setdefault(str(split), set()).update(file for name, file in within.items() if matches(name))
    return found


def _by_names(files: dict[str, InputFile], is_saved: bool) -> dict[str, set[InputFile]]:
    """Find splits in the names of shards, or else of folders, or else of files. The default is `train`."""
    data = {name: file for name, file in files.items() if type_of(name) != "code"}

    def by_keyword(part: str) -> str | None:
        found = (
            split
            for split, words in _KEYWORDS.items()
            if re.search(rf"(^|[-._ \d/])({words})($|[-._ \d/])", part)
        )
        return next(found, None)

    for split_of in (
        lambda name: (
            name.partition("/")[0] if is_saved and type_of(name) in RECORD_FORMATS and "/" in name else None
        ),
        lambda name: (shard := _SHARDED.match(name)) and shard[1],
        lambda name: by_keyword(name.rpartition("/")[0]),
        lambda name: by_keyword(name.rpartition("/")[2]),
    ):
        found: dict[str, set[InputFile]] = {}
        for name, file in data.items():
            if split := split_of(name):
                found.setdefault(split, set()).add(file)
        # One word in a name, as in training_manuals.jsonl, makes no split.
        if found.keys() - {"train"}:
            return found
    has_records = any(type_of(name) in RECORD_FORMATS for name in data)
    return {"train": set((data if has_records else files).values())}
