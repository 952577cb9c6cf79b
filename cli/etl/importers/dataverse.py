"""Read a Dataverse config."""

from pathlib import Path
from typing import Any

from etl.errors import suggest
from etl.importers.catalog import find_entry, operators
from etl.importers.recipe import Gap, Recipe, Step
from etl.project.yaml_file import Section

_SETTINGS = ("etl", "spark", "emr")


def read_dataverse(file: Path, written: Section) -> Recipe:
    recipe = Recipe(file, "dataverse")
    for key in written.keys() - _SETTINGS:
        recipe.gaps.append(
            Gap(key, f"this is no known setting: {suggest(key, _SETTINGS)}", written.lines[key])
        )
    for block in written.sections("etl"):
        block.allow_only(("name", "args"))
        # The category's earlier name.
        name = block.required("name").replace("data_load___", "data_save___")
        recipe.steps.append(Step(name, block.section("args"), block.line))
    recipe.text_field = _text_field(recipe.steps)
    _read_spark(recipe, written.section("spark"))
    if written.get("emr"):
        recipe.notes.append("emr: no cluster is made for you. A profile of `type: emr` names yours.")
    return recipe


def _text_field(steps: list[Step]) -> str:
    """Return `text` if a block works on that field, and else the first field that a block works on."""
    fields = []
    for step in (step for step in steps if step.name in operators("dataverse")):
        entry = find_entry("dataverse", step.name)
        named = step.arguments.get("col1") or step.arguments.get("subset") or entry["defaults"].get("subset")
        fields += [named] if isinstance(named, str) else ["text"] if named == ["text"] else []
        if "text_becomes" in entry:
            break
    return "text" if "text" in fields or not fields else fields[0]


def _read_spark(recipe: Recipe, spark: Section) -> None:
    settings = _flattened(spark)
    settings.pop("appname", None)
    if marked := [key for key, value in settings.items() if "{" in f"{key}{value}"]:
        recipe.gaps.append(Gap(f"spark.{marked[0]}", "its value is computed: write it out", spark.line))
    elif settings:
        master = settings.pop("master", None)
        recipe.spark = {"master": master, "conf": {f"spark.{key}": value for key, value in settings.items()}}


def _flattened(section: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in section.items():
        inner = _flattened(value) if isinstance(value, dict) else None
        flat |= {key: value} if inner is None else {f"{key}.{name}": one for name, one in inner.items()}
    return flat
