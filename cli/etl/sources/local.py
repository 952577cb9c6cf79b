"""Expand a local path or glob into files."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from etl.sources.files import NO_FILE, state_of
from etl.sources.locations import State, nothing_at


def expand_path(entry: str, root: Path) -> tuple[str, dict[str, State]]:
    """Return the base that names are relative to, and each file's state. A named file is its own base."""
    written = Path(entry).expanduser()
    for start in (root, Path.cwd()):
        base = os.path.abspath(start / written)
        if os.path.exists(base):
            paths = [base]
        elif matches := glob.glob(str(written), root_dir=start, recursive=True):
            fixed = next((at for at, part in enumerate(written.parts) if glob.has_magic(part)), None)
            base = os.path.abspath(start.joinpath(*written.parts[:fixed]))
            paths = sorted(os.path.abspath(start / match) for match in matches)
        else:
            continue
        # The targets' own folder is not even listed, unless the user points there.
        seen = set() if Path(base).resolve().is_relative_to(root / "target") else {str(root / "target")}
        paths = [path for path in paths if not path.startswith(tuple(f"{folder}/" for folder in seen))]
        return base, {path: state_of(path) or NO_FILE for match in paths for path in _files_in(match, seen)}
    fix = "check the path; a relative one starts at the project's folder, or else at the current one"
    raise nothing_at(entry, fix)


def _files_in(path: str, seen: set[str]) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
    elif (real := os.path.realpath(path)) not in seen:  # links can form a loop
        seen.add(real)
        with os.scandir(path) as entries:
            found = sorted((entry.path, entry.is_file()) for entry in entries if entry.name[0] != ".")
        for inner, is_file in found:
            yield from [inner] if is_file else _files_in(inner, seen)
