"""Render the files of an imported project."""

import os
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from etl.importers.draft import Draft, Model, Variable, free_suffix
from etl.importers.literals import comment, identifier, jinja, sql
from etl.importers.recipe import Source
from etl.starters.new_project import GITIGNORE

PEERS = {"datajuicer": "Data-Juicer", "dataverse": "Dataverse"}
_EXPECTATIONS = {
    "unique": "expect_column_values_to_be_unique",
    "present": "expect_column_values_to_not_be_null",
}
_DOCUMENT_GATE = {"doc_id": "unique", "text": "present"}


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def project_files(draft: Draft, folder: Path) -> dict[str, str]:
    sources = {f"corpus_{at}" if at > 1 else "corpus": one for at, one in enumerate(draft.recipe.sources, 1)}
    files = {"project.yml": _settings(draft, sources, folder), ".gitignore": GITIGNORE}
    files["profiles/dev.yml"] = "# DuckDB on every core.\ntype: duckdb\n"
    spark = _yaml({"type": "spark", "master": None, "conf": {}} | draft.recipe.spark)
    files["profiles/spark.yml"] = f"# For --target spark. It needs the extra `spark` and Java 17.\n{spark}"
    models = draft.models
    if sources:
        files["models/01_ingest/sources.yml"] = _sources(sources, draft.recipe.text_field)
        models = [_documents(list(sources)), *models]
    for model in models:
        config = ", ".join(f"{key}={jinja(value)}" for key, value in model.config.items())
        opening = f"{{{{ config({config}) }}}}\n\n" if config else ""
        files[f"models/{model.folder}/{model.name}.sql"] = f"{opening}{model.query}\n"
        files[f"models/{model.folder}/{model.name}.yml"] = _described(model, draft)
    return files


def _settings(draft: Draft, sources: dict[str, Source], folder: Path) -> str:
    recipe = draft.recipe
    heading = "What to read: a file, folder, glob or URL, or a list of them"
    variables = {name: Variable(_paths(source, folder), heading) for name, source in sources.items()}
    if sources:
        variables["text_field"] = Variable(recipe.text_field, "The field of a record that holds its text")
    variables["seed"] = Variable(42, "For every sample, shuffle and made-up value")
    blocks: list[str] = []
    heading = ""
    for name, variable in (variables | draft.variables).items():
        if variable.heading != heading:
            heading = variable.heading
            blocks.append(comment(heading.strip("_"), "#"))
        blocks[-1] += _yaml({name: variable.value}, isinstance(variable.value, list) and None)
    origin = comment(f"Imported from {recipe.file.name}, a recipe for {PEERS[recipe.peer]}.", "#")
    name = _yaml({"name": identifier(folder.resolve().name, "corpus")})
    return f"{origin}{name}require_gates: true\n\nvars:\n" + textwrap.indent("\n".join(blocks), "  ")


def _paths(source: Source, folder: Path) -> str | list[str] | None:
    """Return a source's paths, relative if they lie beside the project, so that the two can move together."""
    root = folder.resolve()
    paths = [
        os.path.relpath(one, root) if Path(one).is_relative_to(root.parent) else one for one in source.paths
    ]
    return paths[0] if len(paths) == 1 else paths or None


def _sources(sources: dict[str, Source], text_field: str) -> str:
    tables = [
        {"name": name, "path": f"{{{{ var('{name}') }}}}", "text_field": "{{ var('text_field') }}"}
        # A page stays a page until a step of the recipe takes its text.
        | ({"extract_html": False} if text_field.lower().endswith("html") else {})
        | one.settings
        for name, one in sources.items()
    ]
    return _yaml({"sources": [{"name": "raw", "tables": tables}]})


def _documents(names: list[str]) -> Model:
    queries = [
        f"select *{f', {at} as dataset' if names[1:] else ''} from {{{{ source('raw', '{name}') }}}}"
        for at, name in enumerate(names, 1)
    ]
    return Model("documents", "01_ingest", "Every record that was read.", "\nunion all\n".join(queries))


def _described(model: Model, draft: Draft) -> str:
    columns = [
        {"name": name, "expectations": [_EXPECTATIONS[check]]}
        for name, check in (model.gate or _DOCUMENT_GATE).items()
    ]
    checks = _field_checks(draft) if model.name == "documents" else []
    described = {"name": model.name, "description": model.description}
    return _yaml(
        {"models": [described | ({"expectations": checks} if checks else {}) | {"columns": columns}]}
    )


def _field_checks(draft: Draft) -> list[dict[str, Any]]:
    """Return expectations that fields exist, since a misspelt one reads as null and its step does nothing."""
    fields = replace(draft.fields, added={}, lacks_a_step=False)
    checks: dict[str, dict[str, Any]] = {}
    for name in dict.fromkeys([*draft.recipe.required_fields, *fields.read]):
        is_required, value, what = name in draft.recipe.required_fields, fields.value(name), identifier(name)
        if is_required:
            label, query = "every", f"select doc_id from {{batch}} where {value} is null"
        else:
            if name in fields.numbers:
                value, what = fields.number(name), f"a_number_in_{what}"
            label, query = "some", f"select {sql(name)} as field from {{batch}} having count({value}) = 0"
        title = f"{label}_record_has_{what}"
        title += free_suffix([title], checks)
        checks[title] = {"name": title, "unexpected_rows_query": query}
        checks[title] |= {} if is_required else {"severity": "warn"}
    return [{"unexpected_rows_expectation": check} for check in checks.values()]


def _yaml(value: Any, flow: bool | None = False) -> str:
    return yaml.dump(
        value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100, default_flow_style=flow
    )
