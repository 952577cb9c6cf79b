"""From a file, folder or glob, or a list of them, to input files with stable names."""

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from etl.errors import EtlError

_DATA_FILE = re.compile(r"\.(jsonl|ndjson|json)(\.(gz|zst|bz2))?$|\.parquet$", re.IGNORECASE)


@dataclass(frozen=True)
class InputFile:
    path: Path
    name: str  # within its source, so that moving a corpus changes no doc_id
    size: int
    stamp: tuple[int, ...]  # changes whenever the content may have


def locate(entries: Sequence[str], root: Path) -> tuple[list[InputFile], list[Path]]:
    """The data files, and the other files that folders held."""
    names: dict[Path, str] = {}
    passed_over: list[Path] = []
    for entry in entries:
        base, found = _expand(entry, root)
        if found == [base]:
            names.setdefault(base, base.name)
            continue
        data = [path for path in found if _DATA_FILE.search(path.name)]
        if not data:
            seen = f" (found {', '.join(path.name for path in found[:5])})" if found else ""
            fix = "name a .jsonl, .jsonl.gz, .jsonl.zst or .parquet file, or a folder or glob of them"
            raise EtlError(f"no data file is there{seen}", file=entry, fix=fix)
        passed_over += sorted(set(found) - set(data))
        for path in data:
            names.setdefault(path, path.relative_to(base).as_posix())

    uses = Counter(names.values())
    if clashing := [path for path, name in names.items() if uses[name] > 1]:
        shared = os.path.commonpath(list(names))
        names |= {path: path.relative_to(shared).as_posix() for path in clashing}
        if len(set(names.values())) < len(names):
            names = {path: path.relative_to(shared).as_posix() for path in names}
    files = [InputFile(path, name, *size_and_stamp(path)) for path, name in names.items()]
    return sorted(files, key=lambda file: file.name), passed_over


def size_and_stamp(path: Path) -> tuple[int, tuple[int, ...]]:
    try:
        status = path.stat()
    except OSError as error:
        raise EtlError(f"cannot read the file: {error.strerror}", file=path) from error
    # The change time catches a copy that keeps the size and the modification time.
    return status.st_size, (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _expand(entry: str, root: Path) -> tuple[Path, list[Path]]:
    """The folder that names are relative to, and the files. A named file is its own base."""
    if re.match(r"\w+://", entry):
        raise EtlError("only local files can be read", file=entry, fix="download it, and give its path")
    written = Path(entry).expanduser()
    for start in (root, Path.cwd()):
        path = Path(os.path.abspath(start / written))
        if path.is_file():
            return path, [path]
        if path.is_dir():
            return path, _files_in(path)
        if matches := glob.glob(str(written), root_dir=start, recursive=True):
            fixed = next(number for number, part in enumerate(written.parts) if glob.has_magic(part))
            paths = [Path(os.path.abspath(start / match)) for match in matches]
            files = {file for path in paths for file in (_files_in(path) if path.is_dir() else [path])}
            return Path(os.path.abspath(start.joinpath(*written.parts[:fixed]))), sorted(files)
    fix = "check the path; a relative one starts at the project's folder, or else at the current one"
    raise EtlError("no such file or folder, and no file matches it", file=entry, fix=fix)


def _files_in(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise EtlError(f"cannot read the folder: {error.strerror}", file=error.filename) from error

    files = []
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)
