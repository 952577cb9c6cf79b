"""Read a Data-Juicer recipe."""

import shlex
from pathlib import Path
from typing import Any

from etl.display import excerpt
from etl.errors import suggest
from etl.importers.catalog import mapping
from etl.importers.recipe import Gap, NotCarried, Recipe, Source, Step, endings_below, files_ending_in
from etl.project.yaml_file import Section

_EXPORTS = {"jsonl": "jsonl", "json": "jsonl", "parquet": "parquet"}


def read_datajuicer(file: Path, written: Section) -> Recipe:
    recipe = Recipe(file, "datajuicer")
    _sort_settings(recipe, written)
    text_keys = _texts(written, "text_keys")
    recipe.text_field = text_keys[0] if text_keys else "text"
    steps = _steps(written, "process")
    _read_datasets(recipe, written)
    _keep_files_whole(recipe, written, steps)
    _read_validators(recipe, written)
    _read_export(recipe, written)
    recipe.steps += steps
    return recipe


def _sort_settings(recipe: Recipe, written: Section) -> None:
    known, unused = mapping("datajuicer_settings"), []
    for key, value in written.items():
        line, root = written.lines[key], key.partition(".")[0]
        if key in known["read"] or not value:
            continue
        if key in known["unsupported"]:
            recipe.gaps.append(Gap(key, known["unsupported"][key], line))
        elif root in known["running"]:
            unused.append(key)
        else:
            advice = suggest(key, [*known["read"], *known["running"]], "remove it")
            recipe.gaps.append(Gap(key, f"this is no known setting: {advice}", line))
    if unused:
        recipe.notes.append(
            f"These settings are about how Data-Juicer runs, and are not needed: {', '.join(unused)}."
        )
    if str(written.get("executor_type")).startswith("ray"):
        recipe.notes.append("The recipe ran on Ray. For a cluster, build with --target spark.")


def _steps(owner: Section, key: str) -> list[Step]:
    steps = []
    for entry in owner.typed(key, list, []):
        if isinstance(entry, str):
            steps.append(Step(entry, Section(owner.file, owner.lines[key]), owner.lines[key]))
            continue
        if isinstance(entry, Section) and entry.keys() & {"class_name", "op_name"}:
            name = str(entry.get("class_name") or entry["op_name"])
            steps.append(Step(name, entry.section("kwargs"), entry.line))
            continue
        if not isinstance(entry, Section) or len(entry) != 1:
            line = entry.line if isinstance(entry, Section) else owner.lines[key]
            fix = "write `- operator_name:`, with its parameters indented further below it"
            raise Section(owner.file, line).error(f"`{key}` holds {excerpt(entry)}", fix=fix)
        (name,) = entry
        arguments = entry.section(name)
        if inner := mapping("datajuicer_settings")["fused"].get(name):
            steps += _steps(arguments, inner)
        else:
            steps.append(Step(name, arguments, entry.line))
    return steps


def _read_datasets(recipe: Recipe, written: Section) -> None:
    weights: list[Any] = []
    dataset = written.section("dataset")
    if dataset and (first := next(filter(written.get, ("generated_dataset_config", "dataset_path")), None)):
        recipe.notes.append(f"dataset: it is not used, since `{first}` comes first, as in Data-Juicer.")
        dataset = Section(written.file, dataset.line)
    if generated := written.section("generated_dataset_config"):
        _read_formatter(recipe, generated)
    elif paths := written.typed("dataset_path", str):
        weight = None
        for word in _words(written, paths):
            if word.replace(".", "", 1).isdecimal():
                weight = float(word)
                continue
            recipe.sources.append(Source(_files(recipe, word, written)))
            weights, weight = [*weights, weight], None
    else:
        for config in dataset.sections("configs"):
            if source := _source(recipe, config, written):
                recipe.sources.append(source)
                weights.append(config.get("weight"))
    count = dataset.get("max_sample_num")
    if recipe.sources and (count or set(weights) - {None, 1}):
        arguments = Section(written.file, dataset.line)
        arguments.update(max_sample_num=count, weights=[_weight(written, one) for one in weights])
        if not any(arguments["weights"]):
            raise arguments.error("every weight is 0", fix="give a dataset a weight above 0")
        recipe.steps.append(Step("_datasets", arguments, dataset.line))


def _words(written: Section, paths: str) -> list[str]:
    try:
        return [paths] if Path(paths).exists() else shlex.split(paths)
    except (ValueError, OSError) as error:
        raise written.error(
            f"`dataset_path` cannot be read: {error}", "dataset_path", "check its quotes"
        ) from error


def _weight(written: Section, weight: Any) -> float:
    if weight is not None and (isinstance(weight, bool) or not isinstance(weight, int | float) or weight < 0):
        raise written.error(f"a weight is {excerpt(weight)}", "dataset", "make it a number, 0 or more")
    return 1.0 if weight is None else weight


def _source(recipe: Recipe, config: Section, written: Section) -> Source | None:
    kind = config.get("source") if config.get("type") == "remote" else config.get("type")
    known = {"type", "source", "path", "weight", "name", "split"}
    if kind not in ("local", "s3", "huggingface", "hf", None):
        reason = f"a dataset from `{kind}` cannot be read: download it, and name its files"
    elif unknown := [key for key, value in config.items() if key not in known and value is not None]:
        reason = (
            f"its key `{unknown[0]}` has no counterpart (credentials come from the environment): remove it"
        )
    elif kind in ("huggingface", "hf"):
        subset, split = config.typed("name", str), config.typed("split", str)
        try:
            return Source([recipe.dataset(config.required("path"), subset, split)])
        except NotCarried as error:
            reason = str(error)
    else:
        return Source(_files(recipe, config.required("path"), written, is_local=True))
    recipe.gaps.append(Gap("dataset", reason, config.line))
    return None


def _read_formatter(recipe: Recipe, config: Section) -> None:
    kind = config.required("type")
    if kind in ("EmptyFormatter", "RayEmptyFormatter"):
        recipe.steps.append(Step("_empty_formatter", config.only({"length", "feature_keys"}), config.line))
    elif file_format := mapping("datajuicer_settings")["formatters"].get(kind):
        paths = _files(recipe, config.required("dataset_path"), config, is_local=kind != "RemoteFormatter")
        recipe.sources.append(Source(paths, {} if file_format == "any" else {"format": file_format}))
    else:
        recipe.gaps.append(Gap("generated_dataset_config", f"`{kind}` is no known formatter", config.line))


def _files(recipe: Recipe, name: str, settings: Section, is_local: bool = False) -> list[str]:
    path = recipe.located(name) if is_local else recipe.dataset(name)
    if path.startswith("hf://") and path != name:
        return [f"{path}/**/*train*"]  # Data-Juicer takes that split of a name on the hub
    return files_ending_in(path, _suffixes(settings))


def _suffixes(section: Section) -> list[str]:
    return ["." + suffix.lstrip(".").lower() for suffix in _texts(section, "suffixes")]


def _keep_files_whole(recipe: Recipe, written: Section, steps: list[Step]) -> None:
    """Read files as plain text if the recipe picks them by suffix, so that HTML and JSON are not parsed."""
    filters = [step.arguments for step in steps if step.name == "suffix_filter"]
    wanted = [
        one for owner in (written, *filters) if not owner.get("reversed_range") for one in _suffixes(owner)
    ]
    if not wanted or any(one.endswith(tuple(mapping("datajuicer_settings")["parsed"])) for one in wanted):
        return
    for source in recipe.sources:
        path = source.paths[0]
        is_picked = "/**/*." in path or endings_below(path, wanted)
        # Records may carry the suffix of the file that they came from.
        if is_picked and not source.settings and not endings_below(path, [".jsonl", ".zst", ".parquet"]):
            source.settings = {"format": "text"}


def _read_validators(recipe: Recipe, written: Section) -> None:
    for validator in written.sections("validators"):
        recipe.required_fields += _texts(validator, "required_fields")
        if validator.get("type") != "required_fields" or validator.get("field_types"):
            what = (
                "The types of fields are" if validator.get("field_types") else f"{validator.get('type')} is"
            )
            recipe.notes.append(f"validators: {what} not checked. Add a gate to `documents` for that.")


def _read_export(recipe: Recipe, written: Section) -> None:
    kind = written.typed("export_type", str) or Path(written.typed("export_path", str, "a.jsonl")).suffix[1:]
    if kind and kind not in _EXPORTS:
        reason = f"`{kind}` is no format of an export: use jsonl or parquet"
        recipe.gaps.append(Gap("export_path", reason, written.lines.get("export_path")))
    if kind == "json":
        recipe.notes.append("export_path: the export is JSON Lines, with a record on each line.")
    recipe.export = {"export": _EXPORTS.get(kind, "jsonl")}
    if size := written.typed("export_shard_size", int):
        recipe.export["shard_size"] = f"{size / 1000:.3f}".rstrip("0").rstrip(".") + "kB"
    recipe.keeps_statistics = written.typed("keep_stats_in_res_ds", bool, False)


def _texts(section: Section, key: str) -> list[str]:
    value = section.get(key) or []
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(one, str) for one in values):
        raise section.error(f"`{key}` is {excerpt(value)}", key, "make it text, or a list of texts")
    return values
