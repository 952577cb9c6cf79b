"""Open the data to compare: `MODEL`, `MODEL@previous`, `MODEL@TARGET` or `MODEL@TARGET_PATH`."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from etl.errors import ProjectError, suggest
from etl.evaluate.corpus import Corpus, training_rows
from etl.published.build import Published, published
from etl.store.records import Version

PREVIOUS = "previous"


@dataclass(frozen=True)
class Side:
    corpus: Corpus
    version: Version
    target_path: Path
    # The vars of the command that built it. The store keeps none for a previous version.
    vars: dict[str, Any] | None
    is_sample: bool


def open_side(name: str, here: Published, stack: ExitStack) -> Side:
    model, _, place = name.partition("@")
    built = here if place in ("", PREVIOUS) else _elsewhere(place, here, stack)
    workspace = built.workspace
    version = _previous(built, model) if place == PREVIOUS else built.get(model)
    lineage = {model, *workspace.graph.ancestors({model} & workspace.graph.nodes.keys())}
    read = [workspace.store.manifest.vars.get(key, {}) for key in sorted(lineage)]
    # A target path may itself be the area of a `--sample`.
    sources = [one for one in built.versions.values() if one.materialized == "source"]
    return Side(
        Corpus(name, workspace, training_rows(workspace.engines, version)),
        version,
        workspace.path,
        None if place == PREVIOUS else {key: value for one in read for key, value in one.items()},
        bool(built.sample_note) or any("scales" in source.facts for source in sources),
    )


def _elsewhere(place: str, here: Published, stack: ExitStack) -> Published:
    settings = here.workspace.settings
    targets = settings.target_names
    if place in targets:
        options = replace(settings.options, target=place, target_path=None)
    elif (path := Path(place).expanduser()).is_dir():
        options = replace(settings.options, target_path=path, sample=None)
    else:
        fix = suggest(place, [PREVIOUS, *targets], "after @, write `previous`, a target or a target path")
        raise ProjectError(f"`{place}` is neither a target nor a folder", fix=fix)
    return stack.enter_context(published(options, here.workspace.console))


def _previous(built: Published, model: str) -> Version:
    built.get(model)  # refuses a wrong name
    store = built.workspace.store
    version = store.find(model, store.replaced().get(model))
    if version is None:
        fix = f"change it and build again, or name two things to compare, like `documents {model}`"
        raise ProjectError(f"{model} has no previous version", fix=fix)
    return version
