"""Fill in the templates of one step's entry. A value that they print is quoted, unless it is `Sql`."""

import json
import os
from functools import cache
from pathlib import Path
from typing import Any

import regex
from jinja2 import Environment, StrictUndefined, Template

from etl.display import excerpt
from etl.importers.catalog import Entry, checked_arguments, mapping
from etl.importers.draft import Draft, Model, assignments, ref
from etl.importers.literals import Sql, identifier, jinja, sql
from etl.importers.recipe import NotCarried, Step, files_ending_in

# Only the mappings are templates. Their own marks leave `{{ }}` to the models that they write.
_ENVIRONMENT = Environment(
    "<%", "%>", "<<", ">>", "<#", "#>", undefined=StrictUndefined, finalize=sql, autoescape=False
)
_ENVIRONMENT.filters.update(
    jinja=jinja,
    sql=sql,
    code=Sql,
    identifier=identifier,
    as_json=lambda value: json.dumps(value, ensure_ascii=False, default=str),
    as_mapping=dict,
    through=lambda value, function: function(value),
)
_ENVIRONMENT.tests["pair"] = lambda value: isinstance(value, list) and list(map(type, value)) == [str, str]

# Steps that ask the same model share its var.
_SHARED_VARIABLE = "llm_model"


class StepTemplates:
    def __init__(self, draft: Draft, step: Step, entry: Entry) -> None:
        arguments = checked_arguments(entry, step)
        self._draft, self._step = draft, step
        self._variables: dict[str, str] = {}
        fields = draft.fields
        named = arguments.get("text_key") or arguments.get("subset")
        self.text_field: str = named if isinstance(named, str) else fields.text_field
        self.names: dict[str, Any] = {
            **arguments,
            "operator": step.name,
            "switched": [name for flag, name in entry.get("switches", {}).items() if arguments[flag]],
            "text_name": self.text_field,
            "order": draft.order,
            "group": draft.group and Sql(draft.group),
            "field": fields.value,
            "json_field": fields.json,
            "number_field": fields.number,
            "filled": fields.filled,
            "comparisons": fields.condition,
            "known": lambda name: (column := fields.added.get(name)) and Sql(column),
            "found": lambda name: fields.value(f"__dj__meta__.{name}"),
            "assigned": lambda values: assignments(fields.replaced(values)),
            "located": draft.recipe.located,
            "files": files_ending_in,
            "dataset": draft.recipe.dataset,
            "var": self._var,
            "setting": self._setting,
            "within": self._within,
            "column": self.column,
            "fetched": self._fetched,
            "checked_pattern": self._checked_pattern,
            "text": fields.value(self.text_field),
        }

    def render(self, template: str, **more: Any) -> Sql:
        return Sql(_compiled(template).render(self.names | more).strip())

    def evaluate(self, expression: str) -> Any:
        return _ENVIRONMENT.compile_expression(expression)(self.names)

    def column(self, name: str, is_statistic: bool = False) -> Sql:
        """Add a column, which later steps reach by the name that was asked for."""
        return Sql(self._draft.add_column(identifier(name), name, is_statistic))

    def _setting(self, name: str, value: Any, even_if_null: bool = False) -> Sql:
        """Declare a var, and return it as an argument for a macro."""
        if value is None and not even_if_null:
            return jinja(None)
        for key, known in self._draft.variables.items():
            if name == _SHARED_VARIABLE and key.startswith(name) and known.value == value:
                self._variables[name] = key
        if name not in self._variables:
            self._variables[name] = self._draft.add_variable(identifier(name), value, self._step.name)
        return Sql(f"var({jinja(self._variables[name])})")

    def _var(self, name: str, value: Any) -> Sql:
        """Declare a var, and return SQL that reads it."""
        if value is None:
            return sql(None)
        setting = self._setting(name, value)
        quoting = (
            "sql_string" if isinstance(value, str) else "sql_strings" if isinstance(value, list) else None
        )
        return Sql(f"{{{{ {quoting}({setting}) }}}}" if quoting else f"{{{{ {setting} }}}}")

    def _within(self, value: Sql, low: Any, high: Any = None, name: str | None = None) -> Sql:
        """Return a filter's condition, with its bounds as vars."""
        is_reversed = self.names.get("reversed_range")
        terms = []
        for side, bound, sign, opposite in (("min", low, ">", "<"), ("max", high, "<", ">")):
            if bound is not None:
                closing = "=" if self.names.get(f"{side}_closed_interval", True) else ""
                variable = self._var(f"{side}_{name or value}", bound)
                terms.append(((opposite if is_reversed else sign) + closing, variable))
        if [sign for sign, _ in terms] == [">=", "<="]:
            return Sql(f"{value} between {terms[0][1]} and {terms[1][1]}")
        rules = [f"{value} {sign} {bound}" for sign, bound in terms]
        if is_reversed:
            return Sql(f"({' or '.join(rules) or 'false'})")
        return Sql(" and ".join(rules) or f"{value} is not null")

    def _fetched(self, kind: str, key: str = "", path: str | None = None) -> Sql:
        """Return a ref to the model for a file of `mappings/files.yml`. Steps that need it share it."""
        draft, entry = self._draft, mapping("files")[kind]
        if (kind, key, path or "") in draft.fetched:
            return ref(draft.fetched[kind, key, path or ""])
        name = identifier(entry["name"].format(key=key))
        name += draft.model_suffix([name])
        value = draft.recipe.located(path) if path else None
        if value and "lists" in entry and not any(Path(value).glob(entry["lists"])):
            # Data-Juicer would download its own list into that folder.
            draft.recipe.notes.append(
                f"{self._step.name}: {value} holds no {entry['lists']}, and is not used."
            )
            value = None
        value = value or _cached(entry.get("cached", "").format(key=key))
        if entry.get("key_names_it") and key in self._step.arguments.values():
            value = place if Path(place := draft.recipe.located(key)).exists() else key
        meaning = entry["meaning"].format(key=key)
        variable = draft.add_variable(f"{name}_path", value, meaning[0].upper() + meaning[1:])
        if value is None:
            draft.tasks.append(entry.get("unset", "Set the var {} to {}.").format(variable, meaning))
        draft.need_extra(entry.get("extra"))
        query = self.render(entry["query"], kind=kind, key=key, variable=variable, meaning=meaning)
        draft.models.append(Model(name, "00_files", entry["about"], query, gate=entry["gate"]))
        draft.fetched[kind, key, path or ""] = name
        return ref(name)

    def _checked_pattern(self, pattern: str) -> str:
        """Check a regular expression, and strip the `r'...'` that Data-Juicer allows around it."""
        if len(pattern) > 2 and pattern[:2] in ("r'", 'r"') and pattern[-1] == pattern[1]:
            pattern = pattern[2:-1]
        try:
            regex.compile(pattern)
        except regex.error as error:
            raise NotCarried(f"{excerpt(pattern)} is no regular expression: {error}") from error
        return pattern


@cache
def _compiled(template: str) -> Template:
    return _ENVIRONMENT.from_string(template)


def _cached(name: str) -> str | None:
    """Return the path of a file that Data-Juicer has downloaded on this machine, or None."""
    kind, _, file = name.partition("/")
    home = Path(os.environ.get("CACHE_HOME", "~/.cache"), "data_juicer")
    folder = Path(os.environ.get("DATA_JUICER_CACHE_HOME", home), kind)
    path = Path(os.environ.get(f"DATA_JUICER_{kind.upper()}_CACHE", folder), file).expanduser()
    return str(path) if name and path.is_file() else None
