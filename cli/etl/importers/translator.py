"""Turn each step of a recipe into a part of the project, as its entry in the mappings says."""

from copy import deepcopy
from typing import Any

from etl.importers.catalog import Entry, find_entry, merged
from etl.importers.draft import Draft, Model, Move, ref
from etl.importers.fields import Fields
from etl.importers.literals import Sql, jinja
from etl.importers.recipe import Gap, NotCarried, Recipe, Source, Step
from etl.importers.templates import StepTemplates

_MOVES = {"text", "fields", "columns", "measure", "where"}


def translate(recipe: Recipe) -> Draft:
    """Draft the project. A step that cannot be carried over is marked in the SQL and listed in `gaps`."""
    draft = Draft(recipe, Fields(recipe.text_field))
    if len(recipe.sources) > 1:
        draft.order.insert(0, "dataset")
    for gap in recipe.gaps:
        draft.remark(f"SKIPPED {gap.name}: {gap.reason}.")
    for step in recipe.steps:
        # A step may turn out to be a gap when half of it is written.
        trial = deepcopy(draft, {id(recipe.steps): recipe.steps})
        try:
            _add_step(trial, step)
            draft = trial
        except NotCarried as reason:
            draft.recipe.gaps.append(Gap(step.name, str(reason), step.line))
            draft.remark(f"SKIPPED {step.name}: {reason}.")
            draft.fields.lacks_a_step = True
    draft.add_export("kept", draft.recipe.export or {"export": "jsonl"})
    return draft


def _add_step(draft: Draft, step: Step) -> None:
    recipe, entry = draft.recipe, find_entry(draft.recipe.peer, step.name)
    if "unsupported" in entry:
        raise NotCarried(entry["unsupported"])
    templates = StepTemplates(draft, step, entry)
    fitting = (variant for variant in entry.get("variants", []) if templates.evaluate(variant["when"]))
    entry = merged(entry, next(fitting, {}))
    if "unsupported" in entry:
        raise NotCarried(entry["unsupported"])
    if draft.group and entry.get("stage") in ("select", "dedup") and "nothing" not in entry:
        raise NotCarried("it would choose among groups, not documents: put a naive_reverse_grouper before it")
    if recipe.peer == "dataverse" and recipe.export and "nothing" not in entry:
        # Dataverse saves wherever the block stands, and goes on.
        draft.add_export("saved", recipe.export)
        recipe.export = {}
    if entry.get("stands_alone") or entry.keys() & {"pieces", "models"}:
        draft.close_moves()
    if note := entry.get("nothing") or entry.get("note"):
        recipe.notes.append(f"{step.name}: {note}")
        draft.remark(f"{step.name.lstrip('_')}: {note}")
    if "nothing" not in entry:
        for name, template in entry["let"].items():
            templates.names[name] = templates.render(template)
        _add_settings(draft, entry, templates)
        _add_change(draft, step, entry, templates)
    if "text_becomes" in entry:
        draft.fields.text_field = templates.evaluate(entry["text_becomes"])


def _add_settings(draft: Draft, entry: Entry, templates: StepTemplates) -> None:
    recipe = draft.recipe
    if "source" in entry or "made_up" in entry:
        if recipe.sources or draft.made_up_documents:
            raise NotCarried("it would replace what an earlier block read")
        draft.made_up_documents = templates.evaluate(entry.get("made_up", "0"))
    if "source" in entry:
        paths = templates.evaluate(entry["source"])
        recipe.sources.append(
            Source([paths] if isinstance(paths, str) else list(paths), entry.get("reads", {}))
        )
    if "export" in entry:
        recipe.export = {"export": entry["export"]}
    if "group" in entry:
        draft.group = entry["group"] and templates.render(entry["group"])
    draft.need_extra(entry.get("extra"))
    draft.tasks += [entry["task"]] if "task" in entry else []


def _add_change(draft: Draft, step: Step, entry: Entry, templates: StepTemplates) -> None:
    if (entry.get("only_text") or "pieces" in entry) and templates.names["text"] != "text":
        raise NotCarried(f"it can change only the text here, and not the field `{templates.text_field}`")
    if "pieces" in entry:
        _add_pieces(draft, step, templates.render(entry["pieces"]))
    # Whole models come with a move only if it is a new text for them to read.
    if entry.keys() & ({"text"} if "models" in entry else _MOVES):
        draft.add_move(_move(draft, step, entry, templates))
        if entry.get("stands_alone") or "models" in entry:
            draft.close_moves()
    if "models" in entry:
        _add_models(draft, step, entry, templates)


def _move(draft: Draft, step: Step, entry: Entry, templates: StepTemplates) -> Move:
    values = {templates.text_field: templates.render(entry["text"])} if "text" in entry else {}
    for name, template in entry.get("fields", {}).items():
        values[templates.names[name]] = templates.render(template)
    adds: dict[str, str] = {}
    for key in ("columns", "measure"):
        for name, template in entry.get(key, {}).items():
            value = templates.render(template)
            wanted = templates.evaluate(name[1:]) if name[0] == "$" else name
            column = templates.column(wanted, is_statistic=key == "measure")
            adds[column] = value
            templates.names |= {"measured": column, f"{name}_column": column}
    condition = templates.render(entry["where"]) if "where" in entry else None
    return Move(step.name, draft.fields.replaced(dict(values)), adds, condition)


def _add_pieces(draft: Draft, step: Step, pieces: Sql) -> None:
    parent = ref(draft.last)
    if "piece" in draft.order:
        earlier = draft.add_column("piece", "", False)
        parent = Sql(f"(select * exclude (parent_doc_id, piece), piece as {earlier} from {parent})")
        draft.order[-1] = earlier
    draft.order.append("piece")
    folder, suffix = draft.open_stage("split", ["pieces"])
    query = f"{{{{ child_rows(\n    {jinja(parent)},\n    {jinja(pieces)}\n) }}}}"
    draft.last = "pieces" + suffix
    about = f"A document for each text that {step.name} makes."
    draft.add_model(Model(draft.last, folder, about, query, {"materialized": "external"}))


def _add_models(draft: Draft, step: Step, entry: Entry, templates: StepTemplates) -> None:
    models: dict[str, Any] = entry["models"]
    folder, suffix = draft.open_stage(entry["stage"], list(models))
    templates.names |= {"input": ref(draft.last), "ref": {name: ref(name + suffix) for name in models}}
    for name, model in models.items():
        about = f"{model['about']} For {step.name.strip('_')}."
        query, config = templates.render(model["query"]), model.get("config", {})
        draft.last = name + suffix
        draft.add_model(Model(draft.last, folder, about, query, config, model.get("gate", {})))
