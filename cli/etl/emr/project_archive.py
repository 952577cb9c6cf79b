"""Pack the files of a project that a remote build needs. Nothing else in its folder leaves this machine."""

import io
import json
import os
import re
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from etl.compiler.context import Mode
from etl.compiler.parser import files_read
from etl.credentials import bare_address, holds_secret, is_secret_var, looks_secret
from etl.errors import EtlError, ProjectError
from etl.ingest.pinned_sources import reads_pin
from etl.project.config import as_list
from etl.project.discovery import package_copies
from etl.project.folders import code_files, files_in, files_under
from etl.project.lock_file import LOCK_FILE
from etl.project.nodes import Node
from etl.sources.files import is_url
from etl.sources.local import expand_path
from etl.sources.services import needs_hub_login
from etl.workspace.state import ProjectState

_MAX_BYTES = 1 << 30
# The profile's keys that are sent along. `spill` is not, since it names a folder of this machine.
_PACKED_KEYS = (
    "vars",
    "store",
    "export",
    "memory_limit",
    "test_with_great_expectations",
    "conf",
    "compression",
    "keep_builds",
    "schema",
)
_ENV_VAR = re.compile(rb"""env_var\(\s*['"](\w+)""")
_USE_ROLE = "give the job's role access instead"
_TO_S3 = "put it on S3 and name it by its URL, or keep it in the project under a relative path"


def project_files(state: ProjectState, nodes: Sequence[Node]) -> list[Path]:
    root, written = state.settings.root, state.settings.written
    files = {root / str(written.file), *code_files(root, written)}
    for folder in ("models", "macros", "seeds"):
        files.update(files_in(root, written, folder, ".sql", ".csv"))
    files.update(files_under(root / "udfs"), root.glob(LOCK_FILE))
    for node in state.project.nodes:  # their definitions go along, whatever is selected
        for entry in [*as_list(node.config.get("path")), *as_list(node.config.get("base_url"))]:
            if bare_address(entry) != entry:
                cause = f"{bare_address(entry)} may hold a credential, and would be sent with the job"
                raise ProjectError(cause, file=node.path, fix="name the data by its s3:// URL")
    for name, value in state.settings.vars.items():
        if holds_secret(str(value)) or is_secret_var(name, value):
            cause = f"the var `{name}` looks like a credential, and would be sent with the job"
            raise ProjectError(cause, fix=_USE_ROLE)
    files.update(path for node in nodes for path in _data_files(state, node))
    if (size := sum(path.stat().st_size for path in files)) > _MAX_BYTES:
        cause = f"the project and its local data take {size / 1e9:.1f} GB, too much to send with each job"
        raise ProjectError(cause, file=root, fix="put the corpus on S3, and name it by its URL")
    return sorted(files)


def write_project(state: ProjectState, files: Sequence[Path], path: Path) -> None:
    """Write the archive. Its only profile is the target's, rewritten for use within the cluster."""
    settings = state.settings
    kept = settings.profile.only(_PACKED_KEYS)
    text = json.dumps({**kept, "type": "spark"}, default=str, ensure_ascii=False).encode()
    with tarfile.open(path, "w:gz", compresslevel=1, dereference=True) as archive:
        for file in files:
            archive.add(file, str(file.relative_to(settings.root)))
        for file, name in package_copies(settings.packages).items():
            archive.add(file, str(name))
        entry = tarfile.TarInfo(f"profiles/{settings.target.name}.yml")
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text))


def variables_read(state: ProjectState, files: Sequence[Path]) -> dict[str, str]:
    """Collect the environment variables that `env_var` or a UDF's `env` names, in any Jinja branch."""
    places = {name: node.path for node in state.project.nodes for name in node.env_vars_read}
    shared = package_copies(state.settings.packages)
    declaring = {name: one for name, one in state.project.udfs.functions.items() if one.env}
    for path in (path for path in (*files, *shared) if path.suffix in (".sql", ".yml", ".yaml")):
        code = path.read_bytes()
        places |= {name.decode(): path for name in _ENV_VAR.findall(code)}
        named = set(map(str.lower, re.findall(r"(\w+)\s*\(", code.decode(errors="replace"))))
        called = (declaring[name] for name in sorted(named & declaring.keys()))
        places |= {name: one.path for one in called for name in one.env}
    names = sorted(places.keys() & os.environ.keys())
    for name in filter(looks_secret, names):
        cause = f"{name} looks like a credential, and would be sent with the job"
        raise ProjectError(cause, file=places[name], fix=_USE_ROLE)
    return {name: os.environ[name] for name in names}


def _data_files(state: ProjectState, node: Node) -> Iterator[Path]:
    root = state.settings.root
    if reads_pin(node):
        return
    entries = as_list(node.config.get("path" if node.kind == "source" else "files"))
    if node.kind == "model" and state.engine_name(node) == "duckdb" and "run_query" not in node.code:
        entries += files_read(state.compiler.compile(node, Mode()).tree)
    for entry in [*entries, *as_list(node.config.get("base_url"))]:
        if entry.startswith("hf://") and needs_hub_login(entry):
            cause = f"{entry} needs a login to the hub, and HF_TOKEN is not sent with a job"
            raise ProjectError(cause, file=node.path, fix="copy it to S3, and name it by its URL")
        if is_url(entry) and not entry.startswith("file:"):
            continue
        try:
            found = list(map(Path, expand_path(entry, root)[1]))
        except EtlError:
            if node.kind == "source" and not node.config.get("append_only"):
                raise
            continue  # such as a tokenizer's name on the hub
        if entry.startswith(("/", "~")) or not all(path.is_relative_to(root) for path in found):
            raise ProjectError(f"{entry} is not there for the cluster", file=node.path, fix=_TO_S3)
        yield from found
