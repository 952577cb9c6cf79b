"""Read a recipe, refuse it if anything would be lost, and write the project."""

import glob
from collections.abc import Iterator
from pathlib import Path

from etl.display import counted
from etl.errors import ProjectError
from etl.fake.corpus import write_corpus
from etl.formats.text import decode, read_text
from etl.importers.datajuicer import read_datajuicer
from etl.importers.dataverse import read_dataverse
from etl.importers.draft import Draft
from etl.importers.project_files import PEERS, project_files
from etl.importers.recipe import Gap, Recipe, Source
from etl.importers.translator import translate
from etl.project.yaml_file import parse_yaml


def import_recipe(file: Path, folder: Path, skips_gaps: bool) -> Iterator[tuple[str, str]]:
    """Write the project, and return messages for its user, each with its log level."""
    if folder.is_file() or (folder.is_dir() and any(one.name != ".git" for one in folder.iterdir())):
        cause = "this is a file" if folder.is_file() else "this folder is not empty"
        raise ProjectError(cause, file=folder, fix="choose a new folder")
    draft = translate(_read(file))
    recipe = draft.recipe
    if recipe.gaps and not skips_gaps:
        cause = f"nothing was written, since {counted(len(recipe.gaps), 'part')} cannot be carried over:"
        fix = "change the recipe, or add --skip-unsupported, which marks each gap in the SQL"
        raise ProjectError("\n  ".join([cause, *map(_worded, recipe.gaps)]), file=file, fix=fix)
    _settle_sources(draft, folder)
    files = project_files(draft, folder)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    if draft.made_up_documents:
        write_corpus(folder / "sample", draft.made_up_documents, 1, 0)
    return _summary(draft, folder, sum(name.endswith(".sql") for name in files))


def _read(file: Path) -> Recipe:
    written = parse_yaml(read_text(file), file)
    # Comments may be in any encoding, but a misread pattern would quietly match something else.
    if decode(file.read_bytes())[1] and not str(written).isascii():
        raise ProjectError("the recipe is not UTF-8", file=file, fix="save it as UTF-8")
    if ("process" in written) == ("etl" in written):
        fix = (
            "a recipe for Data-Juicer lists its operators under `process`, and one for Dataverse under `etl`"
        )
        raise ProjectError("this is no recipe of one tool that can be imported", file=file, fix=fix)
    return (read_datajuicer if "process" in written else read_dataverse)(file, written)


def _settle_sources(draft: Draft, folder: Path) -> None:
    sources = draft.recipe.sources
    if draft.made_up_documents:
        sources.append(Source([str(folder.resolve() / "sample/corpus")]))
    elif not sources and not any(model.name == "documents" for model in draft.models):
        sources.append(Source([]))
        draft.tasks.append("Set the var corpus to your files.")
    else:
        for path in (path for source in sources for path in source.paths):
            if "://" not in path and not Path(path).exists() and not any(glob.iglob(path, recursive=True)):
                draft.tasks.append(f"Say where the data is, in project.yml: there is nothing at {path}")


def _worded(gap: Gap) -> str:
    return f"{f'line {gap.line}: ' if gap.line else ''}{gap.name}: {gap.reason}"


def _summary(draft: Draft, folder: Path, models: int) -> Iterator[tuple[str, str]]:
    recipe = draft.recipe
    origin = f"{recipe.file}, a recipe for {PEERS[recipe.peer]}"
    yield "info", f"Imported {origin}, as {models} models in {folder}."
    for gap in recipe.gaps:
        yield "warn", f"Skipped {_worded(gap)}."
    for heading, lines in (("What differs:", recipe.notes), ("Before you build:", draft.tasks)):
        if lines:
            yield "info", "\n- ".join([f"\n{heading}", *dict.fromkeys(line.lstrip("_") for line in lines)])
    exports = ", ".join(
        f"target/dev/export/{model.name}" for model in draft.models if "export" in model.config
    )
    yield "info", f"\nGo there, and run `etl build`. The result is written to {exports}."
