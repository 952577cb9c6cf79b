"""Copy a package's files into a project, and show what the package has changed since then."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path

from etl.console import Console
from etl.errors import ProjectError, suggest
from etl.formats.text import read_text
from etl.project.discovery import discover
from etl.project.lock_file import LOCK_FILE, LockFile
from etl.project.packages import Package
from etl.project.settings import Settings

_HEADER = re.compile(r"\A-- Ejected from the package .*\n")


def eject(settings: Settings, console: Console, name: str) -> None:
    nodes = {
        node.name: node for node in discover(settings).nodes if node.kind != "source" and not node.subject
    }
    if not (node := nodes.get(name)):
        offered = [one.name for one in nodes.values() if one.package]
        fix = suggest(name, offered, "`etl ls --output path` shows where each model is")
        raise ProjectError(f"no package has a model, a seed or a test `{name}`", fix=fix)
    if not node.package or (settings.root / node.place).exists():
        raise ProjectError(f"`{name}` is in the project already", file=node.place, fix="edit that file")
    text = text_of(settings.root / node.path)
    lock = LockFile.load(settings.root)
    lock.ejected[str(node.place)] = {"release": node.package.release, "text": text}
    lock.save()
    header = (
        f"-- Ejected from the package {node.package.release}. Delete this file to go back to the package's.\n"
    )
    (copy := settings.root / node.place).parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(text if node.kind == "seed" else header + text, encoding="utf-8")
    console.log(
        "info",
        f"Copied {name} to {node.place}, which now takes the place of the package's and keeps its gates.\n"
        f"{LOCK_FILE} has the original, so that `etl upgrade` can show what the package changes later.",
    )


def review_ejected(root: Path, packages: list[Package], lock: LockFile) -> Iterator[tuple[Path, str | None]]:
    """Yield each ejected file whose original has changed, with advice, or None if it was never edited.

    The lock is brought up to date, and not saved.
    """
    for name, was in list(lock.ejected.items()):
        if not (root / name).is_file():
            del lock.ejected[name]
        elif not (found := in_packages(packages, Path(name))):
            del lock.ejected[name]
            yield Path(name), f"It came from {was['release']}, and no package has it now. It is wholly yours."
        elif found[1] != was["text"]:
            package, text = found
            if _HEADER.sub("", text_of(root / name)) == was["text"]:
                del lock.ejected[name]
                yield Path(name), None
                continue
            lock.ejected[name] = {"release": package.release, "text": text}
            advice = f"It takes the place of the package's, which has changed since {was['release']}."
            advice += " Make this change in yours too, or delete yours:"
            yield Path(name), f"{advice}\n{changes(was['text'], text)}"


def in_packages(packages: list[Package], place: Path) -> tuple[Package, str] | None:
    files = ((one, feature.folder / place) for one in reversed(packages) for feature in one.features)
    return next(((package, text_of(path)) for package, path in files if path.is_file()), None)


def text_of(path: Path) -> str:
    """Read a file without trailing whitespace, so that it is the same whichever editor saved it."""
    return "".join(f"{line.rstrip()}\n" for line in read_text(path).rstrip().splitlines())


def changes(before: str, after: str) -> str:
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=1))[2:]
    return "\n".join(f"  {'...' if line.startswith('@@') else line}" for line in lines[1:])
