"""Write a recipe, and import it."""

import yaml

from projects import Project, jsonl, run_etl


def imported(folder, steps=None, records=None, *flags, expect=0, env=None, **settings):
    """The project, with what the import `said`."""
    if records:
        (folder / "data.jsonl").write_bytes(jsonl(records))
        settings["dataset_path"] = "data.jsonl"
    recipe = settings if steps is None else settings | {"process": steps}
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False))
    project = Project(folder / "imported")
    project.said = run_etl(
        "import", "recipe.yaml", "imported", *flags, cwd=folder, expect=expect, env=env
    ).output
    return project


def blocks(**arguments):
    return [{"name": name, "args": given} for name, given in arguments.items()]
