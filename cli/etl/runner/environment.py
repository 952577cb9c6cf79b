"""Record the vars, code and libraries that made the published build, since they may change before a pin."""

import hashlib
import platform
import sys
from pathlib import Path
from typing import Any

from etl._hashes import digest
from etl._version import __version__
from etl.credentials import without_credentials
from etl.project.discovery import package_copies
from etl.project.folders import code_files
from etl.project.lock_file import LOCK_FILE
from etl.project.nodes import Node
from etl.store.checksums import read_record, write_record
from etl.store.files import Place
from etl.store.store import Store
from etl.workspace.state import ProjectState

Making = dict[str, Any]

# A larger file is not copied: it is a seed's table, whose rows are in the store.
_COPIED_BYTES = 1 << 20


def making_path(store: Store) -> Place:
    return store.root / "making.json"


def noted_making(store: Store) -> Making | None:
    """Return the record of what made the published build, or None if it is about another build."""
    making = read_record(making_path(store))
    return making if making and making.get("build") == digest(store.manifest.published) else None


def edited_since_built(state: ProjectState) -> list[Node]:
    manifest, nodes = state.store.manifest, state.graph.nodes
    built = (nodes[key] for key in state.graph.order if key in manifest.published)
    return [node for node in built if manifest.checksums.get(node.unique_id) != node.checksum]


def note_making(state: ProjectState) -> None:
    """Record the vars, code and libraries, if the project as it stands made all that is published."""
    store, settings = state.store, state.settings
    if edited_since_built(state) or settings.options.is_trial:
        return
    nodes = [state.graph.nodes[key] for key in state.graph.order if key in store.manifest.published]
    definitions = digest([node.checksum for node in nodes])
    if (noted_making(store) or {}).get("definitions") == definitions:
        return
    files = [settings.root / str(settings.written.file), *settings.root.glob(LOCK_FILE)]
    files += code_files(settings.root, settings.written)
    places = {path: path.relative_to(settings.root) for path in files} | package_copies(settings.packages)
    making = {
        "build": digest(store.manifest.published),
        "definitions": definitions,
        "relations": [node.name for node in nodes],
        "vars": settings.vars,
        "libraries": {"corpus-etl": __version__, "python": platform.python_version(), **installed()},
        "code": {str(place): _content(path) for path, place in places.items()},
    }
    store.confirm_lock()
    write_record(making_path(store), without_credentials(making))


def _content(path: Path) -> dict[str, str]:
    content = path.read_bytes()
    text = {"text": content.decode(errors="surrogateescape")} if len(content) <= _COPIED_BYTES else {}
    return {"sha256": hashlib.sha256(content).hexdigest(), **text}


def installed() -> dict[str, str]:
    """List the libraries' versions from folder names. Their metadata takes longer than a small build."""
    found = (
        path.stem.partition("-") for folder in reversed(sys.path) for path in Path(folder).glob("*.dist-info")
    )
    versions = {name.lower().replace("_", "-"): version for name, _, version in found}
    return dict(sorted(versions.items()))
