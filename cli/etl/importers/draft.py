"""Collect the models of an imported project, in the recipe's order, and its vars."""

import textwrap
from collections.abc import Collection
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from etl.importers.fields import STATISTICS, Fields
from etl.importers.literals import Sql, comment, jinja
from etl.importers.recipe import Recipe

_MODULE_OF_EXTRA = {"chinese": "opencc"}
_STORED = {"materialized": "external"}
_TAKEN_COLUMNS = (
    "doc_id id source text url license meta messages chosen rejected label file record kind dataset piece "
    "parent_doc_id"
)


@dataclass
class Model:
    name: str
    folder: str
    description: str
    query: str
    config: dict[str, Any] = field(default_factory=dict)
    # Expectations by column. Without any, it is gated as a model of documents.
    gate: dict[str, str] = field(default_factory=dict)


@dataclass
class Move:
    """A move is a step that shares a model with its neighbours. It sets columns or filters rows."""

    step: str
    replaces: dict[str, str]
    adds: dict[str, str]
    condition: str | None
    remarks: str = ""


@dataclass
class Variable:
    value: Any
    heading: str


@dataclass
class Draft:
    recipe: Recipe
    fields: Fields
    models: list[Model] = field(default_factory=list)
    variables: dict[str, Variable] = field(default_factory=dict)
    # The model that holds the documents so far, and the columns that give them the recipe's order.
    last: str = "documents"
    order: list[str] = field(default_factory=lambda: ["file", "record"])
    columns: list[str] = field(default_factory=_TAKEN_COLUMNS.split)
    statistics: list[str] = field(default_factory=list)
    group: str | None = None
    # The model of each file that steps need, by what it is.
    fetched: dict[tuple[str, ...], str] = field(default_factory=dict)
    # What the user must do before a build.
    tasks: list[str] = field(default_factory=list)
    made_up_documents: int = 0
    remarks: str = ""
    _moves: list[Move] = field(default_factory=list)
    _stages: int = 1

    def add_variable(self, name: str, value: Any, heading: str) -> str:
        name += free_suffix([name], self.variables)
        self.variables[name] = Variable(value, heading)
        return name

    def add_column(self, name: str, known_as: str, is_statistic: bool) -> str:
        column = name + free_suffix([name], self.columns)
        self.columns.append(column)
        self.statistics += [column] if is_statistic else []
        self.fields.added[STATISTICS + known_as if is_statistic else known_as] = column
        return column

    def need_extra(self, extra: str | None) -> None:
        if extra and not find_spec(_MODULE_OF_EXTRA.get(extra, extra)):
            self.tasks.append(f"Install the extra: pip install 'corpus-etl[{extra}]'")

    def remark(self, text: str) -> None:
        """Add a comment to the next SQL that is written."""
        self.remarks += comment(text)

    def add_move(self, move: Move) -> None:
        if self._moves and (self._moves[-1].condition is None) != (move.condition is None):
            self.close_moves()
        move.remarks, self.remarks = self.remarks, ""
        self._moves.append(move)

    def close_moves(self) -> None:
        moves, self._moves = self._moves, []
        if moves and moves[0].condition is None:
            self._add_mappers(moves)
        elif moves:
            self._add_filters(moves)

    def open_stage(self, topic: str, names: list[str]) -> tuple[str, str]:
        """Start a stage, and return its folder and the suffix that makes these model names unique."""
        self._stages += 1
        return f"{self._stages:02}_{topic}", self.model_suffix(names)

    def model_suffix(self, names: list[str]) -> str:
        return free_suffix(names, [model.name for model in self.models])

    def add_model(self, model: Model) -> None:
        model.query, self.remarks = self.remarks + model.query, ""
        self.models.append(model)

    def add_export(self, name: str, config: dict[str, Any]) -> None:
        self.close_moves()
        folder, suffix = self.open_stage("export", [name])
        hidden = [] if self.recipe.keeps_statistics else self.statistics
        columns = "*"
        if hidden:
            listed = textwrap.fill(", ".join(hidden), 100, initial_indent="    ", subsequent_indent="    ")
            columns = f"* exclude (\n{listed}\n)" if len(hidden) > 4 else f"* exclude ({listed.strip()})"
        query = f"select {columns}\nfrom {ref(self.last)}"
        self.add_model(Model(name + suffix, folder, "The documents that are exported.", query, config))

    def _add_mappers(self, moves: list[Move]) -> None:
        folder, suffix = self.open_stage("clean", ["cleaned"])
        parts: dict[str, str] = {}
        parent: str = ref(self.last)
        for move in moves:
            changed = assignments(move.replaces)
            items = [f"* replace ({changed})" if changed else "*"]
            items += [f"{value} as {name}" for name, value in move.adds.items()]
            if len(items[0]) > 100:
                items[0] = f"* replace (\n{_indented(changed)}\n)"
            listed = "\n" + _indented(",\n".join(items)) if len(items) > 1 else f" {items[0]}"
            query = _indented(f"select{listed}\nfrom {parent}")
            parent = move.step + free_suffix([move.step], parts)
            parts[parent] = f"{move.remarks}{'' if parts else 'with '}{parent} as (\n{query}\n)"
        query = ",\n\n".join(parts.values()) + f"\n\nselect * from {parent}"
        self._add_documents(Model("cleaned" + suffix, folder, f"After {_steps(moves)}.", query, _STORED))

    def _add_filters(self, moves: list[Move]) -> None:
        folder, suffix = self.open_stage("filter", ["measured", "filtered"])
        if measuring := [move for move in moves if move.adds]:
            items = [f"{value} as {name}" for move in measuring for name, value in move.adds.items()]
            query = "select\n" + _indented(",\n".join(["*", *items])) + f"\nfrom {ref(self.last)}"
            about = f"What {_steps(measuring)} go by. A changed threshold measures nothing again."
            self._add_documents(Model("measured" + suffix, folder, about, query, _STORED))
        lines = ["select *", f"from {ref(self.last)}"]
        for at, move in enumerate(moves):
            remarks = textwrap.indent(move.remarks, "  " if at else "")
            origin = "" if move.adds else f"  -- {move.step}"
            lines.append(f"{remarks}{'  and' if at else 'where'} {move.condition}{origin}")
        self._add_documents(
            Model("filtered" + suffix, folder, f"What passes {_steps(moves)}.", "\n".join(lines))
        )

    def _add_documents(self, model: Model) -> None:
        self.models.append(model)
        self.last = model.name


def ref(model: str) -> Sql:
    return Sql(f"{{{{ ref({jinja(model)}) }}}}")


def assignments(columns: dict[str, str]) -> Sql:
    return Sql(", ".join(f"{value} as {name}" for name, value in columns.items()))


def free_suffix(names: list[str], taken: Collection[str]) -> str:
    suffix, number = "", 1
    while any(name + suffix in taken for name in names):
        number += 1
        suffix = f"_{number}"
    return suffix


def _indented(text: str) -> str:
    return textwrap.indent(text, "    ")


def _steps(moves: list[Move]) -> str:
    return ", ".join(move.step for move in moves)
