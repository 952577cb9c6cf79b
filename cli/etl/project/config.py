"""Define the config keys of each kind of node, and check and merge their values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from etl.display import excerpt
from etl.errors import ProjectError, raise_together, suggest
from etl.formats.readers.file_types import FORMATS, LIST, PLAIN_TABLE
from etl.project.profiles import bytes_in
from etl.project.unsupported import IN_CONFIG
from etl.project.yaml_file import KIND_NAMES, Section, Switch
from etl.store.compression import COMPRESSION_FIX, compression_in

_TEXTS = (str, list)
_ENGINES = {"duckdb", "spark"}
_COMMON: dict[str, Any] = {"enabled": bool, "tags": _TEXTS, "meta": dict, "docs": dict}
# These give a relation another name in the warehouse.
_NAMING: dict[str, Any] = {"schema": str, "alias": str}
_RELATION: dict[str, Any] = _COMMON | {"allow_empty": bool}

# A key maps to its Python types, or to the set of its values.
KEYS: dict[str, dict[str, Any]] = {
    "model": _RELATION
    | _NAMING
    | {
        "materialized": {"view", "table", "external", "ephemeral", "incremental", "fitted", "fixpoint"},
        "export": _TEXTS,
        "engine": _ENGINES,
        "token_bits": {16, 32},
        "split_by": str,
        "shard_size": str,
        "sequence_length": int,
        "packing": {"concatenate", "best_fit"},
        "files": _TEXTS,
        "unique_key": _TEXTS,
        "incremental_strategy": {"append", "delete+insert", "merge"},
        "on_schema_change": {"ignore", "fail", "append_new_columns", "sync_all_columns"},
        "full_refresh": bool,
        "trainer": str,
        "arguments": dict,
        "frozen": bool,
        "max_rounds": int,
        "pin": _TEXTS,
        "commute": list,
        "only_through": _TEXTS,
        "new_documents": bool,
    },
    "seed": _RELATION | _NAMING | {"column_types": dict, "delimiter": str, "quote_columns": bool},
    "source": _RELATION
    | {
        "engine": _ENGINES,
        "path": _TEXTS,
        "base_url": str,
        "immutable": bool,
        "append_only": bool,
        "exclude": _TEXTS,
        "subset": _TEXTS,
        "split": _TEXTS,
        "format": {*FORMATS, LIST, PLAIN_TABLE},
        "column_types": dict,
        "encoding": str,
        "delimiter": str,
        "text_field": _TEXTS,
        "chat_fields": dict,
        "id_field": str,
        "url_field": _TEXTS,
        "extract_html": bool,
        "extractor": str,
        "keep_html": bool,
        "kind": {"web", "book", "code", "chat"},
        "license": str,
        "license_field": _TEXTS,
        "max_rejected_share": (int, float),
        "on_damaged_file": {"fail", "set_aside"},
        "allow_empty_files": bool,
        "compression": str,
    },
    "test": _COMMON
    | {"severity": {"error", "warn"}, "error_if": str, "warn_if": str, "where": str, "limit": int}
    | {"store_failures": bool},
    "unit_test": _COMMON,
}
CHAT_FORMS = ("trl", "openai", "sharegpt", "alpaca")
EXPORT_FORMATS = ("jsonl", "jsonl.gz", "jsonl.zst", "parquet", "huggingface", *CHAT_FORMS, "megatron")


def apply_config(
    kind: str, config: dict[str, Any], layer: Mapping[str, Any], file: object, line: int | None = None
) -> None:
    """Check a layer of settings and put it over `config`. Tags add up, and `meta` merges."""
    raise_together(unknown_config(kind, layer, file, line))
    for written, value in layer.items():
        key = written.removeprefix("+")
        at = layer.lines.get(written, line) if isinstance(layer, Section) else line
        if value is None:
            config.pop(key, None)
            continue
        if isinstance(value, Switch):
            value = bool(value) if KEYS[kind][key] is bool or key == "pin" else str(value)
        if key == "severity":
            value = str(value).lower()
        if re.search(r"s3a?://[^/:]*:[^@]*@", str(value)):
            cause = f"the address in `{key}` holds credentials"
            raise ProjectError(cause, file=file, line=at, fix="give them in the environment or in ~/.aws")
        if fix := _fault(key, value):
            raise ProjectError(f"`{key}` cannot be {excerpt(value)}", file=file, line=at, fix=fix)
        if key == "tags":
            value = list(dict.fromkeys([*config.get("tags", []), *as_list(value)]))
        elif key == "meta":
            value = {**config.get("meta", {}), **value}
        config[key] = value


def unknown_config(
    kind: str, layer: Mapping[str, Any], file: object = None, line: int | None = None
) -> Iterator[ProjectError]:
    for written in layer:
        if (key := written.removeprefix("+")) not in KEYS[kind]:
            if isinstance(layer, Section):
                file, line = layer.file or file, layer.lines.get(written, line)
            cause = f"`{key}` is not supported" if key in IN_CONFIG else f"unknown config key `{key}`"
            fix = IN_CONFIG.get(key) or suggest(key, KEYS[kind])
            yield ProjectError(cause, file=file, line=line, fix=fix)


def unknown_by_folder(kind: str, tree: Section) -> Iterator[ProjectError]:
    own = _own_settings(kind, tree)
    yield from unknown_config(kind, own)
    for name, level in tree.items():
        if name not in own and level is not None:
            yield from unknown_by_folder(kind, level)


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _fault(key: str, value: Any) -> str | None:
    allowed = next(keys[key] for keys in KEYS.values() if key in keys)
    if isinstance(allowed, set):
        known = isinstance(value, str | int) and value in allowed
        return None if known else suggest(value, map(str, allowed))
    if key == "pin" and isinstance(value, bool):
        return None
    if key == "commute":
        pairs = value if isinstance(value, list | tuple) else [value]
        are_pairs = all(isinstance(one, list | tuple) and list(map(type, one)) == [str, str] for one in pairs)
        return None if are_pairs else "make it a list of pairs of names, like [['an_edit', 'a_measure']]"
    if allowed is _TEXTS:
        if not all(isinstance(item, str) for item in as_list(value)):
            return "make it text, or a list of texts"
        unknown = [item for item in as_list(value) if key == "export" and item not in EXPORT_FORMATS]
        return suggest(unknown[0], EXPORT_FORMATS) if unknown else None
    if key == "compression":
        return None if compression_in(value) else COMPRESSION_FIX
    if key == "shard_size":
        return None if bytes_in(str(value)) else "write it like 500MB or 2GB"
    if not isinstance(value, allowed):
        return f"make it {KIND_NAMES.get(allowed, 'a number')}"
    if key == "docs" and not _is_docs_setting(value):
        return "give it `show` (true or false) and `node_color`"
    if key == "encoding" and not _is_encoding(value):
        return "name an encoding that Python knows, like windows-1252, shift_jis or gb18030"
    if key == "delimiter" and (len(value) != 1 or value in '"\r\n'):
        return 'make it one character; a tab is "\\t", in double quotes'
    if key == "sequence_length" and not 2 <= value < 2**31:
        return "make it a number of tokens, like 2048"
    if key == "max_rejected_share" and not 0 <= value <= 1:
        return "make it a share from 0 to 1"
    return None


def _is_docs_setting(value: Mapping[str, Any]) -> bool:
    kinds: dict[str, Any] = {"show": bool, "node_color": str | None}
    return all(isinstance(one, kinds.get(key, ())) for key, one in value.items())


def _is_encoding(name: str) -> bool:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        return False
    return True


def folder_layers(kind: str, tree: Section, project: str, path: Sequence[str]) -> list[Section]:
    """Return the layers of settings in `project.yml` that reach a node, outermost first."""
    layers = [_own_settings(kind, tree)]
    # As in dbt, the folders may stand under the project's name.
    for level in ([tree[project]] if isinstance(tree.get(project), Section) else []) + [tree]:
        if level is not tree:
            layers.append(_own_settings(kind, level))
        for name in path:
            if not isinstance(level.get(name), Section) or _is_setting(kind, name, level[name]):
                break
            level = level[name]
            layers.append(_own_settings(kind, level))
    return layers


def check_folders(kind: str, tree: Section, project: str, paths: Sequence[Sequence[str]]) -> list[str]:
    """Return warnings about the settings in `project.yml` that reach no node."""
    warnings = []
    for name, level in tree.items():
        if _is_setting(kind, name, level) or level is None:
            continue
        below = paths if name == project else [path[1:] for path in paths if path and path[0] == name]
        if below:
            warnings += check_folders(kind, level, "", below)
        else:
            fix = suggest(name, [path[0] for path in paths if path], "remove these settings")
            warnings.append(str(tree.error(f"no {kind} or folder is called `{name}`", name, fix)))
    return warnings


def _is_setting(kind: str, name: str, value: object) -> bool:
    # A model or a folder may well have one of these names.
    if name in ("docs", *_NAMING) and isinstance(value, Section):
        return name == "docs" and bool(value) and _is_docs_setting(value)
    return name.startswith("+") or name in KEYS[kind] or not isinstance(value, Section | None)


def _own_settings(kind: str, level: Section) -> Section:
    return level.only([name for name, value in level.items() if _is_setting(kind, name, value)])
