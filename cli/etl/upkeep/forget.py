"""Have an append-only source give up files that it holds."""

from collections.abc import Callable, Sequence

from etl.console import Console
from etl.display import counted, excerpt, first_few
from etl.errors import ProjectError, suggest
from etl.formats.readers.file_types import is_excluded
from etl.project.profiles import Options
from etl.sources.held import Held, without_files
from etl.upkeep.maintenance import upkeep

_SHOWN = 10


def forget_files(
    options: Options, console: Console, source: str, patterns: Sequence[str], confirm: Callable[[], object]
) -> None:
    with upkeep(options, console) as workspace:
        store = workspace.store
        is_known = source in workspace.graph.nodes
        if not store.held_parts(source) and not (is_known and Held.load(store, source).files):
            sources = [key for key in workspace.graph.order if store.held_parts(key)]
            otherwise = "only a source with `append_only` holds any, once built"
            fix = suggest(source, sources) if sources else otherwise
            raise ProjectError(f"{excerpt(source)} holds no files", fix=fix)
        held = Held.load(store, source)
        names: set[str] = set()
        for pattern in patterns:
            matching = {name for name in held.files if name == pattern or is_excluded(name, [pattern])}
            if not matching:
                fix = suggest(pattern, held.files)
                raise ProjectError(f"{source} holds no file like {excerpt(pattern)}", fix=fix)
            names |= matching
        shown = first_few(sorted(names), _SHOWN)
        console.log("warn", f"{source} would lose the documents of {counted(len(names), 'file')}: {shown}")
        confirm()
        files = {name: file for name, file in held.files.items() if name not in names}
        Held(files, without_files(store, source, held.notes, names)).save(store, source)
        console.log(
            "info", "The next build leaves them out, or reads again those that are there. Pins keep them."
        )
