"""Choose the two sides and the models, and compare them."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from etl.console import Console
from etl.diff import counts
from etl.diff.base import built_with_base
from etl.diff.digests import Digests
from etl.diff.examples import examples
from etl.diff.findings import Diff, ModelDiff, Rebuilt
from etl.diff.losses import Losses
from etl.diff.sides import Side, last_two, two_targets
from etl.errors import ProjectError, suggest, unknown_model
from etl.project.config import as_list
from etl.project.profiles import Options
from etl.published.masks import masked
from etl.store.records import REJECTED_SUFFIX, Version
from etl.workspace.earlier_runs import with_remembered_vars
from etl.workspace.sample_notes import sample_note_of
from etl.workspace.stages import find_stages
from etl.workspace.state import ProjectState
from etl.workspace.workspace import Workspace, reading

Sides = tuple[Side, Side]


@dataclass(frozen=True)
class Question:
    models: Sequence[str]
    base: str | None
    against: str | None
    key: Sequence[str]
    # How many examples of each kind.
    limit: int
    max_lost: float | None = None


def compare(options: Options, console: Console, question: Question) -> Diff:
    if options.vars and question.base is None:
        fix = "run `etl build` with them first, or leave them out"
        raise ProjectError("without --base nothing is built, so --vars would change nothing", fix=fix)
    if question.key and not question.models:
        raise ProjectError(
            "--key is for the models that are named", fix="write `etl diff MODEL --key COLUMN`"
        )
    with ExitStack() as stack:
        workspace = stack.enter_context(reading(with_remembered_vars(options), console))
        remembered: list[str] = []
        if question.base is not None:
            remembered = sorted(workspace.settings.options.remembered_vars.keys() - options.vars.keys())
            sides = stack.enter_context(built_with_base(workspace, question.base, question.models))
        elif question.against is not None:
            sides = stack.enter_context(two_targets(workspace, question.against))
        else:
            sides = last_two(workspace, question.models)
        sides[1].stages = sides[1].stages or find_stages(workspace, sides[1].versions)
        found = _compare(workspace, sides, question)
        found.remembered_vars = remembered
        if question.base is None:
            held = workspace.store.manifest.unpublished
            found.held_back = [name for name in question.models or workspace.graph.order if name in held]
        return found


def _compare(workspace: Workspace, sides: Sides, question: Question) -> Diff:
    before, after = sides
    sample = sample_note_of(workspace, after.versions) or sample_note_of(workspace, before.versions)
    found = Diff(
        before.label, after.label, sample, failed={side.label: side.failed for side in sides if side.failed}
    )
    failed = {*before.failed, *after.failed}
    in_order = dict.fromkeys([*workspace.graph.order, *question.models])
    names = [name for name in in_order if name in question.models and name not in failed]
    for name in names:
        _check_named(workspace, sides, name)
    if not question.models:
        names = [name for name in _rebuilt(workspace, sides) if name not in failed]
    paired = [name for name in names if name in before.versions and name in after.versions]
    stages = [name for name in paired if question.models or _is_stage(workspace, after.versions[name])]
    found.models = [_model(workspace, sides, name, question) for name in stages]
    if (most := question.max_lost) is not None:
        found.max_lost = most
        found.lost_too_much = [model.model for model in found.models if model.lost_share > most]
        # A model that is named and is gone has lost everything.
        gone = (name for name in question.models if name not in after.versions and name not in failed)
        found.lost_too_much += [name for name in gone if before.versions[name].rows and most < 1]
    # The helper models follow from the stages, and matter only if no stage differs.
    if not any(model.differs for model in found.models):
        found.models += [_model(workspace, sides, name, question) for name in paired if name not in stages]
    compared = {model.model for model in found.models}
    found.not_compared = [Rebuilt(name, *_rows(sides, name)) for name in names if name not in compared]
    return found


def _check_named(state: ProjectState, sides: Sides, name: str) -> None:
    versions = [side.versions[name] for side in sides if name in side.versions]
    if not versions and name in state.graph.order:
        raise ProjectError(f"{name} is not built", fix=f"run `etl build --select {name}`")
    if not versions:
        raise unknown_model(name, state.graph.order)
    if any(version.materialized == "ephemeral" for version in versions):
        raise ProjectError(
            f"{name} is ephemeral, so it has no stored rows", fix="compare a model that reads it"
        )


def _rebuilt(state: ProjectState, sides: Sides) -> list[str]:
    """List the relations whose versions differ, parents first, and then those that the project lost."""
    old, new = (side.versions for side in sides)
    names = []
    for name in dict.fromkeys([*state.graph.order, *new, *old]):
        versions = [side[name] for side in (old, new) if name in side]
        is_same = len(versions) == 2 and versions[0].content_id == versions[1].content_id
        is_stored = versions and all(version.materialized != "ephemeral" for version in versions)
        if is_stored and not is_same and not name.endswith(REJECTED_SUFFIX):
            names.append(name)
    return names


def _is_stage(state: ProjectState, version: Version) -> bool:
    node = state.graph.nodes.get(version.relation)
    has_documents = version.materialized != "source" and {"doc_id", "text"} <= set(version.column_names)
    return has_documents or bool(node and node.config.get("export"))


def _rows(sides: Sides, name: str) -> tuple[int | None, int | None]:
    old, new = (side.versions[name].rows if name in side.versions else None for side in sides)
    return old, new


def _model(workspace: Workspace, sides: Sides, name: str, question: Question) -> ModelDiff:
    old, new = (side.versions[name] for side in sides)
    found = ModelDiff(name, old.rows, new.rows, _key(workspace, old, new, question.key))
    if old.content_id == new.content_id:
        return found
    types = dict(old.columns), dict(new.columns)
    pairs = {column: (types[0].get(column), types[1].get(column)) for column in types[0] | types[1]}
    found.column_types = {column: pair for column, pair in pairs.items() if pair[0] != pair[1]}

    workspace.console.log("debug", f"Comparing {name}")
    digests = Digests(name, sides, found.key, workspace.store.scratch)
    digests.write()
    counts.count_rows(digests, found)
    if not (found.gained or found.lost or found.changed):
        return found
    found.signals = counts.signals(digests, max(old.rows or 0, new.rows or 0))
    found.groups = counts.groups(digests)
    named = [group for group in found.groups if group.value]
    values = masked(workspace.engines, [group.value or "" for group in named])
    for group, value in zip(named, values, strict=True):
        group.value = value
    losses = Losses.traced(workspace, digests) if found.lost else None
    found.lost_by = losses.counts() if losses else []
    if question.limit:
        found.examples = examples(workspace, digests, found, question.limit, losses)
    return found


def _key(state: ProjectState, old: Version, new: Version, given: Sequence[str]) -> list[str]:
    shared = [name for name in new.column_names if name in old.column_names]
    if missing := [name for name in given if name not in shared]:
        cause = f"`{missing[0]}` is not a column of both versions of {new.relation}"
        raise ProjectError(cause, fix=suggest(missing[0], shared))
    node = state.graph.nodes.get(new.relation)
    declared = as_list(node.config.get("unique_key")) if node else []
    return next((list(key) for key in (given, declared, ["doc_id"]) if key and set(key) <= set(shared)), [])
