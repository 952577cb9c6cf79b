"""Tell which files etl wrote. Any of its folders may hold a user's files too, which are never touched."""

import json
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from etl.errors import ProjectError
from etl.formats.readers.file_types import RECORD_FORMATS, type_of
from etl.store.files import TEMPORARY, Place, children, replacing, size_of, sizes_below
from etl.store.s3 import S3Path

Kind = Literal["target", "store", "export"]

# Spark and Arrow pass over names that start with _, when they read a folder.
CONTENTS, CARD, README = "_manifest.json", "_card.md", "README.md"
# `datasets` reads this as it does the header of a README.
DATASETS_CONFIG = ".huggingface.yaml"
# On S3 this names the prefix that holds the current export.
POINTER = "manifest.json"
EXPORT_PREFIX = re.compile("export-[0-9a-f]{12}")
# The ledger of a target path lists the files that etl wrote there, one on each line.
_LEDGER = ".written"
LOCK_HOLDER = re.compile(r"process \d+ on ")

_KEY = r"[0-9a-f]{24}(-\d+)?"
_NAMED_BY_HASH = re.compile(
    rf"[^/]+/(versions/{_KEY}\.json|parts/{_KEY}\.parquet|results/{_KEY}\.\d+\.arrow|artifacts/{_KEY}(/.*)?)"
    rf"|\.remembered/[^/]+/{_KEY}\.sqlite(-journal)?|\.reads/{_KEY}\.json"
)
_RELATION_RECORDS = re.compile(r"[^/]+/((held(\.copy)?|export|recipe)\.json|(inputs|tasks)\.jsonl)")
_STORE_RECORDS = re.compile(
    r"(manifest(\.copy)?|replaced|history|making|pending)\.json"
    r"|\.pins/[^/]+/((pin(\.copy)?|making)\.json|recipes/[^/]+\.json)"
)
_LARGEST_RECORD = 1 << 26
_STORE_FOLDER = re.compile(r"[^/]+/(versions|parts|results|artifacts)|\.(pins|remembered|reads)(/.*)?")
# How to tell our files in a target path that has no ledger, as when only its visible files were copied.
_MARKS = {
    "manifest.json": b'"etl_version"',
    "run_results.json": b'"etl_version"',
    "dbt_run_results.json": b'"etl_version"',
    "profile.json": b'"udfs"',
    "report.html": b"content=\"default-src 'none'; script-src",
    "docs.html": b"content=\"default-src 'none'; script-src",
}
_UNMARKED = (
    "timings.json",
    "warehouse.duckdb",
    "spark.log",
    "compiled/*/models/**/*.sql",
    "compiled/*/tests/**/*.sql",
    "compiled/*/seeds/**/*.sql",
    "failures/*.parquet",
    "searches/*/*trials.jsonl*",
)
_IN_THE_WAY = "etl did not write this file, and it is in the way"
_ELSEWHERE = {
    "target": "move it, or choose another --target-path",
    "store": "move it, or name another `store` in the profile or another --target-path",
    "export": "move it, or export to another folder",
}


def ownership(folder: Place, kind: Kind, known: Collection[str] = ()) -> Callable[[str], bool]:
    """Return a test of whether etl wrote a file, given its path within the folder.

    All code that replaces or deletes files uses it. `known` are names that the caller has on record.
    """
    listed, patterns = set(known), []
    if kind == "target":
        listed |= _ledger(Path(str(folder)))
        if "warehouse.duckdb" in listed:  # a DuckDB client writes these beside it
            listed |= {"warehouse.duckdb.wal", "warehouse.duckdb.wal.old"}
    elif kind == "store":
        patterns = [_NAMED_BY_HASH, _STORE_RECORDS] if _is_store(folder) else [_NAMED_BY_HASH]
    elif isinstance(folder, S3Path):
        listed = {POINTER} if b'"prefix": "export-' in _start(folder / POINTER) else set()
        patterns = [re.compile(f"{EXPORT_PREFIX.pattern}(/.*)?")]
    else:
        listed |= _listed_by_export(folder)
        listed |= {README} if CARD in listed and _holds_our_readme(folder) else set()

    def is_ours(name: str) -> bool:
        if kind == "store" and _RELATION_RECORDS.fullmatch(name):
            return _is_relation(folder / name.partition("/")[0]) or _is_sealed(folder / name)
        is_temporary = any(map(TEMPORARY.match, name.split("/")))
        return is_temporary or name in listed or any(pattern.fullmatch(name) for pattern in patterns)

    return is_ours


def refuse_to_replace(folder: Place, kind: Kind, names: Collection[str], known: Collection[str] = ()) -> None:
    """Raise if any of these existing files, which are about to be replaced, was not written by etl."""
    is_ours = ownership(folder, kind, known)
    if other := next((name for name in sorted(names) if not is_ours(name)), None):
        raise ProjectError(_IN_THE_WAY, file=folder / other, fix=_ELSEWHERE[kind])


def remove_ours(folder: Place, kind: Kind, within: str = "", known: Collection[str] = ()) -> None:
    """Delete etl's own files in the folder, or only at the path `within` it, and then the empty folders."""
    is_ours, place = ownership(folder, kind, known), folder / within if within else folder
    below = [f"{within}/{name}".lstrip("/") for name in sizes_below(place)]
    names = list(filter(is_ours, below or [within]))
    # The records that say what is ours go last.
    for name in sorted(names, key=lambda name: "/" not in name):
        if isinstance(path := folder / name, S3Path):
            path.request("delete_object")
        elif not path.is_dir():
            path.unlink(missing_ok=True)
    if not isinstance(folder, Path):
        return
    if kind == "target" and names:
        _write_ledger(folder, _ledger(folder) - set(names))
    emptied = {str(outer) for name in names for outer in Path(name).parents}
    for inner, _, _ in os.walk(folder / within, topdown=False):
        name = os.path.relpath(inner, folder)
        if name in emptied or (kind == "store" and _STORE_FOLDER.fullmatch(name)) or is_ours(name):
            emptied.add(os.path.dirname(name) or ".")
            with suppress(OSError):
                os.rmdir(inner)


def claim(target: Path, name: str) -> Path:
    """Record in the ledger that etl is about to write a file under the target path, and return its path."""
    if name not in (ledger := _ledger(target)):
        refuse_to_replace(target, "target", [name] * (name != _LEDGER and os.path.lexists(target / name)))
        target.mkdir(parents=True, exist_ok=True)
        if _LEDGER not in ledger:
            _write_ledger(target, {*ledger, name})
        else:
            # Append, since commands that take no lock write here too.
            with (target / _LEDGER).open("a", encoding="utf-8", errors="surrogateescape") as file:
                file.write(f"{name}\n")
    return target / name


def is_target(folder: Path) -> bool:
    return bool(_ledger(folder)) or _was_locked(folder)


def check_target(target: Path, names: Collection[str]) -> None:
    """Refuse a target path with a user's file in the way. Call it before the lock makes it look like ours."""
    refuse_to_replace(target, "target", [name for name in names if os.path.lexists(target / name)])
    claim(target, _LEDGER)


def check_new_store(root: Place) -> None:
    folders = [root, *(one for one in children(root) if one.is_dir())]
    names = (str(path).removeprefix(f"{root}/") for folder in folders for path in children(folder))
    records = [one for one in names if _STORE_RECORDS.fullmatch(one) or _RELATION_RECORDS.fullmatch(one)]
    refuse_to_replace(root, "store", records)


def check_export(folder: Place, known: Collection[str] = (), was_ours: bool = False) -> None:
    """Refuse to export to a folder of other files, since readers would take them for part of the export."""
    if isinstance(folder, Path) and folder.is_file():
        raise ProjectError(_IN_THE_WAY, file=folder, fix=_ELSEWHERE["export"])
    is_ours = ownership(folder, "export", known)
    names = [name for name in sizes_below(folder) if name.rpartition("/")[2][:1] not in ("", ".")]
    is_usual = isinstance(folder, Path) and folder.parent.name == "export" and is_target(folder.parent.parent)
    is_shared = (
        was_ours
        or any(map(is_ours, names))
        or (is_usual and not set(map(type_of, names)) & set(RECORD_FORMATS))
    )
    if is_shared:
        names = [POINTER] if isinstance(folder, S3Path) and POINTER in names else []
    refuse_to_replace(folder, "export", names, known)


@contextmanager
def replacing_export(folder: Path, known: Collection[str] = ()) -> Iterator[Path]:
    """Yield an empty folder that then replaces the export. Files that a user has put there stay."""
    with replacing(folder.resolve(), is_synced=True) as fresh:  # a link to another disk stays too
        fresh.mkdir()
        yield fresh
        refuse_to_replace(folder, "export", sizes_below(fresh).keys() & sizes_below(folder).keys(), known)
        _link_others(folder.resolve(), fresh, ownership(folder, "export", known))


def remove_export(folder: Place, known: Collection[str] = ()) -> None:
    """Delete an export in one step, so that a kill leaves no half of it."""
    if isinstance(folder, S3Path):
        remove_ours(folder, "export", POINTER)
        remove_ours(folder, "export")
    elif folder.is_dir() and any(map(ownership(folder, "export", known), sizes_below(folder))):
        with replacing_export(folder, known):
            pass
        with suppress(OSError):
            folder.rmdir()


def _link_others(old: Path, new: Path, is_ours: Callable[[str], bool]) -> None:
    for parent, folders, files in os.walk(old):
        links = [name for name in folders if os.path.islink(f"{parent}/{name}")]
        for path in [Path(parent, name) for name in (*files, *links)] if files or folders else [Path(parent)]:
            if path != old and not is_ours(name := str(path.relative_to(old))):
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                if path == Path(parent):
                    (new / name).mkdir(exist_ok=True)
                    continue
                try:
                    os.link(path, new / name, follow_symlinks=False)
                except OSError:
                    shutil.copy2(path, new / name, follow_symlinks=False)


def names_in_export(manifest: dict[str, list[dict[str, str]]]) -> set[str]:
    entries = [*manifest["files"], *manifest.get("provenance", [])]
    return {CONTENTS, CARD, DATASETS_CONFIG, *(entry["name"] for entry in entries)}


def _listed_by_export(folder: Path) -> set[str]:
    """Return the files that an export's manifest lists. A copy under another name belongs to the user."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads((folder / CONTENTS).read_bytes())
        return names_in_export(manifest) if manifest["model"] == folder.name else set()
    return set()


def _holds_our_readme(folder: Path) -> bool:
    """Return whether the README is still the data card under the hub's header. An edited one is not ours."""
    with suppress(OSError):
        readme = (folder / README).read_bytes()
        return readme.startswith(b"---\nconfigs:") and readme.endswith((folder / CARD).read_bytes())
    return False


def _is_store(root: Place) -> bool:
    if any(b'"published"' in _start(root / name) for name in ("manifest.json", "manifest.copy.json")):
        return True
    return any(_is_relation(one) for one in children(root) if one.is_dir())


def _is_relation(folder: Place) -> bool:
    return any(
        re.fullmatch(_KEY, path.stem) for kind in ("versions", "parts") for path in children(folder / kind)
    )


def _is_sealed(record: Place) -> bool:
    """Return whether a record ends with our checksum, or is empty, as a new journal is."""
    with suppress(OSError):
        if size_of(record) < _LARGEST_RECORD:
            return not (content := record.read_bytes()) or b'"#checksum":"' in content[-32:]
    return False


def _ledger(target: Path) -> set[str]:
    with suppress(FileNotFoundError, NotADirectoryError):
        names = set((target / _LEDGER).read_bytes().decode(errors="surrogateescape").splitlines())
        if _LEDGER in names:  # unless a power cut has emptied it
            return names
    marked = {name for name, mark in _MARKS.items() if mark in _start(target / name)}
    was_built = "run_results.json" in marked or _was_locked(target)
    patterns = _UNMARKED if was_built else [one for one in _UNMARKED if marked and one.startswith("compiled")]
    return marked | {str(path.relative_to(target)) for pattern in patterns for path in target.glob(pattern)}


def _was_locked(target: Path) -> bool:
    return bool(LOCK_HOLDER.match(_start(target / ".lock").decode(errors="replace")))


def _write_ledger(target: Path, names: Collection[str]) -> None:
    with replacing(target / _LEDGER) as fresh:
        fresh.write_bytes(
            "".join(f"{name}\n" for name in sorted({_LEDGER, *names})).encode(errors="surrogateescape")
        )


def _start(path: Place) -> bytes:
    with suppress(OSError):
        if isinstance(path, S3Path):
            return path.read_bytes()[:1024]
        with path.open("rb") as file:
            return file.read(1024)
    return b""
