"""Load the trusted text that a proxy model is scored on, from files, a model or a query."""

import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path

from etl._hashes import digest
from etl.compiler.names import literal, qualified
from etl.credentials import bare_address
from etl.display import counted, excerpt
from etl.errors import EtlError, ProjectError, suggest
from etl.evaluate.corpus import Corpus
from etl.evaluate.library import from_library
from etl.formats.layout import Layout
from etl.ingest.extractors import Extractor
from etl.project.folders import shown_path
from etl.project.nodes import Node
from etl.published.build import Published
from etl.sources.locate import Locator
from etl.sources.reader import Job
from etl.sources.samples import read_sample
from etl.store.compression import USUAL
from etl.store.records import rows_in
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace

_MOST_BYTES = 1_000_000
_MOST_RECORDS = 50_000
_QUERY = re.compile(r"\s*(select|with|from)\s", re.IGNORECASE)


@dataclass(frozen=True)
class HeldOut:
    name: str
    texts: list[str]
    # Says of each given text whether it overlaps the held-out texts.
    overlaps: Callable[[list[str]], list[bool]]

    @property
    def id(self) -> str:
        return digest(self.texts)

    @property
    def bytes(self) -> int:
        return sum(len(text.encode()) for text in self.texts)


def held_out_name(state: ProjectState, given: str | None) -> str | None:
    """Name the held-out text. A flag's path is relative to the current folder, a var's to the project."""
    if given:
        is_here = given not in state.graph.order and os.path.exists(given)
        return str(shown_path(state.settings.root, Path(os.path.abspath(given)))) if is_here else given
    named = state.settings.vars.get("held_out")
    if not isinstance(named, str | None):
        raise ProjectError(f"the var `held_out` is {excerpt(named)}", fix="name one path, model or query")
    return named


def held_out_query(state: ProjectState, name: str | None) -> Node | None:
    """Return the query for held-out text that is a model or SQL, or None if the name is a path."""
    if name in state.graph.order:
        return state.compiler.inline(f"select * from {qualified(name)}")
    return state.compiler.inline(name) if name and _QUERY.match(name) else None


def load_held_out(built: Published, name: str) -> HeldOut:
    workspace = built.workspace
    with tempfile.TemporaryDirectory() as folder:
        if node := held_out_query(workspace, name):
            for parent in node.parents:
                built.get(parent)
            query = workspace.binder.over_published(node)
        else:
            parts = literal(_read_files(workspace, name, Path(folder)))
            query = workspace.engine.prepare(f"select text from read_parquet({parts})", {})
        texts = _distinct_passages(Corpus("the held-out text", workspace, query))
    overlap = from_library(workspace, "Overlap")(texts)
    if not any(overlap.is_findable):
        cause = f"{excerpt(name)} has no text of {overlap.shortest} words or more"
        raise ProjectError(cause, fix="give --held-out some pages of prose like what the model is for")
    if short := overlap.is_findable.count(False):
        message = f"Not scoring on {counted(short, 'held-out text')} of under {overlap.shortest} words."
        workspace.console.log("info", message)
    shown = name if node else bare_address(name)
    return HeldOut(shown, list(compress(texts, overlap.is_findable)), overlap.holds)


def _distinct_passages(corpus: Corpus) -> list[str]:
    chosen: dict[str, None] = {}
    size = 0
    for passage in chain.from_iterable(corpus.passages(0, _MOST_BYTES)):
        size += 0 if passage in chosen else len(passage.encode())
        if size > _MOST_BYTES:
            break
        chosen[passage] = None
    return list(chosen)


def _read_files(workspace: Workspace, path: str, folder: Path) -> list[str]:
    """Read files as a source would, and return the paths of the resulting Parquet files."""
    layout = Layout("held_out.text")
    job = Job(layout, False, folder / "documents", folder / "rejected", folder, USUAL, Extractor(workspace))
    try:
        files = Locator(layout, workspace.settings.root, lambda *_: False, False).locate([path], None)
        note = read_sample(job, files, _MOST_RECORDS, lambda step: None)
    except EtlError as error:
        fix = suggest(path, workspace.graph.order, "give --held-out files of text, a model or a query")
        file = error.file or bare_address(path)
        raise ProjectError(error.cause, file=file, line=error.line, fix=fix) from error
    if not any(part.rows for part in note.documents):
        fix = "name its field with a query, like --held-out \"select body as text from read_json('FILE')\""
        raise ProjectError("no record has text", file=bare_address(path), fix=fix)
    if rejected := rows_in(note.rejected):
        workspace.console.log("warn", f"{counted(rejected, 'held-out record')} could not be read")
    return [str(folder / "documents" / f"{part.key}.parquet") for part in note.documents if part.rows]
