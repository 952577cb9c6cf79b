"""Parse `--search NAME=VALUES`, which may set a var, a key within one, or a cell of a seed."""

import copy
import csv
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from etl.errors import ProjectError, suggest
from etl.ingest.seeds import read_seed
from etl.project.profiles import Options
from etl.project.yaml_file import parse_yaml
from etl.workspace.state import ProjectState

Values = dict[str, Any]
_NUMBER = r"\s*([-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,2})?)\s*"
_FORMS = "write a range like min_words=20..200, or choices like 'pii_action=[mask, drop]'"


@dataclass(frozen=True)
class Dimension:
    name: str
    # The var or the seed, and the keys within it or the seed's row.
    owner: str
    within: str
    is_cell: bool
    current: Any
    # Optuna picks a choice by its number, since it takes no lists or mappings.
    distribution: BaseDistribution
    choices: list[Any]

    def value(self, picked: Any) -> Any:
        if self.choices:
            return self.choices[picked]
        if not isinstance(self.distribution, FloatDistribution):
            return picked
        # Few enough digits to be written into a project.
        low, high = self.distribution.low, self.distribution.high
        scale = min(high - low, picked) if self.distribution.log else high - low
        return min(max(round(picked, 2 - math.floor(math.log10(scale))), low), high)


class Space:
    def __init__(self, state: ProjectState, searches: Sequence[str]) -> None:
        self._state = state
        self.dimensions = [self._dimension(search) for search in searches]
        names = [one.name for one in self.dimensions]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ProjectError(f"--search names `{repeated[0]}` twice", fix="keep one")

    def vars(self, values: Values) -> Values:
        """Return the changed vars whole, with the keys that are not searched."""
        changed: Values = {}
        for one in self.dimensions:
            if not one.is_cell and one.name in values:
                changed.setdefault(one.owner, copy.deepcopy(self._state.settings.vars.get(one.owner)))
                holder, (*path, last) = changed, one.name.split(".")
                for key in path:
                    holder[key] = dict(holder.get(key) or {})
                    holder = holder[key]
                holder[last] = values[one.name]
        return changed

    def seeds(self, values: Values) -> dict[str, list[list[Any]]]:
        """Return the rows of each changed seed, with the header first."""
        changed: dict[str, list[list[Any]]] = {}
        for one in self.dimensions:
            if one.is_cell and one.name in values:
                rows = changed.setdefault(one.owner, self._seed(one.owner)[0])
                if not (matches := _rows_named(rows, one.within)):
                    matches = [[one.within, *[None] * (len(rows[0]) - 1)]]
                    rows += matches
                matches[0][1] = values[one.name]
        return changed

    def options(self, values: Values, folder: Path) -> Options:
        """Return the options that build with these values. Changed seeds are written to the folder."""
        files = {}
        for name, rows in self.seeds(values).items():
            files[name] = folder / f"{name}.csv"
            with files[name].open("w", encoding="utf-8", newline="") as file:
                self.write_seed(name, rows, file)
        options = self._state.settings.options
        return replace(options, vars=options.vars | self.vars(values), seed_files=files)

    def write_seed(self, name: str, rows: list[list[Any]], file: Any) -> None:
        delimiter = self._state.graph.nodes[name].config.get("delimiter") or ","
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(rows)

    def seed_column(self, name: str) -> str:
        """Return the name of a seed's first column, which names its rows."""
        return self._seed(name)[0][0][0]

    def _seed(self, name: str) -> tuple[list[list[Any]], list[str]]:
        cells, types = read_seed(self._state.settings.root, self._state.graph.nodes[name])
        return [list(cells), *map(list, zip(*cells.values(), strict=True))], list(types.values())

    def _dimension(self, search: str) -> Dimension:
        name, _, written = (part.strip() for part in search.partition("="))
        owner, _, within = name.partition(".")
        nodes = self._state.graph.nodes.values()
        seeds = [node.name for node in nodes if node.kind == "seed"]
        known = set(self._state.settings.vars).union(*(node.vars_read for node in nodes))
        is_cell = owner in seeds and bool(within)
        if is_cell:
            current, is_fraction = self._cell(owner, within)
        elif owner in known:
            current = self._var(name)
            is_fraction = isinstance(current, float)
        else:
            fix = suggest(owner, [*known, *seeds], "name a var of project.yml, or SEED.ROW")
            fix = f"name one of its rows: {owner}.ROW" if owner in seeds else fix
            raise ProjectError(f"--search names `{owner}`, which is no var", fix=fix)
        return Dimension(name, owner, within, is_cell, current, *_distribution(name, written, is_fraction))

    def _var(self, name: str) -> Any:
        value: Any = self._state.settings.vars
        for key in name.split("."):
            if not isinstance(value, Mapping | None):
                raise ProjectError(f"`{name}` names a key of what is no mapping", fix=f"leave out `.{key}`")
            value = (value or {}).get(key)
        return value

    def _cell(self, seed: str, row: str) -> tuple[Any, bool]:
        """Return the value in a row's second column, and whether that column takes fractions."""
        rows, types = self._seed(seed)
        path, matches = self._state.graph.nodes[seed].path, _rows_named(rows, row)
        if len(types) < 2:
            raise ProjectError("it has no second column to search", file=path, fix="add one, of numbers")
        if len(matches) > 1:
            fix = f"add the row's later cells: {seed}.{_long_name(matches[0])}"
            raise ProjectError(f"{len(matches)} rows start with `{row}`", file=path, fix=fix)
        declared = self._state.graph.nodes[seed].config.get("column_types", {}).get(rows[0][1], "")
        return matches[0][1] if matches else None, "int" not in declared.lower()


def _long_name(row: list[Any]) -> str:
    return ",".join(str(cell or "").strip() for cell in (row[0], *row[2:]))


def _rows_named(rows: list[list[Any]], name: str) -> list[list[Any]]:
    return [row for row in rows[1:] if name in ((row[0] or "").strip(), _long_name(row))]


def _distribution(name: str, written: str, is_fraction: bool) -> tuple[BaseDistribution, list[Any]]:
    if ends := re.fullmatch(rf"{_NUMBER}\.\.{_NUMBER}", written):
        low, high = float(ends[1]), float(ends[2])
        if low >= high:
            raise ProjectError(f"the range of `{name}` is empty", fix="write the lower end first")
        is_wide = 0 < 100 * low <= high
        if is_fraction or high - low <= 1 or re.search("[.eE]", ends[1] + ends[2]):
            return FloatDistribution(low, high, log=is_wide), []
        return IntDistribution(int(low), int(high), log=is_wide), []
    choices = parse_yaml(f"choices: {written}", "--search")["choices"] if written.startswith("[") else None
    if not isinstance(choices, list) or len(choices) < 2:
        raise ProjectError(f"--search gives `{name}` no values to try", fix=_FORMS)
    return CategoricalDistribution(range(len(choices))), choices
